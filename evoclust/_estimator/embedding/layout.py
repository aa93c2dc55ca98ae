"""Coordinates for the rows of a neighbour graph, in as many dimensions as its lengths show.

Each connected part is laid out by Isomap, and its edges are then eased toward their lengths,
which undoes the kinks of shortest paths. A spectral embedding would bunch rows by itself.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
import scipy
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra

from evoclust._arrays import Bools, Floats, Ints
from evoclust._estimator.embedding import matrices, spectrum
from evoclust._estimator.embedding.base import Placed, require_arrays
from evoclust._estimator.embedding.pairwise import Pairwise, classical_scaling
from evoclust.scale import Source

# Landmarks in each part, and in a part of many rows.
_LANDMARKS, _FEWER_LANDMARKS, _MANY_ROWS = 256, 96, 20_000
# In more dimensions Isomap has only noise to add, as it has in far more than a row has edges.
_MOST_DIMENSIONS = 24
# The pull of a row's place under Isomap, beside 1 for each edge. Without it clusters pass through
# one another, since nothing keeps rows apart that have no edge.
_ANCHOR, _EASING_STEPS = 0.4, 40
# Parts are put this many times the greatest radius apart.
_APART = 4.0
_BLOCK_EDGES = 2**16


@dataclass(frozen=True, eq=False)
class Layout(Pairwise):
    """A row with the neighbours of a training row takes its place. Others lie among their own.

    Attributes
    ----------
    parts : ndarray of shape (n,)
        Each training row's connected part; -1 if it has no edge.
    keys : ndarray of shape (n,)
        A hash of its set of neighbours.
    degree : int
        How many neighbours a row typically has.
    """

    parts: Ints
    keys: Ints
    degree: int

    @classmethod
    def fit(cls, table: Source, most: int, n_jobs: int) -> Self:
        """From a sparse square table, in which a stored cell is an edge."""
        given = matrices.checked_graph(table.take(np.arange(table.n_rows), n_jobs))
        unit = float(np.median(given.data[given.data > 0])) if given.data.any() else 1.0
        graph = matrices.both_ways(given / unit)
        parts = connected_components(graph, directed=False)[1].astype(np.int64)
        is_joined = np.bincount(parts)[parts] > 1
        if not is_joined.any():
            raise ValueError("distance='precomputed': the graph has no edge between two rows")
        parts[is_joined] = np.unique(parts[is_joined], return_inverse=True)[1]
        parts[~is_joined] = -1
        degree = max(1, int(np.median(np.diff(given.indptr))))
        most = min(most, _MOST_DIMENSIONS, degree + (degree + 1) // 2)
        Z = _eased(graph, _isomaps(graph, parts, _dimension(given), most))
        Z += _lattice(parts, Z.shape[1]) * _APART * (np.linalg.norm(Z, axis=1).max() + 1)
        return cls(spectrum.rounded(Z, 1.0), unit, parts, _keys(given), degree)

    def __post_init__(self) -> None:
        n, q = np.shape(self.coordinates)
        require_arrays((self.coordinates, (n, q)), (self.parts, (n,)), (self.keys, (n,)))
        if not (self.unit > 0 and 0 < self.degree <= n):
            raise ValueError("the layout is not that of a graph")

    def usable(self, U: Any) -> Bools:
        if not sparse.issparse(U):
            return ~np.isnan(U).all(axis=1)
        return np.bincount(_starts(U), self.parts[U.indices] >= 0, U.shape[0]) > 0

    def place(self, U: Any) -> Placed:
        matrices.check_distances(U, self.unit)
        U = U if sparse.issparse(U) else matrices.nearest(np.nan_to_num(U, nan=1.0), self.degree)
        n, starts, parts = U.shape[0], _starts(U), self.parts[U.indices]
        lengths = np.where(parts < 0, np.inf, (U.data / self.unit).clip(1e-100, 1e100))
        least, part = np.full(n, np.inf), np.full(n, -1)
        np.minimum.at(least, starts, lengths)
        np.maximum.at(part, starts, np.where(lengths == least[starts], parts, -1))
        with np.errstate(invalid="ignore"):  # a row with no neighbour has no place
            pulls = np.square(least[starts] / lengths) * (parts == part[starts])
            edges = sparse.csr_array((pulls, U.indices, U.indptr), U.shape)
            Z = edges @ self.coordinates / edges.sum(axis=1)[:, None]
        at = self._sorted_keys.searchsorted(keys := _keys(U)).clip(max=len(self.keys) - 1)
        is_known = (self._sorted_keys[at] == keys) & (least > 1e-100) & (part >= 0)
        Z[is_known] = self.coordinates[self._by_key[at[is_known]]]
        return Placed.at(Z)

    def bearings(self, Z: Floats) -> Floats:
        return Z

    def centres(
        self, means: Floats, bearings: Floats, labels: Any, table: Source | None
    ) -> tuple[Floats, Ints | None]:
        """The row nearest to each cluster's mean, and its distances in the layout."""
        if table is None:
            return self.restore(bearings), None
        return self.most_central(bearings, labels)

    @cached_property
    def _by_key(self) -> Ints:
        return np.argsort(self.keys, kind="stable")

    @cached_property
    def _sorted_keys(self) -> Ints:
        return self.keys[self._by_key]


def _starts(graph: Any) -> Ints:
    return np.repeat(np.arange(graph.shape[0]), np.diff(graph.indptr))


def _keys(graph: Any) -> Ints:
    """The sum over each row's neighbours of SplitMix64's hash, which is the same for ever."""
    bits = (graph.indices.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(bits)])
    return np.diff(sums[graph.indptr]).view(np.int64)


def _dimension(graph: Any) -> int | None:
    """Levina and Bickel's intrinsic dimension; None if the edges' lengths do not differ."""
    starts, logs = _starts(graph)[graph.data > 0], np.log(graph.data[graph.data > 0])
    longest = np.full(graph.shape[0], -np.inf)
    np.maximum.at(longest, starts, logs)
    if (total := float((longest[starts] - logs).sum())) < 1e-9 * (len(logs) + 1):
        return None
    return max(2, round((len(logs) - np.isfinite(longest).sum()) / total))


def _isomaps(graph: Any, parts: Ints, dimension: int | None, most: int) -> Floats:
    """Each part about the origin. By default the largest tells the `dimension`."""
    # Landmarks go with the rows' edges, wherever the rows stand.
    luck = spectrum.noise_for(np.asarray(graph.sum(axis=1)).ravel(), 1)[:, 0]
    order, sizes = np.lexsort([luck, parts]), np.bincount(parts + 1)
    graph, spans = graph[order][:, order], [slice(*ends) for ends in pairwise(np.cumsum(sizes))]
    Z = np.zeros((len(parts), min(dimension or most, most)))
    for span in sorted(spans, key=lambda span: span.start - span.stop):
        own, n = graph[span, span], int(span.stop - span.start)
        count = min(n, _LANDMARKS if n <= _MANY_ROWS else _FEWER_LANDMARKS)
        paths = dijkstra(own, indices=np.arange(count)).T
        scaled = classical_scaling(paths[:count], 1.0, 2, np.ones(count), Z.shape[1])
        if dimension is None:
            Z = Z[:, : (dimension := max(2, scaled.n_meaningful))]
        found = (np.square(paths, out=paths) - scaled.mean) @ scaled.axes[:, : Z.shape[1]]
        Z[order[span], : found.shape[1]] = found
    return Z


def _eased(graph: Any, Z: Floats) -> Floats:
    """The places near `Z` at which the edges are nearest to their lengths."""
    edges = sparse.triu(graph, 1).tocoo()
    blocks = []
    for own in (slice(i, i + _BLOCK_EDGES) for i in range(0, edges.nnz, _BLOCK_EDGES)):
        m, ends = len(edges.data[own]), np.column_stack([edges.row[own], edges.col[own]]).ravel()
        signs = np.tile([1.0, -1.0], m), ends, np.arange(m + 1) * 2
        blocks.append((sparse.csr_array(signs, (m, len(Z))), edges.data[own]))

    def stress(flat: Floats) -> tuple[float, Floats]:
        places = flat.reshape(Z.shape)
        slope = _ANCHOR * (places - Z)
        total = np.vdot(slope, slope) / _ANCHOR
        for incidence, wanted in blocks:
            steps = incidence @ places
            lengths = np.sqrt(np.einsum("ij,ij->i", steps, steps)) + 1e-12
            total += (errors := lengths - wanted) @ errors
            slope += incidence.T @ (steps * (errors / lengths)[:, None])
        return float(total) / 2, slope.ravel()

    options = {"maxiter": _EASING_STEPS, "maxcor": 5}
    found = scipy.optimize.minimize(stress, Z.ravel(), jac=True, method="L-BFGS-B", options=options)
    return found.x.reshape(Z.shape)


def _lattice(parts: Ints, q: int) -> Ints:
    """A point with whole coordinates for each part."""
    side, points = int((parts.max() + 0.5) ** (1 / q)) + 1, np.zeros((len(parts), q), np.int64)
    for axis in range(q):
        parts, points[:, axis] = np.divmod(parts.clip(min=0), side)
    return points
