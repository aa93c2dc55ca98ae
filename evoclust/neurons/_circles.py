"""A first circle for a curve neuron, by Taubin's algebraic fit."""

import math

import numpy as np
from scipy.linalg.lapack import dsyevd

from evoclust._arrays import Floats
from evoclust.compiling import kernel
from evoclust.neurons._covariance import whiten
from evoclust.neurons._curve_kernels import TIGHTEST
from evoclust.neurons._kernels import combine

#: The radius of an arc that starts on rows with no bend, in their standard deviations.
_STRAIGHT = 30.0


def fit_circle(
    columns: Floats, shares: Floats, covariance: Floats, scales: Floats
) -> tuple[float, Floats, Floats, float]:
    """The circle in the widest plane of centred rows (d, n), each column times its scale.

    Returns the log volume that the rows fill about it, its centre, a frame and the radius.
    """
    variances, axes, _ = dsyevd(covariance * scales * scales[:, None])
    frame = np.multiply(axes.T[::-1], scales, order="C")
    centre = np.empty(len(scales))
    volume, radius = _bend(columns, shares, variances, scales, frame, centre)
    return volume, centre, frame, radius


@kernel
def _bend(
    columns: Floats,
    shares: Floats,
    variances: Floats,
    scales: Floats,
    frame: Floats,
    centre: Floats,
) -> tuple[float, float]:
    """Turn `frame` to face the arc and write its `centre`. The variances are in rising order."""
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
        moments[0, 0] += shares[i] * lifted**2
        moments[1, 0] += shares[i] * lifted * u[i]
        moments[2, 0] += shares[i] * lifted * v[i]
    for axis in (1, 2):  # an eigenvector's sign must not decide which way a straight arc leans
        if moments[axis, 0] < 0:
            moments[axis, 0] *= -1
            for a in range(d):
                frame[axis - 1, a] *= -1
    whiten(moments, root)
    vector, half, misfit = np.ones(3), np.empty(3), 0.0
    for _ in range(12):
        for a in range(3):
            half[a] = root[a, 0] * vector[0] + root[a, 1] * vector[1] + root[a, 2] * vector[2]
        combine(root, 3, half, 3, vector)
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
