"""Grow clusters by splitting the one of largest spread, after Ramanathan and Guan."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from evoclust._arrays import Ints
from evoclust._mixture.solution import Solution
from evoclust._strategy import Problem, Strategy
from evoclust.evolution._decoding import with_rows_in_each
from evoclust.evolution._directions import in_geometry
from evoclust.evolution._habitat import Habitat
from evoclust.evolution._limits import require_within_limit
from evoclust.evolution._messy import MessyGA
from evoclust.neurons import Neuron


@dataclass
class _Node:
    """A cluster: the neurons of number `cluster` in `solution`, and the rows that they won."""

    parent: int
    rows: Ints
    size: float
    spread: float
    solution: Solution
    cluster: int
    divisible: bool
    may_pay: bool = True
    is_leaf: bool = True


class Growing(Strategy):
    """Start from one cluster, and split the widest by a two-cluster run of the messy GA.

    A cluster's spread is the summed distance of its normalised rows from their centre. The
    splits are in ``solution_.tree``: a row for each node, holding its parent (-1 for the
    root), its size, its spread, and its cluster (-1 if it was split). Name: "growing".

    Parameters
    ----------
    tau : float, optional
        Split until every spread is below this. By default a cluster is split only if two
        clusters describe its rows better than one.
    splitter : MessyGA, optional
        The run that makes each split.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(random_state=42)
    >>> model = ec.EvoClust(strategy=ec.Growing(), random_state=0).fit(X)
    >>> model.n_clusters_, model.solution_.tree.shape
    (3, (5, 4))
    """

    uses: ClassVar[frozenset[str]] = frozenset({"distance", "orders"})
    max_rows: ClassVar[int | None] = 20_000
    max_columns: ClassVar[int | None] = 64

    tau: float | None = None
    splitter: MessyGA | None = None

    def check(self) -> None:
        if self.tau is not None:
            self.require("tau", 0)
        if self.splitter is not None:
            if not isinstance(self.splitter, MessyGA):
                raise ValueError(f"Growing: splitter must be a MessyGA, not {self.splitter!r}")
            if self.splitter.objectives:
                raise ValueError("Growing: the splitter sees only parts, so it takes no objective")
            self.splitter.check()
            for name in ("init", "checkpoint", "callback", "interruptible"):
                if getattr(self.splitter, name) is not getattr(MessyGA, name):
                    raise ValueError(
                        f"Growing: the splitter runs many times, so it cannot take {name}"
                    )

    def search(self, problem: Problem) -> Solution:
        on_sphere, lift = in_geometry(problem)
        return lift(self._grow(on_sphere))

    def renumber(self, solution: Solution, numbers: Ints) -> Solution:
        if "tree" in solution.extras:
            tree = solution.tree.copy()
            tree[:, 3] = np.append(numbers, -1)[tree[:, 3].astype(np.int64)]
            solution = replace(solution, extras={**solution.extras, "tree": tree})
        return super().renumber(solution, numbers)

    def _grow(self, problem: Problem) -> Solution:
        require_within_limit(problem)
        if self.tau is not None and problem.n_clusters is not None:
            raise ValueError("Growing: tau and n_clusters both say when to stop; give only one")
        least = problem.n_clusters or problem.min_clusters
        most = problem.n_clusters or problem.max_clusters or np.inf
        rows = np.arange(len(problem.X))
        root = self._run(problem, rows, None, 1, 1)
        nodes = [_node(problem, -1, rows, root, 0)]
        history: list[dict[str, float]] = []
        while True:
            leaves = [node for node in nodes if node.is_leaf]
            widest = max(node.spread for node in leaves)
            if len(leaves) > len(history):
                history.append(
                    {"generation": len(history), "n_clusters": len(leaves), "spread": widest}
                )
                problem.report(history[-1])
            forced = len(leaves) < least
            waiting = [
                node
                for node in leaves
                if (node.may_pay or forced)
                and node.divisible
                and (forced or node.spread >= (self.tau or 0))
            ]
            if not waiting or len(leaves) >= most:
                break
            # Splits that pay come before any that is made only to reach the number asked for.
            node = max(waiting, key=lambda node: (node.may_pay, node.spread))
            must = self.tau is not None or not node.may_pay
            pair = self._run(problem, node.rows, node, 2 if must else 1, 2)
            node.may_pay = False
            labels = pair.assign(problem.X[node.rows])
            if labels.min() < labels.max():
                node.is_leaf = False
                at = next(i for i, other in enumerate(nodes) if other is node)
                nodes += [
                    _node(problem, at, node.rows[labels == side], pair, side) for side in (0, 1)
                ]
                # The halves of one cluster have a cut side, which more neurons would only describe.
                nodes[-1].may_pay = nodes[-2].may_pay = self.tau is not None or not must
            elif must:
                node.divisible = False
        return replace(_assemble(problem, nodes, least), history=tuple(history))

    def _run(
        self, problem: Problem, rows: Ints, node: _Node | None, least: int, most: int
    ) -> Solution:
        splitter = self.splitter or MessyGA(hall_of_fame=1)
        X = problem.X[rows]
        if node and len(own := np.flatnonzero(node.solution.clusters == node.cluster)) > 1:
            # Linked neurons are a good start for the run that may part them.
            splitter = replace(splitter, init=node.solution.costs(X)[own].argmin(axis=0))
        part = Problem(
            X,
            problem.weights[rows],
            problem.rng,
            min_clusters=least,
            max_clusters=most,
            distance=problem.distance,
            orders=problem.orders,
            n_jobs=problem.n_jobs,
            denormalise=problem.denormalise,
            variables=problem.variables,
        )
        return splitter.search(part)


def _node(problem: Problem, parent: int, rows: Ints, solution: Solution, cluster: int) -> _Node:
    X, weights = problem.X[rows], problem.weights[rows]
    spread = 0.0
    if np.ptp(X, axis=0).any():
        centre = problem.distance.centre(X, weights)
        spread = float(weights @ problem.distance.checked_pairwise(X, centre[None])[:, 0])
    return _Node(
        parent, rows, float(weights.sum()), spread, solution, cluster, divisible=spread > 0
    )


def _comparable(problem: Problem, leaf: _Node, own: Ints, root: Solution) -> list[Neuron]:
    """A leaf's neurons. One that grew thin in a column that varies only elsewhere is refitted."""
    neurons, prior = [leaf.solution.neurons[j] for j in own], leaf.solution.prior
    if not (prior and root.prior and prior.floor.shape == root.prior.floor.shape):
        return neurons
    if (prior.floor < root.prior.floor / 100).any():
        X, weights = problem.X[leaf.rows], problem.weights[leaf.rows]
        winners = leaf.solution.costs(X)[own].argmin(axis=0)
        for j in np.unique(winners):
            order, rows = neurons[j].order, winners == j
            if (tensor := order.start(X[rows], weights[rows], root.prior)) is not None:
                neurons[j] = Neuron(order, tensor)
    return neurons


def _assemble(problem: Problem, nodes: list[_Node], least: int) -> Solution:
    """One mixture of all the leaves' neurons, with the root's background."""
    root, leaves = nodes[0].solution, [node for node in nodes if node.is_leaf]
    neurons, shares, clusters = [], [], []
    for cluster, leaf in enumerate(leaves):
        own = np.flatnonzero(leaf.solution.clusters == leaf.cluster)
        neurons += _comparable(problem, leaf, own, root)
        shares.append(leaf.size * leaf.solution.weights[own] / leaf.solution.weights[own].sum())
        clusters += [cluster] * len(own)
    weights = np.concatenate(shares) * (1 - root.background) / nodes[0].size
    solution = Solution(
        tuple(neurons), weights, np.array(clusters), background=root.background, box=root.box
    )
    solution = with_rows_in_each(solution, problem.X, least, Habitat.of(problem, least, least))
    # A leaf whose neurons lost all their rows to other leaves is filed under where they went.
    labels = solution.assign(problem.X)
    final = {id(n): c for n, c in zip(solution.neurons, solution.clusters, strict=True)}
    firsts = {id(leaf): id(neurons[clusters.index(c)]) for c, leaf in enumerate(leaves)}
    tree = [
        (
            node.parent,
            node.size,
            node.spread,
            final.get(firsts[id(node)], np.bincount(labels[node.rows]).argmax())
            if node.is_leaf
            else -1,
        )
        for node in nodes
    ]
    return replace(
        solution, prior=root.prior, extras={**root.extras, "tree": np.array(tree, float)}
    )
