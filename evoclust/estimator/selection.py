"""The one rule that chooses k for every strategy that must be told it."""

from collections.abc import Callable
from dataclasses import replace
from math import log

import numpy as np

from evoclust.arrays import Floats, Ints
from evoclust.scale import thin
from evoclust.solution import Solution
from evoclust.strategy import Problem

SAMPLE_ROWS = 2000
FIRST_TRIED = 10
PATIENCE = 5


def choose_k(search: Callable[[Problem], Solution], problem: Problem) -> Solution:
    kept, weights = thin(problem.X, problem.weights, SAMPLE_ROWS, problem.rng)
    X = problem.X[kept]
    found = []
    for k in range(
        problem.min_clusters, min(problem.max_clusters or 10, len(np.unique(X, axis=0))) + 1
    ):
        solution = search(replace(problem, n_clusters=k))
        labels = solution.assign(X)
        within = sum(((X[labels == c] - X[labels == c].mean(0)) ** 2).sum() for c in set(labels))
        shares = np.bincount(labels)[labels] / len(X)
        score = (
            X.size / 2 * log(within + 1e-9)
            - np.log(shares).sum()
            + k * (X.shape[1] + 1) * log(len(X)) / 2
        )
        found.append(replace(solution, fitness=score))
    found.sort(key=lambda solution: solution.fitness)
    return replace(found[0], alternatives=tuple(found[1:]))
