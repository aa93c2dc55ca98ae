"""What linking needs to know."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evoclust._arrays import Bools, Floats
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

    @cached_property
    def moments(self) -> tuple[Floats, Floats]:
        """The neurons' centres (K, d) and covariances (K, d, d), none of them singular."""
        centres, covariances = zip(*(o.moments(t) for o, t in self.neurons), strict=True)
        return np.array(centres), np.array(covariances) + np.diag(self.prior.floor) / 1000

    def joint_moments(self, members: Bools) -> tuple[Floats, Floats]:
        """The centre and covariance of some neurons together."""
        centres, covariances = (each[members] for each in self.moments)
        shares = self.counts[members] / self.counts[members].sum()
        steps = centres - shares @ centres
        return shares @ centres, np.tensordot(shares, covariances, 1) + steps.T * shares @ steps
