"""The contract of a distance."""

from collections.abc import Callable
from typing import Any, Self

import numba
import numpy as np

from evoclust._arrays import Floats, Ints
from evoclust._component import Component
from evoclust._parallel import thread_map
from evoclust.distances import _sweeps as sweeps
from evoclust.distances._sweeps import INDEX, INDICES, MATRIX, ROWS, VECTOR, Measure

_BLOCK = 2**20  # distances held at once when there is no kernel
_THREAD_WORK = 2**23  # about half a millisecond, which repays the start of a thread
_SHORT_CUTS = ("kernel", "is_euclidean", "is_metric", "nearest", "winners", "paired", "closest")


class Distance(Component):
    """The base class of a distance between rows. Only `pairwise`, or else `kernel`, is required.

    It must be symmetric, and finite for zeros and negative values. `centre`, `log_unit_volume`
    and the properties are optional. The other methods are built on those: they hold no n x n
    array, raise an error that names the distance if it gives NaN, and of equal distances put the
    lower index first.

    Examples
    --------
    >>> class Lorentzian(ec.Distance):
    ...     scale: float = 0.1
    ...     def pairwise(self, X, Y):
    ...         return np.log1p(np.abs(X[:, None] - Y) / self.scale).sum(axis=2)
    >>> Lorentzian().nearest([[0.0], [8.0]], [[1.0], [9.0]])[0]
    array([0, 1])
    """

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "pairwise" in vars(cls):
            # A parent's short cuts would bypass the new formula.
            for name in _SHORT_CUTS:
                if name not in vars(cls):
                    setattr(cls, name, vars(Distance)[name])

    @property
    def is_euclidean(self) -> bool:
        """Whether it is the straight-line distance, which some strategies insist on."""
        return False

    @property
    def is_metric(self) -> bool:
        """Whether the triangle inequality holds, which lets K-means skip most rows."""
        return False

    @property
    def is_angular(self) -> bool:
        """Whether it rises with the angle between two rows, and ignores their lengths."""
        return False

    @property
    def is_embedded(self) -> bool:
        """Whether the estimator turns it into coordinates, so that any strategy can take it."""
        return False

    @property
    def centre_power(self) -> float:
        """The q for which `centre` minimises the weighted sum of ``distance ** q``."""
        return 2.0

    def pairwise(self, X: Floats, Y: Floats) -> Floats:
        """Measure from each row of one table to each row of another.

        Parameters
        ----------
        X : ndarray of shape (n, d)
            The rows.
        Y : ndarray of shape (m, d)
            The other rows.

        Returns
        -------
        ndarray of shape (n, m)
            The distances.

        Examples
        --------
        >>> ec.Minkowski(2).pairwise([[0, 0]], [[3, 4], [0, 1]])
        array([[5., 1.]])
        """
        if self.kernel() is None:
            raise NotImplementedError(f"{type(self).__name__} must define pairwise")
        return sweep_pairs(*self._kernel(), X, Y)

    def centre(self, X: Floats, weights: Floats) -> Floats:
        """The point that best stands for some rows: where K-means moves a centre.

        Parameters
        ----------
        X : ndarray of shape (n, d)
            The rows.
        weights : ndarray of shape (n,)
            Their weights.

        Returns
        -------
        ndarray of shape (d,)
            By default their mean.

        Examples
        --------
        >>> ec.Minkowski(1).centre(np.array([[0.0], [1.0], [9.0]]), np.ones(3))  # the median
        array([1.])
        """
        return weights @ X / weights.sum()

    def log_unit_volume(self, d: int) -> float | None:
        """The log volume of a norm's unit ball, which gives a `Ball` an exact density.

        Parameters
        ----------
        d : int
            The number of columns.

        Returns
        -------
        float or None
            None, the default, if the distance is not a norm.

        Examples
        --------
        >>> print(np.exp(ec.Minkowski(2).log_unit_volume(2)).round(4))
        3.1416
        """
        return None

    def kernel(self) -> tuple[Measure, Floats] | None:
        """A compiled form of the distance, which makes searches and training loops compiled too.

        Returns
        -------
        tuple or None
            An `evoclust.kernel` and a vector of parameters for it; by default None. Called as
            ``measure(x, columns, parameters, out)``, the kernel sets ``out[j]`` to the distance
            from ``x`` (d,) to column j of ``columns`` (d, m).

        Examples
        --------
        >>> @ec.kernel
        ... def first_gap(x, columns, parameters, out):
        ...     for j in range(len(out)):
        ...         out[j] = abs(x[0] - columns[0, j]) * parameters[0]
        >>> class FirstColumn(ec.Distance):
        ...     def kernel(self):
        ...         return first_gap, np.array([10.0])
        >>> FirstColumn().pairwise([[0, 0]], [[3, 4]])
        array([[30.]])
        """
        return None

    def with_groups(self, groups: Ints) -> Self:
        """This distance on a table with categories.

        Parameters
        ----------
        groups : ndarray of shape (d,)
            Each column's variable, from 0. The one-hot columns of a category share one.

        Returns
        -------
        Distance
            By default itself.

        Examples
        --------
        >>> ec.Gower().with_groups(np.array([0, 1, 1]))
        Gower(groups=(0, 1, 1))
        """
        return self

    def checked_pairwise(self, X: Floats, Y: Floats) -> Floats:
        """Call `pairwise`, and raise an error that names the distance if its result is unusable.

        Parameters
        ----------
        X, Y
            As for `pairwise`.

        Returns
        -------
        ndarray of shape (n, m)
            With no NaN.

        Examples
        --------
        >>> ec.Minkowski().checked_pairwise([[0.0]], [[np.nan]])
        Traceback (most recent call last):
        ValueError: Minkowski... returned NaN
        """
        result = np.asarray(self.pairwise(X, Y), dtype=np.float64)
        if result.shape != (len(X), len(Y)):
            raise ValueError(
                f"{type(self).__name__}.pairwise returned shape {result.shape}, "
                f"not {(len(X), len(Y))}"
            )
        self._refuse_nan(result)
        return result

    def nearest(self, X: Floats, centres: Floats) -> tuple[Ints, Floats]:
        """Find each row's nearest centre.

        Parameters
        ----------
        X : ndarray of shape (n, d)
            The rows.
        centres : ndarray of shape (m, d)
            The centres.

        Returns
        -------
        index : ndarray of shape (n,)
            Its position in `centres`.
        distances : ndarray of shape (n,)
            The distance to it.

        Examples
        --------
        >>> ec.Minkowski(1).nearest([[0], [4], [9]], [[1], [9]])
        (array([0, 0, 1]), array([1., 3., 0.]))
        """
        X, centres = tables(X, centres)
        return self._best_two(X, np.arange(len(X)), centres)[:2]

    def winners(
        self, X: Floats, centres: Floats, rows: Ints | None = None, n_jobs: int = 1
    ) -> tuple[Ints, Floats]:
        """Find each row's nearest centre, and a margin that it wins by at least.

        Parameters
        ----------
        X : ndarray of shape (n, d)
            The rows.
        centres : ndarray of shape (m, d)
            The centres.
        rows : ndarray of int, optional
            Only ``X[rows]``; by default all.
        n_jobs : int, default=1
            Threads.

        Returns
        -------
        index : ndarray of int
            Its position in `centres`.
        margins : ndarray of float
            A lower bound on how much farther the next centre is.

        Examples
        --------
        >>> ec.Minkowski(1).winners([[0], [4], [9]], [[1], [9]])[0]
        array([0, 0, 1])
        """
        X, centres = tables(X, centres)

        def contest(part: Ints) -> tuple[Ints, Floats]:
            index, first, second = self._best_two(X, part, centres)
            return index, np.subtract(second, first, out=np.zeros(len(part)), where=second > first)

        return in_parts(contest, row_numbers(X, rows), centres, n_jobs)

    def paired(self, X: Floats, centres: Floats, index: Ints) -> Floats:
        """Measure each row from one given centre.

        Parameters
        ----------
        X : ndarray of shape (n, d)
            The rows.
        centres : ndarray of shape (m, d)
            The centres.
        index : ndarray of shape (n,)
            Each row's position in `centres`.

        Returns
        -------
        ndarray of shape (n,)
            The distances.

        Examples
        --------
        >>> ec.Minkowski(1).paired([[0], [4]], [[1], [9]], [0, 1])
        array([1., 5.])
        """
        X, centres = tables(X, centres)
        index, out = pairing(X, centres, index), np.empty(len(X))
        if self.kernel() is not None:
            sweep = sweeps.compiled(sweeps.each_pair, ROWS, ROWS, INDEX, VECTOR)
            sweep(*self._kernel(), X, centres, index, out)
            self._refuse_nan(out)
            return out
        for centre in np.unique(index):
            own = index == centre
            out[own] = self.checked_pairwise(X[own], centres[centre][None])[:, 0]
        return out

    def closest(self, X: Floats, Y: Floats, k: int, n_jobs: int = 1) -> tuple[Ints, Floats]:
        """Find each row's nearest rows in another table.

        Parameters
        ----------
        X : ndarray of shape (n, d)
            The rows.
        Y : ndarray of shape (m, d)
            The rows to search.
        k : int
            How many, from 1 to m.
        n_jobs : int, default=1
            Threads.

        Returns
        -------
        index : ndarray of shape (n, k)
            Their positions in `Y`, nearest first.
        distances : ndarray of shape (n, k)
            The distances to them.

        Examples
        --------
        >>> ec.Minkowski(1).closest([[4]], [[0], [5], [9]], 2)
        (array([[1, 0]]), array([[1., 4.]]))
        """
        X, Y = tables(X, Y)
        require_count(k, len(Y))

        def search(part: Ints) -> tuple[Ints, Floats]:
            index, distances = np.full((len(part), k), -1), np.full((len(part), k), np.inf)
            if self.kernel() is not None:
                sweep = sweeps.compiled(sweeps.best_few, ROWS, INDEX, MATRIX, INDICES, MATRIX)
                queries = np.ascontiguousarray(X[part])
                sweep(*self._kernel(), Y, np.arange(len(Y)), queries, index, distances)
                self._refuse_nan(distances)
                return index, distances
            for block in _blocks(len(part), Y):
                index[block], distances[block] = _least(self.checked_pairwise(X[part[block]], Y), k)
            return index, distances

        return in_parts(search, np.arange(len(X)), Y, n_jobs)

    def neighbours(self, X: Floats, k: int, n_jobs: int = 1) -> tuple[Ints, Floats]:
        """Find each row's nearest other rows.

        Parameters
        ----------
        X : ndarray of shape (n, d)
            The rows.
        k : int
            How many, from 1 to n - 1.
        n_jobs : int, default=1
            Threads.

        Returns
        -------
        index : ndarray of shape (n, k)
            Their positions in `X`, nearest first.
        distances : ndarray of shape (n, k)
            The distances to them.

        Examples
        --------
        >>> ec.Minkowski(1).neighbours([[0], [5], [9]], 1)[0].ravel()
        array([1, 2, 1])
        """
        require_count(k, len(X) - 1)
        index, distances = self.closest(X, X, k + 1, n_jobs)
        others = index != np.arange(len(X))[:, None]
        others[others.all(axis=1), -1] = False  # earlier copies of the row crowded it out
        return index[others].reshape(-1, k), distances[others].reshape(-1, k)

    def run(self, loop: Any, *arguments: Any) -> Any:
        """Run a training loop under this distance.

        With a `kernel` the loop runs compiled. Without one, the same source runs in Python and
        ``measure`` calls `pairwise`.

        Parameters
        ----------
        loop : callable
            An `evoclust.kernel`, called as ``loop(measure, parameters, *arguments)``.
        *arguments
            Numbers and arrays.

        Returns
        -------
        object
            What the loop returns.

        Examples
        --------
        >>> @ec.kernel
        ... def loop(measure, parameters, x, columns, out):
        ...     measure(x, columns, parameters, out)
        ...     return out[0]
        >>> ec.Minkowski(1).run(loop, np.zeros(2), np.array([[3.0], [4.0]]), np.empty(1))
        7.0
        """
        if self.kernel() is not None:
            return sweeps.compiled(loop, *map(numba.typeof, arguments))(*self._kernel(), *arguments)

        def measure(x: Floats, columns: Floats, parameters: Floats, out: Floats) -> None:
            out[:] = self.checked_pairwise(x[None], columns.T)[0]

        return loop.py_func(measure, np.empty(0), *arguments)

    def _kernel(self, owner: type[Distance] | None = None) -> tuple[Measure, Floats]:
        """The kernel of `owner`, by default of this class, as compiled loops take it."""
        measure, parameters = (owner or type(self)).kernel(self) or (None, ())
        if measure is None or not numba.extending.is_jitted(measure):
            raise ValueError(
                f"{type(self).__name__}.kernel must return a function decorated with "
                "evoclust.kernel, and its parameters"
            )
        return sweeps.address(measure), np.array(parameters, dtype=np.float64).ravel()

    def _best_two(self, X: Floats, rows: Ints, centres: Floats) -> tuple[Ints, Floats, Floats]:
        require_count(1, len(centres))
        index, first, second = np.empty_like(rows), np.empty(len(rows)), np.empty(len(rows))
        if self.kernel() is not None:
            sweep = sweeps.compiled(sweeps.best_two, ROWS, INDEX, MATRIX, INDEX, VECTOR, VECTOR)
            sweep(*self._kernel(), X, rows, np.ascontiguousarray(centres), index, first, second)
            self._refuse_nan(first)
            return index, first, second
        for block in _blocks(len(rows), centres):
            found = np.array(self.checked_pairwise(X[rows[block]], centres))
            index[block] = found.argmin(axis=1)
            cells = np.arange(len(found)), index[block]
            first[block] = found[cells]
            found[cells] = np.inf
            second[block] = found.min(axis=1)
        return index, first, second

    def _refuse_nan(self, distances: Floats) -> None:
        if np.isnan(distances).any():
            method = "pairwise" if self.kernel() is None else "kernel"
            raise ValueError(f"{type(self).__name__}.{method} returned NaN")


def tables(X: Any, Y: Any) -> tuple[Floats, Floats]:
    """Both as float arrays with the same columns; kernels do not check bounds."""
    X, Y = np.asarray(X, dtype=np.float64), np.asarray(Y, dtype=np.float64)
    if X.ndim != 2 or Y.ndim != 2 or X.shape[1] != Y.shape[1]:
        raise ValueError(
            f"a distance needs two tables with the same columns, not shapes {X.shape} and {Y.shape}"
        )
    return X, Y


def sweep_pairs(measure: Measure, parameters: Floats, X: Floats, Y: Floats) -> Floats:
    """`Distance.pairwise` from a kernel."""
    X, Y = tables(X, Y)
    many, few = (X, Y) if len(X) >= len(Y) else (Y, X)
    out = np.empty((len(few), len(many)))
    sweep = sweeps.compiled(sweeps.all_pairs, ROWS, INDEX, MATRIX, MATRIX)
    sweep(measure, parameters, many, np.arange(len(many)), np.ascontiguousarray(few), out)
    return out.T if many is X else out


def row_numbers(X: Floats, rows: Ints | None) -> Ints:
    """`rows` as kernels need them, or all those of `X`."""
    if rows is None:
        return np.arange(len(X))
    rows = np.ascontiguousarray(rows).astype(np.int64, casting="same_kind", copy=False)
    if rows.ndim != 1 or (len(rows) and rows.view(np.uint64).max() >= len(X)):  # or negative
        raise ValueError(f"rows must be a vector of numbers from 0 to {len(X) - 1}")
    return rows


def pairing(X: np.ndarray, centres: Floats, index: Ints) -> Ints:
    if len(index) != len(X):
        raise ValueError(f"{len(X)} rows need as many centre numbers, not {len(index)}")
    return row_numbers(centres, index)


def require_count(k: int, available: int) -> None:
    if not (isinstance(k, int | np.integer) and 1 <= k <= available):
        raise ValueError(f"cannot find the {k!r} nearest of {available} rows")


def threads_for(n: int, others: Floats, n_jobs: int) -> int:
    """How many of `n_jobs` threads it repays to measure `n` rows against `others`."""
    # Beside its differences, each pair and each row has a fixed cost.
    work = n * (len(others) + 8) * (others.shape[1] + 16)
    return max(1, min(n_jobs, n, work // _THREAD_WORK))


def in_parts(
    function: Callable[[Ints], tuple[Ints, Floats]], rows: Ints, others: Floats, n_jobs: int
) -> tuple[Ints, Floats]:
    """`function`, which measures rows against `others`, on as many threads as that repays."""
    n_parts = threads_for(len(rows), others, n_jobs)
    if n_parts < 2:
        return function(rows)
    index, values = zip(*thread_map(function, np.array_split(rows, n_parts), n_jobs), strict=True)
    return np.concatenate(index), np.concatenate(values)


def _blocks(n: int, Y: Floats) -> list[slice]:
    # A NumPy formula is apt to hold every difference, so a block allows for the columns too.
    size = max(1, min(_BLOCK // len(Y), 4 * _BLOCK // max(Y.size, 1)))
    return [slice(start, start + size) for start in range(0, n, size)]


def _least(found: Floats, k: int) -> tuple[Ints, Floats]:
    """The `k` least of each row in order, without sorting the rest."""
    limit = np.partition(found, k - 1, axis=1)[:, k - 1 : k]
    below, tied = found < limit, found == limit
    below |= tied & (tied.cumsum(axis=1) <= k - below.sum(axis=1, keepdims=True))
    index, distances = np.nonzero(below)[1].reshape(-1, k), found[below].reshape(-1, k)
    order = distances.argsort(axis=1, kind="stable")
    return np.take_along_axis(index, order, 1), np.take_along_axis(distances, order, 1)
