"""Compiled loops of the curve neuron.

A tensor is ``[constant, penalty, sharpness, centre, frame, wave, whitener]``, flat. The
frame (d, d) takes ``x - centre`` to ``(u, v, z...)``: the arc lies about the origin of the
(u, v) plane with its middle on the u axis. With r and angle the polar coordinates there, a
row's *offset* ``(r, z...) - wave @ (1, cos, sin, cos 2, sin 2, ...)`` is Student-t, and its
angle has a density proportional to ``exp(-sharpness * angle ** 6)``.
"""

import math

import numpy as np

from evoclust._arrays import Floats
from evoclust.compiling import kernel, subroutine
from evoclust.neurons._calls import linked
from evoclust.neurons._covariance import shrink, whiten
from evoclust.neurons._elementary import atan2, log
from evoclust.neurons._hints import keep_small
from evoclust.neurons._kernels import (
    BLOCK,
    TAIL,
    add_moments,
    combine,
    load_block,
    square_distances,
    student_constant,
    unpack_prior,
)
from evoclust.neurons._views import matrix_at

#: The least radius, in thicknesses. A tighter arc would fold its density over its centre.
TIGHTEST = 4.0

#: An arc that bends by less than its thickness is a bar. Its flat top alone would win up to
#: this many nats a row from an ellipsoid, so it is charged them.
_BAR_CHARGE = 0.2


@kernel
def unpack(tensor: Floats, d: int) -> tuple[Floats, Floats, Floats, Floats]:
    """Views of the centre (d,), frame (d, d), wave (d - 1, waves) and whitener."""
    wave_at, whitener_at = 3 + d + d * d, len(tensor) - (d - 1) ** 2
    return (
        tensor[3 : 3 + d],
        matrix_at(tensor, 3 + d, d, d),
        matrix_at(tensor, wave_at, d - 1, (whitener_at - wave_at) // (d - 1)),
        matrix_at(tensor, whitener_at, d - 1, d - 1),
    )


@linked
@subroutine(cache=True)
def _unroll(block: Floats, size: int, tensor: Floats, work: Floats) -> None:
    """Fill `work` with lines of offsets, then waves, angle, radius of the arc, q and scratch."""
    _, frame, wave, whitener = unpack(tensor, len(block))
    d, n_waves = len(frame), wave.shape[1]
    waves = work[d - 1 : d - 1 + n_waves]
    angle, radius, q, line = work[-4], work[-3], work[-2], work[-1]
    r, one, cos, sin = work[0], waves[0], waves[1], waves[2]
    combine(block, size, frame[0], d, cos)
    combine(block, size, frame[1], d, sin)
    for i in range(size):
        angle[i] = atan2(sin[i], cos[i])
    for i in range(size):
        r[i] = math.sqrt(cos[i] ** 2 + sin[i] ** 2) + 1e-150
    for i in range(size):
        one[i], cos[i], sin[i] = 1.0, cos[i] / r[i], sin[i] / r[i]
    for h in range(3, n_waves, 2):
        for i in range(size):
            waves[h, i] = waves[h - 2, i] * cos[i] - waves[h - 1, i] * sin[i]
            waves[h + 1, i] = waves[h - 1, i] * cos[i] + waves[h - 2, i] * sin[i]
    for a in range(d - 1):
        offset, expected = work[a], line if a else radius
        if a:
            combine(block, size, frame[a + 1], d, offset)
        combine(waves, size, wave[a], n_waves, expected)
        for i in range(size):
            offset[i] -= expected[i]
    square_distances(work, size, whitener, line, q)


@kernel
def curve_cost(columns: Floats, tensor: Floats) -> Floats:
    d, n = columns.shape
    centre, _, wave, _ = unpack(tensor, d)
    block, work, cost = np.empty((d, BLOCK)), np.empty((d + wave.shape[1] + 3, BLOCK)), np.empty(n)
    constant, sharpness, power, least = tensor[0], tensor[2], (TAIL + d - 1) / 2, wave[0, 0] / 4
    angle, radius, q = work[-4], work[-3], work[-2]
    for start in range(0, n, BLOCK):
        size = load_block(columns, start, centre, block)
        _unroll(block, size, tensor, work)
        out = cost[start : start + size]
        for i in range(size):
            # The radius is the Jacobian: it is the mean of r across the arc.
            along = sharpness * (angle[i] * angle[i] * angle[i]) ** 2 + log(max(radius[i], least))
            out[i] = constant + along + power * log(1 + q[i] * (1 / TAIL))
    return cost


@kernel
def curve_gather(columns: Floats, weights: Floats, tensor: Floats) -> Floats:
    """``[sum w, sum w angle^4, ^5, ^6]``, then damped moments of (offsets, waves)."""
    d = len(columns)
    centre, _, wave, _ = unpack(tensor, d)
    m = d - 1 + wave.shape[1]
    block, work, kept = np.empty((d, BLOCK)), np.empty((m + 4, BLOCK)), np.empty(BLOCK)
    statistics = np.zeros(4 + m + m * m)
    angle, q = work[-4], work[-2]
    for start in range(0, len(weights), BLOCK):
        size, own = load_block(columns, start, centre, block), weights[start:]
        _unroll(block, size, tensor, work)
        count = fourth = fifth = sixth = 0.0
        for i in range(size):
            term = own[i] * (angle[i] * angle[i]) ** 2
            count += own[i]
            fourth += term
            fifth += term * angle[i]
            sixth += term * angle[i] * angle[i]
            kept[i] = own[i] * (TAIL + d - 1) / (TAIL + q[i])
        for index, total in enumerate((count, fourth, fifth, sixth)):
            statistics[index] += total
        second = matrix_at(statistics, 4 + m, m, m)
        add_moments(work, size, kept, work[-1], statistics[4 : 4 + m], second)
    return statistics


@subroutine(inline="always")
def _fit_angles(sixth_moment: float) -> tuple[float, float]:
    """The best sharpness, and the log of the integral that normalises it on [-pi, pi]."""
    free = 1 / (6 * sixth_moment + 1e-60)
    if free * math.pi**6 > 20:  # the two ends are far from meeting
        return free, math.log(2 * math.gamma(7 / 6)) - math.log(free) / 6
    best, best_log = 0.0, math.log(2 * math.pi)
    for step in range(1, 6):
        sharpness, integral = free * step / 5, 0.0
        for node in range(48):
            integral += math.exp(-sharpness * ((node + 0.5) * math.pi / 48) ** 6) * math.pi / 24
        if sharpness * sixth_moment + math.log(integral) < best * sixth_moment + best_log:
            best, best_log = sharpness, math.log(integral)
    return best, best_log


@subroutine(inline="always")
def _blur(second: Floats, wave: Floats, variance: float) -> None:
    """Add noise in the angle to the moments, or steep waves would read digits below the floor."""
    e, n_waves = wave.shape
    for g in range(1, n_waves):
        noise = second[e, e] * variance * ((g + 1) // 2) ** 2
        second[e + g, e + g] += noise
        for a in range(e):
            second[e + g, a] -= noise * wave[a, g]
            for b in range(a + 1):
                second[a, b] += noise * wave[a, g] * wave[b, g]


@subroutine(inline="always")
def _regress(second: Floats, wave: Floats, radius: float, scatter: Floats) -> None:
    """Add to `wave` the regression of offsets on waves, and write the scatter that remains."""
    e, n_waves = wave.shape
    total = second[e, e]
    gram, root = np.empty((n_waves, n_waves)), np.empty((n_waves, n_waves))
    for g in range(n_waves):
        for h in range(g + 1):
            gram[g, h] = second[e + g, e + h]
        # On a short arc the waves are nearly dependent. This ridge keeps a step within a
        # fraction of the radius, where polar coordinates are still nearly linear.
        if g:
            gram[g, g] += 4 * second[0, 0] / radius**2 + 1e-12 * total
    whiten(gram, root)
    scores = np.zeros((e, n_waves))
    for a in range(e):
        for g in range(n_waves):
            for h in range(g + 1):
                scores[a, g] += root[g, h] * second[e + h, a]
            for h in range(g + 1):
                wave[a, h] += scores[a, g] * root[g, h]
        for b in range(a + 1):
            scatter[a, b] = second[a, b] / total
            for g in range(n_waves):
                scatter[a, b] -= scores[a, g] * scores[b, g] / total


@subroutine(inline="always")
def _recentre(centre: Floats, frame: Floats, wave: Floats, middle: float) -> float:
    """Move the centre in place of the radius's first wave and face the angle `middle`.

    Returns the factor by which angles along the arc have grown.
    """
    d = len(frame)
    du, dv = wave[0, 1], wave[0, 2]
    reach = wave[0, 0] + du * math.cos(middle) + dv * math.sin(middle)
    u, v = reach * math.cos(middle) - du, reach * math.sin(middle) - dv
    wave[0, 0], wave[0, 1], wave[0, 2] = math.hypot(u, v), 0.0, 0.0
    turn = math.atan2(v, u)
    cos, sin = math.cos(turn), math.sin(turn)
    for a in range(d):
        # The frame is a rotation of scaled columns, so its inverse is its scaled transpose.
        square_scale = 0.0
        for b in range(d):
            square_scale += frame[b, a] ** 2
        centre[a] += (du * frame[0, a] + dv * frame[1, a]) / square_scale
        along, across = frame[0, a], frame[1, a]
        frame[0, a], frame[1, a] = cos * along + sin * across, cos * across - sin * along
    for h in range(1, wave.shape[1], 2):
        cos, sin = math.cos(middle * (h + 1) / 2), math.sin(middle * (h + 1) / 2)
        for a in range(d - 1):
            even, odd = wave[a, h], wave[a, h + 1]
            wave[a, h], wave[a, h + 1] = cos * even + sin * odd, cos * odd - sin * even
    return abs(reach) / wave[0, 0]


@subroutine(inline="always")
def _project(frame: Floats, shape: Floats, floor: Floats) -> tuple[Floats, Floats]:
    """The prior's shape (of determinant 1) and floor, across the middle of the arc."""
    d = len(frame)
    new_shape, new_floor, line = np.empty((d - 1, d - 1)), np.zeros(d - 1), np.empty(d)
    for a in range(d - 1):
        axis = frame[a + 1 if a else 0]
        combine(shape, d, axis, d, line)
        for b in range(a + 1):
            new_shape[a, b] = 0.0
            for c in range(d):
                new_shape[a, b] += line[c] * frame[b + 1 if b else 0, c]
        for c in range(d):
            new_floor[a] += axis[c] ** 2 * floor[c]
    size = math.exp(whiten(new_shape, np.empty((d - 1, d - 1))) / (d - 1))
    for a in range(d - 1):
        for b in range(a + 1):
            new_shape[a, b] /= size
    return new_shape, new_floor


@kernel
def curve_update(statistics: Floats, tensor: Floats, prior: Floats) -> Floats:
    """One Gauss-Newton step. The constant is NaN if the arc has become too tight."""
    keep_small()
    new, (floor, _, shape) = tensor.copy(), unpack_prior(prior)
    centre, frame, wave, whitener = unpack(new, len(floor))
    d, count = len(frame), statistics[0]
    m = d - 1 + wave.shape[1]
    scatter = np.empty((d - 1, d - 1))
    second = matrix_at(statistics.copy(), 4 + m, m, m)
    # The radius turns with the angle, so both meet the floor of both axes of the plane.
    turned, floor_u, floor_v = second[d + 1, d + 1] / second[d - 1, d - 1], 0.0, 0.0
    for a in range(d):
        floor_u += frame[0, a] ** 2 * floor[a]
        floor_v += frame[1, a] ** 2 * floor[a]
    along = floor_v + turned * (floor_u - floor_v)
    _blur(second, wave, along / wave[0, 0] ** 2)
    _regress(second, wave, wave[0, 0], scatter)
    middle = statistics[2] / (5 * statistics[1] + 1e-300)
    sixth = max(statistics[3] - 3 * middle * statistics[2], 0.0) / count
    sixth *= _recentre(centre, frame, wave, middle) ** 6
    shape, across = _project(frame, shape, floor)
    across[0] = floor_u + floor_v - along
    log_det, new[1] = shrink(scatter, count, shape, across, unpack(tensor, d)[3], whitener)
    radius, thickness = wave[0, 0], 1 / whitener[0, 0]
    # Gaussian noise of variance v has the sixth moment 15 v^3, and variances add.
    blurred = (sixth ** (1 / 3) + 15 ** (1 / 3) * along / radius**2) ** 3
    new[2], log_integral = _fit_angles(max(blurred, (thickness / radius) ** 6))
    new[1] += count * new[2] * (blurred - sixth)
    new[0] = student_constant(d - 1, TAIL) + log_det / 2 + log_integral
    if radius * (1 - math.cos(min((6 * sixth) ** (1 / 6), math.pi))) < 2 * thickness:
        new[1] += _BAR_CHARGE * count
    if not radius >= TIGHTEST * thickness:
        new[0] = np.nan
    return new
