"""Expectation and maximisation: the two steps by which every mixture learns.

`expect` and `gather` look at one chunk of rows, and what they return adds up over chunks.
`maximise` needs only those sums.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import log
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from evoclust._arrays import Floats, Ints
from evoclust.compiling import kernel
from evoclust.neurons import NeuronOrder, Prior
from evoclust.neurons._kernels import share_out

#: A row's responsibility is dropped below this, which leaves it only its few nearest neurons.
_NEGLIGIBLE = 1e-4

#: A neuron that is responsible for less than this share of the weight has nothing to learn from.
LEAST_SHARE = 1e-12


class Gene(NamedTuple):
    """One mixture component and its share of the rows.

    Parameters
    ----------
    order : NeuronOrder
        The family of the component.
    tensor : ndarray
        Its parameters, in the order's layout.
    share : float
        Its weight in the mixture.

    Examples
    --------
    >>> from evoclust.evolution import Gene
    >>> X = np.array([[0.0], [1.0], [2.0]])
    >>> gene = Gene(ec.Ball(), ec.Ball().start(X, np.ones(3), ec.Prior.plain(X)), share=1.0)
    >>> gene.order.centre(gene.tensor)
    array([1.])
    """

    order: NeuronOrder
    tensor: Floats
    share: float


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
        return _totals(self.starts, self.rows, self.weights, values)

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

    @cached_property
    def matrix(self) -> csr_array:
        shape = len(self.counts), len(self.log_density)
        return csr_array((self.weights, self.rows, self.starts), shape)


def take(X: Floats, rows: Ints) -> Floats:
    """``X[rows]`` in Fortran order, as neurons work fastest on it."""
    return X.T.take(rows, axis=1).T


def expect(X: Floats, weights: Floats, genes: Sequence[Gene], rest: Floats) -> Responsibilities:
    """Divide each row's weight among the genes and the `rest`, a log density of all else."""
    shares, log_shares = np.empty((len(genes), len(X))), np.empty(len(genes))
    for j, (order, tensor, share) in enumerate(genes):
        shares[j], log_shares[j] = order.cost(X, tensor), log(share)
    log_density = share_out(shares, log_shares, rest)
    starts, rows, held, counts = _compress(shares, weights)
    return Responsibilities(starts, rows, held, counts, log_density)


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


@kernel
def _compress(shares: Floats, weights: Floats) -> tuple[Ints, Ints, Floats, Floats]:
    starts, counts = np.zeros(len(shares) + 1, dtype=np.int64), np.zeros(len(shares))
    size = 1
    for share in shares.ravel():
        size += int(share > _NEGLIGIBLE)
    rows, held = np.empty(size, dtype=np.int64), np.empty(size)
    size = 0
    for j in range(len(shares)):
        for i in range(len(weights)):  # no branch: an entry is overwritten unless it counts
            rows[size], held[size] = i, shares[j, i] * weights[i]
            size += int(shares[j, i] > _NEGLIGIBLE)
        starts[j + 1] = size
        for weight in held[starts[j] : size]:
            counts[j] += weight
    return starts, rows[:size], held[:size], counts


@kernel
def _totals(starts: Ints, rows: Ints, weights: Floats, values: Floats) -> Floats:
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
