"""Who breeds and who survives, by DEAP's operators."""

import random
from collections.abc import Sequence
from types import FunctionType

import numpy as np
from deap import tools

from evoclust.evolution._chromosome import Chromosome

#: Models whose log densities differ by less than this on average are the same model.
_ALIKE = 0.02


def tournament(
    population: Sequence[Chromosome], count: int, rng: np.random.Generator
) -> list[Chromosome]:
    """DEAP's tournament of two, drawing from `rng` and not from the global `random`."""
    scope = {**tools.selTournament.__globals__, "random": random.Random(int(rng.integers(2**63)))}
    scope["selRandom"] = FunctionType(tools.selRandom.__code__, scope)
    return FunctionType(tools.selTournament.__code__, scope)(population, count, 2, "fitness")


def fittest(candidates: Sequence[Chromosome], count: int) -> list[Chromosome]:
    """Up to `count` of the fittest that differ from each other, fittest first."""
    hall = tools.HallOfFame(count, similar=_twins)
    hall.update(tools.selBest(candidates, len(candidates)))
    return list(hall)


def _twins(one: Chromosome, other: Chromosome) -> bool:
    orders = [sorted(str(gene.order.label) for gene in each) for each in (one, other)]
    return orders[0] == orders[1] and np.abs(one.log_density - other.log_density).mean() < _ALIKE
