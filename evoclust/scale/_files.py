"""A file's path as rows that `as_source` takes."""

import re
import warnings
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from evoclust.scale._columns import Columns
from evoclust.scale._local import Stream

if TYPE_CHECKING:
    from evoclust.tables import Table


def open_file(
    path: Path, wanted: Columns | None, categories: Collection[str] = (), rest: bool = False
) -> Any:
    """The `wanted` columns of a model and perhaps the `rest`; by default all worth clustering."""
    if path.suffix.lower() == ".npy":
        return np.load(path, mmap_mode="r")
    from evoclust.tables import read  # pandas and Arrow are slow to load

    kinds = dict.fromkeys(categories, "category") if path.suffix.lower() != ".npz" else {}
    try:
        table = read(path, kinds=kinds, rest=rest, **expectations(wanted))
    except ValueError as error:
        if not re.search(r"Options\(|(columns|ignore|kinds)=", str(error)):
            raise
        raise ValueError(
            f"{error}. These are arguments of evoclust.tables.read(path, ...), whose .frame() "
            "takes the place of the path"
        ) from error
    if table.left_out and not (wanted and wanted.are_names):
        others = ", ".join(f"{name!r} ({reason})" for name, reason in table.left_out.items())
        warnings.warn(f"{path.name}: columns left out: {others}", stacklevel=2)
    if table.respelled and wanted is None:
        warnings.warn(f"{path.name}: {' '.join(table.respelled)}", stacklevel=2)
    return rows_of(table, outcomes=rest)


def expectations(wanted: Columns | None) -> dict[str, Any]:
    """The arguments with which `tables.read` reads a file as a model's columns."""
    if wanted is None:
        return {}
    return {"expect": wanted.names if wanted.are_names else (), "levels": wanted.levels}


def rows_of(table: Table, outcomes: bool = False) -> Any:
    """A table's columns to cluster, and perhaps its outcomes: in memory if they fit there."""
    if table.matrix is not None:
        return table.matrix
    if table.in_memory:
        return table.frame(outcomes)
    names = table.labels + table.outcomes * outcomes
    return Stream(partial(table.blocks, outcomes), table.n_rows, names)
