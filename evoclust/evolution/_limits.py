"""What evolution can take on: how many clusters, and which orders."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from evoclust._strategy import Problem
from evoclust.evolution._habitat import Habitat
from evoclust.evolution._seeding import born

if TYPE_CHECKING:
    from evoclust.evolution._messy import MessyGA

#: A chromosome has at most one gene for so many rows.
_ROWS_PER_GENE = 3

#: Finding the genes' reach takes time for every row and gene, and the rows grow with the genes.
MOST_CLUSTERS = 1000


def require_within_limit(problem: Problem) -> None:
    if (asked := problem.n_clusters or problem.min_clusters) > MOST_CLUSTERS:
        raise ValueError(
            f"evolution finds at most {MOST_CLUSTERS} clusters, not {asked}; "
            "strategy='kmeans' makes more"
        )


def whole_habitat(settings: MessyGA, problem: Problem) -> Habitat:
    """All the rows of the problem, and the bounds on a chromosome's length."""
    require_within_limit(problem)
    least = problem.n_clusters or problem.min_clusters
    most = problem.n_clusters or problem.max_clusters or MOST_CLUSTERS
    whole = Habitat.of(problem, least, least)
    genes = min(MOST_CLUSTERS if settings.links else most, whole.n_rows // _ROWS_PER_GENE)
    return replace(whole, max_genes=max(least, min(int(genes), MOST_CLUSTERS)))


def try_orders(habitat: Habitat) -> None:
    """Refuse an order that cannot compete, or evolution would just never choose it."""
    few = habitat.weights * (np.arange(len(habitat.X)) % (1 + len(habitat.X) // 200) == 0)
    for order in habitat.orders:
        if not order.can_evolve:
            raise ValueError(f"{type(order).__name__} is not a density, so it cannot be evolved")
        if gene := born(habitat, few, habitat.prior, [order]):
            order.checked_cost(np.asfortranarray(habitat.X[few > 0]), gene.tensor)
