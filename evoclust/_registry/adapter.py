"""Lets any object with a `pairwise` method serve as a distance."""

from typing import Any

import numpy as np

from evoclust._arrays import Floats
from evoclust.distances import Distance


class Adapted(Distance):
    """A distance whose class does not derive from `Distance`."""

    adapted: Any = None

    def pairwise(self, X: Floats, Y: Floats) -> Floats:
        return np.asarray(self.adapted.pairwise(X, Y), dtype=np.float64)

    def checked_pairwise(self, X: Floats, Y: Floats) -> Floats:
        try:
            return super().checked_pairwise(X, Y)
        except ValueError as error:
            name = type(self.adapted).__name__
            raise ValueError(str(error).replace(type(self).__name__, name, 1)) from error

    def centre(self, X: Floats, weights: Floats) -> Floats:
        return getattr(self.adapted, "centre", super().centre)(X, weights)

    def log_unit_volume(self, d: int) -> float | None:
        return getattr(self.adapted, "log_unit_volume", super().log_unit_volume)(d)
