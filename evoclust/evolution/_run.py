"""One run of the messy genetic algorithm."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from evoclust._arrays import Ints
from evoclust._mixture.solution import Solution
from evoclust._parallel import thread_map
from evoclust._strategy import Problem
from evoclust.evolution._breeding import Breeder, clear_gain, description_length
from evoclust.evolution._checkpoint import Checkpoint, Progress, fingerprint
from evoclust.evolution._chromosome import Chromosome
from evoclust.evolution._conclusion import conclude
from evoclust.evolution._crossover import cut_and_splice
from evoclust.evolution._decoding import Decoder
from evoclust.evolution._habitat import Habitat
from evoclust.evolution._mutation import merge, mutate_order
from evoclust.evolution._seeding import born
from evoclust.evolution._selection import fittest, tournament
from evoclust.neurons import BUILT_IN, Ball

if TYPE_CHECKING:
    from evoclust.evolution._messy import MessyGA

#: Evolution sees this many rows, or this many for each cluster asked for if that is more.
_NURSERY_ROWS, _ROWS_PER_CLUSTER = 4000, 50

#: Unless more clusters are asked for, a chromosome has at most so many genes, of so many rows.
_MOST_GENES, _ROWS_PER_GENE = 300, 3

#: Each individual holds a float for every row and gene, and the rows grow with the genes.
MOST_CLUSTERS = 1000

#: Below this many products per learning step and neuron, threads only contend for Python.
_WORK_FOR_THREADS = 100_000

#: Settings that change where a run stops or what it tells, but not its course.
_NOT_OF_THE_COURSE = ("generations", "max_time", "callback", "checkpoint", "interruptible", "init")


@dataclass(frozen=True)
class Generation:
    """What a callback is shown.

    Attributes
    ----------
    number : int
        0 for the founders.
    population : tuple of Chromosome
        Fittest first.
    record : dict
        This generation's row of `EvoClust.history_`.
    """

    number: int
    population: tuple[Chromosome, ...]
    record: dict[str, Any]
    _decoder: Decoder

    @property
    def best_fitness(self) -> float:
        return self.population[0].fitness.values[0]

    @cached_property
    def model(self) -> Any:
        """The fittest individual as a fitted estimator."""
        solution = self._decoder.best(self._decoder.readings(self.population[0]))
        return (self._decoder.problem.as_model or (lambda same: same))(solution)


def require_within_limit(problem: Problem) -> None:
    if (asked := problem.n_clusters or problem.min_clusters) > MOST_CLUSTERS:
        raise ValueError(
            f"evolution finds at most {MOST_CLUSTERS} clusters, not {asked}; "
            "strategy='kmeans' makes more"
        )


def _try_orders(habitat: Habitat) -> None:
    """Refuse an order that cannot compete, or evolution would just never choose it."""
    for order in habitat.orders:
        if not (order.is_density or isinstance(order, Ball)):
            raise ValueError(f"{type(order).__name__} is not a density, so it cannot be evolved")
        if type(order) in BUILT_IN.values():
            continue
        if gene := born(habitat, habitat.weights, habitat.prior, [order]):
            order.checked_cost(habitat.X, gene.tensor)


class Run:
    """Founders, then generations in which the fittest of parents and offspring survive."""

    def __init__(self, settings: "MessyGA", problem: Problem, start: Ints | None) -> None:
        require_within_limit(problem)
        self.settings, self.problem = settings, problem
        self.began = time.perf_counter()
        self.seed = int(problem.rng.integers(2**63))
        self.interrupted = False
        least = problem.n_clusters or problem.min_clusters
        most = max(_MOST_GENES, 2 * least, min(problem.max_clusters or 0, MOST_CLUSTERS))
        if not settings.links:
            most = min(problem.n_clusters or problem.max_clusters or most, most)
        rng = self._rng(0)
        habitat = Habitat.of(problem, least, most)
        most = max(least, min(most, int(habitat.n_rows) // _ROWS_PER_GENE))
        habitat = replace(habitat, max_genes=most)
        self.nursery = habitat.thinned(max(_NURSERY_ROWS, _ROWS_PER_CLUSTER * least), rng)
        _try_orders(self.nursery)
        self.decoder = Decoder(problem, habitat, self.nursery, settings.links)
        crossover = settings.crossover or cut_and_splice
        fitness = settings.fitness or description_length
        self.breeder = Breeder(
            self.nursery,
            settings.rates,
            crossover,
            settings.crossover_rate,
            fitness,
            self._must_stop,
        )
        self.start = None if start is None else start[self.nursery.source]
        self.checkpoint = self._checkpoint()
        self.progress = Progress([])

    def solve(self) -> Solution:
        try:
            self._evolve()
        except KeyboardInterrupt:
            if not (self.settings.interruptible and self.progress.fame):
                raise
            self.interrupted = True
        solution = conclude(self.progress.fame, self.decoder, self.breeder, self._rng(4))
        extras = (
            dict(solution.extras, interrupted=np.array(True))
            if self.interrupted
            else solution.extras
        )
        return replace(solution, extras=extras, history=tuple(self.progress.history))

    def _evolve(self) -> None:
        settings = self.settings
        if saved := self.checkpoint and self.checkpoint.read():
            self.progress = saved
        elif self._advance(self._founders()):
            return
        while (
            (number := len(self.progress.history)) <= settings.generations
            and self.progress.stagnant < (settings.patience or np.inf)
            and not self._must_stop()
        ):
            if self._advance(self._offspring(number)):
                return
        if not self._must_stop():
            winner = self.breeder.mature(self.progress.fame[0], self._rng(1), mutate_order, merge)
            self.progress.fame = fittest([winner, *self.progress.fame], settings.hall_of_fame)
            self.progress.history[-1].update(
                best_fitness=winner.fitness.values[0], n_neurons=len(winner)
            )

    def _founders(self) -> list[Chromosome]:
        size = self.settings.population

        def found(rank: int, seeds: int) -> Chromosome:
            start = seeds if self.start is None else self.start
            return self.breeder.found(start, rank, self._rng(2, 0, rank))

        eldest = found(0, self.breeder.seed_counts(size, None)[0])
        self.progress.fame = [eldest]  # something to return on Ctrl-C
        counts = self.breeder.seed_counts(size, eldest)
        founders = [eldest, *self._each(lambda rank: found(rank, counts[rank - 1]), range(1, size))]
        # Orders would otherwise settle one gene at a time, over many generations.
        best = max(range(len(founders)), key=lambda rank: founders[rank].fitness)
        founders[best] = self.breeder.mature(founders[best], self._rng(5), mutate_order)
        return founders

    def _offspring(self, number: int) -> list[Chromosome]:
        size = self.settings.population
        parents = tournament(self.progress.population, 2 * size, self._rng(3, number))

        def breed(rank: int) -> Chromosome:
            rng = self._rng(2, number, rank)
            return self.breeder.breed(parents[rank], parents[size + rank], rng)

        return self._each(breed, range(size))

    def _each(self, make: Callable[[int], Chromosome], ranks: Sequence[int]) -> list[Chromosome]:
        """The individuals of these ranks, or as many as there is time for."""
        n, d = self.nursery.X.shape
        n_jobs = self.problem.n_jobs if n * d * d >= _WORK_FOR_THREADS else 1
        made = thread_map(lambda rank: None if self._must_stop() else make(rank), ranks, n_jobs)
        return [each for each in made if each is not None]

    def _advance(self, newcomers: list[Chromosome]) -> bool:
        """Select the next population and record it; return whether the callback says stop."""
        old, settings = self.progress, self.settings
        population = fittest(old.population + newcomers, settings.population)
        fame = fittest(old.fame + newcomers, settings.hall_of_fame)
        gained = not old.population or clear_gain(old.population[0], population[0])
        record = {
            "generation": len(old.history),
            "best_fitness": population[0].fitness.values[0],
            "mean_fitness": float(np.mean([each.fitness.values[0] for each in population])),
            "n_neurons": len(population[0]),
            "seconds": time.perf_counter() - self.began,
        }
        self.progress = Progress(
            population, fame, [*old.history, record], 0 if gained else old.stagnant + 1
        )
        # A generation that was cut short is not the one that an unbroken run would have.
        if self.checkpoint and not self._must_stop():
            self.checkpoint.write(self.progress)
        self.problem.report(record)
        generation = Generation(len(old.history), tuple(population), record, self.decoder)
        return bool(settings.callback and settings.callback(generation))

    def _rng(self, *stream: int) -> np.random.Generator:
        """A generator for one purpose, so that neither threads nor a resume change any draw."""
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=stream))

    def _must_stop(self) -> bool:
        limit = self.settings.max_time
        return self.interrupted or (limit is not None and time.perf_counter() - self.began > limit)

    def _checkpoint(self) -> Checkpoint | None:
        if self.settings.checkpoint is None:
            return None
        problem, habitat = self.problem, self.nursery
        course = {
            k: v
            for k, v in self.settings.get_params(deep=False).items()
            if k not in _NOT_OF_THE_COURSE
        }
        limits = [problem.n_clusters, problem.min_clusters, problem.max_clusters]
        settings = fingerprint(
            [course, limits, self.seed, habitat.distance, habitat.orders, self.start]
        )
        data = fingerprint([habitat.X, habitat.weights, habitat.units])
        return Checkpoint(self.settings.checkpoint, habitat, data, settings)
