"""One fit, from top to bottom: encode, sample, search, refine, label."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from evoclust._arrays import read_only
from evoclust._estimator import sizing
from evoclust._estimator.embedding import Terms
from evoclust._estimator.knowledge import Knowledge, observer
from evoclust._estimator.label import label, label_batch
from evoclust._estimator.refine import refine
from evoclust._estimator.runners_up import keep_rows, runner_up
from evoclust._estimator.sample import sampled
from evoclust._estimator.search import is_resumable, progress, search
from evoclust._estimator.settings import Settings
from evoclust._estimator.state import FittedState
from evoclust._estimator.witnesses import Witnesses
from evoclust._mixture.solution import Solution
from evoclust._strategy import Problem
from evoclust.scale import Source


def fit(
    table: Source,
    settings: Settings,
    seed: int,
    as_model: Callable[[FittedState], Any],
    earlier: FittedState | None = None,
    is_batch: bool = False,
    known: Knowledge | None = None,
) -> FittedState:
    """Learn from a table, or from one batch; an `earlier` state is carried on from."""
    strategy, n_jobs = settings.strategy, settings.n_jobs
    batch = earlier.n_batches if earlier else 0
    rng = np.random.default_rng([seed, batch] if batch else seed)

    # Encode and sample. The encoding is fitted once, on the table or a survey of it.
    encoding, sample, Z = sampled(table, settings, rng, earlier)
    settings = settings.on(encoding)

    # Search.
    state_of = partial(
        FittedState, strategy, settings.distance, settings.n_clusters, seed, batch + 1, encoding
    )
    kept = cache(partial(keep_rows, table, sample))

    def preview(solution: Solution) -> Any:
        solution = known.honoured(solution, encoding) if known else solution
        return as_model(runner_up(state_of(solution, **kept()), solution, n_jobs))

    least = settings.n_clusters or settings.min_clusters
    with progress(settings) as report:
        problem = Problem(
            X=read_only(Z),
            weights=read_only(sample.weights),
            rng=rng,
            n_clusters=settings.n_clusters,
            min_clusters=settings.min_clusters,
            max_clusters=settings.max_clusters,
            distance=settings.distance,
            orders=settings.orders,
            n_jobs=n_jobs,
            rows=sample.rows,
            n_table_rows=None if sample.rows is None else table.n_rows,
            normalise=encoding.encode,
            denormalise=encoding.decode,
            report=report,
            min_share=sizing.as_share(settings.min_cluster_size, table, least),
            variables=encoding.kinds.with_counts(encoding.variables, sample.X, Z),
            constraints=known.constraints(encoding, sample) if known else None,
            observe=observer(table, sample, encoding),
            are_terms=isinstance(encoding.embedding, Terms),
        )
        resumed = earlier.solution if earlier and is_resumable(earlier.solution) else None
        solution = search(strategy.previewing(preview), problem, resumed, sample.is_partial)
    seeds = np.random.SeedSequence(seed, spawn_key=(batch, 0))
    before = earlier.witnesses if earlier else None  # a loaded model has none
    is_sample = sample.is_partial or (earlier is not None and before is None)
    problem = replace(problem, observe=None)  # which holds the table
    witnesses = Witnesses(strategy, problem, solution, seeds, is_sample).bounded(before)

    # Refine.
    if sample.is_partial:
        solution = refine(solution, table, encoding, sample.filler, Z, settings)

    # Label.
    solution = known.honoured(solution, encoding) if known else solution
    state = state_of(solution, witnesses=witnesses, **keep_rows(table, sample, solution))
    if is_batch:
        return label_batch(state, table, Z, sample.weights, n_jobs, resumed)
    labelled = partial(label, table=table, Z=Z, weights=sample.weights, n_jobs=n_jobs)
    if settings.min_cluster_size:
        return sizing.sized(state, labelled, problem, settings.min_cluster_size)
    return labelled(state)
