"""The Minkowski family."""

from math import inf, lgamma, log
from numbers import Real
from typing import ClassVar

import numpy as np

from evoclust._arrays import Floats, Ints
from evoclust.distances import _gemm as gemm
from evoclust.distances import _kernels as kernels
from evoclust.distances._base import (
    Distance,
    in_parts,
    pairing,
    require_count,
    row_numbers,
    sweep_pairs,
    tables,
)
from evoclust.distances._sweeps import Measure

# Beyond these a KD-tree visits so many leaves that a sweep of all pairs is faster.
_TREE_DIMENSIONS = {1: 5, 2: 7, inf: 8}
_TREE_ROWS = 1000
# Differences below which matrix products do not repay their set-up.
_GEMM_WORK = 2**17


class _Norm(Distance):
    """What `Minkowski` shares with the members that have a name and no setting."""

    @property
    def _p(self) -> float:
        if not (type(p := self.p) is float and p > 0):  # it is read far too often for a full check
            self.check()
        return float(p)

    @property
    def is_euclidean(self) -> bool:
        return self._p == 2

    @property
    def is_metric(self) -> bool:
        return self._p >= 1

    @property
    def centre_power(self) -> float:
        return self._p

    def pairwise(self, X: Floats, Y: Floats) -> Floats:
        return sweep_pairs(*self._kernel(_Norm), X, Y)

    def kernel(self) -> tuple[Measure, Floats]:
        p = self._p
        named = {1.0: kernels.manhattan, 2.0: kernels.euclidean, inf: kernels.chebyshev}
        return named.get(p, kernels.fractional if p < 1 else kernels.steep), np.array([p, 1 / p])

    def log_unit_volume(self, d: int) -> float:
        return d * (log(2) + lgamma(1 + 1 / self._p)) - lgamma(1 + d / self._p)

    def centre(self, X: Floats, weights: Floats) -> Floats:
        """The point that minimises the weighted sum of ``distance ** p``.

        That is the median for p = 1, the mean for 2 and the midrange for infinity. For p < 1
        each coordinate is one of the column's values, near its mode.
        """
        p = self._p
        X, weights = np.asarray(X, dtype=np.float64), np.asarray(weights, dtype=np.float64)
        if X.ndim != 2 or weights.shape != (len(X),) or not (weights > 0).any():
            raise ValueError("a centre needs rows and a weight for each, at least one positive")
        if p == 2:
            return super().centre(X, weights)
        columns, weights = np.ascontiguousarray(X[weights > 0].T), weights[weights > 0]
        if p == inf:
            return columns.min(axis=1) / 2 + columns.max(axis=1) / 2
        out = np.empty(len(columns))
        if p > 1:
            kernels.convex_centres(columns, weights, p, out)
            return out
        order = columns.argsort(axis=1)
        columns, weights = np.take_along_axis(columns, order, axis=1), weights[order]
        if p == 1:
            return _medians(columns, weights)
        kernels.concave_centres(columns, weights, p, out)
        return out

    def nearest(self, X: Floats, centres: Floats) -> tuple[Ints, Floats]:
        X, centres = tables(X, centres)
        if len(centres) >= 12 and self.is_euclidean and len(X) * centres.size >= _GEMM_WORK:
            index = self.winners(X, centres)[0]
            return index, self.paired(X, centres, index)
        index, distances = super().nearest(X, centres)
        if self._p < 1 and (beyond := distances == kernels.LARGEST).any():
            index[beyond] = _Unrooted(self._p).nearest(X[beyond], centres)[0]
        return index, distances

    def winners(
        self, X: Floats, centres: Floats, rows: Ints | None = None, n_jobs: int = 1
    ) -> tuple[Ints, Floats]:
        if not self.is_euclidean:
            return super().winners(X, centres, rows, n_jobs)
        X, centres = tables(X, centres)
        require_count(1, len(centres))
        return in_parts(
            lambda part: gemm.winners(X, part, centres), row_numbers(X, rows), centres, n_jobs
        )

    def paired(self, X: Floats, centres: Floats, index: Ints) -> Floats:
        if not self.is_euclidean:
            return super().paired(X, centres, index)
        X, centres = tables(X, centres)
        return gemm.distances_to(X, centres, pairing(X, centres, index))

    def closest(self, X: Floats, Y: Floats, k: int, n_jobs: int = 1) -> tuple[Ints, Floats]:
        X, Y = tables(X, Y)
        require_count(k, len(Y))
        suits_tree = (
            X.shape[1] <= _TREE_DIMENSIONS.get(self._p, 0)
            and min(len(X), len(Y)) >= max(_TREE_ROWS, 16 * k)
            and all(1e-100 < np.abs(table).max() < 1e100 for table in (X, Y))
        )
        if not suits_tree:
            return super().closest(X, Y, k, n_jobs)
        from scipy.spatial import KDTree

        tree = KDTree(Y)
        index, distances = np.empty((len(X), k), np.int64), np.empty((len(X), k))
        pending = np.arange(len(X))
        # The tree breaks ties as it likes, so look further until all those at place k are seen.
        for width in (k + 1, 4 * k + 4):
            far, found = tree.query(X[pending], width, p=self._p, workers=n_jobs)
            order = np.lexsort((found, far))[:, :k]
            index[pending], distances[pending] = np.take_along_axis(found, order, 1), far[:, :k]
            pending = pending[far[:, k - 1] == far[:, -1]]
            if not len(pending):
                return index, distances
        index[pending], distances[pending] = super().closest(X[pending], Y, k, n_jobs)
        return index, distances


class Minkowski(_Norm):
    """``(sum |x - y| ** p) ** (1 / p)``. Name: "minkowski".

    Its centre is the point of least summed ``distance ** p``. For p < 1 each coordinate of that is
    one of the column's values: up to 64 distinct values are all tried, and among more the search
    may settle on one that is not quite the best.

    Parameters
    ----------
    p : float, default=2.0
        Any positive number, or infinity for the largest difference. Below 1 the triangle
        inequality fails. A distance too large for a float, as with p = 0.01 and over a thousand
        columns, is given as the largest float: `Distance.nearest` still finds the right centre,
        but training cannot tell such distances apart.

    Examples
    --------
    >>> ec.Minkowski(p=0.5).pairwise([[0, 0]], [[1, 4]])
    array([[9.]])
    """

    p: float = 2.0

    def check(self) -> None:
        if isinstance(self.p, bool) or not (isinstance(self.p, float | Real) and self.p > 0):
            raise ValueError(f"Minkowski: p must be a positive number or infinity, not {self.p!r}")


class Euclidean(_Norm):
    """The straight-line distance, whose centre is the mean. Name: "euclidean".

    Examples
    --------
    >>> from evoclust.distances import Euclidean
    >>> Euclidean().pairwise([[0, 0]], [[3, 4]])
    array([[5.]])
    """

    p: ClassVar[float] = 2.0


class Manhattan(_Norm):
    """The sum of absolute differences, whose centre is the median. Name: "manhattan".

    Examples
    --------
    >>> from evoclust.distances import Manhattan
    >>> Manhattan().pairwise([[0, 0]], [[3, 4]])
    array([[7.]])
    """

    p: ClassVar[float] = 1.0


class Chebyshev(_Norm):
    """The largest absolute difference, whose centre is the midrange. Name: "chebyshev".

    Examples
    --------
    >>> from evoclust.distances import Chebyshev
    >>> Chebyshev().pairwise([[0, 0]], [[3, 4]])
    array([[4.]])
    """

    p: ClassVar[float] = inf


class _Unrooted(Distance):
    """``sum |x - y| ** p``, which orders rows as the distance does and cannot overflow."""

    p: float

    def kernel(self) -> tuple[Measure, Floats]:
        return kernels.fractional, np.array([self.p, 1.0])


def _medians(columns: Floats, weights: Floats) -> Floats:
    """The weighted median of each sorted row; midway between two values that share the honour."""
    running = weights.cumsum(axis=1)
    half = running[:, -1:] / 2
    rows = np.arange(len(columns))
    lower = columns[rows, (running < half * (1 - 1e-12)).sum(axis=1)]
    upper = columns[rows, (running <= half * (1 + 1e-12)).sum(axis=1)]
    return lower / 2 + upper / 2
