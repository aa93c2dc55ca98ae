"""A first circle for a curve neuron, by Taubin's algebraic fit."""

import math

import numpy as np

from evoclust._arrays import Floats
from evoclust.compiling import kernel, subroutine
from evoclust.neurons._calls import eigh
from evoclust.neurons._covariance import whiten
from evoclust.neurons._curve_kernels import TIGHTEST, unpack
from evoclust.neurons._hints import keep_small
from evoclust.neurons._kernels import (
    centred_moments,
    combine,
    unpack_prior,
)

#: The radius of an arc that starts on rows with no bend, in their standard deviations.
_STRAIGHT = 30.0

#: Units that differ by less than this share are the same.
_EVEN = 0.02


@kernel
def curve_guess(columns: Floats, weights: Floats, blank: Floats, prior: Floats) -> Floats:
    """A tensor with the circle in the rows' widest plane, and nothing else yet.

    It is round in normalised space or in the user's units, whichever leaves less volume about it.
    """
    keep_small()
    d, (floor, units, _), steps = len(columns), unpack_prior(prior), columns.copy()
    mean, scales, covariance = np.empty(d), np.empty(d), np.empty((d, d))
    count = centred_moments(steps, weights, floor, mean, covariance)
    log_unit, is_uneven = 0.0, False
    for a in range(d):
        log_unit += math.log(units[a]) / d
    for a in range(d):
        is_uneven |= abs(units[a] / math.exp(log_unit) - 1) > _EVEN
    best, least = blank, np.inf
    for in_user_units in range(1 + is_uneven):
        tensor = blank.copy()
        centre, frame, wave, _ = unpack(tensor, d)
        axes = np.empty((d, d))
        for a in range(d):
            scales[a] = units[a] / math.exp(log_unit) if in_user_units else 1.0
            for b in range(a + 1):
                axes[a, b] = covariance[a, b] * scales[a] * scales[b]
        variances = eigh(axes)
        for a in range(d):
            for b in range(d):
                frame[a, b] = axes[d - 1 - a, b] * scales[b]
        volume, wave[0, 0] = _bend(steps, weights, count, variances, scales, frame, centre)
        for a in range(d):
            centre[a] += mean[a]
        if not volume >= least:
            best, least = tensor, volume
    return best


@subroutine(inline="always")
def _bend(
    columns: Floats,
    weights: Floats,
    count: float,
    variances: Floats,
    scales: Floats,
    frame: Floats,
    centre: Floats,
) -> tuple[float, float]:
    """Turn `frame` to face the arc of centred rows, and write its `centre`.

    The variances are in rising order. Returns the log volume about the arc, and its radius.
    """
    d, n = columns.shape
    u, v = np.empty(n), np.empty(n)
    combine(columns, n, frame[0], d, u)
    combine(columns, n, frame[1], d, v)
    least = 1e-14 * variances[-1]
    spread = math.sqrt(variances[-1] + variances[-2])
    # The circle is the smallest eigenvector of the moments of (lifted radius, u, v).
    moments, root = np.zeros((3, 3)), np.empty((3, 3))
    moments[0, 0], moments[1, 1], moments[2, 2] = least, variances[-1], variances[-2] + least
    for i in range(n):
        lifted = (u[i] ** 2 + v[i] ** 2 - spread**2) / (2 * spread)
        moments[0, 0] += weights[i] / count * lifted**2
        moments[1, 0] += weights[i] / count * lifted * u[i]
        moments[2, 0] += weights[i] / count * lifted * v[i]
    for axis in (1, 2):  # an eigenvector's sign must not decide which way a straight arc leans
        if moments[axis, 0] < 0:
            moments[axis, 0] *= -1
            for a in range(d):
                frame[axis - 1, a] *= -1
    whiten(moments, root)
    vector, half, misfit = np.empty(3), np.empty(3), 0.0
    vector[0] = vector[1] = vector[2] = 1.0
    for _ in range(12):
        for a in range(3):
            half[a] = root[a, 0] * vector[0] + root[a, 1] * vector[1] + root[a, 2] * vector[2]
        combine(root, len(half), half, len(half), vector)
        misfit = 1 / math.sqrt(vector[0] ** 2 + vector[1] ** 2 + vector[2] ** 2)
        for a in range(3):
            vector[a] *= misfit
    bend = vector[0]
    if 1 / _STRAIGHT < abs(bend) < spread / (1.1 * TIGHTEST * math.sqrt(misfit)):
        at_u, at_v, radius = (
            -vector[1] * spread / bend,
            -vector[2] * spread / bend,
            spread / abs(bend),
        )
    else:
        at_u, at_v, radius, misfit = 0.0, _STRAIGHT * spread, _STRAIGHT * spread, variances[-2]
    # The rows' mean, at the origin, lies toward the middle of the arc.
    facing, volume = math.atan2(-at_v, -at_u), math.log(max(misfit, least))
    cos, sin = math.cos(facing), math.sin(facing)
    for a in range(d):
        along, across = frame[0, a], frame[1, a]
        centre[a] = (at_u * along + at_v * across) / scales[a] ** 2
        frame[0, a], frame[1, a] = cos * along + sin * across, cos * across - sin * along
        if a != d - 2:
            volume += math.log(max(variances[a], least))
    return volume, radius
