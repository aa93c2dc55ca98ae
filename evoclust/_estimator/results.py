"""What a fitted model offers."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError

from evoclust._arrays import Floats
from evoclust._estimator import levels
from evoclust._estimator.described import describe
from evoclust._estimator.encode import Encoding
from evoclust._estimator.importances import importances
from evoclust._estimator.profile import profile
from evoclust._estimator.rules import rules
from evoclust._estimator.runners_up import labelled, runners_up, without_rows
from evoclust._estimator.settings import is_whole, seed_of
from evoclust._estimator.stability import stability
from evoclust._estimator.state import FittedState
from evoclust._estimator.summary import centres_and_spreads, summarise
from evoclust._mixture.scoring import score
from evoclust._mixture.solution import Solution, Verdict
from evoclust._registry import resolve
from evoclust._strategy import Strategy
from evoclust.distances import Distance
from evoclust.normalisers import Normaliser, State
from evoclust.scale import Chunk, as_source
from evoclust.scale._levels import as_table

if TYPE_CHECKING:
    import pandas as pd


class Results(TransformerMixin, BaseEstimator):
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
        return labelled(self._state, self.n_jobs).labels

    @property
    def outliers_(self) -> Any:
        """For each training row, whether it is noise or far out from its cluster."""
        return labelled(self._state, self.n_jobs).outliers

    @property
    def orders_(self) -> list[tuple[int | str, ...]]:
        """For each cluster, the orders of its neurons."""
        neurons, members = self._state.solution.neurons, self._state.solution.members
        return [tuple(neurons[i].order.label for i in members[c]) for c in sorted(members)]

    @property
    def fitness_(self) -> float:
        """The score by which this model was chosen over its alternatives; lower is better."""
        return float(self._state.solution.fitness)

    @property
    def stability_(self) -> float:
        """From 0 to 1: the adjusted Rand index to expect with a fit from another seed.

        It is worked out when first asked for, by reruns if the strategy left no replicates.
        """
        return stability(self._state, self.n_jobs).overall

    @property
    def history_(self) -> "pd.DataFrame":
        """A row for each generation or step of the search."""
        import pandas as pd

        return pd.DataFrame(list(self._state.solution.history))

    @property
    def cluster_centers_(self) -> Floats:
        """Of shape (n_clusters_, d). For a category, a place in `categories_`."""
        kinds = self._state.encoding.kinds
        centres = kinds.collapse(centres_and_spreads(self._state)[0])
        for j, values in kinds.values.items():
            centres[:, j] = values.searchsorted(centres[:, j])
        return centres

    @property
    def medoid_indices_(self) -> np.ndarray:
        """Under precomputed distances, the training row that is each cluster's centre."""
        is_pairwise = self._state.encoding.columns.is_pairwise
        if not is_pairwise or (medoids := labelled(self._state, self.n_jobs).medoids) is None:
            raise AttributeError("only distance='precomputed' leaves medoids")
        return medoids

    @property
    def kinds_(self) -> dict[str, str]:
        """The kind of each column, by its name."""
        encoding = self._state.encoding
        return dict(zip(encoding.columns.names, encoding.kinds.names, strict=True))

    @property
    def categories_(self) -> dict[str, list[Any]]:
        """The levels of each column that holds text or is a category, by its name."""
        kinds, columns = self._state.encoding.kinds, self._state.encoding.columns
        places = sorted({*kinds.values, *columns.ordered})
        return {columns.names[j]: kinds.levels(columns, j) for j in places}

    @property
    def feature_importances_(self) -> Floats:
        """Each column's part in what tells the clusters apart. They sum to 1, or are all 0."""
        return importances(self._state)

    @property
    def alternatives_(self) -> list[Self]:
        """Fitted models with other numbers of clusters, fittest first."""
        return list(map(self._sibling, runners_up(self._state, "alternatives", self.n_jobs)))

    @property
    def hall_of_fame_(self) -> list[Self]:
        """The fittest individuals of an evolutionary search, as fitted models."""
        return list(map(self._sibling, runners_up(self._state, "hall_of_fame", self.n_jobs)))

    @property
    def objectives_(self) -> Floats:
        """After a search with a list of objectives, this model's value of each."""
        if "objectives" not in (extras := self._state.solution.extras):
            raise AttributeError("only MessyGA(objective=[...]) leaves objectives and a front")
        return np.array(extras["objectives"])

    @property
    def pareto_front_(self) -> list[Self]:
        """Fitted models that none found beats in all `objectives_`, in order of the first."""
        return self.hall_of_fame_ if len(self.objectives_) else []

    @property
    def finest_level_(self) -> int:
        """The most clusters that `cut` gives."""
        return len(self.linkage_) + 1

    @property
    def linkage_(self) -> Floats:
        """The levels as a SciPy linkage, whose leaves are the clusters of the finest."""
        return levels.linkage(self._state, self.n_jobs)

    def cut(self, k: int) -> Self:
        """The fitted model with `k` clusters, from 1 to `finest_level_`, without a new search.

        Levels are nested: a coarser one only merges clusters, and a finer one only divides them.
        """
        return self._sibling(levels.cut(self._state, k, self.n_jobs))

    def predict(self, X: Any, distance: str | Distance | None = None) -> Any:
        """The cluster of each row; -1 for a row with under half of its cells.

        Parameters
        ----------
        distance : str or Distance, optional
            Give each row the cluster of the nearest neuron's centre under this distance, in
            normalised space, whatever rule and distance the model was trained with.
        """
        solution = self._state.solution
        if distance is not None:
            measure = resolve("distances", distance)
            measure = self._state.encoding.measure(measure) if measure.is_embedded else measure
            solution = replace(solution, rule="nearest", distance=measure)
        return self._scores(X, "labels", solution=solution)[0]

    def predict_proba(self, X: Any) -> Any:
        """Each row's probability of each cluster, of shape (n, n_clusters_)."""
        return self._scores(X, "probabilities")[0]

    def score_samples(self, X: Any) -> Any:
        """The log density of each row in the user's units, over the cells that it has."""
        return self._scores(X, "log_density")[0]

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The mean log density of the rows that can be clustered; higher is better."""
        encoding, solution = self._state.encoding, self._state.solution
        table = as_source(X, sample_weight, encoding.columns)
        total, weight = table.total(partial(_log_likelihood, encoding, solution), self.n_jobs)
        if not weight:
            raise ValueError("every row is missing (NaN) in more than half of the columns")
        return float(total / weight)

    def judge(self, X: Any) -> Verdict:
        """Labels, probabilities, log densities and outliers, in one pass over the rows."""
        return Verdict(*self._scores(X, *Verdict._fields))

    def transform(self, X: Any) -> Any:
        """How far each row is from each cluster, of shape (n, n_clusters_).

        The least entry of a row is its cluster. An entry is minus the log of the cluster's share
        times its density; for a strategy of prototypes, such as K-means, it is the distance in
        normalised space to the cluster's nearest prototype.
        """
        return self._scores(X, "costs")[0]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the columns that `transform` returns."""
        k, columns = self._state.solution.n_clusters, self._state.encoding.columns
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
        X : ndarray of shape (n_samples, d), or a pandas DataFrame if there were names or levels
        labels : ndarray of shape (n_samples,)
            The cluster that each row was drawn from.
        """
        solution, encoding = self._state.solution, self._state.encoding
        if not is_whole(n_samples, 1):
            raise ValueError(f"n_samples must be a whole number of at least 1, not {n_samples!r}")
        seed = seed_of(self.random_state if random_state is None else random_state)
        rng = np.random.default_rng(seed)
        shares = solution.weights / solution.weights.sum()
        parents = rng.choice(len(shares), n_samples, p=shares)
        Z = np.empty((n_samples, encoding.width))
        for i, count in zip(*np.unique(parents, return_counts=True), strict=True):
            order, tensor = solution.densities[i]
            drawn = np.asarray(order.sample(tensor, int(count), rng))
            if drawn.shape != (count, encoding.width) or np.isnan(drawn).any():
                raise ValueError(f"{type(order).__name__}.sample returned NaN or the wrong shape")
            Z[parents == i] = drawn
        X = encoding.kinds.drawn(encoding.unscale(Z, rng), rng)
        return as_table(X, encoding.columns), solution.clusters[parents]

    def summary(self) -> "pd.DataFrame":
        """A row for each cluster, in the user's units. It needs no training data.

        The columns are ``size``, ``share``, ``outliers``, ``shape``, ``set_apart_by`` and
        ``stability``, then ``centre_<name>`` and ``spread_<name>`` for each column of the data;
        for over 100 columns, ``top_columns`` and ``typical_rows`` in place of those.
        """
        with suppress(AttributeError):  # a runner-up without its table keeps its estimates
            labelled(self._state, self.n_jobs)
        return summarise(self._state, self.n_jobs)

    def profile(self, X: Any) -> "pd.DataFrame":
        """Every column of `X` by cluster, beside the figure for all its rows.

        Columns that were not clustered are included, but for dates and free or unique text.

        Returns
        -------
        DataFrame
            A row for each ``column``, ``statistic``, ``level`` and ``cluster``, with its ``value``,
            the ``overall`` value, and whether the column was ``clustered``. The statistics are
            "q1", "median", "q3" and "mean", or the "share" of a level, and the share "missing".
        """
        return profile(describe(self._state, X, self.predict, self.n_jobs))

    def rules(self, X: Any, columns: Any = None, max_conditions: int = 3) -> "pd.DataFrame":
        """A short rule for each cluster, such as "contract is Two year and tenure > 12".

        Parameters
        ----------
        columns : list of str, optional
            The columns of `X` that a rule may use; by default those that were clustered.
        max_conditions : int, default 3
            The most columns in one rule.

        Returns
        -------
        DataFrame
            For each cluster its ``rule``, the ``rows`` of `X` that meet it as printed, the share
            of those that are in the cluster (``precision``), and the share of the cluster that
            they are (``coverage``).
        """
        return rules(describe(self._state, X, self.predict, self.n_jobs), columns, max_conditions)

    def normalise(self, X: Any) -> Floats:
        """Rows in the space of `solution_`, with categories one-hot. A missing number stays NaN."""
        encoding = self._state.encoding
        return encoding.encode_table(as_source(X, None, encoding.columns), self.n_jobs)

    def denormalise(self, Z: Any) -> Any:
        """Rows, or one row, from the space of `solution_` in the user's units.

        It is a pandas DataFrame, with the likeliest levels, if the table had text.
        """
        Z, encoding = np.asarray(Z, dtype=np.float64), self._state.encoding
        if Z.ndim not in (1, 2) or Z.shape[-1] != encoding.width:
            raise ValueError(f"Z has shape {Z.shape}, but the model has {encoding.width} columns")
        X = encoding.decode(Z)
        return as_table(np.atleast_2d(X), encoding.columns) if encoding.columns.levels else X

    def __sklearn_is_fitted__(self) -> bool:
        return "_fitted" in vars(self)

    def __getstate__(self, defer: bool = False) -> dict[str, Any]:
        if not self.__sklearn_is_fitted__():
            return super().__getstate__()
        stored = without_rows(self._fitted, self.n_jobs, defer)
        return super().__getstate__() | {"_fitted": stored, "solution_": stored.solution}

    @property
    def _state(self) -> FittedState:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet: call fit first")
        return self._fitted

    def _adopt(self, state: FittedState) -> Self:
        """Become the fitted model. Nothing before this touches the model of an earlier fit."""
        self._fitted, encoding = state, state.encoding
        self.solution_, self.n_clusters_ = state.solution, state.solution.n_clusters
        self.strategy_, self.distance_ = state.strategy, state.distance
        self.normaliser_, self.normaliser_state_ = encoding.normaliser, encoding.state
        self.n_features_in_ = encoding.columns.width
        if hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        if encoding.columns.are_names:
            self.feature_names_in_ = np.array(encoding.columns.labels, dtype=object)
        return self

    def _sibling(self, state: FittedState) -> Self:
        return type(self)(**self.get_params(deep=False))._adopt(state)

    def _scores(self, X: Any, *names: str, solution: Solution | None = None) -> tuple[Any, ...]:
        encoding = self._state.encoding
        work = partial(_score_chunk, encoding, solution or self._state.solution, names)
        return as_source(X, None, encoding.columns).apply(work, self.n_jobs)


def _score_chunk(
    encoding: Encoding, solution: Solution, names: tuple[str, ...], chunk: Chunk
) -> tuple[Any, ...]:
    """The named scores, with whatever is a density in the user's units."""
    placed = encoding.place(chunk.X)
    scores = dict(zip(names, score(solution, placed.Z, *names), strict=True))
    if "outliers" in scores:
        scores["outliers"] |= placed.is_remote
    if "log_density" in scores:
        scores["log_density"] += encoding.log_jacobian(chunk.X, placed)
    if "costs" in scores and solution.rule == "density" and solution.is_density:
        scores["costs"] -= encoding.log_jacobian(chunk.X, placed)[:, None]
    return tuple(scores.values())


def _log_likelihood(encoding: Encoding, solution: Solution, chunk: Chunk) -> tuple[Any, ...]:
    (log_density,) = _score_chunk(encoding, solution, ("log_density",), chunk)
    counted = ~np.isnan(log_density) & (chunk.weights > 0)
    return chunk.weights[counted] @ log_density[counted], chunk.weights[counted].sum()
