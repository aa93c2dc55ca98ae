"""A distance for numbers and categories together."""

from dataclasses import replace
from typing import Self

import numpy as np

from evoclust._arrays import Floats, Ints
from evoclust.compiling import kernel
from evoclust.distances._base import Distance, sweep_pairs
from evoclust.distances._minkowski import Manhattan
from evoclust.distances._sweeps import Measure


class Gower(Distance):
    """A distance for numbers and categories together. Name: "gower".

    It is the mean over variables of the absolute difference, which is 1 between two levels:
    Gower's coefficient, if the normaliser scales numbers by their range. Its centre is the median
    of each number and the commonest level of each category, so K-means becomes k-prototypes.

    Parameters
    ----------
    groups : tuple of int, optional
        The variable of each column, from 0; the one-hot columns of a category share one. By
        default they are those of the table.

    Examples
    --------
    >>> ec.Gower(groups=(0, 1, 1)).pairwise([[0.0, 1, 0]], [[0.5, 0, 1]])
    array([[0.75]])
    """

    groups: tuple[int, ...] = ()

    @property
    def is_metric(self) -> bool:
        return True

    @property
    def centre_power(self) -> float:
        return 1.0

    def check(self) -> None:
        if not isinstance(self.groups, tuple) or set(self.groups) != {*range(len({*self.groups}))}:
            raise ValueError(f"Gower: groups must be a tuple of 0, 1, 2..., not {self.groups!r}")

    def with_groups(self, groups: Ints) -> Self:
        if self.groups and len(self.groups) != len(groups):
            raise ValueError(f"Gower: groups has {len(self.groups)} entries, not {len(groups)}")
        return self if self.groups else replace(self, groups=tuple(groups.tolist()))

    def pairwise(self, X: Floats, Y: Floats) -> Floats:
        return sweep_pairs(*self._kernel(Gower), X, Y)

    def kernel(self) -> tuple[Measure, Floats]:
        return _weighted_manhattan, self._weights()

    def log_unit_volume(self, d: int) -> float:
        weights = self._weights() if len(self.groups) == d else np.full(d, 1 / d)
        return Manhattan().log_unit_volume(d) - float(np.log(weights).sum())

    def centre(self, X: Floats, weights: Floats) -> Floats:
        """The median of each number, and the commonest level of each category."""
        centre, groups = Manhattan().centre(X, weights), np.array(self.groups, dtype=np.int64)
        for group in np.flatnonzero(np.bincount(groups) > 1):
            own = np.flatnonzero(groups == group)
            commonest = own[(weights @ X[:, own]).argmax()]
            centre[own] = np.where(own == commonest, X[:, own].max(axis=0), X[:, own].min(axis=0))
        return centre

    def _weights(self) -> Floats:
        sizes = np.bincount(np.array(self.groups, dtype=np.int64))
        return 1 / np.minimum(sizes, 2)[list(self.groups)] / max(len(sizes), 1)


@kernel(fastmath=False)
def _weighted_manhattan(x: Floats, columns: Floats, weights: Floats, out: Floats) -> None:
    for j in range(len(out)):
        out[j] = 0.0
    for i in range(len(x)):
        value, weight = x[i], weights[i] if len(weights) == len(x) else 1 / len(x)
        for j in range(len(out)):
            out[j] += weight * abs(columns[i, j] - value)
