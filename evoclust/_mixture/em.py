"""Expectation and maximisation: the two steps by which every mixture learns.

`expect` and `gather` look at one chunk of rows, and what they return adds up over chunks.
`maximise` needs only those sums. Loops on rows in memory call the kernels `share_rows` and
`move_genes`, whose time goes by the pairs of a gene and a row within its reach.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from evoclust._arrays import Floats, Ints
from evoclust._mixture.genes import SHARE, Family, Gene, columns_at, cost_under, refit
from evoclust.compiling import kernel, subroutine
from evoclust.neurons import Prior
from evoclust.neurons._calls import linked
from evoclust.neurons._elementary import exp, log
from evoclust.neurons._kernels import N_ROWS

#: The rows of each of K genes: those of gene j are ``rows[starts[j]:starts[j + 1]]``.
type Reach = tuple[Ints, Ints]

#: `Responsibilities`, as kernels pass them.
type Held = tuple[Ints, Ints, Floats, Floats, Floats]

#: The `starts` of a `Reach` in which every gene has every row.
EVERYWHERE = np.empty(0, dtype=np.int64)

#: A row is beyond a gene's reach if another gene makes it this many nats likelier.
_FAR = 12.0

#: A row's responsibility is dropped below this, which leaves it only its few nearest neurons.
_NEGLIGIBLE = 1e-4

#: A neuron that is responsible for less than this share of the weight has nothing to learn from.
LEAST_SHARE = 1e-12


@dataclass(frozen=True, eq=False)
class Responsibilities:
    """How K neurons divide the weights of n rows, as a compressed sparse matrix (K, n).

    Attributes
    ----------
    starts, rows, weights : ndarray
        Neuron j holds ``weights[a:b]`` of ``rows[a:b]``, where ``a, b = starts[j:j + 2]``.
    counts : ndarray of shape (K,)
        The weight that each neuron holds.
    log_density : ndarray of shape (n,)
    """

    starts: Ints
    rows: Ints
    weights: Floats
    counts: Floats
    log_density: Floats

    def of(self, neuron: int) -> tuple[Ints, Floats]:
        """The rows of one neuron, and the weight that it holds of each."""
        span = slice(self.starts[neuron], self.starts[neuron + 1])
        return self.rows[span], self.weights[span]

    def summed(self, neurons: Sequence[int] | Ints) -> Floats:
        """The weight that some neurons together hold of each row, of shape (n,)."""
        held = np.zeros(len(self.log_density))
        for neuron in neurons:
            rows, weights = self.of(neuron)
            held[rows] += weights
        return held

    def totals(self, values: Floats) -> Floats:
        """``matrix @ values`` for a value (n,) of each row, without building the matrix."""
        return totals(self.starts, self.rows, self.weights, values)

    def winners(self, weights: Floats) -> Ints:
        """The neuron that holds most of each row's `weights`, or -1 if the rest holds over half."""
        winners, held = self._holders
        return np.where(held > weights / 2, winners, -1)

    @cached_property
    def _holders(self) -> tuple[Ints, Floats]:
        return _winners(self.starts, self.rows, self.weights, len(self.log_density))

    def overlap(self) -> Floats:
        """``matrix @ matrix.T``, with a zero diagonal."""
        return _overlap(self.starts, self.rows, self.weights, len(self.log_density))

    @property
    def arrays(self) -> Held:
        return self.starts, self.rows, self.weights, self.counts, self.log_density

    @cached_property
    def matrix(self) -> csr_array:
        shape = len(self.counts), len(self.log_density)
        return csr_array((self.weights, self.rows, self.starts), shape)


def take(X: Floats, rows: Ints) -> Floats:
    """``X[rows]`` in Fortran order, as neurons work fastest on it."""
    return X.T.take(rows, axis=1).T


def expect(X: Floats, weights: Floats, genes: Sequence[Gene], rest: Floats) -> Responsibilities:
    """Divide each row's weight among the genes and the `rest`, a log density of all else."""
    family = Family((gene.order for gene in genes), X.shape[1])
    columns, weights = (np.require(each, np.float64, ["C", "W"]) for each in (X.T, weights))
    held = share_rows(family.pack(genes), columns, weights, rest, EVERYWHERE, EVERYWHERE)[0]
    return Responsibilities(*held)


def gather(X: Floats, genes: Sequence[Gene], held: Responsibilities) -> list[Any]:
    """Each gene's statistics of its rows; 0 if it has none."""
    statistics, starts = [], held.starts.tolist()
    for (order, tensor, _), start, stop in zip(genes, starts, starts[1:], strict=False):
        rows, weights = held.rows[start:stop], held.weights[start:stop]
        statistics.append(order.gather(take(X, rows), weights, tensor) if stop > start else 0.0)
    return statistics


def maximise(
    genes: Sequence[Gene], counts: Floats, statistics: Sequence[Any], prior: Prior
) -> list[Gene]:
    """The genes that suit the summed counts and statistics. One that cannot move stays."""
    learned = []
    for (order, tensor, _), count, sums in zip(genes, counts.tolist(), statistics, strict=True):
        share = count / prior.n_rows
        new = order.update(sums, tensor, prior) if share > LEAST_SHARE else None
        learned.append(Gene(order, tensor if new is None else new, max(share, LEAST_SHARE)))
    return learned


@linked
@kernel
def share_rows(
    genes: Floats, columns: Floats, weights: Floats, rest: Floats, starts: Ints, rows: Ints
) -> tuple[Held, Reach]:
    """`expect` for a table of genes, each on its `Reach`. Also returns what is left of that."""
    K, n = len(genes), len(weights)
    top, total, ends = np.empty(n), np.empty(n), np.empty(K + 1, dtype=np.int64)
    for i in range(n):
        top[i] = rest[i] if rest[i] > -1e300 else -1e300
    room = 1 + (len(rows) if len(starts) else min(K, 8) * n)
    near, logs, size = np.empty(room, dtype=np.int64), np.empty(room), 0
    for j in range(K):
        ends[j], own = size, rows[starts[j] : starts[j + 1]] if len(starts) else rows
        if len(starts) and not len(own):
            continue
        cost = cost_under(genes[j], columns_at(columns, own) if len(starts) else columns)
        if size + len(cost) >= len(near):
            near, logs = grown(near, logs, size, len(cost))
        log_share = math.log(genes[j, SHARE])
        for at in range(len(cost)):  # no branch: an entry is overwritten unless it counts
            row, value = np.uint64(own[at] if len(starts) else at), log_share - cost[at]
            value = value if value > -1e300 else -1e300
            near[np.uint64(size)], logs[np.uint64(size)], most = row, value, top[row]
            size += value >= most - _FAR
            top[row] = value if value > most else most
    ends[K], first, size = size, 0, 0
    for j in range(K):
        for at in range(np.uint64(first), np.uint64(ends[j + 1])):
            value = logs[at] - top[np.uint64(near[at])]
            if value >= -_FAR:
                near[np.uint64(size)], logs[np.uint64(size)] = near[at], value
                size += 1
        first, ends[j + 1] = ends[j + 1], size
    for at in range(size):
        logs[at] = exp(logs[at])
    for i in range(n):
        total[i] = exp(rest[i] - top[i])
    for at in range(size):
        total[np.uint64(near[at])] += logs[at]
    for i in range(n):
        top[i] += log(total[i])
        total[i] = 1 / total[i]
    firsts, counts = np.empty(K + 1, dtype=np.int64), np.empty(K)
    members, kept = np.empty(size + 1, dtype=np.int64), 0
    for j in range(K):
        firsts[j], count = kept, 0.0
        for at in range(np.uint64(ends[j]), np.uint64(ends[j + 1])):
            row = np.uint64(near[at])
            share = logs[at] * total[row]
            if share > _NEGLIGIBLE:
                members[np.uint64(kept)], logs[np.uint64(kept)] = row, share * weights[row]
                count, kept = count + share * weights[row], kept + 1
        counts[j] = count
    firsts[K] = kept
    return (firsts, members[:kept], logs[:kept], counts, top), (ends, near[:size])


@subroutine
def grown(rows: Ints, values: Floats, size: int, more: int) -> tuple[Ints, Floats]:
    """The first `size` entries of both, with room for over `more` others."""
    room = 2 * (size + more) + 1
    new_rows, new_values = np.empty(room, dtype=np.int64), np.empty(room)
    for at in range(size):
        new_rows[at], new_values[at] = rows[at], values[at]
    return new_rows, new_values


@linked
@subroutine(cache=True)
def move_genes(genes: Floats, columns: Floats, held: Held, prior: Floats) -> None:
    """`gather` and `maximise` for a table of genes, in place."""
    starts, rows, weights, counts, _ = held
    for j in range(len(genes)):
        share, own = counts[j] / prior[N_ROWS], slice(starts[j], starts[j + 1])
        if share > LEAST_SHARE:
            refit(genes[j], columns_at(columns, rows[own]), weights[own], prior, np.int64(0))
        genes[j, SHARE] = max(share, LEAST_SHARE)


@kernel(nogil=False)
def totals(starts: Ints, rows: Ints, weights: Floats, values: Floats) -> Floats:
    totals = np.zeros(len(starts) - 1)
    for j in range(len(totals)):
        for at in range(starts[j], starts[j + 1]):
            totals[j] += weights[at] * values[rows[at]]
    return totals


@kernel
def _winners(starts: Ints, rows: Ints, weights: Floats, n: int) -> tuple[Ints, Floats]:
    winners, most, held = np.zeros(n, dtype=np.int64), np.zeros(n), np.zeros(n)
    for j in range(len(starts) - 1):
        for at in range(starts[j], starts[j + 1]):
            held[rows[at]] += weights[at]
            if weights[at] > most[rows[at]]:
                winners[rows[at]], most[rows[at]] = j, weights[at]
    return winners, held


@kernel
def _overlap(starts: Ints, rows: Ints, weights: Floats, n: int) -> Floats:
    K = len(starts) - 1
    overlap, latest = np.zeros((K, K)), np.full(n, -1)
    # Each entry points to the one before it in its row.
    before, owners = np.empty(len(rows), dtype=np.int64), np.empty(len(rows), dtype=np.int64)
    for j in range(K):
        for at in range(starts[j], starts[j + 1]):
            other = before[at] = latest[rows[at]]
            owners[at], latest[rows[at]] = j, at
            while other >= 0:
                overlap[j, owners[other]] += weights[at] * weights[other]
                other = before[other]
        for i in range(j):
            overlap[i, j] = overlap[j, i]
    return overlap
