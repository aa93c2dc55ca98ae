"""The pass that labels every training row, and counts what each cluster holds."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from evoclust._arrays import Bools, Floats, Ints
from evoclust._estimator.intake import Table
from evoclust._estimator.labeller import Labeller
from evoclust._estimator.space import read_only
from evoclust._mixture.solution import Solution
from evoclust._parallel import thread_stream
from evoclust.compiling import kernel
from evoclust.scale import Chunk
from evoclust.scale._source import add_up, cut


class Portrait(NamedTuple):
    """Each cluster's rows in a few numbers, in the user's units.

    `means` and `deviations`, of shape (k, d), leave out outliers and missing cells, and are NaN
    where that leaves nothing.
    """

    sizes: Ints
    outliers: Ints
    weights: Floats
    means: Floats
    deviations: Floats


class Census(NamedTuple):
    """`labels` and `outliers` are Dask arrays for a Dask table."""

    labels: Any
    outliers: Any
    portrait: Portrait


def take_census(labeller: Labeller, table: Table, n_jobs: int) -> Census:
    """Label all rows with the solution as it is."""
    solution, source = labeller.solution, table.source
    # Sums are taken about a point in each cluster, so that a variance does not cancel away.
    origins = np.empty((solution.n_clusters, source.n_columns))
    origins[solution.clusters] = labeller.space.denormalise(solution.centres)
    count = partial(_count, labeller, origins)
    if source.is_lazy:
        labels, outliers = source.apply(partial(label_chunk, labeller), n_jobs)
        heads, sums = source.total(partial(_only_sums, count), n_jobs)
    else:
        labels, outliers = np.empty(source.n_rows, np.int64), np.empty(source.n_rows, bool)

        def record(chunk: Chunk) -> tuple[Floats, Floats]:
            rows = slice(chunk.start, chunk.start + len(chunk.X))
            labels[rows], outliers[rows], heads, sums = count(chunk)
            return heads, sums

        heads, sums = add_up(_map(record, table, n_jobs))
    with np.errstate(all="ignore"):
        offsets, squares = sums[1:] / sums[0]
        deviations = np.sqrt(np.maximum(squares - offsets**2, 0))
    sizes, strays = heads[:2].astype(np.int64)
    portrait = Portrait(sizes, strays, heads[2], origins + offsets, deviations)
    return Census(labels, outliers, portrait)


def settle(
    labeller: Labeller, sample: tuple[Floats, Floats], table: Table, n_jobs: int
) -> tuple[Labeller, Census]:
    """Set the fences by a sample, and label all rows, until no cluster is left empty."""
    while True:
        labeller = labeller.with_fences(*sample)
        census = take_census(labeller, table, n_jobs)
        occupied = census.portrait.weights > 0
        if occupied.all():
            return labeller, census
        labeller = Labeller(labeller.space, _without_empty(labeller.solution, occupied))


def label_chunk(labeller: Labeller, chunk: Chunk) -> tuple[Ints, Bools]:
    return labeller.labels(chunk.X)


def _map(function: Callable[[Chunk], Any], table: Table, n_jobs: int) -> Iterator[Any]:
    """`Source.map`, without its copy and check of each chunk where the array needs neither."""
    values = table.values
    if values is None or values.dtype != np.float64 or not values.flags.c_contiguous:
        return table.source.map(function, n_jobs)
    chunks = (
        Chunk(rows, np.ones(len(rows)) if weights is None else np.array(weights), start)
        for rows, weights, start in cut(read_only(values), table.source.weights, 0)
    )
    return thread_stream(function, chunks, n_jobs)


def _without_empty(solution: Solution, occupied: Bools) -> Solution:
    """Give the neurons of each empty cluster to the cluster of the nearest other neuron.

    They are kept, because a strategy's graph or grid refers to neurons by their number.
    """
    clusters, centres = solution.clusters.copy(), solution.centres
    hosts = np.flatnonzero(occupied[clusters])
    for neuron in np.flatnonzero(~occupied[clusters]):
        nearest = np.abs(centres[hosts] - centres[neuron]).sum(axis=1).argmin()
        clusters[neuron] = clusters[hosts[nearest]]
    return replace(solution, clusters=(np.cumsum(occupied) - 1)[clusters])


def _count(labeller: Labeller, origins: Floats, chunk: Chunk) -> tuple[Ints, Bools, Floats, Floats]:
    labels, outliers = labeller.labels(chunk.X)
    k, d = origins.shape
    heads, sums = np.zeros((3, k)), np.zeros((3, k, d))
    X = read_only(np.ascontiguousarray(chunk.X))
    _tally(X, chunk.weights, labels, outliers, origins, heads, sums)
    return labels, outliers, heads, sums


def _only_sums(count: Any, chunk: Chunk) -> tuple[Floats, Floats]:
    return count(chunk)[2:]


@kernel
def _tally(
    X: Floats,
    weights: Floats,
    labels: Ints,
    outliers: Bools,
    origins: Floats,
    heads: Floats,
    sums: Floats,
) -> None:
    """Add rows, outliers and weight to `heads`, and moments of order 0, 1 and 2 to `sums`."""
    for i in range(len(X)):
        cluster, weight = labels[i], weights[i]
        if cluster < 0:
            continue
        heads[0, cluster] += 1.0
        heads[2, cluster] += weight
        if outliers[i]:
            heads[1, cluster] += 1.0
        elif weight > 0:
            for j in range(X.shape[1]):
                offset = X[i, j] - origins[cluster, j]
                is_there = offset == offset
                offset = offset if is_there else 0.0
                sums[0, cluster, j] += weight if is_there else 0.0
                sums[1, cluster, j] += weight * offset
                sums[2, cluster, j] += weight * offset * offset
