"""Turn weighted rows, with their repeats and ties, into evidence that a density can explain.

A density gives a value that occurs twice unbounded likelihood. So each value is taken to stand
for the gap between its column's values, and a repeated row is new evidence only as often as
its values might coincide by chance. Rows are merged and put in a fixed order, so that a weight
of 2 and a row written twice are the same thing, wherever the rows and columns stand.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from evoclust._arrays import Bools, Floats, Ints
from evoclust._mixture.evidence import Evidence, tame_cells
from evoclust._sampling import column_order
from evoclust.distances import Minkowski
from evoclust.normalisers._columns import resolution

#: Fewer rows than this that all but coincide are repeats of one; this many equal ones, a pile.
_GROUP = 5

#: A table of very few distinct rows keeps up to this many of its repeats as evidence.
_LEAST_EVIDENCE = 100
_MOST_EVIDENCE = 20_000

#: Values coincide up to this many times as often in clusters as in independent columns.
_CLUSTERING = 20

#: No neuron is thinner than this share of a column's variance, or rounding would show.
_THINNEST = 1e-10


def as_evidence(X: Floats, weights: Floats) -> Evidence:
    """The distinct rows, each with as much weight as it is evidence."""
    source, counts = _distinct(X, weights)
    X = X[source]
    # The lightest row sets the unit, so that repeating a whole table adds no evidence.
    given, counts = counts, counts / max(counts.min(), 1e-9 * counts.max())
    chance = np.full(len(X), _CLUSTERING * counts.sum())
    gaps, ties = resolution(X), np.zeros(X.shape[1])
    for a in np.flatnonzero(gaps):
        values, which, repeats = np.unique(X[:, a], return_inverse=True, return_counts=True)
        ties[a] = np.square(repeats / len(X)).sum() - 1 / len(X)
        # Only on a lattice does a row's own value say that another could land on it.
        own = 0 if gaps[a] < 1.5 * np.diff(values).min() else counts
        chance *= (np.bincount(which, counts)[which] - own) / counts.sum()
    copies = np.minimum(counts, np.maximum(np.round(chance), 1))
    is_pile = _is_pile(counts / copies)
    copies = np.maximum(copies, np.minimum(given, _LEAST_EVIDENCE / len(X)))
    copies = np.maximum(copies * min(1, _MOST_EVIDENCE / copies.sum()), 1)
    weights, rest = np.empty(len(X)), ~is_pile
    weights[rest] = effective(counts[rest], copies[rest])
    # A pile is a neuron of its own, which has no need to outweigh all other rows.
    heavy = counts[is_pile] * weights[rest].sum() / counts[rest].sum()
    weights[is_pile] = copies[is_pile] = heavy.clip(_GROUP, max(weights[rest].sum(), _GROUP))

    variance = np.var(X, axis=0, where=tame_cells(X))
    variance[gaps == 0] = variance[gaps > 0].mean() if gaps.any() else 1.0
    # With the variance of an even spread over the gap, parting the values of a discrete column
    # gains nothing. A column that is mostly one value, such as zero, may have narrow gaps.
    floor = np.maximum(gaps**2 / 12, variance * ties**2) + variance * _THINNEST
    floor, units = np.maximum(floor, 1e-290), np.ones(len(floor))
    return Evidence(np.asfortranarray(X), weights, copies, source, floor, units, is_pile)


def effective(weights: Floats, copies: Floats | float = 1.0) -> Floats:
    """Weights that sum to the number of equal rows that would carry as much information.

    Each weight is taken to be divided among so many independent `copies` of its row.
    """
    weights = weights / weights.max()
    return weights * (weights.sum() / (np.square(weights) / copies).sum())


def near_repeats(X: Floats) -> Ints | None:
    """A group for each row, if the table is full of tight groups of a few rows, or else None.

    Among scattered rows, j log(r[j + 1] / r[j]) of the distances r to a row's neighbours has one
    mean for every j. Repeated measurements make it leap where a group ends.
    """
    X, rows = np.unique(X, axis=0, return_inverse=True)
    if len(X) < _LEAST_EVIDENCE:
        return None

    def leaps(queries: Floats) -> tuple[Ints, Floats]:
        index, lengths = Minkowski().closest(queries, X, 2 * _GROUP)
        ratios = np.diff(np.log(lengths[:, 1:] + 1e-300))
        return index[:, 1 : _GROUP - 1], ratios * np.arange(1, ratios.shape[1] + 1)

    probed = X[np.argsort(np.square(X).sum(axis=1))[:: 1 + len(X) // (2 * _LEAST_EVIDENCE)]]
    means = leaps(probed)[1].mean(axis=0)
    least = 3 * means[_GROUP - 1 :].mean()
    if not means[: _GROUP - 2].max() > max(least, means[_GROUP - 2]):
        return None
    index, found = leaps(X)
    found = found[:, : _GROUP - 2]
    sizes = np.where(found.max(axis=1) > least, found.argmax(axis=1) + 1, 0)
    one, other = np.nonzero(np.arange(_GROUP - 2) < sizes[:, None])
    graph = coo_array((np.ones(len(one)), (one, index[one, other])), (len(X),) * 2)
    groups = connected_components(graph, directed=False)[1]
    groups = np.where(np.bincount(groups)[groups] < _GROUP, groups, -1 - np.arange(len(X)))
    return np.unique(groups, return_inverse=True)[1][rows.ravel()]


def _distinct(X: Floats, weights: Floats) -> tuple[Ints, Floats]:
    """One of each set of equal rows, in an order of their own, and the weight of the set."""
    order = np.lexsort(X.T)
    starts = np.flatnonzero(np.r_[True, (X[order[1:]] != X[order[:-1]]).any(axis=1)])
    source, counts = order[starts], np.add.reduceat(weights[order], starts)
    order = np.lexsort(X[source].T[column_order(np.sort(X[source], axis=0)[::-1])])
    return source[order], counts[order]


def _is_pile(repeats: Floats) -> Bools:
    """Which rows are repeated a whole group's worth more than is usual, however that varies."""
    logs = np.log(repeats)
    logs -= np.median(logs)
    return logs > np.log(_GROUP) + 5 * np.median(np.abs(logs)) - 1e-9
