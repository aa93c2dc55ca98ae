"""The nearest Euclidean centre by single-precision matrix products (GEMM), with exact answers.

``|x - c|^2 = |x|^2 - 2 x.c + |c|^2`` is several times faster than taking differences, but it
rounds badly. So it is a filter: a row whose winner leads by more than rounding could explain is
settled, and the few others are measured in full.
"""

from typing import Any

import numpy as np
from numba import types

from evoclust._arrays import Floats, Ints
from evoclust._parallel import single_threaded_blas
from evoclust.compiling import kernel
from evoclust.distances._kernels import SAFE_HIGH, SAFE_LOW, euclidean
from evoclust.distances._sweeps import INDEX, MATRIX, ROWS, VECTOR, entry

_ROUNDING = 2.0**-24
_UNDERFLOW = 1e-30
_TILE_ROWS = 128
# With fewer columns than this, the loop that loads a tile runs down them and not along a row.
_FEWEST_TO_VECTORISE = 8
_CONTIGUOUS_ROWS = ROWS.copy(layout="C")


def winners(X: Floats, rows: Ints, centres: Floats) -> tuple[Ints, Floats]:
    """For each of ``X[rows]``, its nearest centre and a margin that it wins by at least."""
    index, margins = np.empty(len(rows), np.int64), np.empty(len(rows))
    sweep = entry(find_winners, _layout(X), INDEX, MATRIX, INDEX, VECTOR)
    with single_threaded_blas():
        if not sweep(X, rows, np.ascontiguousarray(centres), index, margins):
            raise ValueError("a Euclidean distance is NaN, as a row or a centre is not finite")
    return index, margins


def distances_to(X: Floats, centres: Floats, index: Ints) -> Floats:
    """The distance of each row from the centre that `index` gives it."""
    out = np.empty(len(X))
    sweep = entry(find_distances, _layout(X), MATRIX, INDEX, VECTOR)
    sweep(X, np.ascontiguousarray(centres), index, out)
    return out


def _layout(X: Floats) -> types.Array:
    # Rows are read one at a time, which vectorises only if numba knows that they are contiguous.
    return _CONTIGUOUS_ROWS if X.flags.c_contiguous else ROWS


@kernel
def find_winners(X: Floats, rows: Ints, centres: Floats, index: Ints, margins: Floats) -> bool:
    """Fill in `winners`, and say whether that could be done: not if a distance is NaN."""
    k, d = centres.shape
    # Rounding grows with distance from the origin. The centre nearest the mean is no wild one.
    mean, middle, least, unit = np.zeros(d), 0, np.inf, 0.0
    for c in range(k):
        for i in range(d):
            mean[i] += centres[c, i] / k
    for c in range(k):
        total = 0.0
        for i in range(d):
            total += abs(centres[c, i] - mean[i])
        if total < least:
            middle, least = c, total
        unit += total / k
    is_filtered = 1e-300 < unit < 1e300
    if is_filtered:
        _filter(X, rows, centres, centres[middle], unit, index, margins)
    columns, x, found = np.empty((d, k)), np.empty(d), np.empty(k)
    is_laid_out = False
    for j in range(len(rows)):
        if is_filtered and margins[j] > 0:
            continue
        if not is_laid_out:
            is_laid_out = True
            for c in range(k):
                for i in range(d):
                    columns[i, c] = centres[c, i]
        for i in range(d):
            x[i] = X[rows[j], i]
        euclidean(x, columns, mean, found)
        winner, one, two = 0, np.inf, np.inf
        for c in range(k):
            if found[c] != found[c]:
                return False
            if found[c] < one:
                winner, one, two = c, found[c], one
            elif found[c] < two:
                two = found[c]
        index[j], margins[j] = winner, two - one if two > one else 0.0
    return True


@kernel
def _filter(
    X: Floats,
    rows: Ints,
    centres: Floats,
    origin: Floats,
    unit: float,
    index: Ints,
    margins: Floats,
) -> None:
    """A centre and a margin for each row. It is the nearest if that is positive."""
    k, d = centres.shape
    # Centres are ranked four at a time, and any that make up the number are infinitely far.
    padded = (k + 3) // 4 * 4
    factors, squares = np.empty((k, d), np.float32), np.full(padded, np.inf, np.float32)
    scale = 1 / unit
    for c in range(k):
        total = 0.0
        for i in range(d):
            value = (centres[c, i] - origin[i]) * scale
            factors[c, i] = -2 * value
            total += value * value
        squares[c] = total
    # A squared distance s is off by at most (d + 5) roundings of (|x| + |c|)^2 <= 8 |x|^2 + 2 s.
    slack = (d + 5) * _ROUNDING
    is_narrow = d < _FEWEST_TO_VECTORISE
    tile = np.zeros((d, _TILE_ROWS) if is_narrow else (_TILE_ROWS, d), np.float32)
    products = np.zeros((padded, _TILE_ROWS), np.float32)
    one, two = np.empty(_TILE_ROWS, np.float32), np.empty(_TILE_ROWS, np.float32)
    winner, lengths = np.empty(_TILE_ROWS, np.int32), np.empty(_TILE_ROWS)
    for start in range(0, len(rows), _TILE_ROWS):
        own = rows[start : start + _TILE_ROWS]
        m = len(own)
        for j in range(m):
            lengths[j], winner[j], one[j], two[j] = 0.0, 0, np.inf, np.inf
        if is_narrow:
            for i in range(d):
                shift = origin[i]
                for j in range(m):
                    value = (X[np.uint64(own[j]), i] - shift) * scale
                    tile[i, j] = value
                    lengths[j] += value * value
            np.dot(factors, tile, products[:k])
        else:
            for j in range(m):
                row, total = np.uint64(own[j]), 0.0
                for i in range(d):
                    value = (X[row, i] - origin[i]) * scale
                    tile[j, i] = value
                    total += value * value
                lengths[j] = total
            np.dot(factors, tile.T, products[:k])
        for c in range(0, padded, 4):
            s0, s1, s2, s3 = squares[c], squares[c + 1], squares[c + 2], squares[c + 3]
            for j in range(m):
                best = _ranked(one[j], two[j], winner[j], products[c, j] + s0, c)
                best = _ranked(best[0], best[1], best[2], products[c + 1, j] + s1, c + 1)
                best = _ranked(best[0], best[1], best[2], products[c + 2, j] + s2, c + 2)
                best = _ranked(best[0], best[1], best[2], products[c + 3, j] + s3, c + 3)
                one[j], two[j], winner[j] = best
        found, lead = index[start:], margins[start:]
        for j in range(m):
            error = 8 * slack * lengths[j] + _UNDERFLOW
            upper = np.sqrt((one[j] + lengths[j] + error) * (1 + 4 * slack))
            lower = np.sqrt((two[j] + lengths[j] - error) * (1 - 4 * slack))
            found[j] = winner[j]
            lead[j] = (lower - upper) * unit if (lower > upper) & (lengths[j] < 1e30) else 0.0


@kernel(forceinline=True)
def _ranked(one: float, two: float, winner: int, value: float, c: int) -> tuple[Any, Any, Any]:
    """The two least values and the place of the least, once `value` at `c` is among them."""
    loser = one if value < one else value
    return (
        value if value < one else one,
        loser if loser < two else two,
        np.int32(c) if value < one else winner,
    )


@kernel
def find_distances(X: Floats, centres: Floats, index: Ints, out: Floats) -> None:
    for row in range(len(X)):
        total, c = 0.0, np.uint64(index[row])
        for i in range(X.shape[1]):
            total += (X[row, i] - centres[c, i]) ** 2
        out[row] = np.sqrt(total)
        if not SAFE_LOW < out[row] < SAFE_HIGH:
            out[row] = 0.0
            for i in range(X.shape[1]):
                out[row] = np.hypot(out[row], X[row, i] - centres[c, i])
