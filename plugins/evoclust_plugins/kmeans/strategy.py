"""Lloyd's algorithm, with restarts."""

from dataclasses import replace
from hashlib import blake2b
from typing import Any, ClassVar, NamedTuple

import numpy as np

import evoclust as ec
from evoclust_plugins import prototypes
from evoclust_plugins.prototypes import Floats

_STARTS = 10
# Starts run side by side on tables between these sizes. On a smaller one they are mostly Python,
# which threads only slow down. On a larger one they take turns with all threads, to save memory.
_FEWEST_CELLS, _MOST_ROWS = 20_000, 250_000


class _Run(NamedTuple):
    centres: Floats
    counts: Floats
    spread: float
    fitness: float
    iterations: int
    stop: str


class KMeans(ec.Strategy):
    """K-means under any distance. Name: "kmeans".

    From the same start, Euclidean K-means gives scikit-learn's labels. A centre that loses all its
    rows takes the row that is farthest from its own centre. A run that comes back to centres it
    has had before stops at the best state of that cycle.

    `EvoClust.history_` has a row for each start, whose ``stop`` is "converged", "tol", "cycle" or
    "max_iter". ``solution_.fitness`` is the power mean of the rows' distances to their centres: the
    root mean square for Euclidean or ``centre="mean"``, the mean for Manhattan and cosine, the
    largest for Chebyshev.

    Parameters
    ----------
    init : {"k-means++", "random"} or array of shape (n_clusters, d), default="k-means++"
        An array is in the user's units, and cluster i starts from its row i.
    n_init : int, optional
        The number of starts, of which the fittest is kept. By default 10, or 1 from an array.
    max_iter : int, default=300
        The most iterations of one start.
    tol : float, default=1e-4
        Stop when the centres' squared steps sum to at most this share of the columns' mean
        variance. With 0, stop only when no row changes cluster.
    centre : {"distance", "mean"}, default="distance"
        Move a centre by the distance's own rule, such as the median for Manhattan, or to the
        mean whatever the distance.

    Examples
    --------
    >>> from evoclust_plugins import KMeans
    >>> X = [[0.0], [1.0], [5.0], [20.0], [22.0]]
    >>> model = ec.EvoClust(2, KMeans(), distance="manhattan", normaliser="none", random_state=0)
    >>> model.fit(X).cluster_centers_.ravel()  # the medians
    array([ 1., 21.])
    """

    uses: ClassVar[frozenset[str]] = frozenset({"distance"})
    needs_k: ClassVar[bool] = True

    init: Any = "k-means++"
    n_init: int | None = None
    max_iter: int = 300
    tol: float = 1e-4
    centre: str = "distance"

    def check(self) -> None:
        prototypes.require_init(self, ("k-means++", "random"))
        self.require_choice("centre", "distance", "mean")
        self.require("max_iter", 1, whole=True)
        self.require("tol", 0)
        if self.n_init is not None:
            self.require("n_init", 1, whole=True)
            if self.n_init > 1 and not isinstance(self.init, str):
                raise ValueError(f"KMeans: an init array is one start, not n_init={self.n_init}")

    @property
    def keeps_numbers(self) -> bool:
        return not isinstance(self.init, str)

    def cluster_limits(self) -> tuple[int, int | None]:
        return prototypes.counts_allowed(self.init)

    def search(self, problem: ec.Problem) -> ec.Solution:
        problem = replace(problem, X=prototypes.read_only(problem.X))
        count = self.n_init or (_STARTS if isinstance(self.init, str) else 1)
        least_shift = self.tol**0.5 * _deviation(problem) if self.tol else 0.0
        abreast = count > 1 and problem.X.size >= _FEWEST_CELLS and len(problem.X) <= _MOST_ROWS
        n_jobs = problem.n_jobs if abreast else 1

        def attempt(rng: np.random.Generator) -> _Run:
            own = replace(problem, rng=rng, n_jobs=1 if abreast else problem.n_jobs)
            return self._descend(own, least_shift)

        runs: list[_Run] = []
        history = []
        # A few at a time, so that progress shows and an interrupt is heard.
        for first in range(0, count, n_jobs):
            for run in ec.thread_map(
                attempt, problem.rng.spawn(min(n_jobs, count - first)), n_jobs
            ):
                runs.append(run)
                best = _fittest(runs)
                history.append(
                    {
                        "start": len(runs) - 1,
                        "iterations": run.iterations,
                        "stop": run.stop,
                        "fitness": run.fitness,
                        "best_fitness": best.fitness,
                    }
                )
                problem.report(history[-1])
        return ec.Solution.from_prototypes(
            best.centres,
            problem.distance,
            best.counts,
            best.spread,
            fitness=best.fitness,
            history=tuple(history),
        )

    def _descend(self, problem: ec.Problem, least_shift: float) -> _Run:
        assert problem.n_clusters is not None
        partition = _partition(problem, prototypes.start(self, problem, problem.n_clusters))
        if not problem.distance.is_euclidean:
            return self._wander(problem, partition, least_shift)
        iterations, stop = 0, "empty"
        while stop == "empty":
            partition = _refilled(problem, partition)
            count, stop = partition.descend(self.max_iter - iterations, least_shift)
            iterations += count
        return self._assess(problem, partition, iterations, stop)

    def _wander(self, problem: ec.Problem, partition: ec.Partition, least_shift: float) -> _Run:
        """Under another distance an iteration may lose, and so the labels may recur."""
        seen: dict[bytes, int] = {}
        for iteration in range(1, self.max_iter + 1):
            partition = _refilled(problem, partition)
            before = partition.centres
            if not partition.move(self._centres(problem, partition)):
                return self._assess(problem, partition, iteration, "converged")
            if least_shift and np.square((partition.centres - before) / least_shift).sum() <= 1:
                return self._assess(problem, partition, iteration, "tol")
            # The labels decide all that follows, and unlike the centres they do not round.
            state = blake2b(partition.labels.data, digest_size=16).digest()
            if period := iteration - seen.setdefault(state, iteration):
                cycle = []
                for _ in range(period):
                    partition = _refilled(problem, partition)
                    partition.move(self._centres(problem, partition))
                    cycle.append(self._assess(problem, partition, iteration, "cycle"))
                return _fittest(cycle)
        return self._assess(problem, partition, self.max_iter, "max_iter")

    def _centres(self, problem: ec.Problem, partition: ec.Partition) -> Floats:
        X, distance = problem.X, problem.distance
        if self.centre == "mean":
            return partition.means()
        members = np.split(partition.labels.argsort(kind="stable"), partition.sizes.cumsum()[:-1])
        centres = [distance.centre(X[rows], problem.weights[rows]) for rows in members]
        if any(np.shape(centre) != X.shape[1:] for centre in centres):
            raise ValueError(f"{type(distance).__name__}.centre must return shape {X.shape[1:]}")
        if not np.isfinite(centres).all():
            raise ValueError(f"{type(distance).__name__}.centre returned NaN or infinity")
        return np.array(centres, dtype=np.float64)

    def _assess(
        self, problem: ec.Problem, partition: ec.Partition, iterations: int, stop: str
    ) -> _Run:
        if not partition.sizes.all():
            partition = _filled(problem, partition)
        gaps, weights = partition.distances(), problem.weights
        power = 2.0 if self.centre == "mean" else problem.distance.centre_power
        spread = prototypes.power_mean(gaps, weights, 2.0)
        fitness = spread if power == 2 else prototypes.power_mean(gaps, weights, power)
        counts = np.bincount(partition.labels, weights).astype(np.float64)
        return _Run(partition.centres, counts, spread, fitness, iterations, stop)


def _partition(problem: ec.Problem, centres: Floats) -> ec.Partition:
    return ec.Partition(problem.X, problem.weights, centres, problem.distance, problem.n_jobs)


def _refilled(problem: ec.Problem, partition: ec.Partition) -> ec.Partition:
    """With each empty cluster given one of the rows that are farthest from their centres."""
    if partition.sizes.all():
        return partition
    empty, gaps = np.flatnonzero(partition.sizes == 0), partition.distances()
    partition.give(farthest := np.argpartition(gaps, -len(empty))[::-1][: len(empty)], empty)
    is_mended = partition.sizes.all() and gaps[farthest].min() > 0
    return partition if is_mended else _filled(problem, partition)


def _filled(problem: ec.Problem, partition: ec.Partition) -> ec.Partition:
    """With the centres of empty clusters moved onto rows, or dropped if they win none even so."""
    centres, index, _ = prototypes.occupy(problem, partition.centres, len(partition.centres))
    return _partition(problem, centres[np.unique(index)])


def _fittest(runs: list[_Run]) -> _Run:
    if len(runs) == 1:
        return runs[0]
    return runs[prototypes.first_least(np.array([run.fitness for run in runs]))]


def _deviation(problem: ec.Problem) -> float:
    """The root of the columns' mean variance."""
    X, weights = problem.X, problem.weights
    gaps = ec.Minkowski().nearest(X, (weights @ X / weights.sum())[None])[1]
    return prototypes.power_mean(gaps, weights, 2.0) / X.shape[1] ** 0.5
