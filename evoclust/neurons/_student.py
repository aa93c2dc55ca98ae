"""What balls and ellipsoids share: a Student-t density about a centre."""

import numpy as np

from evoclust._arrays import Floats
from evoclust.neurons._base import NeuronOrder, Prior
from evoclust.neurons._kernels import TAIL, columns_of, student_cost, student_gather, student_guess


def inflation(tail: float) -> float:
    """A Student-t's covariance is this multiple of its scale matrix."""
    return tail / (tail - 2)


def student_noise(n: int, d: int, tail: float, rng: np.random.Generator) -> Floats:
    """Rows from the Student-t of unit scale."""
    return rng.standard_normal((n, d)) * np.sqrt(tail / rng.chisquare(tail, (n, 1)))


class Student(NeuronOrder):
    """A tensor is ``[cost at the centre, price of the shape, centre, whitener, tail]``, flat."""

    def tensor_size(self, d: int) -> int:
        raise NotImplementedError

    def degrees_of_freedom(self, tensor: Floats) -> float | None:
        return float(tensor[-1])

    def blank(self, d: int) -> Floats:
        """A tensor under which all rows weigh alike."""
        tensor = np.zeros(self.tensor_size(d))
        tensor[-1] = TAIL
        return tensor

    def gather(self, X: Floats, weights: Floats, tensor: Floats | None) -> Floats:
        tensor = self.blank(X.shape[1]) if tensor is None else tensor
        return student_gather(columns_of(X), weights, tensor)

    def cost(self, X: Floats, tensor: Floats) -> Floats:
        return student_cost(columns_of(X), tensor)

    def start(self, X: Floats, weights: Floats, prior: Prior) -> Floats | None:
        tensor = student_guess(columns_of(X), weights, self.blank(X.shape[1]), prior.packed)
        return self.update(self.gather(X, weights, tensor), tensor, prior)

    def price(self, tensor: Floats, prior: Prior) -> float:
        # The centre, the size and the share of rows; `update` has priced the shape.
        return (len(prior.floor) + 2) * prior.parameter_price + tensor[1]
