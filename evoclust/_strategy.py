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
    """Everything that a strategy is given.

    Derive a variant with ``dataclasses.replace``, to call another strategy's `~Strategy.search` on.

    Parameters
    ----------
    X : ndarray of shape (n, d)
        Normalised, finite rows. Read only.
    weights : ndarray of shape (n,)
        Positive; a weight of 2 counts as the row written twice. Read only.
    rng : numpy.random.Generator
        The only source of randomness.
    n_clusters : int, optional
        If None, the strategy chooses it.
    min_clusters, max_clusters : int, optional
        The bounds on that choice; by default 1 and None.
    distance : Distance, optional
        The estimator's, if the strategy `~Strategy.uses` it.
    orders : tuple of NeuronOrder, optional
        Likewise.
    n_jobs : int, default=1
        Threads that the strategy may use, as by `thread_map`. The result must not depend on it.
    rows : ndarray of shape (n,), optional
        Where each row of `X` stood in the user's table; None if `X` is the whole table.
    n_table_rows : int, optional
        The length of the user's table; None if `X` is the whole table.
    normalise, denormalise : callable, optional
        From the user's units to those of `X`, as for an ``init`` array, and back.
    report : callable, optional
        Takes a row of history as the search goes, to show progress.
    variables : Variables, optional
        Which columns of `X` are one-hot, counts and so on; None if all are real numbers.
    min_share : float, default=0.0
        The least share of the weight in a cluster. Failing the strategy, the estimator sees to it.
    constraints : object, optional
        What the user knows, if the strategy uses it: the rows ``X``, the ``groups`` that must-links
        make of them, and the pairs of groups that are ``apart``.
    observe : callable, optional
        Returns `X` with NaN in the cells that were imputed. Use `as_observed`.
    are_terms : bool, default=False
        Whether `X` is the principal components of rows of terms, such as TF-IDF or word counts.

    Examples
    --------
    >>> from dataclasses import replace
    >>> X = np.array([[0.0], [1.0], [8.0], [9.0]])
    >>> problem = ec.Problem(X, np.ones(4), np.random.default_rng(0), n_clusters=2)
    >>> replace(problem, n_clusters=3).n_clusters
    3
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
    are_terms: bool = False

    def as_observed(self) -> Floats:
        """The rows as they will be labelled.

        Returns
        -------
        ndarray of shape (n, d)
            `X` with NaN in its missing cells, unless it is a sample.

        Examples
        --------
        >>> X = np.array([[0.0], [1.0], [8.0], [9.0]])
        >>> problem = ec.Problem(X, np.ones(4), np.random.default_rng(0), n_clusters=2)
        >>> problem.as_observed().shape
        (4, 1)
        """
        observed = self.observe() if self.observe else self.X
        return observed if observed.shape == self.X.shape else self.X


class Strategy(Component):
    """The base class of a clustering algorithm: a way to search for a `Solution`.

    Only `search` is required; prediction, plots and saving then work. A subclass sets the
    attributes below with no annotation, since they are not settings.

    Unless its solution has ``replicates`` and the strategy chose k itself, `EvoClust.stability_`
    calls `search` three more times, with any setting named ``callback`` or ``checkpoint`` None.

    Attributes
    ----------
    uses : frozenset of str
        Which of "distance", "orders" and "constraints" the strategy honours; by default none. The
        estimator refuses the others, and makes `EvoClust.labels_` comply with constraints.
    needs_k : bool
        If true, `search` always gets ``problem.n_clusters``: where the user gave none, the
        estimator chooses it. By default false.
    online : bool
        If true, the strategy defines `resume`, and has `EvoClust.partial_fit`. By default false.
    max_rows : int or None
        Above this many rows, `search` gets a weighted sample, and the mixture is then refined on
        all rows. None, the default, means every row of a table that is in memory.
    max_columns : int or None
        Above this many columns of numbers, `search` gets at most so many principal components.
        None, the default, means every column of a dense table, and 64 components of a sparse one.
    recruits : bool
        If true, and the solution has a ``prior``, refinement may add clusters that were too rare
        for the sample. By default false.

    Examples
    --------
    >>> from sklearn.cluster import AgglomerativeClustering
    >>> class Ward(ec.Strategy):
    ...     needs_k = True
    ...     def search(self, problem):
    ...         labels = AgglomerativeClustering(problem.n_clusters).fit_predict(problem.X)
    ...         return ec.Solution.from_labels(problem, labels)
    >>> ec.EvoClust(2, Ward()).fit_predict([[0.0], [1.0], [2.0], [9.0]])
    array([0, 0, 0, 1])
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
        """Renumber a solution's clusters. Extend it if the solution's extras name clusters.

        Parameters
        ----------
        solution : Solution
            One that `search` returned.
        numbers : ndarray of int
            Cluster i becomes ``numbers[i]``.

        Returns
        -------
        Solution
            A renumbered copy.

        Examples
        --------
        >>> solution = ec.Solution.from_prototypes(np.eye(2), ec.Minkowski(), np.ones(2), 1.0)
        >>> ec.Strategy().renumber(solution, np.array([1, 0])).clusters
        array([1, 0])
        """
        return replace(solution, clusters=numbers[solution.clusters])

    def previewing(self, as_model: Callable[[Solution], Any]) -> Self:
        """The strategy to run, for one that shows solutions on the way.

        Parameters
        ----------
        as_model : callable
            Makes a fitted estimator of a `Solution`.

        Returns
        -------
        Strategy
            By default itself.

        Examples
        --------
        >>> from dataclasses import replace
        >>> class Watched(ec.Strategy):
        ...     callback: object = print
        ...     def previewing(self, as_model):
        ...         return replace(self, callback=lambda found: self.callback(as_model(found)))
        >>> Watched().previewing(lambda found: "a model").callback("a solution")
        a model
        """
        return self

    def scouting(self) -> Self:
        """The variant that tries each k, if the estimator chooses it. It may be quicker.

        Returns
        -------
        Strategy
            By default itself. The strategy itself then runs with the chosen k.

        Examples
        --------
        >>> from evoclust_plugins import ESOM
        >>> ESOM().scouting().generations < ESOM().generations
        True
        """
        return self

    def cluster_limits(self) -> tuple[int, int | None]:
        """The numbers of clusters that these settings can make, within which k is chosen.

        Returns
        -------
        least : int
            By default 1.
        most : int or None
            By default None, for no limit.

        Examples
        --------
        >>> from evoclust_plugins import SOM
        >>> SOM(shape=(2, 3)).cluster_limits()
        (1, 6)
        """
        return 1, None

    def search(self, problem: Problem) -> Solution:
        """Find the clusters.

        Parameters
        ----------
        problem : Problem
            The rows, and what is asked.

        Returns
        -------
        Solution
            In the space of ``problem.X``.

        Examples
        --------
        >>> from evoclust_plugins import KMeans
        >>> X = np.array([[0.0], [1.0], [8.0], [9.0]])
        >>> problem = ec.Problem(X, np.ones(4), np.random.default_rng(0), n_clusters=2)
        >>> np.sort(KMeans().search(problem).centres.ravel())
        array([0.5, 8.5])
        """
        raise NotImplementedError(f"{type(self).__name__} must define search")

    def resume(self, problem: Problem, solution: Solution) -> Solution:
        """Learn from a further batch of rows. Only an online strategy defines it.

        Parameters
        ----------
        problem : Problem
            The batch.
        solution : Solution
            That of the batches before it.

        Returns
        -------
        Solution
            A new one.

        Examples
        --------
        >>> from evoclust_plugins import NeuralGas
        >>> X = np.array([[0.0], [1.0], [8.0], [9.0]])
        >>> problem = ec.Problem(X, np.ones(4), np.random.default_rng(0), n_clusters=2)
        >>> gas = NeuralGas(steps=1000)
        >>> gas.resume(problem, gas.search(problem)).counts
        array([4., 4.])
        """
        raise NotImplementedError(f"{type(self).__name__} is not online")
