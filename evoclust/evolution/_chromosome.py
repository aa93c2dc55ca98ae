"""Genes and chromosomes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from deap import base

from evoclust._arrays import Floats
from evoclust.neurons import NeuronOrder, Prior


class Gene(NamedTuple):
    """One neuron and its share of the rows."""

    order: NeuronOrder
    tensor: Floats
    share: float


class Change(NamedTuple):
    """What a mutation proposes: replace the genes at `positions` with `genes`."""

    positions: Sequence[int]
    genes: Sequence[Gene]


class Fitness(base.Fitness):
    """Description length in nats, to be minimised."""

    weights = (-1.0,)


@dataclass(frozen=True, eq=False)
class Chromosome:
    """Any number of genes, in no particular order, and how they explain the habitat's rows.

    Attributes
    ----------
    background : float
        The share of rows left to noise.
    claims : ndarray of shape (K, n)
        Each row's weight, divided among the genes by responsibility.
    log_density : ndarray of shape (n,)
    description_length : float
        Minus the log likelihood, plus the price of every gene and of their common shape.
    """

    genes: tuple[Gene, ...]
    background: float
    prior: Prior
    claims: Floats
    log_density: Floats
    description_length: float
    fitness: Fitness = field(default_factory=Fitness)

    def __len__(self) -> int:
        return len(self.genes)

    def __iter__(self) -> Iterator[Gene]:
        return iter(self.genes)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # DEAP copies individuals, but nothing here ever changes

    @cached_property
    def overlap(self) -> Floats:
        """How much each two genes claim the same rows, of shape (K, K) with a zero diagonal."""
        overlap = self.claims @ self.claims.T
        np.fill_diagonal(overlap, 0)
        return overlap
