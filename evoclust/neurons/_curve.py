"""Orders 3 and up."""

from itertools import count
from typing import ClassVar

import numpy as np

from evoclust._arrays import Floats
from evoclust.neurons._base import NeuronOrder, Prior
from evoclust.neurons._circles import curve_guess
from evoclust.neurons._curve_kernels import curve_cost, curve_gather, curve_update, unpack
from evoclust.neurons._kernels import TAIL, columns_of
from evoclust.neurons._student import inflation, student_noise

#: Beyond this order the waves are dependent to within rounding on all but a closed ring.
MAX_ORDER = 32


class Curve(NeuronOrder):
    """Orders 3 and up, a bent component: rows scattered about an arc, or a ring.

    At order 3 the arc is part of a circle in some plane: the surface that the smallest
    eigen-tensor of the rows' fourth moments describes. Each further order lets the arc wave,
    within and out of that plane, at one more multiple of the angle. Name: "curve".

    Parameters
    ----------
    order : int, default=3
        From 3 to 32.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> X, _ = make_circles(200, noise=0.02, factor=0.4, random_state=0)
    >>> ec.EvoClust(orders=[2, ec.Curve()], random_state=0).fit(X).summary()["shape"].tolist()
    ['curve', 'curve']
    """

    shape: ClassVar[str] = "curve"
    bends: ClassVar[bool] = True
    uses_common_shape: ClassVar[bool] = True

    order: int = 3

    @property
    def label(self) -> int:
        return self.order

    @property
    def _n_waves(self) -> int:
        return 2 * self.order - 3

    def _parts(self, tensor: Floats) -> tuple[Floats, ...]:
        return unpack(tensor, next(d for d in count(2) if self.tensor_size(d) >= len(tensor)))

    @property
    def fewest_rows(self) -> float:
        return self._n_waves + 4.5  # as many rows as waves lie on some arc exactly

    def check(self) -> None:
        self.require("order", 3, MAX_ORDER, whole=True)

    def n_parameters(self, d: int) -> int:
        return d + d * (d + 1) // 2 + (d - 1) * (self._n_waves - 2)

    def tensor_size(self, d: int) -> int:
        return 3 + d + d * d + (d - 1) * (self._n_waves + d - 1)

    def n_floats(self, d: int) -> int:
        return 2 * (d + self._n_waves) ** 2

    def price(self, tensor: Floats, prior: Prior) -> float:
        # Centre, size and share; length; and direction, bend and waves in each other dimension.
        d = len(prior.floor)
        return (d + 3 + (d - 1) * (self._n_waves - 1)) * prior.parameter_price + tensor[1]

    def start(self, X: Floats, weights: Floats, prior: Prior) -> Floats | None:
        d = X.shape[1]
        if d < 2:
            return None
        tensor = curve_guess(columns_of(X), weights, np.zeros(self.tensor_size(d)), prior.packed)
        return self.update(self.gather(X, weights, tensor), tensor, prior)

    def gather(self, X: Floats, weights: Floats, tensor: Floats | None) -> Floats:
        if tensor is None:
            raise ValueError("a curve's statistics are relative to a tensor: get one from start")
        return curve_gather(columns_of(X), weights, tensor)

    def update(self, statistics: Floats, tensor: Floats | None, prior: Prior) -> Floats | None:
        if tensor is None or not statistics[0] > 0:
            return None
        new = curve_update(statistics, tensor, prior.packed)
        return new if np.isfinite(new).all() else None

    def cost(self, X: Floats, tensor: Floats) -> Floats:
        return curve_cost(columns_of(X), tensor)

    def moments(self, tensor: Floats) -> tuple[Floats, Floats]:
        angles, shares = _angles(tensor, 128)
        root = np.linalg.inv(self._parts(tensor)[3])
        root *= np.sqrt(inflation(TAIL) * len(root))
        # Points one scaled step to either side along each axis have the offsets' covariance.
        steps = np.vstack([root.T, -root.T])
        points = _place(
            self._parts(tensor), np.repeat(angles, len(steps)), np.tile(steps, (len(angles), 1))
        )
        shares = np.repeat(shares, len(steps)) / len(steps)
        centre = shares @ points
        return centre, (points - centre).T * shares @ (points - centre)

    def sample(self, tensor: Floats, n: int, rng: np.random.Generator) -> Floats:
        angles, shares = _angles(tensor, 1024)
        drawn = rng.choice(angles, n, p=shares) + (angles[1] - angles[0]) * (rng.random(n) - 0.5)
        root = np.linalg.inv(self._parts(tensor)[3])
        return _place(self._parts(tensor), drawn, student_noise(n, len(root), TAIL, rng) @ root.T)


def _angles(tensor: Floats, n: int) -> tuple[Floats, Floats]:
    """Evenly spaced angles that cover the arc, and the share of rows at each."""
    reach = min(np.pi, (20 / max(tensor[2], 1e-9)) ** (1 / 6))
    angles = (2 * np.arange(n) + 1 - n) * reach / n
    density = np.exp(-tensor[2] * angles**6)
    return angles, density / density.sum()


def _place(parts: tuple[Floats, ...], angles: Floats, offsets: Floats) -> Floats:
    """The rows that have these angles and offsets."""
    centre, frame, wave, _ = parts
    waves = np.ones((len(angles), wave.shape[1]))
    multiples = np.outer(angles, np.arange(1, wave.shape[1] // 2 + 1))
    waves[:, 1::2], waves[:, 2::2] = np.cos(multiples), np.sin(multiples)
    across = offsets + waves @ wave.T
    local = np.column_stack([across[:, :1] * waves[:, 1:3], across[:, 1:]])
    return centre + local @ np.linalg.inv(frame).T
