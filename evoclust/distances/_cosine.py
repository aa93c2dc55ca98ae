"""The angle between rows."""

import numpy as np

from evoclust._arrays import Floats
from evoclust.distances import _kernels as kernels
from evoclust.distances._base import Distance, sweep_pairs
from evoclust.distances._minkowski import Euclidean
from evoclust.distances._sweeps import Measure


class Cosine(Distance):
    """One minus the cosine of the angle between two rows, from 0 to 2. Name: "cosine".

    A row of zeros has no direction: it is at 0 from another such row and at 1 from all else.
    Angles are taken about the origin of the normalised space, so to compare the directions of
    the rows as given, use ``normaliser="none"``. Its centre is the mean direction.

    Examples
    --------
    >>> ec.Cosine().pairwise([[1, 0]], [[5, 0], [0, 1], [-1, 0]])
    array([[0., 1., 2.]])
    """

    @property
    def is_angular(self) -> bool:
        return True

    @property
    def centre_power(self) -> float:
        return 1.0

    def pairwise(self, X: Floats, Y: Floats) -> Floats:
        return sweep_pairs(*self._kernel(Cosine), X, Y)

    def kernel(self) -> tuple[Measure, Floats]:
        return kernels.cosine, np.empty(0)

    def centre(self, X: Floats, weights: Floats) -> Floats:
        """The mean direction, at the mean length so that it lies among the rows."""
        lengths = Euclidean().pairwise(X, np.zeros((1, X.shape[1])))[:, 0]
        direction = weights @ (X / np.where(lengths > 0, lengths, 1.0)[:, None])
        agreement = np.linalg.norm(direction)
        if agreement == 0:
            return np.array(X[lengths.argmax()], dtype=np.float64)
        return direction / agreement * (weights @ lengths / weights.sum())
