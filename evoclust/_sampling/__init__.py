"""Weighted samples of rows: from a source of any size, or from rows in memory."""

from evoclust._sampling.draws import column_order, draw, thin
from evoclust._sampling.pool import Pool, survey
from evoclust._sampling.seeds import choose, kmeans_plusplus

__all__ = ["Pool", "choose", "column_order", "draw", "kmeans_plusplus", "survey", "thin"]
