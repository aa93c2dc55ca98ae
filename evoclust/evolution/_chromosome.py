"""An individual of the messy genetic algorithm."""

from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np

from evoclust._arrays import Ints
from evoclust._links import Borders
from evoclust._mixture.learning import Mixture
from evoclust.evolution._loop import Fitness


@dataclass(frozen=True, eq=False)
class Chromosome(Mixture):
    """Any number of genes, in no particular order, and the links that make clusters of them.

    Attributes
    ----------
    clusters : ndarray of shape (K,)
        Each gene's cluster. Until a chromosome is linked, each is its own.
    borders : Borders or None
        The evidence for links.
    link_price : float
        Nats against these clusters: from that evidence, and from the founders' own clusters.
    """

    clusters: Ints
    borders: Borders | None = None
    link_price: float = 0.0
    fitness: Fitness = field(default_factory=Fitness)

    @classmethod
    def of(cls, mixture: Mixture) -> Self:
        """The mixture with no links."""
        known = {each.name: getattr(mixture, each.name) for each in fields(Mixture)}
        return cls(**known, clusters=np.arange(len(mixture)))

    @property
    def n_clusters(self) -> int:
        return int(self.clusters.max()) + 1

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # DEAP copies individuals, but nothing here ever changes
