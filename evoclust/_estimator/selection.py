"""The one rule that chooses k for every strategy that must be told it.

The strategy is run on a sample for one k after another. Description length sets the most
clusters that the rows support, which may be 1. Up to that many, the best silhouette wins.
Neither would do alone: a silhouette cannot say "one", and description length cuts any cluster
that is not Gaussian into pieces.
"""

from collections.abc import Callable
from dataclasses import replace
from math import log

import numpy as np
from scipy.sparse import csr_array
from scipy.special import gammaln

from evoclust._arrays import Floats, Ints
from evoclust._mixture.solution import Solution
from evoclust._sampling import thin
from evoclust._strategy import Problem
from evoclust.distances import Distance
from evoclust.neurons import Variables
from evoclust.normalisers._columns import resolution

#: Rows on which the candidates are fitted and scored.
SAMPLE_ROWS = 2000
#: Values of k that are always tried: this many, or up to `max_clusters` within `MOST_ASKED`.
FIRST_TRIED, MOST_ASKED = 10, 50
#: After those, the search ends when so many values in a row have not raised the silhouette.
PATIENCE = 5
# A cluster's own volume leans on the common one with the weight of this many rows.
_VOLUME_PRIOR = 4.0
_BLOCK_CELLS = 2**22


def choose_k(
    search: Callable[[Problem], Solution],
    problem: Problem,
    limits: tuple[int, int | None],
    scout: Callable[[Problem], Solution] | None = None,
) -> Solution:
    """The solution for the chosen k, with the others as its alternatives.

    Each one's fitness is 1 minus its silhouette, plus 1 if it has more clusters than the rows
    support. `limits` are the least and most clusters that the strategy can make. A `scout`
    tries each k in place of `search`.
    """
    least = max(problem.min_clusters, limits[0])
    most = min(problem.max_clusters or len(problem.X), limits[1] or len(problem.X))
    if least >= most:
        # If the user's bounds and the strategy's do not meet, the strategy says why.
        return search(replace(problem, n_clusters=min(least, problem.max_clusters or least)))
    sample = _sample(problem)
    X, weights = sample.X, sample.weights
    if sample is not problem:  # a sample is evidence only of its own size
        weights = weights / weights.mean()
    weights = weights / min(1.0, weights.mean())
    # With fewer than two rows to a cluster there is nothing to score.
    most = min(len(np.unique(X, axis=0)), int(weights.sum()) // 2, most)
    if most <= least:
        return search(replace(problem, n_clusters=least))
    surely = MOST_ASKED if problem.max_clusters else FIRST_TRIED
    distances, steps = _all_distances(problem.distance, X), resolution(X)
    # Levels are stated by their chances in each cluster, as no Gaussian suits them.
    if variables := problem.variables:
        steps[~np.isnan(variables.on)] = 0
    varying, steps = X[:, steps > 0], np.maximum(steps[steps > 0], 1e-100)
    solutions, silhouettes, lengths, scout = [], [], [], scout or search
    for k in range(least, most + 1):
        solutions.append(scout(replace(sample, n_clusters=k)))
        labels = np.unique(solutions[-1].assign(X), return_inverse=True)[1]
        silhouettes.append(silhouette(distances, labels, weights))
        lengths.append(description_length(varying, labels, weights, steps))
        lengths[-1] += _length_of_levels(X, variables, labels, weights) if variables else 0
        if len(solutions) >= surely and len(solutions) - np.argmax(silhouettes) > PATIENCE:
            break
    scores = 1 - np.array(silhouettes) + (np.arange(len(lengths)) > np.argmin(lengths))
    ranked = np.argsort(scores, kind="stable").tolist()
    best, *others = (replace(solutions[i], fitness=float(scores[i])) for i in ranked)
    if sample is not problem or scout is not search:
        final = search(replace(problem, n_clusters=least + ranked[0]))
        best = replace(final, fitness=best.fitness)
    # Replicates that were told k say nothing of how sure the choice of k is.
    return replace(best, alternatives=tuple(others), replicates=())


def silhouette(distances: Floats, labels: Ints, weights: Floats) -> float:
    """Rousseeuw's mean silhouette, with weights; 0 for one cluster.

    A cluster of one row is nobody's neighbour, or setting a wild row apart would score best.
    """
    totals, own = np.bincount(labels, weights), (np.arange(len(labels)), labels)
    is_group = (np.bincount(labels) > 1) | (totals >= 2)
    if is_group.sum() < 2:
        return 0.0
    sums = (csr_array((weights, own[::-1])) @ distances).T
    others = totals[labels] - np.minimum(weights, 1)
    within = np.divide(sums[own], others, out=np.zeros(len(labels)), where=others > 0)
    means = np.where(is_group, sums / totals, np.inf)
    means[own] = np.inf
    between = means.min(axis=1)
    widest = np.maximum(within, between)
    counts = is_group[labels] & (widest > 0)
    return float(weights[counts] @ ((between - within)[counts] / widest[counts]) / weights.sum())


def description_length(X: Floats, labels: Ints, weights: Floats, steps: Floats) -> float:
    """Nats, up to a constant, to state each row's cluster and then the row.

    Clusters are Gaussians of one shape: round, along the axes, or tilted, with one volume or
    each its own, whichever is shortest. `steps` is each column's resolution.
    """
    d, n, k = X.shape[1], weights.sum(), labels.max() + 1
    members = np.eye(k)[labels] * weights[:, None]
    counts, price = members.sum(axis=0), log(max(n, 2)) / 2
    of_labels = k * (d + 1) * price - float(counts @ np.log(counts / n))
    if not d:
        return of_labels
    residuals = X - (members.T @ X / counts[:, None])[labels]
    freedom = max(n - k, 1)
    # Rounding to steps has a variance of step ** 2 / 12, so tied values are not free to state.
    variances = weights @ residuals**2 / freedom + steps**2 / 12
    # For each shape: the rows' squared lengths under it, its log determinant, its parameters.
    shapes = [
        ((residuals**2).sum(axis=1), d * log(variances.mean()), 1),
        (residuals**2 @ (1 / variances), np.log(variances).sum(), d),
    ]
    if min(freedom, len(X)) >= 2 * d:
        scaled = residuals / np.sqrt(variances)
        correlation = (scaled.T * weights) @ scaled / freedom
        np.fill_diagonal(correlation, 1 + 1e-9)
        values, axes = np.linalg.eigh(correlation)
        log_det = np.log(values).sum() + np.log(variances).sum()
        shapes.append(((scaled @ axes) ** 2 @ (1 / values), log_det, d * (d + 1) // 2))
    lengths = []
    for squares, log_det, n_parameters in shapes:
        sums = squares @ members
        sums = sums * n / sums.sum() if sums.sum() > 0 else counts
        volumes = (sums + _VOLUME_PRIOR) / (counts + _VOLUME_PRIOR)
        own_volumes = d / 2 * (counts @ np.log(volumes) + (sums / volumes).sum() - n)
        lengths.append(
            n / 2 * log_det + n_parameters * price + min(0, own_volumes + (k - 1) * price)
        )
    return float(min(lengths) + of_labels)


def _length_of_levels(X: Floats, variables: Variables, labels: Ints, weights: Floats) -> float:
    """Nats to state each category, by cluster or for all rows at once, whichever is shorter."""
    members, total = np.eye(labels.max() + 1)[labels].T * weights, 0.0
    for group in np.unique(variables.groups[~np.isnan(variables.on)]):
        own = np.flatnonzero(variables.groups == group)
        held = [X[:, own] == variables.on[own], X[:, own] == variables.off[own]][
            : 1 + (len(own) == 1)
        ]
        counts = members @ np.hstack(held)
        # The Krichevsky-Trofimov code: a Dirichlet prior worth half a row for each level.
        half, lengths = counts.shape[1] / 2, []
        for table in (counts, counts.sum(axis=0)[None]):
            wholes = gammaln(table.sum(axis=1) + half) - gammaln(half)
            lengths.append(wholes.sum() - (gammaln(table + 0.5) - gammaln(0.5)).sum())
        total += min(lengths)
    return total


def _sample(problem: Problem) -> Problem:
    if len(problem.X) <= SAMPLE_ROWS:
        return problem
    kept, weights = thin(problem.X, problem.weights, SAMPLE_ROWS, problem.rng)
    return replace(
        problem,
        X=problem.X[kept],
        weights=weights,
        rows=kept if problem.rows is None else problem.rows[kept],
        n_table_rows=problem.n_table_rows or len(problem.X),
    )


def _all_distances(distance: Distance, X: Floats) -> Floats:
    """Between the rows of the sample, scaled so that their sums cannot overflow."""
    step = max(1, _BLOCK_CELLS // X.size)
    distances = np.empty((len(X), len(X)))
    for start in range(0, len(X), step):
        distances[start : start + step] = distance.checked_pairwise(X[start : start + step], X)
    np.minimum(distances, np.finfo(float).max, out=distances)
    return np.divide(distances, distances.max() or 1.0, out=distances)
