"""The rows' nearest centres, kept up to date as the centres move."""

import numpy as np

import evoclust as ec
from evoclust_plugins.prototypes import Floats, Ints, occupy, read_only


class Partition:
    """Labels, and the size and sum of each cluster.

    Under a metric, a row that wins by some margin cannot change cluster until its own centre
    and one other have together moved that far (Hamerly, "Making k-means even faster"). So each
    cluster keeps a running total of such movement, and each row the total at which it falls due.
    """

    def __init__(self, problem: ec.Problem, centres: Floats) -> None:
        self._problem, self._X = problem, read_only(problem.X)
        self._weights = read_only(problem.weights)
        self._stale = np.empty(len(self._X), np.int64)
        self._begin(centres)

    def _begin(self, centres: Floats) -> None:
        problem, self.centres = self._problem, centres
        self.labels, self._due = problem.distance.winners(self._X, centres, None, problem.n_jobs)
        self._travelled = np.zeros(len(centres))
        self.recount()

    def recount(self) -> None:
        """Add up the clusters afresh, dropping the rounding that transfers leave."""
        self.sizes = np.zeros(len(self.centres), np.int64)
        self._masses, self._sums = np.zeros(len(self.centres)), np.zeros(self.centres.shape)
        _add_up(self._X, self._weights, self.labels, self.sizes, self._masses, self._sums)
        self._peak_masses = self._masses.copy()

    def means(self) -> Floats:
        if _have_shrunk(self._masses, self._peak_masses):  # what is left may be mostly rounding
            self.recount()
        return self._sums / self._masses[:, None]

    def members(self) -> list[Ints]:
        return np.split(self.labels.argsort(kind="stable"), self.sizes.cumsum()[:-1])

    def move(self, centres: Floats) -> int:
        """Follow the centres to their new places; returns how many rows changed cluster."""
        distance = self._problem.distance
        if distance.is_metric and len(centres) > 1:
            steps = distance.paired(self.centres, centres, np.arange(len(centres)))
            rows = self._stale[
                : _fall_due(steps, self._travelled, self.labels, self._due, self._stale)
            ]
        else:
            rows = np.arange(len(self._X))
        self.centres = centres
        winners, margins = distance.winners(self._X, centres, rows, self._problem.n_jobs)
        _renew(rows, winners, margins, self._travelled, self._due)
        totals = self.sizes, self._masses, self._sums
        return _transfer(self._X, self._weights, rows, winners, self.labels, *totals)

    def refill(self) -> None:
        """Give each empty cluster one of the rows that are farthest from their centres."""
        empty, gaps = np.flatnonzero(self.sizes == 0), self.distances()
        farthest = np.argpartition(gaps, -len(empty))[::-1][: len(empty)].copy()
        self._due[farthest] = -np.inf
        totals = self.sizes, self._masses, self._sums
        _transfer(self._X, self._weights, farthest, empty, self.labels, *totals)
        if not (self.sizes.all() and gaps[farthest].min() > 0):
            self.fill()

    def fill(self) -> None:
        """Move the centres of empty clusters onto rows, and drop those that win none even so."""
        centres, index, _ = occupy(self._problem, self.centres, len(self.centres))
        self._begin(centres[np.unique(index)])

    def distances(self) -> Floats:
        """From each row to its centre."""
        return self._problem.distance.paired(self._X, self.centres, self.labels)


@ec.kernel
def _add_up(
    X: Floats, weights: Floats, labels: Ints, sizes: Ints, masses: Floats, sums: Floats
) -> None:
    for row in range(len(X)):
        label, weight = labels[row], weights[row]
        sizes[label] += 1
        masses[label] += weight
        for i in range(X.shape[1]):
            sums[label, i] += weight * X[row, i]


@ec.kernel
def _have_shrunk(masses: Floats, peaks: Floats) -> bool:
    """Whether some cluster has lost nearly all of its peak mass. The `peaks` are kept up."""
    found = False
    for c in range(len(masses)):
        found |= masses[c] < 1e-6 * peaks[c]
        peaks[c] = max(peaks[c], masses[c])
    return found


@ec.kernel
def _fall_due(steps: Floats, travelled: Floats, labels: Ints, due: Floats, stale: Ints) -> int:
    """Add the centres' `steps` to the totals, list the rows that fall due, and count them."""
    longest = runner_up = 0.0
    for step in steps:
        longest, runner_up = max(longest, step), max(runner_up, min(longest, step))
    limits, count = np.empty(len(steps)), 0
    for c in range(len(steps)):
        travelled[c] += steps[c] + (runner_up if steps[c] == longest else longest)
        limits[c] = travelled[c] * (1 + 1e-12)
    # No branch: an entry is overwritten unless it counts. An unsigned index spares a test too.
    for row in range(len(labels)):
        stale[np.uint64(count)] = row
        count += not due[row] > limits[np.uint64(labels[row])]
    return count


@ec.kernel
def _transfer(
    X: Floats,
    weights: Floats,
    rows: Ints,
    winners: Ints,
    labels: Ints,
    sizes: Ints,
    masses: Floats,
    sums: Floats,
) -> int:
    moved = 0
    for j in range(len(rows)):
        row, new = rows[j], winners[j]
        old = labels[row]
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


@ec.kernel
def _renew(rows: Ints, winners: Ints, margins: Floats, travelled: Floats, due: Floats) -> None:
    for j in range(len(rows)):
        due[rows[j]] = travelled[winners[j]] + margins[j]
