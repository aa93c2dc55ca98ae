"""Order 2."""

from math import isqrt
from typing import ClassVar

import numpy as np

from evoclust._arrays import Floats
from evoclust.compiling import kernel
from evoclust.neurons._base import Prior
from evoclust.neurons._covariance import shrink, whiten
from evoclust.neurons._hints import keep_small
from evoclust.neurons._kernels import (
    PARAMETER_PRICE,
    TAIL,
    choose_tail,
    student_constant,
    unpack_prior,
)
from evoclust.neurons._student import Student, inflation, student_noise
from evoclust.neurons._views import matrix_at


class Ellipsoid(Student):
    """Order 2, a stretched or tilted component: a Student-t with a full covariance.

    The covariance leans toward the shape that the clusters have in common. Name: "ellipsoid".

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(random_state=42)
    >>> ec.EvoClust(orders=[ec.Ellipsoid()], random_state=0).fit(X).summary()["shape"].tolist()
    ['ellipsoid', 'ellipsoid', 'ellipsoid']
    """

    shape: ClassVar[str] = "ellipsoid"
    uses_common_shape: ClassVar[bool] = True

    @property
    def label(self) -> int:
        return 2

    def n_parameters(self, d: int) -> int:
        return d + d * (d + 1) // 2

    def tensor_size(self, d: int) -> int:
        return 3 + d + d * d

    def about(self, centre: Floats, covariance: Floats) -> Floats:
        """The tensor with these moments."""
        d = len(centre)
        tensor = self.blank(d)
        tensor[2 : 2 + d] = centre
        scale = np.ascontiguousarray(covariance) / inflation(TAIL)
        tensor[0] = student_constant(d, TAIL) + whiten(scale, tensor[2 + d : -1].reshape(d, d)) / 2
        return tensor

    def update(self, statistics: Floats, tensor: Floats | None, prior: Prior) -> Floats | None:
        if not statistics[1] > 0:
            return None
        tensor = self.blank(len(prior.floor)) if tensor is None else tensor
        return ellipsoid_update(statistics, tensor, prior.packed)

    def centre(self, tensor: Floats) -> Floats:
        return tensor[2 : 2 + isqrt(len(tensor) - 3)]

    def moments(self, tensor: Floats) -> tuple[Floats, Floats]:
        centre, root = _centre_and_root(tensor)
        return centre, inflation(tensor[-1]) * root @ root.T

    def sample(self, tensor: Floats, n: int, rng: np.random.Generator) -> Floats:
        centre, root = _centre_and_root(tensor)
        return centre + student_noise(n, len(centre), tensor[-1], rng) @ root.T


def _centre_and_root(tensor: Floats) -> tuple[Floats, Floats]:
    d = isqrt(len(tensor) - 3)
    return tensor[2 : 2 + d], np.linalg.inv(tensor[2 + d : -1].reshape(d, d)).astype(np.float64)


@kernel
def ellipsoid_update(statistics: Floats, tensor: Floats, prior: Floats) -> Floats:
    keep_small()
    (floor, _, shape), price = unpack_prior(prior), prior[PARAMETER_PRICE]
    d = len(floor)
    count, damped, first = statistics[0], statistics[1], statistics[2 : 2 + d]
    new, scatter = np.empty(len(tensor)), np.empty((d, d))
    new[-1], factor = choose_tail(statistics, tensor, d, price)
    for a in range(d):
        new[2 + a] = tensor[2 + a] + first[a] / damped
        for b in range(a + 1):
            product = statistics[2 + d + a * d + b] - first[a] * first[b] / damped
            scatter[a, b] = factor * product / damped
    previous, whitener = matrix_at(tensor, 2 + d, d, d), matrix_at(new, 2 + d, d, d)
    log_det, penalty = shrink(scatter, count, shape, floor, previous, whitener)
    new[0], new[1] = student_constant(d, new[-1]) + log_det / 2, penalty + price * (new[-1] != TAIL)
    return new
