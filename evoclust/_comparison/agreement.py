"""How well clusters, or nearest neighbours, agree with known classes."""

import os
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

from evoclust._arrays import Ints
from evoclust._estimator.settings import is_whole
from evoclust._registry import resolve
from evoclust.scale import Source, as_source
from evoclust.scale._local import Array


def misassigned(y: ArrayLike, labels: ArrayLike) -> int:
    """Count the rows outside the best one-to-one match of clusters to classes.

    This is the measure of Ramanathan and Guan.

    Parameters
    ----------
    y : array-like of shape (n,)
        The known classes. Rows whose class is missing are left out.
    labels : array-like of shape (n,)
        The clusters.

    Returns
    -------
    int
        0 if the two agree.

    Examples
    --------
    >>> ec.misassigned(["a", "a", "b", "b"], [1, 1, 0, 1])
    1
    """
    table = contingency(*_paired(y, labels))
    # A spare column for each class lets it go unmatched; the added 1 keeps spares as edges.
    edges = sparse.hstack([table + table.sign(), sparse.eye_array(table.shape[0])], format="csr")
    rows, columns = min_weight_full_bipartite_matching(edges, maximize=True)
    return int(table.sum() - (edges[rows, columns].sum() - len(rows)))


def class_recovery(y: ArrayLike, labels: ArrayLike) -> float:
    """The share of rows that belong to the commonest class of their cluster.

    This is the measure of Doherty, Adams and Davey, also known as purity.

    Parameters
    ----------
    y : array-like of shape (n,)
        The known classes. Rows whose class is missing are left out.
    labels : array-like of shape (n,)
        The clusters.

    Returns
    -------
    float
        From 0 to 1. It rises with the number of clusters.

    Examples
    --------
    >>> ec.class_recovery(["a", "a", "b", "b"], [1, 1, 0, 1])
    0.75
    """
    table = contingency(*_paired(y, labels))
    return float(table.max(axis=0).sum() / table.sum())


def neighbour_agreement(
    X: ArrayLike, y: ArrayLike, k: int = 3, *, distance: Any = "euclidean", normaliser: Any = "none"
) -> int:
    """Judge a distance with no clustering: count the nearest neighbours of their row's class.

    This is the measure in tables 3 and 4 of Doherty, Adams and Davey. A row is not its own
    neighbour, and of tied rows the earlier is nearer. Memory grows as ``k * n``.

    Parameters
    ----------
    X : array-like of shape (n, d)
        Numbers, with no missing cell.
    y : array-like of shape (n,)
        The known classes. Rows whose class is missing are left out.
    k : int, default=3
        The neighbours of each row.
    distance : str or Distance, default="euclidean"
        As for `EvoClust`.
    normaliser : str or Normaliser, default="none"
        Likewise.

    Returns
    -------
    int
        At most ``k * n``.

    Examples
    --------
    >>> ec.neighbour_agreement([[0], [1], [8], [9]], ["a", "a", "b", "b"], k=1)
    4
    """
    metric, scaler = resolve("distances", distance), resolve("normalisers", normaliser)
    rows, columns = (table := in_memory(X)).whole().X, table.columns
    if named := [columns.shown(j) for j in range(columns.width) if columns.levels_of(j)]:
        raise ValueError(f"neighbours need numbers, but column {named[0]} is a category")
    if np.isnan(rows).any():
        row, column = np.argwhere(np.isnan(rows))[0]
        raise ValueError(f"neighbours need complete rows, but row {row} lacks column {column}")
    classes = encode(y, len(rows))[0]
    rows, classes = rows[classes >= 0], classes[classes >= 0]
    n = len(rows)
    if not (is_whole(k, 1) and k < n):
        raise ValueError(f"k must be a whole number from 1 to {n - 1} for {n} rows, not {k!r}")
    rows = scaler.transform(rows, scaler.fit(rows, np.ones(n)))
    return int((classes[metric.neighbours(rows, k)[0]] == classes[:, None]).sum())


#: The scores that need classes. Each takes integer classes and labels.
CLASS_SCORES = {
    "ari": adjusted_rand_score,
    "ami": adjusted_mutual_info_score,
    "class_recovery": class_recovery,
    "misassigned": misassigned,
}


def in_memory(X: Any, categories: Collection[str] = ()) -> Source:
    """The table as a source, if it is at hand."""
    is_path = isinstance(X, str | os.PathLike)
    if is_path or not isinstance(table := as_source(X, None, None, categories), Array):
        raise ValueError("X must be an array or a DataFrame: load the table, or a sample of it")
    return table


def encode(y: Any, n_rows: int | None = None, name: str = "y") -> tuple[Ints, pd.Index]:
    """Each row's number among the distinct values (-1 if missing), and those values."""
    values = np.asarray(y, dtype=None if hasattr(y, "__array__") else object)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise ValueError(f"{name} must have one value for each row, not shape {values.shape}")
    if n_rows is not None and len(values) != n_rows:
        raise ValueError(f"{name} has {len(values)} values for {n_rows} rows")
    codes, distinct = pd.factorize(values, sort=True)
    if not len(distinct):
        raise ValueError(f"{name} has no value that is not missing")
    return codes.astype(np.int64), pd.Index(distinct)


def contingency(classes: Ints, labels: Ints) -> Any:
    """Rows counted by class and cluster; sparse, as there may be as many of either as rows."""
    return sparse.csr_array((np.ones(len(classes), np.int64), (classes, labels)))


def _paired(y: ArrayLike, labels: ArrayLike) -> tuple[Ints, Ints]:
    classes = encode(y)[0]
    clusters = encode(labels, len(classes), "labels")[0]
    if (clusters < 0).any():
        raise ValueError(f"labels is missing at row {int(clusters.argmin())}")
    return classes[classes >= 0], clusters[classes >= 0]
