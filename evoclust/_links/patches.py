"""Cut bent neurons into nearly straight patches, and find the patches that touch or cross."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree

from evoclust._arrays import Bools, Floats, Ints
from evoclust._mixture.em import take
from evoclust._mixture.evidence import Evidence
from evoclust._mixture.learning import Mixture
from evoclust.compiling import kernel
from evoclust.neurons import Ellipsoid
from evoclust.neurons._covariance import whiten

#: A patch is straight enough once an ellipsoid loses fewer nats a row than this on it.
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
    ellipsoid, whole, waiting = Ellipsoid(), weights.sum(), [(rows, weights)]
    while waiting:
        rows, weights = waiting.pop()
        X, count = take(evidence.X, rows), weights.sum()
        straight = ellipsoid.start(X, weights, prior)
        assert straight is not None
        centre, covariance = ellipsoid.moments(straight)
        loss = weights @ (ellipsoid.cost(X, straight) - order.cost(X, tensor)) / count
        if loss - np.log(count / whole) > _STRAIGHT:
            side = (X - centre) @ np.linalg.eigh(covariance)[1][:, -1] > 0
            if fewest <= weights @ side <= count - fewest:
                waiting += [(rows[side], weights[side]), (rows[~side], weights[~side])]
                continue
        yield Patch(neuron, rows, weights, centre, covariance)


def touching(owners: Ints, centres: Floats, covariances: Floats) -> Ints:
    """Pairs of patches of different neurons that reach each other, and enough to connect all."""
    gaps, log_dets = _square_gaps(centres, covariances)
    own, apart = np.diag(log_dets), owners[:, None] != owners
    near = gaps < 2 * _REACH**2
    # A wide patch is near to all, so the nearest by Bhattacharyya's distance count too.
    for lengths in (gaps, gaps / 4 + np.abs(log_dets - (own + own[:, None]) / 2) / 2):
        near |= minimum_spanning_tree(np.tril(1 + lengths * apart, -1)).toarray() > 0
    return np.argwhere(np.tril(near & apart))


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


@kernel
def _square_gaps(centres: Floats, covariances: Floats) -> tuple[Floats, Floats]:
    """Between each two centres under the sum of their covariances, and that sum's log det.

    Only the lower triangles are filled.
    """
    n, d = centres.shape
    gaps, log_dets = np.zeros((n, n)), np.zeros((n, n))
    joint, whitener = np.empty((d, d)), np.empty((d, d))
    for i in range(n):
        for j in range(i + 1):
            for a in range(d):
                for b in range(a + 1):
                    joint[a, b] = covariances[i, a, b] + covariances[j, a, b]
            log_dets[i, j] = whiten(joint, whitener)
            for a in range(d):
                step = 0.0
                for b in range(a + 1):
                    step += whitener[a, b] * (centres[i, b] - centres[j, b])
                gaps[i, j] += step * step
    return gaps, log_dets
