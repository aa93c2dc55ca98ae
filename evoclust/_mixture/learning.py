"""Learning a whole mixture on rows in memory."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from evoclust._arrays import Floats, Ints
from evoclust._mixture.em import (
    EVERYWHERE,
    Held,
    Reach,
    Responsibilities,
    move_genes,
    share_rows,
    totals,
)
from evoclust._mixture.evidence import Evidence
from evoclust._mixture.genes import (
    FEWEST_ROWS,
    SHARE,
    USES_SHAPE,
    Gene,
    copy_line,
    price_of,
    with_shape_of,
)
from evoclust.compiling import kernel, subroutine
from evoclust.neurons import Prior
from evoclust.neurons._covariance import whiten
from evoclust.neurons._elementary import exp
from evoclust.neurons._hints import keep_small
from evoclust.neurons._kernels import SHAPE_PRICE, add_moments, unpack_prior

#: Beyond this share of the rows, an even spread is a cluster and not noise.
MOST_BACKGROUND = 0.25

#: Learning stops once a step gains fewer nats than this for each gene.
SETTLED = 0.1

#: Genes look at all rows again, and the common shape is learned, once in so many steps.
_SURVEY = 4


@dataclass(frozen=True, eq=False)
class Mixture:
    """Genes and a background, and how they explain the rows that they learned from.

    Attributes
    ----------
    background : float
        The share of rows left to noise.
    description_length : float
        Minus the log likelihood, plus the price of every gene and of their common shape.
    is_exact : bool
        False if each gene last looked only at the rows that were within its reach a step before.
    """

    genes: tuple[Gene, ...]
    background: float
    prior: Prior
    responsibilities: Responsibilities
    description_length: float
    is_exact: bool = field(default=True, kw_only=True)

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


def support(mixture: Mixture, evidence: Evidence) -> Floats:
    """The rows that each gene holds, over the fewest that it needs. Below 1 it is idle."""
    needed = [max(gene.order.fewest_rows, evidence.fewest_rows) for gene in mixture]
    return mixture.responsibilities.totals(evidence.multiplicity) / needed


def learn(
    evidence: Evidence,
    genes: Sequence[Gene],
    steps: int,
    background: float = 0.01,
    prior: Prior | None = None,
    least: int = 1,
    reach: Reach = (EVERYWHERE, EVERYWHERE),
) -> Mixture:
    """The mixture that `genes` become in at most `steps` steps.

    Idle genes are dropped as long as `least` remain. If a `reach` is given, each gene keeps to
    those rows, and none is dropped.
    """
    prior = prior or evidence.prior
    family = evidence.family([gene.order for gene in genes], prior)
    packed, least = prior.packed.copy(), len(genes) if len(reach[0]) else least
    rows = evidence.X.T, evidence.weights, evidence.multiplicity, float(evidence.fewest_rows)
    noise, shaping = (float(background), evidence.log_volume), evidence.for_common_shape
    table, held, background, length, taken = _learn(
        family.pack(genes), packed, *rows, *noise, *shaping, int(steps), int(least), *reach
    )
    if steps:
        genes, prior = family.unpack(table), with_shape_of(packed, prior)
    is_exact = taken % _SURVEY == 0
    return Mixture(
        tuple(genes), background, prior, Responsibilities(*held), length, is_exact=is_exact
    )


def price(genes: Sequence[Gene], prior: Prior) -> float:
    """Nats that it takes to state the genes."""
    return sum([order.price(tensor, prior) for order, tensor, _ in genes])


@kernel
def _learn(
    genes: Floats,
    prior: Floats,
    columns: Floats,
    weights: Floats,
    multiplicity: Floats,
    fewest_rows: float,
    background: float,
    log_volume: float,
    numbers: Floats,
    span: Floats,
    steps: int,
    least: int,
    starts: Ints,
    rows: Ints,
) -> tuple[Floats, Held, float, float, int]:
    """Changes the genes and the prior. Also returns the background, length and steps taken."""
    keep_small()
    n, length, step, reach = 0.0, np.inf, 0, (starts, rows)
    rest = np.empty(len(weights))
    for i in range(len(weights)):
        n += weights[i]
    while True:
        previous, length, total, uses_shape = length, 0.0, 0.0, False
        for j in range(len(genes)):
            total += genes[j, SHARE]
            length += price_of(genes[j], prior)
            uses_shape |= genes[j, USES_SHAPE] > 0
        for j in range(len(genes) if steps else 0):
            genes[j, SHARE] *= (1 - background) / total
        noise = math.log(background) - log_volume
        for i in range(len(rest)):
            rest[i] = noise
        held, reach = share_rows(genes, columns, weights, rest, reach[0], reach[1])
        log_density, left = held[4], 0.0
        for i in range(len(rest)):
            length -= weights[i] * log_density[i]
            left += weights[i] * exp(noise - log_density[i])
        length += prior[SHAPE_PRICE] * uses_shape
        if step == steps or abs(previous - length) < SETTLED * len(genes):
            return genes, held, background, length, step
        if step % _SURVEY == 0 and len(numbers):
            _learn_common_shape(numbers, span, held, n, prior)
        background = min(max(left / n, 0.1 / (n + 1)), MOST_BACKGROUND)
        move_genes(genes, columns, held, prior)
        work, step = totals(held[0], held[1], held[2], multiplicity), step + 1
        busy = _busy(genes, work, fewest_rows, least)
        if busy < len(genes) or step % _SURVEY == 0:
            genes, reach = genes[:busy], (starts, rows)


@subroutine(inline="always")
def _busy(genes: Floats, work: Floats, fewest_rows: float, least: int) -> int:
    """Drop the idlest genes while over `least` remain; return how many do, at the front."""
    for j in range(len(genes)):
        work[j] /= max(genes[j, FEWEST_ROWS], fewest_rows)
    count = 0
    for j in range(len(genes)):
        busier = 0
        for other in range(len(genes) if work[j] < 1 else 0):
            busier += work[other] > work[j] or (work[other] == work[j] and other < j)
        if work[j] >= 1 or busier < least:
            if count < j:
                copy_line(genes[j], genes[count])
            count += 1
    return count


@subroutine(inline="always")
def _learn_common_shape(numbers: Floats, span: Floats, held: Held, n: float, prior: Floats) -> None:
    """The pooled covariance within neurons, leaning toward its diagonal, at determinant 1."""
    (starts, rows, weights, counts, _), (floor, _, shape) = held, unpack_prior(prior)
    (d, size), K = numbers.shape, len(counts)
    within, sums, claimed, total = np.zeros((d, d)), np.zeros(d), np.zeros(size), 0.0
    for at in range(len(rows)):
        claimed[rows[at]] += weights[at]
    add_moments(numbers, size, claimed, np.empty(size), sums, within)
    for j in range(K):
        total += counts[j]
        for a in range(d):
            sums[a] = 0.0
            for at in range(np.uint64(starts[j]), np.uint64(starts[j + 1])):
                sums[a] += weights[at] * numbers[a, np.uint64(rows[at])]
            for b in range(a + 1):
                within[a, b] -= sums[a] * sums[b] / max(counts[j], 1e-9)
    # Lean by the rows that a neuron has for each column, or further if the correlations are
    # little more than the 1 / n that chance gives their squares (Schäfer and Strimmer).
    squares, chance = 0.0, d * (d - 1) / max(n - K, 1.0)
    for a in range(d):
        for b in range(a + 1):
            within[a, b] /= max(total, 1e-9)
        sums[a] = abs(within[a, a])
        for b in range(a):
            squares += 2 * within[a, b] / (sums[a] + floor[a]) * within[a, b] / (sums[b] + floor[b])
    lean = max(2 * d / (2 * d + n / K), chance / max(max(squares, chance), 1e-9))
    for a in range(d):
        for b in range(a + 1):
            independent = 0.0
            for c in range(d):
                independent += span[a, c] * sums[c] * span[b, c]
            within[a, b] = (1 - lean) * within[a, b] + lean * independent + floor[a] * (a == b)
    volume = math.exp(whiten(within, np.empty((d, d))) / d)
    for a in range(d):
        for b in range(a + 1):
            shape[a, b] = shape[b, a] = within[a, b] / volume
    prior[SHAPE_PRICE] = (1 - lean) * d * (d - 1) / 2
