"""Clusters too rare for a sample, found among the rows that a solution explains worst."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evoclust._arrays import Floats
from evoclust._mixture.em import Gene, expect
from evoclust._mixture.evidence import Evidence
from evoclust._mixture.learning import Change, Mixture, fit_gene, try_change
from evoclust._mixture.solution import Solution
from evoclust.distances import Minkowski
from evoclust.neurons import Neuron, NeuronOrder

#: A recruit starts on a row and this many neighbours.
_NEIGHBOURS = 10

#: The search ends after this many knots of rows in a row that are no cluster.
_PATIENCE = 3

#: A recruit must be denser than all other neurons out to this many standard deviations.
_CLEAR = 2.0


def recruit(
    solution: Solution, strays: Floats, orders: Sequence[NeuronOrder], most: int
) -> Solution:
    """Add a cluster for each knot of distinct `strays` that pays for a neuron and stands clear.

    Each stray is one of the ``solution.prior.n_rows`` rows. At `most` clusters, a recruit takes
    the place of one that the evidence would rather have linked.
    """
    prior, (n, d) = solution.prior, strays.shape
    assert prior is not None
    assert solution.box is not None
    if n <= _NEIGHBOURS or not solution.is_density:
        return solution
    ones, X = np.ones(n), np.asfortranarray(strays)
    evidence = Evidence(X, ones, ones, np.arange(n), prior.floor, prior.units, ones == 0)
    vars(evidence).update(box=solution.box, n_rows=prior.n_rows, damping=None)
    index, lengths = Minkowski().neighbours(np.ascontiguousarray(X), _NEIGHBOURS)
    crowding, failures, held = -d * np.log(lengths[:, -1] + 1e-300), 0, None
    while failures < _PATIENCE and crowding.max() > -np.inf:
        if held is None:
            held = expect(X, ones, solution.genes, np.full(n, -solution.background_cost))
            mixture = Mixture(solution.genes, solution.background, prior, held, np.nan)
        densest = (crowding - held.log_density).argmax()
        knot = np.isin(np.arange(n), [densest, *index[densest]])
        crowding[knot], failures = -np.inf, failures + 1
        if gene := fit_gene(evidence, ones * knot, prior, [o for o in orders if not o.bends]):
            gain, (_, (gene,)) = try_change(evidence, mixture, Change([], [gene]))
            crowding[
                np.log(gene.share) - gene.order.cost(X, gene.tensor) > held.log_density
            ] = -np.inf
            if gain > 0 and _stands_clear(gene, solution) and (roomy := _with_room(solution, most)):
                solution, failures, held = _with_cluster(roomy, gene), 0, None
    return solution


def _stands_clear(gene: Gene, solution: Solution) -> bool:
    """The tail or the corner of a cluster is no denser than that cluster, on its inner side."""
    centre, covariance = gene.order.moments(gene.tensor)
    # Toward each neuron and along each axis, as far as the gene's own spread goes that way.
    steps = np.vstack([solution.centres - centre, *[np.linalg.eigh(covariance)[1].T] * 2])
    steps[-len(centre) :] *= -1
    lengths = np.sqrt((steps * np.linalg.solve(covariance, steps.T).T).sum(axis=1))
    probes = np.asfortranarray(centre + _CLEAR * steps / (lengths[:, None] + 1e-300))
    others = expect(probes, np.ones(len(probes)), solution.genes, np.full(len(probes), -np.inf))
    return bool(
        (np.log(gene.share) - gene.order.cost(probes, gene.tensor) > others.log_density).all()
    )


def _with_room(solution: Solution, most: int) -> Solution | None:
    if solution.n_clusters < most:
        return solution
    for other in solution.alternatives:
        is_level = len(other.clusters) == len(solution.clusters) and other.n_clusters == most - 1
        if is_level and other.fitness < solution.fitness:
            return replace(solution, clusters=other.clusters)
    return None


def _with_cluster(solution: Solution, gene: Gene) -> Solution:
    weights = np.append(solution.weights, gene.share)
    return replace(
        solution,
        neurons=(*solution.neurons, Neuron(gene.order, gene.tensor)),
        weights=weights * (1 - solution.background) / weights.sum(),
        clusters=np.append(solution.clusters, solution.n_clusters),
    )
