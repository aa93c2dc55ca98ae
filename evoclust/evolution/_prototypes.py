"""The individual whose rows each join the nearest centre."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from evoclust._arrays import Floats, Ints
from evoclust._mixture.condensing import spread
from evoclust._mixture.em import LEAST_SHARE
from evoclust._mixture.genes import Gene
from evoclust._mixture.learning import learn
from evoclust._mixture.solution import Solution
from evoclust.distances import Minkowski
from evoclust.evolution._candidates import Candidate, Space
from evoclust.evolution._chromosome import Chromosome
from evoclust.evolution._kmeans import learned
from evoclust.evolution._mutation import Mutation, mutate_order, mutate_tensor
from evoclust.evolution._seeding import born
from evoclust.neurons._directional import directions

#: A prototype is jolted by from this share to the whole of the step between two of its rows.
_FINEST_STEP = 0.05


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
