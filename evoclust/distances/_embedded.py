"""Distances that the estimator turns into coordinates before any strategy sees the rows."""

import math

import numpy as np

from evoclust._arrays import Floats
from evoclust.compiling import kernel
from evoclust.distances._base import Distance, sweep_pairs, tables
from evoclust.distances._sweeps import Measure


class Precomputed(Distance):
    """The table holds the distances themselves. Name: "precomputed".

    `EvoClust.fit` takes a square matrix or a sparse neighbour graph, and `EvoClust.predict` the
    distances from new rows to the training rows.

    Examples
    --------
    >>> from sklearn.metrics import pairwise_distances
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(random_state=42)
    >>> model = ec.EvoClust(distance="precomputed", random_state=0).fit(pairwise_distances(X))
    >>> model.medoid_indices_.shape
    (3,)
    """

    @property
    def is_embedded(self) -> bool:
        return True

    def pairwise(self, X: Floats, Y: Floats) -> Floats:
        raise ValueError("precomputed distances are given to fit and predict, not worked out")


class Haversine(Distance):
    """The angle in radians between places. Name: "haversine".

    Rows are latitude and longitude in degrees. Its centre is the place above the centre of mass.

    Parameters
    ----------
    on_map : bool, default=False
        The estimator sets it for a strategy, whose rows are places on Lambert's azimuthal
        equal-area map of the unit sphere.

    Examples
    --------
    >>> paris, london = [48.857, 2.352], [51.507, -0.128]
    >>> (6371 * ec.Haversine().pairwise([paris], [london])).round()  # kilometres
    array([[343.]])
    """

    on_map: bool = False

    @property
    def is_embedded(self) -> bool:
        return not self.on_map

    @property
    def is_metric(self) -> bool:
        return True

    def pairwise(self, X: Floats, Y: Floats) -> Floats:
        X, Y = tables(X, Y)
        if X.shape[1] != 2:
            raise ValueError(f"Haversine needs 2 columns, not {X.shape[1]}")
        return sweep_pairs(*self._kernel(Haversine), X, Y)

    def kernel(self) -> tuple[Measure, Floats]:
        return _angles, np.array([float(self.on_map)])

    def centre(self, X: Floats, weights: Floats) -> Floats:
        """The place above the rows' centre of mass."""
        if self.on_map:
            return to_map(weights[None] @ from_map(X))[0]
        return to_degrees(weights[None] @ from_degrees(X))[0]


def from_degrees(X: Floats) -> Floats:
    """Latitudes and longitudes (n, 2) as unit vectors (n, 3)."""
    latitude, longitude = np.radians(X).T
    ring = np.cos(latitude)
    return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])


def to_degrees(vectors: Floats) -> Floats:
    x, y, z = vectors.T
    return np.degrees(np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]))


def from_map(Z: Floats) -> Floats:
    """Places (n, 2) on the map about (0, 0, 1) as unit vectors. All beyond its rim is the rim."""
    squares = np.minimum(np.square(Z).sum(axis=1), 4.0)
    return np.column_stack([Z * np.sqrt(1 - squares / 4)[:, None], 1 - squares / 2])


def to_map(vectors: Floats) -> Floats:
    x, y, z = vectors.T
    chord, bearing = 2 * np.sin(np.arctan2(np.hypot(x, y), z) / 2), np.arctan2(y, x)
    return np.column_stack([chord * np.cos(bearing), chord * np.sin(bearing)])


@kernel(fastmath=False)
def _vector(a: float, b: float, on_map: float) -> tuple[float, float, float]:
    if on_map:
        square = min(a * a + b * b, 4.0)
        return a * math.sqrt(1 - square / 4), b * math.sqrt(1 - square / 4), 1 - square / 2
    a, b = math.radians(a), math.radians(b)
    return math.cos(a) * math.cos(b), math.cos(a) * math.sin(b), math.sin(a)


@kernel(fastmath=False)
def _angles(x: Floats, columns: Floats, parameters: Floats, out: Floats) -> None:
    if len(x) != 2:
        out[:] = np.nan
        return
    a, b, c = _vector(x[0], x[1], parameters[0])
    for j in range(len(out)):
        u, v, w = _vector(columns[0, j], columns[1, j], parameters[0])
        chord = math.sqrt((a - u) ** 2 + (b - v) ** 2 + (c - w) ** 2)
        out[j] = 2 * math.asin(1.0 if chord > 2 else chord / 2)
