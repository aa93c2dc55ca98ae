"""How a chromosome comes by its links, and what they add to its fitness.

Links are inherited from the parents, proposed by the evidence and by the founders, and mutated
one at a time; the cheapest are kept. Founders grew apart from each other, so a border that they
agree on is in the rows and not in the luck of one search. Their clusters are the *witnesses*.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evoclust._arrays import Floats, Ints
from evoclust._links import Borders, weigh_borders
from evoclust.evolution._chromosome import Chromosome
from evoclust.evolution._habitat import Habitat
from evoclust.evolution._loop import Fitness

#: Nats a row by which luck may part two searches, for each root of a column.
_LUCK = 0.07

#: Nats a row for cutting between tiles only because more clusters were asked for. Such cuts fall
#: anywhere, and a neuron for each cluster is then the better guide.
_FORCED = 0.1

# Added to a border's odds, it outweighs them and keeps their order.
_FIRM = 1e6


@dataclass(frozen=True)
class Linker:
    """Links chromosomes into from `least` to `most` clusters; `witnesses` label the habitat."""

    habitat: Habitat
    least: int
    most: int
    witnesses: Sequence[Ints] = ()

    @property
    def dissent(self) -> float:
        """Nats for clusters that have nothing in common with the witnesses'."""
        return _LUCK * self.habitat.n_rows * self.habitat.X.shape[1] ** 0.5

    def labels(self, chromosome: Chromosome) -> Ints:
        """The cluster of each row of the habitat, or -1 for noise."""
        winners = chromosome.responsibilities.winners(self.habitat.weights)
        return np.append(chromosome.clusters, -1)[winners]

    def hearing(self, founders: Sequence[Chromosome]) -> Linker:
        """This linker with the founders as its witnesses, but for any that describe far worse."""
        worst = min(each.description_length for each in founders) + self.dissent
        heard = [self.labels(each) for each in founders if each.description_length <= worst]
        return replace(self, witnesses=heard)

    def agreement(self, chromosome: Chromosome, others: Sequence[Chromosome]) -> float:
        """The mean adjusted Rand index of its clusters with those of the others; 1 if alone."""
        tables = [self._table(chromosome, self.labels(o)) for o in others if o is not chromosome]
        return float(np.mean([_adjusted_rand(t, chromosome.clusters) for t in tables] or [1.0]))

    def borders(self, chromosome: Chromosome) -> Borders:
        habitat = self.habitat
        return chromosome.borders or weigh_borders(habitat, chromosome, habitat.mutual_neighbours)

    def link(self, chromosome: Chromosome, parents: Sequence[Chromosome] = ()) -> Chromosome:
        """The chromosome with the cheapest links that a local search finds."""
        borders = self.borders(chromosome)
        price = self.pricing(chromosome, borders)
        (one, other), odds = borders.ends.T, borders.odds
        apart = []  # for each parent and witness, how far it parts the two sides of each border
        for labels in (*map(self.labels, parents), *self.witnesses):
            shares = self._table(chromosome, labels)
            shares /= shares.sum(axis=1, keepdims=True) + 1e-100
            apart.append(1 - np.minimum(shares[one], shares[other]).sum(axis=1))
        votes = [*apart, np.mean(apart, axis=0)] if apart else []
        proposals = [odds, *(odds + _FIRM * np.sign(vote - 0.5) for vote in votes)]
        found = {(c := self._decode(borders, each)).tobytes(): c for each in proposals}
        clusters = min(found.values(), key=price)

        # Mutate the links of the tree that anyone disputes.
        disputed = (np.greater(proposals, 0) != (odds > 0)).any(axis=0)
        tree, least = borders.hierarchy(clusters), price(clusters)
        for border in tree[disputed[tree]]:
            cuts = borders.cuts(clusters)
            priorities = odds + _FIRM * np.where(cuts, 1, -1)
            if cuts[border]:
                priorities[border] = -3 * _FIRM
            else:
                own = borders.hierarchy(clusters)
                sides = borders.clusters(own[~cuts[own] & (own != border)])
                priorities[borders.cuts(sides) & ~cuts] = 3 * _FIRM
            if (cost := price(mutant := self._decode(borders, priorities))) < least:
                clusters, least = mutant, cost
        return replace(
            chromosome, clusters=clusters, borders=borders, link_price=least, fitness=Fitness()
        )

    def is_forced(self, borders: Borders) -> bool:
        """Whether the least allowed clusters would part linked neurons against the evidence."""
        return borders.n_evident < self.least < borders.n_neurons

    def pricing(self, chromosome: Chromosome, borders: Borders) -> Callable[[Ints], float]:
        """The nats against any clusters of this chromosome's genes."""
        tables = [self._table(chromosome, labels) for labels in self.witnesses]
        is_forced = self.is_forced(borders)

        def price(clusters: Ints) -> float:
            total, k = borders.price(clusters), clusters.max() + 1
            if self.least <= k <= self.most:
                agreement = [_adjusted_rand(table, clusters) for table in tables]
                total += self.dissent * (1 - sum(agreement) / len(tables)) if tables else 0
                total += self.habitat.n_rows * _FORCED * (is_forced and k == self.least)
            return total

        return price

    def _decode(self, borders: Borders, priorities: Floats) -> Ints:
        """Link the borders of negative priority, or as many as the bounds allow."""
        tree, K = borders.tree(priorities), borders.n_neurons
        count = min(max(np.count_nonzero(priorities[tree] < 0), K - self.most), K - self.least)
        return borders.clusters(tree[: max(count, 0)])

    def _table(self, chromosome: Chromosome, labels: Ints) -> Floats:
        """The weight of the rows that each gene wins, by label, without anyone's noise."""
        weights, shape = self.habitat.weights, (len(chromosome) + 1, labels.max() + 2)
        cells = (chromosome.responsibilities.winners(weights) + 1) * shape[1] + labels + 1
        return np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape)[1:, 1:]


def _adjusted_rand(table: Floats, clusters: Ints) -> float:
    """The adjusted Rand index, for many rows, of a table of genes by labels once it is linked."""
    joint = np.zeros((clusters.max() + 1, table.shape[1]))
    np.add.at(joint, clusters, table / (table.sum() + 1e-100))
    both, ours, theirs = (np.square(each).sum() for each in (joint, joint.sum(1), joint.sum(0)))
    room = (ours + theirs) / 2 - ours * theirs
    return float((both - ours * theirs) / room) if room > 1e-12 else 1.0
