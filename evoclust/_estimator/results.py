"""What a fitted model does."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import TransformerMixin

from evoclust._arrays import Floats
from evoclust._estimator import levels
from evoclust._estimator.attributes import Attributes
from evoclust._estimator.described import describe
from evoclust._estimator.encode import Encoding
from evoclust._estimator.profile import profile
from evoclust._estimator.rules import rules
from evoclust._estimator.runners_up import labelled
from evoclust._estimator.settings import is_whole, seed_of
from evoclust._estimator.summary import summarise
from evoclust._mixture.scoring import score
from evoclust._mixture.solution import Solution, Verdict
from evoclust._registry import resolve
from evoclust.distances import Distance
from evoclust.scale import Chunk, as_source
from evoclust.scale._levels import as_table

if TYPE_CHECKING:
    import pandas as pd


class Results(TransformerMixin, Attributes):
    """The methods of `EvoClust` that follow from a fit.

    A method that takes `X` takes whatever `fit` does, and matches a frame's columns by name.
    Given a Dask collection it returns Dask arrays.
    """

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

    def summary(self) -> pd.DataFrame:
        """A row for each cluster, in the user's units. It needs no training data.

        The columns are ``size``, ``share``, ``outliers``, ``shape``, ``set_apart_by`` and
        ``stability``, then ``centre_<name>`` and ``spread_<name>`` for each column of the data;
        for over 100 columns, ``top_columns`` and ``typical_rows`` in place of those.
        """
        with suppress(AttributeError):  # a runner-up without its table keeps its estimates
            labelled(self._state, self.n_jobs)
        return summarise(self._state, self.n_jobs)

    def profile(self, X: Any, sample_weight: Any = None) -> pd.DataFrame:
        """Every column of `X` by cluster, beside the figure for all its rows.

        Columns that were not clustered are included, but for dates and free or unique text.

        Parameters
        ----------
        sample_weight : array of shape (n,), optional
            A weight of 2 counts as the row written twice. Those of the fit are not remembered.

        Returns
        -------
        DataFrame
            A row for each ``column``, ``statistic``, ``level`` and ``cluster``, with its ``value``,
            the ``overall`` value, and whether the column was ``clustered``. The statistics are
            "q1", "median", "q3" and "mean", or the "share" of a level, and the share "missing".
        """
        return profile(describe(self._state, X, self.predict, self.n_jobs, sample_weight))

    def rules(
        self, X: Any, columns: Any = None, max_conditions: int = 3, sample_weight: Any = None
    ) -> pd.DataFrame:
        """A short rule for each cluster, such as "contract is Two year and tenure > 12".

        Parameters
        ----------
        columns : list of str, optional
            The columns of `X` that a rule may use; by default those that were clustered.
        max_conditions : int, default 3
            The most columns in one rule.
        sample_weight : array of shape (n,), optional
            As for `profile`. ``rows`` still counts each row once, unless its weight is 0.

        Returns
        -------
        DataFrame
            For each cluster its ``rule``, the ``rows`` of `X` that meet it as printed, the share
            of those that are in the cluster (``precision``), and the share of the cluster that
            they are (``coverage``).
        """
        table = describe(self._state, X, self.predict, self.n_jobs, sample_weight)
        return rules(table, columns, max_conditions)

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
