"""The classic normalisers: each shifts and scales every column on its own."""

import numpy as np

from evoclust._arrays import Floats
from evoclust.normalisers._base import Normaliser, State
from evoclust.normalisers._columns import extremes, quantiles


def affine(shift: Floats, scale: Floats) -> State:
    """The state of an affine normaliser. A column with no spread keeps its unit."""
    return {"shift": shift, "scale": np.where(scale > 0, scale, 1.0)}


class MinMax(Normaliser):
    """``(x - min) / (max - min)``. Name: "minmax".

    This is equation 2 of Doherty, Adams and Davey.

    Examples
    --------
    >>> X = [[1.0], [2.0], [3.0], [4.0], [9.0]]
    >>> ec.EvoClust(1, normaliser="minmax").fit(X).normalise(X).ravel()
    array([0.   , 0.125, 0.25 , 0.375, 1.   ])
    """

    def fit(self, X: Floats, weights: Floats) -> State:
        low, high = extremes(X)
        return affine(low, high - low)


class Range(Normaliser):
    """``x / (max - min)``, for when the origin matters, as under the cosine. Name: "range".

    This is equation 3 of Doherty, Adams and Davey.

    Examples
    --------
    >>> X = [[1.0], [2.0], [3.0], [4.0], [9.0]]
    >>> ec.EvoClust(1, normaliser="range").fit(X).normalise(X).ravel()
    array([0.125, 0.25 , 0.375, 0.5  , 1.125])
    """

    def fit(self, X: Floats, weights: Floats) -> State:
        low, high = extremes(X)
        return affine(np.where(high > low, 0.0, low), high - low)


class ZScore(Normaliser):
    """``(x - mean) / standard deviation``, for columns of equal variance. Name: "zscore".

    Examples
    --------
    >>> X = [[1.0], [5.0]]
    >>> ec.EvoClust(1, normaliser="zscore").fit(X).normalise(X).ravel()
    array([-1.,  1.])
    """

    def fit(self, X: Floats, weights: Floats) -> State:
        # Working on [0, 1] keeps squares from overflowing and a constant column exactly flat.
        box = MinMax().fit(X, weights)
        Z, shares = self.transform(X, box), weights / weights.sum()
        mean = np.einsum("i,ij->j", shares, Z)
        Z -= mean
        deviation = np.sqrt(np.einsum("i,ij,ij->j", shares, Z, Z))
        return affine(self.inverse(mean, box), deviation * box["scale"])


class Robust(Normaliser):
    """``(x - median) / interquartile range``, for heavy tails. Name: "robust".

    Where the quartiles coincide, it divides by the whole range.

    Examples
    --------
    >>> X = [[1.0], [2.0], [3.0], [4.0], [9.0]]
    >>> ec.EvoClust(1, normaliser="robust").fit(X).normalise([[3.0]])
    array([[0.]])
    """

    def fit(self, X: Floats, weights: Floats) -> State:
        lower, median, upper = quantiles(X, weights, (0.25, 0.5, 0.75))
        low, high = extremes(X)
        return affine(median, np.where(upper > lower, upper - lower, high - low))


class Identity(Normaliser):
    """The values as they are, for columns that already share a unit. Name: "none".

    Examples
    --------
    >>> X = [[1.0], [2.0], [3.0], [4.0], [9.0]]
    >>> ec.EvoClust(1, normaliser="none").fit(X).normalise(X).ravel()
    array([1., 2., 3., 4., 9.])
    """

    def fit(self, X: Floats, weights: Floats) -> State:
        return affine(np.zeros(X.shape[1]), np.ones(X.shape[1]))

    def transform(self, X: Floats, state: State) -> Floats:
        return X
