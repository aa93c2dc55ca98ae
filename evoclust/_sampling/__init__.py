"""Weighted samples of rows: from a source of any size, or from rows in memory."""

from evoclust._sampling.draws import draw, thin
from evoclust._sampling.pool import Pool, survey

__all__ = ["Pool", "draw", "survey", "thin"]
