"""Placing prototypes: where they start, and what happens to one that wins no row.

Rows are always picked by position along their cumulative weight, so a row of weight 2 and the
same row written twice lead to the same picks.
"""

from collections.abc import Sequence
from math import log, prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

import evoclust as ec

type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]

# Moving an idle centre can leave another idle, though seldom twice running.
_REFILL_ROUNDS = 20


class Picker:
    """Finds rows by position along their cumulative weight."""

    def __init__(self, weights: Floats) -> None:
        self._n = len(weights)
        self._ends = None if weights.min() == weights.max() else np.cumsum(weights)

    def at(self, shares: Floats) -> Ints:
        """The rows at positions from 0 to 1."""
        if self._ends is None:
            rows = (shares * self._n).astype(np.int64)
        else:
            rows = np.searchsorted(self._ends, shares * self._ends[-1], side="right")
        return np.minimum(rows, self._n - 1)


def require_init(strategy: Any, choices: Sequence[str]) -> None:
    """Refuse an `init` that is neither one of `choices` nor an array of finite numbers."""
    if isinstance(strategy.init, str):
        return strategy.require_choice("init", *choices)
    try:
        centres = np.asarray(strategy.init, dtype=np.float64)
    except TypeError, ValueError:
        centres = np.empty(0)
    if centres.ndim < 2 or not centres.size or not np.isfinite(centres).all():
        raise ValueError(
            f"{type(strategy).__name__}: init must be {', '.join(map(repr, choices))} or an "
            "array of finite numbers with a row for each centre"
        )


def counts_allowed(init: Any) -> tuple[int, int | None]:
    """The least and most centres that can start from `init`."""
    if isinstance(init, str):
        return 1, None
    count = prod(np.shape(init)[:-1])
    return count, count


def start(strategy: Any, problem: ec.Problem, count: int) -> Floats:
    """`count` centres in normalised space, as the strategy's `init` asks."""
    if isinstance(strategy.init, str):
        return (spread_rows if strategy.init == "k-means++" else random_rows)(problem, count)
    given = np.asarray(strategy.init, dtype=np.float64)
    d = problem.denormalise(problem.X[:1]).shape[1]
    if given.shape[-1] != d or given.size != count * d:
        raise ValueError(
            f"{type(strategy).__name__}: init has shape {given.shape}, but {count} centres of "
            f"{d} columns are needed; check n_clusters"
        )
    return np.array(problem.normalise(given.reshape(count, d)), order="C")


def random_rows(problem: ec.Problem, count: int) -> Floats:
    """Rows drawn by weight, different from each other as far as the table allows."""
    X, picker = problem.X, Picker(problem.weights)
    chosen: dict[bytes, int] = {}
    drawn = picker.at(problem.rng.random(8 * count))
    for row in drawn:
        chosen.setdefault(X[row].tobytes(), row)
        if len(chosen) == count:
            break
    return X[[*chosen.values(), *drawn][:count]]


def spread_rows(problem: ec.Problem, count: int) -> Floats:
    """Rows drawn by k-means++, keeping the best of a few each time."""
    X, weights, trials = problem.X, problem.weights, 2 + int(log(count))
    return X[
        ec.kmeans_plusplus(X, weights, count, problem.distance, problem.rng, trials, problem.n_jobs)
    ]


def first_least(values: Floats) -> int:
    """The first value that is least but for rounding, which must not decide between equals."""
    return int(np.argmax(values <= values.min() + 1e-10 * abs(values.min())))


def occupy(problem: ec.Problem, centres: Floats, wanted: int) -> tuple[Floats, Ints, Floats]:
    """Move idle centres to the worst-served rows until `wanted` centres win a row.

    Returns the centres, each row's nearest centre and the distance to it. Fewer centres win if
    the distance cannot tell enough rows apart, as the cosine cannot those in one direction.
    """
    X, distance = problem.X, problem.distance
    centres = centres.copy()
    index, gaps = distance.nearest(X, centres)
    for _ in range(_REFILL_ROUNDS):
        idle = np.flatnonzero(np.bincount(index, minlength=len(centres)) == 0)
        lacking = wanted - (len(centres) - len(idle))
        if lacking <= 0 or not gaps.max() > 0:
            break
        for centre in idle[:lacking]:
            centres[centre] = X[gaps.argmax()]
            gaps = np.minimum(gaps, distance.checked_pairwise(X, centres[centre][None])[:, 0])
        index, gaps = distance.nearest(X, centres)
    return centres, index, gaps


def power_mean(values: Floats, weights: Floats, power: float) -> float:
    """``(weighted mean of values ** power) ** (1 / power)``, without overflow."""
    largest = float(values.max())
    if not 0 < largest < np.inf or power == np.inf:
        return max(largest, 0.0)
    shares = np.maximum(values, 0.0)
    shares /= largest
    shares **= power
    return largest * float(weights @ shares / weights.sum()) ** (1 / power)


def read_only(array: Floats) -> Floats:
    """A contiguous read-only view, the one form for which the kernels are compiled."""
    view = np.ascontiguousarray(array, dtype=np.float64).view()
    view.flags.writeable = False
    return view
