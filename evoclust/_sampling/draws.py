"""Weighted samples of rows in memory."""

import numpy as np
import scipy

from evoclust._arrays import Floats, Ints

# Stratifying this many rows for each one kept removes most of the sampling noise.
_OVERSAMPLING = 5


def thin(X: Floats, weights: Floats, size: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Choose `size` rows to stand for all.

    They are taken at even steps along the leaves of a k-d tree, so every region gets rows in
    proportion to its weight, with less noise than in a random draw.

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
    if len(X) <= size:
        return np.arange(len(X)), weights
    total = weights.sum()
    index, weights = draw(weights, _OVERSAMPLING * size, rng)
    rows = X[index]
    tree = scipy.spatial.KDTree(
        rows[:, column_order(rows)], 8, compact_nodes=False, balanced_tree=False
    )
    index, weights = index[tree.indices], weights[tree.indices]
    kept, weights = _systematic(weights, size, rng)
    rising = np.argsort(index[kept])
    return index[kept[rising]], weights[rising] * (total / weights.sum())


def column_order(X: Floats) -> Ints:
    """An order of the columns that depends on their values, and not on where they stand."""
    with np.errstate(over="ignore"):
        means = X.mean(axis=0)
        # The mean of a centred column is only rounding.
        means[np.abs(means) < 1e-7 * np.abs(X[:16]).max(axis=0)] = 0.0
        return np.lexsort([*X[:16], means.astype(np.float32)])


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
