"""Places on the globe, as a flat map that is torn only where there are none."""

import re
import warnings
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from evoclust._arrays import Bools, Floats, Ints
from evoclust._estimator.embedding.base import Embedding, Placed, require_arrays
from evoclust.distances import Distance, Euclidean, Haversine
from evoclust.distances._embedded import from_degrees, from_map, to_degrees, to_map
from evoclust.scale import Columns, Source

# The middle of the map is chosen among this many points, evenly spread.
_CANDIDATES, _BLOCK = 256, 4096
# No place counts as nearer to the tear than about a degree.
_NEAREST = 3e-4


@dataclass(frozen=True, eq=False)
class Globe(Embedding):
    """Lambert's azimuthal map. It keeps areas, so a density on it is one on the sphere.

    It is torn at one point, opposite its middle.

    Attributes
    ----------
    frame : ndarray of shape (3, 3)
        Unit vectors to the east of the middle, to its north, and to the middle itself.
    is_swapped : bool
        Whether longitude is the first column.
    west : float
        The least longitude of a result: -180, or 0 if the table's go up to 360.
    """

    measures: ClassVar[type[Distance] | None] = Haversine

    frame: Floats
    is_swapped: bool = False
    west: float = -180.0

    @classmethod
    def fit(cls, columns: Columns, X: Floats, weights: Floats) -> Self:
        """Choose the middle about which whole rows (n, 2) are least distorted."""
        first, second = (name.lower() for name in columns.names)
        is_swapped = bool(re.search("lon|lng", first) and "lat" in second)
        places = _checked(X[:, ::-1] if is_swapped else X)
        if (np.abs(places) <= [np.pi / 2, np.pi]).all() and np.ptp(places, axis=0).max() > 0:
            warnings.warn(
                "every place is within about 3 degrees of latitude 0 and longitude 0: if these "
                "are radians, pass numpy.degrees(X)",
                stacklevel=7,
            )
        vectors, steps = from_degrees(places), np.arange(_CANDIDATES) + 0.5
        spiral = [np.degrees(np.arcsin(2 * steps / _CANDIDATES - 1)), steps * 180 * (3 - 5**0.5)]
        candidates = np.vstack([to_degrees(weights[None] @ vectors), np.transpose(spiral)])
        middles, strain = from_degrees(candidates).T, np.zeros(len(candidates))
        for rows in (slice(first, first + _BLOCK) for first in range(0, len(X), _BLOCK)):
            # A small circle is drawn 2 / (1 + cosine) times as long as it is wide.
            strain += weights[rows] @ (2 / (1 + _NEAREST + vectors[rows] @ middles)) ** 2
        latitude, longitude = candidates[strain.argmin()]
        axes = np.array([[0, longitude + 90], [latitude + 90, longitude], [latitude, longitude]])
        return cls(from_degrees(axes), is_swapped, 0.0 if places[:, 1].max() > 180 else -180.0)

    def __post_init__(self) -> None:
        require_arrays((self.frame, (3, 3)), (self.west, ()))

    @property
    def shape(self) -> tuple[int, int]:
        return 2, 2

    def distance(self, is_exact: bool) -> Distance:
        return Haversine(on_map=True) if is_exact else Euclidean()

    def usable(self, U: Any) -> Bools:
        return ~np.isnan(U).any(axis=1)

    def place(self, U: Any) -> Placed:
        places = _checked(self._ordered(U))
        # Not a matrix product, in whose last bit equal rows can differ.
        Z = to_map((from_degrees(places)[:, None] * self.frame).sum(axis=2))
        area = np.cos(np.radians(places[:, 0])) * np.radians(1) ** 2
        return Placed.at(Z)._replace(log_gain=np.log(area))

    def restore(self, Z: Floats) -> Floats:
        return self._degrees(from_map(Z))

    def near(self, W: Any, origins: Floats, labels: Ints) -> Any:
        """The rows with each longitude within half a turn of its cluster's."""
        W, j = W.copy(), int(not self.is_swapped)
        W[:, j] -= 360 * np.rint((W[:, j] - origins[labels, j]) / 360)
        return W

    def bearings(self, Z: Floats) -> Floats:
        return from_map(Z)

    def centres(
        self, means: Floats, bearings: Floats, labels: Any, table: Source | None
    ) -> tuple[Floats, None]:
        return self._degrees(bearings), None

    def joined(
        self, means: Floats, parts: Floats, weights: Floats, groups: Ints, labels: Any
    ) -> tuple[Floats, None]:
        sums = np.zeros((len(means), 3))
        np.add.at(sums, groups, weights[:, None] * from_map(self.place(parts).Z))
        return self._degrees(sums), None

    def _ordered(self, X: Floats) -> Floats:
        return X[:, ::-1] if self.is_swapped else X

    def _degrees(self, vectors: Floats) -> Floats:
        places = to_degrees(vectors @ self.frame)
        places[:, 1] += 360 * (places[:, 1] < self.west)
        return self._ordered(places)


def _checked(places: Floats) -> Floats:
    for column, name, limit in zip(places.T, ("latitude", "longitude"), (90, 360), strict=True):
        if (is_beyond := np.abs(column) > limit).any():
            raise ValueError(
                "distance='haversine' takes latitude and then longitude, in degrees, but X has a "
                f"{name} of {column[is_beyond][0]:g}, which is not from -{limit} to {limit}"
            )
    return places
