"""Step 5, label: set the fences for outliers, label every row, and number the clusters."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from evoclust._arrays import Bools, Floats, Ints
from evoclust._estimator import numbering
from evoclust._estimator.encode import Encoding
from evoclust._estimator.moments import Moments
from evoclust._estimator.state import ClusterStatistics, FittedState
from evoclust._mixture.level import Level
from evoclust._mixture.scoring import score
from evoclust._mixture.solution import Solution
from evoclust._sampling import draw
from evoclust.scale import Chunk, Columns, Source

#: Tukey's "far out": this many interquartile ranges beyond the upper quartile.
FAR_OUT = 3.0
_FENCE_ROWS = 2048
# A cluster, or a batch, with fewer rows than this cannot tell how far rows reach.
_FEWEST_IN_A_CLUSTER, _FEWEST_IN_A_BATCH = 20, 200
_TIE_COLUMNS = 1024


class _Scored(NamedTuple):
    """The rows that fences were set by. If they are the whole table, it is not scored again."""

    Z: Floats
    labels: Ints
    remoteness: Floats


def label(
    state: FittedState, table: Source, Z: Floats, weights: Floats, n_jobs: int | None
) -> FittedState:
    """Label the table, with fences set by its encoded sample `Z`, and leave no cluster empty."""
    encoding = state.encoding
    columns = Columns(encoding.width) if encoding.embedding else encoding.expanded
    if not state.strategy.keeps_numbers and _is_plain(state.solution):
        state = _with_sorted_neurons(state, numbering.foreseen(state.solution, columns))
    state, numbers = _count_fenced(state, table, Z, weights, n_jobs)
    while not (occupied := state.statistics.weights > 0).all():
        state = replace(state, solution=_without_empty(state, occupied))
        state, numbers = _count_fenced(state, table, Z, weights, n_jobs)
    if _is_new(numbers) and _is_plain(state.solution):
        # Rarely. The order of neurons settles ties, so the rows must be labelled again.
        state = _with_sorted_neurons(state, numbers)
        state, numbers = _count_fenced(state, table, Z, weights, n_jobs)
    return _renumbered(state, numbers)


def label_batch(
    state: FittedState,
    table: Source,
    Z: Floats,
    weights: Floats,
    n_jobs: int,
    earlier: Solution | None,
) -> FittedState:
    """`label` for a batch, which may miss a cluster. Clusters keep their `earlier` numbers."""
    if earlier is None:
        return _renumbered(*_count_fenced(state, table, Z, weights, n_jobs))
    solution = state.strategy.renumber(state.solution, numbering.as_before(state.solution, earlier))
    if len(Z) < _FEWEST_IN_A_BATCH and solution.n_clusters == earlier.n_clusters:
        state = replace(state, solution=solution._with(fences=earlier.fences))
    else:
        state = _fenced(replace(state, solution=solution), Z, weights)[0]
    return count(state, table, n_jobs)[0]


def count(
    state: FittedState, table: Source, n_jobs: int | None, scored: _Scored | None = None
) -> tuple[FittedState, Ints]:
    """One pass for the labels and statistics of the solution as it is, and its numbers to be."""
    solution, encoding, k = state.solution, state.encoding, state.solution.n_clusters
    # Sums are taken about a point in each cluster, so that a variance does not cancel away.
    centres = np.empty((k, encoding.width))
    centres[solution.clusters] = solution.centres
    is_sparse = encoding.columns.is_sparse
    origins = np.zeros((k, encoding.expanded.width)) if is_sparse else encoding.unscale(centres)
    # Pins name rows of the user's table, and a runner-up may be counted on a sample of it.
    is_sample = state.table is not None and table is not state.table
    work = partial(_count_chunk, encoding, solution, origins, is_sample, scored)
    (labels, outliers), (totals, moments, *bearings) = table.apply_and_total(work, n_jobs)
    means, deviations = moments.means_and_deviations(origins)
    numbers = np.arange(k)
    if isinstance(solution, Level) or not state.strategy.keeps_numbers:
        numbers = _numbers(totals[2], moments, origins, encoding.expanded, means)
    if embedding := encoding.embedding:
        found = bearings[0].means_and_deviations(0 * embedding.bearings(centres))[0]
        found = np.where(np.isnan(found), embedding.bearings(centres), found)
        means, medoids = embedding.centres(means, found, labels, None if is_sample else table)
        if encoding.columns.is_pairwise:
            state = replace(state, medoids=medoids)
    sizes, strays = totals[:2].astype(np.int64)
    statistics = ClusterStatistics(sizes, strays, totals[2], means, deviations)
    return replace(state, statistics=statistics, labels=labels, outliers=outliers), numbers


def subsample(X: np.ndarray, weights: Floats, size: int) -> tuple[Any, Floats]:
    """Up to `size` of the rows that count, the same ones each time, and their weights."""
    if len(X) <= size and weights.all():
        return X, weights
    rows, weights = draw(weights, size, np.random.default_rng(0))
    return X[rows], weights


def _count_fenced(
    state: FittedState, table: Source, Z: Floats, weights: Floats, n_jobs: int | None
) -> tuple[FittedState, Ints]:
    state, scored = _fenced(state, Z, weights)
    # A level's outliers are those of the answer, and not by these fences.
    is_reused = len(Z) == table.n_rows <= _FENCE_ROWS and not isinstance(state.solution, Level)
    return count(state, table, n_jobs, scored if is_reused else None)


def _fenced(state: FittedState, Z: Floats, weights: Floats) -> tuple[FittedState, _Scored | None]:
    """The state with a fence for each cluster, unless its background tells the outliers."""
    solution, k = state.solution, state.solution.n_clusters
    if solution.background_cost < np.inf:
        return replace(state, solution=solution._with(fences=None)), None
    Z, weights = subsample(Z, weights, _FENCE_ROWS)
    _, labels, remoteness = scored = _Scored(Z, *score(solution, Z, "labels", "remoteness"))
    if not (usable := np.isfinite(remoteness)).any():
        return replace(state, solution=solution._with(fences=np.full(k, np.inf))), None
    labels, remoteness, weights = labels[usable], remoteness[usable], weights[usable]
    ranked = remoteness.argsort()  # and then by cluster: small integers sort in linear time
    ranked = ranked[labels[ranked].astype(np.min_scalar_type(k)).argsort(kind="stable")]
    totals = np.bincount(labels, weights, k)
    marks = np.cumsum(totals) - totals * np.array([[0.75], [0.25]])
    places = np.searchsorted(np.cumsum(weights[ranked]), marks).clip(max=len(ranked) - 1)
    lower, upper = remoteness[ranked[places]]
    fences = upper + FAR_OUT * (upper - lower)
    if solution.rule != "nearest":
        # Minus a log density has the longer tail: that of a squared distance.
        fences += np.log(len(labels))
    sure = (np.bincount(labels, minlength=k) >= _FEWEST_IN_A_CLUSTER) & (upper > lower)
    widest = fences[sure].max() if sure.any() else np.inf
    own = np.where(totals > 0, np.maximum(fences, widest), widest)
    return replace(state, solution=solution._with(fences=np.where(sure, fences, own))), scored


def _without_empty(state: FittedState, occupied: Bools) -> Solution:
    """Give the neurons of each empty cluster to the cluster of the nearest other neuron.

    They are kept, because a strategy's graph or grid refers to neurons by their number.
    """
    old, centres = state.solution.clusters, state.solution.centres
    numbers, hosts = np.cumsum(occupied) - 1, np.flatnonzero(occupied[old])
    clusters = numbers[old]
    for neuron in np.flatnonzero(~occupied[old]):
        nearest = np.abs(centres[hosts] - centres[neuron]).sum(axis=1).argmin()
        numbers[old[neuron]] = clusters[neuron] = clusters[hosts[nearest]]
    return replace(state.strategy.renumber(state.solution, numbers), clusters=clusters)


def _is_plain(solution: Solution) -> bool:
    """Whether each cluster is one prototype that nothing refers to, and so can be in its place."""
    is_one_each = (
        len(solution.neurons) == len(set(solution.clusters.tolist())) == solution.n_clusters
    )
    return solution.rule != "density" and is_one_each and not solution.extras


def _with_sorted_neurons(state: FittedState, numbers: Ints) -> FittedState:
    solution, order = state.solution, np.argsort(numbers[state.solution.clusters])
    neurons, weights = tuple(solution.neurons[i] for i in order), solution.weights[order]
    solution = replace(solution, neurons=neurons, weights=weights, clusters=np.sort(numbers))
    return replace(state, solution=solution)


def _is_new(numbers: Ints) -> bool:
    return bool((numbers[1:] < numbers[:-1]).any())


def _renumbered(state: FittedState, numbers: Ints) -> FittedState:
    if not _is_new(numbers):
        return state
    solution, order = state.strategy.renumber(state.solution, numbers), np.argsort(numbers)
    if solution.fences is not None:
        solution = solution._with(fences=solution.fences[order])
    statistics = ClusterStatistics(*(each[order] for each in vars(state.statistics).values()))
    if state.encoding.columns.is_pairwise and state.medoids is not None:
        state = replace(state, medoids=state.medoids[order])
    labels, lookup = state.labels, np.append(numbers, -1).take  # so that -1 stays
    is_lazy = not isinstance(labels, np.ndarray)
    labels = labels.map_blocks(lookup, dtype=np.int64) if is_lazy else lookup(labels)
    return replace(state, solution=solution, statistics=statistics, labels=labels)


def _count_chunk(
    encoding: Encoding,
    solution: Solution,
    origins: Floats,
    is_sample: bool,
    scored: _Scored | None,
    chunk: Chunk,
) -> tuple[Any, Any]:
    placed, k = encoding.place(chunk.X), len(origins)
    if scored and solution.fences is not None and np.array_equal(scored.Z, placed.Z):
        labels = scored.labels.copy()
        outliers = scored.remoteness > solution.fences[labels]
    else:
        labels, outliers = score(solution, placed.Z, "labels", "outliers")
    labels = labels if is_sample else solution.pinned(labels, chunk.start)
    outliers |= placed.is_remote
    bins = labels + 1
    tallies = (bins, None), (bins[outliers], None), (bins, chunk.weights)
    totals = [np.bincount(own, weights, k + 1)[1:] for own, weights in tallies]
    X = encoding.kinds.expand(chunk.X)
    tables = [(X, origins)]
    if embedding := encoding.embedding:
        bearings = embedding.bearings(placed.Z)
        X = embedding.near(X, origins, labels)
        tables = [(X, origins), (bearings, np.zeros((k, bearings.shape[1])))]
    moments = [Moments.of(rows, chunk.weights, labels, outliers, at) for rows, at in tables]
    return (labels, outliers), (np.array(totals), *moments)


def _numbers(
    weights: Floats, moments: Moments, origins: Floats, columns: Columns, means: Floats
) -> Ints:
    """The clusters' numbers by size. Of very many columns, those that differ most settle ties."""
    k, places = len(weights), np.arange(columns.width)
    if columns.width > _TIE_COLUMNS:
        gaps = np.nan_to_num(np.fmax.reduce(means) - np.fmin.reduce(means))
        places, columns = np.argsort(-gaps, kind="stable")[:_TIE_COLUMNS], Columns(_TIE_COLUMNS)
    sums = moments.array(0, k, places) + moments.array(k, 2 * k, places)
    return numbering.by_size(weights, sums, origins[:, places], columns)
