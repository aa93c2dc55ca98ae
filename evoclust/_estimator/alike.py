"""The kinds of many columns that are alike, which are told together."""

import numpy as np

from evoclust._arrays import Floats
from evoclust._estimator.kinds import Kinds
from evoclust.normalisers._auto import have_long_tails, units_of
from evoclust.normalisers._units import FEW
from evoclust.scale import Columns

# Among more flags than this, which are words or pixels, no sets of dummies are sought.
_MOST_FLAGS = 1000


def told_kinds(
    columns: Columns,
    X: Floats,
    weights: Floats,
    given: str | dict[str, str],
    is_projected: bool = False,
) -> Kinds:
    """`Kinds.fit`, but many columns in one unit are all real or all amounts, whatever each holds.

    The answers to a survey keep their kinds, unless there are so many that they are projected.
    """
    free = [j for j in range(columns.width) if not columns.levels_of(j)]
    if isinstance(given, str) or len(free) <= FEW:
        return Kinds.fit(columns, X, weights, given)
    units = units_of(numbers := X[:, free] if columns.levels else X, weights)
    is_real = units.is_shared & (is_projected or not units.are_scales)
    kind = "amount" if have_long_tails(numbers, weights, is_real) else "real"
    if np.count_nonzero(units.is_flag & ~is_real) > _MOST_FLAGS:
        is_real |= units.is_flag | (units.low == units.high)
    if is_real.all() and kind == "real" and not (given or columns.levels):
        return Kinds(("real",) * columns.width)
    names = columns.names if columns.labels else [str(j) for j in range(columns.width)]
    real = {names[j]: kind for j in np.array(free)[is_real].tolist()}
    return Kinds.fit(columns, X, weights, real | given)
