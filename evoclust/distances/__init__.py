"""Distances between rows."""

from evoclust.distances.base import Distance
from evoclust.distances.minkowski import Minkowski

__all__ = ["Distance", "Minkowski"]
