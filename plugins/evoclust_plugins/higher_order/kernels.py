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
def _cost(phi: np.ndarray, tensor: np.ndarray, form: int, image: np.ndarray) -> float:
    """The cost of a lifted row. Above order 1, `image` is left holding Z^-1 phi."""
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
        for i in range(size):
            line, product = tensor[start + (size + i) * size :], 0.0
            for j in range(size):
                product += line[j] * phi[j]
            image[i] = product
            total += product * (product if form == PRINTED else phi[i])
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
    phi, image, result = np.empty(len(terms)), np.empty(len(terms)), np.empty(len(X))
    for i in range(len(X)):
        _lift(X[i], tensor, terms, phi)
        result[i] = _cost(phi, tensor, form, image)
    return result


@ec.kernel
def moments(X: np.ndarray, weights: np.ndarray, frame: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Z of the rows, flat, about the origin and unit of `frame`."""
    phi, result = np.empty(len(terms)), np.zeros(len(terms) ** 2)
    for i in range(len(X)):
        if weights[i] > 0:
            _lift(X[i], frame, terms, phi)
            _add_outer(result, 0, phi, weights[i])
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
def match(
    X: np.ndarray, weights: np.ndarray, centres: np.ndarray, correlate: bool
) -> tuple[float, np.ndarray]:
    """The total of squared distances, or of minus |w'x|, to the winners; and what each wins."""
    total, won = 0.0, np.zeros(len(centres))
    for i in range(len(X)):
        winner, lowest = 0, np.inf
        for j in range(len(centres)):
            cost = 0.0
            if correlate:
                for a in range(X.shape[1]):
                    cost += X[i, a] * centres[j, a]
                cost = -abs(cost)
            else:
                for a in range(X.shape[1]):
                    cost += (X[i, a] - centres[j, a]) ** 2
            if cost < lowest:
                winner, lowest = j, cost
        total += weights[i] * lowest
        won[winner] += weights[i]
    return total, won
