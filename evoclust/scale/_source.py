"""A table of any size and origin, seen as numbered chunks of rows."""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from evoclust._arrays import Floats, Ints, read_only
from evoclust._parallel import single_threaded_blas, thread_stream
from evoclust.scale._columns import Columns
from evoclust.scale._sparse import SparseRows, first_cell, stacked, stored

type Arrays = tuple[Any, ...]

# A chunk, and a cost of its rows for each neuron, should stay in the processor's cache.
_CHUNK_ROWS = 8192
_CHUNK_CELLS = 2**20


class Chunk(NamedTuple):
    """Consecutive rows of a `Source`.

    Attributes
    ----------
    X : ndarray of shape (m, d)
        Read-only floats: NaN may be there, infinity is not. They are sparse, with no NaN, only
        if the table is sparse and its columns say so.
    weights : ndarray of shape (m,)
        Of the rows.
    start : int
        The number of the first row in the whole table.

    Examples
    --------
    >>> from evoclust.scale import as_source
    >>> source = as_source([[1.0], [2.0], [3.0]])
    >>> source.whole().weights
    array([1., 1., 1.])
    """

    X: Floats
    weights: Floats
    #: The number of the first row in the whole table.
    start: int


class Source:
    """Rows that can be gone through any number of times. `as_source` makes one.

    Chunks are cut, and their results added, in an order that does not depend on `n_jobs`.

    Attributes
    ----------
    n_rows : int
        The length of the table.
    columns : Columns
        Its columns.
    shape : tuple of int
        The numbers of both.
    weights : ndarray of shape (n_rows,), or None
        Of the rows.
    in_memory : bool
        Whether the rows are already held in memory, all at once.

    Examples
    --------
    >>> from evoclust.scale import as_source
    >>> source = as_source([[1.0], [2.0], [3.0]])
    >>> source.shape
    (3, 1)
    """

    in_memory = False

    def __init__(self, n_rows: int, columns: Columns) -> None:
        if not n_rows or not columns.width:
            raise ValueError(
                f"the table is empty: it has {n_rows} rows and {columns.width} columns"
            )
        self.n_rows, self.columns = n_rows, columns
        self.weights: Floats | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_rows, self.columns.width

    def blocks(self) -> Iterable[np.ndarray]:
        """Go through the rows as they are stored.

        Returns
        -------
        iterable of ndarray
            All rows in order, in 2-D arrays of any length.

        Examples
        --------
        >>> from evoclust.scale import as_source
        >>> source = as_source([[1.0], [2.0], [3.0]])
        >>> sum(map(len, source.blocks()))
        3
        """
        raise NotImplementedError

    def whole(self) -> Chunk:
        """All rows at once, for a table that is `in_memory`.

        Returns
        -------
        Chunk
            Which starts at row 0.

        Examples
        --------
        >>> from evoclust.scale import as_source
        >>> source = as_source([[1.0], [2.0], [3.0]])
        >>> source.whole().X.ravel()
        array([1., 2., 3.])
        """
        return as_chunk(stacked(list(self.blocks())), self.weights, 0, self.columns)

    def take(self, rows: Ints, n_jobs: int | None = None) -> Any:
        """Read some of the rows.

        Parameters
        ----------
        rows : ndarray of int
            Their numbers, rising.
        n_jobs : int, optional
            Threads, as for `EvoClust`.

        Returns
        -------
        ndarray or sparse matrix
            In a narrower type than float64 where that is exact.

        Examples
        --------
        >>> from evoclust.scale import as_source
        >>> source = as_source([[1.0], [2.0], [3.0]])
        >>> source.take(np.array([0, 2])).tolist()
        [[1.0], [3.0]]
        """
        return stacked(self.total(partial(_pick, rows), n_jobs)[0])

    def weighted(self, weights: Any) -> Self:
        """This source with a weight for each row.

        Parameters
        ----------
        weights : float or array of shape (n_rows,)
            Finite, not negative, and not all 0.

        Returns
        -------
        Source
            A copy, which shares the rows.

        Examples
        --------
        >>> from evoclust.scale import as_source
        >>> source = as_source([[1.0], [2.0], [3.0]])
        >>> source.weighted(2).weights
        array([2., 2., 2.])
        """
        weights = np.asarray(weights, dtype=np.float64)
        if weights.ndim == 0:
            weights = np.full(self.n_rows, weights)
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

    def map[R](self, function: Callable[[Chunk], R], n_jobs: int | None = None) -> Iterator[R]:
        """Call a function on each chunk.

        Parameters
        ----------
        function : callable
            Takes a `Chunk`.
        n_jobs : int, optional
            Threads, as for `EvoClust`.

        Returns
        -------
        iterator
            Its results, in order.

        Examples
        --------
        >>> from evoclust.scale import as_source
        >>> source = as_source([[1.0], [2.0], [3.0]])
        >>> list(source.map(lambda chunk: len(chunk.X)))
        [3]
        """
        if self._is_small:
            n_jobs = 1  # starting threads would take longer than the work
        return thread_stream(
            lambda piece: function(as_chunk(*piece, self.columns)), self._pieces(), n_jobs
        )

    def total(self, function: Callable[[Chunk], Arrays], n_jobs: int | None = None) -> Arrays:
        """Add up a function's results over the chunks.

        Parameters
        ----------
        function : callable
            Takes a `Chunk`, and returns a tuple of arrays.
        n_jobs : int, optional
            Threads, as for `EvoClust`.

        Returns
        -------
        tuple of ndarray
            The sum of each.

        Examples
        --------
        >>> from evoclust.scale import as_source
        >>> source = as_source([[1.0], [2.0], [3.0]])
        >>> source.total(lambda chunk: (chunk.weights @ chunk.X,))
        (array([6.]),)
        """
        return add_up(self.map(function, n_jobs))

    def apply(self, function: Callable[[Chunk], Arrays], n_jobs: int | None = None) -> Arrays:
        """Join a function's results for each row over the chunks.

        Parameters
        ----------
        function : callable
            Takes a `Chunk`, and returns a tuple of arrays that each have an entry for every row.
        n_jobs : int, optional
            Threads, as for `EvoClust`.

        Returns
        -------
        tuple of ndarray
            Each for all rows.

        Examples
        --------
        >>> from evoclust.scale import as_source
        >>> source = as_source([[1.0], [2.0], [3.0]])
        >>> source.apply(lambda chunk: (chunk.X[:, 0] > 1,))
        (array([False,  True,  True]),)
        """
        return self.apply_and_total(lambda chunk: (function(chunk), ()), n_jobs)[0]

    def apply_and_total(
        self, function: Callable[[Chunk], tuple[Arrays, Arrays]], n_jobs: int | None = None
    ) -> tuple[Arrays, Arrays]:
        """`apply` and `total` in one pass.

        Parameters
        ----------
        function : callable
            Takes a `Chunk`, and returns a tuple for `apply` and a tuple for `total`.
        n_jobs : int, optional
            Threads, as for `EvoClust`.

        Returns
        -------
        joined : tuple of ndarray
            As from `apply`.
        summed : tuple of ndarray
            As from `total`.

        Examples
        --------
        >>> from evoclust.scale import as_source
        >>> source = as_source([[1.0], [2.0], [3.0]])
        >>> source.apply_and_total(lambda chunk: ((-chunk.X[:, 0],), (chunk.X.sum(axis=0),)))
        ((array([-1., -2., -3.]),), (array([6.]),))
        """
        if self.in_memory and self._is_small:
            with single_threaded_blas():
                parts, terms = function(self.whole())
            return tuple(map(np.ascontiguousarray, parts)), terms
        wholes: Arrays = ()
        sums: Arrays = ()
        start = 0
        for parts, terms in self.map(function, n_jobs):
            wholes = wholes or tuple(np.empty((self.n_rows, *p.shape[1:]), p.dtype) for p in parts)
            for whole, part in zip(wholes, parts, strict=True):
                whole[start : start + len(part)] = part
            start, sums = start + len(parts[0]), add_up([sums, terms])
        return wholes, sums

    @property
    def _is_small(self) -> bool:
        """Whether all rows fit in one chunk."""
        return self.n_rows <= _CHUNK_ROWS and self.n_rows * self.columns.width <= _CHUNK_CELLS

    def _pieces(self) -> Iterator[tuple[Any, Floats | None, int]]:
        start = 0
        for block in self.blocks():
            if start + len(block) > self.n_rows:
                raise ValueError(f"the table has changed: it had only {self.n_rows} rows")
            weights = None if self.weights is None else self.weights[start : start + len(block)]
            yield from cut(block, weights, start, self.columns.is_sparse)
            start += len(block)
        if start != self.n_rows:
            raise ValueError(f"the table has changed: it had {self.n_rows} rows, and now {start}")


def cut(
    block: Any, weights: Floats | None, start: int, stays_sparse: bool = False
) -> Iterator[tuple[Any, Floats | None, int]]:
    """Views of a block in the size of chunks, each with its weights and its first row's number."""
    is_sparse = stays_sparse and sparse.issparse(block)
    width = 1 + block.nnz // len(block) if is_sparse else block.shape[1]
    step = max(1, min(_CHUNK_ROWS, _CHUNK_CELLS // width))
    for first in range(0, len(block), step):
        shares = None if weights is None else weights[first : first + step]
        yield block[first : first + step], shares, start + first


def as_chunk(rows: np.ndarray, weights: Floats | None, start: int, columns: Columns) -> Chunk:
    """The rows as a `Chunk`, or an error that names the first cell that is infinite."""
    X: Any
    if sparse.issparse(rows):
        X = SparseRows(rows, dtype=np.float64)
        X = X if columns.is_sparse else read_only(X.toarray())
    else:
        X = read_only(np.asarray(rows, dtype=np.float64))
    check_cells(X, columns, range(start, start + len(X)))
    return Chunk(X, np.ones(len(X)) if weights is None else np.array(weights), start)


def check_cells(X: Any, columns: Columns, numbers: Any) -> None:
    """Refuse infinity, and NaN in sparse rows, naming the row by its place in `numbers`."""
    if sparse.issparse(X) and (is_bad := np.isnan(stored(X))).any():
        row, column = first_cell(X, is_bad)
        raise ValueError(
            f"X holds NaN in row {numbers[row]}, column {columns.shown(column)} (counting from "
            "0), and a sparse matrix cannot have missing cells: fill it, or pass X.toarray()"
        )
    if np.count_nonzero(is_bad := np.isinf(stored(X))):
        row, column = first_cell(X, is_bad)
        raise ValueError(
            f"X holds infinity in row {numbers[row]}, column {columns.shown(column)} (counting "
            "from 0): give a finite number there, or NaN if the value is unknown"
        )


def _pick(rows: Ints, chunk: Chunk) -> tuple[list[Any]]:
    first, last = np.searchsorted(rows, [chunk.start, chunk.start + len(chunk.X)])
    X = chunk.X[rows[first:last] - chunk.start]
    with np.errstate(over="ignore"):
        single = X.astype(np.float32)
    return ([single if np.array_equal(stored(single), stored(X), equal_nan=True) else X],)


def checksum(rows: np.ndarray, start: int) -> int:
    """A number that changes with the order of the rows. Those of blocks add up, modulo 2 ** 64."""
    if sparse.issparse(rows):
        cells: Any = rows
        rows = cells @ np.sqrt(np.arange(2.0, cells.shape[1] + 2))[:, None]
    hashes = np.asarray(rows, dtype=np.float64).view(np.uint64).sum(axis=1)
    hashes ^= hashes >> np.uint64(32)  # round numbers differ only in their high bits
    return int(hashes @ np.arange(2 * start + 1, 2 * (start + len(rows)), 2, dtype=np.uint64))


def add_up(results: Iterable[Arrays]) -> Arrays:
    """Add tuples of arrays, from first to last."""
    sums: Arrays = ()
    for parts in results:
        sums = tuple(a + b for a, b in zip(sums, parts, strict=True)) if sums else parts
    return sums
