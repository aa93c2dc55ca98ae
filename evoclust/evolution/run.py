"""One run of the messy genetic algorithm."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from deap import tools

from evoclust.arrays import Ints
from evoclust.evolution.breeding import Breeder, Crossover, Objective, clear_gain, tournament
from evoclust.evolution.checkpoint import Checkpoint, Progress, fingerprint
from evoclust.evolution.chromosome import Chromosome
from evoclust.evolution.decoding import Decoder
from evoclust.evolution.habitat import Habitat
from evoclust.evolution.repair import repair
from evoclust.parallel import thread_map
from evoclust.solution import Solution
from evoclust.strategy import Problem

if TYPE_CHECKING:
    from evoclust.evolution.messy import MessyGA

#: Evolution sees this many rows, or this many for each cluster asked for if that is more.
_NURSERY_ROWS, _ROWS_PER_CLUSTER = 4000, 50

#: Unless more clusters are asked for, a chromosome has at most so many genes, of so many rows.
MOST_GENES, _ROWS_PER_GENE = 300, 3

#: Nats a row that further neurons must gain before links with no valley to go by are trusted.
_WORTH_LINKS = 0.1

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


def _twins(one: Chromosome, other: Chromosome) -> bool:
    """Whether two individuals are one model at slightly different stages of learning."""
    orders = [sorted(str(gene.order.label) for gene in each) for each in (one, other)]
    return orders[0] == orders[1] and np.abs(one.log_density - other.log_density).mean() < 0.02


def _fittest(candidates: Iterable[Chromosome], count: int) -> list[Chromosome]:
    hall = tools.HallOfFame(count, similar=_twins)
    hall.update(tools.selBest(list(candidates), None))
    return list(hall)


class Run:
    """Founders, then generations in which the fittest of parents and offspring survive."""

    def __init__(
        self, settings: "MessyGA", problem: Problem, crossover: Crossover, fitness: Objective
    ) -> None:
        self.settings, self.problem = settings, problem
        self.began = time.perf_counter()
        self.seed = int(problem.rng.integers(2**63))
        self.interrupted = False
        least = problem.n_clusters or problem.min_clusters
        most = max(least, MOST_GENES, 2 * least)
        if not settings.links:
            most = problem.n_clusters or problem.max_clusters or most
        rng = self._rng(0)
        habitat = Habitat.of(problem, least, most)
        most = max(least, min(most, int(habitat.n_rows) // _ROWS_PER_GENE))
        habitat = replace(habitat, max_genes=most)
        self.nursery = habitat.thinned(max(_NURSERY_ROWS, _ROWS_PER_CLUSTER * least), rng)
        self.decoder = Decoder(problem, habitat, self.nursery, settings.links)
        self.breeder = Breeder(
            self.nursery,
            settings.rates,
            crossover,
            settings.crossover_rate,
            fitness,
            self._must_stop,
        )
        self.start = None if settings.init is None else self._starting_labels()[self.nursery.source]
        self.checkpoint = self._checkpoint()
        self.progress = Progress([])

    def solve(self) -> Solution:
        try:
            self._evolve()
        except KeyboardInterrupt:
            if not (self.settings.interruptible and self.progress.fame):
                raise
            self.interrupted = True
        return self._conclude()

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
            winner = self.breeder.mature(self.progress.fame[0], self._rng(1))
            self.progress.fame = _fittest([winner, *self.progress.fame], settings.hall_of_fame)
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
        return [eldest, *self._each(lambda rank: found(rank, counts[rank - 1]), range(1, size))]

    def _offspring(self, number: int) -> list[Chromosome]:
        size = self.settings.population
        parents = tournament(self.progress.population, 2 * size, self._rng(3, number))

        def breed(rank: int) -> Chromosome:
            return self.breeder.breed(
                parents[rank], parents[size + rank], self._rng(2, number, rank)
            )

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
        population = _fittest(old.population + newcomers, settings.population)
        fame = _fittest(old.fame + newcomers, settings.hall_of_fame)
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

    def _conclude(self) -> Solution:
        fame = self.progress.fame
        readings = self.decoder.readings(fame[0], polish=True)
        best = self.decoder.best(readings)
        if not self._must_stop() and (plain := self._without_links(fame[0], readings, best)):
            best = self.decoder.best(self.decoder.readings(plain, polish=True))
        if best.n_clusters >= len(fame[0]) and not self._must_stop():
            readings += self._with_one_more(fame[0])
        hall = [self.decoder.best(readings)]
        hall += [self.decoder.best(self.decoder.readings(other)) for other in fame[1:]]
        extras = {**best.extras, **({"interrupted": np.array(True)} if self.interrupted else {})}
        return replace(
            best,
            extras=extras,
            history=tuple(self.progress.history),
            alternatives=self.decoder.alternatives(readings, best),
            hall_of_fame=tuple(
                replace(solution, fitness=chromosome.fitness.values[0])
                for solution, chromosome in zip(hall, fame, strict=True)
            ),
        )

    def _without_links(
        self, winner: Chromosome, readings: list[Solution], best: Solution
    ) -> Chromosome | None:
        """A chromosome of one neuron a cluster, if the rows give links no better claim.

        That is where more clusters are asked for than the evidence parts, so that the last
        cuts fall anywhere, and where the further neurons gain little.
        """
        k = best.n_clusters
        if k >= len(winner) or min(readings, key=lambda s: s.fitness).n_clusters >= k:
            return None
        breeder = replace(self.breeder, habitat=replace(self.nursery, min_genes=k, max_genes=k))
        starts: list[int | Ints] = [best.assign(self.nursery.X), k, k]
        founders = [breeder.found(start, 1, self._rng(5, i)) for i, start in enumerate(starts)]
        plain = breeder.mature(_fittest(founders, 1)[0], self._rng(5))
        loss = plain.fitness.values[0] - winner.fitness.values[0]
        return plain if loss < _WORTH_LINKS * self.nursery.n_rows else None

    def _with_one_more(self, chromosome: Chromosome) -> list[Solution]:
        """Readings of the winner with a gene split, so that a larger k has its evidence too."""
        if len(chromosome) >= self.nursery.max_genes:
            return []
        roomier = replace(self.nursery, min_genes=len(chromosome) + 1)
        longer = repair(roomier, chromosome.genes, 5, self._rng(4), chromosome)
        return self.decoder.readings(self.breeder.evaluate(longer))[:1]

    def _rng(self, *stream: int) -> np.random.Generator:
        """A generator for one purpose, so that neither threads nor a resume change any draw."""
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=stream))

    def _must_stop(self) -> bool:
        limit = self.settings.max_time
        return self.interrupted or (limit is not None and time.perf_counter() - self.began > limit)

    def _starting_labels(self) -> Ints:
        init, problem = self.settings.init, self.problem
        if hasattr(init, "fit"):
            if not hasattr(init, "solution_"):
                raise ValueError("MessyGA: init must be labels or a fitted EvoClust")
            if init.n_features_in_ != problem.X.shape[1]:
                raise ValueError(
                    f"MessyGA: init was fitted on {init.n_features_in_} columns, "
                    f"but the table has {problem.X.shape[1]}"
                )
            costs = init.solution_.costs(init.normalise(problem.denormalise(problem.X)))
            return (costs - np.log(init.solution_.weights)[:, None]).argmin(axis=0)
        labels, n = np.asarray(init), problem.n_table_rows or len(problem.X)
        if labels.shape != (n,):
            raise ValueError(
                f"MessyGA: init needs a label for each of {n} rows, not shape {labels.shape}"
            )
        codes = pd.factorize(labels, sort=True)[0]
        if labels.dtype.kind in "if":
            codes[labels < 0] = -1
        return codes if problem.rows is None else codes[problem.rows]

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
