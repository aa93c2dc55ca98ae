"""The bounded sample that one pass over a source brings into memory."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from evoclust._arrays import Floats, Ints
from evoclust._sampling.draws import draw, draw_evenly
from evoclust.scale._source import Chunk, Source

#: A cluster of 0.1% has well over a hundred rows among this many.
POOL_ROWS = 2**17
# A wide table gets fewer rows, so that the pool stays within 32 MB, down to a floor.
_POOL_CELLS = 2**22
_FEWEST_POOL_ROWS = 20_000


class Pool(NamedTuple):
    """Rows in the user's units, the weight that each stands for, and their rising numbers."""

    X: Floats
    weights: Floats
    rows: Ints


def survey(source: Source, rng: np.random.Generator, n_jobs: int | None = None) -> Pool:
    """Check every cell, and draw an unbiased sample.

    The rows that hold each column's least and greatest value are added, so that a normaliser
    sees the true range. The sample does not depend on how the source is cut into chunks.
    """
    size = min(POOL_ROWS, max(_POOL_CELLS // source.columns.width, _FEWEST_POOL_ROWS))
    rows, weights = chosen_rows(source, size, rng)
    if source.columns.is_sparse:
        return Pool(source.take(rows, n_jobs), weights, rows)
    pieces, extremes = source.total(partial(_look, rows), n_jobs)
    X = np.concatenate(pieces)
    if extra := np.setdiff1d(list(extremes.cells), rows).astype(np.int64).tolist():
        total, places = weights.sum(), np.searchsorted(rows, extra)
        own = 1.0 if source.weights is None else source.weights[extra]
        X = np.insert(X, places, [extremes.cells[row] for row in extra], axis=0)
        rows, weights = np.insert(rows, places, extra), np.insert(weights, places, own)
        weights *= total / weights.sum()
    return Pool(X, weights, rows)


def chosen_rows(source: Source, size: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """The rising numbers of up to `size` rows that count, and the weight that each stands for."""
    if source.weights is None:
        return draw_evenly(source.n_rows, size, rng)
    return draw(source.weights, size, rng)


@dataclass(frozen=True)
class _Extremes:
    """The rows at the ends of each column's range. A sum keeps the more extreme ones."""

    #: Each column's least value, then minus its greatest; infinity where it has none.
    values: Floats
    #: The number of the first row that holds each value, and the cells of those rows.
    holders: Ints
    cells: dict[int, Floats]

    def __add__(self, later: _Extremes) -> _Extremes:
        if not (beaten := later.values < self.values).any():
            return self
        values = np.where(beaten, later.values, self.values)
        holders = np.where(beaten, later.holders, self.holders)
        known = self.cells | later.cells
        return _Extremes(values, holders, {r: known[r] for r in holders[values < np.inf].tolist()})


def _look(wanted: Ints, chunk: Chunk) -> tuple[list[Floats], _Extremes]:
    """The wanted rows of a chunk, in a list so that a sum joins them, and its extremes."""
    X, weights, start = chunk
    low = high = X
    if np.isnan(X).any() or not weights.all():
        absent = np.isnan(X) | (weights == 0)[:, None]
        low, high = np.where(absent, np.inf, X), np.where(absent, -np.inf, X)
    at_low, at_high, columns = low.argmin(axis=0), high.argmax(axis=0), np.arange(X.shape[1])
    values = np.concatenate([low[at_low, columns], -high[at_high, columns]])
    places = np.concatenate([at_low, at_high])
    cells = {start + place: X[place].copy() for place in set(places[values < np.inf].tolist())}
    first, last = np.searchsorted(wanted, [start, start + len(X)])
    taken = [X[wanted[first:last] - start]] if last > first else []
    return taken, _Extremes(values, start + places, cells)
