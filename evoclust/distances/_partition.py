"""Lloyd's algorithm: the rows' nearest centres, kept up to date as the centres move."""

from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from evoclust._arrays import Floats, Ints, read_only
from evoclust._parallel import single_threaded_blas, thread_map
from evoclust.compiling import kernel
from evoclust.distances._base import Distance, pairing, row_numbers, tables, threads_for
from evoclust.distances._gemm import find_distances, find_winners

type Stop = Literal["converged", "tol", "empty", "max_iter"]

# Steps over at most this many differences in all stay compiled, so that an interrupt is heard.
_UNBROKEN_WORK = 2**31


class _Books(NamedTuple):
    """For each row its cluster and when it falls due; for each cluster, its running totals."""

    labels: Ints
    due: Floats
    travelled: Floats
    sizes: Ints
    masses: Floats
    peak_masses: Floats
    sums: Floats


class Partition:
    """Rows divided among their nearest centres, which follow as the centres move.

    Under a metric, a row that wins by some margin cannot change cluster until its own centre
    and one other have together moved that far (Hamerly, *Making k-means even faster*), and it is
    not measured until then.

    Parameters
    ----------
    X : ndarray of shape (n, d)
        Finite rows.
    weights : ndarray of shape (n,)
        Positive.
    centres : ndarray of shape (k, d)
        Where the centres start.
    distance : Distance
        Decides which is nearest.
    n_jobs : int, default=1
        Threads. The result does not depend on it.

    Attributes
    ----------
    labels : ndarray of shape (n,)
        The cluster of each row. Read only.
    sizes : ndarray of shape (k,)
        The rows in each cluster. Read only.

    Examples
    --------
    >>> X = np.array([[0.0], [1.0], [8.0], [9.0]])
    >>> partition = ec.Partition(X, np.ones(4), X[:2], ec.Minkowski())
    >>> partition.descend(100)
    (2, 'converged')
    >>> partition.centres.ravel().tolist(), partition.labels.tolist()
    ([0.5, 8.5], [0, 0, 1, 1])
    """

    def __init__(
        self, X: Floats, weights: Floats, centres: Floats, distance: Distance, n_jobs: int = 1
    ) -> None:
        X, centres = tables(X, centres)
        if np.shape(weights) != (len(X),):
            raise ValueError(f"{len(X)} rows need as many weights, not shape {np.shape(weights)}")
        self._X = read_only(np.ascontiguousarray(X))
        self._weights = read_only(np.ascontiguousarray(weights, dtype=np.float64))
        self._centres, self._distance, self._n_jobs = np.array(centres, order="C"), distance, n_jobs
        winners, margins = distance.winners(self._X, centres, None, n_jobs)
        k, labels = len(centres), pairing(X, centres, winners).copy()
        travelled, masses, peaks = np.zeros((3, k))
        due, sizes, sums = (
            np.array(margins, np.float64),
            np.zeros(k, np.int64),
            np.zeros(centres.shape),
        )
        self._books = _Books(labels, due.reshape(len(X)), travelled, sizes, masses, peaks, sums)
        self.labels, self.sizes, self._n_stale = read_only(labels), read_only(sizes), len(X)
        _recount(self._X, self._weights, *self._books)

    @property
    def centres(self) -> Floats:
        """Where the centres are now, of shape (k, d)."""
        return self._centres

    def means(self) -> Floats:
        """The weighted mean of each cluster.

        Returns
        -------
        ndarray of shape (k, d)
            NaN for a cluster with no rows.

        Examples
        --------
        >>> X = np.array([[0.0], [1.0], [8.0], [9.0]])
        >>> partition = ec.Partition(X, np.ones(4), X[:2], ec.Minkowski())
        >>> partition.means().ravel()
        array([0., 6.])
        """
        return _means(self._X, self._weights, *self._books)

    def distances(self) -> Floats:
        """How far each row is from its centre.

        Returns
        -------
        ndarray of shape (n,)
            Under the partition's distance.

        Examples
        --------
        >>> X = np.array([[0.0], [1.0], [8.0], [9.0]])
        >>> partition = ec.Partition(X, np.ones(4), X[:2], ec.Minkowski())
        >>> partition.distances()
        array([0., 0., 7., 8.])
        """
        return self._distance.paired(self._X, self._centres, self.labels)

    def move(self, centres: Floats) -> int:
        """Follow the centres to their new places.

        Parameters
        ----------
        centres : ndarray of shape (k, d)
            In the same order as before.

        Returns
        -------
        int
            How many rows changed cluster.

        Examples
        --------
        >>> X = np.array([[0.0], [1.0], [8.0], [9.0]])
        >>> partition = ec.Partition(X, np.ones(4), X[:2], ec.Minkowski())
        >>> partition.move(partition.means()), partition.labels
        (1, array([0, 0, 1, 1]))
        """
        X, distance, books = self._X, self._distance, self._books
        before, centres = self._centres, np.array(centres, np.float64, order="C")
        if centres.shape != before.shape:
            raise ValueError(f"the centres had shape {before.shape}, and now {centres.shape}")
        if distance.is_metric:
            steps = distance.paired(before, centres, np.arange(len(centres)))
            books.travelled[:] += _reach(steps)

        def review(span: tuple[int, int]) -> tuple[Ints, Ints, Floats]:
            rows = np.arange(*span)
            if distance.is_metric:
                rows = _fall_due(books.labels, books.due, books.travelled, *span)
            winners, margins = distance.winners(X, centres, rows)
            return rows, pairing(rows, centres, winners), np.reshape(margins, len(rows))

        threads = threads_for(self._n_stale, centres, self._n_jobs)
        spans = pairwise(len(X) * part // threads for part in range(threads + 1))
        self._centres, self._n_stale, moved = centres, 0, 0
        for rows, winners, margins in thread_map(review, spans, threads):
            self._n_stale += len(rows)
            moved += _transfer(X, self._weights, rows, winners, margins, *books)
        return moved

    def give(self, rows: Ints, labels: Ints) -> None:
        """Put rows in other clusters until the next `move`, as when one has become empty.

        Parameters
        ----------
        rows, labels : ndarray of shape (m,)
            The numbers of the rows, and the cluster of each.

        Examples
        --------
        >>> X = np.array([[0.0], [1.0], [8.0], [9.0]])
        >>> partition = ec.Partition(X, np.ones(4), X[:2], ec.Minkowski())
        >>> partition.give(np.array([3]), np.array([0]))
        >>> partition.labels
        array([0, 1, 1, 0])
        """
        rows = row_numbers(self._X, rows)
        labels, margins = pairing(rows, self._centres, labels), np.full(len(rows), -np.inf)
        _transfer(self._X, self._weights, rows, labels, margins, *self._books)

    def descend(self, max_iter: int, least_shift: float = 0.0) -> tuple[int, Stop]:
        """Move the centres to their `means`, again and again.

        Parameters
        ----------
        max_iter : int
            The most moves.
        least_shift : float, default=0.0
            Stop once the centres' squared steps sum to at most the square of this.

        Returns
        -------
        moves : int
            How many were made.
        stop : {"converged", "tol", "empty", "max_iter"}
            Whether no row changed cluster, the steps were small, a cluster has no rows and so no
            mean, or the moves ran out.

        Examples
        --------
        >>> X = np.array([[0.0], [1.0], [8.0], [9.0]])
        >>> partition = ec.Partition(X, np.ones(4), X[:2], ec.Minkowski())
        >>> partition.descend(1)
        (1, 'max_iter')
        """
        X, moves, least_shift = self._X, 0, float(least_shift)
        while moves < max_iter:
            if not self.sizes.all():
                return moves, "empty"
            before = self._centres
            if self._distance.is_euclidean and threads_for(self._n_stale, before, self._n_jobs) < 2:
                most = min(max_iter - moves, 1 + _UNBROKEN_WORK // (1 + X.size * len(before)))
                with single_threaded_blas():
                    found = _descend(X, self._weights, before, most, least_shift, *self._books)
                count, moved, self._n_stale, before, self._centres = found
                if moved < 0:
                    raise ValueError("a row or a centre holds NaN or infinity")
            else:
                count, moved = 1, self.move(self.means())
            moves += count
            if not moved or _is_slight(before, self._centres, least_shift):
                return moves, "tol" if moved else "converged"
        return moves, "max_iter"


@kernel
def _descend(
    X: Floats, weights: Floats, centres: Floats, most: int, least_shift: float, *books: Any
) -> tuple[int, int, int, Floats, Floats]:
    """Up to `most` Euclidean moves, and how many that was.

    Then of the last: the rows that moved (-1 for NaN) and that were measured, and the centres
    before and after it.
    """
    labels, due, travelled, sizes = books[:4]
    steps, own = np.empty(len(centres)), np.arange(len(centres))
    count, moved, n_stale, before = 0, 1, 0, centres
    while count < most and moved > 0 and sizes.min() > 0:
        count, before, centres = count + 1, centres, _means(X, weights, *books)
        find_distances(before, centres, own, steps)
        for c, reach in enumerate(_reach(steps)):
            travelled[c] += reach
        rows = _fall_due(labels, due, travelled, 0, len(X))
        n_stale, winners, margins = len(rows), np.empty(len(rows), np.int64), np.empty(len(rows))
        is_sound = find_winners(X, rows, centres, winners, margins)
        moved = _transfer(X, weights, rows, winners, margins, *books) if is_sound else -1
        if _is_slight(before, centres, least_shift):
            break
    return count, moved, n_stale, before, centres


@kernel
def _is_slight(before: Floats, after: Floats, least_shift: float) -> bool:
    total = 0.0
    for c in range(len(after)):
        for i in range(after.shape[1]):
            total += ((after[c, i] - before[c, i]) / least_shift) ** 2
    return least_shift > 0 and total <= 1


@kernel
def _recount(X: Floats, weights: Floats, *books: Any) -> None:
    labels, _, _, sizes, masses, peak_masses, sums = books
    sizes[:], masses[:], sums[:] = 0, 0.0, 0.0
    for row in range(len(X)):
        label, weight = np.uint64(labels[row]), weights[row]
        sizes[label] += 1
        masses[label] += weight
        for i in range(X.shape[1]):
            sums[label, i] += weight * X[row, i]
    for c in range(len(masses)):
        peak_masses[c] = masses[c]


@kernel(fastmath=False)
def _means(X: Floats, weights: Floats, *books: Any) -> Floats:
    sizes, masses, peak_masses, sums = books[3:]
    for c in range(len(masses)):
        if masses[c] < 1e-6 * peak_masses[c]:  # what transfers have left may be mostly rounding
            _recount(X, weights, *books)
    means = np.empty(sums.shape)
    for c in range(len(masses)):
        peak_masses[c] = max(peak_masses[c], masses[c])
        for i in range(sums.shape[1]):
            means[c, i] = sums[c, i] / masses[c] if sizes[c] else np.nan
    return means


@kernel
def _reach(steps: Floats) -> Floats:
    """How much of a row's margin the `steps` can use up: its centre's, and the longest other."""
    longest = runner_up = 0.0
    for step in steps:
        longest, runner_up = max(longest, step), max(runner_up, min(longest, step))
    reach = np.empty(len(steps))
    for c in range(len(steps)):
        reach[c] = steps[c] + (runner_up if steps[c] == longest else longest)
    return reach


@intrinsic
def _trailing_zeros(_: Any, word: Any = None) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, False))

    return types.int64(types.int64), emit


@kernel
def _fall_due(labels: Ints, due: Floats, travelled: Floats, first: int, last: int) -> Ints:
    """Those of the rows from `first` to before `last` whose margins may be used up."""
    rows, count, limits = np.empty(last - first, np.int64), 0, np.empty(len(travelled))
    for c in range(len(limits)):
        limits[c] = travelled[c] * (1 + 1e-12)
    # Rows are marked in the bits of a word. A store whose place depends on each row's test would
    # hold up the loads that follow it. An unsigned index spares the test for a negative one.
    for start in range(first, last, 64):
        own, theirs, marks = labels[start:last], due[start:last], 0
        for j in range(min(64, len(own))):
            marks |= int(not theirs[j] > limits[np.uint64(own[j])]) << j
        while marks:
            rows[count] = start + _trailing_zeros(marks)
            count, marks = count + 1, marks & (marks - 1)
    return rows[:count]


@kernel
def _transfer(
    X: Floats, weights: Floats, rows: Ints, winners: Ints, margins: Floats, *books: Any
) -> int:
    labels, due, travelled, sizes, masses, _, sums = books
    moved = 0
    for j in range(len(rows)):
        row, new = np.uint64(rows[j]), np.uint64(winners[j])
        old, due[row] = np.uint64(labels[row]), travelled[new] + margins[j]
        if new != old:
            moved += 1
            labels[row], weight = new, weights[row]
            sizes[old] -= 1
            sizes[new] += 1
            masses[old] -= weight
            masses[new] += weight
            for i in range(X.shape[1]):
                sums[old, i] -= weight * X[row, i]
                sums[new, i] += weight * X[row, i]
    return moved
