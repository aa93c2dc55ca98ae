"""First chromosomes, from partitions of the rows."""

from collections.abc import Iterable

import numpy as np
from scipy.sparse.csgraph import dijkstra

from evoclust._arrays import Floats, Ints
from evoclust._mixture.births import Claims, fit_gene, fit_genes
from evoclust._mixture.genes import Gene
from evoclust._sampling import kmeans_plusplus
from evoclust.evolution._habitat import Habitat
from evoclust.neurons import NeuronOrder, Prior


def born(
    habitat: Habitat, claims: Floats, prior: Prior, orders: Iterable[NeuronOrder] = ()
) -> Gene | None:
    """Fit a new gene to some of the rows.

    Parameters
    ----------
    habitat : Habitat
        The rows.
    claims : ndarray of shape (n,)
        The weight of each row in the gene.
    prior : Prior
        That of the chromosome.
    orders : iterable of NeuronOrder, optional
        The gene has whichever describes the rows best. By default it has the order that the
        search starts its own genes with.

    Returns
    -------
    Gene or None
        None if no component suits the rows.

    Examples
    --------
    >>> from evoclust.evolution import Change, born
    >>> def refit(chromosome, at, habitat, rng):
    ...     gene = born(habitat, chromosome.claims[at], chromosome.prior, habitat.orders)
    ...     return gene and Change([at], [gene])
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(random_state=42)
    >>> strategy = ec.MessyGA(mutations={**ec.MessyGA().rates, refit: 0.5})
    >>> ec.EvoClust(strategy=strategy, random_state=0).fit(X).n_clusters_
    3
    """
    return fit_gene(habitat, claims, prior, orders or [habitat.first_order])


def genes_of(habitat: Habitat, labels: Ints) -> list[Gene]:
    """A gene for each label and each pile; rows labelled below zero belong to none."""
    labels = labels.copy()
    labels[habitat.is_pile] = labels.max() + 1 + np.arange(habitat.is_pile.sum())
    claims = Claims.of_labels(labels, habitat.weights)
    genes = fit_genes(habitat, claims, habitat.prior, [habitat.first_order])
    if not all(genes):
        others = fit_genes(habitat, claims, habitat.prior, habitat.orders)
        genes = [gene or other for gene, other in zip(genes, others, strict=True)]
    return [gene for gene in genes if gene]


def scatter_cells(habitat: Habitat, count: int, rng: np.random.Generator, *, winding: bool) -> Ints:
    """Divide the rows among up to `count` seeds, chosen as in k-means++.

    A row joins the nearest seed; if `winding`, the nearest along the neighbour graph, which
    keeps a cell on one arm of a spiral. If the rows fall apart into more islets than that, they
    are the cells: splitting would gain nothing until it came down to their size.
    """
    if count < habitat.islets.max() + 1 <= habitat.max_genes:
        return habitat.islets
    X = np.ascontiguousarray(habitat.X)
    seeds = kmeans_plusplus(X, habitat.damped_weights, count, habitat.distance, rng)
    labels = habitat.distance.nearest(X, X[seeds])[0]
    if winding and len(seeds) > 1:
        sources = dijkstra(habitat.graph, indices=seeds, min_only=True, return_predecessors=True)[2]
        labels = np.where(sources >= 0, labels[np.maximum(sources, 0)], labels)
    return labels
