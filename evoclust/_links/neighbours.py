"""Each row's nearest rows, and the graph that they make."""

import numpy as np

from evoclust._arrays import Floats, Ints
from evoclust._links.communities import Graph
from evoclust._parallel import thread_map
from evoclust.compiling import kernel
from evoclust.distances import Minkowski

#: A row's neighbours in the graph.
NEIGHBOURS = 15

#: Rows are seen from a point above their centre, by this share of their usual length.
_HEIGHT = 0.5

#: Between unit vectors in single precision, a shorter distance is mostly rounding.
_BLURRED = 0.003

_BLOCK_ROWS = 128


def bearings(centred: Floats) -> Floats:
    """Unit vectors (n, d + 1) toward rows (n, d) about the origin, from a point above it.

    In many dimensions the rows nearest to the centre are everybody's neighbours. Directions have
    no such hubs, and from above, a cluster at the centre has a direction too.
    """
    lengths = np.linalg.norm(centred, axis=1)
    height = _HEIGHT * np.median(lengths) or 1.0
    return np.column_stack([centred, np.full(len(lengths), height)]) / np.hypot(
        lengths[:, None], height
    )


def nearest(units: Floats, rows: Ints, k: int, n_jobs: int = 1) -> tuple[Ints, Floats]:
    """The `k` nearest other unit vectors to each of ``units[rows]``, and their distances."""
    single = np.ascontiguousarray(units, dtype=np.float32)
    index, products = np.zeros((len(rows), k), np.int64), np.full((len(rows), k), -np.inf)

    def search(start: int) -> None:
        block = slice(start, start + _BLOCK_ROWS)
        _keep_greatest(single[rows[block]] @ single.T, rows[block], index[block], products[block])

    thread_map(search, range(0, len(rows), _BLOCK_ROWS), n_jobs)
    lengths = np.sqrt(np.maximum(2 - 2 * products, 0))
    if (is_blurred := lengths[:, 0] < _BLURRED).any():
        exact = Minkowski().closest(units[rows[is_blurred]], units, k + 1, n_jobs)
        index[is_blurred], lengths[is_blurred] = (each[:, 1:] for each in exact)
    return index, lengths


def neighbour_graph(
    index: Ints,
    lengths: Floats,
    weights: Floats,
    repeats: int = 1,
    rng: np.random.Generator | None = None,
) -> Graph:
    """The graph of rows of these `weights`, each tied to its neighbours (n, k), nearest first.

    As in UMAP, a tie is 1 to the nearest neighbour and fades at the rate that makes a row's ties
    add up to log2 k, and two rows are tied if either is to the other. The first `repeats` - 1
    neighbours are the row itself again. With an `rng`, edges are weighed at random, so that
    the graph is one that other rows might have given.
    """
    k = index.shape[1]
    gaps = np.maximum(lengths - lengths[:, min(repeats, k) - 1, None], 0)
    ties = _ties(gaps / (gaps[:, -1:] + 1e-300), repeats * np.log2(k / repeats + 1))
    chances = np.ones(ties.shape) if rng is None else rng.standard_exponential(ties.shape)
    starts, ends, edges, degrees = _both_ways(index.copy(), ties, chances, np.sqrt(weights))
    total = degrees.sum()
    edges /= total
    return Graph(starts, ends, edges, degrees / total)


def _ties(gaps: Floats, total: float) -> Floats:
    """``exp(-rate * gaps)``, by Newton's method on the log of each row's sum."""
    ties, rates = np.ones(gaps.shape), np.zeros((len(gaps), 1))
    for _ in range(4):
        sums, slopes = ties.sum(axis=1), np.einsum("ij,ij->i", ties, gaps) + 1e-300
        rates[:, 0] = (rates[:, 0] + np.log(sums / total) * sums / slopes).clip(0, 50)
        ties = np.exp(-rates * gaps)
    return ties


@kernel
def _both_ways(
    index: Ints, ties: Floats, chances: Floats, roots: Floats
) -> tuple[Ints, Ints, Floats, Floats]:
    """One edge for each two rows of which either lists the other. It overwrites its arguments."""
    n, k = index.shape
    starts, degrees = np.zeros(n + 1, np.int64), np.zeros(n)
    for i in range(n):
        for a in range(k):
            j = index[i, a]
            if j >= 0:
                for b in range(k if j > i else 0):
                    if index[j, b] == i:
                        ties[i, a] = 1 - (1 - ties[i, a]) * (1 - ties[j, b])
                        index[j, b] = -1
                starts[i] += 1
                starts[j] += 1
    for i in range(n):  # to each row's end, from which its edges are written backward
        starts[i + 1] += starts[i]
    ends, edges = np.zeros(starts[n], np.int64), np.zeros(starts[n])
    for i in range(n):
        for a in range(k):
            j = index[i, a]
            if j >= 0:
                weight = ties[i, a] * chances[i, a] * roots[i] * roots[j] + 1e-300
                for one, other in ((i, j), (j, i)):
                    starts[one] -= 1
                    ends[starts[one]], edges[starts[one]] = other, weight
                    degrees[one] += weight
    return starts, ends, edges, degrees


@kernel
def _keep_greatest(values: Floats, own: Ints, index: Ints, kept: Floats) -> None:
    last = index.shape[1] - 1
    for i in range(len(values)):
        row, least = values[i], kept[i, last]
        # Rows are sorted, so from the first on each would be nearer than all before it.
        runs = (len(row) + 31) // 32
        for turn in range(own[i] // 32, own[i] // 32 + runs):
            start = 32 * (turn if turn < runs else turn - runs)
            run, count = row[start : start + 32], 0
            for j in range(len(run)):  # this vectorises, and most runs hold no neighbour
                count += run[j] > least
            for j in range(len(run) if count else 0):
                if run[j] > least and start + j != own[i]:
                    at = last
                    while at and kept[i, at - 1] < run[j]:
                        kept[i, at], index[i, at] = kept[i, at - 1], index[i, at - 1]
                        at -= 1
                    kept[i, at], index[i, at] = run[j], start + j
                    least = kept[i, last]
