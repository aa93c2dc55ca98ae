"""A neuron's cost of rows with missing cells: its density with those cells integrated out.

A Student-t has a closed form for that. For any other neuron, the Gaussian with its moments gives
a law for the missing cells, given the others. The neuron's density is averaged over fixed draws
from that law, each divided by the law's own density: exact for a Gaussian, and it follows curves.
"""

from collections.abc import Iterator
from functools import cache
from math import lgamma, log, pi
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, ndtri

from evoclust._arrays import Bools, Floats, Ints
from evoclust.neurons import Neuron
from evoclust.neurons._mixed import Mixed

# A curve can be thin: this many draws come within 3% of a deviation of it, near the centre.
_DRAWS = 48
_BLOCK_CELLS = 2**20


class _Law(NamedTuple):
    """The Gaussian law of the missing cells, for m rows that lack q cells each."""

    rows: Ints
    #: The missing columns of each row, of shape (m, q).
    cells: Ints
    #: The rows with the expected value in each gap, of shape (m, d).
    completed: Floats
    #: A root of each covariance, of shape (m, q, q); only its diagonal (m, q) if that is all.
    root: Floats
    #: Half the log determinant of the covariance of the missing, and of the present, cells.
    log_missing: Floats
    log_present: Floats
    #: The squared Mahalanobis distance over the cells that are present.
    squares: Floats


def completed(neuron: Neuron, Z: Floats, gaps: Bools) -> Floats:
    """The rows with each gap at the value that the neuron expects there."""
    result = np.empty(Z.shape)
    if isinstance(order := neuron.order, Mixed) and order.levels:
        result, at = np.where(gaps, order.centre(neuron.tensor), Z), order.levels.numbers
        if len(rows := np.flatnonzero(gaps[:, at].any(axis=1))):
            cells = np.ix_(rows, at)
            result[cells] = completed(order.of_numbers(neuron.tensor), Z[cells], gaps[cells])
        return result
    for law in _laws(neuron, Z, gaps, 1):
        result[law.rows] = law.completed
    return result


def marginal_cost(neuron: Neuron, Z: Floats, gaps: Bools) -> Floats:
    """Minus the log density of the cells that each row has. Every row must have a gap."""
    if isinstance(order := neuron.order, Mixed):
        costs, Z = order.cost_of_levels(Z, neuron.tensor), order.numbers(Z)
        gaps = np.isnan(Z)
        if order.inner:
            inner, lacks = order.of_numbers(neuron.tensor), gaps.any(axis=1)
            if lacks.any():
                costs[lacks] += marginal_cost(inner, Z[lacks], gaps[lacks])
            if not lacks.all():
                costs[~lacks] += inner.order.cost(Z[~lacks], inner.tensor)
        return costs
    tail, costs = neuron.order.degrees_of_freedom(neuron.tensor), np.empty(len(Z))
    for law in _laws(neuron, Z, gaps, _DRAWS if tail is None else 1):
        costs[law.rows] = _averaged_cost(neuron, law) if tail is None else _student_cost(law, tail)
    return costs


def _student_cost(law: _Law, tail: float) -> Floats:
    """The law is that of the covariance, which is ``tail / (tail - 2)`` times the scale."""
    p = law.completed.shape[1] - law.cells.shape[1]
    constant = lgamma(tail / 2) - lgamma((tail + p) / 2) + p / 2 * log((tail - 2) * pi)
    return constant + law.log_present + (tail + p) / 2 * np.log1p(law.squares / (tail - 2))


def _averaged_cost(neuron: Neuron, law: _Law) -> Floats:
    (m, d), q = law.completed.shape, law.cells.shape[1]
    noise = _noise(q)
    steps = np.einsum("mab,sb->sma" if law.root.ndim == 3 else "ma,sa->sma", law.root, noise)
    points = np.repeat(law.completed[None], _DRAWS, axis=0)
    points[:, np.arange(m)[:, None], law.cells] += steps
    cost = neuron.order.checked_cost(np.asfortranarray(points.reshape(-1, d)), neuron.tensor)
    ratios = (noise**2).sum(axis=1)[:, None] / 2 - cost.reshape(_DRAWS, m)
    return log(_DRAWS) - logsumexp(ratios, axis=0) - law.log_missing - q * log(2 * pi) / 2


def _laws(neuron: Neuron, Z: Floats, gaps: Bools, copies: int) -> Iterator[_Law]:
    """The laws of all rows, in blocks that leave room for `copies` of each row."""
    order, tensor = neuron
    d, centre = Z.shape[1], order.centre(tensor)
    deviation = np.maximum(order.deviations(tensor), 1e-50)
    log_whole, precision = np.log(deviation).sum(), None
    if not order.is_diagonal:
        # In units of each column's deviation, where the inverse is well conditioned.
        correlation = order.moments(tensor)[1] / deviation / deviation[:, None] + 1e-12 * np.eye(d)
        precision = np.linalg.inv(correlation)
        log_whole += np.linalg.slogdet(correlation)[1] / 2
    counts = gaps.sum(axis=1)
    for q in np.unique(counts).tolist():
        group = np.flatnonzero(counts == q)
        step = max(1, _BLOCK_CELLS // max(d * copies, q * q))
        for rows in (group[start : start + step] for start in range(0, len(group), step)):
            cells = gaps[rows].nonzero()[1].reshape(len(rows), q)
            where = np.arange(len(rows))[:, None], cells
            scaled = np.where(gaps[rows], 0.0, (Z[rows] - centre) / deviation)
            pull, root = scaled, deviation[cells]
            log_missing = np.log(root).sum(axis=1)
            if precision is not None:
                # Their block of the precision is the inverse of the missing cells' covariance.
                lower = np.linalg.cholesky(precision[cells[:, :, None], cells[:, None, :]])
                inverse = np.linalg.inv(lower)
                half = np.einsum("mab,mb->ma", inverse, (scaled @ precision)[where])
                scaled[where] = -np.einsum("mba,mb->ma", inverse, half)
                pull, root = scaled @ precision, root[:, :, None] * inverse.transpose(0, 2, 1)
                log_missing -= np.log(np.einsum("maa->ma", lower)).sum(axis=1)
            whole = np.where(gaps[rows], centre + scaled * deviation, Z[rows])
            squares = np.maximum(np.einsum("ma,ma->m", scaled, pull), 0)
            yield _Law(rows, cells, whole, root, log_missing, log_whole - log_missing, squares)


@cache
def _noise(q: int) -> Floats:
    """Standard normal points that cover each of `q` axes evenly."""
    steps = ndtri((np.arange(_DRAWS) + 0.5) / _DRAWS)
    return np.random.default_rng(0).permuted(np.tile(steps[:, None], q), axis=0)
