"""The nearest Euclidean centre by single-precision matrix products (GEMM), with exact answers.

``|x - c|^2 = |x|^2 - 2 x.c + |c|^2`` is several times faster than taking differences, but it
rounds badly. So it is a filter: a row whose winner leads by more than rounding could explain is
settled, and the caller measures the few others in full.
"""

import numpy as np
from numba import types

from evoclust._arrays import Floats, Ints
from evoclust._parallel import single_threaded_blas
from evoclust.compiling import kernel
from evoclust.distances._kernels import SAFE_HIGH, SAFE_LOW
from evoclust.distances._sweeps import INDEX, MATRIX, ROWS, VECTOR, entry

_ROUNDING = 2.0**-24
_UNDERFLOW = 1e-30
_TILE_ROWS = 128
_CONTIGUOUS_ROWS = ROWS.copy(layout="C")


def winners(X: Floats, rows: Ints, centres: Floats) -> tuple[Ints, Floats]:
    """For each of ``X[rows]``, a centre and a margin. It is the nearest if that is positive."""
    index, margins = np.zeros_like(rows), np.zeros(len(rows))
    # Rounding grows with distance from the origin, and a median ignores a wild centre.
    origin = np.sort(centres, axis=0)[len(centres) // 2].copy()
    offsets = np.ascontiguousarray(centres - origin)
    unit = float(np.abs(offsets).max())
    if 1e-300 < unit < 1e300:
        sweep = entry(_winners, _layout(X), INDEX, MATRIX, VECTOR, types.float64, INDEX, VECTOR)
        with single_threaded_blas():
            sweep(X, rows, offsets, origin, unit, index, margins)
    return index, margins


def distances_to(X: Floats, centres: Floats, index: Ints) -> Floats:
    """The distance of each row from the centre that `index` gives it."""
    out = np.empty(len(X))
    sweep = entry(_distances_to, _layout(X), MATRIX, INDEX, VECTOR)
    sweep(X, np.ascontiguousarray(centres), index, out)
    return out


def _layout(X: Floats) -> types.Array:
    # Rows are read one at a time, which vectorises only if numba knows that they are contiguous.
    return _CONTIGUOUS_ROWS if X.flags.c_contiguous else ROWS


@kernel
def _winners(
    X: Floats,
    rows: Ints,
    offsets: Floats,
    origin: Floats,
    unit: float,
    index: Ints,
    margins: Floats,
) -> None:
    k, d = offsets.shape
    factors, squares = np.empty((k, d), np.float32), np.empty(k, np.float32)
    scale = 1 / unit
    for c in range(k):
        total = 0.0
        for i in range(d):
            factors[c, i] = -2 * scale * offsets[c, i]
            total += (scale * offsets[c, i]) ** 2
        squares[c] = total
    # A squared distance s is off by at most (d + 5) roundings of (|x| + |c|)^2 <= 8 |x|^2 + 2 s.
    slack = (d + 5) * _ROUNDING
    tile = np.zeros((_TILE_ROWS, d), np.float32)
    products = np.empty((k, _TILE_ROWS), np.float32)
    one, two = np.empty(_TILE_ROWS, np.float32), np.empty(_TILE_ROWS, np.float32)
    winner, lengths = np.empty(_TILE_ROWS, np.int32), np.empty(_TILE_ROWS)
    for start in range(0, len(rows), _TILE_ROWS):
        m = _TILE_ROWS if start + _TILE_ROWS < len(rows) else len(rows) - start
        for j in range(m):
            row, total = np.uint64(rows[start + j]), 0.0
            for i in range(d):
                value = (X[row, i] - origin[i]) * scale
                tile[j, i] = value
                total += value * value
            lengths[j], winner[j], one[j], two[j] = total, 0, np.inf, np.inf
        np.dot(factors, tile.T, products)
        for c in range(k):
            square, number = squares[c], np.int32(c)
            for j in range(m):
                value, least, next_least, held = products[c, j] + square, one[j], two[j], winner[j]
                loser = least if value < least else value
                two[j] = loser if loser < next_least else next_least
                winner[j] = number if value < least else held
                one[j] = value if value < least else least
        found, lead = index[start:], margins[start:]
        for j in range(m):
            error = 8 * slack * lengths[j] + _UNDERFLOW
            upper = np.sqrt((one[j] + lengths[j] + error) * (1 + 4 * slack))
            lower = np.sqrt((two[j] + lengths[j] - error) * (1 - 4 * slack))
            found[j] = winner[j]
            lead[j] = (lower - upper) * unit if (lower > upper) & (lengths[j] < 1e30) else 0.0


@kernel
def _distances_to(X: Floats, centres: Floats, index: Ints, out: Floats) -> None:
    for row in range(len(X)):
        total, c = 0.0, np.uint64(index[row])
        for i in range(X.shape[1]):
            total += (X[row, i] - centres[c, i]) ** 2
        out[row] = np.sqrt(total)
        if not SAFE_LOW < out[row] < SAFE_HIGH:
            out[row] = 0.0
            for i in range(X.shape[1]):
                out[row] = np.hypot(out[row], X[row, i] - centres[c, i])
