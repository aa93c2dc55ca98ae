"""The Minkowski family."""

from math import lgamma, log

from scipy.spatial.distance import cdist

from evoclust.arrays import Floats
from evoclust.distances.base import Distance


class Minkowski(Distance):
    """``(sum |x - y| ** p) ** (1 / p)``."""

    p: float = 2.0

    @property
    def is_euclidean(self) -> bool:
        return self.p == 2

    def pairwise(self, X: Floats, Y: Floats) -> Floats:
        return cdist(X, Y, "minkowski", p=self.p)

    def log_unit_volume(self, d: int) -> float:
        return d * (log(2) + lgamma(1 + 1 / self.p)) - lgamma(1 + d / self.p)
