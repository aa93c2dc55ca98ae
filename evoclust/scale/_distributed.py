"""A Dask array or DataFrame as a source: functions go to the rows, and results come back.

Scheduling, and recovery from a lost worker, are Dask's. Each partition is a task.
"""

from collections.abc import Callable, Iterator
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.base import get_scheduler

from evoclust._arrays import Floats
from evoclust._parallel import n_threads, single_threaded_blas
from evoclust.scale._columns import Columns
from evoclust.scale._frames import numbers
from evoclust.scale._source import Arrays, Chunk, Source, add_up, as_chunk, cut

# Statistics are added on the workers, this many at a time, so that few reach the client.
_FAN_IN = 16


class Partitions(Source):
    """The rows of a Dask collection. `apply` is lazy, and returns Dask arrays."""

    def __init__(self, X: Any, wanted: Columns | None = None) -> None:
        if X.ndim != 2:
            raise ValueError(f"the table must have rows and columns, but has {X.ndim} dimensions")
        if isinstance(X, da.Array):
            X = X.copy().compute_chunk_sizes() if np.isnan(X.shape).any() else X
            X = X.rechunk({1: -1}) if X.size else X
            self._lengths = tuple(X.chunks[0])
            columns = Columns(X.shape[1])
        else:
            self._lengths = tuple(dask.compute(*map(dask.delayed(len), _tasks(X))))
            columns = Columns.labelled(X.columns)
        super().__init__(sum(self._lengths), columns.select(wanted)[0])
        self.X = X

    def total(self, function: Callable[[Chunk], Arrays], n_jobs: int | None = None) -> Arrays:
        tasks = self._each(function, add_up)
        while len(tasks) > 1:
            groups = (tasks[i : i + _FAN_IN] for i in range(0, len(tasks), _FAN_IN))
            tasks = [dask.delayed(add_up)(group) for group in groups]
        return _compute(tasks, n_jobs)[0]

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
            )
            for i, example in enumerate(examples)
        )

    def apply_and_total(
        self, function: Callable[[Chunk], tuple[Arrays, Arrays]], n_jobs: int | None = None
    ) -> tuple[Arrays, Arrays]:
        lazy = self.apply(lambda chunk: function(chunk)[0])
        return lazy, self.total(lambda chunk: function(chunk)[1], n_jobs)

    def _each(self, function: Callable[[Chunk], Any], combine: Callable[..., Any]) -> list[Any]:
        """For each partition that has rows, a task that combines the results of its chunks."""
        work = dask.delayed(_Work(function, combine, self.columns), traverse=False)
        tasks, start = [], 0
        for partition, length in zip(_tasks(self.X), self._lengths, strict=True):
            if length:
                weights = None if self.weights is None else self.weights[start : start + length]
                tasks.append(dask.delayed(_run)(work, partition, weights, start, length))
            start += length
        return tasks


class _Work:
    """What to do with a partition. One object, which Dask sends to each worker only once."""

    def __init__(self, function: Callable[[Chunk], Any], combine: Any, columns: Columns) -> None:
        self.function, self.combine, self.columns = function, combine, columns


def _run(work: _Work, rows: Any, weights: Floats | None, start: int, length: int) -> Any:
    if len(rows) != length:
        raise ValueError(
            f"the table has changed: the partition at row {start} had {length} rows, "
            f"and now {len(rows)}"
        )
    rows = numbers(rows, work.columns)[0]
    with single_threaded_blas():
        return work.combine(
            work.function(as_chunk(*piece, work.columns)) for piece in cut(rows, weights, start)
        )


def _tasks(X: Any) -> list[Any]:
    return list(X.to_delayed().ravel() if isinstance(X, da.Array) else X.to_delayed())


def _join(results: Iterator[Arrays]) -> Arrays:
    return tuple(np.concatenate(parts) for parts in zip(*results, strict=True))


def _compute(tasks: list[Any], n_jobs: int | None) -> tuple[Any, ...]:
    """Run on the user's cluster or scheduler, and failing that on `n_jobs` threads."""
    if get_scheduler() is not None:
        return dask.compute(*tasks)
    return dask.compute(*tasks, scheduler="threads", num_workers=n_threads(n_jobs))
