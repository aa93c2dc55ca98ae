"""Rows that are spread over the table, to start centres from."""

from functools import partial

import numpy as np

from evoclust._arrays import Floats, Ints
from evoclust._parallel import thread_map
from evoclust.distances import Distance

# Trials are weighed on this many rows at a time, which stay in the cache.
_BLOCK_ROWS = 8192


def choose(chances: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Positions drawn with replacement, so that a chance of 2 is as a position written twice."""
    ends = np.cumsum(chances)
    return np.minimum(np.searchsorted(ends, ends[-1] * rng.random(count), "right"), len(ends) - 1)


def kmeans_plusplus(
    X: Floats,
    weights: Floats,
    count: int,
    distance: Distance,
    rng: np.random.Generator,
    trials: int = 1,
    n_jobs: int = 1,
) -> Ints:
    """Draw rows to start centres from, by Arthur and Vassilvitskii's k-means++.

    Parameters
    ----------
    X : ndarray of shape (n, d)
        The rows.
    weights : ndarray of shape (n,)
        Their weights.
    count : int
        How many to draw. Rows repeat only once every row is at distance 0.
    distance : Distance
        Rows are drawn by its square.
    rng : numpy.random.Generator
        The only source of randomness.
    trials : int, default=1
        Each row is the best of so many draws.
    n_jobs : int, default=1
        Threads that weigh the trials.

    Returns
    -------
    ndarray of shape (count,)
        Positions in `X`.

    Examples
    --------
    >>> X = np.array([[0.0], [0.0], [9.0], [9.0]])
    >>> rows = ec.kmeans_plusplus(X, np.ones(4), 2, ec.Minkowski(), np.random.default_rng(0))
    >>> np.sort(X[rows, 0])
    array([0., 9.])
    """

    def losses(candidates: Floats, unit: float, first: int) -> Floats:
        rows = slice(first, first + _BLOCK_ROWS)
        found = distance.checked_pairwise(X[rows], candidates).T
        return np.square(np.minimum(found, gaps[rows]) / unit) @ weights[rows]

    chosen, gaps = [choose(weights, 1, rng)[0]], np.full(len(X), np.inf)
    for _ in range(count - 1):
        gaps = np.minimum(gaps, distance.checked_pairwise(X, X[chosen[-1:]])[:, 0])
        unit = gaps.max() or 1.0  # in units of the widest gap, squares stay finite
        drawn = choose(weights * np.square(gaps / unit), trials, rng)
        if trials > 1:
            blocks = range(0, len(X), _BLOCK_ROWS)
            left = np.sum(thread_map(partial(losses, X[drawn], unit), blocks, n_jobs), axis=0)
            drawn = drawn[left <= left.min() * (1 + 1e-10)]  # rounding must not part equals
        chosen.append(drawn[0])
    return np.array(chosen)
