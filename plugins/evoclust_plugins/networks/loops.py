"""The training loops, a step for each of `rows`. Each returns the sum of the winners' distances.

`Distance.run` compiles a loop if the distance has a kernel, and otherwise runs it in Python. So a
loop itself only directs: the arithmetic is in kernels, which are compiled either way. Nodes are
the columns of a (d, K) array.
"""

from collections.abc import Callable

import numpy as np

import evoclust as ec
from evoclust_plugins.prototypes import Floats, Ints

type Measure = Callable[[Floats, Floats, Floats, Floats], None]

#: The age of an edge that does not exist, and the error of a node that does not.
ABSENT = -1
# A pull below this share of the winner's changes nothing that can be seen.
_NEGLIGIBLE = 1e-12


@ec.kernel
def neural_gas(
    measure: Measure,
    parameters: Floats,
    X: Floats,
    rows: Ints,
    nodes: Floats,
    rates: Floats,
    radii: Floats,
) -> float:
    k, total = nodes.shape[1], 0.0
    x, gaps, pulls, by_rank = np.empty(len(nodes)), np.empty(k), np.empty(k), np.empty(k)
    for step in range(len(rows)):
        _load(X, rows[step], x)
        measure(x, nodes, parameters, gaps)
        total += _pull_by_rank(nodes, x, gaps, rates[step], radii[step], by_rank, pulls)
    return total


@ec.kernel
def som(
    measure: Measure,
    parameters: Floats,
    X: Floats,
    rows: Ints,
    nodes: Floats,
    rates: Floats,
    radii: Floats,
    grid: Floats,
    width: int,
    bubble: bool,
) -> float:
    k, total = nodes.shape[1], 0.0
    x, gaps, pulls, work = np.empty(len(nodes)), np.empty(k), np.empty(k), np.empty(2 * width)
    for step in range(len(rows)):
        _load(X, rows[step], x)
        measure(x, nodes, parameters, gaps)
        winner = _least(gaps)
        total += gaps[winner]
        _neighbourhood(grid, width, winner, radii[step], bubble, rates[step], work, pulls)
        _pull_all(nodes, x, pulls)
    return total


@ec.kernel
def growing_neural_gas(
    measure: Measure,
    parameters: Floats,
    X: Floats,
    rows: Ints,
    nodes: Floats,
    errors: Floats,
    ages: Ints,
    done: int,
    settings: tuple[float, float, int, int, float, float],
) -> float:
    rate, neighbour_rate, insert_every, max_age, split_decay, error_decay = settings
    x, gaps, total = np.empty(len(nodes)), np.empty(len(errors)), 0.0
    for step in range(len(rows)):
        _load(X, rows[step], x)
        measure(x, nodes, parameters, gaps)
        total += _adapt(nodes, errors, ages, x, gaps, rate, neighbour_rate, max_age)
        if (done + step + 1) % insert_every == 0:
            insert(nodes, errors, ages, split_decay)
        _forget(errors, error_decay)
    return total


@ec.kernel
def smooth(
    grid: Floats, width: int, radius: float, bubble: bool, sums: Floats, out: Floats
) -> None:
    """Add each column of `sums` to those of `out`, by the neighbourhood of its node."""
    pulls, work = np.empty(grid.shape[1]), np.empty(2 * width)
    for winner in range(len(pulls)):
        _neighbourhood(grid, width, winner, radius, bubble, 1.0, work, pulls)
        for i in range(len(sums)):
            value = sums[i, winner]
            for j in range(len(pulls)):
                out[i, j] += pulls[j] * value


@ec.kernel
def _load(X: Floats, row: int, x: Floats) -> None:
    for i in range(len(x)):
        x[i] = X[row, i]


@ec.kernel
def _least(gaps: Floats) -> int:
    best, least = 0, gaps[0]
    for j in range(1, len(gaps)):
        if gaps[j] < least:
            best, least = j, gaps[j]
    return best


@ec.kernel
def _pull_all(nodes: Floats, x: Floats, pulls: Floats) -> None:
    for i in range(len(x)):
        value = x[i]
        for j in range(len(pulls)):
            nodes[i, j] += pulls[j] * (value - nodes[i, j])


@ec.kernel
def _pull(nodes: Floats, x: Floats, node: int, pull: float) -> None:
    j = np.uint64(node)  # an unsigned index spares the test for a negative one
    for i in range(len(x)):
        nodes[i, j] += pull * (x[i] - nodes[i, j])


@ec.kernel
def _pull_by_rank(
    nodes: Floats,
    x: Floats,
    gaps: Floats,
    rate: float,
    radius: float,
    by_rank: Floats,
    pulls: Floats,
) -> float:
    """Pull the node of rank r by ``rate * exp(-r / radius)``; returns the least gap."""
    k, ratio, share, reach = len(gaps), np.exp(-1 / radius), 1.0, 0
    while reach < k and share > _NEGLIGIBLE:
        by_rank[reach] = rate * share
        share *= ratio
        reach += 1
    least = gaps[_least(gaps)]
    if 8 * reach <= k or reach == 1:
        for rank in range(reach):
            node = _least(gaps)
            _pull(nodes, x, node, by_rank[rank])
            gaps[node] = np.inf
        return least
    # Counting vectorises, and so beats sorting for all but the largest networks.
    for j in range(k):
        gap, rank = gaps[j], 0
        for other in range(k):
            rank += (gaps[other] < gap) | ((gaps[other] == gap) & (other < j))
        pulls[j] = by_rank[rank] if rank < reach else 0.0
    _pull_all(nodes, x, pulls)
    return least


@ec.kernel
def _neighbourhood(
    grid: Floats,
    width: int,
    winner: int,
    radius: float,
    bubble: bool,
    rate: float,
    work: Floats,
    pulls: Floats,
) -> None:
    """Each node's pull. `grid` (2, K) holds the nodes' x and y, in rows of `width`."""
    across, down = grid[0, winner], grid[1, winner]
    if bubble or radius < 1e-3:
        for j in range(len(pulls)):
            square = (grid[0, j] - across) ** 2 + (grid[1, j] - down) ** 2
            pulls[j] = rate if square <= radius * radius + 1e-9 else 0.0
        return
    # A Gaussian is a factor across times a factor down, and on a grid there are few of each.
    # Those across, at half-node steps, come from two products each: q^(i^2) = q^((i-1)^2 + 2i-1).
    curvature = -0.5 / (radius * radius)
    factor, ratio = rate, np.exp(curvature / 4)
    growth = ratio * ratio
    for i in range(len(work)):
        work[i] = factor
        factor = factor * ratio if factor > 1e-60 else 0.0
        ratio = ratio * growth if factor > 0 else 0.0
    for first in range(0, len(pulls), width):
        exponent = curvature * (grid[1, first] - down) ** 2
        factor = np.exp(exponent) if exponent > -140 else 0.0
        offset = int(2 * (grid[0, first] - across))
        for j in range(width):
            pulls[np.uint64(first + j)] = factor * work[np.uint64(abs(offset + 2 * j))]


@ec.kernel
def _adapt(
    nodes: Floats,
    errors: Floats,
    ages: Ints,
    x: Floats,
    gaps: Floats,
    rate: float,
    neighbour_rate: float,
    max_age: int,
) -> float:
    """Steps 2 to 7 of Fritzke's algorithm; returns the least gap."""
    first = second = ABSENT
    least = next_least = np.inf
    for j in range(len(gaps)):
        if (gaps[j] < next_least or second < 0) and errors[j] >= 0:
            if gaps[j] < least or first < 0:
                second, next_least, first, least = first, least, j, gaps[j]
            else:
                second, next_least = j, gaps[j]
    errors[first] += least * least if least < 1e150 else 1e300
    _pull(nodes, x, first, rate)
    for j in range(len(gaps)):
        if ages[first, j] < 0:
            continue
        _pull(nodes, x, j, neighbour_rate)
        ages[first, j] = ages[j, first] = ages[first, j] + 1
        if ages[first, j] > max_age and j != second:
            ages[first, j] = ages[j, first] = ABSENT
            links = 0
            for other in range(len(gaps)):
                links += ages[j, other] >= 0
            if links == 0:
                errors[j] = ABSENT
    if second >= 0:
        ages[first, second] = ages[second, first] = 0
    return least


@ec.kernel
def insert(nodes: Floats, errors: Floats, ages: Ints, decay: float) -> None:
    """If there is room, put a node between that of largest error and its worst neighbour."""
    new, worst, partner = ABSENT, 0, ABSENT
    for j in range(len(errors)):
        new = j if new < 0 and errors[j] < 0 else new
        worst = j if errors[j] > errors[worst] else worst
    for j in range(len(errors)):
        if ages[worst, j] >= 0 and (partner < 0 or errors[j] > errors[partner]):
            partner = j
    if new < 0 or partner < 0:
        return
    for i in range(len(nodes)):
        nodes[i, new] = (nodes[i, worst] + nodes[i, partner]) / 2
    ages[worst, partner] = ages[partner, worst] = ABSENT
    ages[worst, new] = ages[new, worst] = ages[partner, new] = ages[new, partner] = 0
    errors[worst] *= decay
    errors[partner] *= decay
    errors[new] = errors[worst]


@ec.kernel
def _forget(errors: Floats, decay: float) -> None:
    for j in range(len(errors)):
        errors[j] *= decay if errors[j] > 0 else 1.0
