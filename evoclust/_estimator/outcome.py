"""All that a fit learns, and the runners-up that are worked out only when asked for."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from evoclust._arrays import Floats
from evoclust._estimator.census import Census, settle, take_census
from evoclust._estimator.intake import Columns, Table, read
from evoclust._estimator.labeller import Labeller
from evoclust._estimator.training import Training, whole
from evoclust._mixture.solution import Solution
from evoclust._parallel import single_threaded_blas
from evoclust._strategy import Strategy
from evoclust.distances import Distance

#: Rows that set the fences beyond which a row is an outlier.
FENCE_ROWS = 2048
#: A table of up to this many rows is copied for the runners-up; a longer one is referred to.
COPIED_ROWS = 20_000


class Origin(NamedTuple):
    """What a model and its runners-up have in common."""

    strategy: Strategy
    distance: Distance
    #: As the user set it.
    n_clusters: int | None
    columns: Columns
    #: With `n_batches`, it gives each batch of `partial_fit` its own random numbers.
    seed: int
    n_batches: int


@dataclass(frozen=True)
class Recall:
    """What it takes to turn another solution of the same search into a fitted model.

    Attributes
    ----------
    copy : Table
        A private copy of the table, or of a sample of it.
    original : Table or None
        The user's own table, if `copy` is only a sample.
    """

    fence_rows: tuple[Floats, Floats]
    copy: Table
    original: Table | None
    fingerprint: int | None
    n_jobs: int

    @classmethod
    def of(cls, training: Training, n_jobs: int) -> Self:
        table, original = training.table, None
        if table.source.in_memory and table.source.n_rows <= COPIED_ROWS:
            X, weights = whole(table), table.source.weights
        else:
            (X, weights), original = training.some(COPIED_ROWS), table
        copy = read(X.copy(), None if weights is None else weights.copy())
        rows, shares = training.some(FENCE_ROWS)
        return cls((rows.copy(), shares.copy()), copy, original, _fingerprint(original), n_jobs)


@dataclass
class Outcome:
    """A fitted model without its settings.

    Attributes
    ----------
    census : Census
        For a runner-up on a long table, it has no labels until `labelled` is called, and its
        portrait is estimated from a sample.
    recall : Recall or None
        None once the model has been stored, or if the search left no runners-up.
    """

    origin: Origin
    labeller: Labeller
    census: Census
    recall: Recall | None = None
    runners_up: dict[str, list["Outcome"]] = field(default_factory=dict)

    def labelled(self) -> Census:
        """The census with a label for every training row."""
        if self.census.labels is None:
            if self.recall is None or self.recall.original is None:
                raise AttributeError(
                    "the labels of this table were not stored with the model: use predict(X)"
                )
            if _fingerprint(self.recall.original) != self.recall.fingerprint:
                raise AttributeError("the table has changed since it was fitted: use predict(X)")
            self.census = take_census(self.labeller, self.recall.original, self.recall.n_jobs)
        return self.census

    def others(self, kind: str) -> list["Outcome"]:
        """The "alternatives" or the "hall_of_fame"."""
        if kind not in self.runners_up:
            solutions = getattr(self.labeller.solution, kind) if self.recall else ()
            found = [self.with_solution(solution) for solution in solutions]
            if kind == "alternatives":
                found = _one_for_each_k(found, self.labeller.solution.n_clusters)
            self.runners_up[kind] = found
        return self.runners_up[kind]

    def with_solution(self, solution: Solution) -> "Outcome":
        assert self.recall is not None
        labeller, census = runner_up(Labeller(self.labeller.space, solution), self.recall)
        return replace(self, labeller=labeller, census=census, runners_up={})

    def __getstate__(self) -> dict[str, Any]:
        """No training row is stored, so the runners-up are worked out now."""
        for kind in ("alternatives", "hall_of_fame"):
            self.others(kind)
        return vars(self) | {"recall": None}


def runner_up(labeller: Labeller, recall: Recall) -> tuple[Labeller, Census]:
    """Settle another solution on the recalled rows."""
    bare = replace(labeller.solution, alternatives=(), hall_of_fame=())
    with single_threaded_blas():
        labeller, census = settle(
            Labeller(labeller.space, bare), recall.fence_rows, recall.copy, recall.n_jobs
        )
    if recall.original is None:
        return labeller, census
    portrait = census.portrait
    sizes = portrait.weights / portrait.weights.sum() * recall.original.source.n_rows
    outliers = sizes * portrait.outliers / portrait.sizes
    counts = np.rint([sizes, outliers]).astype(np.int64)
    return labeller, Census(None, None, portrait._replace(sizes=counts[0], outliers=counts[1]))


def _one_for_each_k(outcomes: list[Outcome], chosen: int) -> list[Outcome]:
    """The fittest with each other number of clusters, fittest first."""
    best: dict[int, Outcome] = {}
    for outcome in sorted(outcomes, key=lambda outcome: outcome.labeller.solution.fitness):
        best.setdefault(outcome.labeller.solution.n_clusters, outcome)
    return [outcome for k, outcome in best.items() if k != chosen]


def _fingerprint(table: Table | None) -> int | None:
    """Enough of an array to notice that it was rescaled, sorted or reused in place."""
    if table is None or table.values is None:
        return None
    return hash(table.values[:: max(1, len(table.values) // 1024)].tobytes())
