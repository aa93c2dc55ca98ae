"""The contract of a search strategy."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from evoclust._arrays import Floats, Ints
from evoclust._component import Component
from evoclust._mixture.constraints import Constraints
from evoclust._mixture.solution import Solution
from evoclust.distances import Distance, Minkowski
from evoclust.neurons import NeuronOrder, Variables


def _unchanged(X: Floats) -> Floats:
    return X


def _ignore(step: dict[str, Any]) -> None:
    pass


@dataclass(frozen=True)
class Problem:
    """Everything that a strategy is given. Derive a variant with `dataclasses.replace`.

    Attributes
    ----------
    X : ndarray of shape (n, d)
        Normalised, finite rows. Read only.
    weights : ndarray of shape (n,)
        Positive; a weight of 2 counts as the row written twice.
    rng : numpy.random.Generator
        The only source of randomness.
    n_clusters : int or None
        If None, the strategy chooses from `min_clusters` to `max_clusters`.
    n_jobs : int
        Threads that the strategy may use. The result must not depend on it.
    rows : ndarray of shape (n,), or None
        Where each row of `X` stood in the user's table; None if `X` is the whole table.
    n_table_rows : int or None
        The length of the user's table; None if `X` is the whole table.
    normalise, denormalise : callable
        From the user's units to those of `X`, and back.
    report : callable
        Takes a row of history as the search goes, to show progress.
    variables : Variables or None
        Which columns of `X` are one-hot, counts and so on; None if all are real numbers.
    min_share : float
        The least share of the weight in a cluster. Failing the strategy, the estimator sees to it.
    constraints : Constraints or None
        The user's must-links, cannot-links and known labels, if the strategy `uses` them.
    observe : callable or None
        Returns `X` with NaN in the cells that were imputed. Use `as_observed`.
    """

    X: Floats
    weights: Floats
    rng: np.random.Generator
    n_clusters: int | None = None
    min_clusters: int = 1
    max_clusters: int | None = None
    distance: Distance = field(default_factory=Minkowski)
    orders: tuple[NeuronOrder, ...] = ()
    n_jobs: int = 1
    rows: Ints | None = None
    n_table_rows: int | None = None
    normalise: Callable[[Floats], Floats] = _unchanged
    denormalise: Callable[[Floats], Floats] = _unchanged
    report: Callable[[dict[str, Any]], None] = _ignore
    variables: Variables | None = None
    min_share: float = 0.0
    constraints: Constraints | None = None
    observe: Callable[[], Floats] | None = None

    def as_observed(self) -> Floats:
        """The rows as they will be labelled: with their missing cells, unless `X` is a sample."""
        observed = self.observe() if self.observe else self.X
        return observed if observed.shape == self.X.shape else self.X


class Strategy(Component):
    """A way to search for a `Solution`.

    Attributes
    ----------
    uses : frozenset of str
        Which of the estimator's "distance" and "orders" the strategy honours. The estimator
        refuses a non-default value of the others, and likewise the "constraints" of `fit`.
    needs_k : bool
        If true, `search` always gets ``problem.n_clusters``: where the user gave none, the
        estimator chooses it by the shared selection rule.
    online : bool
        If true, the strategy defines `resume`, and the estimator has `partial_fit`.
    max_rows : int or None
        Above this many rows, `search` gets a sample and the neurons are then refined on all
        rows. None means every row of a table that is in memory.
    max_columns : int or None
        Above this many columns of numbers, `search` gets at most so many principal components.
        None means every column of a dense table, and 64 components of a sparse one.
    recruits : bool
        If true, refinement may add clusters that were too rare for the sample.
    """

    uses: ClassVar[frozenset[str]] = frozenset()
    needs_k: ClassVar[bool] = False
    online: ClassVar[bool] = False
    max_rows: ClassVar[int | None] = None
    max_columns: ClassVar[int | None] = None
    recruits: ClassVar[bool] = False

    @property
    def must_repeat(self) -> bool:
        """Whether a second fit must repeat the first even if the user gave no seed."""
        return False

    @property
    def keeps_numbers(self) -> bool:
        """Whether the user numbered the clusters, as by `init`. If not, they go by size."""
        return False

    def renumber(self, solution: Solution, numbers: Ints) -> Solution:
        """Make cluster i ``numbers[i]``. Extend it if the solution's extras name clusters."""
        return replace(solution, clusters=numbers[solution.clusters])

    def previewing(self, as_model: Callable[[Solution], Any]) -> Self:
        """This strategy, with any solution that it shows on the way put through `as_model`."""
        return self

    def scouting(self) -> Self:
        """The variant that tries each k if the estimator chooses it. It may be quicker."""
        return self

    def cluster_limits(self) -> tuple[int, int | None]:
        """The least and most clusters that these settings can make."""
        return 1, None

    def search(self, problem: Problem) -> Solution:
        """Find clusters in ``problem.X``."""
        raise NotImplementedError(f"{type(self).__name__} must define search")

    def resume(self, problem: Problem, solution: Solution) -> Solution:
        """Carry on from `solution` with a further batch of rows."""
        raise NotImplementedError(f"{type(self).__name__} is not online")
