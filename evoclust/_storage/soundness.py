"""Whether a solution from outside holds together. Kernels do not check bounds, so this does."""

from numbers import Real
from typing import Any

import numpy as np

from evoclust._estimator.vetting import sound
from evoclust._mixture.solution import Solution
from evoclust.neurons import NeuronOrder


def check_solution(solution: Solution, d: int, who: str) -> None:
    """Raise a `ValueError` that starts with `who`, unless the solution can judge `d` columns."""
    for order, tensor in solution.neurons:
        if fault := _fault(order, tensor, d):
            raise ValueError(f"{who} a {type(order).__name__} neuron {fault}")
    sound(solution, d, who)
    for name, extra in solution.extras.items():
        if not isinstance(extra, np.ndarray | np.generic | int | float):
            raise ValueError(f"{who} extras[{name!r}], a {type(extra).__name__} and not an array")
    if not isinstance(solution.fitness, Real):
        raise ValueError(f"{who} a fitness that is not a number")
    if not all(isinstance(step, dict) for step in solution.history):
        raise ValueError(f"{who} a history whose steps are not dicts")
    for other in (*solution.alternatives, *solution.hall_of_fame):
        check_solution(other, d, who)


def _fault(order: NeuronOrder, tensor: Any, d: int) -> str | None:
    if not (isinstance(tensor, np.ndarray) and tensor.dtype.kind == "f"):
        return "whose tensor is not an array of floats"
    if (size := order.tensor_size(d)) is not None:
        if tensor.size != size:
            return f"whose tensor has size {tensor.size}, where {d} columns need {size}"
        if tensor.ndim == 1:
            return None
    # The layout is the order's own affair, so the only test is to use the tensor.
    try:
        with np.errstate(all="ignore"):
            centre, covariance = order.moments(tensor)
            if np.shape(centre) != (d,) or np.shape(covariance) != (d, d):
                return f"whose tensor, of size {tensor.size}, is not for {d} columns"
            order.checked_cost(np.array([centre]), tensor)
    except Exception as error:
        return f"whose tensor, of size {tensor.size}, it cannot use ({error})"
    return None
