"""Under an angular distance only directions count, so evolution runs on the unit sphere."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from evoclust._mixture.solution import Solution
from evoclust._strategy import Problem
from evoclust.distances import Minkowski
from evoclust.neurons import Neuron, Prior
from evoclust.neurons._directional import Directional, directions
from evoclust.neurons._kernels import share_out


def in_geometry(problem: Problem) -> tuple[Problem, Callable[[Solution], Solution]]:
    """The problem to search, and the map from its solutions to those of `problem`."""
    if not problem.distance.is_angular:
        return problem, lambda solution: solution
    on_sphere, prior = directions(problem.X), Prior.plain(problem.X)

    def lift(solution: Solution) -> Solution:
        shares = solution.costs(on_sphere)
        share_out(shares, np.log(solution.weights), np.full(len(on_sphere), -np.inf))
        neurons = []
        for (inner, tensor), share in zip(solution.neurons, shares, strict=True):
            order = Directional(inner, tensor.shape)
            lifted = order.around(tensor, problem.X, (share + 1e-100) * problem.weights, prior)
            assert lifted is not None
            neurons.append(Neuron(order, lifted))
        return replace(
            solution,
            neurons=tuple(neurons),
            alternatives=tuple(map(lift, solution.alternatives)),
            replicates=tuple(map(lift, solution.replicates)),
            hall_of_fame=tuple(map(lift, solution.hall_of_fame)),
        )

    projected = replace(
        problem,
        X=on_sphere,
        distance=Minkowski(),
        orders=tuple(order.on_sphere() for order in problem.orders),
        denormalise=np.asarray,
        variables=None,  # a direction has no levels
    )
    return projected, lift
