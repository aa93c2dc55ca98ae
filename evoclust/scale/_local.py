"""Sources on this machine: an array, a memory map, or any stream of blocks."""

import mmap
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from evoclust.scale._source import Source, cut

#: A memory map up to this size is an ordinary array; joblib hands its workers such maps.
LARGEST_MAP_IN_MEMORY = 2**28
# Pages that were read count as the process's memory until it lets them go.
_RELEASE_BYTES = 2**25


class Array(Source):
    """A 2-D array, in memory or mapped from a file. It is never copied as a whole."""

    def __init__(self, X: np.ndarray) -> None:
        if X.ndim != 2:
            raise ValueError(f"the table must have rows and columns, but its shape is {X.shape}")
        super().__init__(X.shape[0], X.shape[1], None)
        self.X = X
        self.in_memory = not is_large_map(X)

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
        self._blocks = blocks
        if columns is None:
            self._width = next((np.shape(block)[-1] for block in blocks()), 0)
        else:
            self._width = len(columns)
        n_rows = sum(map(len, self.blocks())) if n_rows is None else n_rows
        super().__init__(n_rows, self._width, columns)

    def blocks(self) -> Iterator[np.ndarray]:
        for block in map(np.asarray, self._blocks()):
            if block.shape[1:] != (self._width,):
                raise ValueError(f"a block has shape {block.shape}, not (rows, {self._width})")
            yield block


def is_large_map(X: Any) -> bool:
    """Whether `X` is mapped from a file and too large to treat as an ordinary array."""
    return (
        isinstance(X, np.ndarray) and X.nbytes > LARGEST_MAP_IN_MEMORY and _mapping(X) is not None
    )


def _mapping(X: Any) -> Any:
    while X is not None and not isinstance(X, mmap.mmap):
        X = getattr(X, "base", None)
    return X
