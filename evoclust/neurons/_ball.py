"""Order 1."""

import math
from dataclasses import replace
from typing import ClassVar, Self

import numpy as np

from evoclust._arrays import Floats
from evoclust.compiling import kernel
from evoclust.distances import Distance, Minkowski
from evoclust.neurons._base import Prior
from evoclust.neurons._hints import keep_small
from evoclust.neurons._kernels import (
    PARAMETER_PRICE,
    TAIL,
    TAILS,
    choose_tail,
    student_constant,
    unpack_prior,
)
from evoclust.neurons._student import Student, inflation, student_noise

#: Directions along which a distance with no known unit ball is compared with the Euclidean.
_PROBES = 64


class Ball(Student):
    """Order 1, a round component: a Student-t in the distance from its centre.

    A Euclidean ball is round either in normalised space or in the user's units, whichever
    fits better, so that a normaliser does not turn a circle into an ellipse. Only it learns
    its tails. Name: "ball".

    Parameters
    ----------
    distance : Distance, optional
        By default the estimator's.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(random_state=42)
    >>> ec.EvoClust(orders=[ec.Ball()], random_state=0).fit(X).summary()["shape"].tolist()
    ['ball', 'ball', 'ball']
    """

    shape: ClassVar[str] = "ball"

    distance: Distance | None = None

    @property
    def label(self) -> int:
        return 1

    @property
    def is_density(self) -> bool:
        return self.distance is None or self.distance.log_unit_volume(1) is not None

    @property
    def can_evolve(self) -> bool:
        return True  # an unknown volume is estimated

    @property
    def is_diagonal(self) -> bool:
        return True

    @property
    def _other_distance(self) -> Distance | None:
        return None if self.distance is None or self.distance.is_euclidean else self.distance

    def check(self) -> None:
        if self.distance is not None:
            if not isinstance(self.distance, Distance):
                raise ValueError(f"Ball: distance must be a Distance object, not {self.distance!r}")
            self.distance.check()

    def with_distance(self, distance: Distance) -> Self:
        return self if self.distance is not None else replace(self, distance=distance)

    def on_sphere(self) -> Self:
        # The chord between two directions rises with their angle.
        return replace(self, distance=None) if self.distance and self.distance.is_angular else self

    def n_parameters(self, d: int) -> int:
        return d + 1

    def n_floats(self, d: int) -> int:
        return self.tensor_size(d)

    def tensor_size(self, d: int) -> int:
        return 3 + 2 * d

    def degrees_of_freedom(self, tensor: Floats) -> float | None:
        return None if self._other_distance else float(tensor[-1])

    def centre(self, tensor: Floats) -> Floats:
        return tensor[2 : 1 + len(tensor) // 2]

    def deviations(self, tensor: Floats) -> Floats:
        return math.sqrt(inflation(tensor[-1])) * self._scales(tensor)

    def about(self, centre: Floats, spread: float, step: float | None = None) -> Floats:
        """The tensor for rows whose root mean square distance from `centre` is `spread`.

        `step` is their Euclidean spread, where that is known.
        """
        d = len(centre)
        spread = spread if spread > 0 else 1e-6 * (np.abs(centre).max() or 1.0)
        radius = spread / math.sqrt(d * inflation(TAIL))
        constant = student_constant(d, TAIL) + d * math.log(radius)
        if distance := self._other_distance:
            constant += _log_volume_ratio(distance, centre, step or spread)
        return np.concatenate([[constant, 0.0], centre, np.full(d, 1 / radius), [TAIL]])

    def cost(self, X: Floats, tensor: Floats) -> Floats:
        if (distance := self._other_distance) is None:
            return super().cost(X, tensor)
        radii = distance.checked_pairwise(X, self.centre(tensor)[None])[:, 0] * tensor[-2]
        return tensor[0] + (TAIL + X.shape[1]) * np.log(np.hypot(1, radii / math.sqrt(TAIL)))

    def gather(self, X: Floats, weights: Floats, tensor: Floats | None) -> Floats:
        if (distance := self._other_distance) is None:
            return super().gather(X, weights, tensor)
        tensor = self.blank(X.shape[1]) if tensor is None else tensor
        X, weights, centre = X[weights > 0], weights[weights > 0], self.centre(tensor)
        lengths = distance.checked_pairwise(X, centre[None])[:, 0]
        # Under a fractional norm lengths are too large to square, so they go in radii.
        unit = 1 / tensor[-2] if tensor[-2] else _diagonal(distance, len(centre))
        damped = weights * (TAIL + len(centre)) / (TAIL + (lengths * tensor[-2]) ** 2)
        flat = np.concatenate([[0, 0], centre, np.zeros(len(centre)), [TAIL]])
        statistics = super().gather(X, damped, flat)[: -len(TAILS)]
        statistics[0] = weights.sum()
        return np.append(statistics, damped @ (lengths / unit) ** 2)

    def update(self, statistics: Floats, tensor: Floats | None, prior: Prior) -> Floats | None:
        if not statistics[1] > 0:
            return None
        d = len(prior.floor)
        tensor = self.blank(d) if tensor is None else tensor
        if (distance := self._other_distance) is None:
            return ball_update(statistics, tensor, prior.packed)
        damped, first, second = statistics[1], statistics[2 : 2 + d], statistics[2 + d : -1]
        # Lengths were measured from the old centre; they shrink as the Euclidean ones do.
        before = second.sum() / damped
        after = max(before - np.square(first / damped).sum(), 0.0) + prior.floor.sum()
        unit = 1 / tensor[-2] if tensor[-2] else _diagonal(distance, d)
        mean_square = statistics[-1] / damped * (TAIL + d) / TAIL
        ratio = unit * math.sqrt(mean_square / before) if mean_square * before > 0 else 1.0
        step = math.sqrt(after * inflation(TAIL))
        new = self.about(self.centre(tensor) + first / damped, ratio * step, step)
        # Tied values stand for the gaps around them, and a norm may have a cusp on each.
        blur = prior.floor / np.square(self._scales(new))
        new[1] = statistics[0] * (blur + np.sqrt(blur)).sum() / 2
        return new

    def moments(self, tensor: Floats) -> tuple[Floats, Floats]:
        return self.centre(tensor), np.diag(self.deviations(tensor) ** 2)

    def sample(self, tensor: Floats, n: int, rng: np.random.Generator) -> Floats:
        centre = self.centre(tensor)
        return centre + student_noise(n, len(centre), tensor[-1], rng) * self._scales(tensor)

    def _scales(self, tensor: Floats) -> Floats:
        """Of each column; under another distance, those of the round ball of equal volume."""
        d = len(tensor) // 2 - 1
        if self._other_distance is None:
            return 1 / tensor[2 + d : -1]
        return np.full(d, math.exp((tensor[0] - student_constant(d, TAIL)) / d))


def _diagonal(distance: Distance, d: int) -> float:
    """A length of the size that `distance` gives to steps of about 1 in every column."""
    return distance.checked_pairwise(np.ones((1, d)), -np.ones((1, d)))[0, 0] or 1.0


def _log_volume_ratio(distance: Distance, centre: Floats, step: float) -> float:
    """The log volume of the distance's unit ball, less that of the Euclidean one."""
    d = len(centre)
    if (volume := distance.log_unit_volume(d)) is not None:
        return volume - Minkowski().log_unit_volume(d)
    directions = np.random.default_rng(0).standard_normal((_PROBES, d))
    directions *= step / np.linalg.norm(directions, axis=1, keepdims=True)
    stretch = distance.checked_pairwise(centre + directions, centre[None]) / step
    return -d * float(np.log(np.maximum(stretch, 1e-12)).mean())


@kernel
def ball_update(statistics: Floats, tensor: Floats, prior: Floats) -> Floats:
    keep_small()
    (floor, units, _), price = unpack_prior(prior), prior[PARAMETER_PRICE]
    d = len(floor)
    count, damped = statistics[0], statistics[1]
    new = np.empty(len(tensor))
    new[-1], factor = choose_tail(statistics, tensor, d, price)
    plain = scaled = log_units = 0.0
    for a in range(d):
        shift = statistics[2 + a] / damped
        new[2 + a] = tensor[2 + a] + shift
        variance = factor * max(statistics[2 + d + a] / damped - shift * shift, 0.0)
        plain += variance / d
        scaled += variance * units[a] ** 2 / d
        log_units += math.log(units[a]) / d
    in_user_units = scaled < plain * math.exp(2 * log_units)
    new[0], new[1] = student_constant(d, new[-1]), price * (new[-1] != TAIL)
    for a in range(d):
        variance = (scaled / units[a] ** 2 if in_user_units else plain) + floor[a]
        new[2 + d + a] = 1 / math.sqrt(variance)
        new[0] += math.log(variance) / 2
        new[1] += count / 2 * floor[a] / variance
    return new
