"""The selection that `ESOM` and `EHON` share."""

from collections.abc import Callable, Iterable
from typing import Any, ClassVar

from deap import base, tools

import evoclust as ec
from evoclust.evolution import Evolution, Individual, tournament

#: A gain below this share of the fitness counts as stagnation.
_PROGRESS = 1e-4


class Evolving(ec.Strategy):
    """Tournaments of two choose the parents, and the fittest chromosome always survives."""

    needs_k: ClassVar[bool] = True

    rule: str = "repaired"
    population: int = 20
    generations: int = 100
    patience: int = 10

    def check(self) -> None:
        self.require_choice("rule", "repaired", "printed")
        self.require("population", 2, whole=True)
        self.require("generations", 1, whole=True)
        self.require("patience", 1, whole=True)

    def evolve[Chromosome](
        self,
        problem: ec.Problem,
        create: Callable[[], Chromosome],
        breed: Callable[[Chromosome, Chromosome], Chromosome],
        fitnesses: Callable[[list[Chromosome]], Iterable[float]],
    ) -> tuple[Chromosome, tuple[dict[str, Any], ...]]:
        """The chromosome of lowest fitness, and a row of history for each generation.

        A generation's `fitnesses` are asked for together, as its chromosomes have much in common.
        """
        size = self.population

        def scored(chromosomes: list[Chromosome]) -> list[Individual]:
            return list(map(Individual, zip(chromosomes, fitnesses(chromosomes), strict=True)))

        def vary(parents: list[Individual], _: int) -> list[Individual]:
            pairs = zip(parents[::2], parents[1::2], strict=True)
            return scored([breed(one.genome[0], other.genome[0]) for one, other in pairs])

        def improves(before: Individual, after: Individual) -> bool:
            (old,), (new,) = before.fitness.values, after.fitness.values
            return old - new > _PROGRESS * abs(new)

        toolbox = base.Toolbox()
        toolbox.register("populate", lambda: scored([create() for _ in range(size)]))
        toolbox.register("select", lambda old, _: tournament(old, 2 * size - 2, problem.rng))
        toolbox.register("vary", vary)
        toolbox.register("evaluate", lambda individual: individual.genome[1])
        toolbox.register("survive", lambda old, new: tools.selBest(old, 1) + new)
        toolbox.register("improves", improves)
        evolution = Evolution(toolbox)
        for record in evolution.run(self.generations, self.patience):
            problem.report(record)
        return evolution.hall_of_fame[0].genome[0], tuple(evolution.logbook)
