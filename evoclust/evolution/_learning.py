"""Expectation-maximisation, for a whole chromosome or for a few of its genes."""

from collections.abc import Sequence
from dataclasses import replace
from math import log
from typing import NamedTuple

import numpy as np

from evoclust._arrays import Floats, Ints
from evoclust.compiling import kernel
from evoclust.evolution._chromosome import Change, Chromosome, Gene
from evoclust.evolution._habitat import Habitat
from evoclust.neurons import Ball, Prior
from evoclust.neurons._kernels import claim, share_out

#: Beyond this share of the rows, an even spread is a cluster and not noise.
MOST_BACKGROUND = 0.25

#: Learning stops once a step gains fewer nats than this for each gene.
_SETTLED = 0.1

#: A change is judged on the rows where the old genes hold at least this responsibility.
_REACH = 0.003


class _Expectation(NamedTuple):
    claims: Floats
    totals: Floats
    log_density: Floats

    @property
    def counts(self) -> Floats:
        return self.totals[:, 0]


def _expect(
    X: Floats, weights: Floats, copies: Floats, genes: Sequence[Gene], rest: Floats
) -> _Expectation:
    claims, log_shares = np.empty((len(genes), len(X))), np.empty(len(genes))
    for j, (order, tensor, share) in enumerate(genes):
        claims[j], log_shares[j] = order.cost(X, tensor), log(share)
    log_density = share_out(claims, log_shares, rest)
    return _Expectation(claims, claim(claims, weights, copies), log_density)


def _maximise(X: Floats, genes: Sequence[Gene], seen: _Expectation, prior: Prior) -> list[Gene]:
    learned = []
    for j, (count, _) in enumerate(seen.totals.tolist()):
        order, tensor, _ = genes[j]
        new = (
            order.update(order.gather(X, seen.claims[j], tensor), tensor, prior)
            if count > 0.1
            else None
        )
        learned.append(Gene(order, tensor if new is None else new, max(count, 1e-3) / prior.n_rows))
    return learned


def employment(genes: Sequence[Gene], rows: Floats) -> Floats:
    """The rows that each gene claims, over the fewest that it needs. Below 1 it is idle."""
    return rows / [gene.order.fewest_rows for gene in genes]


def _price(genes: Sequence[Gene], prior: Prior) -> float:
    return sum([order.price(tensor, prior) for order, tensor, _ in genes])


def _with_common_shape(habitat: Habitat, seen: _Expectation) -> Prior:
    """The pooled covariance within neurons, leaning toward its diagonal, at determinant 1."""
    X = habitat.X - habitat.box.mean(axis=0)
    d, sums = X.shape[1], seen.claims @ X
    within = X.T * seen.claims.sum(axis=0) @ X - sums.T / np.maximum(seen.counts, 1e-9) @ sums
    within = within / max(seen.counts.sum(), 1e-9)
    # Lean by the rows that a neuron has for each column, or further if the correlations are
    # little more than the 1 / n that chance gives their squares (Schäfer and Strimmer).
    variances = np.abs(np.diag(within)) + habitat.floor
    correlated = (
        np.square(
            (within - np.diag(np.diag(within))) / np.sqrt(variances) / np.sqrt(variances)[:, None]
        )
    ).sum()
    chance = d * (d - 1) / max(habitat.n_rows - len(sums), 1)
    lean = max(2 * d / (2 * d + habitat.n_rows / len(sums)), chance / max(correlated, chance, 1e-9))
    independent = habitat.freedom * np.abs(np.diag(within)) @ habitat.freedom.T
    shape = (1 - lean) * within + lean * independent + np.diag(habitat.floor)
    sign, log_det = np.linalg.slogdet(shape)
    if sign <= 0:
        return habitat.prior
    shape = np.ascontiguousarray(shape / np.exp(log_det / d))
    return replace(habitat.prior, shape=shape, shape_price=float(1 - lean) * d * (d - 1) / 2)


def learn(
    habitat: Habitat,
    genes: Sequence[Gene],
    steps: int,
    background: float = 0.01,
    prior: Prior | None = None,
) -> Chromosome:
    """The chromosome that `genes` become in at most `steps` steps on all the habitat's rows.

    Idle genes are dropped as long as enough remain.
    """
    X, weights, n = habitat.X, habitat.weights, habitat.n_rows
    prior, length = prior or habitat.prior, np.inf
    for step in range(steps + 1):
        if steps:
            scale = (1 - background) / sum(gene.share for gene in genes)
            genes = [Gene(order, tensor, share * scale) for order, tensor, share in genes]
        noise = np.log(background) - habitat.log_volume
        seen = _expect(X, weights, habitat.copies, genes, np.full(len(X), noise))
        previous, length = length, _price(genes, prior) - float(weights @ seen.log_density)
        if not all(isinstance(gene.order, Ball) for gene in genes):
            length += prior.shape_price
        if step == steps or abs(previous - length) < _SETTLED * len(genes):
            break
        if step % 4 == 0:
            prior = _with_common_shape(habitat, seen)
        background = float(weights @ np.exp(noise - seen.log_density)) / n
        background = min(max(background, 0.1 / (n + 1)), MOST_BACKGROUND)
        genes = _maximise(X, genes, seen, prior)
        if (busy := employment(genes, seen.totals[:, 1])).min() < 1:
            kept = np.argsort(-busy, kind="stable")[
                : max(int((busy >= 1).sum()), habitat.min_genes)
            ]
            genes = [genes[j] for j in np.sort(kept)]
    return Chromosome(tuple(genes), background, prior, seen.claims, seen.log_density, length)


def try_change(
    habitat: Habitat, chromosome: Chromosome, change: Change, steps: int = 12
) -> tuple[float, Change]:
    """Let a change's genes learn while all others stand still; return nats gained, and them.

    Shares are left free and paid for as in a Poisson process, so that the gains of changes in
    different places add up.
    """
    prior, positions, genes = chromosome.prior, change.positions, change.genes
    noise = log(chromosome.background) - habitat.log_volume
    columns, lines, start = _frozen_rest(
        habitat.X.T,
        habitat.weights,
        habitat.copies,
        chromosome.claims,
        chromosome.log_density,
        np.array(positions, dtype=np.int64),
        noise,
    )
    X, (weights, copies, rest) = columns.T, lines

    def length(genes: Sequence[Gene]) -> float:
        return _price(genes, prior) + prior.n_rows * sum([gene.share for gene in genes])

    start += length([chromosome.genes[j] for j in positions])
    if not genes:
        return start + weights @ rest, change
    gain = -np.inf
    for step in range(steps + 1):
        seen = _expect(X, weights, copies, genes, rest)
        previous, gain = gain, start - length(genes) + float(weights.dot(seen.log_density))
        progress = gain - previous
        hopeless = gain + progress * (steps - step) < 0
        if step == steps or not progress >= _SETTLED or hopeless:
            break
        genes = _maximise(X, genes, seen, prior)
    if any(
        rows < gene.order.fewest_rows
        for gene, (_, rows) in zip(genes, seen.totals.tolist(), strict=True)
    ):
        gain = -np.inf
    return gain, Change(positions, genes)


@kernel
def _frozen_rest(
    columns: Floats,
    weights: Floats,
    copies: Floats,
    claims: Floats,
    log_density: Floats,
    positions: Ints,
    noise: float,
) -> tuple[Floats, Floats, float]:
    """The rows within reach of the genes at `positions`, or all rows if there are none.

    Returns their columns; their weights, copies and log density without those genes; and their
    cost now, less the genes' claims beyond them, which no change can be credited with saving.
    """
    held, rows = np.zeros(len(weights)), np.empty(len(weights), dtype=np.int64)
    for j in positions:
        for i in range(len(held)):
            held[i] += claims[j, i]
    size, cost = 0, 0.0
    for i in range(len(held)):
        if held[i] > _REACH * weights[i] or not len(positions):
            rows[size] = i
            size += 1
        else:
            cost -= held[i]
    taken, lines = np.empty((len(columns), size)), np.empty((3, size))
    for at in range(size):
        i = rows[at]
        for a in range(len(columns)):
            taken[a, at] = columns[a, i]
        lines[0, at], lines[1, at] = weights[i], copies[i]
        lines[2, at] = max(log_density[i] + log(max(1 - held[i] / weights[i], 1e-300)), noise)
        cost -= weights[i] * log_density[i]
    return taken, lines, cost
