"""Founders from the neighbour graph: independent partitions of the rows, and their common cells."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from evoclust._arrays import Floats, Ints
from evoclust._links.communities import Graph
from evoclust._links.dimension import are_arms, centred, shrunk
from evoclust._links.neighbours import NEIGHBOURS, bearings, nearest, neighbour_graph
from evoclust._links.resolutions import RESOLUTIONS, merits, sweep
from evoclust._mixture.evidence import GROUP
from evoclust._parallel import thread_map
from evoclust._sampling import kmeans_plusplus
from evoclust.distances import Minkowski, Partition
from evoclust.evolution._habitat import Habitat
from evoclust.evolution._kmeans import n_starts

#: A row's neighbours in the graphs that the founders draw, in turn.
_DRAWN = (12, 20, 8, 30)

#: A level has a say in proportion to ``exp(merit / _DOUBT)``, and none below `_LEAST_SAY`.
_DOUBT, _LEAST_SAY = 0.02, 0.05

#: Communities of this merit are real, whatever their shape.
_CLEAR = 0.8

#: A level within the bounds needs this share of the merit of one beyond them.
_RIVAL = 0.6

#: With k given, founders take these multiples of the least resolution that gives as many.
_EVENNESS = (1.0, 2.0, 0.5, 4.0)

#: A cell holds at least this share of its cluster, and may be found this many levels below it.
_LEAST_CELL, _FINER = 0.1, 3

_LLOYD_STEPS = 12


class Survey(NamedTuple):
    """What the founders make of the rows. All partitions are labels of the habitat.

    Attributes
    ----------
    witnesses : list of (float, ndarray)
        The partitions that links are held to, and the say of each.
    cells : ndarray
        Groups of rows that the founders keep together.
    """

    graph: Graph
    resolution: float
    founders: list[Ints]
    witnesses: list[tuple[float, Ints]]
    cells: Ints


@dataclass
class Surveyor:
    """Finds from `least` to `most` communities. `rng` gives the generator of a rank and a step.

    `are_terms` is as in `Problem`.
    """

    habitat: Habitat
    least: int
    most: int
    rng: Callable[..., np.random.Generator]
    n_jobs: int
    must_stop: Callable[[], bool]
    are_terms: bool = False

    def __post_init__(self) -> None:
        habitat, n = self.habitat, len(self.habitat.X)
        self.X = centred(habitat)
        if self.are_terms and self.least < self.most:  # with k given, no clump sets the level
            self.X = shrunk(self.X)
        self.units, k = bearings(self.X), min(max(_DRAWN) * habitat.repeats, n - 1)
        if habitat.distance.is_euclidean:
            self.index, self.lengths = nearest(self.units, np.arange(n), k, self.n_jobs)
        else:
            X = np.ascontiguousarray(habitat.X)
            self.index, self.lengths = habitat.distance.neighbours(X, k, self.n_jobs)
        # A pile that is nobody's neighbour is its own. No pile outweighs the rows around it.
        self.is_far = habitat.is_pile & ~np.isin(np.arange(n), self.index[:, :GROUP])
        self.index[self.is_far] = np.flatnonzero(self.is_far)[:, None]
        self.weights = np.where(habitat.is_pile, np.median(habitat.weights), habitat.weights)
        self.graph = self._graph(NEIGHBOURS)

    def survey(self, count: int, start: Ints | None) -> Survey:
        """With `count` founders, or as many as there is time for, which begin from `start`."""
        found = thread_map(self._sweep, range(max(count, len(_DRAWN))), self.n_jobs)
        sweeps = np.array([each for each in found if each is not None])
        survey = (
            self._bounded(sweeps, self.least) if self.least == self.most else self._free(sweeps)
        )
        if start is None:
            return survey._replace(founders=survey.founders[:count])
        start = np.where(start < 0, start.max() + 1 + survey.founders[0], start)
        start = np.unique(start, return_inverse=True)[1]
        start = self.graph.moved(start, survey.resolution, self.rng(0, 2), False)
        return survey._replace(
            founders=[start] * count, cells=self._cells(start, [survey.cells], 0)
        )

    def _free(self, sweeps: Ints) -> Survey:
        """Each founder takes its level of most merit, and all levels of merit are witnesses."""
        own, sizes = merits(sweeps, self.graph), sweeps.max(axis=2) + 1
        common = np.where(sizes <= self.habitat.max_genes, own.mean(axis=0), 0)
        best, most = sweeps.reshape(common.size, -1)[common.argmax()], common.max()
        if self.least == 1 and self._are_one(best, most):
            whole = np.where(self.is_far, np.cumsum(self.is_far), 0)
            return Survey(self.graph, 0.0, [whole] * len(sweeps), [], whole)
        is_allowed = (self.least <= sizes) & (sizes <= min(self.most, self.habitat.max_genes))
        common, own = (np.where(is_allowed, each, -np.inf) for each in (common, own))
        if common.max() < _RIVAL * most:
            return self._bounded(sweeps, min(max(best.max() + 1, self.least), self.most))
        rank, level = divmod(int(common.argmax()), len(RESOLUTIONS))
        says = np.exp((common - common.max()) / _DOUBT)
        witnesses = list(zip(says[says > _LEAST_SAY], sweeps[says > _LEAST_SAY], strict=True))
        founders = list(sweeps[np.arange(len(sweeps)), own.argmax(axis=1)])
        cells = self._cells(sweeps[rank, level], [*founders, *sweeps[:, max(level - _FINER, 0)]])
        return Survey(self.graph, RESOLUTIONS[level], founders, witnesses, cells)

    def _are_one(self, labels: Ints, merit: float) -> bool:
        """Whether even these communities, which have most merit, are parts of one body."""
        if self.are_terms and merit < _CLEAR / 2:  # rows that share a term by chance have so much
            return True
        near = self.index[:, : GROUP - 2]
        return merit < _CLEAR and are_arms(self.X, labels, near, self.are_terms)

    def _bounded(self, sweeps: Ints, k: int) -> Survey:
        """Each founder makes `k` communities, from about the last level that has as many."""
        level = np.flatnonzero(np.r_[True, sweeps.max(axis=2).min(axis=0)[1:] + 1 >= k])[-1]
        founders = thread_map(
            lambda rank: self._exactly(k, sweeps[rank], level, rank),
            range(len(sweeps)),
            self.n_jobs,
        )
        founders.sort(key=lambda labels: (-labels.max(), -self.graph.likelihood(labels)))
        cells = self._cells(founders[0], [*founders, *sweeps[:, max(level - _FINER, 0)]])
        return Survey(self.graph, RESOLUTIONS[level], founders, [], cells)

    def _graph(self, neighbours: int, rng: np.random.Generator | None = None) -> Graph:
        repeats = self.habitat.repeats
        k = min(neighbours * repeats, len(self.X) // 4)
        return neighbour_graph(self.index[:, :k], self.lengths[:, :k], self.weights, repeats, rng)

    def _sweep(self, rank: int) -> Ints | None:
        if rank > 1 and self.must_stop():
            return None
        rng = self.rng(rank, 0)
        least = self.least if self.least == self.most else 1
        return sweep(self._graph(_DRAWN[rank % len(_DRAWN)], rng), self.graph, rng, least)

    def _exactly(self, k: int, levels: Ints, level: int, rank: int) -> Ints:
        """The best of some partitions into `k`: joined from finer levels, or by K-means.

        Communities form from the bottom up, and miss broad topics that K-means sees from above.
        """
        graph, rng = self.graph, self.rng(rank, 1)
        resolution = RESOLUTIONS[level] * _EVENNESS[rank % len(_EVENNESS)]
        finer = levels[max(level - 2, 0) : level + 1]
        starts = [graph.joined(each, k, resolution) for each in finer]
        starts += [self._means(k, rng) for _ in range(n_starts(k))]
        found = [graph.moved(each, resolution, rng, False) for each in starts]
        return max(found, key=lambda each: (each.max(), graph.likelihood(each)))

    def _means(self, k: int, rng: np.random.Generator) -> Ints:
        units, distance = self.units, Minkowski()
        centres = units[kmeans_plusplus(units, self.weights, k, distance, rng)]
        partition = Partition(units, self.weights, centres, distance)
        partition.descend(_LLOYD_STEPS)
        return np.unique(partition.labels, return_inverse=True)[1]

    def _centres(self, labels: Ints) -> Floats:
        members = csr_array((self.weights, (labels, np.arange(len(labels)))))
        return members @ self.units / members.sum(axis=1)[:, None]

    def _cells(self, clusters: Ints, others: list[Ints], share: float = _LEAST_CELL) -> Ints:
        """The large pieces into which others cut the clusters; a crumb joins the nearest piece."""
        pieces = clusters
        for labels in others:
            pieces = np.unique(pieces * len(labels) + labels, return_inverse=True)[1]
        sizes, owners = np.bincount(pieces, self.habitat.copies), np.zeros(pieces.max() + 1, int)
        owners[pieces] = clusters
        least = np.maximum(share * np.bincount(owners, sizes), 2 * GROUP)[owners]
        cells, centres, count = np.empty_like(pieces), self._centres(pieces), 0
        for cluster in range(clusters.max() + 1):
            rows = np.flatnonzero(clusters == cluster)
            kept = np.flatnonzero((owners == cluster) & (sizes >= least))
            cells[rows] = count
            if len(kept) > 1:
                cells[rows] += Minkowski().nearest(self.units[rows], centres[kept])[0]
                is_kept = np.isin(pieces[rows], kept)
                cells[rows[is_kept]] = count + np.searchsorted(kept, pieces[rows[is_kept]])
            count += max(len(kept), 1)
        return cells if count <= self.habitat.max_genes else clusters
