"""The compiled mathematics of the built-in distances.

A *measure* fills ``out[j]`` with the distance from the point `x` to ``columns[:, j]``. Its inner
loop runs along the points, so it vectorises however few the dimensions are.
"""

from math import factorial, log

import numpy as np

from evoclust._arrays import Floats
from evoclust.compiling import kernel

# No reordering of sums: a distance must not depend on where in a block its row falls.
_IN_ORDER = {"contract"}

_SMALLEST = float(np.finfo(np.float64).tiny)
LARGEST = float(np.finfo(np.float64).max)
# Outside these, a sum of squares may have lost terms to underflow or overflow.
SAFE_LOW, SAFE_HIGH = 1e-140, 1e150

# Adding this to a small whole number leaves that number in the low bits of the float.
_SHIFTER = 2.0**52
_SHIFTER_BITS = int(np.float64(_SHIFTER).view(np.int64))
_ROOT_HALF_BITS = int(np.sqrt(0.5).view(np.int64))
_ONE_BITS = int(np.float64(1).view(np.int64))
# log2(m) = s * sum L[i] s^2i with s = (m - 1) / (m + 1), and 2^f = sum E[i] f^i.
_L = tuple(2 / log(2) / (2 * i + 1) for i in range(8))
_E = tuple(log(2) ** i / factorial(i) for i in range(12))


@kernel(fastmath=_IN_ORDER)
def raise_to(values: Floats, p: float) -> None:
    """``values **= p`` for values >= 0 and p > 0, to about 13 digits and at most `LARGEST`.

    Unlike the C library's `pow` this has no call and no branch, so it vectorises. As one loop
    it would be a chain too long for the processor to overlap.
    """
    for j in range(len(values)):
        x = values[j]
        bits = np.int64(np.float64(x).view(np.int64) + (_ONE_BITS - _ROOT_HALF_BITS))
        exponent = np.int64((bits >> 52) | _SHIFTER_BITS).view(np.float64) - (_SHIFTER + 1023)
        m = np.int64((bits & (2**52 - 1)) + _ROOT_HALF_BITS).view(np.float64)
        s = (m - 1) / (m + 1)
        s2 = s * s
        s4 = s2 * s2
        low = (_L[0] + _L[1] * s2) + (_L[2] + _L[3] * s2) * s4
        high = (_L[4] + _L[5] * s2) + (_L[6] + _L[7] * s2) * s4
        y = p * (exponent + s * (low + high * (s4 * s4)))
        values[j] = -np.inf if x < _SMALLEST else y if x <= LARGEST else x
    for j in range(len(values)):
        y = values[j]
        whole = np.rint(y)
        f = y - whole
        f2 = f * f
        f4 = f2 * f2
        low = (_E[0] + _E[1] * f) + (_E[2] + _E[3] * f) * f2
        middle = (_E[4] + _E[5] * f) + (_E[6] + _E[7] * f) * f2
        high = (_E[8] + _E[9] * f) + (_E[10] + _E[11] * f) * f2
        bits = np.int64(np.float64(whole + (_SHIFTER + 1023)).view(np.int64) << 52)
        result = (low + (middle + high * f4) * f4) * bits.view(np.float64)
        values[j] = LARGEST if whole > 1023 else 0.0 if whole < -1022 else result


@kernel(fastmath=_IN_ORDER)
def manhattan(x: Floats, columns: Floats, parameters: Floats, out: Floats) -> None:
    for j in range(len(out)):
        out[j] = 0.0
    for i in range(len(x)):
        value = x[i]
        for j in range(len(out)):
            out[j] += abs(columns[i, j] - value)


@kernel(fastmath=_IN_ORDER)
def chebyshev(x: Floats, columns: Floats, parameters: Floats, out: Floats) -> None:
    for j in range(len(out)):
        out[j] = 0.0
    for i in range(len(x)):
        value = x[i]
        for j in range(len(out)):
            gap = abs(columns[i, j] - value)
            out[j] = gap if (gap > out[j]) | (gap != gap) else out[j]


@kernel(fastmath=_IN_ORDER)
def euclidean(x: Floats, columns: Floats, parameters: Floats, out: Floats) -> None:
    d, m = columns.shape
    for j in range(m):
        out[j] = 0.0
    # Four dimensions a pass, because the store to `out` is what limits the loop.
    for i in range(0, d - 3, 4):
        x0, x1, x2, x3 = x[i], x[i + 1], x[i + 2], x[i + 3]
        for j in range(m):
            a, b = columns[i, j] - x0, columns[i + 1, j] - x1
            c, e = columns[i + 2, j] - x2, columns[i + 3, j] - x3
            out[j] = out[j] + a * a + b * b + c * c + e * e
    for i in range(d - d % 4, d):
        x0 = x[i]
        for j in range(m):
            a = columns[i, j] - x0
            out[j] += a * a
    unsafe = 0
    for j in range(m):
        out[j] = np.sqrt(out[j])
        unsafe += (out[j] < SAFE_LOW) | (out[j] > SAFE_HIGH)
    if unsafe == 0:
        return
    for j in range(m):
        if out[j] < SAFE_LOW or out[j] > SAFE_HIGH:
            widest = total = 0.0
            for i in range(d):
                a = abs(columns[i, j] - x[i])
                widest = a if a > widest else widest
            if 0 < widest <= LARGEST:
                for i in range(d):
                    a = (columns[i, j] - x[i]) / widest
                    total += a * a
                out[j] = widest * np.sqrt(total)


@kernel(fastmath=_IN_ORDER)
def _sum_powers(x: Floats, columns: Floats, p: float, scales: Floats, out: Floats) -> None:
    """``sum (|x - column| / scale) ** p``, or with no `scales` just ``sum |x - column| ** p``."""
    d, m = columns.shape
    # Several dimensions at once, so that even a few points make a long loop.
    batch = 1 + 256 // (m + 1)
    terms = np.empty(batch * m)
    for j in range(m):
        out[j] = 0.0
    for first in range(0, d, batch):
        count = batch if first + batch < d else d - first
        for i in range(count):
            value, term = x[first + i], terms[i * m :]
            for j in range(m):
                term[j] = abs(columns[first + i, j] - value)
            for j in range(len(scales)):
                term[j] /= scales[j]
        raise_to(terms[: count * m], p)
        for i in range(count):
            term = terms[i * m :]
            for j in range(m):
                out[j] += term[j]


@kernel(fastmath=_IN_ORDER)
def fractional(x: Floats, columns: Floats, parameters: Floats, out: Floats) -> None:
    """Minkowski for p < 1, where no term can overflow. The parameters are p and the root."""
    _sum_powers(x, columns, parameters[0], out[:0], out)
    raise_to(out, parameters[1])


@kernel(fastmath=_IN_ORDER)
def steep(x: Floats, columns: Floats, parameters: Floats, out: Floats) -> None:
    """Minkowski for p > 1, in units of the widest gap so that no term exceeds 1."""
    widest = np.empty(len(out))
    chebyshev(x, columns, parameters, widest)
    _sum_powers(x, columns, parameters[0], widest, out)
    raise_to(out, parameters[1])
    for j in range(len(out)):
        out[j] = widest[j] * (out[j] if (widest[j] > 0) & (widest[j] <= LARGEST) else 1.0)


@kernel(fastmath=False)
def cosine(x: Floats, columns: Floats, parameters: Floats, out: Floats) -> None:
    """Half the squared gap between unit vectors, which keeps its digits at small angles."""
    d, m = columns.shape
    origin, lengths = np.zeros(d), np.zeros(m)
    euclidean(origin, x.reshape(d, 1), parameters, lengths[:1])
    length = lengths[0] if m else 0.0
    euclidean(origin, columns, parameters, lengths)
    for j in range(m):
        out[j] = 0.0
    for i in range(d):
        value = x[i] / length
        for j in range(m):
            gap = columns[i, j] / lengths[j] - value
            out[j] += 0.5 * gap * gap
    for j in range(m):
        if length == 0 or lengths[j] == 0:
            out[j] = 0.0 if length == lengths[j] else 1.0


@kernel
def convex_centres(columns: Floats, weights: Floats, p: float, out: Floats) -> None:
    """For p > 1, the c that minimises ``sum w |x - c| ** p`` for each of `columns` (d, n)."""
    terms = np.empty(len(weights))
    for i in range(len(columns)):
        values = columns[i]
        least = most = values[0]
        for value in values:
            least = value if value < least else least
            most = value if value > most else most
        low, high = least, most
        for _ in range(44):  # bisection on the slope, to 1e-13 of the range
            c = low + (high - low) / 2
            if not low < c < high:
                break
            reach = c - least if c - least > most - c else most - c
            for j in range(len(values)):
                terms[j] = abs(values[j] - c) / reach
            raise_to(terms, p - 1)
            slope = 0.0
            for j in range(len(values)):
                pull = weights[j] * terms[j]
                slope += pull if values[j] < c else -pull
            low, high = (low, c) if slope > 0 else (c, high)
        out[i] = low + (high - low) / 2


@kernel
def concave_centres(columns: Floats, weights: Floats, p: float, out: Floats) -> None:
    """The same for p < 1, given each of `columns` sorted, with `weights` (d, n) to match.

    The sum is concave between values, so its minimum is at one of them. Trying each would take
    n * n steps: up to 64 distinct values are all tried, and more are searched coarse to fine.
    """
    values, mass = np.empty(columns.shape[1]), np.empty(columns.shape[1])
    terms = np.empty(columns.shape[1])
    for i in range(len(columns)):
        n = 0
        for j in range(columns.shape[1]):
            if j == 0 or columns[i, j] != values[n - 1]:
                values[n], mass[n] = columns[i, j], 0.0
                n += 1
            mass[n - 1] += weights[i, j]
        heaviest = 0
        for j in range(n):
            heaviest = j if mass[j] > mass[heaviest] else heaviest
        low, high, best, least = 0, n, 0, np.inf
        stride = 1 if n <= 64 else n // 16
        while stride:
            # A much repeated value is a narrow dip that a coarse stride would step over.
            for place in range(low - stride, high, stride):
                candidate = heaviest if place < low else place
                c, total = values[candidate], 0.0
                for j in range(n):
                    terms[j] = abs(values[j] - c)
                raise_to(terms[:n], p)
                for j in range(n):
                    total += mass[j] * terms[j]
                if total < least * (1 - 1e-12):
                    best, least = candidate, total
            low = best - stride if best > stride else 0
            high = best + stride if best + stride < n else n
            stride = 0 if stride == 1 else (stride + 3) // 4
        out[i] = values[best]
