"""Coordinates for rows of which only distances are known, by classical scaling.

A row is placed by its distances to some of the training rows, the *landmarks* (Gower's formula for
adding a point). In a neighbour graph those are the lengths of shortest paths, as in Isomap.
Training rows are placed as new ones are, so that `labels_` is what `predict` gives.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar, NoReturn, Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial.distance import cdist

from evoclust._arrays import Bools, Floats, Ints
from evoclust._estimator.embedding import matrices, spectrum
from evoclust._estimator.embedding.base import Embedding, Placed, require_arrays
from evoclust._parallel import thread_map
from evoclust.compiling import kernel
from evoclust.distances import Distance, Precomputed
from evoclust.scale import Source

#: A graph may fall into this many parts, each of which needs a landmark.
MOST_PARTS = 1000
_GRAPH_LANDMARKS = 256
# Parts of a graph are put this many times as far apart as the ends of the longest path.
_APART = 2.0
# Distances that are not Euclidean give negative eigenvalues, and positive ones that mean as
# little. One is kept if it is this many times the size of the most negative (after Sibson).
_ABOVE_NEGATIVE = 1.5
_BLOCK_CELLS = 2**20


@dataclass(frozen=True, eq=False)
class Landmarks(Embedding):
    """The place of a row from its distances to n training rows, of which L are landmarks.

    Attributes
    ----------
    rows : ndarray of shape (L,)
    unit : float
        The greatest distance between landmarks, in which coordinates are measured.
    mean : ndarray of shape (L,)
        Of the squared distances to each landmark.
    axes : ndarray of shape (L, q)
    coordinates : ndarray of shape (n, q)
        Of the training rows; 0 for one that has no neighbour.
    paths : ndarray of shape (n, L), or None
        For a graph, the shortest path from each training row to each landmark, in `unit`.
    degree : int
        For a graph, how many neighbours a row typically has.
    """

    measures: ClassVar[type[Distance] | None] = Precomputed

    rows: Ints
    unit: float
    mean: Floats
    axes: Floats
    coordinates: Floats
    paths: np.ndarray | None = None
    degree: int = 0

    @classmethod
    def of_matrix(
        cls, table: Source, X: np.ndarray, weights: Floats, rows: Ints, most: int, n_jobs: int
    ) -> Self:
        """From a square table, whose `rows` are `X` and become the landmarks."""
        among = X if len(rows) == table.n_rows else X[:, rows]
        matrices.check_matrix(among, rows)
        unit = float(among.max()) or 1.0
        mean, axes = _scaled(among, unit, weights, most, n_jobs)
        unplaced = np.zeros((table.n_rows, axes.shape[1]))
        return cls(rows, unit, mean, axes, unplaced)._with_coordinates(table, n_jobs)

    @classmethod
    def of_graph(cls, table: Source, most: int, n_jobs: int) -> Self:
        """From a sparse square table, in which a stored cell is an edge."""
        graph = matrices.checked_graph(table.take(np.arange(table.n_rows), n_jobs))
        weights = np.ones(table.n_rows) if table.weights is None else table.weights
        rows = _landmarks(graph, weights)
        lengths = partial(dijkstra, matrices.both_ways(graph))
        paths = np.empty((table.n_rows, len(rows)), np.float32)
        longest = float(graph.data.max()) or 1.0
        for own in np.array_split(np.arange(len(rows)), 1 + len(rows) // 32):
            paths[:, own] = lengths(indices=rows[own]).T / longest
        reach = _APART * float(paths.max(where=paths < np.inf, initial=0.0)) or 1.0
        np.minimum(np.divide(paths, reach, out=paths), 1, out=paths)
        mean, axes = _scaled(paths[rows], 1.0, np.ones(len(rows)), most, n_jobs)
        degree = max(1, int(np.median(np.diff(graph.indptr))))
        unplaced = np.zeros((table.n_rows, axes.shape[1]))
        fitted = cls(rows, reach * longest, mean, axes, unplaced, paths, degree)
        return fitted._with_coordinates(table, n_jobs)

    def __post_init__(self) -> None:
        L, (n, q) = np.size(self.rows), np.shape(self.coordinates)
        require_arrays((self.rows, (L,)), (self.mean, (L,)), (self.axes, (L, q)), (self.unit, ()))
        if self.paths is not None:
            require_arrays((self.paths, (n, L)))
        is_within = self.rows.dtype.kind == "i" and 0 <= self.rows.min() <= self.rows.max() < n
        if not (is_within and self.unit > 0):
            raise ValueError("the landmarks are not among the training rows")

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.coordinates), self.axes.shape[1]

    def usable(self, U: Any) -> Bools:
        if not sparse.issparse(U):
            return ~np.isnan(U).all(axis=1)
        return self._edges(U) @ self._is_reached > 0

    def place(self, U: Any) -> Placed:
        matrices.check_distances(U, self.unit)
        if self.paths is None:
            lengths = (U if len(self.rows) == U.shape[1] else U[:, self.rows]) / self.unit
        else:
            U = U if sparse.issparse(U) else matrices.nearest(U, self.degree)
            lengths = np.full((U.shape[0], len(self.rows)), np.inf)
            steps = U.data.clip(min=0) / self.unit
            _shorten(
                lengths, U.indptr.astype(np.int64), U.indices.astype(np.int64), steps, self.paths
            )
            lengths[~self.usable(U)] = np.nan
        Z = (np.square(np.minimum(lengths, 1e50)) - self.mean) @ self.axes
        return Placed.at(spectrum.rounded(Z, 1.0))

    def restore(self, Z: Floats) -> Floats:
        return cdist(Z, self.coordinates) * self.unit

    def draw(self, Z: Floats, rng: np.random.Generator) -> NoReturn:
        raise ValueError(
            "sample cannot draw rows under distance='precomputed': the model knows only how far "
            "apart rows are, and not their columns"
        )

    def bearings(self, Z: Floats) -> Floats:
        return Z

    def centres(
        self, means: Floats, bearings: Floats, labels: Any, table: Source | None
    ) -> tuple[Floats, Ints | None]:
        """Each cluster's medoid, and its distances. In a graph, the row nearest to the mean."""
        if table is None:
            return means, None
        costs = means if self.paths is None else cdist(bearings, self.coordinates)
        is_own = np.asarray(labels) == np.arange(len(means))[:, None]
        medoids = np.where(is_own, np.nan_to_num(costs), np.inf).argmin(axis=1)
        if self.paths is not None:
            return self.restore(self.coordinates[medoids]), medoids
        rows, places = np.unique(medoids, return_inverse=True)
        return table.take(rows)[places].astype(np.float64), medoids

    @cached_property
    def _is_reached(self) -> Floats:
        """1 for each training row from which a path leads to a landmark, and else 0."""
        assert self.paths is not None
        return 1.0 * (self.paths.min(axis=1) < 1)

    @staticmethod
    def _edges(U: Any) -> Any:
        return sparse.csr_array((np.ones(U.nnz), U.indices, U.indptr), U.shape)

    def _with_coordinates(self, table: Source, n_jobs: int) -> Self:
        (parts,) = table.total(lambda chunk: ([self.place(chunk.X).Z],), n_jobs)
        return replace(self, coordinates=np.nan_to_num(np.concatenate(parts)))


def _scaled(
    D: np.ndarray, unit: float, weights: Floats, most: int, n_jobs: int
) -> tuple[Floats, Floats]:
    """The `mean` and `axes` of classical scaling. No square of a large `D` is formed."""
    n, shares = len(D), weights / weights.sum()
    step, roots = max(64, _BLOCK_CELLS // n), np.sqrt(shares)[:, None]

    def squares_times(V: Floats) -> Floats:
        def part(first: int) -> Floats:
            return np.square(np.divide(D[first : first + step], unit, dtype=np.float64)) @ V

        return np.concatenate(thread_map(part, range(0, n, step), n_jobs))

    def centred(V: Floats) -> Floats:
        return roots * V - np.outer(shares, roots.T @ V)

    def product(V: Floats) -> Floats:
        found = squares_times(centred(V))
        return roots * (shares @ found - found) / 2

    mean, count = squares_times(shares), min(n, most + spectrum.SPARE)
    values, vectors = spectrum.iterated(product, product(spectrum.noise_for(mean, count)))
    if not values[0] > 0:
        return mean, np.zeros((n, 1))
    kept = values[: max(1, min(most, np.count_nonzero(values > -_ABOVE_NEGATIVE * values[-1])))]
    kept = kept[: max(1, np.count_nonzero(kept > spectrum.ROUNDING * kept[0]))]
    return mean, centred(spectrum.signed(vectors[:, : len(kept)])) / (-2 * np.sqrt(kept))


def _landmarks(graph: Any, weights: Floats) -> Ints:
    """A row of each part of the graph that has an edge, and others drawn by weight."""
    parts = connected_components(graph, directed=False)[1]
    is_joined = np.bincount(parts)[parts] > 1
    luck = spectrum.noise_for(graph.sum(axis=1), 2)  # whose square length is exponential
    order = np.argsort(np.square(luck).sum(axis=1) / (weights + 1e-300), kind="stable")
    order = order[is_joined[order]]
    firsts = order[np.unique(parts[order], return_index=True)[1]]
    if not 0 < len(firsts) <= MOST_PARTS:
        raise ValueError(
            f"the neighbour graph has {len(firsts):,} connected parts of two rows or more, and it "
            f"may have from 1 to {MOST_PARTS:,}: give each row more neighbours"
        )
    return np.union1d(firsts, order[:_GRAPH_LANDMARKS])


@kernel
def _shorten(lengths: Floats, starts: Ints, ends: Ints, steps: Floats, paths: np.ndarray) -> None:
    """Lower each row's path to each landmark to the shortest by way of one of its edges."""
    for i in range(len(lengths)):
        for edge in range(starts[i], starts[i + 1]):
            step, end = steps[edge], ends[edge]
            for j in range(lengths.shape[1]):
                # Another part of the graph is equally far from every row.
                way = 1.0 if paths[end, j] >= 1 else step + paths[end, j]
                lengths[i, j] = min(lengths[i, j], way)
