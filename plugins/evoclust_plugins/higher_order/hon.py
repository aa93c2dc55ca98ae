"""Higher-order neurons of one fixed order, trained online or in batches."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

import evoclust as ec
from evoclust_plugins.higher_order import kernels
from evoclust_plugins.higher_order.layer import Gene, Layer, Trainer
from evoclust_plugins.higher_order.tensor import MAX_ORDER, CovarianceTensor

#: K-means starts, of which the best is kept. Higher orders seldom leave a poor one.
_STARTS = 10


class HON(ec.Strategy):
    """The higher-order neurons of Lipson and Siegelmann, after Ramanathan and Guan. Name: "hon".

    Each cluster is a `CovarianceTensor`, and they compete for rows. It takes only the Euclidean
    distance, and has `EvoClust.partial_fit`.

    Parameters
    ----------
    order : int, default=2
        Of every neuron: 1 for spheres, 2 for ellipsoids, 3 and more for curved shapes.
    mode : {"online", "batch"}, default="online"
        Add each row to its winner as it comes, or refit every neuron after each pass.
    rule : {"repaired", "printed"}, default="repaired"
        See `CovarianceTensor`. The printed rule leaves neurons idle, and so finds fewer
        clusters than were asked for.
    init : {"kmeans", "random"}, default="kmeans"
        The first assignment of rows to neurons. The paper's is random.
    epochs : int, default=30
        Passes over the rows. Batch training stops sooner once no row changes hands.
    rate : float, default=1.0
        Online, the weight with which a row is added to its winner.

    Examples
    --------
    >>> from evoclust_plugins import HON
    >>> from sklearn.datasets import make_blobs
    >>> X, y = make_blobs(random_state=42)
    >>> ec.misassigned(y, ec.EvoClust(3, HON(order=2), random_state=0).fit_predict(X))
    0
    """

    needs_k: ClassVar[bool] = True
    online: ClassVar[bool] = True

    order: int = 2
    mode: str = "online"
    rule: str = "repaired"
    init: str = "kmeans"
    epochs: int = 30
    rate: float = 1.0

    def check(self) -> None:
        self.require("order", 1, MAX_ORDER, whole=True)
        self.require("epochs", 1, whole=True)
        self.require("rate", 1e-9, 1e3)
        self.require_choice("mode", "online", "batch")
        self.require_choice("rule", "repaired", "printed")
        self.require_choice("init", "kmeans", "random")
        if self.mode == "batch" and self.rate != 1:
            raise ValueError("HON: batch training has no rate; leave it out or use mode='online'")

    def search(self, problem: ec.Problem) -> ec.Solution:
        order, trainer = CovarianceTensor(self.order, self.rule), Trainer(problem, self.rule)
        order.monomials(problem.X.shape[1])  # refuses a tensor that is too large, before any work
        winners = trainer.first_winners(self.init, _STARTS)
        layer = trainer.begin([order] * (winners.max() + 1), winners)
        history = []
        for epoch in range(self.epochs):
            before = layer.winners
            if self.mode == "batch":
                layer = trainer.refit(layer)
            else:
                layer = trainer.revive(self._epoch(trainer, layer.genes))
            history.append({"generation": epoch, "best_fitness": trainer.total(layer)})
            problem.report(history[-1])
            if self.mode == "batch" and np.array_equal(before, layer.winners):
                break
        return trainer.solution(layer, history=tuple(history))

    def resume(self, problem: ec.Problem, solution: ec.Solution) -> ec.Solution:
        """Show each row of a further batch once."""
        order = CovarianceTensor(self.order, self.rule)
        if self.mode == "batch":
            raise ValueError("HON: partial_fit needs mode='online'")
        if any(neuron.order.get_params() != order.get_params() for neuron in solution.neurons):
            raise ValueError("HON: order and rule cannot change between calls of partial_fit")
        genes = tuple(Gene(order, tensor) for _, tensor in solution.neurons)
        genes = self._epoch(Trainer(problem, self.rule), genes).genes
        counts = np.array([order.matrix(gene.tensor)[0, 0] for gene in genes])
        neurons = tuple(gene.neuron for gene in genes)
        return replace(solution, neurons=neurons, weights=counts / counts.sum(), fitness=np.nan)

    def _epoch(self, trainer: Trainer, genes: tuple[Gene, ...]) -> Layer:
        X, order = trainer.X, genes[0].order
        tensors = np.array([gene.tensor for gene in genes])
        visits = trainer.problem.rng.permutation(len(X))
        rates = self.rate * trainer.problem.weights
        kernels.compete(X, rates, visits, tensors, order.monomials(X.shape[1]).terms, order.form)
        # Inverting afresh clears the rounding that the updates have gathered.
        return trainer.compete([Gene(order, order.build(t, order.matrix(t))) for t in tensors])
