"""A level of the tree through an answer: its clusters merged or divided, with no border moved."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy
from scipy.special import softmax

from evoclust._arrays import Bools, Floats, Ints
from evoclust._mixture.scoring import Scores
from evoclust._mixture.solution import Solution
from evoclust._mixture.validation import validated
from evoclust.distances import Distance
from evoclust.neurons import Neuron


@dataclass(frozen=True, eq=False, kw_only=True)
class Level(Solution):
    """A row takes its cluster in the `answer`, then that cluster's nearest leaf, and so its label.

    Densities and outliers are the answer's. The neurons are the answer's too, but for those of a
    divided cluster, whose place its leaves take.

    Attributes
    ----------
    leaves : Solution
        L prototypes, each in one of the answer's clusters.
    linkage : ndarray of shape (L - 1, 4)
        The tree of the leaves, as in SciPy. The answer is one of its levels.
    hosts : ndarray of shape (L,)
        For each leaf, a neuron of its cluster at this level.
    """

    answer: Solution
    leaves: Solution
    linkage: Floats
    hosts: Ints

    @classmethod
    def at(cls, answer: Solution, leaves: Solution, linkage: Floats, groups: Ints) -> Self:
        """The level at which the leaves are in these `groups`."""
        neurons: list[Neuron] = []
        weights, clusters, hosts = [], [], np.empty(len(groups), dtype=np.int64)
        for cluster, own in answer.members.items():
            parts = leaves.members[cluster]
            is_divided = np.ptp(groups[parts]) > 0
            hosts[parts] = len(neurons) + np.arange(len(parts)) * is_divided
            source, kept = (leaves, parts) if is_divided else (answer, own)
            neurons += [source.neurons[j] for j in kept]
            weights += [
                *source.weights[kept] / source.weights[kept].sum() * answer.weights[own].sum()
            ]
            clusters += [*groups[parts]] if is_divided else [groups[parts[0]]] * len(own)
        return cls(
            tuple(neurons),
            np.array(weights),
            np.array(clusters),
            answer.rule,
            answer.distance,
            answer.background,
            answer.box,
            history=answer.history,
            answer=answer,
            leaves=leaves,
            linkage=linkage,
            hosts=hosts,
        )

    @cached_property
    def groups(self) -> Ints:
        """Each leaf's cluster at this level."""
        return self.clusters[self.hosts]

    @property
    def scores_type(self) -> type[Scores]:
        """Under another rule or distance than the answer's, these are just neurons."""
        is_own = self.rule == self.answer.rule and self.distance is self.answer.distance
        return _LevelScores if is_own else Scores

    def pinned(self, labels: Ints, start: int) -> Ints:
        wanted = self.answer.pinned(np.full(len(labels), -1), start)
        for cluster in np.unique(wanted[wanted >= 0]):
            allowed = self.groups[self.leaves.members[cluster]]
            labels[(wanted == cluster) & ~np.isin(labels, allowed)] = allowed[0]
        return labels

    def check(self, d: int) -> None:
        """Refuse parts, as from a file, that do not fit together or `d` columns."""
        answer, leaves = (validated(each, d, "it holds") for each in (self.answer, self.leaves))
        count, k = len(leaves.neurons), answer.n_clusters
        if not (
            self.hosts.shape == (count,)
            and np.isin(self.hosts, np.arange(len(self.neurons))).all()
            and sorted(leaves.members) == list(range(k))
            and len(set(self.groups)) == self.n_clusters
            and (answer.fences is None or answer.fences.shape == (k,))
            and self.linkage.shape == (count - 1, 4)
            and (count == 1 or scipy.cluster.hierarchy.is_valid_linkage(self.linkage))
        ):
            raise ValueError("its levels are not a tree through its clusters")


def nearest_own(X: Floats, labels: Ints, centres: Floats, owners: Ints, distance: Distance) -> Ints:
    """For whole rows, the first of the nearest centres that each one's cluster owns."""
    order, counts = np.argsort(owners, kind="stable"), np.bincount(owners)
    firsts, counts = (counts.cumsum() - counts)[labels], counts[labels]
    nearest, least = order[firsts], np.full(len(X), np.inf)
    for turn in range(counts.max(initial=0)):
        rows = np.flatnonzero(counts > turn)
        tried = order[firsts[rows] + turn]
        gaps = distance.paired(X if len(rows) == len(X) else X[rows], centres, tried)
        is_nearer = gaps < least[rows]
        nearest[rows[is_nearer]], least[rows[is_nearer]] = tried[is_nearer], gaps[is_nearer]
    return nearest


class _LevelScores(Scores):
    solution: Level

    def __init__(self, solution: Level, X: Floats, gaps: Bools | None) -> None:
        super().__init__(solution, X, gaps)
        self.answer, self.leaves = (
            Scores(solution.answer, X, gaps),
            Scores(solution.leaves, X, gaps),
        )

    def get(self, names: tuple[str, ...]) -> tuple[Any, ...]:
        own = ("labels", "costs", "probabilities")
        return tuple(getattr(self if name in own else self.answer, name) for name in names)

    @cached_property
    def labels(self) -> Ints:
        leaves = self.solution.leaves
        if self.gaps is None and leaves.distance is not None:
            own = leaves.centres, leaves.clusters, leaves.distance
            return self.solution.groups[nearest_own(self.X, self.answer.labels, *own)]
        is_own = self.solution.leaves.clusters[:, None] == self.answer.labels
        distances = self.leaves._distances.clip(max=1e300)
        return self.solution.groups[np.where(is_own, distances, np.inf).argmin(axis=0)]

    @property
    def costs(self) -> Floats:
        level, costs = self.solution, self.answer.cluster_costs
        if level.rule == "density":
            return self._untied(self._divided(costs)).T
        extra = self.leaves._distances - self.leaves.cluster_costs[level.leaves.clusters]
        least = np.full((level.n_clusters, len(self.X)), np.inf)
        np.minimum.at(least, level.groups, costs[level.leaves.clusters] + extra)
        return self._untied(least).T

    @property
    def probabilities(self) -> Floats:
        costs = -np.log(self.answer.probabilities.T.clip(min=1e-300))
        return softmax(-self._untied(self._divided(costs)), axis=0).T

    def _divided(self, costs: Floats) -> Floats:
        """From nats for each of the answer's clusters to those for each of this level's."""
        level, gains = self.solution, -self.leaves._costs.clip(max=1e300)
        found = np.full((level.n_clusters, len(self.X)), -np.inf)
        for cluster, own in level.leaves.members.items():
            shares = np.log(softmax(gains[own], axis=0).clip(min=1e-300)) - costs[cluster]
            for group, share in zip(level.groups[own], shares, strict=True):
                found[group] = np.logaddexp(found[group], share)
        return -found
