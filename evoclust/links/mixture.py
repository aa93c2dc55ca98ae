"""What linking needs to know."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evoclust.arrays import Floats
from evoclust.neurons import Neuron, Prior


@dataclass(frozen=True)
class Mixture:
    """K neurons on n rows. `claims` (K, n) divides each row's weight by responsibility."""

    X: Floats
    weights: Floats
    neurons: tuple[Neuron, ...]
    claims: Floats
    prior: Prior

    @cached_property
    def costs(self) -> Floats:
        return np.array([order.cost(self.X, tensor) for order, tensor in self.neurons])

    @cached_property
    def counts(self) -> Floats:
        return self.claims.sum(axis=1) + 1e-9
