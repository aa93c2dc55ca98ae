"""`min_cluster_size`, for every strategy."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from evoclust._arrays import Floats
from evoclust._estimator.state import FittedState
from evoclust._mixture.solution import Solution
from evoclust._strategy import Problem
from evoclust.scale import Source

# Passes over the table, and sweeps of the sample, in which borders may move.
_PASSES, _SWEEPS = 6, 2000


def as_share(size: float, table: Source, least: int) -> float:
    """The share of the table's weight that each of at least `least` clusters must have."""
    total = table.n_rows if table.weights is None else float(table.weights.sum())
    if least * (share := size if size < 1 else size / total) > 1 + 1e-12:
        raise ValueError(
            f"min_cluster_size={size:g} leaves room for only {int(1 / share)} clusters in "
            f"{total:g} rows, and there must be {least}"
        )
    return share


def sized(
    state: FittedState, label: Callable[[FittedState], FittedState], problem: Problem, size: float
) -> FittedState:
    """The labelled state, in which every cluster is large enough, as are those of its runners-up.

    A small cluster joins its neighbours or, if it must stay, has its borders moved out.
    """
    least, share = problem.n_clusters or problem.min_clusters, problem.min_share
    X, weights = problem.X, problem.weights / problem.weights.sum()
    others: dict[str, Any] = {
        kind: tuple(
            s for s in getattr(state.solution, kind) if _sizes(s, X, weights).min() >= share
        )
        for kind in ("alternatives", "hall_of_fame")
    }
    state = label(replace(state, solution=replace(state.solution, **others)))
    for attempt in range(_PASSES + state.solution.n_clusters):
        found, solution = state.statistics.weights, state.solution
        total = found.sum()
        need = size / total if size >= 1 else size
        if (found / total >= need * (1 - 1e-12)).all():
            return state
        # The sample stands for the table, but for what the last pass showed it to be off by.
        wanted = need + _sizes(solution, X, weights) - found / total
        if solution.n_clusters > least:
            solution = _joined(state, X, weights, wanted, least)
        elif attempt < _PASSES:
            margin = attempt * min(need / 100, (1 / least - need) / _PASSES)
            solution = _widened(solution, X, weights, wanted + margin)
        else:
            break
        state = label(replace(state, solution=replace(solution, fences=None)))
    raise ValueError(
        f"no way was found to give each of {least} clusters min_cluster_size={size:g}, as "
        "when many rows are equal: ask for fewer clusters, or for smaller ones"
    )


def _sizes(solution: Solution, X: Floats, weights: Floats) -> np.ndarray:
    return np.bincount(solution.assign(X), weights, solution.n_clusters)


def _joined(state: FittedState, X: Floats, weights: Floats, wanted: Floats, least: int) -> Solution:
    """From the smallest up, link a cluster to the one that its rows would go to."""
    solution, costs = state.solution, state.solution.cluster_costs(X)
    labels, numbers = costs.argmin(axis=1), np.arange(solution.n_clusters)
    lack = wanted - np.bincount(labels, weights, len(numbers))
    while len(set(numbers)) > least and lack.max() > 0:
        small = int(lack.argmax())
        rows = costs[numbers[labels] == small]
        rows = (
            rows if len(rows) else solution.cluster_costs(solution.centres[solution.members[small]])
        )
        nearest = np.where(numbers == small, np.inf, rows.clip(max=1e300)).argmin(axis=1)
        host = np.bincount(numbers[nearest]).argmax()
        lack[host] -= wanted[small] - lack[small]
        numbers[numbers == small], lack[small] = host, -np.inf
    return state.strategy.renumber(solution, np.unique(numbers, return_inverse=True)[1])


def _widened(solution: Solution, X: Floats, weights: Floats, wanted: Floats) -> Solution:
    """Raise the weights of small clusters until they win rows enough, which takes a density."""
    solution = replace(solution, neurons=solution.densities, rule="density")
    costs, boosts = solution.cluster_costs(X), np.zeros(solution.n_clusters)
    for _ in range(_SWEEPS):
        lack = wanted - np.bincount((costs - boosts).argmin(axis=1), weights, len(boosts))
        if lack[small := lack.argmax()] <= 1e-12:
            break
        gaps = costs[:, small] - np.delete(costs - boosts, small, axis=1).min(axis=1)
        order = gaps.argsort()
        last = min(np.cumsum(weights[order]).searchsorted(wanted[small] - 1e-12), len(X) - 1)
        boosts[small] = gaps[order[last : last + 2]].mean() + 1e-9
    shares = np.maximum(solution.weights * np.exp(boosts - boosts.max())[solution.clusters], 1e-300)
    return replace(solution, weights=shares * (1 - solution.background) / shares.sum())
