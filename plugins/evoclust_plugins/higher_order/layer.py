"""A layer of competing tensors, and the batch pass that `HON` and `EHON` share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp

import evoclust as ec
from evoclust_plugins.higher_order.kernels import GAIN
from evoclust_plugins.higher_order.tensor import CovarianceTensor, centre_and_spread
from evoclust_plugins.kmeans.strategy import KMeans
from evoclust_plugins.prototypes import read_only

#: A neuron of tied rows is taken to be this wide, as a share of the spread of all rows.
_LEAST_SPREAD = 1e-4


class Gene(NamedTuple):
    """A neuron, as (order, tensor), and its cost of each row if that is known."""

    order: CovarianceTensor
    tensor: np.ndarray
    costs: np.ndarray | None = None

    @property
    def neuron(self) -> ec.Neuron:
        return ec.Neuron(self.order, self.tensor)


class Layer(NamedTuple):
    """Neurons, and for each row its winner and the cost of that."""

    genes: tuple[Gene, ...]
    winners: np.ndarray
    costs: np.ndarray

    @property
    def has_idle_neuron(self) -> bool:
        return not np.bincount(self.winners, minlength=len(self.genes)).all()


@dataclass(frozen=True)
class Trainer:
    """Fits layers to the rows of one problem, under one rule."""

    problem: ec.Problem
    rule: str

    @cached_property
    def X(self) -> np.ndarray:
        return read_only(self.problem.X)

    @cached_property
    def least_unit(self) -> float:
        return _LEAST_SPREAD * (centre_and_spread(self.X, self.problem.weights)[1] or 1.0)

    def first_winners(self, init: str, n_init: int) -> np.ndarray:
        """Labels to start from, none of them unused: from K-means, or at random as printed."""
        if init == "kmeans":
            return KMeans(n_init=n_init).search(self.problem).assign(self.X)
        assert self.problem.n_clusters is not None
        return self.problem.rng.permutation(len(self.X)) % self.problem.n_clusters

    def gene(self, order: CovarianceTensor, members: np.ndarray) -> Gene:
        rows, weights = self.X[members], self.problem.weights[members]
        return Gene(order, order.of_rows(rows, weights, self.least_unit))

    def compete(self, genes: Sequence[Gene]) -> Layer:
        """Equation 14: give each row to the neuron that costs it least."""
        winners, lowest = np.zeros(len(self.X), np.int64), np.full(len(self.X), np.inf)
        for j, (order, tensor, known) in enumerate(genes):
            costs = order.cost(self.X, tensor) if known is None else known
            winners[costs < lowest] = j
            np.minimum(lowest, costs, out=lowest)
        return Layer(tuple(genes), winners, lowest)

    def begin(self, orders: Sequence[CovarianceTensor], winners: np.ndarray) -> Layer:
        genes = [self.gene(order, winners == j) for j, order in enumerate(orders)]
        return self.revive(self.compete(genes))

    def refit(self, layer: Layer) -> Layer:
        """One batch pass: each neuron becomes the tensor of the rows that it wins."""
        genes = [
            self.gene(gene.order, members) if (members := layer.winners == j).any() else gene
            for j, gene in enumerate(layer.genes)
        ]
        return self.revive(self.compete(genes))

    def revive(self, layer: Layer) -> Layer:
        """Move idle neurons to the costliest rows. The printed rule leaves them idle."""
        for _ in range(2 * len(layer.genes)):
            if self.rule == "printed" or not layer.has_idle_neuron:
                break
            genes = list(layer.genes)
            idle = np.bincount(layer.winners, minlength=len(genes)).argmin()
            costliest = np.arange(len(self.X)) == layer.costs.argmax()
            genes[idle] = self.gene(genes[idle].order, costliest)
            layer = self.compete(genes)
        return layer

    def total(self, layer: Layer, factors: np.ndarray | float = 1.0) -> float:
        """Equation 16; under the printed rule its logarithm, as the costs are."""
        if self.rule == "printed":
            return float(logsumexp(layer.costs, b=self.problem.weights))
        return float(self.problem.weights @ (layer.costs * factors))

    def solution(self, layer: Layer, **fields: Any) -> ec.Solution:
        """The neurons that win rows, each a cluster."""
        counts = np.bincount(layer.winners, self.problem.weights, len(layer.genes))
        genes = [gene for gene, count in zip(layer.genes, counts, strict=True) if count]
        if self.rule == "repaired":
            # Costs become those of Gaussians of one volume, so that probabilities mean something.
            variance = self.total(layer) / counts.sum() / self.X.shape[1]
            genes = [_with_gain(gene, 0.5 / max(variance, self.least_unit**2)) for gene in genes]
        neurons = tuple(gene.neuron for gene in genes)
        shares = counts[counts > 0] / counts.sum()
        fields.setdefault("fitness", self.total(layer))
        return ec.Solution(neurons, shares, np.arange(len(neurons)), "cost", **fields)


def _with_gain(gene: Gene, gain: float) -> Gene:
    tensor = gene.tensor.copy()
    tensor[GAIN] = gain
    return Gene(gene.order, tensor)
