"""Cut bent neurons into nearly straight patches, and find the patches that touch or cross."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dsyevd

from evoclust._arrays import Bools, Floats, Ints
from evoclust._links.tree import Borders
from evoclust._mixture.em import take
from evoclust._mixture.evidence import Evidence
from evoclust._mixture.learning import Mixture
from evoclust.neurons._covariance import square_gaps

#: A patch is straight enough once a Gaussian loses fewer nats a row than this on it.
_STRAIGHT = 0.3

#: A patch reaches this many standard deviations.
_REACH = 2.0


class Patch(NamedTuple):
    """Some of a neuron's rows, the weight that it holds of each, and their moments."""

    neuron: int
    rows: Ints
    weights: Floats
    centre: Floats
    covariance: Floats


def patches_of(evidence: Evidence, mixture: Mixture, neuron: int) -> Iterator[Patch]:
    """The patches of one neuron: halves of halves, each with rows enough for its columns."""
    (order, tensor, _), prior = mixture.genes[neuron], mixture.prior
    rows, weights = mixture.responsibilities.of(neuron)
    fewest = order.fewest_rows * evidence.X.shape[1] / 2
    if not order.bends or weights.sum() < 2 * fewest:
        centre, covariance = order.moments(tensor)
        yield Patch(neuron, rows, weights, centre, covariance + np.diag(prior.floor) / 1000)
        return
    whole, waiting = weights.sum(), [(rows, weights, order.cost(take(evidence.X, rows), tensor))]
    while waiting:
        rows, weights, costs = waiting.pop()
        X, count = evidence.X[rows], weights.sum()
        X -= (centre := weights @ X / count)
        covariance = X.T * weights @ X / count + np.diag(prior.floor)
        variances, axes, _ = dsyevd(covariance)
        entropy = (np.log(2 * np.pi * np.abs(variances) + 1e-300) + 1).sum() / 2
        if entropy - weights @ costs / count - np.log(count / whole) > _STRAIGHT:
            side = X @ axes[:, -1] > 0
            if fewest <= weights @ side <= count - fewest:
                waiting += [(rows[half], weights[half], costs[half]) for half in (side, ~side)]
                continue
        yield Patch(neuron, rows, weights, centre, covariance)


def touching(owners: Ints, centres: Floats, covariances: Floats) -> Ints:
    """Pairs of patches of different neurons that reach each other, and enough to connect all."""
    gaps, log_dets = square_gaps(centres, covariances)
    pairs = np.column_stack(np.tril_indices(len(owners), -1))
    apart, own = owners[pairs[:, 0]] != owners[pairs[:, 1]], np.diag(log_dets)[pairs].mean(axis=1)
    gaps, log_dets = gaps[tuple(pairs.T)], log_dets[tuple(pairs.T)]
    near = gaps < 2 * _REACH**2
    # A wide patch is near to all, so the nearest by Bhattacharyya's distance count too.
    for lengths in (gaps, gaps / 4 + np.abs(log_dets - own) / 2):
        near[Borders(len(owners), pairs, lengths).tree(lengths * apart)] = True
    return pairs[near & apart]


def crossing(
    evidence: Evidence, mixture: Mixture, patches: list[Patch], pairs: Ints, covariances: Floats
) -> Bools:
    """Which pairs pass through each other: each neuron has rows on both sides of the other."""
    whitener = np.linalg.inv(np.linalg.cholesky(covariances[:, 0]))
    ratios, axes = np.linalg.eigh(whitener @ covariances[:, 1] @ whitener.mT)
    found = (ratios[:, -1] > _REACH**2) & (ratios[:, 0] < _REACH**-2)
    for at in np.flatnonzero(found):
        one, other = (patches[i] for i in pairs[at])
        joint = np.linalg.inv(one.covariance + other.covariance)
        contact = one.centre + one.covariance @ joint @ (other.centre - one.centre)
        normals = axes[at].T[[-1, 0]] @ whitener[at] / np.sqrt([[1], [abs(ratios[at, 0]) + 1e-300]])
        for (wall, passer), normal in zip(((one, other), (other, one)), normals, strict=True):
            rows, weights = mixture.responsibilities.of(passer.neuron)
            steps = evidence.X[rows] - contact
            weights = weights * ((steps @ joint * steps).sum(axis=1) < _REACH**2)
            heights = (steps + contact - wall.centre) @ normal
            sides = weights @ (heights > _REACH), weights @ (heights < -_REACH)
            found[at] &= min(sides) > 1 + max(sides) / _REACH**2
    return found
