"""From a table's variables to their `Levels`."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy
from scipy.sparse import csr_array

from evoclust._arrays import Bools, Floats, Ints
from evoclust.neurons._level_kernels import CATEGORY, COUNT, INFLATED
from evoclust.neurons._levels import Levels
from evoclust.neurons._variables import Variables

#: The bins of an inflated column, and about the most of a count beyond its single values.
_BINS = 16
#: A scale of at most this many steps is too coarse for a density.
_FEW = 4
#: Beside at most this many others, a constant column would make every neuron look flat, and so is
#: given one bin.
_NARROW = 10
#: This share of the rows at each end does not stretch the bins.
_TRIMMED = 0.002
#: A category restates another if that leaves under this share of the doubt about it.
_RESTATED = 0.02


class _Variable(NamedTuple):
    family: int
    places: Ints
    #: The rows of `Levels.table`.
    table: Floats


def levels_of(variables: Variables | None, X: Floats, weights: Floats) -> Levels | None:
    """Those of a table, or None if it has only real numbers and scales."""
    variables = variables or Variables.real(X.shape[1])
    found, weights = [], weights / min(weights.mean(), 1.0)
    is_constant = np.ptp(X, axis=0) == 0
    is_constant &= 0 < np.count_nonzero(~is_constant) <= _NARROW
    for group in np.unique(variables.groups):
        own = np.flatnonzero(variables.groups == group)
        if not np.isnan(variables.on[j := int(own[0])]):
            found.append(_category(own, variables.on[own], variables.off[own]))
        elif is_constant[j]:
            limits = X[0, j] + np.array([-1e-7, 1e-7]) * max(abs(X[0, j]), 1.0)
            found.append(_binned(INFLATED, j, limits, np.zeros(1), np.ones(1)))
        elif j in variables.counts:
            found.append(_count(j, variables.counts[j], X[:, j], weights))
        elif variables.kinds[j] == "inflated" and np.ptp(X[:, j]):
            found.append(_inflated(j, X[:, j], weights))
        elif variables.kinds[j] == "ordinal" and 1 < len(steps := np.unique(X[:, j])) <= _FEW:
            found.append(_steps(j, steps))
    if not found:
        return None
    families, places, tables = zip(*found, strict=True)
    starts = np.cumsum([0, *map(len, places)])
    parts = X.shape[1], starts, np.array(families), np.concatenate(places), np.hstack(tables)
    levels = Levels(*parts, np.empty(0), np.empty(0, dtype=bool))
    counts = np.split(levels.counts(X, weights) + 0.25, starts[1:-1])
    shares = [_one_peak(own, table[4]) for own, table in zip(counts, tables, strict=True)]
    shares = [own / own.sum() for own in shares]
    return replace(levels, shares=np.concatenate(shares), is_mute=_restated(levels, X))


def _restated(levels: Levels, X: Floats) -> Bools:
    """Which categories say nothing that another does not, as a code beside its name.

    Their agreement is no sign of clusters, unless such agreement is most of the table.
    """
    scores, variables = levels.scores(X[:: 1 + len(X) // 2000])
    size, V = np.count_nonzero(~levels.is_bin), len(levels.families)
    is_mute, own = np.zeros(V, dtype=bool), np.flatnonzero(levels.families == CATEGORY)
    if len(own) > 1:
        held, starts = (
            csr_array((scores[:, :size] == 1).astype(np.float64)),
            variables[:size].searchsorted(own),
        )
        together = (held.T @ held).toarray()
        margins = np.add.reduceat(together, starts, axis=0)
        totals = np.add.reduceat(margins, starts, axis=1)
        # The rows whose level of a column's category is guessed wrong: by itself, and from a row's.
        alone = totals - np.maximum.reduceat(margins, starts, axis=1)
        told = totals - np.add.reduceat(
            np.maximum.reduceat(together, starts, axis=1), starts, axis=0
        )
        tells = (told <= _RESTATED * alone - 0.2) & (totals > 0.9 * np.diag(totals))
        np.fill_diagonal(tells, False)
        for at in range(len(own)):
            is_mute[own[at]] = (tells[:, at] & ~is_mute[own]).any()
    return is_mute & (3 * is_mute.sum() <= V + len(levels.numbers))


def _category(places: Ints, on: Floats, off: Floats) -> _Variable:
    if len(places) == 1:
        places, on, off = places.repeat(2), np.r_[on, off], np.r_[off, on]
    slack, none = 1e-9 * np.abs(on - off), np.zeros(len(on))
    return _Variable(CATEGORY, places, np.array([on - slack, on + slack, off, none, none]))


def _count(place: int, known: Floats, column: Floats, weights: Floats) -> _Variable:
    """Bins that widen as a Poisson law does, or faster in a long tail.

    `known` (2, m) are the distinct counts, and the same as they are normalised.
    """
    counts, images = known
    order = images.argsort()
    top = np.interp(_range(column, weights)[1], images[order], counts[order]) + 1
    edges, growth = [counts[0]], top ** (1 / _BINS) - 1
    while edges[-1] <= max(top, counts[0] + 2):
        edges.append(edges[-1] + int(max(1, edges[-1] ** 0.5 / 2, edges[-1] * growth)))
    marks = np.array(edges) - 0.5
    at = counts[1:-1].searchsorted(marks)  # past the ends, the line carries on
    limits = images[at] + (marks - counts[at]) * (np.diff(images) / np.diff(counts))[at]
    widths = np.diff(marks)
    heights = (
        np.histogram(np.interp(column, images[order], counts[order]), marks, weights=weights)[0]
        / widths
    )
    # Zeros that a dip parts from the other counts are a spike, with a chance of their own.
    dip = heights[1] + 2 * np.sqrt(heights[1])
    widths[0] *= not (counts[0] == 0 and heights[0] > 2 * dip and heights[2:].max() > dip)
    return _binned(COUNT, place, limits, (marks[1:] + marks[:-1]) / 2, widths)


def _inflated(place: int, column: Floats, weights: Floats) -> _Variable:
    """Even bins, with a thin one for the commonest value."""
    values, which = np.unique(column, return_inverse=True)
    spike = values[np.bincount(which, weights).argmax()]
    low, high = _range(column[column != spike], weights[column != spike])
    step = max(high - low, abs(high - spike) / _BINS, abs(low - spike) / _BINS) / _BINS
    slack = min(1e-6 * step, np.abs(values[values != spike] - spike).min() / 2)
    limits = np.r_[low + step * np.arange(-0.5, _BINS + 1), spike - step, spike + step]
    limits = np.unique(
        np.r_[limits[np.abs(limits - spike) > step / 4], spike - slack, spike + slack]
    )
    widths = np.diff(limits) * (limits[:-1] != spike - slack)
    return _binned(INFLATED, place, limits, (limits[1:] + limits[:-1]) / 2, widths)


def _steps(place: int, values: Floats) -> _Variable:
    """A bin about each step of a short scale."""
    padded = np.pad(values, 1, "reflect", reflect_type="odd")
    steps = np.arange(len(values), dtype=np.float64)
    return _binned(INFLATED, place, (padded[1:] + padded[:-1]) / 2, steps, np.ones(len(values)))


def _binned(family: int, place: int, limits: Floats, middles: Floats, widths: Floats) -> _Variable:
    table = np.array([*np.sort([limits[:-1], limits[1:]], axis=0), limits[:-1], middles, widths])
    return _Variable(family, np.full(len(middles), place), table[:, table[0].argsort()])


def _range(column: Floats, weights: Floats) -> Floats:
    order = column.argsort()
    ends = np.cumsum(weights[order])
    return column[order[ends.searchsorted(np.array([_TRIMMED, 1 - _TRIMMED]) * ends[-1])]]


def _one_peak(counts: Floats, widths: Floats) -> Floats:
    """The counts, with those of bins that have a width made to rise once and then fall."""
    if len(own := np.flatnonzero(widths)):
        heights, widths, counts = counts[own] / widths[own], widths[own], counts.copy()
        peak = int((heights * (1 - 1 / np.sqrt(counts[own] + 1))).argmax()) + 1
        for part, rises in ((slice(peak), True), (slice(peak - 1, None), False)):
            heights[part] = scipy.optimize.isotonic_regression(
                heights[part], weights=widths[part], increasing=rises
            ).x
        counts[own] = heights * widths
    return counts
