"""Whether a solution from a strategy or a file holds together. Kernels do not check bounds."""

from dataclasses import replace
from numbers import Real

import numpy as np

from evoclust._arrays import Floats
from evoclust._mixture.solution import Solution
from evoclust.distances import Distance
from evoclust.neurons import Neuron, NeuronOrder


def validated(solution: object, d: int, who: str, tries_runners_up: bool = True) -> Solution:
    """The solution with arrays of the usual types, if it and its runners-up can score `d` columns.

    Otherwise a `ValueError` whose message begins with `who`. To try neurons out takes far longer
    than to see that they are `well_formed`, so for runners-up it may wait until one is used.
    """
    solution = well_formed(solution, d, who)
    for order, tensor in solution.neurons:
        if fault := _fault_in_use(order, tensor, d):
            raise ValueError(f"{who} a {type(order).__name__} neuron whose tensor {fault}")
    if not np.isfinite(solution.centres).all():
        raise ValueError(f"{who} a neuron whose centre is NaN or infinite")
    for other in (*solution.alternatives, *solution.hall_of_fame) if tries_runners_up else ():
        validated(other, d, f"{who} as a runner-up")
    return solution


def well_formed(solution: object, d: int, who: str) -> Solution:
    """`validated`, as far as can be told without using a neuron."""
    if not isinstance(solution, Solution):
        raise ValueError(f"{who} {type(solution).__name__}, not an evoclust.Solution")
    if not len(solution.neurons) or not all(
        isinstance(neuron, Neuron) and isinstance(neuron.order, NeuronOrder)
        for neuron in solution.neurons
    ):
        raise ValueError(f"{who} a solution whose neurons are not one or more evoclust.Neuron")
    if found := _tensor_fault(solution.neurons, d):
        raise ValueError(f"{who} a {type(found[0]).__name__} neuron whose tensor {found[1]}")
    weights, clusters = np.asarray(solution.weights, np.float64), np.asarray(solution.clusters)
    if weights is not solution.weights or getattr(solution.clusters, "dtype", None) != np.int64:
        clusters = clusters.astype(np.int64) if clusters.dtype.kind in "iu" else clusters
        solution = replace(solution, weights=weights, clusters=clusters)
    if fault := _fault(solution, d):
        raise ValueError(f"{who} {fault}")
    for other in (*solution.alternatives, *solution.hall_of_fame):
        well_formed(other, d, f"{who} as a runner-up")
    return solution


def _fault(solution: Solution, d: int) -> str | None:
    weights, clusters, shape = solution.weights, solution.clusters, (len(solution.neurons),)
    for name, array in (("weights", weights), ("clusters", clusters)):
        if array.shape != shape:
            return f"{name} of shape {array.shape}, not {shape}: one per neuron"
    shares, numbers = weights.tolist(), clusters.tolist()
    if not (all(share > 0 for share in shares) and solution.background >= 0):
        return "weights that are NaN, zero or negative"
    if not abs((total := sum(shares) + solution.background) - 1) < 1e-4:
        return f"weights that, with the background, sum to {total:g} and not 1"
    if clusters.dtype != np.int64 or not 0 <= min(numbers) <= max(numbers) < shape[0]:
        return "clusters that are not whole numbers from 0 with no gaps"
    if solution.rule not in ("density", "cost", "nearest"):
        return f"the rule {solution.rule!r}, not 'density', 'cost' or 'nearest'"
    if solution.rule == "nearest" and not isinstance(solution.distance, Distance):
        return "the rule 'nearest' without a distance"
    if solution.background > 0 or solution.box is not None:
        box = np.asarray(solution.box if solution.box is not None else (), np.float64)
        if box.shape != (2, d) or not np.isfinite(box).all() or (box[0] > box[1]).any():
            return f"a background without a finite box of shape {(2, d)}"
    for name, extra in solution.extras.items():
        if not isinstance(extra, np.ndarray | np.generic | int | float):
            return f"extras[{name!r}], a {type(extra).__name__} and not an array"
    if (pins := solution.extras.get("pins")) is not None:
        is_shaped = pins.ndim == 2 and len(pins) == 2 and pins.dtype == np.int64
        if not is_shaped or (pins < 0).any() or (pins[1] >= shape[0]).any():
            return "pins that are not rows and their neurons"
    if not isinstance(solution.fitness, Real):
        return "a fitness that is not a number"
    if not all(isinstance(step, dict) for step in solution.history):
        return "a history whose steps are not dicts"
    return None


def _tensor_fault(neurons: tuple[Neuron, ...], d: int) -> tuple[NeuronOrder, str] | None:
    for order, tensor in neurons:
        if not (isinstance(tensor, np.ndarray) and tensor.dtype.kind == "f"):
            return order, "is not an array of floats"
    if np.isnan(np.concatenate([tensor.ravel() for _, tensor in neurons])).any():
        return next(order for order, tensor in neurons if np.isnan(tensor).any()), "holds NaN"
    for order, tensor in neurons:
        if (size := order.tensor_size(d)) not in (None, tensor.size):
            return order, f"has size {tensor.size}, where {d} columns need {size}"
    return None


def _fault_in_use(order: NeuronOrder, tensor: Floats, d: int) -> str | None:
    if tensor.ndim == 1 and order.tensor_size(d) is not None:
        return None
    # The layout is the order's own affair, so the only test is to use the tensor.
    try:
        with np.errstate(all="ignore"):
            centre, covariance = order.moments(tensor)
            if np.shape(centre) != (d,) or np.shape(covariance) != (d, d):
                return f"has size {tensor.size}, and is not for {d} columns"
            order.checked_cost(np.array([centre]), tensor)
    except Exception as error:
        return f"has size {tensor.size}, and cannot be used ({error})"
    return None
