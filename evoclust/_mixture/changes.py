"""Changes to a few genes of a mixture, and what they gain on the rows that they touch."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple, Self

import numpy as np

from evoclust._arrays import Floats, Ints
from evoclust._mixture.births import FAINT
from evoclust._mixture.em import Held, move_genes, share_rows
from evoclust._mixture.evidence import Evidence
from evoclust._mixture.genes import FEWEST_ROWS, SHARE, Family, Gene, columns_at, price_of
from evoclust._mixture.learning import SETTLED, Mixture
from evoclust.compiling import kernel, subroutine
from evoclust.neurons._elementary import log
from evoclust.neurons._kernels import N_ROWS

#: The most learning steps of a change's genes.
_STEPS = 12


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


class Changes(NamedTuple):
    """Change t replaces the genes at ``positions[spans[t]:spans[t + 1]]``.

    Their successors are ``genes[firsts[t]:firsts[t + 1]]``, of a family's table. A change is void
    if one of those has no share.
    """

    spans: Ints
    positions: Ints
    firsts: Ints
    genes: Floats

    @classmethod
    def of(cls, changes: Sequence[Change], family: Family, n_genes: int) -> Self:
        for positions, _ in changes:
            if len(set(positions) & set(range(n_genes))) != len(positions):
                raise ValueError(
                    f"a change's positions must be distinct, and from 0 to {n_genes - 1}, "
                    f"not {list(positions)}"
                )
        spans, firsts = (
            np.array([0, *accumulate(len(change[part]) for change in changes)]) for part in (0, 1)
        )
        gone = np.array([at for change in changes for at in change.positions], dtype=np.int64)
        return cls(spans, gone, firsts, family.pack([g for c in changes for g in c.genes]))

    def followed_by(self, others: Changes) -> Changes:
        return Changes(
            np.r_[self.spans, others.spans[1:] + self.spans[-1]],
            np.r_[self.positions[: self.spans[-1]], others.positions],
            np.r_[self.firsts, others.firsts[1:] + self.firsts[-1]],
            np.vstack([self.genes, others.genes]),
        )

    def together(self, chosen: Sequence[int], family: Family) -> Change:
        """Some of the changes as one."""
        spans, firsts = self.spans.tolist(), self.firsts.tolist()
        gone = [at for t in chosen for at in range(spans[t], spans[t + 1])]
        new = [at for t in chosen for at in range(firsts[t], firsts[t + 1])]
        return Change(self.positions[gone].tolist(), family.unpack(self.genes[new]))


def try_changes(evidence: Evidence, mixture: Mixture, table: Floats, changes: Changes) -> Floats:
    """Let each change's genes learn in place while all others stand still; return nats gained.

    `table` has the mixture's genes. Shares are left free and paid for as in a Poisson process,
    so that the gains of changes in different places add up. A void or idle one gains -inf.
    """
    rows = evidence.X.T, evidence.weights, evidence.multiplicity, float(evidence.fewest_rows)
    noise, held = math.log(mixture.background) - evidence.log_volume, mixture.responsibilities
    return _try_changes(table, held.arrays, mixture.prior.packed, noise, *rows, *changes)


def try_change(evidence: Evidence, mixture: Mixture, change: Change) -> tuple[float, Change]:
    """`try_changes` for one: its gain, and the change as it has learned."""
    orders = (gene.order for gene in (*mixture, *change.genes))
    family = evidence.family(orders, mixture.prior)
    changes = Changes.of([change], family, len(mixture))
    gain = try_changes(evidence, mixture, family.pack(mixture.genes), changes)[0]
    return gain, changes.together([0], family)


@subroutine(_nrt=False)
def rows_of(held: Held, positions: Ints, owned: Floats, rows: Ints, claims: Floats) -> int:
    """Write the rows of some genes, and the weight that they hold of each; return how many.

    `owned` is a zero for every row, and is left so.
    """
    size = 0
    for j in positions:
        for at in range(np.uint64(held[0][j]), np.uint64(held[0][j + 1])):
            i = np.uint64(held[1][at])
            if not owned[i]:
                rows[size] = i
                size += held[2][at] > 0
            owned[i] += held[2][at]
    for at in range(size):
        claims[at], owned[np.uint64(rows[at])] = owned[np.uint64(rows[at])], 0.0
    return size


@kernel
def _try_changes(
    table: Floats,
    held: Held,
    prior: Floats,
    noise: float,
    columns: Floats,
    weights: Floats,
    multiplicity: Floats,
    fewest_rows: float,
    spans: Ints,
    positions: Ints,
    firsts: Ints,
    successors: Floats,
) -> Floats:
    n, log_density, gains = len(weights), held[4], np.empty(len(spans) - 1)
    owned, rows, claims = np.zeros(n), np.empty(n, dtype=np.int64), np.empty(n)
    own, rest = np.empty(n), np.empty(n)
    for t in range(len(gains)):
        gone, genes = positions[spans[t] : spans[t + 1]], successors[firsts[t] : firsts[t + 1]]
        gains[t], start, is_void = -np.inf, 0.0, False
        for j in range(len(genes)):
            is_void |= not genes[j, SHARE] > 0
        if is_void:
            continue
        for j in gone:
            start += price_of(table[j], prior) + prior[N_ROWS] * table[j, SHARE]

        # The rows within reach, or all for a change that only adds. No change can be credited
        # with saving the weight that the old genes have beyond them.
        size = 0
        for at in range(rows_of(held, gone, owned, rows, claims) if len(gone) else n):
            i, claim = (rows[at], claims[at]) if len(gone) else (at, 0.0)
            if claim > FAINT * weights[i] or not len(gone):
                rows[size], own[size], claims[size] = i, weights[i], claim
                rest[size] = log_density[i]
                start -= weights[i] * log_density[i]
                size += 1
            else:
                start -= claim
        for at in range(size):  # the log density without the old genes
            others = 1 - claims[at] / own[at]
            alone = rest[at] + log(others if others > 1e-300 else 1e-300)
            rest[at] = alone if alone > noise else noise

        X, gain, reach = columns_at(columns, rows[:size]), -np.inf, (rows[:0], rows[:0])
        for step in range(_STEPS + 1):
            local = share_rows(genes, X, own[:size], rest[:size], reach[0], reach[1])[0]
            previous, gain = gain, start
            for j in range(len(genes)):
                gain -= price_of(genes[j], prior) + prior[N_ROWS] * genes[j, SHARE]
            for at in range(size):
                gain += own[at] * local[4][at]
            progress = gain - previous
            is_hopeless = gain + progress * (_STEPS - step) < 0
            # A change that is sure to pay will learn the rest with the whole mixture.
            is_sure = step > 0 and gain > 1 and len(gone) > 0
            if step == _STEPS or not progress >= SETTLED or is_hopeless or is_sure:
                gains[t] = gain
                for j in range(len(genes)):
                    work = 0.0
                    for at in range(local[0][j], local[0][j + 1]):
                        work += local[2][at] * multiplicity[rows[local[1][at]]]
                    if work < max(genes[j, FEWEST_ROWS], fewest_rows):
                        gains[t] = -np.inf
                break
            move_genes(genes, X, local, prior)
    return gains
