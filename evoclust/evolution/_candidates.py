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

from evoclust._arrays import Floats, Ints
from evoclust._mixture.condensing import spread
from evoclust._mixture.em import LEAST_SHARE, Gene
from evoclust._mixture.learning import learn
from evoclust._mixture.solution import Solution
from evoclust._sampling import choose
from evoclust._strategy import Problem
from evoclust.distances import Minkowski
from evoclust.evolution._breeding import Breeder
from evoclust.evolution._chromosome import Chromosome
from evoclust.evolution._decoding import as_solution, with_rows_in_each
from evoclust.evolution._loop import Fitness
from evoclust.evolution._mutation import Mutation, mutate_order, mutate_tensor
from evoclust.evolution._prototypes import learned
from evoclust.evolution._repair import repair
from evoclust.evolution._seeding import born
from evoclust.neurons._directional import directions

#: Learning steps of a mixture after a variation.
_STEPS = 4

#: A prototype is jolted by from this share to the whole of the step between two of its rows.
_FINEST_STEP = 0.05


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
    ) -> Iterator["Candidate"]:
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

    def mutants(self, mutation: Mutation | None, rng: np.random.Generator) -> Iterator["Candidate"]:
        """What a mutation makes of a random gene; None mutates its link."""
        parent, at = self.unpriced, int(rng.integers(len(self)))
        if mutation is None:
            yield self.linked(_relinked(parent, at, rng), rng)
        elif change := mutation(parent, at, self.space.breeder.habitat, rng):
            kept = [gene for j, gene in enumerate(parent) if j not in change.positions]
            yield from self.with_genes([*kept, *change.genes], len(change.genes), rng)

    def crossed(self, father: "Candidate", rng: np.random.Generator) -> Iterator["Candidate"]:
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


class Prototypes(Candidate):
    """Centres that learn as in K-means, or stay where a mutation has put them."""

    @classmethod
    def of(cls, space: Space, centres: Floats, clusters: Ints | None = None) -> Self:
        """Without the centres that win no row. By default each is a cluster."""
        found = cls(space, centres, np.arange(len(centres)) if clusters is None else clusters)
        if len(used := np.flatnonzero(np.bincount(found.cells))) == len(centres):
            return found
        return cls(space, centres[used], np.unique(found.clusters[used], return_inverse=True)[1])

    @cached_property
    def cells(self) -> Ints:
        problem = self.space.problem
        if problem.observe is None:
            return problem.distance.nearest(problem.X, self.neurons)[0]
        return self._balls(np.ones(len(self)), 1.0).assign(problem.as_observed())

    @cached_property
    def labels(self) -> Ints:
        return self._by_size(self.clusters[self.cells])

    @cached_property
    def solution(self) -> Solution:
        problem = self.space.problem
        gaps = problem.distance.paired(problem.X, self.neurons, self.cells)
        counts = np.bincount(self.cells, problem.weights, len(self)).astype(np.float64)
        return replace(self._balls(counts, spread(gaps, problem.weights)), clusters=self.clusters)

    @cached_property
    def unpriced(self) -> Chromosome:
        habitat, centres, ones = self.space.breeder.habitat, self.neurons, np.ones(len(self))
        distance, cells = habitat.distance, self.cells[habitat.source]
        if habitat.levels is not None:  # a ball is no density over categories
            return self._fitted(cells)
        if self.space.problem.distance.is_angular:
            centres, distance = directions(centres), Minkowski()
        gaps = distance.paired(habitat.X, centres, cells)
        radius = max(spread(gaps, habitat.weights), float(np.sqrt(habitat.floor.sum())))
        genes = Solution.from_prototypes(centres, distance, ones, radius).genes
        mixture = Chromosome.of(learn(habitat, genes, 0, LEAST_SHARE))
        return replace(mixture, clusters=self.clusters)

    def with_genes(
        self, genes: Sequence[Gene], fresh: int, rng: np.random.Generator
    ) -> Iterator[Candidate]:
        space, problem = self.space, self.space.problem
        centres = np.array([order.centre(tensor) for order, tensor, _ in genes])
        is_free = not space.has_links or (len(self) == self.n_clusters and rng.random() < 0.5)
        is_bounded = space.least <= len(centres) <= space.most
        # K-means would pull every answer back to one of its own.
        if space.is_plain or rng.random() < 0.5 or (is_free and not is_bounded):
            most = space.most if is_free else len(centres)
            centres = learned(problem, centres, space.least, max(most, space.least), rng)
        child = Prototypes.of(space, centres)
        if is_free:
            yield child
        else:
            held = np.zeros((len(child), len(problem.X)))
            held[child.cells, np.arange(len(problem.X))] = problem.weights
            new = np.arange(len(child))[max(len(child) - fresh, 0) :]
            yield child.linked(self._inherited(held, new, rng), rng)

    def mutants(self, mutation: Mutation | None, rng: np.random.Generator) -> Iterator[Candidate]:
        # A prototype has no shape to jolt and no other order, so it moves by a step of any size.
        if self.space.is_plain or mutation not in (mutate_tensor, mutate_order):
            yield from super().mutants(mutation, rng)
        elif mutation is mutate_order:
            yield self.nudged(int((len(self.cells) / 4) ** rng.random()) - 1)
        else:
            X, centres, at = self.space.problem.X, self.neurons.copy(), rng.integers(len(self))
            one, other = X[rng.choice(np.flatnonzero(self.cells == at), 2)]
            centres[at] += (one - other) * _FINEST_STEP ** rng.random()
            yield self.of(self.space, centres, self.clusters)

    def nudged(self, rank: int) -> Self:
        """With a rival prototype drawn just near enough to win the `rank`-th row from a border."""
        if self.n_clusters == 1:
            return self
        X, centres = self.space.problem.X, self.neurons.copy()
        rows, rivals, ratios = self._borders
        row = rows[rank % len(rows)]
        centres[rivals[row]] += (1 - 0.9999 * ratios[row]) * (X[row] - centres[rivals[row]])
        return self.of(self.space, centres, self.clusters)

    @cached_property
    def _borders(self) -> tuple[Ints, Ints, Floats]:
        """The rows from a border inward; each one's nearest rival, and the ratio of distances."""
        problem = self.space.problem
        lengths = problem.distance.checked_pairwise(problem.X, self.neurons)
        is_own = self.clusters[self.cells][:, None] == self.clusters
        own, others = (np.where(side, lengths, np.inf) for side in (is_own, ~is_own))
        ratios = (own.min(axis=1) / (others.min(axis=1) + 1e-300)).clip(max=1)
        return np.argsort(-ratios, kind="stable"), others.argmin(axis=1), ratios

    def _fitted(self, cells: Ints) -> Chromosome:
        """A neuron of the simplest order for each cell of the habitat, and its nearest row."""
        habitat = self.space.breeder.habitat
        nearest = habitat.distance.nearest(self.neurons, habitat.X)[0]
        orders = [min(habitat.orders, key=lambda order: order.n_parameters(habitat.X.shape[1]))]
        members = cells == np.arange(len(self))[:, None]
        members[np.arange(len(self)), nearest] = True
        genes: list[Any] = [
            born(habitat, habitat.weights * own, habitat.prior, orders) for own in members
        ]
        return replace(Chromosome.of(learn(habitat, genes, 0, LEAST_SHARE)), clusters=self.clusters)

    def _balls(self, counts: Floats, radius: float) -> Solution:
        return Solution.from_prototypes(self.neurons, self.space.problem.distance, counts, radius)


def _relinked(chromosome: Chromosome, at: int, rng: np.random.Generator) -> Ints:
    """Move a gene, or its whole cluster, to a cluster beside it; or set the gene apart."""
    clusters, kind = chromosome.clusters.copy(), rng.integers(3)
    own = clusters == clusters[at]
    moving = own if kind == 0 else np.arange(len(clusters)) == at
    chances = (chromosome.overlap[moving].sum(axis=0) + 1e-9) * ~own
    is_cut = own.all() or (kind == 2 and own.sum() > 1)
    clusters[at if is_cut else moving] = len(own) if is_cut else clusters[choose(chances, 1, rng)]
    return clusters
