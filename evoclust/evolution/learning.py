"""Expectation-maximisation, for a whole chromosome or for a few of its genes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evoclust.arrays import Floats
from evoclust.evolution.chromosome import Change, Chromosome, Gene
from evoclust.evolution.habitat import Habitat
from evoclust.neurons import Prior
from evoclust.neurons.kernels import claim, share_out

#: A gene that claims fewer rows than this is idle.
IDLE = 2.0

#: Beyond this share of the rows, an even spread is a cluster and not noise.
MOST_BACKGROUND = 0.25

#: Learning stops once a step gains fewer nats than this for each gene.
_SETTLED = 0.1

#: A change is judged on the rows where the old genes hold at least this responsibility.
_REACH = 0.003


class _Expectation(NamedTuple):
    claims: Floats
    counts: Floats
    log_density: Floats


def _expect(X: Floats, weights: Floats, genes: Sequence[Gene], rest: Floats) -> _Expectation:
    claims = np.empty((len(genes), len(X)))
    for row, gene in zip(claims, genes, strict=True):
        row[:] = gene.order.cost(X, gene.tensor)
    log_density = share_out(claims, np.log([gene.share for gene in genes]), rest)
    return _Expectation(claims, claim(claims, weights), log_density)


def _maximise(X: Floats, genes: Sequence[Gene], seen: _Expectation, prior: Prior) -> Iterator[Gene]:
    for (order, tensor, _), claims, count in zip(
        genes, seen.claims, seen.counts.tolist(), strict=True
    ):
        new = order.update(order.gather(X, claims, tensor), tensor, prior) if count >= 1 else None
        yield Gene(order, tensor if new is None else new, max(count, 1e-3) / prior.n_rows)


def _price(genes: Sequence[Gene], prior: Prior) -> float:
    return sum(gene.order.price(gene.tensor, prior) for gene in genes)


def _common_shape(habitat: Habitat, seen: _Expectation) -> Floats:
    """The pooled covariance within neurons, leaning toward its diagonal, at determinant 1."""
    X = habitat.X - habitat.box.mean(axis=0)
    d, sums = X.shape[1], seen.claims @ X
    within = X.T * seen.claims.sum(axis=0) @ X - sums.T / np.maximum(seen.counts, 1e-9) @ sums
    within = within / max(seen.counts.sum(), 1e-9)
    lean = 2 * d / (2 * d + habitat.n_rows / len(sums))
    shape = (1 - lean) * within + np.diag(lean * np.abs(np.diag(within)) + habitat.floor)
    sign, log_det = np.linalg.slogdet(shape)
    return np.ascontiguousarray(shape / np.exp(log_det / d)) if sign > 0 else np.eye(d)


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
        seen = _expect(X, weights, genes, np.full(len(X), noise))
        previous, length = length, _price(genes, prior) - weights @ seen.log_density
        if step == steps or abs(previous - length) < _SETTLED * len(genes):
            break
        if step % 4 == 0:
            prior = replace(prior, shape=_common_shape(habitat, seen))
        background = weights @ np.exp(noise - seen.log_density) / n
        background = min(max(background, 0.1 / (n + 1)), MOST_BACKGROUND)
        genes = list(_maximise(X, genes, seen, prior))
        busiest = np.argsort(-seen.counts, kind="stable")
        n_kept = max(int((seen.counts >= IDLE).sum()), habitat.min_genes)
        genes = [genes[j] for j in np.sort(busiest[:n_kept])]
    return Chromosome(tuple(genes), background, prior, seen.claims, seen.log_density, length)


def try_change(
    habitat: Habitat, chromosome: Chromosome, change: Change, steps: int = 12
) -> tuple[float, Change]:
    """Let a change's genes learn while all others stand still; return nats gained, and them.

    Shares are left free and paid for as in a Poisson process, so that the gains of changes in
    different places add up.
    """
    prior, positions, genes = chromosome.prior, list(change.positions), change.genes
    old = [chromosome.genes[j] for j in positions]
    held = chromosome.claims[positions].sum(axis=0) / habitat.weights
    rows = np.flatnonzero(held > _REACH) if old else np.arange(len(held))
    X, weights, before = habitat.take(rows), habitat.weights[rows], chromosome.log_density[rows]
    noise = np.log(chromosome.background) - habitat.log_volume
    rest = np.maximum(before + np.log(np.maximum(1 - held[rows], 1e-300)), noise)

    def length(genes: Sequence[Gene], log_density: Floats) -> float:
        shares = sum(gene.share for gene in genes)
        return _price(genes, prior) + prior.n_rows * shares - weights @ log_density

    # Beyond the rows looked at, the old genes' claims are as much a loss as their shares.
    start = length(old, before) - habitat.weights @ held + weights @ held[rows]
    if not genes:
        return start - length([], rest), change
    gain = -np.inf
    for step in range(steps + 1):
        seen = _expect(X, weights, genes, rest)
        previous, gain = gain, start - length(genes, seen.log_density)
        progress = gain - previous
        hopeless = gain + progress * (steps - step) < 0
        if step == steps or progress < _SETTLED or hopeless:
            break
        genes = list(_maximise(X, genes, seen, prior))
    return gain, Change(positions, genes)
