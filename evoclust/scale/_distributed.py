"""A Dask array or DataFrame as a source: functions go to the rows, and results come back.

Scheduling, and recovery from a lost worker, are Dask's. Each partition is a task.
Dask need not give rows in the same order twice, so each pass is checked against the first.
"""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from itertools import accumulate, takewhile
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.base import get_scheduler
from dask.utils import key_split
from scipy import sparse

from evoclust._parallel import n_threads, single_threaded_blas
from evoclust.scale._columns import Columns
from evoclust.scale._frames import opened, read
from evoclust.scale._levels import Tally, merged, tally, with_levels
from evoclust.scale._source import Arrays, Chunk, Source, add_up, as_chunk, checksum, cut

# Statistics are added on the workers, this many at a time, so that few reach the client.
_FAN_IN = 16
_PERSIST = "Call persist() on the table, and use what that returns"


class Partitions(Source):
    """The rows of a Dask collection. `apply` is lazy, and returns Dask arrays."""

    def __init__(
        self, X: Any, wanted: Columns | None = None, categories: Collection[str] = ()
    ) -> None:
        if X.ndim != 2:
            raise ValueError(f"the table must have rows and columns, but has {X.ndim} dimensions")
        if is_array := isinstance(X, da.Array):
            X = X.copy().compute_chunk_sizes() if np.isnan(X.shape[1]) else X
            X = X.rechunk({1: -1}) if X.size else X
        found = Columns(X.shape[1]) if is_array else Columns.labelled(X.columns)
        self._tasks = list(X.to_delayed().ravel() if is_array else X.to_delayed())
        if self._tasks and _is_unordered(X, self._tasks[0].dask):
            raise ValueError(
                "the table comes from a merge or a shuffle, after which Dask gives its rows in "
                f"another order each time, so that labels would belong to other rows. {_PERSIST}"
            )
        if wanted is None and not is_array and any(t.kind not in "fiub" for t in X.dtypes):
            tallies = _compute(list(map(dask.delayed(_tally), self._tasks)), None)
            wanted = with_levels(found, merged(tallies), categories)
        if wanted is None and sparse.issparse(X._meta):
            wanted = found.of_sparse()
        columns = found.select(wanted)[0]
        self._checksums: dict[int, int] = {}  # by the number of a partition's first row
        if is_array and not np.isnan(X.shape[0]):
            self._lengths = X.chunks[0]
        else:
            tasks = list(map(dask.delayed(partial(_measure, columns)), self._tasks))
            self._lengths, sums = zip(*_compute(tasks, None), strict=True)
            self._checksums = dict(zip(accumulate(self._lengths, initial=0), sums, strict=False))
        super().__init__(sum(self._lengths), columns)

    def total(self, function: Callable[[Chunk], Arrays], n_jobs: int | None = None) -> Arrays:
        tasks = self._each(function, add_up)
        while len(tasks) > 1:
            groups = (tasks[i : i + _FAN_IN] for i in range(0, len(tasks), _FAN_IN))
            tasks = [dask.delayed(add_up)(group) for group in groups]
        *sums, checksums = _compute(tasks, n_jobs)[0]
        self._checksums = dict(checksums)
        return tuple(sums)

    def apply(self, function: Callable[[Chunk], Arrays], n_jobs: int | None = None) -> Arrays:
        # One row of missing cells tells the types and shapes without reading the table.
        blank = np.full((1, self.columns.width), np.nan)
        examples = function(as_chunk(blank, None, 0, self.columns))
        tasks = list(zip(self._each(function, _join), filter(None, self._lengths), strict=True))
        return tuple(
            da.concatenate(
                [
                    da.from_delayed(task[i], (length, *example.shape[1:]), example.dtype)
                    for task, length in tasks
                ]
            ).rechunk({0: self._lengths})  # empty partitions too, so as to line up with the table
            for i, example in enumerate(examples)
        )

    def apply_and_total(
        self, function: Callable[[Chunk], tuple[Arrays, Arrays]], n_jobs: int | None = None
    ) -> tuple[Arrays, Arrays]:
        lazy = self.apply(lambda chunk: function(chunk)[0])
        return lazy, self.total(lambda chunk: function(chunk)[1], n_jobs)

    def _each(self, function: Callable[[Chunk], Any], combine: Callable[..., Any]) -> list[Any]:
        """For each partition that has rows, a task that combines the results of its chunks."""
        # A task of its own, so that Dask sends it to each worker only once.
        work = dask.delayed(_Work(function, combine, self.columns), traverse=False)
        tasks, start = [], 0
        for partition, length in zip(self._tasks, self._lengths, strict=True):
            if length:
                weights = None if self.weights is None else self.weights[start : start + length]
                place = start, length, self._checksums.get(start)
                tasks.append(dask.delayed(_Work.run)(work, partition, weights, *place))
            start += length
        return tasks


def _is_unordered(X: Any, graph: Any) -> bool:
    """Whether rows go through the local shuffle, which keeps no order, and are not sorted after.

    Comparing passes is not enough here: ours may all agree, and the user's own still differ.
    """
    if not any(key_split(key) == "diskshuffle" for key in graph):
        return False
    steps = () if isinstance(X, da.Array) else X.optimize(fuse=False).expr.walk()
    later = takewhile("DiskShuffle".__ne__, (type(step).__name__ for step in steps))
    return not any(name.startswith(("Sort", "GroupBy")) for name in later)


def _tally(rows: Any) -> Tally:
    return tally(opened(rows)[0])


def _measure(columns: Columns, rows: Any) -> tuple[int, int]:
    return (n := rows.shape[0]), checksum(read(rows, columns)[0], 0) if n else 0


class _Work:
    """What to do with a partition."""

    def __init__(self, function: Callable[[Chunk], Any], combine: Any, columns: Columns) -> None:
        self.function, self.combine, self.columns = function, combine, columns

    def run(self, rows: Any, weights: Any, start: int, length: int, expected: int | None) -> Arrays:
        """The combined results, and then the checksum, in a list so that a sum joins them."""
        rows = read(rows, self.columns)[0] if rows.shape[0] == length else None
        if rows is None or expected not in (None, found := checksum(rows, 0)):
            raise ValueError(
                f"the table has changed: the partition at row {start} has other rows than in an "
                f"earlier pass, or the same in another order. {_PERSIST}"
            )
        with single_threaded_blas():
            pieces = cut(rows, weights, start, self.columns.is_sparse)
            chunks = (as_chunk(*piece, self.columns) for piece in pieces)
            return *self.combine(map(self.function, chunks)), [(start, found)]


def _join(results: Iterator[Arrays]) -> Arrays:
    return tuple(np.concatenate(parts) for parts in zip(*results, strict=True))


def _compute(tasks: list[Any], n_jobs: int | None) -> tuple[Any, ...]:
    """Run on the user's cluster or scheduler, and failing that on `n_jobs` threads."""
    if get_scheduler() is not None:
        return dask.compute(*tasks)
    return dask.compute(*tasks, scheduler="threads", num_workers=n_threads(n_jobs))
