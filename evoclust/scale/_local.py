"""Sources on this machine: an array, a memory map, or any stream of blocks."""

import mmap
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from typing import Any, Self

import numpy as np

from evoclust.scale._columns import Columns
from evoclust.scale._frames import numbers, opened
from evoclust.scale._source import Chunk, Source, as_chunk, cut

#: A memory map up to this size is an ordinary array; joblib hands its workers such maps.
LARGEST_MAP_IN_MEMORY = 2**28
# Pages that were read count as the process's memory until it lets them go.
_RELEASE_BYTES = 2**25


class Array(Source):
    """An array or a frame, in memory or mapped from a file. A map is never copied as a whole."""

    def __init__(self, X: Any, wanted: Columns | None = None) -> None:
        self.X, columns = numbers(X, wanted)
        super().__init__(len(self.X), columns)
        self.in_memory = self.X.nbytes <= LARGEST_MAP_IN_MEMORY or _mapping(X) is None

    def whole(self) -> Chunk:
        return as_chunk(self.X, self.weights, 0, self.columns)

    def blocks(self) -> Iterator[np.ndarray]:
        read = 0
        for rows, _, _ in cut(self.X, None, 0):
            yield rows
            if (read := read + rows.nbytes) >= _RELEASE_BYTES:
                read = 0
                self._release()

    def _release(self) -> None:
        # Edits to a copy-on-write map exist only in its pages, which must therefore stay.
        if self.in_memory or getattr(self.X, "mode", "c") == "c":
            return
        if hasattr(mmap, "MADV_DONTNEED"):
            _mapping(self.X).madvise(mmap.MADV_DONTNEED)


class Stream(Source):
    """Rows from anywhere, such as a database or a folder of files.

    Parameters
    ----------
    blocks : callable
        Returns an iterable of numeric arrays of shape (m, d), with NaN for a missing cell. It
        is called once for each pass, and must give the same rows each time.
    n_rows : int, optional
        By default the rows are counted, in one more pass.
    columns : sequence of str, optional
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
            found = next((opened(block)[1] for block in blocks()), Columns(0))
        else:
            found = Columns.labelled(columns)
        super().__init__(sum(map(len, blocks())) if n_rows is None else n_rows, found)
        self._blocks, self._declared = blocks, found

    def select(self, wanted: Columns | None) -> Self:
        """This stream with the `wanted` columns."""
        stream = copy(self)
        stream.columns = self._declared.select(wanted)[0]
        return stream

    def blocks(self) -> Iterator[np.ndarray]:
        width, places = self._declared.width, self._declared.select(self.columns)[1]
        for block in self._blocks():
            rows = numbers(block)[0]
            if rows.shape[1] != width:
                raise ValueError(f"a block has shape {rows.shape}, not (rows, {width})")
            yield rows if places is None else rows[:, places]


def _mapping(X: Any) -> Any:
    while X is not None and not isinstance(X, mmap.mmap):
        X = getattr(X, "base", None)
    return X
