"""Turn weighted rows, with their repeats and ties, into evidence that a density can explain.

A density gives a value that occurs twice unbounded likelihood. So tied values are spread over
the gap between their column's values, and a repeated row counts again only as often as its
values would coincide by chance. Rows are put in a fixed order first, so that a weight of 2 and
a row written twice are the same thing.
"""

from typing import NamedTuple

import numpy as np

from evoclust.arrays import Bools, Floats, Ints

#: A table of very few distinct rows keeps up to this many of its repeats as evidence.
_LEAST_EVIDENCE = 100
_MOST_EVIDENCE = 20_000

#: A value is wild if it lies this many times the span of the middle 98% beyond that span.
_WILD = 3.0

#: No neuron is thinner than this share of a column's variance.
_THINNEST = 1e-6


class Evidence(NamedTuple):
    """Rows (n, d), weights, the input row that each came from, and each column's least variance."""

    X: Floats
    weights: Floats
    source: Ints
    floor: Floats


def as_evidence(X: Floats, weights: Floats, rng: np.random.Generator) -> Evidence:
    """Evidence from the rows."""
    order = np.lexsort(X.T[::-1])
    starts = np.flatnonzero(np.r_[True, (X[order[1:]] != X[order[:-1]]).any(axis=1)])
    source, counts = order[starts], np.add.reduceat(weights[order], starts)
    X = X[source]
    chance, tied = np.full(len(X), counts.sum()), np.empty(X.shape, dtype=bool)
    gaps, ties = np.zeros(X.shape[1]), np.zeros(X.shape[1])
    for a, column in enumerate(X.T):
        values, which, repeats = np.unique(column, return_inverse=True, return_counts=True)
        shares = np.bincount(which, counts) / counts.sum()
        chance *= shares[which]
        tied[:, a] = repeats[which] > 1
        if len(values) > 1:
            gaps[a], ties[a] = (
                np.median(np.diff(values)),
                np.square(repeats / len(X)).sum() - 1 / len(X),
            )
    copies = np.minimum(counts, np.maximum(np.ceil(chance), _LEAST_EVIDENCE / len(X)))
    copies = np.maximum(copies * min(1, _MOST_EVIDENCE / copies.sum()), 1).astype(np.int64)
    tied |= (copies > 1)[:, None]
    X, tied, source, weights = (
        np.repeat(a, copies, axis=0) for a in (X, tied, source, counts / copies)
    )
    X = X + tied * gaps * (rng.random(X.shape) - 0.5)

    variance = np.var(X, axis=0, where=tame_cells(X))
    variance[gaps == 0] = variance[gaps > 0].mean() if gaps.any() else 1.0
    # A column that is mostly one value, such as zero, is not helped by its narrow gaps.
    floor = np.maximum(variance * ties**2 - gaps**2 / 12, 0) + variance * _THINNEST
    return Evidence(X, effective(weights), source, np.maximum(floor, 1e-290))


def effective(weights: Floats) -> Floats:
    """Weights that sum to the number of equal rows that would carry as much information."""
    weights = weights / weights.max()
    return weights * (weights.sum() / np.square(weights).sum())


def tame_cells(X: Floats) -> Bools:
    """Which cells are not wildly far from the rest of their column."""
    ordered = np.sort(X, axis=0)
    trim = min(1 + len(X) // 100, (len(X) - 1) // 4)
    low, high = ordered[trim], ordered[-1 - trim]
    reach = np.where(high > low, _WILD * (high - low), np.inf)
    return (low - reach <= X) & (high + reach >= X)
