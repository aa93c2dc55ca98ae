"""From whatever was passed as X to a `Source`."""

import os
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from evoclust.scale._local import Array, Stream, is_large_map
from evoclust.scale._source import Source


def is_out_of_core(X: Any) -> bool:
    """Whether `X` must go to `as_source` as it is, because it may not fit in memory."""
    return isinstance(X, str | os.PathLike | Source) or _is_dask(X) or is_large_map(X)


def as_source(X: Any, weights: Any = None, expect: Sequence[str] = ()) -> Source:
    """A 2-D array, a memory map, a Dask array or DataFrame, or a file's path, as a `Source`.

    `expect` names the columns to read from a file, which by default are its measurements.
    """
    source: Source
    if isinstance(X, Source):
        source = X
    elif isinstance(X, str | os.PathLike):
        source = _open(Path(X), expect)
    elif _is_dask(X):
        from evoclust.scale._distributed import Partitions

        source = Partitions(X)
    else:
        source = Array(np.asanyarray(X))
    return source if weights is None else source.weighted(weights)


def _open(path: Path, expect: Sequence[str]) -> Source:
    if path.suffix.lower() == ".npy":
        return Array(np.load(path, mmap_mode="r"))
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


def _is_dask(X: Any) -> bool:
    return hasattr(type(X), "__dask_graph__")
