"""A mixture as an individual."""

from dataclasses import dataclass, field, fields
from typing import Any, Self

from evoclust._mixture.learning import Mixture
from evoclust.evolution._loop import Fitness


@dataclass(frozen=True, eq=False)
class Chromosome(Mixture):
    """Any number of genes, in no particular order, and how they explain the habitat's rows."""

    fitness: Fitness = field(default_factory=Fitness)

    @classmethod
    def of(cls, mixture: Mixture) -> Self:
        return cls(*(getattr(mixture, each.name) for each in fields(Mixture)))

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # DEAP copies individuals, but nothing here ever changes
