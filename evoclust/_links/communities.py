"""Communities of a weighted graph: the Louvain search for the highest modularity."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import rel_entr

from evoclust._arrays import Floats, Ints
from evoclust.compiling import kernel


class Graph(NamedTuple):
    """An undirected graph as a compressed sparse matrix, whose `weights` add up to 1.

    Node i has edges to ``ends[a:b]``, where ``a, b = starts[i:i + 2]``, and perhaps to itself.
    `degrees` holds the weight of each node's edges.
    """

    starts: Ints
    ends: Ints
    weights: Floats
    degrees: Floats

    @classmethod
    def of(cls, matrix: csr_array) -> Graph:
        """From a symmetric matrix of weights in any unit."""
        matrix = matrix.tocsr() / matrix.sum()
        matrix.eliminate_zeros()
        starts, ends = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64)
        return cls(starts, ends, matrix.data, matrix.sum(axis=1))

    @property
    def matrix(self) -> csr_array:
        return csr_array((self.weights, self.ends, self.starts), (len(self.degrees),) * 2)

    def contracted(self, labels: Ints) -> Graph:
        """The graph whose nodes are these groups, which are numbered from 0."""
        members = np.argsort(labels, kind="stable")
        starts, ends, weights = _contract(self.starts, self.ends, self.weights, labels, members)
        return Graph(starts, ends, weights, np.bincount(labels, self.degrees).astype(float))

    def between(self, labels: Ints, count: int) -> csr_array:
        """The weight between each two of `count` groups. A node labelled -1 is in none."""
        nodes = np.flatnonzero(labels >= 0)
        members = csr_array((np.ones(len(nodes)), (labels[nodes], nodes)), (count, len(labels)))
        return (members @ self.matrix @ members.T).tocsr()

    def modularity(self, labels: Ints, resolution: float) -> float:
        """The weight within communities, less `resolution` times what chance would put there."""
        within, chance = self._within(labels)
        return float(within.sum() - resolution * chance.sum())

    def likelihood(self, labels: Ints) -> float:
        """Nats an edge that a planted partition saves, in which each community has its density.

        It needs no resolution, but only compares partitions into as many communities.
        """
        found, chance = (np.append(each, 1 - each.sum()) for each in self._within(labels))
        return float(rel_entr(found.clip(0), chance.clip(1e-15)).sum())

    def _within(self, labels: Ints) -> tuple[Floats, Floats]:
        """The weight within each community, and what chance would put there."""
        within = _within(self.starts, self.ends, self.weights, labels)
        return within[: labels.max() + 1], np.square(np.bincount(labels, self.degrees))

    def moved(
        self, labels: Ints, resolution: float, rng: np.random.Generator, is_free: bool = True
    ) -> Ints:
        """The labels once no node gains by a move. Unless it `is_free`, their number is kept."""
        return _move(*self, resolution, is_free, labels.copy(), rng.permutation(len(labels)))

    def joined(self, labels: Ints, k: int, resolution: float) -> Ints:
        """At most `k` communities, by joining the two that gain most, again and again."""
        small = self.contracted(labels)
        gains = small.matrix.toarray() - resolution * np.outer(small.degrees, small.degrees)
        np.fill_diagonal(gains, -np.inf)
        groups, best = np.arange(len(gains)), gains.argmax(axis=1)
        for _ in range(len(gains) - k):
            one = gains[np.arange(len(gains)), best].argmax()
            other = best[one]
            gains[one] = gains[:, one] = gains[one] + gains[other]
            gains[other] = gains[:, other] = -np.inf
            groups[groups == other] = one
            stale = np.flatnonzero((best == one) | (best == other))
            best[stale] = gains[stale].argmax(axis=1)
        return np.unique(groups, return_inverse=True)[1][labels]

    def communities(
        self, resolution: float, rng: np.random.Generator, start: Ints | None = None
    ) -> Ints:
        """Move nodes, then whole communities, and so on; and then the smaller groups again."""
        n = len(self.degrees)
        labels = self.moved(np.arange(n) if start is None else start, resolution, rng)
        if labels.max() + 1 == n:
            return labels
        joined = self.contracted(labels).communities(resolution, rng)
        is_same = joined.max() == labels.max()
        return labels if is_same else self.moved(joined[labels], resolution, rng)


@kernel
def _move(
    starts: Ints,
    ends: Ints,
    weights: Floats,
    degrees: Floats,
    resolution: float,
    is_free: bool,
    labels: Ints,
    queue: Ints,
) -> Ints:
    """A node is queued again when a neighbour moves away from it (Traag, Waltman and van Eck)."""
    n = len(labels)
    totals, ties = np.zeros(n), np.zeros(n)
    sizes, seen = np.zeros(n, np.int64), np.zeros(n + 1, np.int64)
    is_idle, unused, n_unused = np.zeros(n, np.int64), np.zeros(n, np.int64), 0
    for i in range(n):
        totals[labels[i]] += degrees[i]
        sizes[labels[i]] += 1
    for c in range(n):
        unused[n_unused] = c
        n_unused += sizes[c] == 0
    head, tail = 0, n
    while head < tail:
        i, count = queue[head % n], 0
        head, own, is_idle[i] = head + 1, labels[i], 1
        if sizes[own] == 1 and not is_free:
            continue
        for at in range(starts[i], starts[i + 1]):
            if ends[at] != i:
                c = labels[ends[at]]
                seen[count] = c
                count += ties[c] == 0
                ties[c] += weights[at]
        totals[own] -= degrees[i]
        price = resolution * degrees[i]
        best, most = own, ties[own] - price * totals[own] + 1e-9 * (degrees[i] + price)
        if most < 0 and sizes[own] > 1 and is_free:
            best, most = unused[n_unused - 1], 0.0
        for at in range(count):
            c = seen[at]
            if ties[c] - price * totals[c] > most:
                best, most = c, ties[c] - price * totals[c]
            ties[c] = 0.0
        totals[best] += degrees[i]
        if best != own:
            n_unused -= sizes[best] == 0
            labels[i], sizes[own], sizes[best] = best, sizes[own] - 1, sizes[best] + 1
            if sizes[own] == 0:
                unused[n_unused], n_unused = own, n_unused + 1
            for at in range(starts[i], starts[i + 1]):
                if is_idle[ends[at]] and labels[ends[at]] != best:
                    queue[tail % n], is_idle[ends[at]], tail = ends[at], 0, tail + 1
    numbers, count = np.zeros(n, np.int64), 0
    for i in range(n):
        if numbers[labels[i]] == 0:
            numbers[labels[i]] = count = count + 1
        labels[i] = numbers[labels[i]] - 1
    return labels


@kernel
def _within(starts: Ints, ends: Ints, weights: Floats, labels: Ints) -> Floats:
    within = np.zeros(len(labels))
    for i in range(len(labels)):
        total = 0.0
        for at in range(starts[i], starts[i + 1]):
            total += weights[at] * (labels[ends[at]] == labels[i])
        within[labels[i]] += total
    return within


@kernel
def _contract(
    starts: Ints, ends: Ints, weights: Floats, labels: Ints, members: Ints
) -> tuple[Ints, Ints, Floats]:
    k = labels[members[-1]] + 1
    new_starts, places = np.zeros(k + 1, np.int64), np.zeros(k, np.int64)
    new_ends, new_weights, size = np.zeros(len(ends), np.int64), np.zeros(len(ends)), 0
    for i in members:
        for at in range(starts[i], starts[i + 1]):
            c = labels[ends[at]]
            if places[c] <= new_starts[labels[i]]:
                new_ends[size], size = c, size + 1
                places[c] = size
            new_weights[places[c] - 1] += weights[at]
        new_starts[labels[i] + 1] = size
    return new_starts, new_ends[:size], new_weights[:size]
