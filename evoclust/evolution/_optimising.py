"""One run of the messy genetic algorithm for the user's own objective, or for several."""

import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from hashlib import blake2b
from typing import TYPE_CHECKING, Any

import numpy as np
from deap import base, tools
from sklearn.exceptions import ConvergenceWarning

from evoclust._arrays import Floats, Ints
from evoclust._mixture.solution import Solution
from evoclust._sampling import choose
from evoclust._strategy import Problem
from evoclust.compiling import interruptions
from evoclust.evolution._candidates import Candidate, Densities, Space
from evoclust.evolution._checkpoint import Checkpoint, State
from evoclust.evolution._chromosome import Chromosome
from evoclust.evolution._decoding import MOST_ALTERNATIVES, on_all_rows
from evoclust.evolution._directions import in_geometry
from evoclust.evolution._founders import EVERY_K, levels, scattered, started, sweep
from evoclust.evolution._generation import Generation
from evoclust.evolution._graph_run import run_for
from evoclust.evolution._limits import MOST_CLUSTERS
from evoclust.evolution._loop import Evolution, tournament
from evoclust.evolution._mutation import mutate_order, sprout
from evoclust.evolution._objectives import bind
from evoclust.evolution._pareto import Front, crowded_tournament, knee
from evoclust.evolution._prototypes import Prototypes
from evoclust.evolution._run import Run
from evoclust.neurons import Ball

if TYPE_CHECKING:
    from evoclust.evolution._messy import MessyGA

#: The rate at which a gene's link mutates.
_LINK_RATE = 0.3

#: So many rows beside a border are tried on its other side, to polish the answer.
_BORDER_ROWS = 16

#: A gain is progress if it is this share of all that has been gained, or of the front's extent.
_PROGRESS = 0.01


class Optimiser:
    """Founders of both kinds, then generations in which the objectives judge every mutation."""

    #: The class of a mixture, and how many mutations are tried on each offspring.
    kind: type[Densities] = Densities
    trials = 16

    def __init__(self, settings: MessyGA, problem: Problem, start: Ints | None) -> None:
        self.settings, self.problem, self.start = settings, problem, start
        self.began, self.interrupted = time.perf_counter(), False
        self.least = problem.n_clusters or problem.min_clusters
        usual = max(EVERY_K, round(len(problem.X) ** 0.5), 2 * self.least)
        self.swept = min(problem.n_clusters or problem.max_clusters or usual, MOST_CLUSTERS)
        self.most = (
            problem.n_clusters
            or problem.max_clusters
            or (usual if settings.objectives else MOST_CLUSTERS)
        )
        on_sphere, self.lift = in_geometry(problem)
        self.has_balls = any(isinstance(order, Ball) for order in problem.orders)
        # No mixture and no link can lower a sum of squares below that of the best prototypes.
        self.is_plain = self.has_balls and settings.objectives == ["sse"]
        self.usual = (Run if self.is_plain else run_for)(settings.for_founders(), on_sphere, start)
        self.objectives = [self._bound(each) for each in settings.objectives or [None]]
        # `fitness` sees neurons, and with categories those that stand for prototypes differ.
        self.has_balls &= not (settings.fitness and self.usual.whole.levels)
        self.elite: dict[int, Candidate] = {}
        self.tried: list[Candidate] = []
        self.is_pareto = len(self.objectives) > 1
        toolbox = base.Toolbox()
        toolbox.register("populate", self._populate)
        toolbox.register("select", self._select)
        toolbox.register("vary", self._vary)
        toolbox.register("survive", self._survive)
        toolbox.register("improves", self._improves)
        hall = (
            Front() if settings.has_front else tools.HallOfFame(settings.hall_of_fame, self._alike)
        )
        self.evolution = Evolution(toolbox, hall)

    def solve(self) -> Solution:
        evolution = self.evolution
        try:
            with interruptions():
                self._evolve()
        except KeyboardInterrupt:
            if not (self.settings.interruptible and self.elite):
                raise
            self.interrupted = True
            evolution.admit([*self.tried, *self.elite.values()])
        if not (hall := list(filter(_is_viable, evolution.hall_of_fame))):
            raise ValueError(
                f"MessyGA: {'fitness' if self.settings.fitness else 'objective'} returned NaN or "
                "infinity for every chromosome whose clusters were of the number and size allowed"
            )
        best = knee(hall, self.elite.values())
        others = [each for k, each in self.elite.items() if k != best.n_clusters]
        others.sort(key=lambda other: abs(other.n_clusters - best.n_clusters))
        answer = self._answer(best)
        solution = replace(
            answer,
            extras={
                **answer.extras,
                **({"interrupted": np.array(True)} if self.interrupted else {}),
            },
            history=tuple(evolution.logbook),
            alternatives=tuple(map(self._answer, others[:MOST_ALTERNATIVES])),
            hall_of_fame=tuple(map(self._answer, hall)),
        )
        problem, usual = self.problem, self.usual
        is_capped = best.n_clusters == self.most and not self.is_pareto
        if is_capped and not (problem.n_clusters or problem.max_clusters):
            warnings.warn(
                f"the objective still wanted more clusters at {self.most}, the most that are "
                "tried on so many rows: give n_clusters or max_clusters",
                ConvergenceWarning,
                stacklevel=2,
            )
        is_sampled = usual.habitat is not usual.whole and not problem.distance.is_angular
        if self.settings.fitness and isinstance(best, Densities) and is_sampled:
            return on_all_rows(solution, len(usual.habitat.X), usual.whole, self.most)
        return solution

    def _evolve(self) -> None:
        settings, evolution, usual, checkpoint = self.settings, self.evolution, self.usual, None
        self.space = self._space()
        if settings.checkpoint is not None:
            identity = settings, usual.problem, usual.seed, usual.whole, self.start
            checkpoint = Checkpoint(settings.checkpoint, *identity)
            if state := checkpoint.read(lambda size: usual.habitat):
                self._resume(state)
        for record in evolution.run(settings.generations, settings.patience):
            hall, population = list(evolution.hall_of_fame), evolution.population
            best = knee(hall, self.elite.values())
            record.update(n_neurons=len(best), seconds=time.perf_counter() - self.began)
            if self.is_pareto:
                record.update(front_size=len(hall))
            if checkpoint and not self._must_stop():
                kept, fame, elite = (
                    list(map(_stored, each)) for each in (population, hall, self.elite.values())
                )
                state = State(kept, fame, elite, list(evolution.logbook), evolution.stagnant)
                checkpoint.write(state, usual.size)
            self.problem.report(record)
            if settings.callback:
                shown = tuple(each.chromosome for each in sorted(population, key=_values))
                solve = partial(self._answer, best)
                if settings.callback(Generation(record["generation"], shown, record, solve)):
                    return
            if self._must_stop():
                return
        if not (self.is_pareto or self.is_plain):
            evolution.admit([best := self._polished(evolution.hall_of_fame[0])])
            evolution.logbook[-1].update(best_fitness=_values(best)[0], n_neurons=len(best))

    def _polished(self, best: Candidate) -> Candidate:
        """Hand border rows over one at a time, until none of the nearest to a border pays."""
        rank = 0
        for _ in range(_BORDER_ROWS**2 if self.settings.rates.get(mutate_order) else 0):
            if rank == _BORDER_ROWS or not isinstance(best, Prototypes) or self._must_stop():
                break
            nudged = self._judged(best.nudged(rank))
            best, rank = (nudged, 0) if nudged.fitness > best.fitness else (best, rank + 1)
        return best

    def _space(self) -> Space:
        """First the usual mixtures are founded, since they may move to another habitat."""
        if not self.is_plain:
            next(self.usual.evolution.run(0))
        bounds = self.least, self.most
        return Space(self.problem, self.usual.breeder, self.lift, *bounds, self.is_plain)

    def _resume(self, state: State) -> None:
        def restored(each: Any) -> Candidate:
            if not isinstance(each, Chromosome):
                return self._judged(Prototypes(self.space, *each))
            each = each if state.founders else self.space.breeder.link(each)  # version 1
            return self._judged(self.kind(self.space, each, each.clusters))

        evolution = self.evolution
        _, evolution.population, fame = (
            list(map(restored, each)) for each in (state.founders, state.population, state.fame)
        )
        evolution.admit(fame)
        evolution.logbook.extend(state.history)
        evolution.stagnant = state.stagnant

    def _populate(self) -> list[Candidate]:
        founders: list[Candidate] = []
        for founder in self._founders():
            founders.append(self._judged(founder))
            if self._must_stop() and self.elite:
                break
        return founders

    def _founders(self) -> Iterator[Candidate]:
        space, rng, mixtures = self.space, self._rng(0), self.usual.evolution.population
        counts = sweep(self.least, min(self.swept, len(self.usual.whole.X)))
        if self.has_balls and self.start is not None:
            yield from started(space, self.start, rng)
        yield from (Densities(space, each, each.clusters) for each in mixtures)
        if self.has_balls and (self.start is None or self.start.max() < 0):
            yield from scattered(space, counts, self.settings.population, rng)
        yield from levels(space, mixtures, counts)

    def _select(self, population: list[Candidate], number: int) -> list[Candidate]:
        select: Any = crowded_tournament if self.is_pareto else tournament
        return select(population, 2 * self.settings.population, self._rng(1, number))

    def _vary(self, parents: list[Candidate], number: int) -> list[Candidate]:
        self.before, self.tried = np.array(list(map(_values, self.evolution.hall_of_fame))), []
        offspring = [
            self._breed(*parents[2 * rank : 2 * rank + 2], rng=self._rng(2, number, rank))
            for rank in range(len(parents) // 2)
            if not self._must_stop()
        ]
        return self.tried if self.is_pareto else offspring

    def _breed(
        self, mother: Candidate, father: Candidate, *, rng: np.random.Generator
    ) -> Candidate:
        """Cross, and then try mutations one after another, keeping each that the objective likes.

        Several objectives are summed for that, under weights that each offspring draws anew.
        """
        weights = rng.dirichlet(np.ones(len(self.objectives))) / _extent(self.before)

        def is_hopeless(best_case: Floats) -> bool:
            """Whether it would neither be kept here nor join the front."""
            is_dominated = (self.before <= best_case).all(axis=1).any()
            return bool(is_dominated and weights @ best_case >= weights @ _values(child))

        def worth(each: Candidate, may_skip: bool = False) -> float:
            self.tried.append(self._judged(each, is_hopeless if may_skip else None))
            return float(weights @ _values(each)) if self.is_pareto else _values(each)[0]

        child, rates = mother, self.space.breeder.mutations
        if rng.random() < self.settings.crossover_rate:
            child = min(mother.crossed(father, rng), key=worth)
        mutations = [*rates, None]
        # Sprouting looks at no gene, so its rate is per chromosome.
        chances = [rate / (len(child) if m is sprout else 1) for m, rate in rates.items()]
        chances.append(_LINK_RATE * self.space.has_links)
        for at in choose(np.array(chances), self.trials * any(chances), rng):
            if self._must_stop():
                break
            mutants = child.mutants(mutations[at], rng)
            child = min([child, *mutants], key=partial(worth, may_skip=self.is_pareto))
        return child

    def _survive(self, old: list[Candidate], new: list[Candidate]) -> list[Candidate]:
        size = self.settings.population
        if self.is_pareto:
            distinct = {_values(each): each for each in reversed([*old, *new])}.values()
            return tools.selNSGA2(list(filter(_is_viable, distinct)) or list(distinct)[:1], size)
        hall = tools.HallOfFame(size, self._alike)
        hall.update(tools.selBest(old + new, len(old + new)))
        return list(hall)

    def _improves(self, *_: Candidate) -> bool:
        """Whether the hall has a member that none before it matched, give or take `_PROGRESS`."""
        after = np.array(list(map(_values, self.evolution.hall_of_fame)))
        if not (np.isfinite(self.before[0]).all() and np.isfinite(after[0]).all()):
            return bool(np.isfinite(after[0]).all())
        if not self.is_pareto:
            first = np.nan_to_num(self.evolution.logbook[0]["mean_fitness"], posinf=after[0, 0])
            return bool(self.before[0, 0] - after[0, 0] > _PROGRESS * (first - after[0, 0]))
        is_matched = (self.before[:, None] <= after + _PROGRESS * _extent(after)).all(axis=2)
        return not is_matched.any(axis=0).all()

    def _bound(self, objective: Any) -> Callable[[Candidate], float]:
        if objective is None:
            fitness = self.settings.fitness
            assert fitness is not None
            return lambda each: float(fitness(each.chromosome, self.usual.habitat))
        if objective == "description_length":
            return lambda each: each.chromosome.description_length + each.chromosome.link_price
        function, known = bind(objective, self.problem), dict[bytes, float]()

        def remembering(each: Candidate) -> float:
            if (key := blake2b(each.labels.data, digest_size=16).digest()) not in known:
                known[key] = function(each.labels)
            return known[key]

        return remembering

    def _best_case(self, each: Candidate) -> Floats:
        """Its objectives if its links were free, as pricing them takes most of the time."""
        pairs = zip(self.settings.objectives, self.objectives, strict=True)
        length = "description_length"
        return np.array(
            [each.unpriced.description_length if o == length else f(each) for o, f in pairs]
        )

    def _judged(
        self, each: Candidate, is_hopeless: Callable[[Floats], bool] | None = None
    ) -> Candidate:
        """The individual with its fitness: the worst if it is not allowed, or has no hope."""
        if not each.fitness.valid:
            values, k = np.full(len(self.objectives), np.inf), each.n_clusters
            if self.least <= k <= self.most and each.is_employed and self._is_large(each.labels):
                try:
                    if not (is_hopeless and is_hopeless(self._best_case(each))):
                        found = np.array([objective(each) for objective in self.objectives])
                        values = found if np.isfinite(found).all() else values
                except ValueError, ArithmeticError, IndexError:
                    # Most indices are undefined for one cluster, and for one a row.
                    if k not in (1, len(each.labels)) or self.least == self.most:
                        raise
            each.fitness.weights = (-1.0,) * len(values)
            each.fitness.values = tuple(values.tolist())
            if values[0] < np.inf and (k not in self.elite or each.fitness > self.elite[k].fitness):
                self.elite[k] = each
        return each

    def _is_large(self, labels: Ints) -> bool:
        """Whether each cluster has its least share, even if imputed rows weigh less than others."""
        problem = self.problem
        counts = (problem.weights, None) if problem.observe else (problem.weights,)
        sizes = (np.bincount(labels, weights) for weights in counts if problem.min_share)
        return all(each.min() >= problem.min_share * each.sum() * (1 - 1e-12) for each in sizes)

    def _answer(self, each: Candidate) -> Solution:
        extras = {"objectives": np.array(_values(each))} if self.settings.has_front else {}
        # With an extra, the estimator keeps the neurons' order, by which ties were settled.
        extras = extras or {"objective": np.array(_values(each)[0])}
        return replace(each.solution, fitness=_values(each)[0], extras=extras)

    def _alike(self, one: Candidate, other: Candidate) -> bool:
        return one.fitness == other.fitness or np.array_equal(one.labels, other.labels)

    def _rng(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence([self.usual.seed, 1], spawn_key=stream))

    def _must_stop(self) -> bool:
        limit = self.settings.max_time
        return limit is not None and time.perf_counter() - self.began > limit


def _values(each: Candidate) -> tuple[float, ...]:
    return each.fitness.values


def _is_viable(each: Candidate) -> bool:
    return _values(each)[0] < np.inf


def _extent(values: Floats) -> Floats:
    spans = np.ptp(np.nan_to_num(values, posinf=0, neginf=0), axis=0)
    return np.where(spans > 0, spans, 1.0)


def _stored(each: Candidate) -> Any:
    return each.unpriced if isinstance(each, Densities) else (each.neurons, each.clusters)
