"""Sources on this machine: an array, a memory map, or any stream of blocks."""

import mmap
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from itertools import chain
from typing import Any, Self

import numpy as np
from scipy import sparse

from evoclust._arrays import Floats, Ints
from evoclust.scale._columns import Columns
from evoclust.scale._frames import numbers, opened, read
from evoclust.scale._levels import merged, tally, with_levels
from evoclust.scale._source import Chunk, Source, as_chunk, check_cells, checksum, cut
from evoclust.scale._sparse import length, sparse_rows

#: A memory map up to this size is an ordinary array.
LARGEST_MAP_IN_MEMORY = 2**28
# Pages that were read count as the process's memory until it lets them go.
_RELEASE_BYTES = 2**25


class Array(Source):
    """An array, a sparse matrix or a frame. One mapped from a file is never copied as a whole."""

    def __init__(
        self,
        X: Any,
        wanted: Columns | None = None,
        categories: Collection[str] = (),
        is_pairwise: bool = False,
    ) -> None:
        self.X, columns = read(X, wanted, categories)
        if wanted is None and sparse.issparse(self.X):
            columns = replace(columns, is_pairwise=is_pairwise).of_sparse()
        elif sparse.issparse(self.X) and columns.is_pairwise and not columns.is_sparse:
            raise ValueError(
                "the model was fitted on all distances, so X must be dense too: a sparse matrix "
                "holds only those to a row's neighbours"
            )
        super().__init__(len(self.X), columns)
        self.in_memory = self.X is not X or X.nbytes <= LARGEST_MAP_IN_MEMORY or _mapping(X) is None

    def whole(self) -> Chunk:
        return as_chunk(self.X, self.weights, 0, self.columns)

    def take(self, rows: Ints, n_jobs: int | None = None) -> Any:
        X: Any
        if self.in_memory:
            X = self.X if len(rows) == self.n_rows else self.X[rows]
        else:
            X = np.empty((len(rows), self.columns.width), self.X.dtype)
            for block, _, start in self._pieces():
                own = slice(*np.searchsorted(rows, [start, start + len(block)]))
                X[own] = block[rows[own] - start]
        X = X.toarray() if sparse.issparse(X) and not self.columns.is_sparse else X
        for block, _, start in cut(X, None, 0, stays_sparse=True):
            check_cells(block, self.columns, rows[start:])
        return X

    def blocks(self) -> Iterator[np.ndarray]:
        if sparse.issparse(self.X):
            yield self.X
            return
        passed = 0
        for rows, _, _ in cut(self.X, None, 0):
            yield rows
            if (passed := passed + rows.nbytes) >= _RELEASE_BYTES:
                passed = 0
                self._release()

    def _release(self) -> None:
        # Edits to a copy-on-write map exist only in its pages, which must therefore stay.
        if self.in_memory or getattr(self.X, "mode", "c") == "c":
            return
        if hasattr(mmap, "MADV_DONTNEED"):
            _mapping(self.X).madvise(mmap.MADV_DONTNEED)


def copied(X: Any, weights: Floats | None, columns: Columns) -> Source:
    """`held` for a private copy of the rows, in their own type."""
    return held(X.copy(), weights, columns)


def held(X: Any, weights: Floats | None, columns: Columns) -> Source:
    """Rows that were read from a table of these `columns`."""
    bare = replace(columns, labels=None, are_names=False, levels=(), ordered=())
    source = Array(X, bare)
    return source if weights is None else source.weighted(weights)


class Stream(Source):
    """Rows from anywhere, such as a database or a folder of files.

    Parameters
    ----------
    blocks : callable
        Returns an iterable of arrays or sparse matrices (m, d), or of frames, which are matched by
        name. It is called once for each pass, and must give the same rows in the same order.
    n_rows : int, optional
        By default the rows are counted, in one more pass.
    columns : sequence of str, optional
        By default those of the first block.

    Examples
    --------
    >>> from evoclust.scale import Stream
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(random_state=42)
    >>> stream = Stream(lambda: (X[start : start + 25] for start in range(0, 100, 25)))
    >>> ec.EvoClust(random_state=0).fit(stream).n_clusters_
    3
    """

    def __init__(
        self,
        blocks: Callable[[], Iterable[Any]],
        n_rows: int | None = None,
        columns: Sequence[str] | None = None,
    ) -> None:
        if not callable(blocks):
            raise TypeError("blocks must be a function that starts a new pass over the rows")
        if columns is None:
            found = next((opened(block)[1] for block in blocks() if length(block)), Columns(0))
        else:
            found = Columns.labelled(columns)
        super().__init__(sum(map(length, blocks())) if n_rows is None else n_rows, found)
        self._blocks, self._declared = blocks, found
        self._checksum: int | None = None

    def select(self, wanted: Columns | None, categories: Collection[str] = ()) -> Self:
        """This stream with the `wanted` columns, or with all that can be clustered.

        Their levels take one more pass, unless the first block has a number in every column.
        """
        stream = copy(self)
        if wanted is None:
            blocks = self._opened()
            first = next(blocks, np.empty(0))
            is_sure = not hasattr(first, "iter_columns") or all(
                (column.dtype.is_numeric() and column.null_count() < len(column))
                for column in first.iter_columns()
            )
            counts = {} if is_sure else merged(map(tally, chain([first], blocks)))
            wanted = with_levels(self._declared, counts, categories)
            wanted = wanted.of_sparse() if sparse.issparse(first) else wanted
        stream.columns = self._declared.select(wanted)[0]
        return stream

    def blocks(self) -> Iterator[np.ndarray]:
        places, start, total = self._declared.select(self.columns)[1], 0, 0
        for X in self._opened():
            rows = numbers(X, places, self.columns)
            yield (rows := sparse_rows(rows) if self.columns.is_sparse else rows)
            start, total = start + len(rows), (total + checksum(rows, start)) % 2**64
        if self._checksum not in (None, total):
            raise ValueError(
                "the table has changed: a second pass gave other rows, or the same in another "
                "order. Make the stream repeat itself, as with ORDER BY in a query"
            )
        self._checksum = total

    def _opened(self) -> Iterator[Any]:
        """Each block, with the declared columns."""
        for block in filter(length, self._blocks()):
            X, found = opened(block)
            if found.labels is None and found.width != self._declared.width:
                raise ValueError(f"a block has shape {X.shape}, not (rows, {self._declared.width})")
            own = found.select(self._declared)[1]
            yield X if own is None else X[:, own]


def _mapping(X: Any) -> Any:
    """The file mapping under an array, unless joblib made it to send an array to a worker."""
    while X is not None and not isinstance(X, mmap.mmap):
        if "joblib_memmapping_folder" in str(getattr(X, "filename", "")):
            return None
        X = getattr(X, "base", None)
    return X
