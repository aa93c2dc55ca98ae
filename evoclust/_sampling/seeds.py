"""Rows that are spread over the table, to start centres from."""

from functools import partial

import numpy as np

from evoclust._arrays import Floats, Ints
from evoclust._parallel import thread_map
from evoclust.distances import Distance

# Trials are weighed on this many rows at a time, which stay in the cache.
_BLOCK_ROWS = 8192

# Seeds that need no trials are drawn together, up to this many, and this many distances to rows.
_MOST_AT_ONCE, _BATCH_CELLS = 32, 2**20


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

    chosen, gaps = choose(weights, 1, rng), np.full(len(X), np.inf)
    drawn = chosen
    while len(chosen) < count:
        gaps = np.minimum(gaps, distance.checked_pairwise(X, X[drawn]).min(axis=1))
        unit = gaps.max() or 1.0  # in units of the widest gap, squares stay finite
        at_once = min(3 * len(chosen), _MOST_AT_ONCE, 1 + _BATCH_CELLS // len(X))
        drawn = choose(weights * np.square(gaps / unit), trials if trials > 1 else at_once, rng)
        if trials > 1:
            blocks = range(0, len(X), _BLOCK_ROWS)
            left = np.sum(thread_map(partial(losses, X[drawn], unit), blocks, n_jobs), axis=0)
            drawn = drawn[left <= left.min() * (1 + 1e-10)][:1]  # rounding must not part equals
        else:
            drawn = drawn[_accepted(X[drawn], gaps[drawn], distance, rng)]
        chosen = np.concatenate([chosen, drawn])
    return chosen[:count]


def _accepted(X: Floats, gaps: Floats, distance: Distance, rng: np.random.Generator) -> list[int]:
    """Thin rows that were drawn together to what drawing them in turn would give.

    Each is kept with the share of its chance that the earlier ones have left it.
    """
    is_near = distance.checked_pairwise(X, X) < (gaps * np.sqrt(rng.random(len(X))))[:, None]
    kept: list[int] = []
    for at, row in enumerate(is_near.tolist()):
        if not any(map(row.__getitem__, kept)):
            kept.append(at)
    return kept
