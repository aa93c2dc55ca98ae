"""Long tails: how to tell one from a far cluster, and the logarithm that draws it in."""

from typing import NamedTuple

import numpy as np

from evoclust._arrays import Bools, Floats
from evoclust.normalisers._columns import tallied

#: Shares of the rows at which one bell may end and the next begin.
_BREAKS = (1 - np.cos(np.linspace(0, np.pi, 42)[1:])) / 2
#: Bells are priced as in at most this many rows, or enough of them would describe anything.
_MOST_ROWS = 200.0
#: It is worth trying if one side reaches this many times as far from the median as the other.
_LOPSIDED = 2.0
#: Nats a row that a logarithm must save, so that a mild skew keeps its straight lines. Half will
#: do if the tail leaves the middle 80% of the rows under a tenth of the range.
_WORTHWHILE = 0.1
_GLANCE = 4000
# Where the logarithm may take over from a straight line, as a share of the way to the median.
# The last gives way to a knee that is as good as straight.
_KNEES, _STRAIGHT = 4.0 ** np.arange(-3, 3), 1e6
_MARKS = np.array([0.01, 0.5, 0.99])
# The end and the start of every run between breaks, and the columns whose runs fit in the cache.
_RUNS, _AT_ONCE = np.tril_indices(len(_BREAKS) + 1, -1), 8


def glance(X: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Enough of the rows to tell a column's shape by, and weights of which the least is 1."""
    unit = min(weights.min(), 1.0)
    if len(X) <= _GLANCE:
        return X, weights / unit
    rows = np.random.default_rng(0).choice(len(X), _GLANCE, replace=False)
    return X[rows], weights[rows] / unit


def lopsided(ordered: Floats) -> Bools:
    """Which of the columns that `by_column` has sorted are worth trying a logarithm on."""
    last = np.full(len(ordered), ordered.shape[1] - 1)
    if np.isnan(ordered[:, -1]).any():
        last = np.maximum((~np.isnan(ordered)).sum(axis=1) - 1, 0)
    places = (_MARKS[:, None] * last).round().astype(np.int64)
    low, middle, high = ordered[np.arange(len(last)), places]
    with np.errstate(all="ignore"):
        below, above = middle - low, high - middle
        return np.maximum(below, above) > _LOPSIDED * np.minimum(below, above)


def long_tails(X: Floats, weights: Floats, tried: Bools) -> Bools:
    """Which of the `tried` columns a logarithm describes clearly better. Cells may be missing."""
    found = np.zeros(X.shape[1], dtype=bool)
    if len(places := np.flatnonzero(tried)):
        with np.errstate(all="ignore"):
            savings = best_bends(X[:, places], weights)[2]
            found[places] = savings > _WORTHWHILE
            for j in places[(savings > _WORTHWHILE / 2) & ~found[places]]:
                column = X[~np.isnan(X[:, j]), j]
                found[j] = 10 * np.ptp(np.quantile(column, [0.1, 0.9])) < np.ptp(column)
    return found


def best_bends(X: Floats, weights: Floats) -> Floats:
    """For each column, the best origin and knee for ``log(1 + |x - origin| / knee)``, and the
    nats a row saved: of shape (3, d). Missing cells are left out.

    Either way a column may be several bells, so that a far cluster is not taken for a tail.
    A value that is repeated stands for the gap around it.
    """
    found = np.empty((3, X.shape[1]))
    for first in range(0, X.shape[1], _AT_ONCE):
        trials = [_trial(column, weights) for column in X.T[first : first + _AT_ONCE]]
        origins, knees, sums, stretches, n = map(np.array, zip(*trials, strict=True))
        can_bend = sums.any(axis=(1, 2, 3))
        lengths = np.where(can_bend[:, None], _length_as_bells(sums, n), 0) + stretches
        best = np.arange(len(trials)), lengths[:, :-1].argmin(axis=1)
        savings = can_bend * (lengths[:, -1] - lengths[best] - np.log(n) / n)
        found[:, first : first + _AT_ONCE] = origins, knees[best], savings
    return found


class _Trial(NamedTuple):
    """A column under each of some knees, of which the last is a straight line.

    `sums` (4, knees, breaks) runs over the rows: their share, their first and second moments, and
    the variance of their gaps. It is 0 if there are too few values to bend. `stretches` is the
    nats a row by which each knee flatters them, and `n` the rows that bells are priced in.
    """

    origin: float
    knees: Floats
    sums: Floats
    stretches: Floats
    n: float


def _trial(column: Floats, weights: Floats) -> _Trial:
    if (gaps := np.isnan(column)).any():
        column, weights = column[~gaps], weights[~gaps]
    total = weights.sum()
    values, shares = tallied(column, weights / total)
    n, ends = min(total / min(weights.min(), 1.0), _MOST_ROWS), shares.cumsum()
    low, middle, high = values[ends.searchsorted(_MARKS)]
    is_rising = high / 2 - middle / 2 >= middle / 2 - low / 2
    tame = values[(values >= low - (middle - low)) & (values <= high + (high - middle))]
    origin = float(tame[0] if is_rising else tame[-1])
    unit = float(values[-1] / 2 - values[0] / 2) or 1.0
    sums = np.zeros((4, len(_KNEES), len(_BREAKS) + 1))
    if len(values) < 3:
        return _Trial(origin, np.full(len(_KNEES), unit), sums, np.zeros(len(_KNEES)), n)
    scaled = values / unit
    steps, widths = scaled - origin / unit, np.empty(len(values))
    widths[1:-1] = (scaled[2:] - scaled[:-2]) / 2
    widths[0], widths[-1] = scaled[1] - scaled[0], scaled[-1] - scaled[-2]
    offsets = np.abs(steps)
    others, theirs = offsets[offsets > 0], shares[offsets > 0]
    typical = others[theirs.cumsum().searchsorted(theirs.sum() / 2)]
    # No knee is sharper than the column's first step.
    knees = np.maximum(typical * _KNEES, min(others.min(), typical / 2))
    knees[-1] = _STRAIGHT
    logs = np.log1p(offsets / knees[:, None])
    points = np.sign(steps) * logs
    points -= points @ shares[:, None]
    terms = np.empty((4, *points.shape))
    terms[0], terms[1], terms[2] = 1, points, points**2
    terms[3] = (widths / (knees[:, None] + offsets)) ** 2 / 12
    terms *= shares
    # Where one value spans several breaks, the runs between them are empty.
    starts = np.append(0, ends.searchsorted(_BREAKS[:-1]))
    is_run = np.append(starts[:-1] < starts[1:], True)
    sums[..., 1:] = (np.add.reduceat(terms, starts, axis=2) * is_run).cumsum(axis=2)
    return _Trial(origin, knees * unit, sums, logs @ shares + np.log(knees), n)


def _length_as_bells(sums: Floats, n: Floats) -> Floats:
    """For each column and knee, the least nats a row to state its points as runs of Gaussians."""
    sums = np.ascontiguousarray(sums.transpose(1, 3, 2, 0))
    stops, starts = _RUNS
    with np.errstate(all="ignore"):
        runs, firsts, seconds, floors = (
            each.take(stops, 0) - each.take(starts, 0) for each in (sums[0, :, :1], *sums[1:])
        )
        variances = (np.abs(seconds - firsts**2 / runs) + floors) / runs + 1e-300
        costs = np.log(variances) * (runs / 2) + (1.5 * np.log(n) / n - runs * np.log(runs))
    costs = np.where(runs > 0, costs, np.inf)
    least, at = np.zeros(sums.shape[1:]), 0
    for stop in range(1, len(least)):
        np.minimum.reduce(least[:stop] + costs[at : (at := at + stop)], out=least[stop])
    return least[-1].T
