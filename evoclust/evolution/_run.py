"""One run of the messy genetic algorithm."""

import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING

import numpy as np
from deap import base, tools
from sklearn.exceptions import ConvergenceWarning

from evoclust._arrays import Ints
from evoclust._mixture.solution import Solution
from evoclust._parallel import thread_map
from evoclust._strategy import Problem
from evoclust.compiling import interruptions
from evoclust.evolution._breeding import Breeder, clear_gain
from evoclust.evolution._checkpoint import Checkpoint, State
from evoclust.evolution._chromosome import Chromosome, are_alike
from evoclust.evolution._crossover import cut_and_splice
from evoclust.evolution._decoding import alternatives, as_answer, as_solution, by_group, on_all_rows
from evoclust.evolution._generation import Generation
from evoclust.evolution._habitat import Habitat, survey
from evoclust.evolution._limits import MOST_CLUSTERS, try_orders, whole_habitat
from evoclust.evolution._linking import Linker
from evoclust.evolution._loop import Evolution, tournament
from evoclust.evolution._repair import repair
from evoclust.evolution._segments import Segmenter, is_unscripted, wants_segments

if TYPE_CHECKING:
    from evoclust.evolution._messy import MessyGA

#: Evolution sees this many rows, or this many for each cluster if that is much more.
_SAMPLE_ROWS, _ROWS_PER_CLUSTER = 4000, 50

#: With fewer cells than the first, threads only contend for Python. So they do with fewer
#: products in a neuron's step than the second, if an order is written in Python.
_COMPILED_WORK, _PYTHON_WORK = 1500, 100_000


class Run:
    """Founders, then generations in which the fittest of parents and offspring survive."""

    def __init__(
        self,
        settings: MessyGA,
        problem: Problem,
        start: Ints | None,
        whole: Habitat | None = None,
    ) -> None:
        self.settings, self.problem, self.start = settings, problem, start
        self.began, self.interrupted = time.perf_counter(), False
        self.seed = int(problem.rng.integers(2**63))
        self.least = problem.n_clusters or problem.min_clusters
        self.most = problem.n_clusters or problem.max_clusters or MOST_CLUSTERS
        self.whole = whole or whole_habitat(settings, problem)
        self._settle(self._sample_size())
        try_orders(self.habitat)
        self.founders: list[Chromosome] = []
        toolbox = base.Toolbox()
        toolbox.register("populate", self._populate)
        toolbox.register("select", self._select)
        toolbox.register("vary", self._vary)
        toolbox.register("evaluate", lambda each: self.breeder.evaluate(each))
        toolbox.register("survive", lambda old, new: self._fittest(old + new))
        toolbox.register("improves", self._improves)
        self.evolution = Evolution(toolbox, tools.HallOfFame(settings.hall_of_fame, self._alike))

    def solve(self) -> Solution:
        try:
            with interruptions():
                self._evolve()
        except KeyboardInterrupt:
            if not (self.settings.interruptible and self.founders):
                raise
            self.interrupted = True
        hall, problem = (
            list(self.evolution.hall_of_fame) or self._fittest(self.founders),
            self.problem,
        )
        fitness = hall[0].fitness.values[0]
        others = self._alternatives(hall[0])
        others += by_group(self.whole, problem.max_clusters or MOST_CLUSTERS, fitness)
        fame = tuple(map(self._answer, hall))
        flags = {"interrupted": self.interrupted, "segments": isinstance(self.breeder, Segmenter)}
        best = replace(
            fame[0],
            extras={name: np.array(True) for name, holds in flags.items() if holds},
            history=tuple(self.evolution.logbook),
            alternatives=tuple(sorted(others, key=lambda other: other.fitness)),
            hall_of_fame=fame,
            replicates=tuple(as_solution(each, self.habitat) for each in self.founders),
        )
        if self.habitat is not self.whole:
            best = on_all_rows(best, len(self.habitat.X), self.whole, self.most, problem.n_jobs)
        if max(len(hall[0]), best.n_clusters) >= MOST_CLUSTERS > self.least:
            warnings.warn(
                f"evolution stopped at its limit of {MOST_CLUSTERS} neurons, so the rows may hold "
                "more clusters than were found; strategy='kmeans' makes more",
                ConvergenceWarning,
                stacklevel=2,
            )
        return best

    def _evolve(self) -> None:
        settings, evolution, checkpoint = self.settings, self.evolution, None
        if settings.checkpoint is not None:
            identity = settings, self.problem, self.seed, self.whole, self.start
            checkpoint = Checkpoint(settings.checkpoint, *identity)
            if state := checkpoint.read(self._settle):
                self._resume(state)
        for record in evolution.run(settings.generations, settings.patience):
            population, seconds = evolution.population, time.perf_counter() - self.began
            record.update(n_neurons=len(population[0]), seconds=seconds)
            if isinstance(self.breeder, Segmenter):
                record.update(segments=True)
            # A generation that was cut short is not the one that an unbroken run would have.
            if checkpoint and not self._must_stop():
                groups = population, list(evolution.hall_of_fame), self.founders
                checkpoint.write(
                    State(*groups, list(evolution.logbook), evolution.stagnant), self.size
                )
            self.problem.report(record)
            solve = partial(self._answer, population[0])
            generation = Generation(record["generation"], tuple(population), record, solve)
            if (settings.callback and settings.callback(generation)) or self._must_stop():
                return
        evolution.admit(self._fittest([self._climbed(evolution.hall_of_fame[0])]))
        best = evolution.hall_of_fame[0]
        evolution.logbook[-1].update(best_fitness=best.fitness.values[0], n_neurons=len(best))

    def _answer(self, chromosome: Chromosome) -> Solution:
        return as_answer(chromosome, self.habitat)

    def _climbed(self, best: Chromosome) -> Chromosome:
        return self.breeder.link(self.breeder.for_line_of(best).climb(best, self._rng(1)), best)

    def _alternatives(self, best: Chromosome) -> list[Solution]:
        return alternatives(best, self.breeder, self.problem, self._rng(4))

    def _sample_size(self) -> int:
        return max(_SAMPLE_ROWS, _ROWS_PER_CLUSTER * self.least)

    def _settle(self, size: int | None = None) -> Habitat:
        """Evolve on a sample of so many rows; by default on the same as before."""
        if size is not None:
            settings, self.size = self.settings, size
            self.habitat = self.whole.thinned(size, self._rng(0))
            self.breeder = Breeder(
                self.habitat,
                settings.rates,
                settings.crossover or cut_and_splice,
                settings.crossover_rate,
                Linker(self.habitat, self.least, self.most) if settings.links else None,
                self._must_stop,
            )
        return self.habitat

    def _populate(self) -> list[Chromosome]:
        size, start = self.settings.population, self.start
        start = None if start is None else start[self.habitat.source]

        def found(breeder: Breeder, labels: Ints | None, rank: int) -> Chromosome:
            return breeder.exact(breeder.found(labels, rank, self._rng(2, 0, rank)))

        survey(self.habitat, self.problem.n_jobs)
        self._found(partial(found, self.breeder, start), size)
        best = min(self.founders, key=attrgetter("description_length"))
        if start is None and (scout := self.breeder.scout(best, self._rng(9))):
            finer = replace(self.breeder, least_seeds=2 * len(scout))
            again = self._each(partial(found, finer, None), range(2 * size, 3 * size - 1))
            self.founders = self._with_links([scout, *again])
        eldest = self.founders[0]
        linker, is_free = self.breeder.linker, start is None and is_unscripted(self.settings)
        if is_free and wants_segments(self.breeder, self.founders, self.problem):
            return self._segments()
        if linker and any(linker.is_forced(linker.borders(each)) for each in self.founders):
            plain = self.breeder.with_genes(self.least, self.least)
            starts = [linker.labels(eldest), *[start] * (size - 1)]
            others = self._each(lambda at: found(plain, starts[at], size + at), range(size))
            self.founders += self._with_links(others)
        self.founders = sorted(self.founders, key=self.breeder.evaluate)[:size]
        needed = _ROWS_PER_CLUSTER * len(self.founders[0])
        if 2 * self.size < min(needed, len(self.whole.X)) and not self._must_stop():
            self._migrate(needed)
        self._hear_founders()
        return [self.breeder.link(founder) for founder in self.founders]

    def _segments(self) -> list[Chromosome]:
        """Founders of another line, on all the rows, as the first found no natural groups."""
        k = max(self.least, 2)
        if k < self.most:
            k = Segmenter.of(self.breeder, self.problem, k).elbow(k, self.most, self._rng(6))
        self.founders = []
        self._settle(len(self.whole.X))
        self.breeder = breeder = Segmenter.of(self.breeder, self.problem, k)

        self._found(lambda at: breeder.found(None, at, self._rng(6, at)), self.settings.population)
        return self.founders

    def _migrate(self, size: int) -> None:
        """Move the founders to a larger sample, as they have too few rows for each gene."""
        earlier, self.founders = self.founders, []
        self._settle(size)

        def moved(rank: int) -> Chromosome:
            rng, breeder = self._rng(5, rank), self.breeder
            start = replace(earlier[rank], prior=self.habitat.prior)
            return breeder.exact(
                breeder.climb(repair(self.habitat, start.genes, 3, rng, start), rng)
            )

        survey(self.habitat, self.problem.n_jobs)
        self._found(moved, len(earlier))

    def _found(self, make: Callable[[int], Chromosome], count: int) -> None:
        """Make and link the founders: one at least, and on Ctrl-C those that are ready."""

        def made(rank: int) -> Chromosome | None:
            if rank and self._must_stop():
                return None
            self.founders.append(founder := make(rank))
            return founder

        try:
            with interruptions():
                found = filter(None, thread_map(made, range(count), self._n_jobs))
                self.founders = self._with_links(list(found))
        except KeyboardInterrupt:
            if self.settings.interruptible:
                self.founders = self._with_links(self.founders)
            raise

    def _with_links(self, founders: list[Chromosome]) -> list[Chromosome]:
        """Each linked by its own evidence, which is weighed once for all that are alike."""
        if (linker := self.breeder.linker) is None:
            return founders
        firsts = [
            each
            for at, each in enumerate(founders)
            if not any(are_alike(each, o) for o in founders[:at])
        ]
        known = thread_map(linker.link, firsts, self._n_jobs)
        linked = dict(zip(firsts, known, strict=True))
        return [
            linked.get(each) or linker.link(replace(each, borders=linker.borders(each, known)))
            for each in founders
        ]

    @property
    def _n_jobs(self) -> int:
        (n, d), family = (
            self.habitat.X.shape,
            self.habitat.family(self.habitat.orders, self.habitat.prior),
        )
        pays = n * d >= _COMPILED_WORK if family.is_compiled else n * d * d >= _PYTHON_WORK
        return self.problem.n_jobs if pays else 1

    def _hear_founders(self) -> None:
        """Make the founders' clusters the witnesses that all links are held to."""
        if linker := self.breeder.linker:
            self.breeder = replace(self.breeder, linker=linker.hearing(self.founders))

    def _resume(self, state: State) -> None:
        if "segments" in state.history[0]:
            self.breeder = Segmenter.of(self.breeder, self.problem, len(state.population[0]))
        evolution = self.evolution
        self.founders = state.founders or [self.breeder.link(each) for each in state.population]
        self._hear_founders()

        def restored(each: Chromosome) -> Chromosome:
            return each if state.founders else self.breeder.link(each)

        evolution.population = self._fittest(list(map(restored, state.population)))
        evolution.admit(self._fittest(list(map(restored, state.fame)), len(state.fame)))
        evolution.logbook.extend(state.history)
        evolution.stagnant = state.stagnant

    def _select(self, population: list[Chromosome], number: int) -> list[Chromosome]:
        return tournament(population, 2 * self.settings.population, self._rng(3, number))

    def _vary(self, parents: list[Chromosome], number: int) -> list[Chromosome]:
        groups = self.evolution.population, self.evolution.hall_of_fame
        sizes = self.settings.population, self.settings.hall_of_fame
        is_full = tuple(map(len, groups)) == sizes
        bar = max(group[-1].fitness.values[0] for group in groups) if is_full else np.inf
        breeder = replace(self.breeder, rivals=groups[0], bar=bar)

        def breed(rank: int) -> Chromosome:
            mother, father = parents[2 * rank : 2 * rank + 2]
            rng = self._rng(2, number, rank)
            return breeder.for_line_of(mother).breed(mother, father, rng)

        return self._each(breed, range(len(parents) // 2))

    def _fittest(self, candidates: list[Chromosome], count: int = 0) -> list[Chromosome]:
        """A population of the fittest that differ from each other, fittest first."""
        for each in candidates:
            if not each.fitness.valid:
                each.fitness.values = (self.breeder.evaluate(each),)
        hall = tools.HallOfFame(count or self.settings.population, self._alike)
        hall.update(tools.selBest(candidates, len(candidates)))
        return list(hall)

    def _each(self, make: Callable[[int], Chromosome], ranks: Sequence[int]) -> list[Chromosome]:
        """The individuals of these ranks, or as many as there is time for."""
        n_jobs = self._n_jobs
        made = thread_map(lambda rank: None if self._must_stop() else make(rank), ranks, n_jobs)
        return [each for each in made if each is not None]

    def _rng(self, *stream: int) -> np.random.Generator:
        """A generator for one purpose, so that neither threads nor a resume change any draw."""
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=stream))

    def _must_stop(self) -> bool:
        limit = self.settings.max_time
        return self.interrupted or (limit is not None and time.perf_counter() - self.began > limit)

    def _improves(self, before: Chromosome, after: Chromosome) -> bool:
        return clear_gain(before.fitness.values[0] - after.fitness.values[0], before)

    def _alike(self, one: Chromosome, other: Chromosome) -> bool:
        return one.n_clusters == other.n_clusters and are_alike(one, other)
