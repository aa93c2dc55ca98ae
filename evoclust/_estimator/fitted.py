"""What a fitted model offers."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError

from evoclust._arrays import Floats
from evoclust._estimator import intake
from evoclust._estimator.labeller import Labeller
from evoclust._estimator.outcome import Outcome
from evoclust._estimator.settings import is_whole, seed_of
from evoclust._estimator.summary import centres_and_spreads, summarise
from evoclust._mixture.solution import Solution, Verdict
from evoclust._registry import resolve
from evoclust._strategy import Strategy
from evoclust.distances import Distance
from evoclust.normalisers import Normaliser, State
from evoclust.scale import Chunk

if TYPE_CHECKING:
    import pandas as pd


class Fitted(TransformerMixin, BaseEstimator):
    """The attributes and methods of `EvoClust` that follow from a fit.

    A method that takes `X` takes whatever `fit` does, and matches a frame's columns by name.
    Given a Dask collection it returns Dask arrays.
    """

    random_state: Any
    n_jobs: int | None
    n_features_in_: int
    feature_names_in_: np.ndarray
    n_clusters_: int
    solution_: Solution
    strategy_: Strategy
    distance_: Distance
    normaliser_: Normaliser
    normaliser_state_: State

    @property
    def labels_(self) -> Any:
        """The cluster of each training row; -1 for a row with under half of its cells."""
        return self._fit.labelled().labels

    @property
    def outliers_(self) -> Any:
        """For each training row, whether it is noise or far out from its cluster."""
        return self._fit.labelled().outliers

    @property
    def orders_(self) -> list[tuple[int | str, ...]]:
        """For each cluster, the orders of its neurons."""
        solution = self._fit.labeller.solution
        orders: list[tuple[int | str, ...]] = [()] * solution.n_clusters
        for cluster, neuron in zip(solution.clusters, solution.neurons, strict=True):
            orders[cluster] += (neuron.order.label,)
        return orders

    @property
    def fitness_(self) -> float:
        """The score by which this model was chosen over its alternatives; lower is better."""
        return float(self._fit.labeller.solution.fitness)

    @property
    def history_(self) -> "pd.DataFrame":
        """A row for each generation or step of the search."""
        import pandas as pd

        return pd.DataFrame(list(self._fit.labeller.solution.history))

    @property
    def cluster_centers_(self) -> Floats:
        """The centres that `summary` shows, of shape (n_clusters_, d)."""
        return centres_and_spreads(self._fit.labeller, self._fit.census.portrait)[0]

    @property
    def alternatives_(self) -> list[Self]:
        """Fitted models with other numbers of clusters, fittest first."""
        return [self._sibling(outcome) for outcome in self._fit.others("alternatives")]

    @property
    def hall_of_fame_(self) -> list[Self]:
        """The fittest individuals of an evolutionary search, as fitted models."""
        return [self._sibling(outcome) for outcome in self._fit.others("hall_of_fame")]

    def predict(self, X: Any, distance: str | Distance | None = None) -> Any:
        """The cluster of each row; -1 for a row with under half of its cells.

        Parameters
        ----------
        distance : str or Distance, optional
            Give each row the cluster of the nearest neuron's centre under this distance, in
            normalised space, whatever rule and distance the model was trained with.
        """
        labeller = self._fit.labeller
        if distance is not None:
            measure = resolve("distances", distance)
            solution = replace(
                labeller.solution, rule="nearest", distance=measure, background=0.0, box=None
            )
            labeller = Labeller(labeller.space, solution)
        return self._apply(partial(_labels, labeller), X)[0]

    def predict_proba(self, X: Any) -> Any:
        """Each row's probability of each cluster, of shape (n, n_clusters_)."""
        return self._apply(partial(_verdict, self._fit.labeller, slice(1, 2)), X)[0]

    def score_samples(self, X: Any) -> Any:
        """The log density of each row in the user's units, over the cells that it has."""
        return self._apply(partial(_verdict, self._fit.labeller, slice(2, 3)), X)[0]

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The mean log density of the rows that can be clustered; higher is better."""
        source = intake.read(X, sample_weight, self._fit.origin.columns).source
        total, weight = source.total(partial(_score, self._fit.labeller), self.n_jobs)
        if not weight:
            raise ValueError("every row is missing (NaN) in more than half of the columns")
        return float(total / weight)

    def judge(self, X: Any) -> Verdict:
        """Labels, probabilities, log densities and outliers, in one pass over the rows."""
        return Verdict(*self._apply(partial(_verdict, self._fit.labeller, slice(None)), X))

    def transform(self, X: Any) -> Any:
        """How far each row is from each cluster, of shape (n, n_clusters_).

        The least entry of a row is its cluster. An entry is minus the log of the cluster's share
        times its density; for a strategy of prototypes, such as K-means, it is the distance in
        normalised space to the cluster's nearest prototype.
        """
        return self._apply(partial(_costs, self._fit.labeller), X)[0]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the columns that `transform` returns."""
        k, columns = self._fit.labeller.solution.n_clusters, self._fit.origin.columns
        if input_features is not None:
            if columns.are_names and tuple(input_features) != columns.labels:
                raise ValueError("input_features is not equal to feature_names_in_")
            if len(input_features) != columns.width:
                raise ValueError(f"input_features should have length equal to {columns.width}")
        return np.array([f"cluster_{i}" for i in range(k)], dtype=object)

    def sample(self, n_samples: int = 1, random_state: Any = None) -> tuple[Any, np.ndarray]:
        """Draw new rows from the clusters, without background noise.

        Parameters
        ----------
        random_state : int or Generator, optional
            By default the estimator's.

        Returns
        -------
        X : ndarray of shape (n_samples, d), or a pandas DataFrame if the columns had names
        labels : ndarray of shape (n_samples,)
            The cluster that each row was drawn from.
        """
        solution, columns = self._fit.labeller.solution, self._fit.origin.columns
        if not is_whole(n_samples, 1):
            raise ValueError(f"n_samples must be a whole number of at least 1, not {n_samples!r}")
        seed = seed_of(self.random_state if random_state is None else random_state)
        rng = np.random.default_rng(seed)
        shares = solution.weights / solution.weights.sum()
        parents = rng.choice(len(shares), n_samples, p=shares)
        Z = np.empty((n_samples, columns.width))
        for i, count in zip(*np.unique(parents, return_counts=True), strict=True):
            order, tensor = solution.densities[i]
            drawn = np.asarray(order.sample(tensor, int(count), rng))
            if drawn.shape != (count, columns.width) or np.isnan(drawn).any():
                raise ValueError(f"{type(order).__name__}.sample returned NaN or the wrong shape")
            Z[parents == i] = drawn
        X: Any = self._fit.labeller.space.denormalise(Z)
        if columns.are_names:
            import pandas as pd

            X = pd.DataFrame(X, columns=list(self._names))
        return X, solution.clusters[parents]

    def summary(self) -> "pd.DataFrame":
        """A row for each cluster, in the user's units. It needs no training data.

        The columns are ``size``, ``share``, ``outliers``, ``shape`` and ``set_apart_by``, then
        ``centre_<name>`` and ``spread_<name>`` for each column of the data.
        """
        outcome = self._fit
        with suppress(AttributeError):  # a runner-up without its table keeps its estimates
            outcome.labelled()
        return summarise(outcome.labeller, outcome.census.portrait, self._names)

    def normalise(self, X: Any) -> Floats:
        """Rows in the space of `solution_`. A missing cell stays NaN."""
        values, columns = intake.numbers(X, self._fit.origin.columns)
        rows = np.array(values, dtype=np.float64)
        gaps = np.isnan(rows) if intake.has_gaps(rows, columns) else None
        return self._fit.labeller.normalised(rows, gaps)[0]

    def denormalise(self, Z: Any) -> Floats:
        """Rows (n, d), or one row (d,), from the space of `solution_` in the user's units."""
        Z, d = np.asarray(Z, dtype=np.float64), self._fit.origin.columns.width
        if Z.ndim not in (1, 2) or Z.shape[-1] != d:
            raise ValueError(f"Z has shape {Z.shape}, but the model has {d} columns")
        return self._fit.labeller.space.denormalise(Z)

    def __sklearn_is_fitted__(self) -> bool:
        return "_outcome" in vars(self)

    @property
    def _fit(self) -> Outcome:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet: call fit first")
        return self._outcome

    @property
    def _names(self) -> tuple[str, ...]:
        columns = self._fit.origin.columns
        return columns.labels or tuple(f"x{j}" for j in range(columns.width))

    def _adopt(self, outcome: Outcome) -> Self:
        """Become the fitted model. Nothing before this touches the model of an earlier fit."""
        self._outcome = outcome
        self.solution_ = outcome.labeller.solution
        self.n_clusters_ = self.solution_.n_clusters
        self.strategy_, self.distance_ = outcome.origin.strategy, outcome.origin.distance
        self.normaliser_ = outcome.labeller.space.normaliser
        self.normaliser_state_ = outcome.labeller.space.state
        self.n_features_in_ = outcome.origin.columns.width
        if hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        if outcome.origin.columns.are_names:
            self.feature_names_in_ = np.array(outcome.origin.columns.labels, dtype=object)
        return self

    def _sibling(self, outcome: Outcome) -> Self:
        return type(self)(**self.get_params(deep=False))._adopt(outcome)

    def _apply(self, function: Any, X: Any) -> tuple[Any, ...]:
        return intake.read(X, None, self._fit.origin.columns).source.apply(function, self.n_jobs)


def _labels(labeller: Labeller, chunk: Chunk) -> tuple[Any, ...]:
    return labeller.labels(chunk.X)[:1]


def _verdict(labeller: Labeller, fields: slice, chunk: Chunk) -> tuple[Any, ...]:
    return tuple(labeller.judge(chunk.X))[fields]


def _costs(labeller: Labeller, chunk: Chunk) -> tuple[Any, ...]:
    return (labeller.cluster_costs(chunk.X),)


def _score(labeller: Labeller, chunk: Chunk) -> tuple[Any, ...]:
    verdict = labeller.judge(chunk.X)
    counted = (verdict.labels >= 0) & (chunk.weights > 0)
    return chunk.weights[counted] @ verdict.log_density[counted], chunk.weights[counted].sum()
