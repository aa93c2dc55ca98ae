"""A strategy: the farthest-first traversal of T. F. Gonzalez, "Clustering to minimize the
maximum intercluster distance" (1985).

evoclust fit table.csv --plugin farthest_first_strategy.py --strategy farthest_first
"""

import numpy as np

import evoclust as ec


class FarthestFirst(ec.Strategy):
    """Each new centre is the row that lies farthest from the centres so far."""

    uses = frozenset({"distance"})
    needs_k = True

    def search(self, problem):
        X, weights, distance = problem.X, problem.weights, problem.distance
        chosen = [problem.rng.integers(len(X))]
        winners, gaps = distance.nearest(X, X[chosen])
        while len(chosen) < problem.n_clusters and gaps.max() > 0:
            chosen.append(gaps.argmax())
            new = distance.pairwise(X, X[chosen[-1:]])[:, 0]
            winners[new < gaps] = len(chosen) - 1
            gaps = np.minimum(gaps, new)
        counts = np.bincount(winners, weights, len(chosen))
        spread = np.sqrt(np.average(gaps**2, weights=weights))
        return ec.Solution.from_prototypes(X[chosen], distance, counts, spread, fitness=gaps.max())


@ec.hookimpl
def evoclust_strategies():
    return {"farthest_first": FarthestFirst}
