"""From whatever was passed as X to a `Source`."""

import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from evoclust.scale._columns import Columns
from evoclust.scale._files import open_file
from evoclust.scale._local import Array, Stream
from evoclust.scale._source import Source


def as_source(
    X: Any,
    weights: Any = None,
    wanted: Columns | None = None,
    categories: Collection[str] = (),
    is_pairwise: bool = False,
) -> Source:
    """Open whatever `EvoClust.fit` takes, to go through it in chunks.

    Parameters
    ----------
    X : table of shape (n, d)
        An array, sparse matrix, frame, AnnData, `Stream`, Dask collection or path.
    weights : array of shape (n,), optional
        Of the rows.
    wanted : Columns, optional
        Those of a fitted model, which are found by name if both sides have names. By default all
        that hold numbers or categories are read.
    categories : collection of str, optional
        Columns of text that are categories however they look.
    is_pairwise : bool, default=False
        Whether the cells are distances.

    Returns
    -------
    Source
        The rows as floats.

    Examples
    --------
    >>> from evoclust.scale import as_source
    >>> source = as_source([[1.0], [2.0], [3.0]])
    >>> source.n_rows, source.in_memory
    (3, True)
    """
    if isinstance(X, str | os.PathLike):
        X = open_file(Path(X), wanted, categories)
    elif hasattr(type(X), "dims"):  # xarray: a NumPy or Dask array, or a Dataset of columns
        X = X.data if hasattr(type(X), "data") else X.to_dataframe()[list(X.data_vars)]
    if is_pairwise and getattr(X, "ndim", 2) == 1:
        raise ValueError(
            "distance='precomputed' takes a square matrix: pass a vector from pdist through "
            "scipy.spatial.distance.squareform"
        )
    source: Source
    if isinstance(X, Stream):
        source = X.select(wanted, categories)
    elif hasattr(type(X), "__dask_graph__"):
        from evoclust.scale._distributed import Partitions  # Dask is optional

        source = Partitions(X, wanted, categories)
    else:
        source = Array(X, wanted, categories, is_pairwise)
    if is_pairwise:
        source.columns = replace(source.columns, is_pairwise=True)
    return source if weights is None else source.weighted(weights)
