"""Small dense algebra for covariances, compiled so that one update costs microseconds."""

import math

import numpy as np

from evoclust._arrays import Floats
from evoclust.compiling import kernel, subroutine
from evoclust.neurons._calls import linked
from evoclust.neurons._hints import keep_small


@linked
@kernel
def whiten(matrix: Floats, whitener: Floats) -> float:
    """Write the inverse Cholesky factor of `matrix` (its lower triangle); return log det."""
    d = len(matrix)
    factor = np.empty((d, d))
    log_det = 0.0
    for a in range(d):
        for b in range(a + 1):
            rest = matrix[a, b]
            for c in range(b):
                rest -= factor[a, c] * factor[b, c]
            if b < a:
                factor[a, b] = rest / factor[b, b]
            else:  # rounding can leave a dependent column with nothing, or less
                rest = max(rest, 1e-13 * matrix[a, a], 1e-300)
                factor[a, a] = math.sqrt(rest)
                log_det += math.log(rest)
        row = whitener[a]
        for b in range(d):
            row[b] = 0.0
        for c in range(a):
            multiple = factor[a, c] / factor[a, a]
            for b in range(c + 1):
                row[b] -= multiple * whitener[c, b]
        row[a] = 1 / factor[a, a]
    return log_det


@subroutine(_nrt=False)
def whitened_trace(whitener: Floats, matrix: Floats) -> float:
    """``trace(W matrix W')``, reading the lower triangles."""
    total = 0.0
    for a in range(len(matrix)):
        row = whitener[a]
        for b in range(a + 1):
            inner = row[b] * matrix[b, b] / 2
            for c in range(b):
                inner += row[c] * matrix[b, c]
            total += 2 * row[b] * inner
    return total


@linked
@subroutine(cache=True)
def shrink(
    scatter: Floats, count: float, shape: Floats, floor: Floats, previous: Floats, out: Floats
) -> tuple[float, float]:
    """Fit a covariance S that leans toward a multiple of `shape`; write its whitener to `out`.

    The prior is an inverse Wishart worth w rows, with no opinion on size. It costs
    ``w/2 (d log(trace(S^-1 shape) / d) + log |S|)``, which is zero where S is a multiple of
    `shape`, plus its Occam factor, about ``log(1 + count / w) / 2`` for each parameter. The
    multiple depends on S, and is taken from the `previous` whitener unless that is zero.

    Returns log |S| and that cost, with what the `floor` would add to the rows' costs.
    """
    keep_small()
    d = len(scatter)
    w = d if d <= 3 else 2 * d  # shapes in few dimensions must be free to become thin
    trace = whitened_trace(previous, shape)
    fresh = not trace > 0
    if fresh:
        size = 0.0
        for a in range(d):
            size += (scatter[a, a] + floor[a]) / shape[a, a]
        trace = d * d / size
    blend = np.empty((d, d))
    log_det = 0.0
    for _ in range(3 if fresh else 1):
        for a in range(d):
            for b in range(a + 1):
                own = scatter[a, b] + floor[a] if a == b else scatter[a, b]
                blend[a, b] = (count * own + w * d / trace * shape[a, b]) / (count + w)
        log_det = whiten(blend, out)
        trace = whitened_trace(out, shape)
    penalty = w / 2 * (d * math.log(trace / d) + log_det)
    both = count + w
    penalty += d * (both * math.log(both / 2) - w * math.log(w / 2) - count) / 2
    penalty -= math.log(both / w) / 2  # the size is priced with the centre
    for a in range(d):
        penalty += math.lgamma((w - a) / 2) - math.lgamma((both - a) / 2)
        for b in range(a + 1):
            penalty += count / 2 * floor[b] * out[a, b] ** 2
    return log_det, penalty


@kernel
def square_gaps(centres: Floats, covariances: Floats) -> tuple[Floats, Floats]:
    """Between each two centres under the sum of their covariances, and that sum's log det.

    Only the lower triangles are filled.
    """
    keep_small()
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
