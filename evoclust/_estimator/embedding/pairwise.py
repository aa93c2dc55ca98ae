"""Coordinates for rows of which only the distances are known, by classical scaling."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, NoReturn, Self

import numpy as np
import scipy

from evoclust._arrays import Floats, Ints
from evoclust._estimator.embedding import matrices, spectrum
from evoclust._estimator.embedding.base import Embedding, Placed, require_arrays
from evoclust._parallel import thread_map
from evoclust.distances import Distance, Precomputed
from evoclust.scale import Source

# Distances that are not Euclidean give negative eigenvalues, and positive ones that mean as
# little. One is kept if it is this many times the size of the most negative (after Sibson).
_ABOVE_NEGATIVE = 1.5
# Up to this share of the first eigenvalue, a negative one is only the rounding of float32.
_EUCLIDEAN = 1e-5
_BLOCK_CELLS = 2**20


@dataclass(frozen=True, eq=False)
class Pairwise(Embedding):
    """The place of a row from its distances to n training rows.

    Attributes
    ----------
    coordinates : ndarray of shape (n, q)
        Of the training rows.
    unit : float
        The distance that a step of 1 among coordinates stands for.
    """

    measures: ClassVar[type[Distance] | None] = Precomputed

    coordinates: Floats
    unit: float

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.coordinates), self.coordinates.shape[1]

    def restore(self, Z: Floats) -> Floats:
        return scipy.spatial.distance.cdist(Z, self.coordinates) * self.unit

    def draw(self, Z: Floats, rng: np.random.Generator) -> NoReturn:
        raise ValueError(
            "sample cannot draw rows under distance='precomputed': the model knows only how far "
            "apart rows are, and not their columns"
        )

    def joined(
        self, means: Floats, parts: Floats, weights: Floats, groups: Ints, labels: Any
    ) -> tuple[Floats, Ints | None]:
        if labels is None:
            return means, None
        middles = [self.coordinates[labels == c].mean(axis=0) for c in range(len(means))]
        return self.most_central(np.array(middles), labels)

    def most_central(self, middles: Floats, labels: Any) -> tuple[Floats, Ints]:
        """The distances, among coordinates, of each cluster's row nearest to its middle; and it."""
        medoids = _least_in_each(scipy.spatial.distance.cdist(middles, self.coordinates), labels)
        return self.restore(self.coordinates[medoids]), medoids


@dataclass(frozen=True, eq=False)
class Landmarks(Pairwise):
    """Gower's formula for adding a point, from its distances to L of the training rows.

    Attributes
    ----------
    rows : ndarray of shape (L,)
    power : int
        That which makes the distances squared lengths: 2, or 1 for the likes of the cosine's.
    mean : ndarray of shape (L,)
        Of those squared lengths to each landmark.
    axes : ndarray of shape (L, q)
    """

    rows: Ints
    power: int
    mean: Floats
    axes: Floats

    @classmethod
    def fit(
        cls, table: Source, X: np.ndarray, weights: Floats, rows: Ints, most: int, n_jobs: int
    ) -> Self:
        """From a square table, whose `rows` are `X` and become the landmarks."""
        among = X if len(rows) == table.n_rows else X[:, rows]
        matrices.check_matrix(among, rows)
        unit, power = float(among.max()) or 1.0, 2
        found = classical_scaling(among, unit, power, weights, most, n_jobs)
        if not found.is_euclidean:
            rooted = classical_scaling(among, unit, 1, weights, most, n_jobs)
            if rooted.is_euclidean and rooted.n_meaningful < min(most, len(rows) // 2):
                found, power = rooted, 1
        axes = np.ascontiguousarray(found.axes[:, : found.n_meaningful])
        fitted = cls(np.zeros((table.n_rows, axes.shape[1])), unit, rows, power, found.mean, axes)
        (parts,) = table.total(lambda chunk: ([fitted.place(chunk.X).Z],), n_jobs)
        return replace(fitted, coordinates=np.nan_to_num(np.concatenate(parts)))

    def __post_init__(self) -> None:
        L, (n, q) = np.size(self.rows), np.shape(self.coordinates)
        require_arrays((self.rows, (L,)), (self.mean, (L,)), (self.axes, (L, q)), (self.unit, ()))
        is_within = self.rows.dtype.kind == "i" and 0 <= self.rows.min() <= self.rows.max() < n
        if not (is_within and self.unit > 0 and self.power in (1, 2)):
            raise ValueError("the landmarks are not among the training rows")

    def place(self, U: Any) -> Placed:
        matrices.check_distances(U, self.unit)
        lengths = (U if len(self.rows) == U.shape[1] else U[:, self.rows]) / self.unit
        Z = (np.minimum(lengths, 1e50) ** self.power - self.mean) @ self.axes
        return Placed.at(spectrum.rounded(Z, 1.0))

    def restore(self, Z: Floats) -> Floats:
        return scipy.spatial.distance.cdist(Z, self.coordinates) ** (2 / self.power) * self.unit

    def centres(
        self, means: Floats, bearings: Floats, labels: Any, table: Source | None
    ) -> tuple[Floats, Ints | None]:
        """Each cluster's medoid, to which its rows' mean distance is least, and its distances."""
        if table is None:
            return means, None
        rows, places = np.unique(medoids := _least_in_each(means, labels), return_inverse=True)
        return table.take(rows)[places].astype(np.float64), medoids


def _least_in_each(costs: Floats, labels: Any) -> Ints:
    """For each cluster, that of its own rows whose cost (k, n) is least."""
    is_own = np.asarray(labels) == np.arange(len(costs))[:, None]
    return np.where(is_own, np.nan_to_num(costs), np.inf).argmin(axis=1)


class Scaled(NamedTuple):
    """A row's coordinates are its squared lengths, less `mean`, times `axes`."""

    mean: Floats
    axes: Floats
    n_meaningful: int
    is_euclidean: bool


def classical_scaling(
    D: np.ndarray, unit: float, power: int, weights: Floats, most: int, n_jobs: int = 1
) -> Scaled:
    """Up to `most` axes for the squared lengths ``(D / unit) ** power``, which are not formed."""
    n, shares = len(D), weights / weights.sum()
    step, roots = max(64, _BLOCK_CELLS // n), np.sqrt(shares)[:, None]

    def squares_times(V: Floats) -> Floats:
        def part(first: int) -> Floats:
            return np.divide(D[first : first + step], unit, dtype=np.float64) ** power @ V

        return np.concatenate(thread_map(part, range(0, n, step), n_jobs))

    def centred(V: Floats) -> Floats:
        return roots * V - np.outer(shares, roots.T @ V)

    def product(V: Floats) -> Floats:
        found = squares_times(centred(V))
        return roots * (shares @ found - found) / 2

    mean = squares_times(shares)
    start = product(spectrum.noise_for(mean, min(n, most + spectrum.SPARE)))
    values, vectors = spectrum.iterated(product, start)
    if not values[0] > 0:
        return Scaled(mean, np.zeros((n, 1)), 1, True)
    kept = values[values > spectrum.ROUNDING * values[0]][:most]
    axes = centred(spectrum.signed(vectors[:, : len(kept)])) / (-2 * np.sqrt(kept))
    count = max(1, int(np.count_nonzero(kept > -_ABOVE_NEGATIVE * values[-1])))
    return Scaled(mean, axes, count, bool(-values[-1] < _EUCLIDEAN * values[0]))
