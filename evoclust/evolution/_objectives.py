"""What a search may be asked to minimise, other than description length."""

import inspect
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from evoclust._arrays import Floats, Ints
from evoclust._strategy import Problem

type Objective = Callable[[Floats, Ints], float]
#: An objective that has been given its rows, and takes labels from 0 with no gaps.
type Bound = Callable[[Ints], float]

NEIGHBOURS = 10
#: The silhouette holds the distance between every two rows: 128 MB for this many.
SILHOUETTE_ROWS = 4000
_BLOCK_CELLS = 2**22


def connectivity(neighbours: Ints, labels: Ints, weights: Floats) -> float:
    """The share of its rows' neighbours that a cluster keeps, beyond chance, on average."""
    sizes = np.bincount(labels)
    if len(sizes) == 1:
        return 0.0
    kept = weights * (labels[neighbours] == labels[:, None]).mean(axis=1)
    chance = (sizes - 1) / (len(labels) - 1)
    shares = np.bincount(labels, kept) / np.bincount(labels, weights)
    return float(np.mean((shares - chance) / (1 - chance)))


def _members(labels: Ints, weights: Floats) -> Any:
    """The weight that each cluster has of each row, sparse and of shape (k, n)."""
    return csr_array((weights, labels, np.arange(len(labels) + 1))).T


def _sse(problem: Problem) -> Bound:
    X, weights, distance = problem.X, problem.weights, problem.distance

    def sse(labels: Ints) -> float:
        if distance.is_euclidean:
            centres = _members(labels, weights) @ X / np.bincount(labels, weights)[:, None]
            return float(np.einsum("ia,ia->i", *[X - centres.take(labels, axis=0)] * 2) @ weights)
        members = [labels == cluster for cluster in range(labels.max() + 1)]
        centres = np.array([distance.centre(X[rows], weights[rows]) for rows in members])
        return float(weights @ distance.paired(X, centres, labels) ** 2)

    return sse


def _silhouette(problem: Problem) -> Bound:
    X, rows = problem.X, np.arange(len(problem.X))
    weights, step = problem.weights / min(1.0, problem.weights.min()), 1 + _BLOCK_CELLS // X.size
    distances = np.empty((len(X), len(X)))
    for start in range(0, len(X), step):
        distances[start : start + step] = problem.distance.checked_pairwise(
            X[start : start + step], X
        )

    def silhouette(labels: Ints) -> float:
        if not labels.any():
            return 0.0
        sums, totals = _members(labels, weights) @ distances, np.bincount(labels, weights)
        others = totals[labels] - 1
        within, means = sums[labels, rows] / np.maximum(others, 1e-9), sums / totals[:, None]
        means[labels, rows] = np.inf
        between = means.min(axis=0)
        widths = (between - within) / np.maximum(np.maximum(between, within), 1e-300)
        return -float(np.average(widths * (others > 1e-9), weights=weights))

    return silhouette


def _connectivity(problem: Problem) -> Bound:
    neighbours = problem.distance.neighbours(problem.X, min(NEIGHBOURS, len(problem.X) - 1))[0]
    return lambda labels: -connectivity(neighbours, labels, problem.weights)


BUILT_IN = {"sse": _sse, "silhouette": _silhouette, "connectivity": _connectivity}


def name_of(objective: str | Objective, place: int) -> str:
    """The objective's own name or, if it has none, one from its place in the list."""
    name = objective if isinstance(objective, str) else getattr(objective, "__name__", "")
    return name if name.isidentifier() else f"objective {place}"


def bind(objective: str | Objective, problem: Problem) -> Bound:
    """The objective as a function of the labels of this problem's rows."""
    if isinstance(objective, str):
        return BUILT_IN[objective](problem)
    name, function = getattr(objective, "__name__", objective), partial(objective, problem.X)
    if _takes_weights(objective):
        function = partial(function, sample_weight=problem.weights)
    elif problem.rows is None and problem.observe is None and np.ptp(problem.weights):
        warnings.warn(
            f"the objective {name} counts every row once, and the weights only shape the neurons; "
            "give it a parameter called sample_weight to receive them",
            stacklevel=2,
        )

    def bound(labels: Ints) -> float:
        value = function(labels.copy())
        if np.ndim(value) or np.asarray(value).dtype.kind not in "fiub":
            raise ValueError(
                f"the objective {name} must return one number, not {value!r:.60}; "
                "for several objectives, give a list of functions"
            )
        return float(value)

    return bound


def _takes_weights(objective: Objective) -> bool:
    try:
        return "sample_weight" in inspect.signature(objective).parameters
    except TypeError, ValueError:  # written in C
        return False
