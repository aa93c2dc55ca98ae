"""The contract of a normaliser."""

import numpy as np

from evoclust._arrays import Floats
from evoclust._component import Component
from evoclust.normalisers._columns import shifted_and_scaled

type State = dict[str, np.ndarray]


class Normaliser(Component):
    """An invertible map from the user's units to the space in which clusters are sought.

    The default `transform` is ``(X - state["shift"]) / state["scale"]``, so an affine
    normaliser defines only `fit`. Any other also defines the remaining three methods.
    """

    def fit(self, X: Floats, weights: Floats) -> State:
        """Learn a dict of arrays from finite rows (n, d) and their positive weights (n,)."""
        raise NotImplementedError(f"{type(self).__name__} must define fit")

    def transform(self, X: Floats, state: State) -> Floats:
        return shifted_and_scaled(X, state["shift"], state["scale"])

    def inverse(self, Z: Floats, state: State) -> Floats:
        return Z * state["scale"] + state["shift"]

    def log_jacobian(self, X: Floats, state: State) -> Floats:
        """For each row, the log of the factor by which `transform` scales volume there."""
        return np.full(len(X), -np.log(np.abs(state["scale"])).sum())
