"""Which number each cluster gets. Each function returns the new number of each old one."""

import numpy as np
import scipy

from evoclust._arrays import Floats, Ints
from evoclust._mixture.solution import Solution
from evoclust.scale import Columns


def by_size(weights: Floats, sums: Floats, origins: Floats, columns: Columns) -> Ints:
    """The heaviest cluster first, and ties by a rule that sees only the partition.

    Of clusters that weigh the same, the first has the lowest mean in any standardised column,
    failing that the second lowest, and so on; then likewise the least spread. Only mirror
    images are left to the columns' names or places. `sums` (3, k, d) holds the weighted moments
    of order 0, 1 and 2 of each cluster's rows about its row of `origins`.
    """
    # Rounded, so that the order in which rows were added does not show.
    keys = -np.round(weights / weights.sum(), 12)[:, None]
    if len(set(keys.flat)) < len(keys):
        with np.errstate(all="ignore"):
            offsets, squares = _or_zero(sums[1:] / sums[0])
            means, variances = origins + offsets, np.maximum(squares - offsets**2, 0)
            shares = sums[0] / sums[0].sum(axis=0)
            means = means - (shares * means).sum(axis=0)
            noise = 1e-8 * np.abs([origins, offsets]).max(axis=(0, 1))  # as in a constant column
            total = (shares * (variances + means**2)).sum(axis=0) + noise**2
            figures = _or_zero(np.array([means / np.sqrt(total), variances / total])).round(6)
        by_name = figures[0][:, np.argsort(columns.labels or range(columns.width), kind="stable")]
        keys = np.hstack([keys, *np.sort(figures), by_name])
    # The first two keys nearly always decide.
    order = np.lexsort(keys[:, 1::-1].T)
    if (keys[order[1:], :2] == keys[order[:-1], :2]).all(axis=1).any():
        return np.argsort(sorted(range(len(keys)), key=keys.tolist().__getitem__))
    return np.argsort(order)


def _or_zero(values: Floats) -> Floats:
    return values if np.isfinite(values).all() else np.nan_to_num(values)


def foreseen(solution: Solution, columns: Columns) -> Ints:
    """`by_size` as the neurons predict it, where each is a cluster."""
    deviations = np.array([order.deviations(tensor) for order, tensor in solution.neurons])
    moments = np.array([np.ones(deviations.shape), np.zeros(deviations.shape), deviations**2])
    sums = moments * solution.weights[:, None]
    return by_size(solution.weights, sums, solution.centres, columns)[np.argsort(solution.clusters)]


def as_before(solution: Solution, earlier: Solution) -> Ints:
    """The numbers that the clusters had after the batch before, as far as they are the same."""
    k = solution.n_clusters
    if len(solution.neurons) == len(earlier.neurons) == k == earlier.n_clusters:
        before = earlier.clusters  # each neuron is a cluster, however far it has moved
    else:
        before = earlier.assign(solution.centres)
    overlap = np.zeros((k, max(k, earlier.n_clusters)))
    np.add.at(overlap, (solution.clusters, before), solution.weights)
    return scipy.optimize.linear_sum_assignment(overlap[:, :k], maximize=True)[1]
