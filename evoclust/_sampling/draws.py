"""A weighted sample that keeps the shape of the density, and small clusters too."""

import numpy as np

from evoclust._arrays import Floats, Ints
from evoclust._sampling.islands import ENOUGH_ROWS, find_islands
from evoclust._sampling.strata import stratify

# Stratifying this many rows for each one kept removes most of the sampling noise.
_OVERSAMPLING = 7
_LEAF_ROWS = 12
# What islands may gain, as shares of the table's weight: each of them, and all together.
_LARGEST_ISLAND = 0.025
_ALL_ISLANDS = 0.25


def thin(X: Floats, weights: Floats, size: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Choose `size` rows to stand for all.

    Every region gets rows in proportion to its weight, with less noise than in a random draw.
    The exception is a small, compact, isolated group. That is drawn at a higher rate, and its
    rows weigh as much as any other, so that it is still evidence of a cluster. Its share of the
    sample is therefore too high, until the solution is refined on all rows.

    Parameters
    ----------
    X : ndarray of shape (n, d)
        Normalised, finite rows.
    weights : ndarray of shape (n,)
        Positive.

    Returns
    -------
    index : ndarray of shape (min(n, size),)
        Distinct rows, in rising order.
    weights : ndarray of the same shape
        They add up to the total of the weights given.
    """
    n, d = X.shape
    if n <= size:
        return np.arange(n), weights
    total = weights.sum()
    index, weights = draw(weights, max(_OVERSAMPLING * size, ENOUGH_ROWS), rng)
    shuffle = rng.permutation(len(index))
    rows, order, nodes = stratify(X[index[shuffle]], _LEAF_ROWS)
    index, weights = index[shuffle[order]], weights[shuffle[order]]

    # A neuron's price grows with the dimension, and so must the rows that pay for it.
    share = min((40 + 2 * d) / size, _LARGEST_ISLAND)
    gain = np.zeros(len(rows))
    for members in find_islands(rows, nodes, share):
        # No more than keeping every row: the sample must not claim evidence that never was.
        boost = np.clip(share * total / weights[members].sum(), 1, len(rows) / size)
        gain[members] = (boost - 1) * weights[members]
    if gain.any():
        weights = weights + gain * min(1.0, _ALL_ISLANDS * total / gain.sum())

    kept, weights = _systematic(weights, size, rng)
    rising = np.argsort(index[kept])
    return index[kept[rising]], weights[rising] * (total / weights.sum())


def draw(weights: Floats, size: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """An unbiased random sample of up to `size` distinct rows, chosen by weight alone."""
    if weights.min() == weights.max():
        index, counts = draw_evenly(len(weights), size, rng)
        return index, counts * weights[0]
    index = np.flatnonzero(weights)
    if len(index) <= size:
        return index, weights[index]
    rng.shuffle(index)  # or an even stride could fall in step with a period in the table
    kept, weights = _systematic(weights[index], size, rng)
    rising = np.argsort(index[kept])
    return index[kept[rising]], weights[rising]


def draw_evenly(n: int, size: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """`draw` for `n` rows of weight 1, in memory that does not grow with `n`."""
    if n <= size:
        return np.arange(n), np.ones(n)
    return np.sort(rng.choice(n, size, replace=False, shuffle=False)), np.full(size, n / size)


def _systematic(weights: Floats, size: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Take a row at every stride along the summed weights; a heavier row stands for itself."""
    heavy = np.zeros(len(weights), dtype=bool)
    stride = weights.sum() / size
    if weights.max() >= stride:
        ranked = np.argsort(weights, kind="stable")
        # The stride if the 0, 1, 2... heaviest rows are set aside.
        strides = np.cumsum(weights[ranked])[::-1][:size] / np.arange(size, 0, -1)
        fits = weights[ranked[::-1][:size]] < strides
        fits[-1] = True
        heavy[ranked[::-1][: fits.argmax()]] = True
        stride = strides[fits.argmax()]
    light = np.flatnonzero(~heavy)
    marks = (np.arange(size - heavy.sum()) + rng.random()) * stride
    hit = np.searchsorted(np.cumsum(weights[light]), marks).clip(max=len(light) - 1)
    kept = np.union1d(np.flatnonzero(heavy), light[hit])
    return kept, np.where(heavy[kept], weights[kept], stride)
