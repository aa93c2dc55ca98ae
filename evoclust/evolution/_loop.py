"""The generational loop on which every evolutionary strategy runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, Self

import numpy as np
from deap import base, tools


class Fitness(base.Fitness):
    """One number, to be minimised. For several, give an instance as many `weights`.

    Parameters
    ----------
    values : tuple of float, optional
        By default it is not yet evaluated.

    Examples
    --------
    >>> from evoclust.evolution import Fitness
    >>> Fitness((1.0,)) > Fitness((2.0,))  # as in DEAP, greater means fitter
    True
    """

    weights: tuple[float, ...] = (-1.0,)


@dataclass(frozen=True, eq=False)
class Individual:
    """Any genome, with the `fitness` that DEAP's operators read. Neither is changed once set.

    Parameters
    ----------
    genome : object
        Whatever is evolved.
    fitness : Fitness, optional
        By default `Evolution` evaluates it.

    Examples
    --------
    >>> from evoclust.evolution import Individual
    >>> Individual([0, 1, 1]).fitness.valid
    False
    """

    genome: Any
    fitness: Fitness = field(default_factory=Fitness)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # DEAP's hall of fame copies individuals, in case they change


def tournament[T](population: Sequence[T], count: int, rng: np.random.Generator) -> list[T]:
    """Choose the fitter of two at random, as DEAP's ``selTournament`` does.

    Parameters
    ----------
    population : sequence
        Individuals with a ``fitness``.
    count : int
        How many to choose, with replacement.
    rng : numpy.random.Generator
        The only source of randomness.

    Returns
    -------
    list
        The winners.

    Examples
    --------
    >>> from evoclust.evolution import Fitness, Individual, tournament
    >>> population = [Individual(x, Fitness((x,))) for x in range(5)]
    >>> len(tournament(population, 8, np.random.default_rng(0)))
    8
    """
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
    """The generational loop: a population, and all that one generation hands to the next.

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
    population : list, optional
        The living individuals; at first none.
    logbook : deap.tools.Logbook, optional
        A record for each generation so far.
    stagnant : int, default=0
        Generations since the last that made progress.

    Examples
    --------
    >>> from deap import base, tools
    >>> from evoclust.evolution import Evolution, Individual
    >>> toolbox = base.Toolbox()
    >>> toolbox.register("populate", lambda: [Individual(0), Individual(1)])
    >>> toolbox.register("select", lambda population, number: population)
    >>> toolbox.register("vary", lambda parents, _: [Individual(p.genome + 1) for p in parents])
    >>> toolbox.register("evaluate", lambda each: abs(each.genome - 4))
    >>> toolbox.register("survive", lambda old, new: tools.selBest(old + new, 2))
    >>> toolbox.register("improves", lambda before, after: after.fitness > before.fitness)
    >>> evolution = Evolution(toolbox)
    >>> [record["best_fitness"] for record in evolution.run(50, patience=1)]
    [3.0, 2.0, 1.0, 0.0, 0.0]
    >>> evolution.hall_of_fame[0].genome
    4
    """

    toolbox: base.Toolbox
    hall_of_fame: tools.HallOfFame = field(default_factory=lambda: tools.HallOfFame(1))
    statistics: tools.Statistics = field(default_factory=_statistics)
    population: list[Any] = field(default_factory=list)
    logbook: tools.Logbook = field(default_factory=tools.Logbook)
    stagnant: int = 0

    def run(self, generations: int, patience: int | None = None) -> Iterator[dict[str, Any]]:
        """Evolve. Leave the loop to stop sooner, and call it again to carry on.

        Parameters
        ----------
        generations : int
            The number of the last generation; the founders are generation 0.
        patience : int, optional
            Stop after this many with no progress.

        Yields
        ------
        dict
            Each generation's record in the logbook.

        Examples
        --------
        >>> from deap import base
        >>> from evoclust.evolution import Evolution, Individual
        >>> toolbox = base.Toolbox()
        >>> toolbox.register("populate", lambda: [Individual(1), Individual(3)])
        >>> toolbox.register("evaluate", lambda each: each.genome)
        >>> toolbox.register("survive", lambda old, new: new)
        >>> list(Evolution(toolbox).run(0))
        [{'generation': 0, 'best_fitness': 1.0, 'mean_fitness': 2.0}]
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
