"""Normalisers that bend each column, to draw in its tails."""

import numpy as np

from evoclust._arrays import Floats
from evoclust.normalisers._affine import MinMax, affine
from evoclust.normalisers._base import Normaliser, State
from evoclust.normalisers._columns import extremes, quantiles

# The quantiles between which `Quantile` draws straight lines.
_KNOTS = 101
# No logarithm is larger, or its inverse would overflow.
_LARGEST_LOG = 700.0


class Bent(Normaliser):
    """An affine map after a logarithm of each column that has a ``state["knee"]`` above 0.

    The logarithm is ``sign(u) log(1 + |u|)`` of ``u = (x - origin) / knee``, so any value has one.
    """

    def transform(self, X: Floats, state: State) -> Floats:
        return super().transform(bent(X, state), state)

    def inverse(self, Z: Floats, state: State) -> Floats:
        X = super().inverse(Z, state)
        if "knee" in state:
            logs = X[..., (at := state["knee"] > 0)]
            lengths = np.sign(logs) * np.expm1(np.minimum(np.abs(logs), _LARGEST_LOG))
            with np.errstate(over="ignore"):
                X[..., at] = state["origin"][at] + state["knee"][at] * lengths
        return X

    def log_jacobian(self, X: Floats, state: State) -> Floats:
        total = super().log_jacobian(X, state)
        if "knee" in state:
            offsets = np.abs(X[:, (at := state["knee"] > 0)] - state["origin"][at])
            total -= np.log(state["knee"][at] + offsets).sum(axis=1)
        return total


def bent(X: Floats, state: State) -> Floats:
    """The rows after the logarithms of `Bent`."""
    if "knee" not in state:
        return X
    X, at = np.array(X, dtype=np.float64), state["knee"] > 0
    lengths = (X[..., at] - state["origin"][at]) / state["knee"][at]
    X[..., at] = np.sign(lengths) * np.log1p(np.abs(lengths))
    return X


class Log(Bent):
    """Min-max scaling of the logarithm, for columns that are all amounts. Name: "log".

    It takes ``log(x)``, or ``log(1 + x - min)`` if some value is not above 0. Below the least value
    that it has seen, the curve is mirrored.

    Examples
    --------
    >>> X = [[1.0], [10.0], [100.0]]
    >>> ec.EvoClust(1, normaliser="log").fit(X).normalise(X).ravel()
    array([0. , 0.5, 1. ])
    """

    def fit(self, X: Floats, weights: Floats) -> State:
        low = extremes(X)[0]
        state = {"origin": low, "knee": np.where(low > 0, low, 1.0)}
        return state | MinMax().fit(bent(X, state), weights)


class Quantile(Normaliser):
    """Each value's rank from 0 to 1, for when only the order matters. Name: "quantile".

    It draws straight lines between the column's percentiles, which closes the gaps between
    clusters. Equal values share their middle rank. Beyond the ends it carries on as `MinMax`.

    Examples
    --------
    >>> X = [[1.0], [2.0], [100.0]]
    >>> ec.EvoClust(1, normaliser="quantile").fit(X).normalise([[2.0]]).round(1)
    array([[0.5]])
    """

    def fit(self, X: Floats, weights: Floats) -> State:
        knots = quantiles(X, weights, np.linspace(0, 1, _KNOTS).tolist())
        knots[[0, -1]] = extremes(X)
        knots = np.maximum.accumulate(np.minimum(knots, knots[-1]))  # whatever rounding did
        return {"knots": knots, "span": affine(knots[0], knots[-1] - knots[0])["scale"]}

    def transform(self, X: Floats, state: State) -> Floats:
        return np.column_stack([_line(x, *knots) for x, knots in _columns(X, state)])

    def inverse(self, Z: Floats, state: State) -> Floats:
        return np.column_stack([_line(z, *knots[::-1]) for z, knots in _columns(Z, state)])

    def log_jacobian(self, X: Floats, state: State) -> Floats:
        total = np.zeros(len(X))
        for x, (values, ranks) in _columns(X, state):
            total += np.log(np.diff(ranks) / np.diff(values))[values[1:-1].searchsorted(x)]
        return total


def _columns(X: Floats, state: State) -> list[tuple[Floats, tuple[Floats, Floats]]]:
    """Each column with its distinct knots and their ranks, and one more knot beyond each end."""
    found = []
    for column, knots, span in zip(X.T, state["knots"].T, state["span"], strict=True):
        values, first, counts = np.unique(knots, return_index=True, return_counts=True)
        ranks = (first + (counts - 1) / 2) / (len(knots) - 1) * (len(values) > 1)
        step = max(span, 1e-9 * np.abs(values).max())
        ends = np.array([-step, step])
        values = np.insert(values, [0, len(values)], values[[0, -1]] + ends)
        ranks = np.insert(ranks, [0, len(ranks)], ranks[[0, -1]] + ends / span)
        found.append((column, (values, ranks)))
    return found


def _line(x: Floats, knots: Floats, heights: Floats) -> Floats:
    """Interpolation that carries on past the ends."""
    at = knots[1:-1].searchsorted(x)
    return heights[at] + (x - knots[at]) * (np.diff(heights) / np.diff(knots))[at]
