"""How well clusters, or nearest neighbours, agree with known classes."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score
from sklearn.utils import check_array

from evoclust.arrays import Ints
from evoclust.registry import resolve

#: Distances held at once by `neighbour_agreement`: 8 MB.
_BLOCK_FLOATS = 2**20


def misassigned(y: ArrayLike, labels: ArrayLike) -> int:
    """The number of rows outside the best one-to-one match of clusters to classes.

    This is the measure of Ramanathan and Guan. Rows whose class is missing are left out.
    """
    table = contingency(*_paired(y, labels))
    # A spare column for each class lets it go unmatched; the added 1 keeps spares as edges.
    edges = sparse.hstack([table + table.sign(), sparse.eye_array(table.shape[0])], format="csr")
    rows, columns = min_weight_full_bipartite_matching(edges, maximize=True)
    return int(table.sum() - (edges[rows, columns].sum() - len(rows)))


def class_recovery(y: ArrayLike, labels: ArrayLike) -> float:
    """The share of rows, from 0 to 1, that belong to the commonest class of their cluster.

    This is the measure of Doherty, Adams and Davey, also known as purity. It rises with the
    number of clusters. Rows whose class is missing are left out.
    """
    table = contingency(*_paired(y, labels))
    return float(table.max(axis=0).sum() / table.sum())


def neighbour_agreement(
    X: ArrayLike, y: ArrayLike, k: int = 3, *, distance: Any = "euclidean", normaliser: Any = "none"
) -> int:
    """Count, over all rows, how many of each row's `k` nearest neighbours share its class.

    This is the measure in tables 3 and 4 of Doherty, Adams and Davey; its greatest value is
    ``k * n``. A row is not its own neighbour, and of tied rows the earlier is nearer. Rows
    whose class is missing are left out. Time grows as n squared and memory as n.

    Parameters
    ----------
    X : array-like of shape (n, d)
    y : array-like of shape (n,)
    k : int
    distance, normaliser : str or component
        As for `EvoClust`.
    """
    metric: Any = resolve("distances", distance)
    scaler: Any = resolve("normalisers", normaliser)
    rows = check_array(X, dtype=np.float64, input_name="X")
    classes = encode(y, len(rows))[0]
    rows, classes = rows[classes >= 0], classes[classes >= 0]
    n = len(rows)
    if isinstance(k, bool) or not isinstance(k, Integral) or not 1 <= k < n:
        raise ValueError(f"k must be a whole number from 1 to {n - 1} for {n} rows, not {k!r}")
    rows = scaler.transform(rows, scaler.fit(rows, np.ones(n)))
    total = 0
    for block in np.array_split(np.arange(n), min(n, -(-n * n // _BLOCK_FLOATS))):
        distances = np.array(metric.checked_pairwise(rows[block], rows))
        distances[np.arange(len(block)), block] = np.nan  # sorts last and equals nothing
        reach = np.partition(distances, k - 1, axis=1)[:, k - 1, None]
        nearer, tied = distances < reach, distances == reach
        places_left = k - nearer.sum(axis=1, keepdims=True)
        neighbours = nearer | (tied & (tied.cumsum(axis=1) <= places_left))
        total += int((neighbours & (classes == classes[block, None])).sum())
    return total


#: The scores that need classes. Each takes integer classes and labels.
CLASS_SCORES = {
    "ari": adjusted_rand_score,
    "ami": adjusted_mutual_info_score,
    "class_recovery": class_recovery,
    "misassigned": misassigned,
}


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
