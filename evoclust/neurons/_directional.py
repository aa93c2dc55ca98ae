"""A neuron that sees only the direction of each row."""

from typing import ClassVar

import numpy as np

from evoclust._arrays import Floats
from evoclust.neurons._base import NeuronOrder, Prior
from evoclust.neurons._ellipsoid import Ellipsoid


def directions(X: Floats) -> Floats:
    """The rows at length 1; a row of zeros stays as it is."""
    X = X / np.maximum(np.abs(X).max(axis=1, keepdims=True), 1e-300)
    return X / np.maximum(np.linalg.norm(X, axis=1, keepdims=True), 1.0)


class Directional(NeuronOrder):
    """Another order's neuron on the unit sphere, as evolution makes them under the cosine.

    Its cost is no density of the rows themselves, so the tensor ends with their centre and
    variances, and then d. Learning moves only those.

    Parameters
    ----------
    inner : NeuronOrder, optional
        By default an ellipsoid.
    layout : tuple of int, default=(-1,)
        The shape of the inner tensor.
    """

    shape: ClassVar[str] = "direction"

    inner: NeuronOrder | None = None
    layout: tuple[int, ...] = (-1,)

    @property
    def _inner(self) -> NeuronOrder:
        return self.inner or Ellipsoid()

    @property
    def label(self) -> int | str:
        return self._inner.label

    @property
    def is_density(self) -> bool:
        return False

    def check(self) -> None:
        if not isinstance(self._inner, NeuronOrder):
            raise ValueError(f"Directional: inner must be a NeuronOrder, not {self.inner!r}")
        self._inner.check()

    def n_parameters(self, d: int) -> int:
        return self._inner.n_parameters(d)

    def tensor_size(self, d: int) -> int | None:
        size = self._inner.tensor_size(d)
        return None if size is None else size + 2 * d + 1

    def around(self, inner: Floats, X: Floats, weights: Floats, prior: Prior) -> Floats | None:
        """The tensor for an inner tensor that describes the directions of these rows."""
        d = X.shape[1]
        tensor = np.concatenate([inner.ravel(), weights @ X / weights.sum(), np.zeros(d), [d]])
        return self.update(self.gather(X, weights, tensor), tensor, prior)

    def start(self, X: Floats, weights: Floats, prior: Prior) -> Floats | None:
        if X.shape[1] < 2:
            return None
        inner = self._inner.start(directions(X), weights, Prior.plain(directions(X)))
        return None if inner is None else self.around(inner, X, weights, prior)

    def gather(self, X: Floats, weights: Floats, tensor: Floats | None) -> Floats:
        steps = X if tensor is None else X - tensor[-2 * X.shape[1] - 1 : -X.shape[1] - 1]
        return np.concatenate([[weights.sum()], weights @ steps, weights @ np.square(steps)])

    def update(self, statistics: Floats, tensor: Floats | None, prior: Prior) -> Floats | None:
        if tensor is None or not statistics[0] > 0:
            return None
        shift, squares = statistics[1:].reshape(2, -1) / statistics[0]
        new, d = tensor.copy(), len(shift)
        new[-2 * d - 1 : -d - 1] += shift
        least = 1e-12 * np.square(new[-2 * d - 1 : -d - 1]).max() + 1e-290
        new[-d - 1 : -1] = np.maximum(squares - shift**2, least)
        return new

    def cost(self, X: Floats, tensor: Floats) -> Floats:
        return self._inner.cost(directions(X), tensor[: -2 * X.shape[1] - 1].reshape(self.layout))

    def moments(self, tensor: Floats) -> tuple[Floats, Floats]:
        centre, variances = tensor[-2 * int(tensor[-1]) - 1 : -1].reshape(2, -1)
        return centre, np.diag(variances)
