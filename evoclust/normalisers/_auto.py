"""The default normaliser: min-max scaling that no wild value or long tail can squash."""

import numpy as np

from evoclust._arrays import Bools, Floats
from evoclust.normalisers._affine import affine
from evoclust.normalisers._base import State
from evoclust.normalisers._bent import Bent, bent
from evoclust.normalisers._columns import by_column, extremes, quantiles, ranked
from evoclust.normalisers._tails import best_bends, glance, long_tails, lopsided
from evoclust.normalisers._units import FEW, Units

# Values are wild when an empty stretch of this many times the range of the others cuts them
# off. The top of a log-normal column (sigma 1) leaps so far about once in a thousand draws.
WILD_GAP = 10.0
# More rows than this, or than this share of a tiny table, are a far cluster and not slips.
WILD_ROWS, WILD_ROWS_SHARE = 3, 0.1
# Beyond this gap the other rows would be squashed to a point, so a larger share counts as wild.
ABSURD_GAP, ABSURD_SHARE = 1000.0, 0.02
# Rows that are looked at to tell which columns need sorting at all.
_GLANCE = 512
# Columns in one unit are judged by about this many. A value is common in this share of the rows.
_PROBES, _COMMON = 12, 0.2


class Auto(Bent):
    """The default: min-max scaling that no wild value or long tail can squash. Name: "auto".

    The range is that of the values that are not wild, after a logarithm of each column that has a
    long tail. Many columns whose ranges suggest one unit get one scale, and one logarithm or none.
    On any other column it equals `MinMax`.

    Parameters
    ----------
    shared_scale : bool, default=True
        If false, each column has its own scale however alike their ranges are.

    Notes
    -----
    The values at one end of a column are wild if they are at most 3 rows and a tenth of the table,
    beyond an empty stretch of 10 times the range of the others; or at most 2% of the rows, beyond
    1,000 times that range. They are not clipped or dropped, and land far outside [0, 1].

    A column has a long tail if it reaches twice as far on one side of its median as on the other,
    and if ``log(1 + |x - end| / knee)`` describes it better by 0.1 nat a row, or by half that if
    its middle 80% take under a tenth of the range. Either way it may be several bells, so a far
    cluster is no tail. ``kinds={name: "real"}`` keeps a column straight, and "amount" bends it.

    Examples
    --------
    >>> X = np.append(np.linspace(0, 10, 50), 9999)[:, None]
    >>> ec.EvoClust(1, kinds="real").fit(X).normalise([[5.0], [9999.0]]).ravel().tolist()
    [0.5, 999.9]
    """

    shared_scale: bool = True

    def check(self) -> None:
        if not isinstance(self.shared_scale, bool):
            raise ValueError(f"Auto: shared_scale must be True or False, not {self.shared_scale!r}")

    def fit(self, X: Floats, weights: Floats) -> State:
        is_shared, (few, shares) = _in_one_unit(X, weights), glance(X, weights)
        tails = is_shared & have_long_tails(X, weights, is_shared)
        tails |= long_tails(few, shares, ~is_shared & lopsided(by_column(few)))
        return self.fit_bending(X, weights, tails)

    def fit_bending(self, X: Floats, weights: Floats, tails: Bools) -> State:
        """`fit`, when it is known which columns have long `tails`."""
        state, alone = {}, tails
        if tails.any():
            bends, (few, shares) = np.zeros((2, X.shape[1])), glance(X, weights)
            if (together := tails & _in_one_unit(X, weights)).sum() > FEW:
                probes, alone = _probes(few, together), tails & ~together
                pooled = best_bends(probes.reshape(-1, 1), shares.repeat(probes.shape[1]))
                bends[:, together] = pooled[:2]
            bends[:, alone] = best_bends(few[:, alone], shares)[:2]
            state = {"origin": bends[0], "knee": bends[1]}
        low, high = _tame_ranges(X := bent(X, state), weights)
        shift, scale = low, high - low
        if self.shared_scale and (rest := ~alone).sum() > FEW:
            units = Units.of(X[:, rest] if alone.any() else X, weights, low[rest], high[rest])
            shift[rest], scale[rest] = units.shift_and_scale()
        return state | affine(shift, scale)


def units_of(X: Floats, weights: Floats) -> Units:
    """What the columns' ranges suggest. A missing cell counts as its column's least value."""
    if (gaps := np.isnan(X)).any():
        X = np.where(gaps, np.nan_to_num(np.fmin.reduce(X)), X)
    with np.errstate(over="ignore", invalid="ignore"):
        return Units.of(X, weights, *_tame_ranges(X, weights))


def have_long_tails(X: Floats, weights: Floats, columns: Bools) -> bool:
    """Whether most of some `columns` in one unit have long tails, and no value that is common.

    Pixels and counts of words are lopsided too, but only because they are mostly zero.
    """
    if not columns.any():
        return False
    few, shares = glance(X, weights)
    probes = _probes(few, columns)
    needed, span = probes.shape[1] // 2 + 1, max(1, int(_COMMON * len(probes)))
    tried = np.zeros(probes.shape[1], dtype=bool)
    for half in (slice(0, needed), slice(needed, len(tried))):  # the first often settles it
        ordered = by_column(probes[:, half])
        tried[half] = lopsided(ordered) & ~(ordered[:, span:] == ordered[:, :-span]).any(axis=1)
        if np.count_nonzero(tried) + len(tried) - half.stop < needed:
            return False
    return int(long_tails(probes, shares, tried).sum()) >= needed


def _in_one_unit(X: Floats, weights: Floats) -> Bools:
    if X.shape[1] <= FEW:
        return np.zeros(X.shape[1], dtype=bool)
    return units_of(X, weights).is_shared


def _probes(X: Floats, columns: Bools) -> Floats:
    """A few of the `columns`, from the narrowest to the widest, wherever they stand."""
    places = np.flatnonzero(columns)
    low, high = extremes(X)
    places = places[np.argsort((high - low)[places], kind="stable")]
    return X[:, places[len(places) // (2 * _PROBES) :: max(1, len(places) // _PROBES)]]


def _tame_ranges(X: Floats, weights: Floats) -> tuple[Floats, Floats]:
    low, high = extremes(X)
    step = max(1, len(X) // _GLANCE)
    few, shares, least = X[::step], weights[::step], (high - low) / WILD_GAP
    # If a quarter of the rows lie on either side of a stretch, the middle 60% span it.
    with np.errstate(over="ignore", invalid="ignore"):
        starts = shares @ few / shares.sum() - least / 2
        sides = np.minimum(shares @ (few <= starts), shares @ (few >= starts + least * 1.001))
    if len(unsure := np.flatnonzero(sides < shares.sum() / 4 + shares.max())):
        lower, upper = quantiles(few[:, unsure], shares, (0.2, 0.8))
        for j in unsure[least[unsure] > upper - lower]:
            low[j], high[j] = _tame_range(X[:, j], weights)
    return low, high


def _tame_range(column: Floats, weights: Floats) -> tuple[float, float]:
    (values,), (ends,) = ranked(column[None], weights)
    total = ends[-1]
    few = min(WILD_ROWS * min(1.0, total / len(weights)), WILD_ROWS_SHARE * total)
    few *= 1 + 1e-9  # fractional weights do not add up exactly
    low, high = values[0], values[-1]
    for gap, allowance in ((WILD_GAP, few), (ABSURD_GAP, ABSURD_SHARE * total)):
        n_below = int(np.searchsorted(ends, allowance, side="right"))
        top = int(np.searchsorted(ends, total - allowance))
        high = min(high, _reach(values[top:], values[n_below], gap))
        low = max(low, -_reach(-values[n_below::-1], -values[top], gap))
    return low, high


def _reach(tail: Floats, origin: float, gap: float) -> float:
    """The last of the rising values before a leap of `gap` times its distance from `origin`."""
    covered = tail[:-1] - origin
    leaps = np.flatnonzero((np.diff(tail) / gap > covered) & (covered > 0))
    return tail[leaps[0] if len(leaps) else -1]
