"""A search's other answers as fitted states, which are worked out only when asked for."""

from dataclasses import replace
from typing import Any

import numpy as np

from evoclust._arrays import Floats
from evoclust._estimator.label import count, label, subsample
from evoclust._estimator.sample import Sample
from evoclust._estimator.stability import stability
from evoclust._estimator.state import ClusterStatistics, FittedState
from evoclust._estimator.summary import is_wide
from evoclust._estimator.typical import typical_rows
from evoclust._links.leaves import finest_level
from evoclust._mixture.level import Level
from evoclust._mixture.solution import Solution
from evoclust._mixture.validation import validated
from evoclust._parallel import single_threaded_blas
from evoclust.scale import Source
from evoclust.scale._local import copied, held
from evoclust.scale._sparse import stored

# A table of up to this many rows is copied for the runners-up; a longer one is referred to.
_COPIED_ROWS = 20_000
# Levels alone need fewer rows of a long table.
_LEVEL_ROWS, _ROWS_PER_CLUSTER = 1000, 100


def keep_rows(table: Source, sample: Sample, solution: Solution | None = None) -> dict[str, Any]:
    """The fields of a `FittedState` from which runners-up and levels are worked out later."""
    if table.in_memory and table.n_rows <= _COPIED_ROWS:
        return {"rows": copied(table.take(np.arange(table.n_rows)), table.weights, table.columns)}
    size = _COPIED_ROWS
    if solution is not None and not (solution.alternatives or solution.hall_of_fame):
        size = min(size, max(_LEVEL_ROWS, _ROWS_PER_CLUSTER * solution.n_clusters))
    places, weights = subsample(np.arange(len(sample.weights)), sample.weights, size)
    rows = held(sample.cells(places, table), weights, table.columns)
    return {"rows": rows, "table": table, "checksum": _checksum(table)}


def runner_up(state: FittedState, solution: Solution, n_jobs: int | None) -> FittedState:
    """Another solution of the same search, labelled on the rows that `state` kept."""
    assert state.rows is not None
    who = f"{type(state.strategy).__name__} returned as a runner-up"
    bare = validated(replace(solution, alternatives=(), hall_of_fame=()), state.encoding.width, who)
    other = replace(state, solution=bare, runners_up={}, stability=None, typical_rows=None)
    with single_threaded_blas():
        return _estimated(label(other, state.rows, *_encoded(state, n_jobs), n_jobs))


def finest(state: FittedState, n_jobs: int | None) -> FittedState:
    """The finest level of the tree. Without rows to divide them by, it has the same clusters."""
    if "finest" not in state.runners_up:
        with single_threaded_blas():
            level = finest_level(state.solution, *_encoded(state, n_jobs), state.distance)
            other = replace(state, solution=level, runners_up={}, stability=None, typical_rows=None)
            if state.rows is not None:
                other = _counted(other, state.rows, n_jobs)
        state.runners_up["finest"] = [other]
    return state.runners_up["finest"][0]


def _counted(state: FittedState, rows: Source, n_jobs: int | None) -> FittedState:
    """A finest level with its statistics, and with its leaves numbered by size."""
    state, numbers = count(state, rows, n_jobs)
    order, labels = np.argsort(numbers), np.append(numbers, -1)[state.labels]
    statistics = ClusterStatistics(*(each[order] for each in vars(state.statistics).values()))
    assert isinstance(state.solution, Level)
    level = replace(state.solution, clusters=numbers[state.solution.clusters])
    return _estimated(replace(state, solution=level, statistics=statistics, labels=labels))


def _encoded(state: FittedState, n_jobs: int | None) -> tuple[Floats, Floats]:
    """The kept rows in normalised space, and their weights."""
    if state.rows is None:
        return np.empty((0, state.encoding.width)), np.empty(0)
    Z = state.encoding.encode_table(state.rows, n_jobs)
    return Z, np.ones(len(Z)) if state.rows.weights is None else state.rows.weights


def _estimated(other: FittedState) -> FittedState:
    """If the kept rows are a sample, with its counts scaled up to the table, and no labels."""
    if other.table is None:
        return other
    found = other.statistics
    sizes = found.weights / found.weights.sum() * other.table.n_rows
    counts = np.rint([sizes, sizes * found.outliers / found.sizes.clip(1)]).astype(np.int64)
    estimates = replace(found, sizes=counts[0], outliers=counts[1])
    return replace(other, statistics=estimates, labels=None, outliers=None)


def runners_up(state: FittedState, kind: str, n_jobs: int | None) -> list[FittedState]:
    """The "hall_of_fame", or the "alternatives": the fittest for each other number of clusters."""
    if kind not in state.runners_up:
        others = getattr(state.solution, kind) if state.rows is not None else ()
        found = [runner_up(state, each, n_jobs) for each in others]
        if kind == "alternatives":
            best = {state.solution.n_clusters: state}
            for other in sorted(found, key=lambda other: other.solution.fitness):
                best.setdefault(other.solution.n_clusters, other)
            found = list(best.values())[1:]
        state.runners_up[kind] = found
    return state.runners_up[kind]


def labelled(state: FittedState, n_jobs: int | None) -> FittedState:
    """The state, once it has a label for every training row."""
    if state.labels is None:
        if state.table is None:
            raise AttributeError(
                "the labels of this table were not stored with the model: use predict(X)"
            )
        if _checksum(state.table) != state.checksum:
            raise AttributeError("the table has changed since it was fitted: use predict(X)")
        counted = count(state, state.table, n_jobs)[0]
        vars(state).update(vars(counted))
    return state


def without_rows(state: FittedState, n_jobs: int | None, defer: bool = False) -> FittedState:
    """The state as it is pickled or saved: with runners-up and stability, and no training row.

    To `defer` the stability is to keep the witnesses, and so their rows, in its place.
    """
    others = {
        kind: [_stored(other, n_jobs, defer, {}) for other in runners_up(state, kind, n_jobs)]
        for kind in ("alternatives", "hall_of_fame")
    }
    if state.rows is not None or "finest" in state.runners_up:
        leaves = finest(state, n_jobs)
        stored = _stored(replace(leaves, witnesses=None), n_jobs, False, {})
        others["finest"] = [replace(stored, stability=None, typical_rows=None)]
    return _stored(state, n_jobs, defer, others)


def _stored(
    state: FittedState, n_jobs: int | None, defer: bool, others: dict[str, list[FittedState]]
) -> FittedState:
    # Lazy labels are a recipe that holds the table, and their values may not fit in memory.
    lazy: Any = {} if isinstance(state.labels, np.ndarray) else {"labels": None, "outliers": None}
    return replace(
        state,
        solution=_without_replicates(state.solution),
        runners_up=others,
        stability=state.stability if defer else stability(state, n_jobs),
        typical_rows=typical_rows(state) if is_wide(state) else None,
        witnesses=state.witnesses if defer else None,
        rows=None,
        table=None,
        checksum=None,
        **lazy,
    )


def _without_replicates(solution: Solution) -> Solution:
    return replace(
        solution,
        replicates=(),
        alternatives=tuple(map(_without_replicates, solution.alternatives)),
        hall_of_fame=tuple(map(_without_replicates, solution.hall_of_fame)),
    )


def _checksum(table: Source) -> int | None:
    """Enough of an array to notice that it was rescaled, sorted or reused in place."""
    X = stored(getattr(table, "X", None))
    # The system maps up to megabytes of a file for each row that is touched.
    rows = 1024 if table.in_memory else 16
    return hash(X[:: max(1, len(X) // rows)].tobytes()) if isinstance(X, np.ndarray) else None
