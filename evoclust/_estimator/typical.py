"""The rows that stand best for each cluster, worked out when asked for."""

import numpy as np

from evoclust._arrays import Floats, Ints
from evoclust._estimator.state import FittedState

#: For each cluster.
TYPICAL_ROWS = 5


def typical_rows(state: FittedState) -> Ints:
    """Positions in the training table, of shape (k, 5), among the rows that the witnesses keep.

    The most typical, or the medoid, comes first, and -1 stands where there is none.
    """
    if state.typical_rows is None:
        found = np.full((state.solution.n_clusters, TYPICAL_ROWS), -1)
        if state.witnesses is not None and (problem := state.witnesses.problem).rows is not None:
            places = most_central(problem.X, state.solution.assign(problem.X), len(found))
            found = np.where(places < 0, -1, problem.rows[places])
        for cluster, medoid in enumerate(() if state.medoids is None else state.medoids):
            found[cluster] = [medoid, *found[cluster][found[cluster] != medoid]][:TYPICAL_ROWS]
        state.typical_rows = found
    return state.typical_rows


def most_central(Z: Floats, labels: Ints, k: int) -> Ints:
    """For each cluster, the places of the rows that are nearest to its mean; then -1."""
    found = np.full((k, TYPICAL_ROWS), -1)
    for cluster in np.unique(labels[labels >= 0]):
        own = np.flatnonzero(labels == cluster)
        ranked = np.square(Z[own] - Z[own].mean(axis=0)).sum(axis=1).argsort(kind="stable")
        found[cluster, : len(own)] = own[ranked[:TYPICAL_ROWS]]
    return found
