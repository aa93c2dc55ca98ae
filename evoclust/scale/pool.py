"""The bounded sample that one pass over a source brings into memory."""

from functools import partial
from typing import NamedTuple

import numpy as np

from evoclust.arrays import Floats, Ints
from evoclust.scale.sampling import draw, draw_evenly
from evoclust.scale.source import Chunk, Source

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
    n, d = source.shape
    size = min(POOL_ROWS, max(_POOL_CELLS // d, _FEWEST_POOL_ROWS))
    if source.weights is None:
        rows, weights = draw_evenly(n, size, rng)
    else:
        rows, weights = draw(source.weights, size, rng)

    X = np.empty((len(rows), d), order="F")
    filled = 0
    # For each column's least and then greatest value: how low it is, its row, and that row's cells.
    lowest, holders = np.full(2 * d, np.inf), np.full(2 * d, -1)
    cells: dict[int, Floats] = {}
    for taken, values, numbers, extremes in source.map(partial(_look, rows), n_jobs):
        X[filled : filled + len(taken)] = taken
        filled += len(taken)
        if (lower := values < lowest).any():
            lowest[lower], holders[lower] = values[lower], numbers[lower]
            cells = {row: cells[row] if row in cells else extremes[row] for row in _rows(holders)}

    if extra := np.setdiff1d(_rows(holders), rows).tolist():
        total, places = weights.sum(), np.searchsorted(rows, extra)
        own = 1.0 if source.weights is None else source.weights[extra]
        X = np.insert(X, places, [cells[row] for row in extra], axis=0)
        rows, weights = np.insert(rows, places, extra), np.insert(weights, places, own)
        weights *= total / weights.sum()
    return Pool(X, weights, rows)


def _look(wanted: Ints, chunk: Chunk) -> tuple[Floats, Floats, Ints, dict[int, Floats]]:
    """The wanted rows of a chunk, and its extremes: values, row numbers and rows."""
    X, weights, start = chunk
    first, last = np.searchsorted(wanted, [start, start + len(X)])
    low = high = X
    if np.isnan(X).any() or not weights.all():
        absent = np.isnan(X) | (weights == 0)[:, None]
        low, high = np.where(absent, np.inf, X), np.where(absent, -np.inf, X)
    at_low, at_high, columns = low.argmin(axis=0), high.argmax(axis=0), np.arange(X.shape[1])
    values = np.concatenate([low[at_low, columns], -high[at_high, columns]])
    places = np.concatenate([at_low, at_high])
    extremes = {start + place: X[place].copy() for place in _rows(places)}
    return X[wanted[first:last] - start], values, start + places, extremes


def _rows(numbers: Ints) -> list[int]:
    return np.unique(numbers[numbers >= 0]).tolist()
