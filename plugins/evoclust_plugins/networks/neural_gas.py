"""Martinetz, Berkovich and Schulten's neural gas."""

from typing import Any, ClassVar

import numpy as np

import evoclust as ec
from evoclust_plugins import prototypes
from evoclust_plugins.networks import loops
from evoclust_plugins.networks.training import (
    History,
    Network,
    Tally,
    require_positive,
    require_room,
    schedule,
)
from evoclust_plugins.prototypes import Floats, Ints


class NeuralGas(Network):
    """A node for each cluster; a row pulls the nearest ones, by rank. Name: "neural_gas".

    The node of rank r, from 0, moves the share ``rate * exp(-r / radius)`` of the way. It makes one
    run, so like a single start of K-means it can leave one node between two clusters. Nodes that
    end idle move to the worst-served rows. Later batches are learned once, at the final values.

    It has `EvoClust.partial_fit`, and at most 4,096 nodes. They move along straight lines whatever
    the distance, which only picks the winners. In ``solution_``, ``counts`` is the weight that each
    node has won, and ``quantisation_error`` the mean distance of a row from its nearest node, in
    normalised space; both are over all batches.

    Parameters
    ----------
    steps : int, default=40_000
        The number of rows presented, drawn at random by weight.
    rate : float, default=0.5
        The winner's pull at first. It decays exponentially.
    final_rate : float, default=0.005
        That at the end.
    radius : float, default=10.0
        The range of the pull in ranks, which decays likewise.
    final_radius : float, default=0.01
        That at the end.
    init : {"random", "k-means++"} or array of shape (n_clusters, d), default="random"
        An array is in the user's units.

    References
    ----------
    Martinetz, Berkovich and Schulten, *Neural-gas network for vector quantization and its
    application to time-series prediction*, for the method and the defaults.

    Examples
    --------
    >>> from evoclust_plugins import NeuralGas
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(random_state=42)
    >>> np.bincount(ec.EvoClust(3, NeuralGas(steps=5000), random_state=0).fit_predict(X))
    array([34, 33, 33])
    """

    needs_k: ClassVar[bool] = True

    steps: int = 40_000
    rate: float = 0.5
    final_rate: float = 0.005
    radius: float = 10.0
    final_radius: float = 0.01
    init: Any = "random"

    def check(self) -> None:
        self.require("steps", 1, whole=True)
        for setting in ("rate", "final_rate"):
            self.require(setting, 0, 1)
        for setting in ("radius", "final_radius"):
            self.require(setting, 0)
        require_positive(self, "rate", "final_rate", "radius", "final_radius")
        prototypes.require_init(self, ("random", "k-means++"))

    @property
    def keeps_numbers(self) -> bool:
        return not isinstance(self.init, str)

    def cluster_limits(self) -> tuple[int, int | None]:
        return prototypes.counts_allowed(self.init)

    def search(self, problem: ec.Problem) -> ec.Solution:
        k = problem.n_clusters
        assert k is not None
        require_room(self, k, k)
        nodes, history = self._anneal(problem, prototypes.start(self, problem, k), None)
        return Tally.of(problem, nodes, k).solution(None, history)

    def resume(self, problem: ec.Problem, solution: ec.Solution) -> ec.Solution:
        nodes, history = self._anneal(problem, solution.centres, solution)
        tally = Tally.of(problem, nodes, 1).after(solution, np.arange(len(nodes)))
        return tally.solution(solution.clusters, history)

    def _anneal(
        self, problem: ec.Problem, start: Floats, earlier: ec.Solution | None
    ) -> tuple[Floats, History]:
        X, nodes = prototypes.read_only(problem.X), start.T.copy()

        def stage(rows: Ints, times: Ints) -> float:
            rates = schedule(self.rate, self.final_rate, times / self.steps, "exponential")
            radii = schedule(self.radius, self.final_radius, times / self.steps, "exponential")
            return problem.distance.run(loops.neural_gas, X, rows, nodes, rates, radii)

        history = self._train(problem, self.steps, earlier, stage)
        return nodes.T, history
