"""How a chromosome comes by its links, and what they add to its fitness.

Links are inherited from the parents, proposed by the evidence and by the founders, and mutated
one at a time; the cheapest are kept. Founders grew apart from each other, so a border that they
agree on is in the rows and not in the luck of one search. Their clusters are the *witnesses*.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter

import numpy as np

from evoclust._arrays import Floats, Ints
from evoclust._links import Borders, weigh_borders
from evoclust._links.agreement import adjusted_rand
from evoclust.evolution._chromosome import Chromosome, are_alike
from evoclust.evolution._habitat import Habitat
from evoclust.evolution._loop import Fitness

#: Nats a row by which luck may part two searches, for each root of a column.
_LUCK = 0.07

#: Nats a row for cutting between tiles only because more clusters were asked for. Such cuts fall
#: anywhere, and a neuron for each cluster is then the better guide.
_FORCED = 0.1

#: Two alike chromosomes have the same neurons if those win this share of the same rows.
_SAME_ROWS = 0.98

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
        labels = [self.labels(other) for other in others if other is not chromosome]
        return _agreement(self._tables(chromosome, labels), chromosome.clusters) if labels else 1.0

    def borders(self, chromosome: Chromosome, others: Sequence[Chromosome] = ()) -> Borders:
        """Its own, or else those of any of the others that has the same neurons."""
        habitat = self.habitat
        if chromosome.borders:
            return chromosome.borders
        for other in others:
            if other.borders and are_alike(chromosome, other):
                (table,) = self._tables(
                    other, [chromosome.responsibilities.winners(habitat.weights)]
                )
                if table.size and table.max(axis=1).sum() > _SAME_ROWS * table.sum():
                    places = table.argmax(axis=1)
                    if len(set(places.tolist())) == len(other):
                        return other.borders._replace(ends=places[other.borders.ends])
        return weigh_borders(habitat, chromosome, habitat.mutual_neighbours)

    def link(self, chromosome: Chromosome, parents: Sequence[Chromosome] = ()) -> Chromosome:
        """The chromosome with the cheapest links that a local search finds."""
        borders = self.borders(chromosome, parents)
        price = self.pricing(chromosome, borders)
        (one, other), odds = borders.ends.T, borders.odds
        votes = []  # for each parent and witness, how far it parts the two sides of each border
        if heard := [*map(self.labels, parents), *self.witnesses]:
            shares = self._tables(chromosome, heard)
            shares /= shares.sum(axis=2, keepdims=True) + 1e-100
            apart = 1 - np.minimum(shares[:, one], shares[:, other]).sum(axis=2)
            votes = [*apart, apart.mean(axis=0)]
        proposals = [odds, *(odds + _FIRM * np.sign(vote - 0.5) for vote in votes)]
        distinct = {each.tobytes(): each for each in proposals}.values()
        found = {(c := self._decode(borders, each)).tobytes(): c for each in distinct}
        least, clusters = min(((price(c), c) for c in found.values()), key=itemgetter(0))

        # Mutate the links of the tree that anyone disputes.
        disputed = (np.greater(proposals, 0) != (odds > 0)).any(axis=0)
        tree = borders.hierarchy(clusters)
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

    def inherit(self, child: Chromosome, mother: Chromosome) -> Chromosome:
        """The child with its mother's clusters at her price, unless it has lost one of them."""
        (table,) = self._tables(child, [self.labels(mother)])
        clusters = table.argmax(axis=1) if table.size else child.clusters
        if table.any(axis=1).all() and len(set(clusters.tolist())) == mother.n_clusters:
            return replace(child, clusters=clusters, link_price=mother.link_price)
        return self.link(child, [mother])

    def is_forced(self, borders: Borders) -> bool:
        """Whether the least allowed clusters would part linked neurons against the evidence."""
        return borders.n_evident < self.least < borders.n_neurons

    def pricing(self, chromosome: Chromosome, borders: Borders) -> Callable[[Ints], float]:
        """The nats against any clusters of this chromosome's genes."""
        tables = self._tables(chromosome, self.witnesses) if self.witnesses else None
        is_forced = self.is_forced(borders)

        def price(clusters: Ints) -> float:
            total, k = borders.price(clusters), clusters.max() + 1
            if self.least <= k <= self.most:
                total += 0 if tables is None else self.dissent * (1 - _agreement(tables, clusters))
                total += self.habitat.n_rows * _FORCED * (is_forced and k == self.least)
            return total

        return price

    def _decode(self, borders: Borders, priorities: Floats) -> Ints:
        """Link the borders of negative priority, or as many as the bounds allow."""
        tree, K = borders.tree(priorities), borders.n_neurons
        count = min(max(np.count_nonzero(priorities[tree] < 0), K - self.most), K - self.least)
        return borders.clusters(tree[: max(count, 0)])

    def _tables(self, chromosome: Chromosome, labelings: Sequence[Ints]) -> Floats:
        """For each labeling, the weight that each gene wins, by label, without noise."""
        weights, K = self.habitat.weights, len(chromosome)
        width = max(labels.max() for labels in labelings) + 2
        cells = (chromosome.responsibilities.winners(weights) + 1) * width + 1
        tables = [np.bincount(cells + labels, weights, (K + 1) * width) for labels in labelings]
        return np.array(tables).reshape(-1, K + 1, width)[:, 1:, 1:]


def _agreement(tables: Floats, clusters: Ints) -> float:
    """The mean adjusted Rand index of tables of genes by labels, once the genes are linked."""
    order = clusters.argsort(kind="stable")
    starts = clusters[order].searchsorted(np.arange(clusters[order[-1]] + 1))
    return float(adjusted_rand(np.add.reduceat(tables[:, order], starts, axis=1)).mean())
