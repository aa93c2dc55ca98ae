"""Compiled sweeps of any measure over many rows, a cache-sized tile at a time."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import types

from evoclust._arrays import Floats, Ints
from evoclust.compiling import kernel

type Measure = Callable[[Floats, Floats, Floats, Floats], None]

VECTOR, MATRIX = types.float64[::1], types.float64[:, ::1]
INDEX, INDICES = types.int64[::1], types.int64[:, ::1]
#: Rows in any layout, so that one compilation serves them all.
ROWS = types.Array(types.float64, 2, "A", readonly=True)
_SIGNATURE = types.void(VECTOR, MATRIX, VECTOR, VECTOR)
_MEASURE = types.FunctionType(_SIGNATURE)


_entries: dict[tuple[int, ...], tuple[Any, ...]] = {}


def entry(function: Any, *argument_types: Any) -> Callable[..., Any]:
    """A kernel compiled for exactly these types. The result does not check its arguments."""
    # numba's types are interned, and slow to hash. Holding them here keeps their ids their own.
    key = id(function), *map(id, argument_types)
    if key not in _entries:
        _entries[key] = function.compile(argument_types), function, argument_types
    return _entries[key][0]


@cache
def address(measure: Any) -> Any:
    """A measure as loops take it. numba would otherwise look it up anew for every call."""
    measure.compile(_SIGNATURE.args)
    return types.CompileResultWAP(measure.overloads[_SIGNATURE.args])


def compiled(loop: Any, *argument_types: Any) -> Callable[..., Any]:
    """The `entry` of a loop that takes a measure, its parameters and then these types.

    Typing the measure by its signature lets one disk-cached loop serve every distance.
    """
    return entry(loop, _MEASURE, VECTOR, *argument_types)


@kernel
def _tile_rows(d: int) -> int:
    """Rows that fit the first-level cache, but enough to fill the vector loops."""
    return 256 if d <= 12 else 128 if d <= 24 else 64


@kernel
def _tile(X: Floats, rows: Ints, start: int) -> Floats:
    """The next tile of ``X[rows]``, a column to a row."""
    d = X.shape[1]
    m = _tile_rows(d) if start + _tile_rows(d) < len(rows) else len(rows) - start
    columns = np.empty((d, m))
    own = rows[start : start + m]
    # Four columns a pass, so that stores run along memory. An unsigned index needs no test.
    for i in range(0, d - 3, 4):
        for j in range(m):
            row = np.uint64(own[j])
            a, b, c, e = X[row, i], X[row, i + 1], X[row, i + 2], X[row, i + 3]
            columns[i, j], columns[i + 1, j], columns[i + 2, j], columns[i + 3, j] = a, b, c, e
    for i in range(d - d % 4, d):
        for j in range(m):
            columns[i, j] = X[np.uint64(own[j]), i]
    return columns


@kernel
def all_pairs(
    measure: Measure, parameters: Floats, X: Floats, rows: Ints, Y: Floats, out: Floats
) -> None:
    """Fill `out`, which has a row for each of `Y`."""
    for start in range(0, len(rows), _tile_rows(X.shape[1])):
        columns = _tile(X, rows, start)
        for c in range(len(Y)):
            measure(Y[c], columns, parameters, out[c, start : start + columns.shape[1]])


@kernel
def each_pair(
    measure: Measure, parameters: Floats, X: Floats, Y: Floats, index: Ints, out: Floats
) -> None:
    """Measure each row of `X` against the row of `Y` that `index` gives it."""
    x, column = np.empty(X.shape[1]), np.empty((X.shape[1], 1))
    for row in range(len(X)):
        for i in range(len(x)):
            x[i], column[i, 0] = Y[index[row], i], X[row, i]
        measure(x, column, parameters, out[row : row + 1])


@kernel
def best_two(
    measure: Measure,
    parameters: Floats,
    X: Floats,
    rows: Ints,
    Y: Floats,
    index: Ints,
    first: Floats,
    second: Floats,
) -> None:
    """For each of ``X[rows]``, the nearest of `Y` and the two least distances."""
    for start in range(0, len(rows), _tile_rows(X.shape[1])):
        columns = _tile(X, rows, start)
        m = columns.shape[1]
        found = np.empty(m)
        winner, one, two = index[start:], first[start:], second[start:]
        for j in range(m):
            winner[j], one[j], two[j] = 0, np.inf, np.inf
        for c in range(len(Y)):
            measure(Y[c], columns, parameters, found)
            for j in range(m):
                value, least, next_least, held = found[j], one[j], two[j], winner[j]
                loser = least if value < least else value
                two[j] = loser if loser < next_least else next_least
                winner[j] = c if value < least else held
                one[j] = value if (value < least) | (value != value) else least


@kernel
def best_few(
    measure: Measure,
    parameters: Floats,
    X: Floats,
    rows: Ints,
    Y: Floats,
    index: Ints,
    distances: Floats,
) -> None:
    """For each of `Y`, its nearest of ``X[rows]`` in order. `index` starts as -1."""
    last = index.shape[1] - 1
    for start in range(0, len(rows), _tile_rows(X.shape[1])):
        columns = _tile(X, rows, start)
        found = np.empty(columns.shape[1])
        for c in range(len(Y)):
            measure(Y[c], columns, parameters, found)
            worst, nearer = distances[c, last], 0
            for j in range(len(found)):
                nearer += found[j] < worst
            if nearer == 0 and index[c, last] >= 0:
                continue
            for j in range(len(found)):
                value = found[j]
                if value < distances[c, last] or index[c, last] < 0:
                    place = last
                    while place and (value < distances[c, place - 1] or index[c, place - 1] < 0):
                        index[c, place] = index[c, place - 1]
                        distances[c, place] = distances[c, place - 1]
                        place -= 1
                    index[c, place], distances[c, place] = rows[start + j], value
