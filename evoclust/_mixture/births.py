"""New genes for weighted sets of rows."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from evoclust._arrays import Bools, Floats, Ints
from evoclust._mixture.evidence import Evidence
from evoclust._mixture.genes import (
    SHARE,
    Family,
    Gene,
    columns_at,
    copy_line,
    cost_under,
    price_of,
    refit,
)
from evoclust.compiling import kernel
from evoclust.neurons import NeuronOrder, Prior
from evoclust.neurons._hints import keep_small

#: A new or changed gene need not look at rows of which it is offered less than this share.
FAINT = 0.003


class Claims(NamedTuple):
    """The rows that each of some genes is to describe, and its weight on each."""

    starts: Ints
    rows: Ints
    weights: Floats

    @classmethod
    def of(cls, claims: Sequence[Floats]) -> Self:
        """From a weight for every row, for each gene."""
        table = np.asarray(claims, dtype=np.float64)
        genes, rows = table.nonzero()
        return cls(genes.searchsorted(np.arange(len(table) + 1)), rows.copy(), table[genes, rows])

    @classmethod
    def of_labels(cls, labels: Ints, weights: Floats) -> Self:
        """A gene for each label that occurs, from 0 up."""
        rows = labels.argsort(kind="stable")[np.count_nonzero(labels < 0) :]
        starts = np.flatnonzero(np.diff(labels[rows], prepend=-1, append=-1))
        return cls(starts if len(rows) else np.zeros(1, np.int64), rows, weights[rows])


def fit_genes(
    evidence: Evidence, claims: Claims, prior: Prior, orders: Iterable[NeuronOrder]
) -> list[Gene | None]:
    """For each claim, the gene of whichever order best describes its rows, if any does."""
    family = evidence.family(orders, prior)
    allowed = np.ones((len(claims.starts) - 1, len(family.orders)), dtype=bool)
    table = births(evidence, family, claims, allowed, prior)
    genes = iter(family.unpack(table[is_born := table[:, SHARE] > 0]))
    return [next(genes) if each else None for each in is_born]


def fit_gene(
    evidence: Evidence, weights: Floats, prior: Prior, orders: Iterable[NeuronOrder]
) -> Gene | None:
    """`fit_genes` for one claim, given as a weight for every row."""
    if np.shape(weights) != evidence.weights.shape:
        raise ValueError(
            f"claims must have a weight for each of {len(evidence.X)} rows, "
            f"not the shape {np.shape(weights)}"
        )
    return fit_genes(evidence, Claims.of([weights]), prior, orders)[0]


def births(
    evidence: Evidence, family: Family, claims: Claims, allowed: Bools, prior: Prior
) -> Floats:
    """A table of genes, each of one of its `allowed` orders, or with a share of 0 if none suits."""
    rows = evidence.X.T, evidence.weights, evidence.damped_weights, evidence.n_rows
    return _births(family.blanks, allowed, *claims, *rows, prior.packed)


@kernel
def _births(
    blanks: Floats,
    allowed: Bools,
    starts: Ints,
    rows: Ints,
    claims: Floats,
    columns: Floats,
    weights: Floats,
    damped_weights: Floats,
    n_rows: float,
    prior: Floats,
) -> Floats:
    keep_small()
    genes, rival = np.zeros((len(allowed), blanks.shape[1])), np.empty(blanks.shape[1])
    for j in range(len(genes)):
        room = starts[j + 1] - starts[j]
        own, held = np.empty(room, dtype=np.int64), np.empty(room)
        size, count, damped = 0, 0.0, 0.0
        for at in range(starts[j], starts[j + 1]):
            i = rows[at]
            if claims[at] > FAINT * weights[i]:
                own[size], held[size] = i, claims[at] * damped_weights[i] / weights[i]
                size, count, damped = size + 1, count + claims[at], damped + held[size]
        for at in range(size):
            held[at] *= count / damped
        X, least, n_rivals = columns_at(columns, own[:size]), np.inf, 0
        for order in range(len(blanks)):
            n_rivals += allowed[j, order]
        for order in range(len(blanks) if size else 0):
            copy_line(blanks[order], rival)
            if allowed[j, order] and refit(rival, X, held[:size], prior, np.int64(1)):
                length, rival[SHARE] = price_of(rival, prior), count / n_rows
                if n_rivals > 1:
                    cost = cost_under(rival, X)
                    for at in range(size):
                        length += held[at] * cost[at]
                if length < least or not genes[j, SHARE]:
                    least = length
                    copy_line(rival, genes[j])
    return genes
