"""From whatever was passed as X to a `Source`."""

import os
import re
import warnings
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from scipy import sparse

from evoclust.scale._columns import Columns
from evoclust.scale._local import Array, Stream
from evoclust.scale._source import Source


def as_source(
    X: Any, weights: Any = None, wanted: Columns | None = None, categories: Collection[str] = ()
) -> Source:
    """An array, sparse matrix, frame, AnnData, `Stream`, Dask collection or path, as a `Source`.

    The `wanted` columns, which are those of a fitted model, are found by name if both sides
    have names. By default all that hold numbers or categories are read, and text that is named
    among the `categories` is one however it looks.
    """
    if isinstance(X, str | os.PathLike):
        X = _open(Path(X), wanted.names if wanted and wanted.are_names else ())
    elif hasattr(type(X), "dims"):  # xarray: a NumPy or Dask array, or a Dataset of columns
        X = X.data if hasattr(type(X), "data") else X.to_dataframe()[list(X.data_vars)]
    source: Source
    if isinstance(X, Stream):
        source = X.select(wanted, categories)
    elif hasattr(type(X), "__dask_graph__"):
        from evoclust.scale._distributed import Partitions  # Dask is optional

        source = Partitions(X, wanted, categories)
    else:
        source = Array(X, wanted, categories)
    return source if weights is None else source.weighted(weights)


def _open(path: Path, expect: Sequence[str]) -> Any:
    if path.suffix.lower() == ".npy":
        return np.load(path, mmap_mode="r")
    if path.suffix.lower() == ".npz":
        return _from_archive(path)
    from evoclust.tables import read

    try:
        table = read(path, expect=expect)
    except ValueError as error:
        if not re.search(r"Options\(|(columns|ignore)=", str(error)):
            raise
        raise ValueError(
            f"{error}. These are arguments of evoclust.tables.read(path, ...), whose .frame() "
            "takes the place of the path"
        ) from error
    if table.left_out and not expect:
        others = ", ".join(f"{name!r} ({reason})" for name, reason in table.left_out.items())
        warnings.warn(f"{path.name}: columns left out: {others}", stacklevel=2)
    source = Stream(table.blocks, table.n_rows, table.names)
    source.in_memory = table.in_memory
    return source


def _from_archive(path: Path) -> Any:
    """SciPy's sparse matrix, or of NumPy's arrays the one called X, or else the only table."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            names = archive.files
            if {"format", "shape", "data"} <= {*names}:
                return sparse.load_npz(path)
            if "X" in names:
                return archive["X"]
            tables = [array for array in archive.values() if np.ndim(array) == 2]
    except (BadZipFile, ValueError) as error:
        raise ValueError(f"{path.name} cannot be read as an archive of arrays: {error}") from error
    if len(tables) != 1:
        raise ValueError(
            f"{path.name} holds {len(tables)} arrays of rows and columns among {names}: "
            "save the one to cluster alone, or under the name X"
        )
    return tables[0]
