"""How prototypes learn: a row belongs wholly to its nearest one."""

from typing import NamedTuple

import numpy as np

from evoclust._arrays import Floats, Ints, read_only
from evoclust._mixture.condensing import spread
from evoclust._sampling import choose, kmeans_plusplus
from evoclust._strategy import Problem
from evoclust.compiling import kernel

#: Passes over the rows, after which learning stops even if some still change hands.
_MOST_PASSES, _LLOYD_PASSES = 200, 10

#: A founder starts with this many times the prototypes that it keeps.
_SURPLUS = 1.5


class Cells(NamedTuple):
    """Learned prototypes, what the rows of each cost, and how much more they would without it."""

    centres: Floats
    cells: Ints
    errors: Floats
    utilities: Floats


def n_starts(k: int) -> int:
    """Few centres learn quickly, and then K-means is the best of several starts."""
    return 1 + 20 // k


def seeded(problem: Problem, count: int, rng: np.random.Generator, starts: int = 1) -> Floats:
    """`count` learned prototypes: the best of so many starts, each from more seeds than that."""
    X, weights, distance = problem.X, problem.weights, problem.distance
    many = min(round(_SURPLUS * count), len(X))
    found = [
        learned(problem, X[kmeans_plusplus(X, weights, many, distance, rng)], count, count, rng)
        for _ in range(starts if count > 1 else 1)
    ]
    return min(found, key=lambda centres: spread(distance.nearest(X, centres)[1], weights))


def learned(
    problem: Problem, centres: Floats, least: int, most: int, rng: np.random.Generator
) -> Floats:
    """The prototypes after learning, with none idle, and from `least` to `most` if rows allow.

    As in Fritzke's breathing K-means, a missing one starts in a cell that costs much, and those
    that go are the least useful, but never two neighbours at once.
    """
    found = _learn(problem, centres)
    for _ in range(2 * abs(len(found.centres) - least) + 2):
        if (surplus := len(found.centres) - most) > 0:
            centres = np.delete(found.centres, _least_useful(problem, found, surplus), axis=0)
        elif (lacking := least - len(found.centres)) > 0 and found.errors.any():
            gaps = problem.distance.paired(problem.X, found.centres, found.cells)
            chances = problem.weights * np.square(gaps / gaps.max())
            chances *= (found.errors / found.errors.max())[found.cells] ** 2
            centres = np.vstack([found.centres, problem.X[choose(chances, lacking, rng)]])
        else:
            break
        found = _learn(problem, centres)
    return found.centres


def _least_useful(problem: Problem, found: Cells, surplus: int) -> list[int]:
    nearest = problem.distance.neighbours(found.centres, 1)[0][:, 0]
    gone: list[int] = []
    for at in np.argsort(found.utilities, kind="stable")[: (surplus + 1) // 2].tolist():
        if nearest[at] not in gone and at not in nearest[gone]:
            gone.append(at)
    return gone


def _learn(problem: Problem, centres: Floats) -> Cells:
    X, weights, distance = problem.X, problem.weights, problem.distance
    if distance.is_euclidean:
        columns = np.array(centres.T, order="C")
        cells, first, second = _hartigan(read_only(X), read_only(weights), columns)
        centres = columns.T
    else:
        cells = distance.nearest(X, centres)[0]
        for _ in range(_LLOYD_PASSES):
            members = [cells == cell for cell in np.unique(cells)]
            centres = np.array([distance.centre(X[rows], weights[rows]) for rows in members])
            before, cells = cells, distance.nearest(X, centres)[0]
            if np.array_equal(before, cells):
                break
        lengths = distance.closest(X, centres, min(2, len(centres)))[1]
        first, second = np.square(lengths / (lengths.max() or 1.0)).T[[0, -1]]
    is_used = np.bincount(cells, minlength=len(centres)) > 0
    cells = (np.cumsum(is_used) - 1)[cells]
    errors, with_runners_up = (
        np.bincount(cells, weights * each).astype(np.float64) for each in (first, second)
    )
    return Cells(np.ascontiguousarray(centres[is_used]), cells, errors, with_runners_up - errors)


@kernel(inline="always")
def _squares(row: Floats, columns: Floats, out: Floats) -> None:
    out[:] = 0.0
    for a in range(len(row)):
        for c in range(len(out)):
            out[c] += (row[a] - columns[a, c]) ** 2


@kernel(inline="always")
def _square(row: Floats, columns: Floats, c: int) -> float:
    total = 0.0
    for a in range(len(row)):
        total += (row[a] - columns[a, c]) ** 2
    return total


@kernel(inline="always")
def _rival(squares: Floats, own: int) -> int:
    rival, least = own, np.inf
    for c in range(len(squares)):
        if squares[c] < least and c != own:
            rival, least = c, squares[c]
    return rival


@kernel
def _hartigan(X: Floats, weights: Floats, columns: Floats) -> tuple[Ints, Floats, Floats]:
    """Hartigan and Wong's K-means on the centres in `columns` (d, K), in place.

    A row changes hands if that lowers the sum of squares once both means have followed, which
    leaves many of Lloyd's fixed points. Most passes ask only a row's runner-up. Returns each
    row's cell, and its squared distances to that and to the runner-up.
    """
    n, K = len(X), columns.shape[1]
    cells, rivals, squares = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(K)
    masses, sizes, sums = np.zeros(K), np.zeros(K, np.int64), np.zeros(columns.shape)
    for i in range(n):
        _squares(X[i], columns, squares)
        own, rival, least, next_least = 0, 0, np.inf, np.inf
        for c in range(K):
            if squares[c] < next_least:
                if squares[c] < least:
                    own, rival, least, next_least = c, own, squares[c], least
                else:
                    rival, next_least = c, squares[c]
        cells[i], rivals[i] = own, rival
        masses[own] += weights[i]
        sizes[own] += 1
        for a in range(X.shape[1]):
            sums[a, own] += weights[i] * (X[i, a] - columns[a, own])
    moved = np.zeros(K, np.int64)  # the last pass in which each centre moved
    for c in range(K):
        if sizes[c]:
            columns[:, c] += sums[:, c] / masses[c]
            moved[c] = np.abs(sums[:, c]).max() > 1e-9 * masses[c] * np.abs(columns[:, c]).max()
    is_full, since = False, 1
    for turn in range(2, _MOST_PASSES):
        changes, recent = 0, since if is_full else turn - 1
        for i in range(n):
            own, rival, weight = cells[i], rivals[i], weights[i]
            if sizes[own] == 1 or (turn > 2 and max(moved[own], moved[rival]) < recent):
                continue
            if is_full:
                _squares(X[i], columns, squares)
                for c in range(K):
                    squares[c] *= masses[c] / (masses[c] + weight)
                rivals[i] = rival = _rival(squares, own)
            saved = _square(X[i], columns, own) * masses[own] * (masses[rival] + weight)
            spent = _square(X[i], columns, rival) * masses[rival] * (masses[own] - weight)
            if rival != own and spent < saved * (1 - 1e-10) and masses[own] > weight * (1 + 1e-9):
                masses[own] -= weight
                masses[rival] += weight
                sizes[own] -= 1
                sizes[rival] += 1
                for a in range(X.shape[1]):
                    columns[a, own] -= weight / masses[own] * (X[i, a] - columns[a, own])
                    columns[a, rival] += weight / masses[rival] * (X[i, a] - columns[a, rival])
                cells[i], rivals[i], moved[own], moved[rival] = rival, own, turn, turn
                changes += 1
        if is_full and not changes:
            break
        is_full, since = not changes, turn if is_full else since
    first, second = np.empty(n), np.empty(n)
    for i in range(n):
        first[i], second[i] = _square(X[i], columns, cells[i]), _square(X[i], columns, rivals[i])
    return cells, first, second
