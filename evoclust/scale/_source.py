"""A table of any size and origin, seen as numbered chunks of rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from typing import Any, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np

from evoclust._arrays import Floats
from evoclust._parallel import thread_stream

R = TypeVar("R")
Arrays: TypeAlias = tuple[Any, ...]

# A chunk, and a cost of its rows for each neuron, should stay in the processor's cache.
_CHUNK_ROWS = 8192
_CHUNK_CELLS = 2**20


class Chunk(NamedTuple):
    """Consecutive rows, as read-only floats: NaN may be there, infinity is not."""

    X: Floats
    weights: Floats
    #: The number of the first row in the whole table.
    start: int


class Source:
    """Rows that can be gone through any number of times.

    Chunks are cut, and their results added, in an order that does not depend on `n_jobs`.

    Attributes
    ----------
    n_rows, n_columns : int
    columns : tuple of str, or None
    weights : ndarray of shape (n_rows,), or None
    in_memory : bool
        Whether the rows are already held in memory, all at once.
    is_lazy : bool
        Whether functions run elsewhere, and `apply` returns Dask arrays.
    """

    in_memory = False
    is_lazy = False

    def __init__(self, n_rows: int, n_columns: int, columns: Sequence[str] | None) -> None:
        if not n_rows or not n_columns:
            raise ValueError(f"the table is empty: it has {n_rows} rows and {n_columns} columns")
        self.n_rows, self.n_columns = n_rows, n_columns
        self.columns = None if columns is None else tuple(columns)
        self.weights: Floats | None = None
        self._picked: list[int] | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_rows, self.n_columns

    def blocks(self) -> Iterable[Any]:
        """All rows in order, in 2-D arrays of any length."""
        raise NotImplementedError

    def select(self, names: Sequence[str]) -> Self:
        """This source with only these columns, in this order."""
        places = self._places(names)
        source = copy(self)
        source._picked = places if self._picked is None else [self._picked[i] for i in places]
        source.columns, source.n_columns = tuple(names), len(places)
        return source

    def weighted(self, weights: Any) -> Self:
        """This source with a weight for each row."""
        weights = np.asarray(weights, dtype=np.float64)
        if weights.shape != (self.n_rows,):
            raise ValueError(f"sample_weight has shape {weights.shape}, not ({self.n_rows},)")
        if (bad := ~np.isfinite(weights) | (weights < 0)).any():
            raise ValueError(
                f"sample_weight must be finite and not negative, "
                f"but is {weights[bad.argmax()]} in row {bad.argmax()}"
            )
        if not weights.any():
            raise ValueError("sample_weight is zero in every row")
        source = copy(self)
        source.weights = weights
        return source

    def map(self, function: Callable[[Chunk], R], n_jobs: int | None = None) -> Iterator[R]:
        """The result of `function` for each chunk, in order."""
        return thread_stream(
            lambda piece: function(as_chunk(*piece, self.columns)), self._pieces(), n_jobs
        )

    def total(self, function: Callable[[Chunk], Arrays], n_jobs: int | None = None) -> Arrays:
        """The sums over all chunks of the arrays that `function` returns."""
        return add_up(self.map(function, n_jobs))

    def apply(self, function: Callable[[Chunk], Arrays], n_jobs: int | None = None) -> Arrays:
        """The arrays that `function` returns, each with an entry per row, for all rows."""
        wholes: Arrays = ()
        start = 0
        for parts in self.map(function, n_jobs):
            wholes = wholes or tuple(np.empty((self.n_rows, *p.shape[1:]), p.dtype) for p in parts)
            for whole, part in zip(wholes, parts, strict=True):
                whole[start : start + len(part)] = part
            start += len(parts[0])
        return wholes

    def _places(self, names: Sequence[str]) -> list[int]:
        if self.columns is None:
            raise ValueError("the table has no column names to select by")
        places = {name: place for place, name in enumerate(self.columns)}
        if missing := [name for name in names if name not in places]:
            raise ValueError(f"the table has no column {', '.join(map(repr, missing))}")
        return [places[name] for name in names]

    def _pieces(self) -> Iterator[tuple[Any, Floats | None, int]]:
        start = 0
        for block in self.blocks():
            if start + len(block) > self.n_rows:
                raise ValueError(f"the table has changed: it had only {self.n_rows} rows")
            weights = None if self.weights is None else self.weights[start : start + len(block)]
            for rows, shares, first in cut(block, weights, start):
                yield rows if self._picked is None else rows[:, self._picked], shares, first
            start += len(block)
        if start != self.n_rows:
            raise ValueError(f"the table has changed: it had {self.n_rows} rows, and now {start}")


def cut(block: Any, weights: Floats | None, start: int) -> Iterator[tuple[Any, Floats | None, int]]:
    """Views of a block in the size of chunks, each with its weights and its first row's number."""
    step = max(1, min(_CHUNK_ROWS, _CHUNK_CELLS // block.shape[1]))
    for first in range(0, len(block), step):
        shares = None if weights is None else weights[first : first + step]
        yield block[first : first + step], shares, start + first


def as_chunk(rows: Any, weights: Floats | None, start: int, columns: Sequence[str] | None) -> Chunk:
    """The rows as a `Chunk`, or an error that names the first cell that is infinite."""
    if rows.dtype.kind not in "biuf":
        raise ValueError(f"the table must hold real numbers, not {rows.dtype}")
    # Kernels and column-wise arithmetic both run fastest on contiguous columns.
    X = np.asarray(rows, dtype=np.float64, order="F").view()
    X.flags.writeable = False
    if np.isinf(X).any():
        row, place = np.argwhere(np.isinf(X))[0]
        column = place if columns is None else repr(columns[place])
        raise ValueError(f"the table has infinity in row {start + row}, column {column}")
    return Chunk(X, np.ones(len(X)) if weights is None else np.array(weights), start)


def add_up(results: Iterable[Arrays]) -> Arrays:
    """Add tuples of arrays, from first to last."""
    sums: Arrays = ()
    for parts in results:
        sums = tuple(a + b for a, b in zip(sums, parts, strict=True)) if sums else parts
    return sums
