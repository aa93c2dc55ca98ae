"""What the rows show at each border between two neurons."""

from typing import NamedTuple

import numpy as np

from evoclust._arrays import Bools, Floats, Ints
from evoclust._links.patches import crossing, patches_of, touching
from evoclust._links.profiles import profiles_of
from evoclust._mixture.evidence import Evidence
from evoclust._mixture.learning import Mixture

#: A greater excess kurtosis is a stray row or two, and says no more about the shape.
_PEAKED = 0.5


class Signs(NamedTuple):
    """An entry for each pair of touching patches."""

    #: The two neurons, of shape (pairs, 2).
    ends: Ints
    #: As in `Profiles`.
    valley: Floats
    separation: Floats
    #: What their unlike shapes add to Bhattacharyya's distance, which is else separation ** 2 / 8.
    mismatch: Floats
    #: The nats a row that the two would lose by being one Gaussian.
    loss: Floats
    #: Pairs of rows, one of each neuron, that are among each other's nearest.
    contacts: Floats
    #: Whether the two neurons pass through each other, here or elsewhere.
    cross: Bools
    #: Of each end, (pairs, 2). All three are about 0 for a round bell. The first and last fall as
    #: it gets flat: along the border's line, and in the log variance of its rows' log density.
    kurtosis: Floats
    elongation: Floats
    varentropy: Floats


def signs_of(evidence: Evidence, mixture: Mixture, neighbours: Ints) -> Signs:
    """`neighbours` (m, 2) are the pairs of rows that are among each other's nearest."""
    K, held = len(mixture), mixture.responsibilities
    patches = [patch for j in range(K) for patch in patches_of(evidence, mixture, j)]
    owners = np.array([patch.neuron for patch in patches])
    centres = np.array([patch.centre for patch in patches])
    covariances = np.array([patch.covariance for patch in patches])
    pairs = touching(owners, centres, covariances)
    ends, steps = owners[pairs], centres[pairs[:, 1]] - centres[pairs[:, 0]]
    steps[~steps.any(axis=1)] = np.sqrt(evidence.floor)
    valley, separation, kurtosis = profiles_of(evidence, patches, pairs, steps, covariances[pairs])

    sizes = np.array([patch.weights.sum() + 1e-9 for patch in patches])[pairs]
    shares, log_dets = (
        sizes / sizes.sum(axis=1, keepdims=True),
        np.linalg.slogdet(covariances)[1][pairs],
    )
    joint = np.einsum("es,esab->eab", shares, covariances[pairs])
    joint += np.einsum("e,ea,eb->eab", shares.prod(axis=1), steps, steps)
    loss = np.maximum(np.linalg.slogdet(joint)[1] - (shares * log_dets).sum(axis=1), 0) / 2
    mismatch = np.linalg.slogdet(covariances[pairs].mean(axis=1))[1] - log_dets.mean(axis=1)

    holders = held.winners(evidence.weights) + 1  # the first is the background
    cells = holders[neighbours[:, 0]] * (K + 1) + holders[neighbours[:, 1]]
    contacts = np.bincount(cells, minlength=(K + 1) ** 2).reshape(K + 1, -1)[1:, 1:].astype(float)
    cross = np.zeros((K, K), dtype=bool)
    cross[tuple(ends[crossing(evidence, mixture, patches, pairs, covariances[pairs])].T)] = True
    density, counts = mixture.log_density - mixture.log_density.max(), held.counts + 1e-9
    variances = held.totals(np.square(density)) / counts - np.square(held.totals(density) / counts)
    return Signs(
        ends,
        valley,
        separation,
        np.abs(mismatch) / 2,
        loss,
        (contacts + contacts.T)[tuple(ends.T)],
        cross[tuple(ends.T)],
        np.minimum(kurtosis, _PEAKED),
        _elongation(evidence, mixture, steps, covariances, pairs),
        # A Gaussian's is d / 2, and a tile's is less.
        np.log(np.clip(variances * 2 / evidence.X.shape[1], 1e-9, 1))[ends],
    )


def _elongation(
    evidence: Evidence, mixture: Mixture, steps: Floats, covariances: Floats, pairs: Ints
) -> Floats:
    """The log of each patch's length toward the other over its least thickness.

    Rescaled columns can make any patch look long, so it must be long in whitened space too.
    """
    held = mixture.responsibilities
    shares = np.bincount(held.rows, held.weights, len(evidence.X)) / evidence.weights
    total = np.cov(evidence.X.T, aweights=shares * evidence.damped_weights + 1e-12, ddof=0)
    variances, axes = np.linalg.eigh(total + np.diag(evidence.floor))
    logs = []
    for frame in (np.eye(len(axes)), (axes / np.sqrt(np.maximum(variances, 1e-300))).T):
        shapes, lines = frame @ covariances @ frame.T, steps @ frame.T
        along = np.einsum("ea,esab,eb->es", lines, shapes[pairs], lines)
        across = np.linalg.eigvalsh(shapes)[pairs, 0] * np.square(lines).sum(axis=1)[:, None]
        logs.append((np.log(np.abs(along) + 1e-300) - np.log(np.abs(across) + 1e-300)) / 2)
    return np.minimum(*logs)
