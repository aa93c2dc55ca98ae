"""Rows that must share a cluster, and rows that must not.

A chain of must-links makes a *group*, which has one cluster. Cannot-links are then the edges of a
graph of groups, and clusters that honour them are a colouring of it.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy
from scipy.sparse import csr_array

from evoclust._arrays import Floats, Ints
from evoclust.compiling import kernel

#: Sweeps of belief propagation. It is exact on a tree once it has crossed it, and the rows' own
#: evidence drowns what comes from further off than this.
_SWEEPS = 6

#: A colouring is given up after this many moves for each cannot-link, and as many again as if
#: there were `_FEW_LINKS`.
_MOVES_PER_LINK, _FEW_LINKS = 100, 200


@dataclass(frozen=True, eq=False)
class Constraints:
    """What the user knows of m rows, which need not be among those of a sample.

    Attributes
    ----------
    rows : ndarray of shape (m,)
        Their places in the user's table, in rising order.
    groups : ndarray of shape (m,)
        From 0. Rows of one group must share a cluster.
    apart : ndarray of shape (p, 2)
        Groups that must not.
    X : ndarray of shape (m, d)
        Normalised and finite.
    weights : ndarray of shape (m,)
        0 for a row that no neuron is to learn from.
    """

    rows: Ints
    groups: Ints
    apart: Ints
    X: Floats
    weights: Floats

    def propagate(self, log_chances: Floats) -> tuple[Floats, float]:
        """Each row's chances of k clusters under the constraints, from its own logs (m, k).

        Also returns the nats against the constraints: minus the log of the chance that rows
        which are labelled independently honour them all, in Bethe's approximation.
        """
        beliefs, log_chance = self._beliefs(self.membership @ log_chances)
        return beliefs[self.groups], -log_chance

    def assign(self, log_chances: Floats) -> Ints | None:
        """A likely cluster for each row that honours all constraints; None if none is found."""
        fields = self.membership @ log_chances
        start = self._beliefs(fields)[0].argmax(axis=1)
        ends = self._ends.T
        graph = csr_array((np.ones(ends.shape[1]), tuple(ends)), (len(fields),) * 2)
        links = graph.indptr.astype(np.int64), graph.indices.astype(np.int64)
        moves = _MOVES_PER_LINK * (len(self.apart) + _FEW_LINKS)
        return start[self.groups] if _colour(start, fields, *links, moves) else None

    def fewest_clusters(self, least: int, most: int) -> int | None:
        """The first number of clusters from `least` to `most` for which a colouring is found."""
        for k in range(max(least, len(self.clique)), most + 1):
            if self.assign(np.zeros((len(self.rows), k))) is not None:
                return k
        return None

    def thinned(self, size: int, rng: np.random.Generator) -> Self:
        """The constraints among at most `size` rows: random ones, and a partner for each."""
        if len(self.rows) <= size:
            return self
        order, drawn = rng.permutation(len(self.rows)), rng.choice(len(self.rows), size // 2)
        member = order[np.unique(self.groups[order], return_index=True)[1]]
        # A row is partnered with one member of its group, and that one across a cannot-link.
        ends, rival = rng.permutation(self._ends), np.arange(len(member))
        rival[ends[:, 0]] = ends[:, 1]
        own = self.groups[drawn]
        partners = member[np.where(member[own] == drawn, rival[own], own)]
        kept = np.union1d(drawn, partners)
        used, groups = np.unique(self.groups[kept], return_inverse=True)
        apart = np.searchsorted(used, self.apart[np.isin(self.apart, used).all(axis=1)])
        return type(self)(self.rows[kept], groups, apart, self.X[kept], self.weights[kept])

    @cached_property
    def _ends(self) -> Ints:
        """Each cannot-link in both directions."""
        return np.vstack([self.apart, self.apart[:, ::-1]])

    def _beliefs(self, fields: Floats) -> tuple[Floats, float]:
        beliefs, log_chance = _propagate(fields.copy(), self.apart)
        clique = self.clique
        if len(set(beliefs[clique].argmax(axis=1))) < len(clique) <= fields.shape[1]:
            # Propagation can fail among groups that all vie with each other. That is a matching.
            chosen = scipy.optimize.linear_sum_assignment(fields[clique], maximize=True)[1]
            settled = fields.copy()
            settled[clique], settled[clique, chosen] = -1e12, fields[clique, chosen]
            return _propagate(settled, self.apart)
        return beliefs, log_chance

    @cached_property
    def membership(self) -> csr_array:
        """Which rows each group has, of shape (groups, m)."""
        return csr_array((np.ones(len(self.rows)), (self.groups, np.arange(len(self.rows)))))

    @cached_property
    def clique(self) -> list[int]:
        """Groups that are all apart from each other, such as the classes of known labels."""
        sizes, ends = np.bincount(self.groups), self._ends
        found, others = [], np.arange(len(sizes))
        while len(others):
            degrees = np.bincount(ends[:, 0], minlength=len(sizes))
            found.append(int(others[np.lexsort((sizes[others], degrees[others]))[-1]]))
            others = ends[ends[:, 0] == found[-1], 1]
            ends = ends[np.isin(ends, others).all(axis=1)]
        return found


@kernel(inline="always")
def _chances(field: Floats, message: Floats, out: Floats) -> float:
    """Write the softmax of `field` less `message`, and return the log of its sum."""
    top, total = -np.inf, 0.0
    for c in range(len(out)):
        top = max(top, field[c] - message[c])
    for c in range(len(out)):
        out[c] = np.exp(field[c] - message[c] - top)
        total += out[c]
    for c in range(len(out)):
        out[c] /= total
    return top + np.log(total)


@kernel(inline="always")
def _all_but(chances: Floats) -> None:
    """Turn each chance into 1 less it, exactly even where it is all but 1."""
    top, rest = chances.argmax(), 1e-300
    for c in range(len(chances)):
        rest += chances[c] if c != top else 0.0
        chances[c] = 1 - chances[c]
    chances[top] = rest


@kernel
def _propagate(fields: Floats, apart: Ints) -> tuple[Floats, float]:
    """Beliefs (groups, k), written over the `fields`, and the log of the partition function."""
    k, log_z = fields.shape[1], 0.0
    messages, one, other = np.zeros((len(apart), 2, k)), np.empty(k), np.empty(k)
    for _ in range(_SWEEPS):
        for edge in range(len(apart)):
            for side in range(2):
                _chances(fields[apart[edge, side]], messages[edge, side], one)
                _all_but(one)
                for c in range(k):
                    news = np.log(one[c])
                    fields[apart[edge, 1 - side], c] += news - messages[edge, 1 - side, c]
                    messages[edge, 1 - side, c] = news
    for edge in range(len(apart)):
        _chances(fields[apart[edge, 0]], messages[edge, 0], one)
        _chances(fields[apart[edge, 1]], messages[edge, 1], other)
        _all_but(other)
        log_z -= np.log((one * other).sum() + 1e-300)
    other[:] = 0.0
    for group in range(len(fields)):
        log_z += _chances(fields[group], other, one)
        fields[group] = one
    return fields, log_z


@kernel
def _colour(colours: Ints, fields: Floats, starts: Ints, links: Ints, moves: int) -> bool:
    """Move groups that clash until none does, by the tabu search of Hertz and de Werra.

    Of moves that mend equally many links, that which loses least of the `fields` is made.
    """
    n, k = fields.shape
    clashes, barred = np.zeros((n, k), np.int64), np.zeros((n, k), np.int64)
    for group in range(n):
        for at in range(starts[group], starts[group + 1]):
            clashes[group, colours[links[at]]] += 1
    listed = np.array([clashes[group, colours[group]] > 0 for group in range(n)])
    queue = [group for group in range(n) if listed[group]]
    for move in range(1, moves + 1):
        chosen, colour, least, size = -1, 0, (np.inf, np.inf), 0
        for at in range(len(queue)):
            group = queue[at]
            own = colours[group]
            listed[group] = clashes[group, own] > 0
            if listed[group]:
                queue[size] = group
                size += 1
                for c in range(k):
                    change = float(clashes[group, c] - clashes[group, own])
                    loss = change, fields[group, own] - fields[group, c]
                    if c != own and barred[group, c] < move and loss < least:
                        chosen, colour, least = group, c, loss
        del queue[size:]
        if not size:
            break
        if chosen >= 0:
            # A tenure that varies keeps the search out of cycles.
            barred[chosen, colours[chosen]] = move + size + (move * move + chosen) % 11
            for at in range(starts[chosen], starts[chosen + 1]):
                clashes[links[at], colours[chosen]] -= 1
                clashes[links[at], colour] += 1
                if not listed[links[at]]:
                    listed[links[at]] = True
                    queue.append(links[at])
            colours[chosen] = colour
    else:
        return False
    for group in range(n):  # a group may have been moved for the sake of one that has since left
        own = colours[group]
        for c in range(k):
            if not clashes[group, c] and fields[group, c] > fields[group, colours[group]]:
                colours[group] = c
        for at in range(starts[group], starts[group + 1]):
            clashes[links[at], own] -= 1
            clashes[links[at], colours[group]] += 1
    return True
