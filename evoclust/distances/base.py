"""The contract of a distance."""

import numpy as np

from evoclust.arrays import Floats, Ints
from evoclust.component import Component


class Distance(Component):
    """How far apart two rows are. Only `pairwise` is required."""

    @property
    def is_euclidean(self) -> bool:
        return False

    def pairwise(self, X: Floats, Y: Floats) -> Floats:
        """The distance from each row of `X` (n, d) to each row of `Y` (m, d), of shape (n, m)."""
        raise NotImplementedError(f"{type(self).__name__} must define pairwise")

    def checked_pairwise(self, X: Floats, Y: Floats) -> Floats:
        """`pairwise`, or an error that names the distance if its result is unusable."""
        result = np.asarray(self.pairwise(X, Y), dtype=np.float64)
        if result.shape != (len(X), len(Y)):
            raise ValueError(
                f"{type(self).__name__}.pairwise returned shape {result.shape}, "
                f"not {(len(X), len(Y))}"
            )
        if np.isnan(result).any():
            raise ValueError(f"{type(self).__name__}.pairwise returned NaN")
        return result

    def nearest(self, X: Floats, centres: Floats) -> tuple[Ints, Floats]:
        """For each row, the index of its nearest centre and the distance to it."""
        distances = self.checked_pairwise(X, centres)
        return distances.argmin(axis=1), distances.min(axis=1)

    def centre(self, X: Floats, weights: Floats) -> Floats:
        """The point that best stands for the rows under this distance; by default their mean."""
        return weights @ X / weights.sum()

    def log_unit_volume(self, d: int) -> float | None:
        """The log volume of the unit ball in `d` dimensions, if the distance is a norm."""
        return None
