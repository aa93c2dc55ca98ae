"""Learning on rows in memory, for a whole mixture or for a few of its genes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import log
from typing import NamedTuple

import numpy as np

from evoclust._arrays import Floats, Ints
from evoclust._mixture.em import Gene, Responsibilities, expect, gather, maximise, take
from evoclust._mixture.evidence import Evidence
from evoclust.compiling import kernel
from evoclust.neurons import NeuronOrder, Prior

#: Beyond this share of the rows, an even spread is a cluster and not noise.
MOST_BACKGROUND = 0.25

#: Learning stops once a step gains fewer nats than this for each gene.
_SETTLED = 0.1

#: A new or changed gene need not look at rows of which it is offered less than this share.
_FAINT = 0.003


class Change(NamedTuple):
    """What a mutation proposes: replace the genes at `positions` with `genes`.

    A mutation is called as ``f(chromosome, at, habitat, rng)``, with a `Chromosome`, the
    position of the gene to mutate, the `Habitat` and a NumPy generator. It returns a change, or
    None. It may run in several threads: change nothing in place, and draw only from ``rng``.

    Parameters
    ----------
    positions : sequence of int
        The genes to remove.
    genes : sequence of Gene
        The genes to add.

    Examples
    --------
    >>> from evoclust.evolution import Change
    >>> def drop(chromosome, at, habitat, rng):
    ...     return Change([at], []) if len(chromosome) > 1 else None
    >>> ec.MessyGA(mutations={**ec.MessyGA().rates, drop: 0.1}).rates[drop]
    0.1
    """

    positions: Sequence[int]
    genes: Sequence[Gene]


@dataclass(frozen=True, eq=False)
class Mixture:
    """Genes and a background, and how they explain the rows that they learned from.

    Attributes
    ----------
    background : float
        The share of rows left to noise.
    description_length : float
        Minus the log likelihood, plus the price of every gene and of their common shape.
    """

    genes: tuple[Gene, ...]
    background: float
    prior: Prior
    responsibilities: Responsibilities
    description_length: float

    def __len__(self) -> int:
        return len(self.genes)

    def __iter__(self) -> Iterator[Gene]:
        return iter(self.genes)

    @property
    def log_density(self) -> Floats:
        """Of each row, of shape (n,)."""
        return self.responsibilities.log_density

    @cached_property
    def claims(self) -> Floats:
        """The weight that each gene holds of each row, of shape (K, n)."""
        return self.responsibilities.matrix.toarray()

    @cached_property
    def overlap(self) -> Floats:
        """How much each two genes hold the same rows, of shape (K, K) with a zero diagonal."""
        return self.responsibilities.overlap()


def fit_gene(
    evidence: Evidence, weights: Floats, prior: Prior, orders: Iterable[NeuronOrder]
) -> Gene | None:
    """The gene of whichever order best describes the rows under these weights (n,), if any does."""
    rows = (weights > _FAINT * evidence.weights).nonzero()[0]
    if not len(rows):
        return None
    X, weights = take(evidence.X, rows), weights[rows]
    count = float(weights.sum())
    if evidence.damping is not None:
        weights *= evidence.damping[rows]
        weights *= count / weights.sum()
    genes = [
        Gene(order, tensor, count / evidence.n_rows)
        for order in orders
        if (tensor := order.start(X, weights, prior)) is not None
    ]
    if len(genes) > 1:
        return min(genes, key=lambda g: weights @ g.order.cost(X, g.tensor) + price([g], prior))
    return genes[0] if genes else None


def support(
    genes: Sequence[Gene],
    held: Responsibilities,
    evidence: Evidence,
    rows: Ints | slice = slice(None),
) -> Floats:
    """The rows that each gene holds, over the fewest that it needs. Below 1 it is idle."""
    needed = [max(gene.order.fewest_rows, evidence.fewest_rows) for gene in genes]
    return held.totals(evidence.multiplicity[rows]) / needed


def learn(
    evidence: Evidence,
    genes: Sequence[Gene],
    steps: int,
    background: float = 0.01,
    prior: Prior | None = None,
    least: int = 1,
    expect: Callable[..., Responsibilities] = expect,
) -> Mixture:
    """The mixture that `genes` become in at most `steps` steps.

    Idle genes are dropped as long as `least` remain. `expect` is the E-step.
    """
    X, weights, n = evidence.X, evidence.weights, evidence.n_rows
    prior, length = prior or evidence.prior, np.inf
    for step in range(steps + 1):
        if steps:
            scale = (1 - background) / sum(gene.share for gene in genes)
            genes = [Gene(order, tensor, share * scale) for order, tensor, share in genes]
        noise = log(background) - evidence.log_volume
        held = expect(X, weights, genes, np.full(len(X), noise))
        previous, length = length, price(genes, prior) - float(weights @ held.log_density)
        length += prior.shape_price * any(gene.order.uses_common_shape for gene in genes)
        if step == steps or abs(previous - length) < _SETTLED * len(genes):
            break
        if step % 4 == 0 and len(evidence.floor):
            prior = _with_common_shape(evidence.numbers, held)
        background = float(weights @ np.exp(noise - held.log_density)) / n
        background = min(max(background, 0.1 / (n + 1)), MOST_BACKGROUND)
        genes = maximise(genes, held.counts, gather(X, genes, held), prior)
        if (busy := support(genes, held, evidence)).min() < 1:
            kept = np.argsort(-busy, kind="stable")[: max(int((busy >= 1).sum()), least)]
            genes = [genes[j] for j in np.sort(kept)]
    return Mixture(tuple(genes), background, prior, held, length)


def try_change(
    evidence: Evidence, mixture: Mixture, change: Change, steps: int = 12
) -> tuple[float, Change]:
    """Let a change's genes learn while all others stand still; return nats gained, and them.

    Shares are left free and paid for as in a Poisson process, so that the gains of changes in
    different places add up.
    """
    prior, positions, genes = mixture.prior, change.positions, change.genes
    noise = log(mixture.background) - evidence.log_volume
    owned = mixture.responsibilities.summed(positions)
    rows, rest, start = _frozen_rest(
        evidence.weights, owned, mixture.log_density, noise, not len(positions)
    )
    X, weights = take(evidence.X, rows), evidence.weights[rows]

    def length(genes: Sequence[Gene]) -> float:
        return price(genes, prior) + prior.n_rows * sum([gene.share for gene in genes])

    start += length([mixture.genes[j] for j in positions])
    if not genes:
        return start + weights @ rest, change
    gain = -np.inf
    for step in range(steps + 1):
        held = expect(X, weights, genes, rest)
        previous, gain = gain, start - length(genes) + float(weights.dot(held.log_density))
        progress = gain - previous
        hopeless = gain + progress * (steps - step) < 0
        # A change that is sure to pay will learn the rest with the whole mixture.
        is_sure = step and gain > 1 and len(positions)
        if step == steps or not progress >= _SETTLED or hopeless or is_sure:
            break
        genes = maximise(genes, held.counts, gather(X, genes, held), prior)
    is_idle = min(support(genes, held, evidence, rows).tolist()) < 1
    return -np.inf if is_idle else gain, Change(positions, genes)


def price(genes: Sequence[Gene], prior: Prior) -> float:
    """Nats that it takes to state the genes."""
    return sum([order.price(tensor, prior) for order, tensor, _ in genes])


def _with_common_shape(evidence: Evidence, held: Responsibilities) -> Prior:
    """The pooled covariance within neurons, leaning toward its diagonal, at determinant 1."""
    X, n = evidence.X - evidence.box.mean(axis=0), evidence.n_rows
    d, sums = X.shape[1], held.matrix @ X
    within = X.T * np.bincount(held.rows, held.weights, len(X)) @ X
    within -= sums.T / np.maximum(held.counts, 1e-9) @ sums
    within /= max(held.counts.sum(), 1e-9)
    # Lean by the rows that a neuron has for each column, or further if the correlations are
    # little more than the 1 / n that chance gives their squares (Schäfer and Strimmer).
    deviations = np.sqrt(np.abs(np.diag(within)) + evidence.floor)
    correlations = (within - np.diag(np.diag(within))) / deviations / deviations[:, None]
    chance = d * (d - 1) / max(n - len(sums), 1)
    lean = max(
        2 * d / (2 * d + n / len(sums)), chance / max(np.square(correlations).sum(), chance, 1e-9)
    )
    independent = evidence.span * np.abs(np.diag(within)) @ evidence.span.T
    shape = (1 - lean) * within + lean * independent + np.diag(evidence.floor)
    sign, log_det = np.linalg.slogdet(shape)
    if sign <= 0:
        return evidence.prior
    shape = np.ascontiguousarray(shape / np.exp(log_det / d))
    return replace(evidence.prior, shape=shape, shape_price=float(1 - lean) * d * (d - 1) / 2)


@kernel
def _frozen_rest(
    weights: Floats, owned: Floats, log_density: Floats, noise: float, everywhere: bool
) -> tuple[Ints, Floats, float]:
    """The rows within reach of the genes that hold `owned` of each, or all rows.

    Also returns their log density without those genes, and their cost now, less the genes'
    weight beyond them, which no change can be credited with saving.
    """
    rows, rest = np.empty(len(weights), dtype=np.int64), np.empty(len(weights))
    size, cost = 0, 0.0
    for i in range(len(weights)):
        if everywhere or owned[i] > _FAINT * weights[i]:
            others = log(max(1 - owned[i] / weights[i], 1e-300))
            rows[size], rest[size] = i, max(log_density[i] + others, noise)
            cost -= weights[i] * log_density[i]
            size += 1
        else:
            cost -= owned[i]
    return rows[:size], rest[:size], cost
