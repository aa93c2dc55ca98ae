"""The classic normalisers: each shifts and scales every column on its own."""

import numpy as np

from evoclust._arrays import Floats
from evoclust.normalisers._base import Normaliser, State
from evoclust.normalisers._columns import extremes, quantiles


def affine(shift: Floats, scale: Floats) -> State:
    """The state of an affine normaliser. A column with no spread keeps its unit."""
    return {"shift": shift, "scale": np.where(scale > 0, scale, 1.0)}


class MinMax(Normaliser):
    """``(x - min) / (max - min)``: equation 2 of Doherty, Adams and Davey."""

    def fit(self, X: Floats, weights: Floats) -> State:
        low, high = extremes(X)
        return affine(low, high - low)


class Range(Normaliser):
    """``x / (max - min)``, which keeps the origin: equation 3 of Doherty, Adams and Davey."""

    def fit(self, X: Floats, weights: Floats) -> State:
        low, high = extremes(X)
        return affine(np.where(high > low, 0.0, low), high - low)


class ZScore(Normaliser):
    """``(x - mean) / standard deviation``."""

    def fit(self, X: Floats, weights: Floats) -> State:
        # Working on [0, 1] keeps squares from overflowing and a constant column exactly flat.
        box = MinMax().fit(X, weights)
        Z, shares = self.transform(X, box), weights / weights.sum()
        mean = np.einsum("i,ij->j", shares, Z)
        Z -= mean
        deviation = np.sqrt(np.einsum("i,ij,ij->j", shares, Z, Z))
        return affine(self.inverse(mean, box), deviation * box["scale"])


class Robust(Normaliser):
    """``(x - median) / interquartile range``; the whole range where the quartiles coincide."""

    def fit(self, X: Floats, weights: Floats) -> State:
        lower, median, upper = quantiles(X, weights, (0.25, 0.5, 0.75))
        low, high = extremes(X)
        return affine(median, np.where(upper > lower, upper - lower, high - low))


class Identity(Normaliser):
    """Leaves the values as they are."""

    def fit(self, X: Floats, weights: Floats) -> State:
        return affine(np.zeros(X.shape[1]), np.ones(X.shape[1]))

    def transform(self, X: Floats, state: State) -> Floats:
        return X
