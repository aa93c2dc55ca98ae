"""An individual of the messy genetic algorithm."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from evoclust._arrays import Ints
from evoclust._links import Borders
from evoclust._mixture.learning import Mixture
from evoclust.evolution._loop import Fitness

#: Models whose log densities differ by less than this on average are the same model.
_ALIKE = 0.02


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
        known = mixture.genes, mixture.background, mixture.prior, mixture.responsibilities
        length, clusters = mixture.description_length, np.arange(len(mixture.genes))
        return cls(*known, length, clusters, is_exact=mixture.is_exact)

    @property
    def n_clusters(self) -> int:
        return int(self.clusters.max()) + 1

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # DEAP copies individuals, but nothing here ever changes


def are_alike(one: Mixture, other: Mixture) -> bool:
    """Whether two have the same neurons, but for what a few learning steps change."""
    orders = (sorted(str(gene.order.label) for gene in each) for each in (one, other))
    is_like = len(one) == len(other) and next(orders) == next(orders)
    return is_like and float(np.abs(one.log_density - other.log_density).mean()) < _ALIKE
