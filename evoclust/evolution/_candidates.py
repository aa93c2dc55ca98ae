"""The individuals of a search for the user's own objective, and how they vary.

No one kind of neuron suits every objective, so there are two kinds of individual. A *mixture* is
a chromosome as in the usual search. *Prototypes* are equal balls, so that a row joins the nearest
centre. Operators see both as a `Chromosome`, and the objective decides which kind survives.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from evoclust._arrays import Ints
from evoclust._mixture.genes import Gene
from evoclust._mixture.solution import Solution
from evoclust._sampling import choose
from evoclust._strategy import Problem
from evoclust.evolution._breeding import Breeder
from evoclust.evolution._chromosome import Chromosome
from evoclust.evolution._decoding import as_solution, with_rows_in_each
from evoclust.evolution._loop import Fitness
from evoclust.evolution._mutation import Mutation
from evoclust.evolution._repair import repair

#: Learning steps of a mixture after a variation.
_STEPS = 4


@dataclass(frozen=True)
class Space:
    """What all individuals of a search share.

    Attributes
    ----------
    breeder : Breeder
        That of the usual search, with the habitat on which mixtures learn.
    lift : callable
        From a solution on that habitat to one of the `problem`.
    least, most : int
        The bounds on the number of clusters.
    is_plain : bool
        Whether prototypes are always learned and never linked, as is best for a sum of squares.
    """

    problem: Problem
    breeder: Breeder
    lift: Callable[[Solution], Solution]
    least: int
    most: int
    is_plain: bool

    @property
    def has_links(self) -> bool:
        return self.breeder.linker is not None and not self.is_plain


@dataclass(frozen=True, eq=False)
class Candidate:
    """K neurons, as a mixture or as the centres (K, d) of prototypes, and the cluster of each."""

    space: Space
    neurons: Any
    clusters: Ints
    fitness: Fitness = field(default_factory=Fitness)

    def __len__(self) -> int:
        return len(self.clusters)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    @property
    def labels(self) -> Ints:
        """What the estimator would return for the problem's rows, largest cluster first."""
        raise NotImplementedError

    @property
    def solution(self) -> Solution:
        raise NotImplementedError

    @property
    def unpriced(self) -> Chromosome:
        """What operators see."""
        raise NotImplementedError

    def with_genes(
        self, genes: Sequence[Gene], fresh: int, rng: np.random.Generator
    ) -> Iterator[Candidate]:
        """Individuals of this kind with these genes, of which the last `fresh` are new."""
        raise NotImplementedError

    @property
    def n_clusters(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def is_employed(self) -> bool:
        """Whether every cluster of the `solution` has a row."""
        return True

    @cached_property
    def chromosome(self) -> Chromosome:
        """What the user's `fitness` and callback see."""
        chromosome, linker = self.unpriced, self.space.breeder.linker
        if linker:
            borders = linker.borders(chromosome)
            price = linker.pricing(chromosome, borders)(self.clusters)
            chromosome = replace(chromosome, borders=borders, link_price=price)
        return replace(chromosome, fitness=self.fitness)

    def mutants(self, mutation: Mutation | None, rng: np.random.Generator) -> Iterator[Candidate]:
        """What a mutation makes of a random gene; None mutates its link."""
        parent, at = self.unpriced, int(rng.integers(len(self)))
        if mutation is None:
            yield self.linked(_relinked(parent, at, rng), rng)
        elif change := mutation(parent, at, self.space.breeder.habitat, rng):
            kept = [gene for j, gene in enumerate(parent) if j not in change.positions]
            yield from self.with_genes([*kept, *change.genes], len(change.genes), rng)

    def crossed(self, father: Candidate, rng: np.random.Generator) -> Iterator[Candidate]:
        breeder, mate = self.space.breeder, father if type(father) is type(self) else self
        genes = breeder.crossover(self.unpriced, mate.unpriced, breeder.habitat, rng)
        return self.with_genes(list(genes) or self.unpriced.genes, 0, rng)

    def linked(self, clusters: Ints, rng: np.random.Generator) -> Self:
        """These neurons in other clusters, joined or cut until their number is within bounds."""
        space, clusters = self.space, np.unique(clusters, return_inverse=True)[1]
        while clusters.max() >= space.most:
            members = np.eye(clusters.max() + 1)[clusters]
            shared = members.T @ self.unpriced.overlap @ members + 1e-12
            shared /= self.unpriced.responsibilities.counts @ members + 1e-9
            np.fill_diagonal(shared, 0)
            kept, gone = divmod(int(choose(shared.ravel() ** 2, 1, rng)[0]), len(shared))
            clusters = np.unique(np.where(clusters == gone, kept, clusters), return_inverse=True)[1]
        while clusters.max() + 1 < min(space.least, len(clusters)):
            clusters[rng.choice(np.flatnonzero(np.bincount(clusters)[clusters] > 1))] = (
                clusters.max() + 1
            )
        return type(self)(space, self.neurons, clusters)

    def _inherited(self, held: Any, fresh: Ints, rng: np.random.Generator) -> Ints:
        """The cluster here of most of the rows that each neuron of a child holds, (K, n).

        Half of the time, one of the `fresh` neurons starts a cluster instead.
        """
        clusters = (held @ np.eye(self.n_clusters)[self.labels]).argmax(axis=1)
        if len(fresh) and rng.random() < 0.5:
            clusters[rng.choice(fresh)] = self.n_clusters
        return clusters

    def _by_size(self, labels: Ints) -> Ints:
        sizes = np.bincount(labels, self.space.problem.weights)
        return np.argsort(np.argsort(-sizes, kind="stable"))[labels]


class Densities(Candidate):
    """A mixture of neurons of any order, which learns by expectation-maximisation."""

    @cached_property
    def labels(self) -> Ints:
        return self._by_size(self._decoded[1])

    @property
    def solution(self) -> Solution:
        return self._decoded[0]

    @property
    def is_employed(self) -> bool:
        return self.n_clusters == self.solution.n_clusters

    @cached_property
    def unpriced(self) -> Chromosome:
        return replace(self.neurons, clusters=self.clusters)

    def with_genes(
        self, genes: Sequence[Gene], fresh: int, rng: np.random.Generator
    ) -> Iterator[Candidate]:
        space, breeder = self.space, self.space.breeder
        child = breeder.link(
            repair(breeder.habitat, genes, _STEPS, rng, self.neurons), self.unpriced
        )
        # First the links that the evidence favours, so that they stay if the objective is blind.
        yield (evident := Densities(space, child, child.clusters))
        if space.has_links:
            matrix = child.responsibilities.matrix.copy()
            matrix.resize(len(child), len(self.labels))
            matrix.indices = breeder.habitat.source[matrix.indices].astype(matrix.indices.dtype)
            new = np.arange(len(child) * bool(fresh))
            yield evident.linked(self._inherited(matrix, new, rng), rng)

    @cached_property
    def _decoded(self) -> tuple[Solution, Ints]:
        space, habitat = self.space, self.space.breeder.habitat
        rows, bare = space.problem.as_observed(), as_solution(self.unpriced, habitat)
        labels = (solution := space.lift(bare)).assign(rows)
        if len(np.unique(labels)) < solution.n_clusters:
            solution = space.lift(with_rows_in_each(bare, habitat.X, space.least, habitat))
            labels = solution.assign(rows)
        return solution, labels


def _relinked(chromosome: Chromosome, at: int, rng: np.random.Generator) -> Ints:
    """Move a gene, or its whole cluster, to a cluster beside it; or set the gene apart."""
    clusters, kind = chromosome.clusters.copy(), rng.integers(3)
    own = clusters == clusters[at]
    moving = own if kind == 0 else np.arange(len(clusters)) == at
    chances = (chromosome.overlap[moving].sum(axis=0) + 1e-9) * ~own
    is_cut = own.all() or (kind == 2 and own.sum() > 1)
    clusters[at if is_cut else moving] = len(own) if is_cut else clusters[choose(chances, 1, rng)]
    return clusters
