"""Other searches of the same rows, which tell how much of an answer is the luck of its seed."""

import warnings
from copy import copy
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from evoclust._arrays import Ints, read_only
from evoclust._estimator.search import count_distinct, search
from evoclust._mixture.solution import Solution
from evoclust._mixture.validation import validated
from evoclust._sampling import draw
from evoclust._strategy import Problem, Strategy
from evoclust.evolution import MessyGA

#: A strategy that leaves fewer replicates than this is run again this many times.
RERUNS = 3
# The rows that are kept for reruns and for replicates, or more where there are many clusters.
_RERUN_ROWS, _REPLICATE_ROWS, _ROWS_PER_CLUSTER, _MOST_ROWS = 2000, 4000, 50, 20_000
# Where k is chosen by trying one after another, a rerun tries only so many beyond the answer.
_MORE_CLUSTERS = 2
# The settings by which a search makes itself felt, and the values that silence them.
_SILENT = {"callback": None, "checkpoint": None, "interruptible": False}


@dataclass(eq=False)
class Witnesses:
    """A few of a problem's rows, and what is needed to have other searches label them.

    Attributes
    ----------
    solution : Solution
        As the search returned it.
    is_sample : bool
        Whether rows that count were left out of `problem`.
    """

    strategy: Strategy
    problem: Problem
    solution: Solution
    seeds: np.random.SeedSequence
    is_sample: bool
    _labels: list[Ints] | None = None

    def bounded(self, earlier: Self | None) -> Self:
        """With its own copy of a bounded number of rows, some of them from `earlier` batches."""
        problem, is_sample = self.problem, self.is_sample
        X, weights = problem.X, problem.weights
        size = _REPLICATE_ROWS if self._has_replicates else _RERUN_ROWS
        size = min(max(size, _ROWS_PER_CLUSTER * self.solution.n_clusters), _MOST_ROWS)
        if earlier is not None:
            X, weights = np.vstack([earlier.problem.X, X]), np.r_[earlier.problem.weights, weights]
            is_sample |= earlier.is_sample
        kept, weights = draw(weights, size, np.random.default_rng(self.seeds))
        places = None if earlier else kept if problem.rows is None else problem.rows[kept]
        few = replace(
            problem,
            X=read_only(X[kept]),
            weights=read_only(weights),
            rows=places,
            n_table_rows=None if earlier else problem.n_table_rows or len(X),
            report=Problem.report,
        )
        return replace(self, problem=few, is_sample=is_sample or len(kept) < len(X))

    def labels(self, n_jobs: int) -> list[Ints]:
        """Each witness's cluster of each kept row; empty if there can be no witness."""
        if self._labels is None:
            others = self._replicates() if self._has_replicates else self._reruns(n_jobs)
            self._labels = [other.assign(self.problem.X) for other in others]
        return self._labels

    @property
    def _has_replicates(self) -> bool:
        return len(self.solution.replicates) >= RERUNS

    def _replicates(self) -> list[Solution]:
        who = f"{type(self.strategy).__name__} returned as a replicate"
        return [validated(each, self.problem.X.shape[1], who) for each in self.solution.replicates]

    def _reruns(self, n_jobs: int) -> list[Solution]:
        strategy, problem = _silenced(self.strategy), replace(self.problem, n_jobs=n_jobs)
        wanted = problem.n_clusters or problem.min_clusters
        if "interrupted" in self.solution.extras or count_distinct(problem.X, wanted) < wanted:
            return []
        if isinstance(self.strategy, MessyGA) and self.strategy.callback:
            # The callback may have been all that stopped the run.
            strategy.set_params(generations=max(len(self.solution.history) - 1, 0))
        if strategy.needs_k and problem.n_clusters is None:
            most = max(self.solution.n_clusters + _MORE_CLUSTERS, wanted)
            # A sample is evidence only of its own size.
            weights = problem.weights / (problem.weights.mean() if self.is_sample else 1)
            problem = replace(
                problem,
                weights=read_only(weights),
                max_clusters=min(most, problem.max_clusters or most),
            )
        generators = map(np.random.default_rng, copy(self.seeds).spawn(RERUNS))
        try:
            with warnings.catch_warnings(action="ignore"):  # the fit has given them already
                return [
                    search(strategy, replace(problem, rng=rng), None, self.is_sample)
                    for rng in generators
                ]
        except Exception as error:  # which must not keep a fitted model from being saved
            name = type(strategy).__name__
            warnings.warn(f"stability is NaN, as a rerun of {name} failed: {error}", stacklevel=2)
            return []


def _silenced(strategy: Strategy) -> Strategy:
    quiet = copy(strategy)
    for name, value in strategy.get_params(deep=False).items():
        if isinstance(value, Strategy):
            setattr(quiet, name, _silenced(value))
        elif name in _SILENT:
            setattr(quiet, name, _SILENT[name])
    return quiet
