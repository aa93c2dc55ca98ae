"""Evolutionary higher-order neurons: each cluster evolves its own order."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import ClassVar, Self

import numpy as np

import evoclust as ec
from evoclust_plugins.higher_order.evolving import Evolving
from evoclust_plugins.higher_order.layer import Gene, Layer, Trainer
from evoclust_plugins.higher_order.tensor import CovarianceTensor

#: Floats of genes kept for reuse: 64 MB.
_MEMORY = 2**23


@dataclass(frozen=True)
class _Remembering(Trainer):
    """Most children settle on clusters that the population has met, so their genes are kept."""

    genes: dict[tuple[int, bytes], Gene] = field(default_factory=dict)

    def gene(self, order: CovarianceTensor, members: np.ndarray) -> Gene:
        key = order.order, members.tobytes()
        if (gene := self.genes.pop(key, None)) is None:
            gene = super().gene(order, members)
            gene = gene._replace(costs=order.cost(self.X, gene.tensor))
            while len(self.genes) > _MEMORY // (gene.tensor.size + len(self.X)):
                del self.genes[next(iter(self.genes))]
        self.genes[key] = gene  # last, as the one used most lately
        return gene


class EHON(Evolving):
    """The eHON of Ramanathan and Guan: a `CovarianceTensor` for each cluster. Name: "ehon".

    Tensors and their orders evolve by mutation alone. The orders are the estimator's ``orders``,
    which must be numbers. It takes only the Euclidean distance, and searches at most 2,000 rows.

    Parameters
    ----------
    rule : {"repaired", "printed"}, default="repaired"
        See `CovarianceTensor`. The repaired rule also charges each neuron for its parameters,
        since a higher order otherwise always fits better.
    population : int, default=20
        Chromosomes in each generation.
    generations : int, default=100
        The most that are run.
    patience : int, default=10
        Generations without progress after which the search stops.
    init : {"kmeans", "random"}, default="kmeans"
        The first assignment of rows to neurons. The paper's is random.
    passes : int, default=3
        The most batch passes that each new chromosome gets. The paper has none.
    tensor_mutation : float, default=0.2
        The chance, for each gene, that an element of its tensor changes.
    order_mutation : float, default=0.1
        The chance that its order does.

    Examples
    --------
    >>> from evoclust_plugins import EHON
    >>> from sklearn.datasets import make_blobs
    >>> X, y = make_blobs(random_state=42)
    >>> ec.misassigned(y, ec.EvoClust(3, EHON(generations=3), random_state=0).fit_predict(X))
    0
    """

    uses: ClassVar[frozenset[str]] = frozenset({"orders"})
    max_rows: ClassVar[int | None] = 2000

    init: str = "kmeans"
    passes: int = 3
    tensor_mutation: float = 0.2
    order_mutation: float = 0.1

    def check(self) -> None:
        super().check()
        self.require_choice("init", "kmeans", "random")
        self.require("passes", 0, whole=True)
        self.require("tensor_mutation", 0, 1)
        self.require("order_mutation", 0, 1)

    def scouting(self) -> Self:
        return replace(
            self, population=min(self.population, 6), generations=min(self.generations, 3)
        )

    def search(self, problem: ec.Problem) -> ec.Solution:
        trainer, rng, orders = _Remembering(problem, self.rule), problem.rng, self._orders(problem)

        def choices(members: np.ndarray) -> list[CovarianceTensor]:
            if self.rule == "printed":
                return orders
            d, count = trainer.X.shape[1], int(members.sum())
            return [order for order in orders if _can_learn(order, count, d)] or orders[:1]

        def create() -> Layer:
            winners = trainer.first_winners(self.init, 1)
            options = [choices(winners == j) for j in range(winners.max() + 1)]
            drawn = [option[rng.integers(len(option))] for option in options]
            return self._settle(trainer, trainer.begin(drawn, winners))

        def breed(parent: Layer, _: Layer) -> Layer:
            genes = list(parent.genes)
            for j, gene in enumerate(parent.genes):
                if rng.random() < self.order_mutation:
                    members = parent.winners == j
                    others = [order for order in choices(members) if order is not gene.order]
                    if others and members.any():
                        genes[j] = trainer.gene(others[rng.integers(len(others))], members)
                if rng.random() < self.tensor_mutation:
                    genes[j] = mutate_tensor(genes[j], rng)
            if all(new is old for new, old in zip(genes, parent.genes, strict=True)):
                return parent
            return self._settle(trainer, trainer.revive(trainer.compete(genes)))

        fitnesses = partial(map, partial(fitness, trainer))
        best, history = self.evolve(problem, create, breed, fitnesses)
        return trainer.solution(best, fitness=fitness(trainer, best), history=history)

    def _orders(self, problem: ec.Problem) -> list[CovarianceTensor]:
        """The orders to draw from, lowest first."""
        numbers = set()
        for given in problem.orders or (ec.Ball(), ec.Ellipsoid(), ec.Curve()):
            distance = getattr(given, "distance", None)
            is_plain = type(given) in (ec.Ball, ec.Ellipsoid, ec.Curve)
            if not is_plain or (distance is not None and not distance.is_euclidean):
                raise ValueError(f"EHON takes numbers as orders, not {given!r}")
            numbers.add(int(given.label))
        n, d = problem.X.shape
        orders = [CovarianceTensor(number, self.rule) for number in sorted(numbers)]
        for order in orders:
            order.check()
            if self.rule == "printed" or order is orders[0] or _can_learn(order, n, d):
                order.monomials(d)  # refuses a tensor that is too large, before any work
        return orders

    def _settle(self, trainer: Trainer, layer: Layer) -> Layer:
        for done in range(self.passes):
            before, layer = layer.winners, trainer.refit(layer)
            if done and np.array_equal(before, layer.winners):
                break
        return layer


def _can_learn(order: CovarianceTensor, n: int, d: int) -> bool:
    """With as many terms as rows, or parameters as cells, a tensor only learns them by heart."""
    return order.n_terms(d) < n and order.n_parameters(d) < n * d


def mutate_tensor(gene: Gene, rng: np.random.Generator) -> Gene:
    """Move a random element of Z by about its own size, and keep Z a matrix of moments."""
    order, tensor, _ = gene
    matrix = order.matrix(tensor)
    # A sphere is only its centre, which is the first row.
    i, j = rng.integers(len(matrix)) * (order.order > 1), rng.integers(1, len(matrix))
    sizes = np.sqrt(np.where(matrix.diagonal() > 0, matrix.diagonal(), matrix[0, 0]))
    scaled = matrix / np.outer(sizes, sizes)
    scaled[i, j] = scaled[j, i] = scaled[i, j] + rng.standard_normal()
    values, vectors = np.linalg.eigh(scaled)
    scaled = (vectors * np.abs(values)) @ vectors.T
    return Gene(order, order.build(tensor, scaled * np.outer(sizes, sizes)))


def fitness(trainer: Trainer, layer: Layer) -> float:
    """Equation 16. The repaired rule raises each neuron's part by the price of its parameters.

    A Gaussian's n rows take n d ln(variance) / 2 nats, and its p parameters p ln(n) / 2, which
    is as if the variance were n ** (p / (n d)) times larger.
    """
    if trainer.rule == "printed":
        return trainer.total(layer)
    if layer.has_idle_neuron:
        return np.inf
    d = trainer.X.shape[1]
    counts = np.bincount(layer.winners, trainer.problem.weights) + 1
    parameters = np.array([gene.order.n_parameters(d) for gene in layer.genes])
    exponents = np.minimum(np.log(counts) * parameters / (counts * d), 100)
    return trainer.total(layer, np.exp(exponents)[layer.winners])
