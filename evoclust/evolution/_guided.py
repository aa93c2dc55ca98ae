"""One run of the messy genetic algorithm under must-links, cannot-links or known labels."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy

from evoclust._arrays import Floats, Ints
from evoclust._mixture.genes import Gene
from evoclust._mixture.learning import Mixture, learn
from evoclust._mixture.solution import Solution
from evoclust._sampling import kmeans_plusplus
from evoclust.evolution._breeding import clear_gain
from evoclust.evolution._candidates import Candidate, Densities, Space
from evoclust.evolution._guidance import Guide
from evoclust.evolution._optimising import Optimiser
from evoclust.evolution._repair import repair
from evoclust.evolution._seeding import born
from evoclust.neurons._directional import directions

#: A nat against the constraints counts as this many of description length, since neurons that fit
#: the rows ill gain whole nats a row from what is beside the point. And a constrained row speaks
#: for its share of the table, up to so many rows.
_WEIGHT, _MOST_SPOKEN_FOR = 6.0, 10.0

#: Neurons learn from at most about this many constrained rows.
_MOST_KNOWN = 4000

#: Rounds of learning for a founder, and for an offspring.
_FIRST_ROUNDS, _ROUNDS = 5, 2

#: Mixtures vote at this temperature, and the winner then learns from them for so many steps.
_MILD, _LAST_STEPS = 2.0, 4


@dataclass(frozen=True)
class _Space(Space):
    guide: Guide


class Guided(Densities):
    """A mixture that learns under the constraints."""

    space: _Space

    @classmethod
    def of(cls, space: _Space, mixture: Any, rounds: int, clusters: Ints | None = None) -> Self:
        """After so many rounds of learning; by default linked as the constraints vote."""
        guide, linker = space.guide, space.breeder.linker
        if clusters is None and linker:
            clusters = guide.voted(mixture, linker.borders(mixture), space.least, space.most)
        clusters = np.arange(len(mixture)) if clusters is None else clusters
        return cls(space, guide.taught(mixture, clusters, rounds), clusters)

    @cached_property
    def foretold(self) -> tuple[Floats, float]:
        """Beliefs about the constrained rows, and the nats against the constraints."""
        return self.space.guide.cross_fitted(self.neurons, self.clusters)

    def with_genes(
        self, genes: Sequence[Gene], fresh: int, rng: np.random.Generator
    ) -> Iterator[Candidate]:
        child = repair(self.space.breeder.habitat, genes, 1, rng, self.neurons)
        yield self.of(self.space, child, _ROUNDS)

    def linked(self, clusters: Ints, rng: np.random.Generator) -> Self:
        return self.of(self.space, self.neurons, _ROUNDS, super().linked(clusters, rng).clusters)


class GuidedOptimiser(Optimiser):
    """Fitness is description length, and how ill the neurons foretell the constraints."""

    space: _Space
    kind, trials = Guided, 4  # each trial learns for longer

    def solve(self) -> Solution:
        solution, best = super().solve(), self.evolution.hall_of_fame[0]
        if self.interrupted:
            return solution
        agreed = self._judged(self._consensus(best))
        if agreed.fitness.values[0] < np.inf and agreed.n_clusters == best.n_clusters:
            kept = ("history", "alternatives", "hall_of_fame")
            solution = replace(self._answer(agreed), **{n: getattr(solution, n) for n in kept})
        fittest = sorted(self.founders, key=lambda each: each.fitness.values)
        others = tuple(each.solution for each in fittest[: len(fittest) // 2 + 1])
        return replace(solution, replicates=others)

    @cached_property
    def founders(self) -> list[Any]:
        """They also vote on the answer, so a run that is resumed makes them again."""
        return super()._populate()

    @property
    def _weight(self) -> float:
        guide = self.space.guide
        return _WEIGHT * min(guide.habitat.n_rows / len(guide.constraints.rows), _MOST_SPOKEN_FOR)

    @property
    def _noise(self) -> float:
        """How far fitness turns on which rows happen to be constrained."""
        return self._weight * len(self.space.guide.constraints.rows) ** 0.5 / 2

    def _populate(self) -> list[Candidate]:
        return self.founders

    def _bound(self, objective: Any) -> Callable[[Any], float]:
        length = super()._bound("description_length")

        def fitness(each: Guided) -> float:
            # Must-links alone are best foretold by one cluster, and cannot-links by very many. So
            # only what is foretold beyond chance counts, and k stays unless that is beyond noise.
            beliefs, nats = each.foretold
            chances = np.log(np.broadcast_to(beliefs.mean(axis=0) + 1e-100, beliefs.shape))
            by_chance = self.space.guide.constraints.propagate(chances)[1]
            departure = abs(each.n_clusters - self.usual.evolution.population[0].n_clusters)
            return length(each) + self._weight * (nats - by_chance) + self._noise / 2 * departure

        return fitness

    def _improves(self, *_: Candidate) -> bool:
        """Progress is worth a nat of the constraints, and more than further learning would give."""
        best = self.evolution.hall_of_fame[0]
        return clear_gain(self.before[0, 0] - best.fitness.values[0] - self._weight, best.neurons)

    def _space(self) -> _Space:
        space, problem = super()._space(), self.problem
        assert problem.constraints is not None
        known, breeder = problem.constraints.thinned(_MOST_KNOWN, self._rng(3)), space.breeder
        if problem.distance.is_angular:
            known = replace(known, X=directions(known.X))
        if breeder.linker:  # the founders that it has heard knew nothing of the constraints
            breeder = replace(breeder, linker=replace(breeder.linker, witnesses=()))
        source = breeder.habitat.source
        places = source if problem.rows is None else problem.rows[source]
        guide = Guide.of(known, breeder.habitat, places)
        return _Space(**vars(replace(space, breeder=breeder)), guide=guide)

    def _founders(self) -> Iterator[Candidate]:
        """The usual ones, relinked or not; then new ones with one neuron for each cluster."""
        rng, counts = self._rng(0), []
        for usual in self.usual.evolution.population:
            yield (founder := Guided.of(self.space, usual, _FIRST_ROUNDS))
            counts.append(int(founder.clusters.max()) + 1)
            pieces = set(zip(founder.clusters, usual.clusters, strict=True))
            if len(pieces) > min(usual.n_clusters, counts[-1]):
                yield Guided.of(self.space, usual, _FIRST_ROUNDS, usual.clusters)
        for rank in range(self.settings.population if self.start is None else 0):
            k = min(counts[rank % len(counts)] + (rank + 1) // 2, self.most)
            if mixture := self._seeded(k, rank, rng):
                yield Guided.of(self.space, mixture, _FIRST_ROUNDS, np.arange(len(mixture)))

    def _seeded(self, k: int, rank: int, rng: np.random.Generator) -> Mixture | None:
        """Neurons on the known classes, if there are such, and the others on random cells.

        Rows of unknown class are first divided by the simplest order, which cannot cling to them.
        """
        guide = self.space.guide
        joint, known, X = guide.joint, guide.constraints, np.ascontiguousarray(guide.joint.X)
        seeds = X[kmeans_plusplus(X, joint.damped_weights, k, joint.distance, rng)]
        cells = joint.distance.nearest(X, seeds)[0]
        members = [cells == cell for cell in range(k)]
        classes = known.clique[:k]
        if has_classes := np.isin(known.groups, classes).mean() > 0.5:
            groups = np.r_[np.full(guide.first, -1), known.groups]
            members[: len(classes)] = [groups == group for group in classes]
        simplest = min(joint.orders, key=lambda order: order.n_parameters(X.shape[1]))
        order = joint.first_order if has_classes and rank % 2 == 0 else simplest
        found = [born(joint, joint.weights * rows, joint.prior, [order]) for rows in members]
        if len(genes := [gene._replace(share=1 / k) for gene in found if gene]) < k:
            return None
        mixture = learn(joint, genes, 0)
        if order is joint.first_order:
            return mixture
        mixture = guide.taught(mixture, np.arange(k), _FIRST_ROUNDS // 2 + 1)
        pairs = zip(mixture.claims, mixture, strict=True)
        genes = [born(guide.habitat, claims, mixture.prior) or gene for claims, gene in pairs]
        return learn(joint, genes, 0, mixture.background, mixture.prior)

    def _consensus(self, best: Guided) -> Guided:
        """The fittest, refitted to what it and the founders say of each row.

        A few constraints cannot tell which of several mixtures is right, and the fittest has
        been bred to suit them. So each has a say, by how near it comes within their noise.
        """
        guide, beliefs = self.space.guide, best.foretold[0]
        own = guide.chances(best.neurons, best.clusters, _MILD)
        votes = own.copy()
        for each in self.founders:
            if each.clusters.max() == best.clusters.max():
                theirs = guide.chances(each.neurons, each.clusters, _MILD)
                say = np.exp(min(best.fitness.values[0] - each.fitness.values[0], 0) / self._noise)
                matched = scipy.optimize.linear_sum_assignment(own.T @ theirs, maximize=True)[1]
                votes += say * theirs[:, matched]
        votes[guide.first :] = beliefs
        targets = np.eye(votes.shape[1])[votes.argmax(axis=1)]
        mixture = guide.fitted(best.neurons, best.clusters, targets, _LAST_STEPS)
        return Guided.of(self.space, mixture, 0, best.clusters)
