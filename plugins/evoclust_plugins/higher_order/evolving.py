"""The generational loop that `ESOM` and `EHON` share."""

from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

import numpy as np

import evoclust as ec

Chromosome = TypeVar("Chromosome")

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

    def evolve(
        self,
        problem: ec.Problem,
        create: Callable[[], Chromosome],
        breed: Callable[[Chromosome, Chromosome], Chromosome],
        fitness: Callable[[Chromosome], float],
    ) -> tuple[Chromosome, tuple[dict[str, Any], ...]]:
        """The chromosome of lowest fitness, and a row of history for each generation."""
        chromosomes = [create() for _ in range(self.population)]
        values = np.array([fitness(chromosome) for chromosome in chromosomes])
        history: list[dict[str, Any]] = []
        for generation in range(self.generations):
            rivals = problem.rng.integers(self.population, size=(2, self.population - 1, 2))
            parents = np.where(values[rivals[0]] <= values[rivals[1]], rivals[0], rivals[1])
            children = [breed(chromosomes[one], chromosomes[other]) for one, other in parents]
            chromosomes = [chromosomes[values.argmin()], *children]
            values = np.array([values.min(), *map(fitness, children)])
            best, viable = float(values.min()), values[np.isfinite(values)]
            mean = float(viable.mean()) if len(viable) else best
            history.append({"generation": generation, "best_fitness": best, "mean_fitness": mean})
            problem.report(history[-1])
            if generation >= self.patience:
                earlier = history[generation - self.patience]["best_fitness"]
                if earlier - best <= _PROGRESS * abs(best):
                    break
        return chromosomes[values.argmin()], tuple(history)
