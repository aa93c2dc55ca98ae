"""Long tails: how to tell one from a far cluster, and the logarithm that draws it in."""

import numpy as np

from evoclust._arrays import Bools, Floats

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
_KNEES = 4.0 ** np.arange(-3, 2)


def glance(X: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Enough of the rows to tell a column's shape by, and weights of which the least is 1."""
    rows = np.arange(len(X))
    if len(X) > _GLANCE:
        rows = np.random.default_rng(0).choice(len(X), _GLANCE, replace=False)
    return X[rows], weights[rows] / min(weights.min(), 1.0)


def long_tails(X: Floats, weights: Floats) -> Bools:
    """Which columns a logarithm describes clearly better. They may have missing cells."""
    found = np.zeros(X.shape[1], dtype=bool)
    if len(X):
        ordered, last = np.sort(X, axis=0), np.maximum((~np.isnan(X)).sum(axis=0) - 1, 0)
        places = np.outer([0.01, 0.5, 0.99], last).round().astype(np.int64)
        with np.errstate(all="ignore"):
            sides = np.diff(np.take_along_axis(ordered, places, 0), axis=0)
            is_lopsided = sides.max(axis=0) > _LOPSIDED * sides.min(axis=0)
            for j in np.flatnonzero(is_lopsided):
                present = ~np.isnan(X[:, j])
                column = X[present, j]
                is_squashed = 10 * np.ptp(np.quantile(column, [0.1, 0.9])) < np.ptp(column)
                found[j] = best_bend(column, weights[present])[2] > _WORTHWHILE / (1 + is_squashed)
    return found


def best_bend(column: Floats, weights: Floats) -> tuple[float, float, float]:
    """The best origin and knee for ``log(1 + |x - origin| / knee)``, and the nats a row saved.

    Either way the column may be several bells, so that a far cluster is not taken for a tail.
    A value that is repeated stands for the gap around it.
    """
    values, which = np.unique(column, return_inverse=True)
    shares = np.bincount(which, weights / weights.sum())
    n, ends = min(weights.sum() / min(weights.min(), 1.0), _MOST_ROWS), np.cumsum(shares)
    low, middle, high = values[ends.searchsorted([0.01, 0.5, 0.99])]
    is_rising = high / 2 - middle / 2 >= middle / 2 - low / 2
    tame = values[(values >= low - (middle - low)) & (values <= high + (high - middle))]
    origin = float(tame[0] if is_rising else tame[-1])
    unit = float(values[-1] / 2 - values[0] / 2) or 1.0
    if len(values) < 3:
        return origin, unit, 0.0
    steps, gaps = values / unit - origin / unit, np.gradient(values / unit)
    offsets = np.abs(steps)
    typical = offsets[offsets > 0][np.cumsum(c := shares[offsets > 0]).searchsorted(c.sum() / 2)]
    # No knee is sharper than the column's first step. The last is a straight line.
    knees = np.append(
        np.maximum(typical * _KNEES, min(offsets[offsets > 0].min(), typical / 2)), 1e6
    )
    knees = knees[:, None]
    slopes = 1 / (knees + offsets)
    lengths = _length_as_bells(np.sign(steps) * np.log1p(offsets / knees), gaps * slopes, shares, n)
    lengths -= np.log(slopes) @ shares
    best = lengths[:-1].argmin()
    return origin, float(knees[best, 0] * unit), float(lengths[-1] - lengths[best] - np.log(n) / n)


def _length_as_bells(points: Floats, gaps: Floats, shares: np.ndarray, n: float) -> Floats:
    """For each line of sorted points, the least nats a row to state it as runs of Gaussians."""
    points = points - points @ shares[:, None]
    terms = np.array([np.ones(points.shape), points, points**2, gaps**2 / 12]) * shares
    starts = np.unique(np.r_[0, np.cumsum(shares).searchsorted(_BREAKS[:-1])])
    sums = np.add.reduceat(terms, starts, axis=2).cumsum(axis=2)
    sums = np.concatenate([np.zeros((4, len(points), 1)), sums], axis=2)
    runs, firsts, seconds, floors = sums[:, :, :, None] - sums[:, :, None, :]
    with np.errstate(all="ignore"):
        variances = (np.abs(seconds - firsts**2 / runs) + floors) / runs + 1e-300
        costs = runs * (np.log(variances) / 2 - np.log(runs)) + 1.5 * np.log(n) / n
    least = np.zeros(sums.shape[1:])
    for stop in range(1, len(starts) + 1):
        least[:, stop] = (least[:, :stop] + costs[:, stop, :stop]).min(axis=1)
    return least[:, -1]
