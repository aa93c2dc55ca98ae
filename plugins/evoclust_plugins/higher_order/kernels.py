"""The compiled loops of higher-order neurons.

A neuron is one flat array: the header below, its origin (d), its moment matrix Z (D x D) and,
above order 1, the inverse of Z. With u = (x - origin) / unit, Z sums phi phi' over the
neuron's rows, where phi lists the D monomials of u. Monomial t is monomial ``terms[t, 0]``
times ``u[terms[t, 1]]``; the first is 1.
"""

import math

import numpy as np

import evoclust as ec

WIDTH, UNIT, GAIN, LOG_DET, LOG_DET_OF_GAUSSIAN, DEGREES, SCALE, HEADER = range(8)
SPHERE, REPAIRED, PRINTED, PRINTED_SPHERE, CORRELATION = range(5)

# The powers of a wild row overflow. It is then as far from every neuron as a cost can say.
_FARTHEST = 1e300
# Rows are taken this many at a time, so that what is worked out for them stays in the cache.
_BLOCK = 128


@ec.kernel(inline="always")
def _lift(row: np.ndarray, tensor: np.ndarray, terms: np.ndarray, phi: np.ndarray) -> None:
    d = len(row)
    phi[0] = 1.0
    for a in range(d):
        phi[1 + a] = (row[a] - tensor[HEADER + a]) / tensor[UNIT]
    for t in range(1 + d, len(phi)):
        phi[t] = phi[terms[t, 0]] * phi[1 + terms[t, 1]]


@ec.kernel(inline="always")
def _add_outer(flat: np.ndarray, start: int, vector: np.ndarray, factor: float) -> None:
    size = len(vector)
    for i in range(size):
        line, scaled = flat[start + i * size :], factor * vector[i]
        for j in range(size):
            line[j] += scaled * vector[j]


@ec.kernel(inline="always")
def _divide(phi: np.ndarray, tensor: np.ndarray, image: np.ndarray) -> None:
    """Leave Z^-1 phi in `image`."""
    size = len(phi)
    for i in range(size):
        line, product = tensor[len(tensor) - (size - i) * size :], 0.0
        for j in range(size):
            product += line[j] * phi[j]
        image[i] = product


@ec.kernel(inline="always")
def _cost(phi: np.ndarray, tensor: np.ndarray, form: int, image: np.ndarray) -> float:
    """The cost of a lifted row. Above order 1, `image` is Z^-1 phi."""
    d, size = int(tensor[WIDTH]), len(phi)
    start = HEADER + d
    total = 0.0
    if form == CORRELATION:
        for a in range(d):
            total += tensor[HEADER + a] * (tensor[HEADER + a] + tensor[UNIT] * phi[1 + a])
        return -min(abs(total), _FARTHEST)
    if form in (SPHERE, PRINTED_SPHERE):
        for t in range(1, size):
            total += (phi[t] - tensor[start + t] / tensor[start]) ** 2
        total *= tensor[UNIT] ** 2
        cost = tensor[GAIN] * total if form == SPHERE else math.log(total + 1 / _FARTHEST) / 2
    else:
        for t in range(size):
            total += image[t] * (image[t] if form == PRINTED else phi[t])
        if form == PRINTED:
            cost = math.log(total + 1 / _FARTHEST) / 2 + tensor[LOG_DET]
        else:
            cost = tensor[GAIN] * tensor[SCALE] * abs(tensor[start] * total - 1)
    return cost if cost < _FARTHEST else _FARTHEST


@ec.kernel
def rescale(tensor: np.ndarray, size: int) -> None:
    """Set the factor that turns a lifted Mahalanobis distance into a squared length."""
    d = int(tensor[WIDTH])
    log_det = tensor[LOG_DET] - size * math.log(tensor[HEADER + d]) - tensor[LOG_DET_OF_GAUSSIAN]
    tensor[SCALE] = tensor[UNIT] ** 2 * math.exp(log_det / tensor[DEGREES]) * d / (size - 1)


@ec.kernel
def costs(X: np.ndarray, tensor: np.ndarray, terms: np.ndarray, form: int) -> np.ndarray:
    size, result = len(terms), np.empty(len(X))
    phi, image = np.empty((min(_BLOCK, len(X)), size)), np.empty((min(_BLOCK, len(X)), size))
    for first in range(0, len(X), _BLOCK):
        count = min(_BLOCK, len(X) - first)
        for i in range(count):
            _lift(X[first + i], tensor, terms, phi[i])
        if form in (REPAIRED, PRINTED):
            np.dot(phi[:count], tensor[-size * size :].reshape(size, size), image[:count])
        for i in range(count):
            result[first + i] = _cost(phi[i], tensor, form, image[i])
    return result


@ec.kernel
def moments(X: np.ndarray, weights: np.ndarray, frame: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Z of the rows, about the origin and unit of `frame`."""
    size, count = len(terms), 0
    phi, result = np.empty((_BLOCK, size)), np.zeros((size, size))
    for i in range(len(X)):
        if weights[i] > 0:
            _lift(X[i], frame, terms, phi[count])
            root = math.sqrt(weights[i])
            for t in range(size):
                phi[count, t] *= root
            count += 1
        if count == _BLOCK or (count and i == len(X) - 1):
            block = np.dot(phi[:count].T, phi[:count])
            for s in range(size):
                for t in range(size):
                    result[s, t] += block[s, t]
            count = 0
    return result


@ec.kernel
def compete(
    X: np.ndarray,
    rates: np.ndarray,
    visits: np.ndarray,
    tensors: np.ndarray,
    terms: np.ndarray,
    form: int,
) -> None:
    """Add each visited row to its winner in `tensors`, in place.

    The inverse and determinant follow by Sherman and Morrison's formula, in D^2 steps.
    """
    size, start = len(terms), HEADER + X.shape[1]
    phi, image = np.empty((len(tensors), size)), np.empty((len(tensors), size))
    for i in visits:
        winner, lowest = 0, np.inf
        for j in range(len(tensors)):
            _lift(X[i], tensors[j], terms, phi[j])
            if form in (REPAIRED, PRINTED):
                _divide(phi[j], tensors[j], image[j])
            cost = _cost(phi[j], tensors[j], form, image[j])
            if cost < lowest:
                winner, lowest = j, cost
        tensor = tensors[winner]
        _add_outer(tensor, start, phi[winner], rates[i])
        if form in (REPAIRED, PRINTED):
            growth = 1.0
            for t in range(size):
                growth += rates[i] * phi[winner, t] * image[winner, t]
            _add_outer(tensor, start + size * size, image[winner], -rates[i] / growth)
            tensor[LOG_DET] += math.log(abs(growth))
            rescale(tensor, size)


@ec.kernel
def _measure(
    columns: np.ndarray, first: int, vector: np.ndarray, correlate: bool, out: np.ndarray
) -> None:
    """The costs under one vector of the rows from `first`."""
    for i in range(len(out)):
        out[i] = 0.0
    # Four columns at a time, as adding to `out` takes longer than the arithmetic.
    done = 0 if correlate else len(vector) // 4 * 4
    for a in range(0, done, 4):
        w, x = columns[a, first:], columns[a + 1, first:]
        y, z = columns[a + 2, first:], columns[a + 3, first:]
        p, q, r, s = vector[a], vector[a + 1], vector[a + 2], vector[a + 3]
        for i in range(len(out)):
            out[i] += (w[i] - p) ** 2 + (x[i] - q) ** 2 + (y[i] - r) ** 2 + (z[i] - s) ** 2
    for a in range(done, len(vector)):
        x, p = columns[a, first:], vector[a]
        for i in range(len(out)):
            out[i] += x[i] * p if correlate else (x[i] - p) ** 2
    for i in range(len(out) if correlate else 0):
        out[i] = -abs(out[i])


@ec.kernel
def match(
    columns: np.ndarray, weights: np.ndarray, vectors: np.ndarray, sets: np.ndarray, correlate: bool
) -> tuple[np.ndarray, np.ndarray]:
    """For each of the `sets` (P, K) of `vectors`, its total cost and the weight that each wins.

    The rows are given as `columns` (d, n). A row costs its squared distance to the winner, or
    minus |w'x|. A vector is measured once, however many sets hold it.
    """
    totals, won = np.zeros(len(sets)), np.zeros(sets.shape)
    table = np.empty((len(vectors), _BLOCK))
    lowest, unclaimed = np.empty(_BLOCK), np.empty(_BLOCK)
    for first in range(0, len(weights), _BLOCK):
        masses = weights[first : first + _BLOCK]
        count = len(masses)
        for v in range(len(vectors)):
            _measure(columns, first, vectors[v], correlate, table[v, :count])
        for p in range(len(sets)):
            for i in range(count):
                lowest[i], unclaimed[i] = np.inf, masses[i]
            for v in sets[p]:
                cost = table[v]
                for i in range(count):
                    lowest[i] = np.fmin(lowest[i], cost[i])
            for j in range(sets.shape[1]):  # by products, which vectorise where branches do not
                cost, total, mass = table[sets[p, j]], 0.0, 0.0
                for i in range(count):
                    claim = unclaimed[i] * (cost[i] == lowest[i])
                    unclaimed[i] -= claim
                    total += claim * lowest[i]
                    mass += claim
                totals[p] += total
                won[p, j] += mass
    return totals, won
