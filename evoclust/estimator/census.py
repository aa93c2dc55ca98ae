"""The pass that labels every training row, and counts what each cluster holds."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from evoclust.arrays import Bools, Floats, Ints
from evoclust.compiling import kernel
from evoclust.estimator.intake import Table
from evoclust.estimator.labeller import Labeller
from evoclust.estimator.space import read_only
from evoclust.scale import Chunk
from evoclust.scale.source import add_up
from evoclust.solution import Solution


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

        heads, sums = add_up(source.map(record, n_jobs))
    with np.errstate(all="ignore"):
        offsets, squares = (sums[:, :, 1] / sums[:, :, 0]).T, (sums[:, :, 2] / sums[:, :, 0]).T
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
    heads, sums = np.zeros((3, k)), np.zeros((d, k, 3))
    columns = read_only(np.ascontiguousarray(chunk.X.T))
    _tally(columns, chunk.weights, labels, outliers, origins, heads, sums)
    return labels, outliers, heads, sums


def _only_sums(count: Any, chunk: Chunk) -> tuple[Floats, Floats]:
    return count(chunk)[2:]


@kernel
def _tally(
    columns: Floats,
    weights: Floats,
    labels: Ints,
    outliers: Bools,
    origins: Floats,
    heads: Floats,
    sums: Floats,
) -> None:
    """Add rows, outliers and weight to `heads`, and moments of order 0, 1 and 2 to `sums`."""
    d, n = columns.shape
    for i in range(n):
        if labels[i] >= 0:
            heads[0, labels[i]] += 1.0
            heads[1, labels[i]] += 1.0 if outliers[i] else 0.0
            heads[2, labels[i]] += weights[i]
    for j in range(d):
        for i in range(n):
            cluster, weight, value = labels[i], weights[i], columns[j, i]
            if cluster >= 0 and weight > 0 and value == value and not outliers[i]:
                offset = value - origins[cluster, j]
                sums[j, cluster, 0] += weight
                sums[j, cluster, 1] += weight * offset
                sums[j, cluster, 2] += weight * offset * offset
