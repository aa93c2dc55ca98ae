"""Checks on what a strategy returns, so that a fault is blamed on it and not on the engine."""

from dataclasses import replace

import numpy as np

from evoclust._mixture.solution import Solution
from evoclust._strategy import Problem, Strategy
from evoclust.distances import Distance
from evoclust.neurons import Neuron, NeuronOrder


def vetted(solution: object, strategy: Strategy, problem: Problem, method: str) -> Solution:
    """The solution with arrays of the usual types, or an error that names the strategy."""
    who = f"{type(strategy).__name__}.{method} returned"
    solution = sound(solution, problem.X.shape[1], who)
    for setting in ("n_clusters", "max_clusters"):
        limit = getattr(problem, setting)
        if limit is not None and solution.n_clusters > limit:
            raise ValueError(f"{who} {solution.n_clusters} clusters, but {setting}={limit}")
    for other in (*solution.alternatives, *solution.hall_of_fame):
        if not isinstance(other, Solution):
            raise ValueError(f"{who} a runner-up that is no evoclust.Solution: {other!r}")
    return solution


def sound(solution: object, d: int, who: str) -> Solution:
    """Check one solution in `d` columns; an error's message begins with `who`."""
    if not isinstance(solution, Solution):
        raise ValueError(f"{who} {type(solution).__name__}, not an evoclust.Solution")
    if not len(solution.neurons) or not all(
        isinstance(neuron, Neuron) and isinstance(neuron.order, NeuronOrder)
        for neuron in solution.neurons
    ):
        raise ValueError(f"{who} a solution whose neurons are not one or more evoclust.Neuron")
    shape = (len(solution.neurons),)
    weights, clusters = np.asarray(solution.weights, np.float64), np.asarray(solution.clusters)
    for name, array in (("weights", weights), ("clusters", clusters)):
        if array.shape != shape:
            raise ValueError(f"{who} {name} of shape {array.shape}, not {shape}: one per neuron")
    if not ((weights > 0).all() and solution.background >= 0):
        raise ValueError(f"{who} weights that are NaN, zero or negative")
    if not abs((total := weights.sum() + solution.background) - 1) < 1e-4:
        raise ValueError(f"{who} weights that, with the background, sum to {total:g} and not 1")
    if clusters.dtype.kind not in "iu" or not 0 <= clusters.min() <= clusters.max() < shape[0]:
        raise ValueError(f"{who} clusters that are not whole numbers from 0 with no gaps")
    if solution.rule not in ("density", "cost", "nearest"):
        raise ValueError(f"{who} the rule {solution.rule!r}, not 'density', 'cost' or 'nearest'")
    if solution.rule == "nearest" and not isinstance(solution.distance, Distance):
        raise ValueError(f"{who} the rule 'nearest' without a distance")
    if solution.background > 0 or solution.box is not None:
        box = np.asarray(solution.box if solution.box is not None else (), np.float64)
        if box.shape != (2, d) or not np.isfinite(box).all() or (box[0] > box[1]).any():
            raise ValueError(f"{who} a background without a finite box of shape {(2, d)}")
    if any(np.isnan(tensor).any() for _, tensor in solution.neurons):
        raise ValueError(f"{who} a neuron that holds NaN")
    if weights is not solution.weights or getattr(solution.clusters, "dtype", None) != np.int64:
        solution = replace(solution, weights=weights, clusters=clusters.astype(np.int64))
    try:
        centres = solution.centres
    except (ValueError, IndexError) as error:
        raise ValueError(f"{who} neurons whose centres cannot be read: {error}") from error
    if centres.shape != (*shape, d):
        raise ValueError(f"{who} centres of shape {centres.shape}, not {(*shape, d)}")
    if not np.isfinite(centres).all():
        raise ValueError(f"{who} a neuron whose centre is NaN or infinite")
    return solution
