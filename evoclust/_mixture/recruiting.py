"""Clusters too rare for a sample, found among the rows that a solution explains worst."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evoclust._arrays import Floats
from evoclust._mixture.births import fit_gene
from evoclust._mixture.changes import Change, try_change
from evoclust._mixture.em import expect
from evoclust._mixture.evidence import Evidence
from evoclust._mixture.genes import Gene
from evoclust._mixture.learning import Mixture
from evoclust._mixture.solution import Solution
from evoclust.distances import Minkowski
from evoclust.neurons import Neuron, NeuronOrder
from evoclust.neurons._covariance import square_gaps
from evoclust.neurons._mixed import Mixed

#: A recruit starts on a row and this many neighbours.
_NEIGHBOURS = 10

#: The search ends after this many knots of rows in a row that are no cluster.
_PATIENCE = 3

#: A recruit must be denser than all other neurons out to this many standard deviations, and at
#: its centre by this many nats. The corner of a flat body can beat its tiles by six.
_CLEAR, _CONTRAST = 2.0, 8.0

#: Neurons this near, in squared joint deviations, are halves of one peak.
_ONE_PEAK = 3.0


def recruit(
    solution: Solution, strays: Floats, orders: Sequence[NeuronOrder], most: int
) -> Solution:
    """Add a cluster for each knot of distinct `strays` that pays for a neuron and stands clear.

    Each stray is one of the ``solution.prior.n_rows`` rows. At `most` clusters, a recruit takes
    the place of one that is only half of a peak.
    """
    prior, (n, d) = solution.prior, strays.shape
    assert prior is not None
    assert solution.box is not None
    if n <= _NEIGHBOURS or not solution.is_density:
        return solution
    if isinstance(mixed := solution.neurons[0].order, Mixed):
        return _by_numbers(solution, mixed, strays, orders, most) if mixed.inner else solution
    # Beyond its box the background has from one to all of the strays out there: say midway.
    ones, X, (low, high) = np.ones(n), np.asfortranarray(strays), solution.box
    is_beyond = ((low > X) | (high < X)).any(axis=1)
    evidence = Evidence(X, ones, ones, np.arange(n), prior.floor, prior.units, ones == 0, 1)
    hull = np.array([np.minimum(low, X.min(axis=0)), np.maximum(high, X.max(axis=0))])
    vars(evidence).update(box=hull, n_rows=prior.n_rows, damping=None)
    background = np.sqrt(is_beyond.sum() + 1) / prior.n_rows
    noise = np.where(is_beyond, np.log(background) - evidence.log_volume, -solution.background_cost)
    index, lengths = Minkowski().neighbours(np.ascontiguousarray(X), _NEIGHBOURS)
    crowding, failures, held = -d * np.log(lengths[:, -1] + 1e-300), 0, None
    while failures < _PATIENCE and crowding.max() > -np.inf:
        if held is None:
            held = expect(X, ones, solution.genes, noise)
            mixture = Mixture(
                solution.genes, min(background, solution.background), prior, held, np.nan
            )
        densest = (crowding - held.log_density).argmax()
        knot = np.isin(np.arange(n), [densest, *index[densest]])
        crowding[knot], failures = -np.inf, failures + 1
        if gene := fit_gene(evidence, ones * knot, prior, [o for o in orders if not o.bends]):
            gain, (_, (gene,)) = try_change(evidence, mixture, Change([], [gene]))
            crowding[
                np.log(gene.share) - gene.order.cost(X, gene.tensor) > held.log_density
            ] = -np.inf
            is_cluster = (
                gain > 0 and _stands_clear(gene, solution) and _has_moat(gene, X, prior.n_rows)
            )
            if is_cluster and (roomy := _with_room(solution, most)):
                solution, failures, held = _with_cluster(roomy, gene), 0, None
    return solution


def _by_numbers(
    solution: Solution, mixed: Mixed, strays: Floats, orders: Sequence[NeuronOrder], most: int
) -> Solution:
    """`recruit` for mixed neurons. A recruit stands clear in its numbers, and has usual levels."""
    assert solution.box is not None
    inner = tuple(o.of_numbers(t) for o, t in solution.neurons if isinstance(o, Mixed))
    plain = replace(solution, neurons=inner, box=mixed.numbers(solution.box))
    own = [order.inner or order if isinstance(order, Mixed) else order for order in orders]
    found = recruit(plain, np.unique(mixed.numbers(strays), axis=0), own, most)
    recruits = tuple(map(mixed.around, found.neurons[len(inner) :]))
    return replace(found, neurons=solution.neurons + recruits, box=solution.box)


def _stands_clear(gene: Gene, solution: Solution) -> bool:
    """The tail or the corner of a cluster is no denser than that cluster, on its inner side."""
    centre, covariance = gene.order.moments(gene.tensor)
    # Toward each neuron and along each axis, as far as the gene's own spread goes that way.
    steps = np.vstack([solution.centres - centre, *[np.linalg.eigh(covariance)[1].T] * 2])
    steps[-len(centre) :] *= -1
    lengths = np.sqrt((steps * np.linalg.solve(covariance, steps.T).T).sum(axis=1))
    probes = np.vstack([centre, centre + _CLEAR * steps / (lengths[:, None] + 1e-300)])
    probes, ones = np.asfortranarray(probes), np.ones(len(probes))
    others = expect(probes, ones, solution.genes, -np.inf * ones).log_density
    leads = np.log(gene.share) - gene.order.cost(probes, gene.tensor) - others
    return bool(leads[0] > _CONTRAST and leads.min() > 0)


def _has_moat(gene: Gene, strays: Floats, n_rows: float) -> bool:
    """Whether few more strays lie just beyond the gene's own, unlike in a tail that goes on."""
    centre, covariance = gene.order.moments(gene.tensor)
    steps, count = strays - centre, gene.share * n_rows
    radii = np.sort(np.sqrt((steps * np.linalg.solve(covariance, steps.T).T).sum(axis=1)))
    return bool(
        np.count_nonzero(radii < 1.5 * radii[min(int(0.9 * count), len(radii) - 1)]) < 1.3 * count
    )


def _with_room(solution: Solution, most: int) -> Solution | None:
    """The solution with under `most` clusters, if need be by joining two that are one peak."""
    if solution.n_clusters < most:
        return solution
    moments = [order.moments(tensor) for order, tensor in solution.neurons]
    centres, covariances = (np.array(each) for each in zip(*moments, strict=True))
    gaps = square_gaps(centres, covariances)[0]
    gaps[~np.tril(solution.clusters[:, None] != solution.clusters)] = np.inf
    if gaps.min() > _ONE_PEAK:
        return None
    one, other = solution.clusters[list(np.unravel_index(gaps.argmin(), gaps.shape))]
    clusters = np.where(solution.clusters == one, other, solution.clusters)
    return replace(solution, clusters=np.unique(clusters, return_inverse=True)[1])


def _with_cluster(solution: Solution, gene: Gene) -> Solution:
    weights = np.append(solution.weights, gene.share)
    return replace(
        solution,
        neurons=(*solution.neurons, Neuron(gene.order, gene.tensor)),
        weights=weights * (1 - solution.background) / weights.sum(),
        clusters=np.append(solution.clusters, solution.n_clusters),
    )
