"""A neuron's cost of rows with missing cells: its density with those cells integrated out.

The Gaussian with the neuron's moments gives a law for the missing cells, given the others.
Averaging the neuron's density over fixed draws from that law, each divided by the law's own
density, is exact for a Gaussian and follows heavy tails and curves as well.
"""

from functools import cache
from math import log, pi

import numpy as np
from scipy.special import logsumexp, ndtri

from evoclust.arrays import Bools, Floats
from evoclust.neurons import Ball, Ellipsoid, Neuron

# An ellipsoid is nearly that Gaussian already; a curve can be thin, and needs draws to hit it.
_DRAWS_IF_ELLIPTICAL, _DRAWS_OTHERWISE = 4, 48
_BLOCK_CELLS = 2**19


def completed(neuron: Neuron, Z: Floats, gaps: Bools) -> Floats:
    """The rows with each gap at the value that the neuron expects there."""
    return _integrate(neuron, Z, gaps, 0)[0]


def marginal_cost(neuron: Neuron, Z: Floats, gaps: Bools) -> Floats:
    """Minus the log density of the cells that each row has. Every row must have a gap."""
    is_elliptical = isinstance(neuron.order, Ball | Ellipsoid)
    draws = _DRAWS_IF_ELLIPTICAL if is_elliptical else _DRAWS_OTHERWISE
    return _integrate(neuron, Z, gaps, draws)[1]


def _integrate(neuron: Neuron, Z: Floats, gaps: Bools, draws: int) -> tuple[Floats, Floats]:
    order, tensor = neuron
    centre, covariance = order.moments(tensor)
    d = len(centre)
    # In units of each column's deviation, where the inverse is well conditioned.
    deviation = np.sqrt(np.maximum(np.diag(covariance), 1e-300))
    precision = np.eye(d)
    if not isinstance(order, Ball):
        precision = np.linalg.inv(covariance / deviation / deviation[:, None] + 1e-10 * precision)
    pull = np.where(gaps, 0.0, (Z - centre) / deviation) @ precision
    expected, costs = np.array(Z), np.empty(len(Z))
    counts = gaps.sum(axis=1)
    for q in np.unique(counts).tolist():
        group = np.flatnonzero(counts == q)
        for rows in np.array_split(group, 1 + len(group) * d * max(draws, q) // _BLOCK_CELLS):
            cells = gaps[rows].nonzero()[1].reshape(len(rows), q)
            where = rows[:, None], cells
            law = np.linalg.inv(precision[cells[:, :, None], cells[:, None, :]])
            shift = np.einsum("nab,nb->na", law, pull[where])
            expected[where] = centre[cells] - shift * deviation[cells]
            if not (draws and len(rows)):
                continue
            root = np.linalg.cholesky(law) * deviation[cells][:, :, None]
            noise = _noise(draws, q)
            points = np.repeat(expected[rows][None], draws, axis=0)
            points[:, np.arange(len(rows))[:, None], cells] += np.einsum("nab,sb->sna", root, noise)
            cost = order.checked_cost(np.asfortranarray(points.reshape(-1, d)), tensor)
            ratios = (noise**2).sum(axis=1)[:, None] / 2 - cost.reshape(draws, -1)
            volume = np.log(np.einsum("naa->na", root)).sum(axis=1) + q * log(2 * pi) / 2
            costs[rows] = log(draws) - logsumexp(ratios, axis=0) - volume
    return expected, costs


@cache
def _noise(draws: int, q: int) -> Floats:
    """Standard normal points that cover each of `q` axes evenly."""
    steps = ndtri((np.arange(draws) + 0.5) / draws)
    return np.random.default_rng(0).permuted(np.tile(steps[:, None], q), axis=0)
