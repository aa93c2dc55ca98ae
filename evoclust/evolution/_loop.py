"""The generational loop on which every evolutionary strategy runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, Self

import numpy as np
from deap import base, tools


class Fitness(base.Fitness):
    """One number, to be minimised. For several, give an instance as many `weights`."""

    weights: tuple[float, ...] = (-1.0,)


@dataclass(frozen=True, eq=False)
class Individual:
    """Any genome, with the `fitness` that DEAP's operators read. Neither is changed once set."""

    genome: Any
    fitness: Fitness = field(default_factory=Fitness)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # DEAP's hall of fame copies individuals, in case they change


def tournament[T](population: Sequence[T], count: int, rng: np.random.Generator) -> list[T]:
    """`count` winners of two, as by DEAP's ``selTournament``, but drawn from `rng`."""
    pairs = rng.integers(len(population), size=(count, 2)).tolist()
    return [max(population[i], population[j], key=attrgetter("fitness")) for i, j in pairs]


def _statistics() -> tools.Statistics:
    statistics = tools.Statistics(lambda individual: individual.fitness.values[0])
    statistics.register("best_fitness", min)
    statistics.register("mean_fitness", _mean_of_viable)
    return statistics


def _mean_of_viable(values: Sequence[float]) -> float:
    viable = [value for value in values if value < np.inf] or values
    return sum(viable) / len(viable)


@dataclass
class Evolution:
    """A population, and all that one generation hands to the next.

    Parameters
    ----------
    toolbox : deap.base.Toolbox
        With these functions, where `number` is the generation's, from 1:

        - ``populate()``: the founders, each with a `Fitness` as its ``fitness``.
        - ``select(population, number)``: the parents.
        - ``vary(parents, number)``: their offspring.
        - ``evaluate(individual)``: a float, lower being better. NaN counts as the worst.
        - ``survive(population, offspring)``: the next population.
        - ``improves(before, after)``: whether the gain between two individuals is progress.
    hall_of_fame : deap.tools.HallOfFame, optional
        By default it keeps the fittest individual.
    statistics : deap.tools.Statistics, optional
        What the logbook records; by default ``best_fitness`` and ``mean_fitness``.

    Attributes
    ----------
    population : list
    logbook : deap.tools.Logbook
    stagnant : int
        Generations since the last that made progress.
    """

    toolbox: base.Toolbox
    hall_of_fame: tools.HallOfFame = field(default_factory=lambda: tools.HallOfFame(1))
    statistics: tools.Statistics = field(default_factory=_statistics)
    population: list[Any] = field(default_factory=list)
    logbook: tools.Logbook = field(default_factory=tools.Logbook)
    stagnant: int = 0

    def run(self, generations: int, patience: int | None = None) -> Iterator[dict[str, Any]]:
        """Evolve, and yield each generation's record; the founders are generation 0.

        It ends after generation `generations`, or after `patience` with no progress. Leave the
        loop to stop sooner, and call it again to carry on.
        """
        toolbox, hall = self.toolbox, self.hall_of_fame
        while (number := len(self.logbook)) <= generations and self.stagnant < (patience or np.inf):
            if number:
                offspring = toolbox.vary(toolbox.select(self.population, number), number)
            else:
                offspring = toolbox.populate()
            for individual in offspring:
                if not individual.fitness.valid:
                    value = float(toolbox.evaluate(individual))
                    individual.fitness.values = (np.inf if np.isnan(value) else value,)
            before = hall[0] if number else None
            self.population = toolbox.survive(self.population, offspring)
            self.admit(offspring)
            gained = before is None or toolbox.improves(before, hall[0])
            self.stagnant = 0 if gained else self.stagnant + 1
            self.logbook.record(generation=number, **self.statistics.compile(self.population))
            yield self.logbook[-1]

    def admit(self, individuals: Sequence[Any]) -> None:
        """Update the hall of fame, in which an individual takes the place of a less fit twin."""
        candidates = [*self.hall_of_fame, *individuals]
        self.hall_of_fame.clear()
        self.hall_of_fame.update(tools.selBest(candidates, len(candidates)))
