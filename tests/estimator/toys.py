"""Small strategies and tables, so that the estimator is tested apart from any real search."""

from dataclasses import replace
from typing import Any

import numpy as np

import evoclust as ec

CENTRES = np.array([[0.0, 0.0, 100.0], [10.0, 0.0, 160.0], [0.0, 10.0, 220.0]])


def blobs(n=150, seed=0):
    """Three distant clusters, whose last column is in other units, and their labels."""
    truth = np.arange(n) % 3
    noise = np.random.default_rng(seed).standard_normal((n, 3))
    return CENTRES[truth] + noise * [0.7, 0.7, 4.0], truth


def lloyd(problem, centres):
    X, weights = problem.X, problem.weights
    for _ in range(10):
        labels, distances = problem.distance.nearest(X, centres)
        counts = np.bincount(labels, weights, len(centres))
        for k in np.flatnonzero(counts):
            centres[k] = np.average(X[labels == k], axis=0, weights=weights[labels == k])
    spread = np.sqrt(np.average(distances**2, weights=weights))
    problem.report({"step": 0, "spread": spread})
    return ec.Solution.from_prototypes(centres, problem.distance, counts, spread, fitness=spread)


class Means(ec.Strategy):
    """K-means from rows that are far apart; nothing in it is random."""

    uses = frozenset({"distance"})
    needs_k = True
    online = True

    def search(self, problem):
        centres = problem.X[:1]
        while len(centres) < problem.n_clusters:
            farthest = problem.distance.nearest(problem.X, centres)[1].argmax()
            centres = np.vstack([centres, problem.X[farthest]])
        return lloyd(problem, centres.copy())

    def resume(self, problem, solution):
        return lloyd(problem, solution.centres.copy())


class Mixture(ec.Strategy):
    """An ellipsoid on each cluster of `Means`, with two runners-up."""

    background: float = 0.0

    def search(self, problem):
        k = problem.n_clusters or 3
        best, fewer = self._of(problem, k, 1.0), self._of(problem, max(k - 1, 1), 2.0)
        return replace(best, alternatives=(fewer,), hall_of_fame=(best, fewer))

    def _of(self, problem, k, fitness):
        X, order = problem.X, ec.Ellipsoid()
        labels = Means().search(replace(problem, n_clusters=k)).assign(X)
        masks = [problem.weights * (labels == cluster) for cluster in range(k)]
        prior = ec.Prior.plain(X)
        neurons = tuple(ec.Neuron(order, order.start(X, mask, prior)) for mask in masks)
        shares = np.sum(masks, axis=1) / problem.weights.sum() * (1 - self.background)
        box = np.array([X.min(axis=0) - 0.1, X.max(axis=0) + 0.1]) if self.background else None
        return ec.Solution(
            neurons, shares, np.arange(k), background=self.background, box=box, fitness=fitness
        )


class Sampled(Mixture):
    max_rows = 300


class Scripted(ec.Strategy):
    """Returns whatever `answer` makes of the problem."""

    uses = frozenset({"distance", "orders"})

    answer: Any = None

    def search(self, problem):
        return self.answer(problem)


def at(centres, **changes):
    """The strategy whose answer is these centres in the user's units, with fields changed."""

    def answer(problem):
        points = problem.normalise(centres)
        solution = ec.Solution.from_prototypes(points, problem.distance, np.ones(len(points)), 0.1)
        return replace(solution, **changes)

    return Scripted(answer)
