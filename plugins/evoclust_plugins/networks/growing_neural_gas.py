"""Fritzke's growing neural gas."""

from math import isqrt
from typing import Any

import numpy as np
import scipy
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, shortest_path

import evoclust as ec
from evoclust_plugins import prototypes
from evoclust_plugins.networks import loops
from evoclust_plugins.networks.loops import ABSENT
from evoclust_plugins.networks.training import (
    MOST_NODES,
    Network,
    Tally,
    n_rows,
    require_room,
)
from evoclust_plugins.prototypes import Floats, Ints

# By default there are this many nodes for each root row: enough to trace a shape, while each
# edge still has rows to renew it.
_NODES_PER_ROOT_ROW = 2
_USUAL_MOST_NODES = 100


class GrowingNeuralGas(Network):
    """A graph that grows where its error is largest. Name: "growing_neural_gas".

    Each row joins its two nearest nodes by an edge, and unused edges age and vanish. With no
    `n_clusters`, the connected parts are the clusters, so those that touch are one. Where a number
    is given, or theirs is outside `min_clusters` to `max_clusters`, nodes are grouped by average
    linkage on their distances along the graph. The solution has the graph as ``centres`` and
    ``edges``. Later batches keep the rates, and the graph goes on growing.

    It has `EvoClust.partial_fit`, and at most 4,096 nodes. They move along straight lines whatever
    the distance, which only picks the winners. In ``solution_``, ``counts`` is the weight that each
    node has won, and ``quantisation_error`` the mean distance of a row from its nearest node, in
    normalised space; both are over all batches.

    Parameters
    ----------
    max_nodes : int, optional
        By default twice the root of the number of rows, up to 100, and at least two a cluster.
    steps : int, optional
        The number of rows presented. By default three times what the growth takes, and at
        least 10,000.
    rate : float, default=0.2
        The pull on the winner.
    neighbour_rate : float, default=0.006
        That on the nodes that share an edge with it.
    insert_every : int, default=100
        Steps between one new node and the next.
    max_age : int, default=50
        An edge vanishes when its ends have won more often than this since they were the two
        nearest to a row.
    split_decay : float, default=0.5
        The factor on the errors of a new node's two parents.
    error_decay : float, default=0.995
        That on every error at each step.
    init : "random" or array of shape (m, d), default="random"
        The first nodes: two random rows, or an array in the user's units.

    References
    ----------
    Fritzke, *A growing neural gas network learns topologies*, for the method and the rates.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from evoclust_plugins import GrowingNeuralGas
    >>> X, _ = make_moons(400, noise=0.03, random_state=0)
    >>> ec.EvoClust(strategy=GrowingNeuralGas(), random_state=0).fit(X).n_clusters_
    2
    """

    max_nodes: int | None = None
    steps: int | None = None
    rate: float = 0.2
    neighbour_rate: float = 0.006
    insert_every: int = 100
    max_age: int = 50
    split_decay: float = 0.5
    error_decay: float = 0.995
    init: Any = "random"

    def check(self) -> None:
        if self.max_nodes is not None:
            self.require("max_nodes", 1, MOST_NODES, whole=True)
        if self.steps is not None:
            self.require("steps", 1, whole=True)
        for setting in ("insert_every", "max_age"):
            self.require(setting, 1, 10**9, whole=True)
        for setting in ("rate", "neighbour_rate", "split_decay", "error_decay"):
            self.require(setting, 0, 1)
        prototypes.require_init(self, ("random",))
        most = self.max_nodes or MOST_NODES
        if not (isinstance(self.init, str) or min(2, most) <= len(self.init) <= most):
            raise ValueError(
                f"GrowingNeuralGas: init needs from 2 to max_nodes rows, not {len(self.init)}"
            )

    def search(self, problem: ec.Problem) -> ec.Solution:
        count = min(2, self.max_nodes or 2) if isinstance(self.init, str) else len(self.init)
        return self._grow(problem, prototypes.start(self, problem, count), None)

    def resume(self, problem: ec.Problem, solution: ec.Solution) -> ec.Solution:
        return self._grow(problem, solution.centres, solution)

    def _grow(self, problem: ec.Problem, start: Floats, earlier: ec.Solution | None) -> ec.Solution:
        if len(start) > (self.max_nodes or MOST_NODES):
            raise ValueError(f"GrowingNeuralGas: the graph has {len(start)} nodes, over max_nodes")
        least = problem.n_clusters or problem.min_clusters
        seen = n_rows(problem) + (int(earlier.counts.sum()) if earlier else 0)
        usual = min(_NODES_PER_ROOT_ROW * isqrt(seen), _USUAL_MOST_NODES)
        room = max(self.max_nodes or max(usual, 2 * least), len(start))
        require_room(self, room, least)

        X, nodes = prototypes.read_only(problem.X), np.zeros((start.shape[1], room))
        errors, ages = np.full(room, float(ABSENT)), np.full((room, room), ABSENT, np.int32)
        nodes[:, : len(start)] = start.T
        errors[: len(start)] = earlier.node_errors if earlier else 0.0
        if earlier:
            one, other = earlier.edges.T
            ages[one, other] = ages[other, one] = earlier.edge_ages
        settings = (
            *(float(self.rate), float(self.neighbour_rate)),
            *(int(self.insert_every), int(self.max_age)),
            *(float(self.split_decay), float(self.error_decay)),
        )

        def stage(rows: Ints, times: Ints) -> float:
            graph = nodes, errors, ages
            loop = loops.growing_neural_gas
            return problem.distance.run(loop, X, rows, *graph, int(times[0]), settings)

        steps = self.steps or max(10_000, 3 * room * self.insert_every)
        history = self._train(problem, steps, earlier, stage)
        # Training may have ended before the graph grew enough, or just after it lost a node.
        for _ in range(least - np.count_nonzero(errors >= 0)):
            loops.insert(nodes, errors, ages, float(self.split_decay))
        alive = np.flatnonzero(errors >= 0)
        tally = Tally.of(problem, nodes.T[alive], 1 if earlier else least)
        if earlier:
            tally = tally.after(earlier, problem.distance.nearest(start, tally.nodes)[0])
        ages = ages[np.ix_(alive, alive)]
        edges = np.argwhere(np.triu(ages >= 0))
        return tally.solution(
            tally.spread_out(_groups(tally, edges), earlier),
            history,
            edges=edges,
            edge_ages=ages[edges[:, 0], edges[:, 1]],
            node_errors=errors[alive],
        )


def _groups(tally: Tally, edges: Ints) -> Ints:
    """The cluster of each node that wins a row."""
    problem, busy, size = tally.problem, tally.counts > 0, len(tally.nodes)
    components = _components(edges, size)[busy]
    found = len(np.unique(components))
    k = problem.n_clusters or min(max(found, problem.min_clusters), problem.max_clusters or found)
    k = min(max(k, problem.min_clusters), len(components))
    if k == found:
        return np.unique(components, return_inverse=True)[1]
    direct = problem.distance.checked_pairwise(tally.nodes, tally.nodes)
    direct = np.maximum(direct / (direct.max() or 1.0), 1e-12)
    ends = edges.T.astype(np.int32)  # the only indices that SciPy 1.13 finds paths on
    graph = csr_array((direct[edges[:, 0], edges[:, 1]], ends), shape=(size, size))
    paths = shortest_path(graph, method="D", directed=False)
    # Longer than any path, so that components join last, the closest first.
    paths = np.where(np.isfinite(paths), paths, size + direct)[np.ix_(busy, busy)]
    count = len(paths)
    linkage = scipy.cluster.hierarchy.linkage(paths[np.triu_indices(count, 1)], "average")
    merges = linkage[: count - k, :2]
    parents = np.repeat(np.arange(count, 2 * count - k), 2)
    tree = np.column_stack([merges.ravel().astype(np.int64), parents])
    return _components(tree, 2 * count - k)[:count]


def _components(edges: Ints, size: int) -> Ints:
    graph = csr_array((np.ones(len(edges)), edges.T), shape=(size, size))
    return connected_components(graph, directed=False)[1].astype(np.int64)
