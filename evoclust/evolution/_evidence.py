"""Turn weighted rows, with their repeats and ties, into evidence that a density can explain.

A density gives a value that occurs twice unbounded likelihood. So each value is taken to stand
for the gap between its column's values, and a repeated row is new evidence only as often as
its values would coincide by chance. Rows are merged and put in a fixed order, so that a weight
of 2 and a row written twice are the same thing.
"""

from typing import NamedTuple

import numpy as np

from evoclust._arrays import Bools, Floats, Ints

#: A table of very few distinct rows keeps up to this many of its repeats as evidence.
_LEAST_EVIDENCE = 100
_MOST_EVIDENCE = 20_000

#: A value is wild if it lies this many times the span of the middle 98% beyond that span.
_WILD = 3.0

#: No neuron is thinner than this share of a column's variance.
_THINNEST = 1e-6


class Evidence(NamedTuple):
    """Distinct rows, with the fields of the same names in `Habitat`."""

    X: Floats
    weights: Floats
    copies: Floats
    source: Ints
    floor: Floats


def as_evidence(X: Floats, weights: Floats) -> Evidence:
    order = np.lexsort(X.T[::-1])
    starts = np.flatnonzero(np.r_[True, (X[order[1:]] != X[order[:-1]]).any(axis=1)])
    source, counts = order[starts], np.add.reduceat(weights[order], starts)
    # The lightest row sets the unit, so that repeating a whole table adds no evidence.
    X, chance = (
        X[source],
        np.full(len(source), counts.sum() / max(counts.min(), 1e-9 * counts.max())),
    )
    gaps, ties = np.zeros(X.shape[1]), np.zeros(X.shape[1])
    for a, column in enumerate(X.T):
        values, which, repeats = np.unique(column, return_inverse=True, return_counts=True)
        if len(values) > 1:
            steps = np.diff(values)
            gaps[a], ties[a] = np.median(steps), np.square(repeats / len(X)).sum() - 1 / len(X)
            # Only on a lattice does a row's own value say that another could land on it.
            own = 0 if gaps[a] < 1.5 * steps.min() else counts
            chance *= (np.bincount(which, counts)[which] - own) / counts.sum()
    copies = np.minimum(counts, np.maximum(np.round(chance), _LEAST_EVIDENCE / len(X)))
    copies = np.maximum(copies * min(1, _MOST_EVIDENCE / copies.sum()), 1)

    variance = np.var(X, axis=0, where=tame_cells(X))
    variance[gaps == 0] = variance[gaps > 0].mean() if gaps.any() else 1.0
    # With the variance of an even spread over the gap, parting the values of a discrete column
    # gains nothing. A column that is mostly one value, such as zero, may have narrow gaps.
    floor = np.maximum(gaps**2 / 12, variance * ties**2) + variance * _THINNEST
    return Evidence(X, effective(counts, copies), copies, source, np.maximum(floor, 1e-290))


def effective(weights: Floats, copies: Floats | float = 1.0) -> Floats:
    """Weights that sum to the number of equal rows that would carry as much information.

    Each weight is taken to be divided among so many independent `copies` of its row.
    """
    weights = weights / weights.max()
    return weights * (weights.sum() / (np.square(weights) / copies).sum())


def tame_cells(X: Floats) -> Bools:
    """Which cells are not wildly far from the rest of their column."""
    ordered = np.sort(X, axis=0)
    trim = min(1 + len(X) // 100, (len(X) - 1) // 4)
    low, high = ordered[trim], ordered[-1 - trim]
    reach = np.where(high > low, _WILD * (high - low), np.inf)
    return (low - reach <= X) & (high + reach >= X)
