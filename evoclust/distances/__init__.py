"""Distances between rows."""

from evoclust.distances._base import Distance
from evoclust.distances._cosine import Cosine
from evoclust.distances._embedded import Haversine, Precomputed
from evoclust.distances._gower import Gower
from evoclust.distances._minkowski import Chebyshev, Euclidean, Manhattan, Minkowski
from evoclust.distances._partition import Partition

BUILT_IN: dict[str, type[Distance]] = {
    "minkowski": Minkowski,
    "euclidean": Euclidean,
    "manhattan": Manhattan,
    "chebyshev": Chebyshev,
    "cosine": Cosine,
    "gower": Gower,
    "haversine": Haversine,
    "precomputed": Precomputed,
}

__all__ = [
    "BUILT_IN",
    "Chebyshev",
    "Cosine",
    "Distance",
    "Euclidean",
    "Gower",
    "Haversine",
    "Manhattan",
    "Minkowski",
    "Partition",
    "Precomputed",
]
