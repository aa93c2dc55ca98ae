"""Kohonen's self-organising map."""

from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar

import numpy as np

import evoclust as ec
from evoclust_plugins import prototypes
from evoclust_plugins.kmeans.strategy import KMeans
from evoclust_plugins.networks import loops
from evoclust_plugins.networks.lattice import Lattice
from evoclust_plugins.networks.training import (
    DECAYS,
    History,
    Network,
    Tally,
    require_positive,
    require_room,
    schedule,
)
from evoclust_plugins.prototypes import Floats, Ints

_LEAST_STEPS, _STEPS_PER_NODE, _EPOCHS = 10_000, 500, 50
_RATES = 0.5, 0.01


class SOM(Network):
    """A self-organising map: a row pulls its nearest node and those beside it. Name: "som".

    Where there are more nodes than clusters, K-means groups the nodes, each weighted by its rows.
    The solution has ``shape``; ``grid``, each node's x and y, row by row; ``u_matrix``, each node's
    mean distance from its six or eight neighbours; and ``topographic_error``, the share of rows
    whose two nearest nodes are not neighbours. Later batches are learned once, at the final values,
    and only in online mode.

    It has `EvoClust.partial_fit`, and at most 4,096 nodes. They move along straight lines whatever
    the distance, which only picks the winners. In ``solution_``, ``counts`` is the weight that each
    node has won, and ``quantisation_error`` the mean distance of a row from its nearest node, in
    normalised space; both are over all batches.

    Parameters
    ----------
    shape : (rows, columns), optional
        By default a chain with a node for each cluster.
    steps : int, optional
        Online, the number of rows presented: by default 500 a node and at least 10,000. In
        batch mode, the number of passes over the table: by default 50.
    topology : {"rectangular", "hexagonal"}, default="rectangular"
        On a hexagonal map, odd rows are shifted right.
    mode : {"online", "batch"}, default="online"
        A batch step moves every node towards the mean of the rows in its neighbourhood.
    neighbourhood : {"gaussian", "bubble"}, default="gaussian"
        The pull falls as ``exp(-r**2 / (2 * radius**2))``, or is full as far as the radius.
    rate, final_rate : float, optional
        The share of the way that a node moves. By default 0.5 and 0.01 online, and 1 in batch.
    radius : float, optional
        At first, in node spacings. By default half of the map's longer side.
    final_radius : float, default=0.35
        That at the end. The default suits clustering; about 1 gives a smoother map.
    decay : {"exponential", "linear", "inverse"}, default="exponential"
        How the rate and the radius go to their final values. Only "linear" can end at 0.
    ordering_steps : int, optional
        The steps that the decay takes, by default all. The rest run at the final values.
    init : {"pca", "random"} or array, default="pca"
        The principal plane, random rows, or nodes in the user's units, of shape (rows, columns, d)
        or (rows * columns, d).
    shuffle : bool, default=True
        Draw rows at random by weight, or else take them in the table's order. Online only.

    Notes
    -----
    To get the weights of MiniSom's ``train``, give its start as `init`, with ``shuffle=False``,
    ``decay="inverse"``, final values a third of the first, and ``normaliser="none"``. MiniSom's
    hexagonal maps are the transpose of these.

    References
    ----------
    Kohonen, *The self-organizing map*.

    Examples
    --------
    >>> from evoclust_plugins import SOM
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(random_state=42)
    >>> ec.EvoClust(3, SOM(shape=(4, 5)), random_state=0).fit(X).solution_.u_matrix.shape
    (4, 5)
    """

    needs_k: ClassVar[bool] = True

    shape: tuple[int, int] | None = None
    steps: int | None = None
    topology: str = "rectangular"
    mode: str = "online"
    neighbourhood: str = "gaussian"
    rate: float | None = None
    final_rate: float | None = None
    radius: float | None = None
    final_radius: float = 0.35
    decay: str = "exponential"
    ordering_steps: int | None = None
    init: Any = "pca"
    shuffle: bool = True

    @property
    def online(self) -> bool:  # type: ignore[override]
        return self.mode != "batch"

    def check(self) -> None:
        self.require_choice("topology", "rectangular", "hexagonal")
        self.require_choice("mode", "online", "batch")
        self.require_choice("neighbourhood", "gaussian", "bubble")
        self.require_choice("decay", *DECAYS)
        prototypes.require_init(self, ("pca", "random"))
        given = {name for name, value in vars(self).items() if value is not None}
        for setting in sorted(given & {"steps", "ordering_steps"}):
            self.require(setting, 1, whole=True)
        for setting in sorted(given & {"rate", "final_rate", "radius"} | {"final_radius"}):
            self.require(setting, 0, 1 if "rate" in setting else 10**6)
            if self.decay != "linear":  # the others never reach zero
                require_positive(self, setting)
        if not isinstance(self.shuffle, bool | np.bool_):
            raise ValueError(f"SOM: shuffle must be True or False, not {self.shuffle!r}")
        if not (self.shuffle or self.online):
            raise ValueError("SOM: shuffle=False has no effect in batch mode")
        if self.shape is None:
            return
        sides = self.shape if isinstance(self.shape, tuple | list) else ()
        if len(sides) != 2 or not all(isinstance(n, Integral) and n >= 1 for n in sides):
            raise ValueError(f"SOM: shape must be (rows, columns), not {self.shape!r}")
        require_room(self, int(sides[0]) * int(sides[1]), 1)
        if np.ndim(self.init) > 2 and np.shape(self.init)[:-1] != tuple(sides):
            raise ValueError(f"SOM: init has shape {np.shape(self.init)}, but shape is {sides}")

    @property
    def keeps_numbers(self) -> bool:
        return self.shape is None and not isinstance(self.init, str)

    def cluster_limits(self) -> tuple[int, int | None]:
        if self.shape is None:
            return prototypes.counts_allowed(self.init)
        return 1, int(self.shape[0] * self.shape[1])

    def search(self, problem: ec.Problem) -> ec.Solution:
        k = problem.n_clusters
        assert k is not None
        rows, columns = map(int, self.shape or (1, k))
        require_room(self, rows * columns, k)
        lattice = Lattice(rows, columns, self.topology == "hexagonal")
        if isinstance(self.init, str) and self.init == "pca":
            start = lattice.on_principal_plane(problem)
        else:
            start = prototypes.start(self, problem, rows * columns)
        nodes, history = self._organise(problem, lattice, start, None)
        return _solution(Tally.of(problem, nodes, k), lattice, k, history, None)

    def resume(self, problem: ec.Problem, solution: ec.Solution) -> ec.Solution:
        rows, columns = map(int, self.shape or (1, len(solution.centres)))
        lattice = Lattice(rows, columns, self.topology == "hexagonal")
        if not np.array_equal(lattice.positions, solution.grid):
            raise ValueError("SOM: shape and topology cannot change between calls of partial_fit")
        nodes, history = self._organise(problem, lattice, solution.centres, solution)
        tally = Tally.of(problem, nodes, 1).after(solution, np.arange(len(nodes)))
        return _solution(tally, lattice, solution.n_clusters, history, solution)

    def _organise(
        self, problem: ec.Problem, lattice: Lattice, start: Floats, earlier: ec.Solution | None
    ) -> tuple[Floats, History]:
        X, nodes = prototypes.read_only(problem.X), start.T.copy()
        usual = max(_LEAST_STEPS, _STEPS_PER_NODE * len(start)) if self.online else _EPOCHS
        steps, grid = self.steps or usual, lattice.positions.T.copy()
        width, bubble = lattice.columns, self.neighbourhood == "bubble"

        def stage(rows: Ints, times: Ints) -> float:
            plan = self._plan(lattice, times / (self.ordering_steps or steps))
            return problem.distance.run(loops.som, X, rows, nodes, *plan, grid, width, bubble)

        if self.online:
            history = self._train(problem, steps, earlier, stage, in_order=not self.shuffle)
            return nodes.T, history

        rows_so_far = []
        weighted = np.vstack([X.T * problem.weights, problem.weights])
        plan = self._plan(lattice, np.arange(steps) / (self.ordering_steps or steps))
        for step, (rate, radius) in enumerate(zip(*plan, strict=True), start=1):
            index, gaps = problem.distance.nearest(X, nodes.T)
            sums = np.array([np.bincount(index, column, len(start)) for column in weighted])
            pooled = np.zeros_like(sums)
            loops.smooth(grid, width, radius, bubble, sums, pooled)
            fed = pooled[-1] > 0
            nodes[:, fed] += rate * (pooled[:-1, fed] / pooled[-1, fed] - nodes[:, fed])
            error = prototypes.power_mean(gaps, problem.weights, 1)
            rows_so_far.append({"step": step, "quantisation_error": error})
            problem.report(rows_so_far[-1])
        return nodes.T, tuple(rows_so_far)

    def _plan(self, lattice: Lattice, progress: Floats) -> tuple[Floats, Floats]:
        """The rate and the radius of each step."""
        first, final = _RATES if self.online else (1.0, 1.0)
        rate = first if self.rate is None else self.rate
        final_rate = min(final, rate) if self.final_rate is None else self.final_rate
        half = max(lattice.rows / 2, lattice.columns / 2, self.final_radius)
        radius = half if self.radius is None else self.radius
        return (
            schedule(rate, final_rate, progress, self.decay),
            schedule(radius, self.final_radius, progress, self.decay),
        )


def _solution(
    tally: Tally, lattice: Lattice, k: int, history: History, earlier: ec.Solution | None
) -> ec.Solution:
    problem, nodes, busy = tally.problem, tally.nodes, tally.counts > 0
    clusters = None if earlier is None else earlier.clusters
    if len(nodes) > k:
        part = ec.Problem(nodes[busy], tally.counts[busy], problem.rng, min(k, int(busy.sum())))
        groups = KMeans().search(replace(part, distance=problem.distance)).assign(part.X)
        clusters = tally.spread_out(groups, earlier)
    disorder = lattice.topographic_error(nodes, problem)
    if earlier is not None:
        past = earlier.counts.sum() / tally.counts.sum()
        disorder += past * (float(earlier.topographic_error) - disorder)
    return tally.solution(
        clusters,
        history,
        grid=lattice.positions,
        shape=(lattice.rows, lattice.columns),
        u_matrix=lattice.u_matrix(nodes, problem.distance),
        topographic_error=disorder,
    )
