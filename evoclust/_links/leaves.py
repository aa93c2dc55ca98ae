"""The tree through an answer: small leaves within its clusters, and how they join."""

import heapq
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from evoclust._arrays import Bools, Floats, Ints
from evoclust._links.dimension import MANY
from evoclust._links.neighbours import NEIGHBOURS, bearings, nearest, neighbour_graph
from evoclust._mixture.level import Level, nearest_own
from evoclust._mixture.scoring import score
from evoclust._mixture.solution import Solution
from evoclust.distances import Distance
from evoclust.neurons import Ball, Neuron
from evoclust.neurons._directional import directions

#: There are so many leaves for each cluster, and so many more, if the rows allow.
_PER_CLUSTER, _MORE = 4, 30

#: Steps toward a group's longest axis, and of K-means.
_STEPS = 5

#: The neighbour graph has about this many rows at most.
_GRAPH_ROWS = 6000

#: Leaves with no edge between them count as having this share of what chance would give.
_UNTIED = 0.001


def finest_level(answer: Solution, Z: Floats, weights: Floats, distance: Distance) -> Level:
    """The level at which each leaf is a cluster, from normalised rows, which may be none.

    Every leaf wins two of the rows or more, unless it is a whole cluster.
    """
    k, (labels, is_stray, X) = answer.n_clusters, score(answer, Z, "labels", "outliers", "imputed")
    weights = np.where(labels < 0, 0, weights * np.where(is_stray, 1e-9, 1))
    rows = weights > 0
    Z, X, labels, weights = Z[rows], X[rows], labels[rows], weights[rows]
    points, middles = X, _means(answer.centres, answer.weights, answer.clusters, k)
    if distance.is_angular:
        points, middles = directions(X), directions(middles)
    cells, owners = _bisected(points, weights, labels, k)
    for step in range(_STEPS, -len(owners) - 1, -1):
        totals = np.bincount(cells, weights, len(owners))
        if step >= 0:  # after which centres stay, so that dropping a leaf costs no other a row
            centres = _means(points, weights, cells, len(owners))
            centres[totals == 0] = middles[owners[totals == 0]]
        cells = _nearest(Z, labels, centres, owners, distance)
        sizes = np.bincount(cells, minlength=len(owners))
        is_kept = sizes > 1
        is_kept[np.lexsort((sizes, owners))[np.cumsum(np.bincount(owners)) - 1]] = True
        if not is_kept.all():
            centres, owners = centres[is_kept], owners[is_kept]
            cells = _nearest(Z, labels, centres, owners, distance)
        elif step <= 0:
            break
    totals = np.bincount(cells, weights, len(owners))
    if not totals.all():  # a cluster has none of these rows
        totals = totals + (totals == 0) * np.bincount(answer.clusters, answer.weights)[owners]
    gaps = distance.paired(X, centres, cells) if len(X) else np.empty(0)
    unit = gaps.max(initial=0) or 1.0
    spreads = unit * np.sqrt(_means(np.square(gaps / unit)[:, None], weights, labels, k))[owners, 0]
    ball = Ball(distance)
    neurons = tuple(Neuron(ball, ball.about(*each)) for each in zip(centres, spreads, strict=True))
    leaves = Solution(neurons, totals / totals.sum(), owners, "nearest", distance)
    bare = replace(answer, alternatives=(), hall_of_fame=(), replicates=())
    linkage = _ward(centres, leaves.weights, owners, _ties(points, weights, cells, len(owners)))
    return Level.at(bare, leaves, linkage, np.arange(len(owners)))


def groups_at(linkage: Floats, k: int) -> Ints:
    """Each leaf's cluster, from 0, when `k` are left."""
    count = len(linkage) + 1
    groups = list(range(2 * count - k))
    for step, (one, other) in reversed([*enumerate(linkage[: count - k, :2].astype(int).tolist())]):
        groups[one] = groups[other] = groups[count + step]
    return np.unique(groups[:count], return_inverse=True)[1]


def _means(X: Floats, weights: Floats, labels: Ints, count: int) -> Floats:
    members = csr_array((weights, (labels, np.arange(len(X)))), (count, len(X)))
    return members @ X / (members.sum(axis=1)[:, None] + 1e-300)


def _nearest(Z: Floats, labels: Ints, centres: Floats, owners: Ints, distance: Distance) -> Ints:
    """Each row's nearest of the centres in its own cluster."""
    cells, gaps = np.empty_like(labels), np.isnan(Z)
    is_whole = ~gaps.any(axis=1)
    cells[is_whole] = nearest_own(Z[is_whole], labels[is_whole], centres, owners, distance)
    for cluster in np.unique(labels[~is_whole]):
        own, rows = np.flatnonzero(owners == cluster), (labels == cluster) & ~is_whole
        prototypes = Solution.from_prototypes(centres[own], distance, np.ones(len(own)), 1.0)
        cells[rows] = own[prototypes.assign(Z[rows])]
    return cells


def _bisected(X: Floats, weights: Floats, labels: Ints, k: int) -> tuple[Ints, Ints]:
    """Each row's cell and each cell's cluster, from halving the cell that gains most by it."""
    cells, owners = labels.copy(), list(range(k))
    order = np.argsort(labels, kind="stable")
    fresh = dict(enumerate(np.split(order, labels[order].searchsorted(np.arange(1, k)))))
    queue: list[tuple[float, int, Ints, Ints]] = []
    while len(owners) < _PER_CLUSTER * k + _MORE:
        for cell, rows in fresh.items():
            if halves := _halved(X[rows], weights[rows]):
                heapq.heappush(queue, (-halves[0], cell, rows[~halves[1]], rows[halves[1]]))
        if not queue:
            break
        _, cell, kept, moved = heapq.heappop(queue)
        cells[moved], fresh = len(owners), {cell: kept, len(owners): moved}
        owners.append(owners[cell])
    return cells, np.array(owners)


def _halved(X: Floats, weights: Floats) -> tuple[float, Bools] | None:
    """The squares that two means save, and the rows of one; None if they cannot be two each."""
    if len(X) < 4 or not np.ptp(X, axis=0).any():
        return None
    X = X - weights @ X / weights.sum()
    axis = X[(weights * np.square(X).sum(axis=1)).argmax()]
    for _ in range(_STEPS):
        axis = weights * (X @ (axis / (np.abs(axis).max() or 1.0))) @ X
    found, side = None, X @ axis > 0
    for _ in range(_STEPS):
        if not 2 <= side.sum() <= len(X) - 2:
            break
        ours, theirs = weights @ side, weights @ ~side
        one, other = weights * side @ X / ours, weights * ~side @ X / theirs
        found = float(np.square(one - other).sum() * ours * theirs / (ours + theirs)), side
        side = (X - (one + other) / 2) @ (one - other) > 0
        if (side == found[1]).all():
            break
    return found


def _ties(X: Floats, weights: Floats, cells: Ints, count: int) -> csr_array:
    """The share of the neighbour graph between each two leaves; in few dimensions, none."""
    rows = np.arange(0, len(X), 1 + len(X) // _GRAPH_ROWS)
    if X.shape[1] < MANY or len(rows) < 4 * NEIGHBOURS:
        return csr_array((count, count))
    units = bearings(X[rows] - np.average(X, axis=0, weights=weights))
    graph = neighbour_graph(*nearest(units, np.arange(len(rows)), NEIGHBOURS), weights[rows])
    return graph.between(cells[rows], count)


def _ward(centres: Floats, shares: Floats, owners: Ints, ties: csr_array) -> Floats:
    """A linkage that completes every cluster before it joins two.

    A join costs the squares that it adds, and less as the `ties` (L, L) are more than chance.
    A height is the root mean square distance from the leaves to the centres of that level.
    """
    count, columns, shares = len(centres), centres.T.copy(), shares.copy()
    names, sizes, linkage = np.arange(count), np.ones(count), np.empty((count - 1, 4))
    is_open, partners, least = np.ones(count, bool), np.zeros(count, int), np.zeros(count)
    stale, nodes, k = np.arange(count), np.arange(count), owners.max() + 1
    # For each node, the leaves that its own are tied to, and how much.
    ends, amounts = (np.split(each, ties.indptr[1:-1]) for each in (ties.indices, ties.data))

    def squares(one: Any, others: Any) -> Floats:
        gaps = columns.take(others, axis=1) - columns[:, one, None]
        return np.einsum("ij,ij->j", gaps, gaps) / (1 / shares[others] + 1 / shares[one])

    for step in range(count - 1):
        if count - step == k:
            owners, stale = np.zeros_like(owners), np.flatnonzero(is_open)
        for i in stale:
            others = np.flatnonzero(is_open & (owners == owners[i]))
            tied = np.bincount(nodes[ends[i]], amounts[i], count)[others]
            costs = squares(i, others) / (tied / shares[i] / shares[others] + _UNTIED) ** 2
            costs[others == i] = np.inf
            partners[i], least[i] = others[at := costs.argmin()], costs[at]
        other = partners[one := int(least.argmin())]
        pair = [one, other]
        linkage[step] = *sorted(names[pair]), *squares(one, [other]), sizes[pair].sum()
        columns[:, one] = (columns[:, pair] * shares[pair]).sum(axis=1) / shares[pair].sum()
        for own in (ends, amounts):
            own[one], own[other] = np.concatenate([own[one], own[other]]), own[other][:0].copy()
        shares[one], sizes[one], names[one] = shares[pair].sum(), sizes[pair].sum(), count + step
        is_open[other], least[other], nodes[nodes == other] = False, np.inf, one
        stale = np.flatnonzero(is_open & ((partners == one) | (partners == other)))
    linkage[:, 2] = np.sqrt(np.cumsum(linkage[:, 2]))
    return linkage
