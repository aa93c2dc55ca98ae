"""From a solution that fits a sample to one that fits all rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from evoclust._arrays import Floats
from evoclust._mixture.em import LEAST_SHARE, expect, gather, maximise
from evoclust._mixture.recruiting import recruit
from evoclust._mixture.scoring import score
from evoclust._mixture.solution import Solution
from evoclust.neurons import Neuron, NeuronOrder, Prior
from evoclust.scale import Chunk, Source

type Prepare = Callable[[Chunk], tuple[Floats, Floats]]

#: Rare clusters are sought among about this many of the rows that are explained worst.
_STRAYS = 1000


def refine(
    solution: Solution,
    source: Source,
    prepare: Prepare,
    sample: Floats,
    n_jobs: int | None = None,
    orders: Sequence[NeuronOrder] = (),
    most: int = 0,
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
    orders, most
        If given, clusters too rare for the sample are recruited from these orders, up to `most`.
    """
    # Workers need the neurons, not the history and the runners-up.
    bare = replace(solution, extras={}, history=(), alternatives=(), hall_of_fame=(), replicates=())
    limit = -np.inf
    if orders:
        density = _expect(bare, np.asfortranarray(sample), np.ones(len(sample))).log_density
        limit = np.quantile(density, min(_STRAYS / source.n_rows, 0.5))
    counts, total, strays, *statistics = source.total(
        partial(_gather, bare, prepare, limit), n_jobs
    )
    prior = replace(solution.prior or Prior.plain(sample), n_rows=float(total), shape_price=0.0)
    neurons = solution.neurons
    if statistics:
        neurons = tuple(Neuron(*g[:2]) for g in maximise(solution.genes, counts, statistics, prior))
    background = max(1 - counts.sum() / total, LEAST_SHARE) if solution.background > 0 else 0.0
    shares = np.maximum(counts / total, LEAST_SHARE)
    solution = replace(
        solution,
        neurons=neurons,
        weights=shares * (1 - background) / shares.sum(),
        background=float(background),
    )
    if orders and strays:
        # A stray counts once, however often it is repeated, and not at all if it hardly weighs.
        found = np.vstack(strays)
        rows = np.unique(found[found[:, -1] > total / source.n_rows / 10, :-1], axis=0)
        evidence = replace(solution, prior=replace(prior, n_rows=source.n_rows))
        solution = recruit(evidence, rows[:: 1 + len(rows) // (4 * _STRAYS)], orders, most)
    return solution


def _expect(solution: Solution, X: Floats, weights: Floats) -> Any:
    return expect(X, weights, solution.genes, np.full(len(X), -solution.background_cost))


def _gather(solution: Solution, prepare: Prepare, limit: float, chunk: Chunk) -> tuple[Any, ...]:
    """Each neuron's weight, that of all rows, the strays with theirs, and the statistics."""
    X, weights = prepare(chunk)
    X, K = np.asfortranarray(X), len(solution.neurons)
    if not len(X):
        return np.zeros(K), 0.0, [], *[0.0] * K * (solution.rule == "density")
    if solution.rule != "density":
        winners = score(replace(solution, clusters=np.arange(K)), X, "labels")[0]
        return np.bincount(winners, weights, K) * (1 - solution.background), weights.sum(), []
    held = _expect(solution, X, weights)
    is_stray = held.log_density <= limit
    strays = [np.column_stack([X[is_stray], weights[is_stray]])] if is_stray.any() else []
    return held.counts, weights.sum(), strays, *gather(X, solution.genes, held)
