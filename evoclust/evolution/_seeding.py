"""First chromosomes, from partitions of the rows."""

from collections.abc import Iterable

import numpy as np
from scipy.sparse.csgraph import dijkstra

from evoclust._arrays import Floats, Ints
from evoclust.evolution._chromosome import Gene
from evoclust.evolution._habitat import Habitat
from evoclust.neurons import NeuronOrder, Prior

#: A new neuron need not look at rows of which it is offered less than this share.
_FAINT = 0.003


def draw_index(chances: Floats, rng: np.random.Generator) -> int:
    """A position, drawn in proportion to `chances`."""
    running = np.cumsum(chances)
    return min(int(np.searchsorted(running, running[-1] * rng.random(), "right")), len(chances) - 1)


def born(
    habitat: Habitat, claims: Floats, prior: Prior, orders: Iterable[NeuronOrder] = ()
) -> Gene | None:
    """A gene for the rows that `claims` (n,) weighs, or None if no neuron suits them.

    It has whichever of `orders` describes them best; by default the habitat's first order.
    """
    rows = (claims > _FAINT * habitat.weights).nonzero()[0]
    if not len(rows):
        return None
    X, tamed = habitat.take(rows), claims[rows]
    count = float(tamed.sum())
    if habitat.tameness is not None:
        tamed *= habitat.tameness[rows]
        tamed *= count / tamed.sum()
    genes = [
        Gene(order, tensor, count / habitat.n_rows)
        for order in orders or [habitat.first_order]
        if (tensor := order.start(X, tamed, prior)) is not None
    ]
    if len(genes) > 1:
        return min(
            genes, key=lambda g: tamed @ g.order.cost(X, g.tensor) + g.order.price(g.tensor, prior)
        )
    return genes[0] if genes else None


def genes_of(habitat: Habitat, labels: Ints) -> list[Gene]:
    """A gene for each label; rows labelled below zero belong to none."""
    genes = []
    for label in np.unique(labels[labels >= 0]):
        claims = habitat.weights * (labels == label)
        gene = born(habitat, claims, habitat.prior) or born(
            habitat, claims, habitat.prior, habitat.orders
        )
        genes += [gene] if gene else []
    return genes


def scatter_cells(habitat: Habitat, count: int, rng: np.random.Generator, *, winding: bool) -> Ints:
    """Divide the rows among up to `count` seeds, chosen as in k-means++.

    A row joins the nearest seed; if `winding`, the nearest along the neighbour graph, which
    keeps a cell on one arm of a spiral.
    """
    X = np.ascontiguousarray(habitat.X)
    labels, nearest = np.zeros(len(X), dtype=np.int64), np.full(len(X), np.inf)
    chances, seeds = habitat.tame_weights, []
    for cell in range(count):
        seeds.append(draw_index(chances, rng))
        lengths = habitat.distance.checked_pairwise(X, X[seeds[-1:]])[:, 0]
        labels[lengths < nearest] = cell
        np.minimum(nearest, lengths, out=nearest)
        if not nearest.max() > 0:
            break
        chances = habitat.tame_weights * np.square(nearest / nearest.max())
    if winding and len(seeds) > 1:
        sources = dijkstra(habitat.graph, indices=seeds, min_only=True, return_predecessors=True)[2]
        labels = np.where(sources >= 0, labels[np.maximum(sources, 0)], labels)
    return labels
