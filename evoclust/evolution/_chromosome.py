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
    """An individual: a mixture's components in no particular order, and their clusters.

    It has the length of its `genes`, and iterates over them. Change nothing in place.

    Attributes
    ----------
    genes : tuple of Gene
        The K components.
    clusters : ndarray of shape (K,)
        Each gene's cluster. Until a chromosome is linked, each is its own.
    n_clusters : int
        The number of those.
    description_length : float
        Nats to state the genes, and then the rows given them.
    link_price : float
        Nats against these clusters: from the evidence at their borders, and from the founders.
    claims : ndarray of shape (K, n)
        The weight of each row of `Habitat` that each gene holds; made dense on request.
    log_density : ndarray of shape (n,)
        Of each of those rows.
    background : float
        The share of the rows that are noise.
    prior : Prior
        What the genes were fitted under.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(random_state=42)
    >>> seen = []
    >>> _ = ec.EvoClust(strategy=ec.MessyGA(callback=seen.append), random_state=0).fit(X)
    >>> seen[-1].population[0].n_clusters
    3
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
