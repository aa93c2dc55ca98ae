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

    The model is a mixture, whose components are called neurons; one cluster may be several. A
    strategy, order, distance or normaliser is given by name, as ``"name:setting=value"``, or as an
    object, whose settings are nested parameters. `evoclust.available` lists the names. In text, a
    value is a number, ``true``, ``false``, ``none`` or a tuple (``"som:shape=4,4"``) if it spells
    one, and otherwise a string. Each setting is honoured, or refused by name in `fit`.

    A method that takes `X` takes whatever `fit` does, and needs no training rows. After a fit on a
    frame, it matches a frame's columns by name and ignores extra ones; an array goes by position.
    Given a Dask collection it returns Dask arrays.

    Parameters
    ----------
    n_clusters : int, optional
        By default it is found, and may be 1. It is never exceeded; if fewer clusters get rows, a
        ``ConvergenceWarning`` says so. More than there are distinct rows is an error. If all
        rows are equal, there is one cluster and no search.
    strategy : str or Strategy, default="messy_ga"
        How to search: `MessyGA`, `Growing`, or a plugin such as "kmeans". It refuses a `distance`
        or `orders` that it would not use.
    orders : sequence of int, str or NeuronOrder, default=(1, 2, 3)
        The kinds of component: 1 is a `Ball`, 2 an `Ellipsoid`, 3 and up a `Curve`. The
        registered name "directional" is not for here: it keeps components under the cosine.
    distance : str or Distance, default="euclidean"
        Governs seeding, neighbours and balls. Also "manhattan", "chebyshev", "minkowski:p=0.5",
        "cosine" and "gower". Under "precomputed" `X` holds the distances to the training rows, and
        under "haversine" latitude and longitude in degrees.
    normaliser : str or Normaliser, default="auto"
        Puts the columns on one scale; results come back in the user's units. Also "minmax",
        "range", "zscore", "robust", "log", "quantile" and "none".
    min_clusters : int, default=1
        The fewest clusters to find.
    max_clusters : int, optional
        The most.
    random_state : int, Generator or RandomState, optional
        A number fixes the result, whatever `n_jobs` is. The global generators are never used.
    n_jobs : int, optional
        Threads. None and -1 are all that the process may use, -2 all but one, and so on.
    verbose : bool, default=False
        Show progress on standard error.
    kinds : str or mapping, optional
        The kind of some columns, by name or number, in place of what their values show: "real",
        "amount", "count", "inflated", "ordinal", "binary" or "category". One kind alone is for
        all columns of numbers.
    min_cluster_size : int or float, optional
        The fewest rows in a cluster, or below 1 their least share; weights count as rows. A
        smaller cluster joins the one that its rows would go to, and if that would leave fewer than
        `n_clusters`, borders are moved instead. It is refused if there is no room, and together
        with `partial_fit` or constraints.

    Attributes
    ----------
    n_clusters_ : int
        The number of clusters. `labels_` and the other fitted attributes follow the methods.
    solution_ : Solution
        The mixture, in normalised space, and whatever else the strategy learned.
    strategy_, distance_, normaliser_ : Component
        Those settings as objects.
    normaliser_state_ : dict of ndarray
        What the normaliser learned.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of str
        Their names, if they had any.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(random_state=42)
    >>> model = ec.EvoClust(random_state=0).fit(X)
    >>> model.n_clusters_, np.bincount(model.labels_)
    (3, array([34, 33, 33]))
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
            An array, a SciPy sparse matrix, a pandas, Polars or Arrow frame, an AnnData, a memory
            map, a Dask array or DataFrame, a `Stream`, or the path of a file. NaN, None and nulls
            are missing cells; infinity is refused. Text is taken as categories; dates and free or
            unique text are left out, with a warning.
        y : None
            Ignored.
        sample_weight : array of shape (n,), optional
            A weight of 2 counts as the row written twice. A row of weight 0 is only labelled.
        must_link, cannot_link : pairs of row positions, optional
            Rows that belong together, and apart. They shape the clusters, and `labels_` honours
            them even where `predict` does not. Of the built-in strategies only `MessyGA` takes
            them, and not with an ``objective`` or ``fitness``. Refused are a cannot-link within a
            chain of must-links, and constraints for which no assignment to k clusters is found.
        partial_labels : array of shape (n,), optional
            Likewise the classes of some rows: numbers or text, with -1 or a missing value for the
            others, in up to 300 classes. They fix the grouping, not the clusters' numbers.

        Returns
        -------
        EvoClust
            The fitted estimator.

        Examples
        --------
        >>> from sklearn.datasets import make_blobs
        >>> X, y = make_blobs(random_state=42)
        >>> i, j = np.flatnonzero(y == 0)[0], np.flatnonzero(y == 1)[0]
        >>> labels = ec.EvoClust(2, random_state=0).fit(X, must_link=[(i, j)]).labels_
        >>> print(labels[i] == labels[j])
        True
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

        The first batch is a whole fit, which fixes the normaliser and, for a strategy that needs
        it, the number of clusters. `labels_`, `outliers_` and `summary` describe the latest batch,
        which need not have rows in every cluster. Between batches the strategy's own settings may
        change, but not its class, `n_clusters`, `distance`, `normaliser` or `kinds`.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.

        Returns
        -------
        EvoClust
            The fitted estimator.

        Examples
        --------
        >>> from sklearn.datasets import make_blobs
        >>> X, _ = make_blobs(random_state=42)
        >>> model = ec.EvoClust(3, "neural_gas:steps=1000", random_state=0)
        >>> model.partial_fit(X[:60]).partial_fit(X[60:]).labels_.shape
        (40,)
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
