"""Compiled loops that all neurons share: Student-t costs, moments and responsibilities.

Rows arrive as ``columns``, of shape (d, n), and are taken in blocks that stay in cache. A
*whitener* W gives the squared distance ``q = |W (x - centre)|^2``. It is lower triangular
(d, d), or (1, d) for a diagonal one.
"""

import math

import numpy as np

from evoclust._arrays import Floats
from evoclust.compiling import kernel, subroutine
from evoclust.neurons._calls import linked
from evoclust.neurons._elementary import exp, log
from evoclust.neurons._views import matrix_at

BLOCK = 256

#: Degrees of freedom of a neuron's tails, unless its rows pay for others: near Gaussian in the
#: core, yet a stray row cannot buy a neuron of its own.
TAIL = 10.0

#: The tails that a ball or an ellipsoid may learn: heavy, usual, and as good as Gaussian.
TAILS = (4.0, TAIL, 200.0)

#: Places in a packed `Prior`.
WIDTH, PARAMETER_PRICE, N_ROWS, SHAPE_PRICE = range(4)


def columns_of(X: Floats) -> Floats:
    """The rows as the kernels take them; no copy if `X` is in Fortran order."""
    return np.ascontiguousarray(X.T, dtype=np.float64)


@subroutine
def unpack_prior(prior: Floats) -> tuple[Floats, Floats, Floats]:
    """Views of the floor, the units and the shape."""
    d = int(prior[WIDTH])
    return prior[4 : 4 + d], prior[4 + d : 4 + 2 * d], matrix_at(prior, 4 + 2 * d, d, d)


@subroutine(_nrt=False)
def weighted_mean(columns: Floats, weights: Floats, mean: Floats) -> float:
    """Write the rows' mean, and return their weight."""
    count = 0.0
    for i in range(len(weights)):
        count += weights[i]
    for a in range(len(columns)):
        total = 0.0
        for i in range(len(weights)):
            total += weights[i] * columns[a, i]
        mean[a] = total / count
    return count


@kernel
def student_constant(d: int, tail: float) -> float:
    """The cost at the centre of a Student-t of unit scale."""
    return math.lgamma(tail / 2) - math.lgamma((tail + d) / 2) + d * math.log(tail * math.pi) / 2


@subroutine
def _log_rescaling(tail: float, other: float) -> float:
    """What the log scale matrix gains under `other` tails, if log q is to keep its mean."""
    return 1 / tail + 1 / (3 * tail**2) - 1 / other - 1 / (3 * other**2)


@subroutine(_nrt=False)
def choose_tail(statistics: Floats, tensor: Floats, d: int, price: float) -> tuple[float, float]:
    """The tails that cost the gathered rows least, and the factor for their scale matrix."""
    best = tail = tensor[-1]
    least = np.inf if tensor[2 + d] else -np.inf  # a blank tensor has measured no distance
    for at, other in enumerate(TAILS):
        constant = student_constant(d, other) + d / 2 * _log_rescaling(tail, other)
        cost = statistics[0] * constant + statistics[at - len(TAILS)] + price * (other != TAIL)
        if cost < least:
            best, least = other, cost
    return best, math.exp(_log_rescaling(tail, best))


@linked
@subroutine(cache=True, _nrt=False)
def load_block(columns: Floats, start: int, centre: Floats, block: Floats) -> int:
    """Copy the next rows, less `centre`, into `block`; return how many."""
    size = min(block.shape[1], columns.shape[1] - start)
    for a in range(len(centre)):
        source, target, shift = columns[a, start : start + size], block[a], centre[a]
        for i in range(size):
            target[i] = source[i] - shift
    return size


@linked
@subroutine(cache=True, _nrt=False)
def combine(block: Floats, size: int, coefficients: Floats, count: int, out: Floats) -> None:
    """``out = coefficients[:count] @ block[:count]``, four lines at a time."""
    for i in range(size):
        out[i] = 0.0
    for a in range(0, count - 3, 4):
        c0, c1, c2, c3 = (
            coefficients[a],
            coefficients[a + 1],
            coefficients[a + 2],
            coefficients[a + 3],
        )
        for i in range(size):
            out[i] += (
                c0 * block[a, i]
                + c1 * block[a + 1, i]
                + c2 * block[a + 2, i]
                + c3 * block[a + 3, i]
            )
    for a in range(count - count % 4, count):
        c0 = coefficients[a]
        for i in range(size):
            out[i] += c0 * block[a, i]


@linked
@subroutine(cache=True, _nrt=False)
def square_distances(block: Floats, size: int, whitener: Floats, line: Floats, q: Floats) -> None:
    """Fill `q` for the first ``whitener.shape[1]`` lines of `block`; `line` is scratch."""
    for i in range(size):
        q[i] = 0.0
    for a in range(whitener.shape[1]):
        if whitener.shape[0] == 1:
            scale = whitener[0, a]
            for i in range(size):
                q[i] += (scale * block[a, i]) ** 2
        else:
            combine(block, size, whitener[a], a + 1, line)
            for i in range(size):
                q[i] += line[i] * line[i]


@linked
@subroutine(cache=True, _nrt=False)
def add_moments(
    block: Floats, size: int, weights: Floats, line: Floats, first: Floats, second: Floats
) -> None:
    """Add weighted sums, and products in the lower triangle (or diagonal) of `second`."""
    for a in range(len(first)):
        total = 0.0
        for i in range(size):
            line[i] = weights[i] * block[a, i]
            total += line[i]
        first[a] += total
        diagonal = second.shape[0] == 1
        for b in range(a if diagonal else 0, a + 1):
            total = 0.0
            for i in range(size):
                total += line[i] * block[b, i]
            second[0 if diagonal else a, b] += total


@linked
@subroutine(cache=True)
def centred_moments(
    columns: Floats, weights: Floats, floor: Floats, mean: Floats, covariance: Floats
) -> float:
    """Centre the rows in place, write their mean and floored covariance; return their weight."""
    (d, n), count = columns.shape, weighted_mean(columns, weights, mean)
    for a in range(d):
        for i in range(n):
            columns[a, i] -= mean[a]
        for b in range(a + 1):
            total = 0.0
            for i in range(n):
                total += weights[i] * columns[a, i] * columns[b, i]
            covariance[a, b] = covariance[b, a] = total / count + floor[a] * (a == b)
    return count


@kernel
def student_guess(columns: Floats, weights: Floats, blank: Floats, prior: Floats) -> Floats:
    """Moments about the rows' own mean keep their precision however far off the origin is."""
    tensor = blank.copy()
    weighted_mean(columns, weights, tensor[2:])
    return tensor


@kernel
def student_cost(columns: Floats, tensor: Floats) -> Floats:
    """Costs under a tensor ``[constant, penalty, centre, whitener, tail]``."""
    d, n = columns.shape
    centre, tail = tensor[2 : 2 + d], tensor[-1]
    whitener = matrix_at(tensor, 2 + d, (len(tensor) - 3) // d - 1, d)
    block, line, cost = np.empty((d, BLOCK)), np.empty(BLOCK), np.empty(n)
    constant, power = tensor[0], (tail + d) / 2
    for start in range(0, n, BLOCK):
        size = load_block(columns, start, centre, block)
        q = cost[start : start + size]
        square_distances(block, size, whitener, line, q)
        for i in range(size):
            q[i] = constant + power * log(1 + q[i] * (1 / tail))
    return cost


@kernel
def student_gather(columns: Floats, weights: Floats, tensor: Floats) -> Floats:
    """``[sum w, sum wu, sum wu dx, sum wu dx dx']``, where u damps rows in the tails.

    Then follows, for each of the `TAILS`, the part of the rows' cost that depends on q.
    """
    d = len(columns)
    centre, tail = tensor[2 : 2 + d], tensor[-1]
    whitener = matrix_at(tensor, 2 + d, (len(tensor) - 3) // d - 1, d)
    block, line, q, kept = np.empty((d, BLOCK)), np.empty(BLOCK), np.empty(BLOCK), np.empty(BLOCK)
    statistics = np.zeros(len(tensor) - 1 + len(TAILS))
    for start in range(0, len(weights), BLOCK):
        size, own = load_block(columns, start, centre, block), weights[start:]
        square_distances(block, size, whitener, line, q)
        count = damped = 0.0
        for i in range(size):
            count += own[i]
            kept[i] = own[i] * (tail + d) / (tail + q[i])
            damped += kept[i]
        statistics[0] += count
        statistics[1] += damped
        for at, other in enumerate(TAILS):
            total, shrunk = 0.0, math.exp(-_log_rescaling(tail, other)) / other
            for i in range(size):
                total += own[i] * log(1 + q[i] * shrunk)
            statistics[at - len(TAILS)] += total * (other + d) / 2
        second = matrix_at(statistics, 2 + d, len(whitener), d)
        add_moments(block, size, kept, line, statistics[2 : 2 + d], second)
    return statistics


@kernel
def share_out(costs: Floats, log_weights: Floats, rest: Floats) -> Floats:
    """Turn costs (K, n) into responsibilities in place, and return each row's log density.

    `rest` is the log of the density that anything else, such as a background, gives each row.
    """
    n = costs.shape[1]
    density, total = np.empty(n), np.empty(BLOCK)
    for start in range(0, n, BLOCK):
        stop = min(start + BLOCK, n)
        top, other = density[start:stop], rest[start:stop]
        for i in range(len(top)):
            top[i] = max(other[i], -1e300)
        for j in range(len(costs)):
            cost, log_weight = costs[j, start:stop], log_weights[j]
            for i in range(len(top)):
                cost[i] = max(log_weight - cost[i], -1e300)
                top[i] = max(top[i], cost[i])
        for i in range(len(top)):
            total[i] = exp(other[i] - top[i])
        for j in range(len(costs)):
            cost = costs[j, start:stop]
            for i in range(len(top)):
                cost[i] = exp(cost[i] - top[i])
                total[i] += cost[i]
        for i in range(len(top)):
            top[i] += log(total[i])
            total[i] = 1 / total[i]
        for j in range(len(costs)):
            cost = costs[j, start:stop]
            for i in range(len(top)):
                cost[i] *= total[i]
    return density
