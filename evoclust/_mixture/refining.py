"""From a solution that fits a sample to one that fits all rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np

from evoclust._arrays import Floats
from evoclust._mixture.em import Gene, expect, gather, maximise
from evoclust._mixture.solution import Solution
from evoclust.neurons import Neuron, Prior
from evoclust.scale._source import Arrays, Chunk, Source

Prepare: TypeAlias = Callable[[Chunk], tuple[Floats, Floats]]

# A neuron that wins no row keeps this share, because a solution's shares are positive.
_LEAST_SHARE = 1e-12


def refine(
    solution: Solution, source: Source, prepare: Prepare, sample: Floats, n_jobs: int | None = None
) -> Solution:
    """One step of expectation-maximisation over all rows.

    Under the "density" rule it refits every neuron and its share. Under the other rules the
    neurons are prototypes that the strategy placed by a rule of its own, such as a map's
    neighbourhood, which moving them would undo: only their shares are counted again.

    Parameters
    ----------
    prepare : callable
        From a `Chunk` to its normalised, finite rows and their weights.
    sample : ndarray of shape (m, d)
        The normalised rows that `solution` was found on.
    """
    # Workers need the neurons, not the history and the runners-up.
    bare = replace(solution, extras={}, history=(), alternatives=(), hall_of_fame=())
    counts, total, *statistics = source.total(partial(_gather, bare, prepare), n_jobs)
    neurons = solution.neurons
    if statistics:
        prior = replace(solution.prior or Prior.plain(sample), n_rows=float(total), shape_price=0.0)
        learned = maximise(_genes(solution), counts, statistics, prior)
        neurons = tuple(Neuron(order, tensor) for order, tensor, _ in learned)
    background = 0.0
    if solution.background > 0:
        background = max(1 - counts.sum() / total, _LEAST_SHARE)
    shares = np.maximum(counts / total, _LEAST_SHARE)
    shares *= (1 - background) / shares.sum()
    return replace(solution, neurons=neurons, weights=shares, background=float(background))


def _gather(solution: Solution, prepare: Prepare, chunk: Chunk) -> Arrays:
    """The weight that each neuron claims, the weight of all rows, and each neuron's statistics."""
    X, weights = prepare(chunk)
    X, n_neurons = np.asfortranarray(X), len(solution.neurons)
    if solution.rule != "density":
        counts = np.bincount(_winners(solution, X), weights, n_neurons)
        return counts * (1 - solution.background), weights.sum()
    if not len(X):
        return np.zeros(n_neurons), 0.0, *[0.0] * n_neurons
    held = expect(X, weights, _genes(solution), np.full(len(X), -solution.background_cost))
    return held.counts, weights.sum(), *gather(X, _genes(solution), held)


def _genes(solution: Solution) -> list[Gene]:
    return [Gene(*neuron, w) for neuron, w in zip(solution.neurons, solution.weights, strict=True)]


def _winners(solution: Solution, X: Floats) -> np.ndarray:
    if not len(X):
        return np.zeros(0, dtype=np.int64)
    if solution.rule == "nearest" and solution.distance is not None:
        return solution.distance.nearest(X, solution.centres)[0]
    return solution.costs(X).argmin(axis=0)
