"""Cut bent neurons into nearly straight patches, and find the patches that touch or cross."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from evoclust._arrays import Bools, Floats, Ints
from evoclust._links.tree import Borders
from evoclust._mixture.em import take
from evoclust._mixture.evidence import Evidence
from evoclust._mixture.genes import columns_at, copy_line
from evoclust._mixture.learning import Mixture
from evoclust.compiling import kernel
from evoclust.neurons._calls import eigh
from evoclust.neurons._covariance import square_gaps
from evoclust.neurons._hints import keep_small
from evoclust.neurons._kernels import centred_moments, combine, unpack_prior
from evoclust.neurons._views import matrix_at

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
    X, rows, weights = take(evidence.X, rows), rows.copy(), weights.copy()
    costs, d = np.array(order.cost(X, tensor), dtype=np.float64), X.shape[1]
    ends, moments = _straighten(evidence.X.T, rows, weights, costs, prior.packed, fewest)
    for (start, stop), own in zip(pairwise(ends.tolist()), moments, strict=True):
        yield Patch(neuron, rows[start:stop], weights[start:stop], own[:d], own[d:].reshape(d, d))


@kernel
def _straighten(
    columns: Floats, rows: Ints, weights: Floats, costs: Floats, prior: Floats, fewest: float
) -> tuple[Ints, Floats]:
    """Sort the rows by patch. Returns where the patches end, and each one's flat moments."""
    keep_small()
    d, floor, whole = len(columns), unpack_prior(prior)[0], 0.0
    ends, waiting = np.zeros(len(rows) + 1, np.int64), np.zeros(len(rows) + 1, np.int64)
    moments, axes, line = np.empty((1, d + d * d)), np.empty((d, d)), np.empty(len(rows))
    found, depth, waiting[0] = 0, 1, len(rows)
    while depth:
        start, stop = ends[found], waiting[depth - 1]
        if found == len(moments):
            earlier, moments = moments, np.empty((2 * found, d + d * d))
            for at in range(found):
                copy_line(earlier[at], moments[at])
        X, size, own = columns_at(columns, rows[start:stop]), stop - start, weights[start:stop]
        centre, covariance = moments[found, :d], matrix_at(moments[found], d, d, d)
        count = centred_moments(X, own, floor, centre, covariance)
        whole, loss = max(whole, count), 0.0
        for a in range(d):
            copy_line(covariance[a], axes[a])
        variances = eigh(axes)
        for a in range(d):
            loss += (math.log(2 * math.pi * abs(variances[a]) + 1e-300) + 1) / 2
        combine(X, size, axes[d - 1], d, line)
        above = 0.0
        for i in range(size):
            loss -= own[i] * costs[start + i] / count
            above += own[i] * (line[i] > 0)
        if loss - math.log(count / whole) > _STRAIGHT and fewest <= above <= count - fewest:
            to = start
            for at in range(start, stop):
                if line[at - start] > 0:
                    rows[at], rows[to] = rows[to], rows[at]
                    weights[at], weights[to] = weights[to], weights[at]
                    costs[at], costs[to] = costs[to], costs[at]
                    to += 1
            if start < to < stop:
                waiting[depth], depth = to, depth + 1
                continue
        ends[found + 1], found, depth = stop, found + 1, depth - 1
    return ends[: found + 1], moments[:found]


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
    if not found.any():
        return found
    at = np.flatnonzero(found)
    centres = np.array([patch.centre for patch in patches])[pairs[at]]
    joints = np.linalg.inv(covariances[at].sum(axis=1))
    steps = np.matvec(covariances[at, 0] @ joints, centres[:, 1] - centres[:, 0])
    contacts, normals = centres[:, 0] + steps, axes[at].mT[:, [-1, 0]] @ whitener[at]
    normals[:, 1] /= np.sqrt(np.abs(ratios[at, :1]) + 1e-300)
    levels = np.vecdot(contacts[:, None] - centres, normals)
    for e, pair in enumerate(pairs[at].tolist()):
        for wall in (0, 1):
            rows, weights = mixture.responsibilities.of(patches[pair[1 - wall]].neuron)
            steps = take(evidence.X, rows) - contacts[e]
            weights = weights * (np.vecdot(steps @ joints[e], steps) < _REACH**2)
            heights = steps @ normals[e, wall] + levels[e, wall]
            sides = weights @ (heights > _REACH), weights @ (heights < -_REACH)
            if not min(sides) > 1 + max(sides) / _REACH**2:
                found[at[e]] = False
                break
    return found
