"""The conformance check of a strategy."""

import random
from dataclasses import replace
from typing import Any

import joblib
import numpy as np

from evoclust._arrays import Floats, read_only
from evoclust._mixture.solution import Solution
from evoclust._mixture.validation import validated
from evoclust._strategy import Problem, Strategy
from evoclust.distances import Minkowski
from evoclust.neurons import Ball, Ellipsoid
from evoclust.testing._checker import Checker, three_blobs


def check_strategy(strategy: Strategy | type[Strategy]) -> None:
    """Raise an `AssertionError` that says what to fix, unless a strategy keeps its contract.

    Parameters
    ----------
    strategy : Strategy, or its class
        It runs about ten searches on ninety rows.

    Examples
    --------
    >>> from evoclust_plugins import KMeans
    >>> ec.testing.check_strategy(KMeans(n_init=2))
    """
    check = Checker(strategy, Strategy)
    uses = check.component.uses
    check.expect(
        not isinstance(uses, str) and set(uses) <= {"distance", "orders", "constraints"},
        f'uses must be a set of any of "distance", "orders" and "constraints", not {uses!r}',
    )
    X = three_blobs()
    global_states = _global_states()
    first = _search(check, X, "three plain clusters", n_clusters=3)
    check.expect(
        _global_states() == global_states,
        "search drew from a global random generator; use problem.rng alone",
    )
    check.expect(
        first.n_clusters == 3,
        f"search found {first.n_clusters} clusters in three plain ones, with problem.n_clusters=3",
    )
    check.expect_close(
        _search(check, X, "two threads", n_clusters=3, n_jobs=2).centres,
        first.centres,
        "the same seed must give the same result with any n_jobs; draw from problem.rng alone",
    )
    _search(check, X, "a request for one cluster", n_clusters=1)
    _search(check, X[:, :1], "rows of 1 column", n_clusters=2)
    _search(check, np.column_stack([X, np.zeros(len(X))]), "a constant column", n_clusters=3)
    if not check.component.needs_k:
        capped = _search(check, X, "n_clusters=None (or set needs_k = True)", max_clusters=2)
        check.expect(capped.n_clusters <= 2, "search must not exceed problem.max_clusters")
    _check_weights(check, X)
    if "distance" in uses:
        _check_distance(check, X)
    if check.component.online:
        problem = _problem(check, X[::2], n_clusters=3)
        resumed = check.call("resume", problem, first, on="a second batch (or set online = False)")
        _check_solution(check, resumed, problem, "resume")


def _global_states() -> str:
    return joblib.hash((random.getstate(), np.random.get_state()))  # noqa: NPY002


def _problem(check: Checker, X: Floats, **fields: Any) -> Problem:
    rows = read_only(np.array(X))
    problem = replace(Problem(rows, np.ones(len(X)), np.random.default_rng(0)), **fields)
    if "orders" in check.component.uses:
        return replace(problem, orders=(Ball(problem.distance), Ellipsoid()))
    return problem


def _search(check: Checker, X: Floats, on: str, **fields: Any) -> Solution:
    problem = _problem(check, X, **fields)
    solution = check.call("search", problem, on=on)
    _check_solution(check, solution, problem, "search")
    return solution


def _check_solution(check: Checker, solution: Any, problem: Problem, method: str) -> None:
    check.expect(
        isinstance(solution, Solution),
        f"{method} must return an evoclust.Solution, not {type(solution).__name__}; "
        "Solution.from_prototypes makes one from centres",
    )
    with check.attempt("its solution does not hold together"):
        verdict = validated(solution, problem.X.shape[1], f"{method} returned").judge(problem.X)
    check.expect(
        np.isfinite(verdict.probabilities).all(), f"{method} returned a solution that gives NaN"
    )
    check.expect(
        problem.n_clusters is None or solution.n_clusters <= problem.n_clusters,
        f"{method} must honour problem.n_clusters={problem.n_clusters}, "
        f"but returned {solution.n_clusters} clusters",
    )


def _check_weights(check: Checker, X: Floats) -> None:
    weights = np.where(np.arange(len(X)) < 30, 20.0, 1.0)
    plain, weighted = (
        _search(check, X, "weighted rows", n_clusters=2, weights=w) for w in (weights**0, weights)
    )
    check.expect(
        joblib.hash((plain.centres, plain.weights))
        != joblib.hash((weighted.centres, weighted.weights)),
        "search ignores problem.weights; a weight of 2 counts as the row written twice",
    )


def _check_distance(check: Checker, X: Floats) -> None:
    calls = []

    class Watched(Minkowski):
        def pairwise(self, X: Floats, Y: Floats) -> Floats:
            calls.append(len(X))
            return np.abs(X[:, None] - Y).sum(axis=2)

    problem = _problem(check, X, n_clusters=3, distance=Watched(p=1))
    solution = check.call("search", problem, on="a distance written in NumPy")
    check.expect(
        calls, 'search never measured with problem.distance; use it, or take "distance" out of uses'
    )
    _check_solution(check, solution, problem, "search")
    check.expect(
        solution.rule != "nearest" or isinstance(solution.distance, Watched),
        "the solution must hold problem.distance, so that predict uses it too",
    )
