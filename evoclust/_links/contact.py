"""How two neurons meet, apart from any valley: blended, end to end, or crossing."""

import numpy as np

from evoclust._arrays import Bools, Floats, Ints
from evoclust._links.mixture import Mixture

#: Two clusters cross if each has this many times the other's variance along some direction.
_ACROSS = 9.0


def ambiguity(mixture: Mixture, ends: Ints) -> Floats:
    """How uncertain a row's neuron is, given its place, as a share of that not given it."""
    pairs, which = np.unique(np.sort(ends, axis=1), axis=0, return_inverse=True)
    rows = [np.flatnonzero(claims) for claims in mixture.claims]
    shares = np.empty(len(pairs))
    for e, (i, j) in enumerate(pairs.tolist()):
        shared = rows[i][mixture.claims[j, rows[i]] > 0]
        given_place = _entropy(mixture.claims[i, shared], mixture.claims[j, shared]).sum()
        shares[e] = given_place / _entropy(mixture.counts[i], mixture.counts[j])
    return shares[which.ravel()]


def _entropy(one: Floats, other: Floats) -> Floats:
    return one * np.log1p(other / one) + other * np.log1p(one / other)


def crossing_neurons(mixture: Mixture) -> Bools:
    """Which neurons share rows of their cores, while most of each lies outside the other."""
    limits = np.full((len(mixture.neurons), 2), -np.inf)
    for limit, costs, claims in zip(limits, mixture.costs, mixture.claims, strict=True):
        if len(rows := np.flatnonzero(claims)):
            rows = rows[costs[rows].argsort()]
            running = np.cumsum(claims[rows])
            limit[:] = costs[rows[np.searchsorted(running, running[-1] * np.array([0.4, 0.9]))]]
    core = (mixture.costs < limits[:, :1]).astype(np.float32)
    inside = mixture.claims @ (mixture.costs < limits[:, 1:]).T / mixture.counts[:, None]
    return (core @ core.T > 0) & (np.maximum(inside, inside.T) < 0.3)


def crossing_clusters(centres: Floats, covariances: Floats, ends: Ints) -> Bools:
    """Which of these pairs of clusters have one middle, and lie across each other."""
    one, other = covariances[ends[:, 0]], covariances[ends[:, 1]]
    steps = centres[ends[:, 1]] - centres[ends[:, 0]]
    crossing = (steps * np.linalg.solve(one + other, steps[..., None])[..., 0]).sum(axis=1) < 1
    if crossing.any():
        ratios = np.linalg.eigvals(np.linalg.solve(one[crossing], other[crossing])).real
        crossing[crossing] = (ratios.max(axis=1) > _ACROSS) & (ratios.min(axis=1) < 1 / _ACROSS)
    return crossing


def continuation(centres: Floats, covariances: Floats) -> Floats:
    """From 0 to 1, how far pairs of patches (pairs, 2, ...) are thin and point at each other."""
    steps = centres[:, 1] - centres[:, 0]
    along = np.einsum("ea,esab,eb->es", steps, covariances, steps)
    across = np.linalg.eigvalsh(covariances)[..., 0] * np.square(steps).sum(axis=1, keepdims=True)
    elongation = np.log((along + 1e-300) / (np.abs(across) + 1e-300)).min(axis=1) / 2
    return np.clip(elongation - 0.5, 0, 1)
