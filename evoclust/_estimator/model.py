"""The estimator: its settings, and fitting."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Self

from sklearn.base import ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from evoclust._estimator import pipeline
from evoclust._estimator.knowledge import Knowledge
from evoclust._estimator.results import Results
from evoclust._estimator.settings import DEFAULT_ORDERS, Settings, seed_of
from evoclust._estimator.state import FittedState
from evoclust._parallel import single_threaded_blas
from evoclust._registry import resolve
from evoclust._strategy import Strategy
from evoclust.distances import Distance, Precomputed
from evoclust.neurons import NeuronOrder
from evoclust.normalisers import Normaliser
from evoclust.scale import as_source


def _is_online(model: EvoClust) -> bool:
    try:
        strategy = resolve("strategies", model.strategy)
    except ValueError as error:
        raise AttributeError(str(error)) from error
    if not strategy.online:
        raise AttributeError(f"{type(strategy).__name__} is not online: it needs all rows at once")
    return True


class EvoClust(ClusterMixin, Results):
    """Find the clusters in a table: their number, their shapes, and the rows in each.

    A component is given by name, as ``"name:setting=value"``, or as an object.
    `evoclust.available` lists the names.

    Parameters
    ----------
    n_clusters : int, optional
        By default it is found, and may be 1.
    strategy : str or Strategy, default "messy_ga"
        How to search. It refuses a `distance` or `orders` that it would not use.
    orders : sequence of int, str or NeuronOrder, default (1, 2, 3)
        The neurons to build clusters from: 1 is a ball, 2 an ellipsoid, 3 and up a curve.
    distance : str or Distance, default "euclidean"
        Governs seeding, neighbours and neurons of order 1. Under "precomputed" `X` holds the
        distances to the training rows, and under "haversine" latitude and longitude in degrees.
    normaliser : str or Normaliser, default "auto"
        Puts the columns on one scale. Results come back in the user's units.
    min_clusters : int, default 1
    max_clusters : int, optional
    random_state : int, Generator or RandomState, optional
        A number fixes the result, whatever `n_jobs` is.
    n_jobs : int, optional
        Threads; by default all that the process may use.
    verbose : bool, default False
        Show progress on standard error.
    kinds : str or mapping, optional
        The kind of some columns, by name or number, in place of what their values show: "real",
        "amount", "count", "inflated", "ordinal", "binary" or "category". One kind alone is for
        all columns of numbers.
    min_cluster_size : int or float, optional
        The fewest rows in a cluster, or below 1 their least share.

    Attributes
    ----------
    labels_ : ndarray of shape (n,)
        From 0, largest cluster first; -1 for a row with under half of its cells.
    n_clusters_ : int
    outliers_ : ndarray of bool, of shape (n,)
    orders_ : list of tuple
        For each cluster, the orders of its neurons.
    cluster_centers_ : ndarray of shape (n_clusters_, d)
        For a category, the place of the commonest level in `categories_`.
    medoid_indices_ : ndarray of shape (n_clusters_,)
        Only under "precomputed": the training row that is each centre.
    kinds_ : dict
        The kind of each column.
    categories_ : dict
        The levels of each column that holds text or is a category.
    feature_importances_ : ndarray of shape (d,)
    fitness_ : float
        Lower is better.
    stability_ : float
        From 0 to 1: the adjusted Rand index to expect with a fit from another seed.
    history_ : DataFrame
    alternatives_, hall_of_fame_ : list of EvoClust
        Fitted models with other numbers of clusters, and the fittest individuals.
    pareto_front_ : list of EvoClust
    objectives_ : ndarray
        Only after a search with a list of objectives: its front, and this model's value of each.
    finest_level_ : int
        The most clusters that `cut` gives.
    linkage_ : ndarray of shape (finest_level_ - 1, 4)
    solution_ : Solution
        The neurons, in normalised space, and whatever else the strategy learned.
    strategy_, distance_, normaliser_ : Component
    normaliser_state_ : dict of ndarray
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if the columns had names.
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        strategy: str | Strategy = "messy_ga",
        orders: Sequence[int | str | NeuronOrder] = DEFAULT_ORDERS,
        distance: str | Distance = "euclidean",
        normaliser: str | Normaliser = "auto",
        min_clusters: int = 1,
        max_clusters: int | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
        kinds: str | Mapping[Any, str] | None = None,
        min_cluster_size: float | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.strategy = strategy
        self.orders = orders
        self.distance = distance
        self.normaliser = normaliser
        self.min_clusters = min_clusters
        self.max_clusters = max_clusters
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.kinds = kinds
        self.min_cluster_size = min_cluster_size

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        must_link: Any = None,
        cannot_link: Any = None,
        partial_labels: Any = None,
    ) -> Self:
        """Find the clusters.

        Parameters
        ----------
        X : table of shape (n, d)
            An array, a SciPy sparse matrix, a pandas or Polars frame, an AnnData, a memory map, a
            Dask array or DataFrame, or the path of a file. NaN is a missing cell. Text is taken as
            categories; dates and free or unique text are left out, with a warning.
        y : ignored
        sample_weight : array of shape (n,), optional
            A weight of 2 counts as the row written twice. A row of weight 0 is only labelled.
        must_link, cannot_link : pairs of row positions, optional
            Rows that belong together, and apart. They shape the clusters, and `labels_` honours
            them even where `predict` does not.
        partial_labels : array of shape (n,), optional
            Likewise the classes of some rows, with -1 or a missing value for the others. They fix
            the grouping, not the clusters' numbers.
        """
        self._learn(X, sample_weight, None, False, (must_link, cannot_link, partial_labels))
        setting = "min_clusters" if self.n_clusters is None else "n_clusters"
        if self.n_clusters_ < getattr(self, setting):
            warnings.warn(
                f"{type(self.strategy_).__name__} found rows for only {self.n_clusters_} "
                f"clusters, although {setting}={getattr(self, setting)}",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    @available_if(_is_online)
    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn from one more batch of rows. Only an online strategy has this method.

        The first batch fixes the normaliser and, for a strategy that needs it, the number of
        clusters. `labels_`, `outliers_` and `summary` describe the latest batch, which need not
        have rows in every cluster.
        """
        earlier = self._state if self.__sklearn_is_fitted__() else None
        return self._learn(X, sample_weight, earlier, is_batch=True)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        distance = self.distance
        tags.input_tags.pairwise = isinstance(distance, Precomputed) or distance == "precomputed"
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags

    def _learn(
        self,
        X: Any,
        weights: Any,
        earlier: FittedState | None,
        is_batch: bool,
        hints: tuple[Any, Any, Any] = (None, None, None),
    ) -> Self:
        settings = Settings.of(vars(self))
        if earlier is None:
            # A run that resumes from a checkpoint must draw what it drew the first time.
            is_pinned = self.random_state is None and settings.strategy.must_repeat
            seed, columns = seed_of(0 if is_pinned else self.random_state), None
        else:
            _require_same_components(settings, earlier)
            seed, columns = earlier.seed, earlier.encoding.columns
        is_pairwise = isinstance(settings.distance, Precomputed)
        table = as_source(X, weights, columns, settings.categories, is_pairwise)
        if known := Knowledge.of(table, settings, *hints):
            settings = known.bounding(settings)
        if settings.min_cluster_size and (known or is_batch):
            other = "partial_fit" if is_batch else "constraints"
            raise ValueError(f"min_cluster_size cannot be honoured together with {other}")
        with single_threaded_blas():
            state = pipeline.fit(table, settings, seed, self._sibling, earlier, is_batch, known)
        return self._adopt(state)


def _require_same_components(settings: Settings, earlier: FittedState) -> None:
    """A strategy's own settings, such as its rate, may change from batch to batch."""
    changes = {
        "strategy": type(settings.strategy) is not type(earlier.strategy),
        "distance": not _alike(settings.on(earlier.encoding).distance, earlier.distance),
        "normaliser": not _alike(settings.normaliser, earlier.encoding.normaliser),
        "kinds": not earlier.encoding.kinds.agrees(earlier.encoding.columns, settings.kinds),
        "n_clusters": settings.n_clusters != earlier.n_clusters,
    }
    for setting, has_changed in changes.items():
        if has_changed:
            raise ValueError(f"{setting} has changed since the last batch: call fit to start anew")


def _alike(one: Any, other: Any) -> bool:
    return type(one) is type(other) and repr(one) == repr(other)
