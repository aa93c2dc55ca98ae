"""How sure an answer is: its mean agreement with the witnesses, worked out when asked for."""

import numpy as np

from evoclust._arrays import Floats, Ints
from evoclust._estimator.state import FittedState, Stability
from evoclust._links.agreement import adjusted_rand
from evoclust._parallel import n_threads, single_threaded_blas

# A cluster with fewer rows than this in a sample cannot be expected of a search of that sample.
_FEWEST_SAMPLED = 10


def stability(state: FittedState, n_jobs: int | None) -> Stability:
    """The state's stability, which is NaN if it has no witnesses."""
    if state.stability is None:
        with single_threaded_blas():
            state.stability = _measured(state, n_threads(n_jobs))
    return state.stability


def _measured(state: FittedState, n_jobs: int) -> Stability:
    witnesses, k = state.witnesses, state.solution.n_clusters
    if witnesses is None or not (others := witnesses.labels(n_jobs)):
        return Stability(np.nan, np.full(k, np.nan))
    labels, weights = state.solution.assign(witnesses.problem.X), witnesses.problem.weights
    tables = [_shares(labels, k, other, weights) for other in others]
    # Rounded, so that full agreement is exactly 1.
    overall = round(max(float(np.mean([adjusted_rand(table) for table in tables])), 0.0), 12)
    clusters = np.mean([_best_jaccard(table) for table in tables], axis=0).round(12)
    is_seen = np.bincount(labels, minlength=k) >= (_FEWEST_SAMPLED if witnesses.is_sample else 1)
    return Stability(overall if is_seen.any() else np.nan, np.where(is_seen, clusters, np.nan))


def _shares(ours: Ints, k: int, theirs: Ints, weights: Floats) -> Floats:
    """The share of the weight in each of our `k` clusters and each of theirs."""
    used, theirs = np.unique(theirs, return_inverse=True)
    table = np.bincount(ours * len(used) + theirs, weights, k * len(used))
    return table.reshape(k, -1) / weights.sum()


def _best_jaccard(table: Floats) -> Floats:
    return (table / (table.sum(axis=1, keepdims=True) + table.sum(axis=0) - table)).max(axis=1)
