"""What the networks share: the order of rows, the schedules, and the way to a solution."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import scipy

import evoclust as ec
from evoclust_plugins import prototypes
from evoclust_plugins.prototypes import Floats, Ints

DECAYS = ("exponential", "linear", "inverse")
#: A network holds a number for every pair of nodes, or takes a step for each.
MOST_NODES = 4096
# Training runs in stages: each is a row of history, and bounds the wait for an interrupt.
_STAGES, _LONGEST_STAGE = 10, 2**15

History = tuple[dict[str, Any], ...]


class Network(ec.Strategy):
    """A strategy that moves nodes towards one row at a time."""

    uses: ClassVar[frozenset[str]] = frozenset({"distance"})
    online: ClassVar[bool] = True

    def _train(
        self,
        problem: ec.Problem,
        steps: int,
        earlier: ec.Solution | None,
        stage: Callable[[Ints, Ints], float],
        in_order: bool = False,
    ) -> History:
        """Call ``stage(rows, times)`` until the steps are taken.

        After an `earlier` solution there is instead a step for each row of the batch.
        """
        picker = prototypes.Picker(problem.weights)
        history = list(earlier.history) if earlier else []
        done, lap = int(history[-1]["step"]) if history else 0, n_rows(problem)
        if earlier:
            steps = lap = min(lap, max(steps, len(problem.X)))
        length = min(steps if earlier else -(-steps // _STAGES), _LONGEST_STAGE)
        shuffled = problem.rng.permutation(lap) if earlier and not in_order else None
        for first in range(0, steps, length):
            times = np.arange(first, min(first + length, steps))
            if shuffled is not None:
                shares = (shuffled[times] + 0.5) / lap
            else:
                shares = (times % lap + 0.5) / lap if in_order else problem.rng.random(len(times))
            error = stage(picker.at(shares), done + times) / len(times)
            if np.isnan(error):
                raise ValueError(f"{type(problem.distance).__name__}.kernel returned NaN")
            history.append({"step": done + first + len(times), "quantisation_error": error})
            problem.report(history[-1])
        return tuple(history)


def n_rows(problem: ec.Problem) -> int:
    """The rows there would be if each were written as often as its weight says."""
    return max(len(problem.X), round(min(problem.weights.sum(), 2.0**53)))


def schedule(start: float, end: float, progress: Floats, decay: str) -> Floats:
    """Values that go from `start` to `end` as `progress` goes from 0 to 1, and then stay."""
    progress = np.minimum(progress, 1.0)
    if decay == "linear" or start == end:
        return start + (end - start) * progress
    if decay == "inverse":
        return start / (1 + (start / end - 1) * progress)
    return start * np.exp(np.log(end / start) * progress)


def require_positive(strategy: ec.Component, *settings: str) -> None:
    for setting in settings:
        if not 0 < getattr(strategy, setting) < np.inf:
            raise ValueError(f"{type(strategy).__name__}: {setting} must be finite and above 0")


def require_room(strategy: ec.Component, nodes: int, clusters: int) -> None:
    name = type(strategy).__name__
    if nodes > MOST_NODES:
        raise ValueError(f"{name}: the limit is {MOST_NODES:,} nodes, not {nodes:,}")
    if nodes < clusters:
        raise ValueError(f"{name}: {nodes} nodes cannot make {clusters} clusters")


@dataclass(frozen=True)
class Tally:
    """Trained nodes (K, d), and how they serve the rows seen so far.

    Attributes
    ----------
    counts : ndarray of shape (K,)
        The weight of the rows that each node has won.
    error, spread : float
        The mean and the root mean square distance of a row from its nearest node.
    """

    problem: ec.Problem
    nodes: Floats
    counts: Floats
    error: float
    spread: float

    @classmethod
    def of(cls, problem: ec.Problem, nodes: Floats, wanted: int) -> Self:
        """Tally the rows, having moved idle nodes if fewer than `wanted` win any."""
        nodes, index, gaps = prototypes.occupy(problem, nodes, wanted)
        weights = problem.weights
        error, spread = (prototypes.power_mean(gaps, weights, power) for power in (1, 2))
        counts = np.bincount(index, weights, len(nodes)).astype(np.float64)
        return cls(problem, nodes, counts, error, spread)

    def after(self, earlier: ec.Solution, heirs: Ints) -> Self:
        """Add the tally of earlier batches, whose node i is now node ``heirs[i]``."""
        counts = self.counts + np.bincount(heirs, earlier.counts, len(self.counts))
        masses = np.array([self.counts.sum(), earlier.counts.sum()])
        errors = np.array([self.error, earlier.quantisation_error])
        error = prototypes.power_mean(errors, masses, 1)
        spread = prototypes.power_mean(np.array([self.spread, earlier.spread]), masses, 2)
        return replace(self, counts=counts, error=error, spread=spread)

    def spread_out(self, groups: Ints, earlier: ec.Solution | None) -> Ints:
        """Each node's cluster, from `groups` of the busy nodes; idle ones join the nearest."""
        busy = self.counts > 0
        clusters = groups[self.problem.distance.nearest(self.nodes, self.nodes[busy])[0]]
        clusters[busy] = groups
        if earlier is None:
            return clusters
        # Keep the numbers that the clusters had, so that labels stay comparable across batches.
        k = int(clusters.max()) + 1
        overlap = np.zeros((k, max(k, earlier.n_clusters)))
        np.add.at(overlap, (clusters, earlier.assign(self.nodes)), self.counts)
        return scipy.optimize.linear_sum_assignment(overlap[:, :k], maximize=True)[1][clusters]

    def solution(self, clusters: Ints | None, history: History, **extras: Any) -> ec.Solution:
        extras |= {"counts": self.counts, "spread": self.spread, "quantisation_error": self.error}
        return ec.Solution.from_prototypes(
            self.nodes,
            self.problem.distance,
            self.counts,
            self.spread,
            clusters,
            fitness=self.error,
            history=history,
            extras={name: np.asarray(value) for name, value in extras.items()},
        )
