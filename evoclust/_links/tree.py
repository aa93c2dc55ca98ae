"""Borders between neurons, and the clusters that linking some of them makes."""

from typing import NamedTuple

import numpy as np

from evoclust._arrays import Bools, Floats, Ints
from evoclust.compiling import kernel


class Borders(NamedTuple):
    """Pairs of neighbouring neurons, which connect all K, and the log odds that each is a cut."""

    n_neurons: int
    ends: Ints
    odds: Floats

    @property
    def n_evident(self) -> int:
        """The number of clusters that the odds favour."""
        return int(self.clusters(self.odds < 0).max()) + 1

    def tree(self, priorities: Floats) -> Ints:
        """The K - 1 borders of the minimum spanning tree, in the order in which they join it."""
        return _kruskal(self.n_neurons, self.ends, np.argsort(priorities, kind="stable"))[0]

    def clusters(self, links: Ints | Bools) -> Ints:
        """Each neuron's cluster, from 0, if these borders are linked."""
        return _kruskal(self.n_neurons, self.ends, np.arange(len(self.ends))[links])[1]

    def cuts(self, clusters: Ints) -> Bools:
        """Which borders lie between two clusters."""
        return clusters[self.ends[:, 0]] != clusters[self.ends[:, 1]]

    def hierarchy(self, clusters: Ints) -> Ints:
        """The likeliest tree that passes through these clusters."""
        order = np.lexsort((self.odds, self.cuts(clusters)))
        return _kruskal(self.n_neurons, self.ends, order)[0]

    def price(self, clusters: Ints) -> float:
        """Minus the log probability of these clusters: of each link and cut in their tree."""
        tree = self.hierarchy(clusters)
        against = np.where(self.cuts(clusters)[tree], -self.odds[tree], self.odds[tree])
        return float(np.logaddexp(0, against).sum())


@kernel(nogil=False)  # too short to be worth a change of threads
def _kruskal(n_neurons: int, ends: Ints, order: Ints) -> tuple[Ints, Ints]:
    """Link borders in this order; return those that joined two clusters, and the clusters."""
    clusters, joins = np.arange(n_neurons), np.empty(n_neurons, dtype=np.int64)
    count = 0
    for border in order:
        one, other = clusters[ends[border, 0]], clusters[ends[border, 1]]
        if one != other:
            kept, gone = min(one, other), max(one, other)
            for j in range(n_neurons):
                clusters[j] = kept if clusters[j] == gone else clusters[j] - (clusters[j] > gone)
            joins[count] = border
            count += 1
    return joins[:count], clusters
