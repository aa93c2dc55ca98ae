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
from evoclust._mixture.evidence import GROUP, Evidence, tame_cells
from evoclust._sampling import column_order
from evoclust.distances import Minkowski
from evoclust.neurons._levels import Levels
from evoclust.normalisers._columns import resolution

#: A table of very few distinct rows keeps up to this many of its repeats as evidence.
_LEAST_EVIDENCE = 100
_MOST_EVIDENCE = 20_000

#: Values coincide up to this many times as often in clusters as in independent columns.
_CLUSTERING = 20

#: Piles on a lattice are sought among this many of the fullest cells.
_MOST_PILES = 32

#: Repeated measurements are sought from this many rows, in a table of at least so many.
_PROBES, _FEWEST_FOR_REPEATS = 300, 60

#: No neuron is thinner than this share of a column's variance, or rounding would show.
_THINNEST = 1e-13


def as_evidence(
    X: Floats, weights: Floats, least: int = 1, levels: Levels | None = None
) -> Evidence:
    """The distinct rows, each with as much weight as it is evidence for `least` clusters."""
    source, counts = _distinct(X, weights)
    rows = X[source]
    X = rows if levels is None else rows[:, levels.numbers]  # any two rows may share levels
    # The lightest row sets the unit, so that repeating a whole table adds no evidence.
    given, counts = counts, counts / max(counts.min(), 1e-9 * counts.max())
    chance = np.full(len(X), _CLUSTERING * counts.sum())
    gaps, ties = resolution(X), np.zeros(X.shape[1])
    is_lattice = np.zeros(X.shape[1], dtype=bool)
    for a in np.flatnonzero(gaps):
        values, which, sizes = np.unique(X[:, a], return_inverse=True, return_counts=True)
        ties[a] = np.square(sizes / len(X)).sum() - 1 / len(X)
        # Only on a lattice does a row's own value say that another could land on it.
        is_lattice[a] = gaps[a] < 1.5 * np.diff(values).min()
        own = 0 if is_lattice[a] else counts
        chance *= (np.bincount(which, counts)[which] - own) / counts.sum()
    # Nor is it chance if a cell of a lattice holds far more than any cell around it.
    heavy = np.argsort(-np.minimum(counts, chance), kind="stable")[:_MOST_PILES]
    if X.size and len(X) > _MOST_PILES and counts[heavy[0]] >= GROUP:
        cells = X / np.where(gaps > 0, gaps, 1)
        around = Minkowski().closest(cells[heavy], cells, 2 * GROUP)[0][:, 1:]
        chance[heavy] = np.minimum(chance[heavy], 2 * counts[around].max(axis=1))
    copies = np.minimum(counts, np.maximum(np.round(chance), 1))
    is_pile = _is_pile(counts / copies)
    copies = np.maximum(copies, np.minimum(given, _LEAST_EVIDENCE / len(X)))
    copies = np.maximum(copies * min(1, _MOST_EVIDENCE / copies.sum()), 1)
    weights, rest = np.ones(len(X)), ~is_pile
    weights[rest] = effective(counts[rest], copies[rest])
    measured = 1
    if len(X) > 2 * GROUP * least and not is_lattice.all():
        measured = repeats(X, float(np.linalg.norm(gaps[is_lattice])))
    weights, copies = weights / measured, copies / measured
    # A pile is a neuron of its own, which has no need to outweigh all other rows.
    piled = counts[is_pile] * weights[rest].sum() / counts[rest].sum()
    weights[is_pile] = copies[is_pile] = piled.clip(GROUP, max(weights[rest].sum(), GROUP))

    variance = np.var(X, axis=0, where=tame_cells(X))
    variance[gaps == 0] = variance[gaps > 0].mean() if gaps.any() else 1.0
    # With the variance of an even spread over the gap, parting the values of a discrete column
    # gains nothing. A column that is mostly one value, such as zero, may have narrow gaps.
    floor = np.maximum(gaps**2 / 12, variance * ties**2) + variance * _THINNEST
    floor, units = np.maximum(floor, 1e-290), np.ones(len(floor))
    rows = np.asfortranarray(rows)
    return Evidence(rows, weights, copies, source, floor, units, is_pile, measured, levels=levels)


def effective(weights: Floats, copies: Floats | float = 1.0) -> Floats:
    """Weights that sum to the number of equal rows that would carry as much information.

    Each weight is taken to be divided among so many independent `copies` of its row.
    """
    weights = weights / weights.max()
    return weights * (weights.sum() / (np.square(weights) / copies).sum())


def repeats(X: Floats, rounding: float = 0.0) -> int:
    """How many times each sample was measured, if most rows come in tight groups of a few.

    Among scattered rows, j log(r[j + 1] / r[j]) of the distances r to a row's neighbours has one
    mean for every j. Repeated measurements make it leap where a group ends. So would the
    cells of a lattice, and lengths are therefore blurred by the `rounding`.
    """
    if len(X) < _FEWEST_FOR_REPEATS:
        return 1
    probes = X[np.argsort(np.square(X).sum(axis=1))[:: 1 + len(X) // _PROBES]]
    steps = _log_steps(probes, X, rounding)[1]
    leaps = np.median(steps, axis=0) * np.arange(1, steps.shape[1] + 1)
    # That mean is one over the dimension. Less comes only of the ties on a lattice.
    usual = max(leaps[GROUP - 1 :].mean(), 0.5 / X.shape[1])
    size = int(leaps.argmax()) + 2
    # Evenly spaced rows leap too, but their first three steps together are shorter than usual.
    is_tight = np.median(steps[:, : GROUP - 2].sum(axis=1)) > 2.2 * usual
    return size if size < GROUP and is_tight and leaps.max() > 1.8 * usual else 1


def groups_of_repeats(X: Floats) -> Ints:
    """A number for each row: it joins the few neighbours before its widest leap."""
    index, steps = _log_steps(X, X)
    sizes = steps[:, : GROUP - 2].argmax(axis=1) + 1
    one, other = np.nonzero(np.arange(GROUP - 2) < sizes[:, None])
    graph = coo_array((np.ones(len(one)), (one, index[one, other])), (len(X),) * 2).tocsr()
    return connected_components(graph.minimum(graph.T), directed=False)[1].astype(np.int64)


def _log_steps(rows: Floats, X: Floats, blur: float = 0.0) -> tuple[Ints, Floats]:
    """The rows' nearest others among the distinct `X`, and the steps in log distance between."""
    index, lengths = Minkowski().closest(rows, X, 2 * GROUP)
    return index[:, 1:], np.diff(np.log(lengths[:, 1:] + blur + 1e-300))


def _distinct(X: Floats, weights: Floats) -> tuple[Ints, Floats]:
    """One of each set of equal rows, in an order of their own, and the weight of the set."""
    order = _lexsort(X.T)
    starts = np.flatnonzero(np.r_[True, (X[order[1:]] != X[order[:-1]]).any(axis=1)])
    source, counts = order[starts], np.add.reduceat(weights[order], starts)
    order = _lexsort(X[source].T[column_order(np.sort(X[source], axis=0)[::-1])])
    return source[order], counts[order]


def _lexsort(keys: Floats) -> Ints:
    """`numpy.lexsort`, which need not read the other keys if the last has no ties."""
    order = keys[-1].argsort()
    last = keys[-1, order]
    return order if (last[1:] != last[:-1]).all() else np.lexsort(keys)


def _is_pile(excess: Floats) -> Bools:
    """Which rows are repeated a whole group's worth more than is usual, however that varies."""
    logs = np.log(excess)
    logs -= np.median(logs)
    return logs > np.log(GROUP) + 5 * np.median(np.abs(logs)) - 1e-9
