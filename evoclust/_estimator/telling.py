"""How the values of a column tell its kind."""

from statistics import median

import numpy as np

from evoclust._arrays import Floats
from evoclust.normalisers._columns import by_column, tallied
from evoclust.normalisers._tails import glance, long_tails, lopsided
from evoclust.scale import Columns

#: In fewer rows than this, values are few or tied by chance.
_FEWEST_TO_TELL = 20
#: An ordered scale has at most the steps from 0 to 10.
_MOST_STEPS = 11
#: A column is inflated if one value has this share of the rows, and this many times the next's.
_INFLATED, _SPIKE = 0.2, 4.0
#: The share that will do for the least value of a long tail.
_AT_END = 0.03


def tell_kinds(
    X: Floats, weights: Floats, columns: Columns, asked: dict[int, str]
) -> tuple[list[str], tuple[int, ...]]:
    """The kind of each column, where the user has not said, and those that have long tails."""
    names, free = [asked.get(j, "real") for j in range(X.shape[1])], []
    for j in (j for j in range(X.shape[1]) if j not in asked):
        if j in columns.ordered:
            names[j] = "ordinal"
        elif levels := columns.levels_of(j):
            names[j] = "binary" if len(levels) == 2 else "category"
        else:
            free.append(j)
    few, unit = glance(X, weights)
    ordered = by_column(few)
    is_tied = (ordered[:, 1:] == ordered[:, :-1]).any(axis=1) | (len(X) < _FEWEST_TO_TELL)
    tallies = {j: _tally(few[:, j], unit) for j in free if is_tied[j]}
    for j, tally in tallies.items():
        names[j] = _of_ties(*tally, len(few))
        if names[j] == "binary" and len(few) < len(X):  # a third value may be rare
            names[j] = _of_ties(*_tally(X[:, j], weights / min(weights.min(), 1.0)), len(X))
    tails = np.array([kind == "amount" for kind in names])
    is_open_ended = [
        kind in ("count", "inflated") or (kind == "real" and j not in asked)
        for j, kind in enumerate(names)
    ]
    tails |= long_tails(few, unit, lopsided(ordered) & is_open_ended)
    spiky = [j for j in free if is_tied[j] and names[j] == "real"]
    if spiky := [j for j in spiky if _spike(tallies[j][1], tails[j]) >= 1]:
        # A pile of rows that are equal throughout inflates no column.
        distinct = _distinct(few)
        for j in spiky:
            if _spike(_tally(distinct[:, j], np.ones(len(distinct)))[1], tails[j]) >= 0.5:
                names[j] = "inflated"
    names = ["amount" if k == "real" and long else k for k, long in zip(names, tails, strict=True)]
    return names, tuple(np.flatnonzero(tails).tolist())


def _tally(column: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The values that a column holds, and the rows that have each."""
    present = ~np.isnan(column)
    return tallied(column, weights) if present.all() else tallied(column[present], weights[present])


def _distinct(X: Floats) -> Floats:
    """One of each kind of row. Their bytes are far quicker to sort than their cells."""
    X = np.ascontiguousarray(np.where(np.isnan(X), np.nan, X + 0.0))  # one NaN and one zero
    return X[np.unique(X.view(f"V{8 * X.shape[1]}").ravel(), return_index=True)[1]]


def _spike(rows: Floats, is_long: bool) -> float:
    """The commonest value's share over that which makes a spike; 0 if it does not stand out."""
    if len(rows) < 3 or rows.sum() < _FEWEST_TO_TELL or rows.max() < _SPIKE * np.sort(rows)[-2]:
        return 0.0
    # A logarithm sets the least value far apart, so a smaller spike counts there.
    return float(
        rows.max() / rows.sum() / (_AT_END if is_long and not rows.argmax() else _INFLATED)
    )


def _of_ties(values: Floats, rows: Floats, n: int) -> str:
    """The kind that the repeated values in a column of `n` cells show."""
    if len(values) == 2 and values.tolist() == [0, 1]:
        return "binary"
    if len(values) < 2 or min(rows.sum(), 2 * n) < _FEWEST_TO_TELL:
        return "real"
    if len(values) == 2:
        return "binary"
    if (values != np.rint(values)).any():
        return "real"
    starts_low = values[0] in (0, 1) and median(np.diff(values[:_MOST_STEPS]).tolist()) == 1
    # A scale stops at its last step, and counts peter out.
    if starts_low and rows[values > 0.9 * values[-1]].sum() < 0.03 * rows.sum():
        return "count"
    return "ordinal" if values[-1] - values[0] < _MOST_STEPS else "real"


def find_dummies(X: Floats, flags: list[int]) -> tuple[tuple[int, ...], ...]:
    """The sets of 0/1 columns of which every row has exactly one."""
    if len(flags) < 2:
        return ()
    B = X[:, flags]
    B = B[~np.isnan(B).any(axis=1)].astype(np.float32)
    if len(B) < _FEWEST_TO_TELL:
        return ()
    together, found = B.T @ B, []
    sizes, is_free = np.diag(together), np.ones(len(flags), dtype=bool)
    for first in range(len(flags)):
        # Dummies mostly stand side by side; failing that, the fullest are tried first.
        for order in (np.roll(np.arange(len(flags)), -first), np.argsort(-sizes, kind="stable")):
            own, is_apart = [first], is_free & (together[first] == 0) & is_free[first]
            while is_apart.any():
                own.append(order[is_apart[order].argmax()])
                is_apart &= together[own[-1]] == 0
            if sizes[own].sum() == len(B) and len(own) > 1:
                found.append(tuple(sorted(flags[at] for at in own)))
                is_free[own] = False
    return tuple(found)
