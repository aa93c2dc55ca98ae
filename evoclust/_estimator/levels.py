"""Coarser and finer levels of a fitted model, as fitted states."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from evoclust._arrays import Floats, Ints
from evoclust._estimator.numbering import by_size
from evoclust._estimator.runners_up import finest
from evoclust._estimator.settings import is_whole
from evoclust._estimator.state import ClusterStatistics, FittedState
from evoclust._links.leaves import groups_at
from evoclust._mixture.level import Level
from evoclust.scale import Columns

_TIE_COLUMNS = 1024


def linkage(state: FittedState, n_jobs: int | None) -> Floats:
    """The tree, in which leaf i is cluster i of the finest level."""
    tree = _tree(state, n_jobs)
    found, names = tree.linkage.copy(), np.r_[tree.groups, len(tree.groups) : 2 * len(tree.groups)]
    found[:, :2] = np.sort(names[found[:, :2].astype(np.int64)], axis=1)
    return found


def _tree(state: FittedState, n_jobs: int | None) -> Level:
    level = finest(state, n_jobs).solution
    if not isinstance(level, Level):
        raise ValueError("this model's levels are damaged: fit it again")
    return level


def cut(state: FittedState, k: int, n_jobs: int | None) -> FittedState:
    """The level with `k` clusters. Its labels and statistics follow from those of the finest."""
    leaves, tree = finest(state, n_jobs), _tree(state, n_jobs)
    if not is_whole(k, 1) or k > tree.n_clusters:
        raise ValueError(
            f"k must be a whole number from 1 to this model's finest_level_, {tree.n_clusters}, "
            f"not {k!r}; for more clusters, fit with n_clusters"
        )
    if k == state.solution.n_clusters:
        return state
    groups = groups_at(tree.linkage, k)
    parts = ClusterStatistics(*(each[tree.groups] for each in vars(leaves.statistics).values()))
    if k == tree.answer.n_clusters:
        groups = tree.leaves.clusters
    elif k == tree.n_clusters:
        groups = tree.groups
    else:
        groups = _numbers(_pooled(parts, groups), state)[groups]
    lookup = np.append(groups[np.argsort(tree.groups)], -1)
    labels = None if leaves.labels is None else lookup[leaves.labels]
    statistics, medoids = _pooled(parts, groups), None
    if embedding := state.encoding.embedding:
        firsts = parts.means[np.unique(groups, return_index=True)[1]]
        own = embedding.near(parts.means, firsts, groups)
        statistics = (
            statistics if own is parts.means else _pooled(replace(parts, means=own), groups)
        )
        means, medoids = embedding.joined(
            statistics.means, parts.means, parts.weights, groups, labels
        )
        statistics = replace(statistics, means=means)
    return replace(
        leaves,
        solution=Level.at(tree.answer, tree.leaves, tree.linkage, groups),
        statistics=statistics,
        labels=labels,
        medoids=medoids,
        runners_up={"finest": [leaves]},
        witnesses=state.witnesses,
        stability=None,
        typical_rows=None,
    )


def _pooled(parts: ClusterStatistics, groups: Ints) -> ClusterStatistics:
    """A leaf's mean counts by the weight of its rows, whichever of their cells are missing."""
    members = csr_array((np.ones(len(groups), np.int64), (groups, np.arange(len(groups)))))
    weights = parts.weights * (1 - parts.outliers / np.maximum(parts.sizes, 1))
    counts = weights[:, None] * ~np.isnan(parts.means)

    def mean(values: Floats) -> Floats:
        with np.errstate(invalid="ignore"):
            return members @ (counts * np.nan_to_num(values)) / (members @ counts)

    means = mean(parts.means)
    deviations = np.sqrt(mean(parts.deviations**2 + (parts.means - means[groups]) ** 2))
    totals = (members @ each for each in (parts.sizes, parts.outliers, parts.weights))
    return ClusterStatistics(*totals, means=means, deviations=deviations)  # type: ignore[misc]


def _numbers(found: ClusterStatistics, state: FittedState) -> Ints:
    """By size. Of very many columns, those in which the clusters differ most settle ties."""
    columns, means = state.encoding.expanded, np.nan_to_num(found.means)
    kept = np.sort(np.argsort(-np.ptp(means, axis=0), kind="stable")[:_TIE_COLUMNS])
    columns = columns if len(kept) == columns.width else Columns(len(kept))
    means, variances = means[:, kept], np.nan_to_num(found.deviations[:, kept] ** 2)
    sums = np.array([np.ones(means.shape), np.zeros(means.shape), variances])
    return by_size(found.weights, sums * found.weights[:, None], means, columns)
