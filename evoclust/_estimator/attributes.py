"""What a fitted model holds."""

from __future__ import annotations  # so that `inspect.signature` needs no late import

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from evoclust._arrays import Floats
from evoclust._estimator import levels
from evoclust._estimator.importances import importances
from evoclust._estimator.runners_up import labelled, runners_up, without_rows
from evoclust._estimator.stability import stability
from evoclust._estimator.state import FittedState
from evoclust._estimator.summary import centres_and_spreads
from evoclust._mixture.solution import Solution
from evoclust._strategy import Strategy
from evoclust.distances import Distance
from evoclust.normalisers import Normaliser, State

if TYPE_CHECKING:
    import pandas as pd


class Attributes(BaseEstimator):
    """The attributes of `EvoClust` that follow from a fit."""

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
        """The cluster of each training row; -1 for a row with under half of its cells.

        It equals `predict`, but for constrained rows. Clusters are numbered from 0 by falling
        weight; of equal ones, first that whose mean is lowest in any standardised column. So one
        partition has one numbering, whatever the seed, the units and the order of rows and columns.
        But an ``init`` array numbers the clusters itself, later batches of `partial_fit` keep the
        numbers, and a runner-up on over 20,000 rows goes by its sizes in the sample.
        """
        return labelled(self._state, self.n_jobs).labels

    @property
    def outliers_(self) -> Any:
        """For each training row, whether it is noise or far out. It has a label all the same.

        - With a background of noise: the background is denser there than all clusters together.
        - With only prototypes: its distance is over 3 interquartile ranges above its cluster's
          upper quartile.
        - Otherwise: minus its log density is over that fence, raised by the log of the row count.
        - In a projected table, also: it is over twice as far from the principal components as 99%
          of the training rows.

        Fences are set on up to 2,048 rows. A cluster with under 20 of those takes the widest of the
        others. `judge` applies the same rule to new rows.
        """
        return labelled(self._state, self.n_jobs).outliers

    @property
    def orders_(self) -> list[tuple[int | str, ...]]:
        """For each cluster, a tuple of the orders of its neurons (mixture components)."""
        neurons, members = self._state.solution.neurons, self._state.solution.members
        return [tuple(neurons[i].order.label for i in members[c]) for c in sorted(members)]

    @property
    def fitness_(self) -> float:
        """The score by which this model was chosen; lower is better, within one fit."""
        return float(self._state.solution.fitness)

    @property
    def stability_(self) -> float:
        """From 0 to 1: the adjusted Rand index to expect with a fit from another seed.

        It is the mean ARI with a few independent searches: the founders of a `MessyGA`, or another
        strategy's replicates, on up to 4,000 rows; or else three reruns on up to 2,000. With many
        clusters those limits rise to 50 rows for each, up to 20,000. A runner-up is compared with
        the searches of its parent. Reruns are made once, when this, `summary`, `save` or ``pickle``
        first needs them, with no callback, checkpoint or progress.

        It is NaN for a model file of version 1, a `Generation`'s model, a run interrupted before
        its third founder, fewer distinct rows than clusters, and a rerun that fails, which warns.
        """
        return stability(self._state, self.n_jobs).overall

    @property
    def history_(self) -> pd.DataFrame:
        """A row for each generation or step of the search."""
        import pandas as pd

        return pd.DataFrame(list(self._state.solution.history))

    @property
    def cluster_centers_(self) -> Floats:
        """The centres of `summary`, of shape (n_clusters, d), in the user's units.

        For a category, a place in `categories_`. Under "precomputed", each medoid's distances to
        the training rows.
        """
        kinds = self._state.encoding.kinds
        centres = kinds.collapse(centres_and_spreads(self._state)[0])
        for j, values in kinds.values.items():
            centres[:, j] = values.searchsorted(centres[:, j])
        return centres

    @property
    def medoid_indices_(self) -> np.ndarray:
        """Only under "precomputed": the training row that is each cluster's centre.

        It is the member of least mean distance from the cluster's rows, outliers apart; for a
        sparse graph or a `cut`, the member nearest to the cluster's mean in the coordinates.
        """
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
        """Each column's part in what tells the clusters apart. They sum to 1, or are all 0.

        A part is the column's mutual information with the clusters, less what chance gives.
        """
        return importances(self._state)

    @property
    def alternatives_(self) -> list[Self]:
        """Fitted models with other numbers of clusters, fittest first. They need not be nested.

        These and `hall_of_fame_` are worked out when first read. For that the model keeps a copy of
        up to 20,000 rows, or a reference to a longer table, which must not change before an entry's
        `labels_` are read. After pickling or saving, unread entries of a longer table have no
        `labels_`, and their sizes are estimates: call `predict`.
        """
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
        """After a search with a list of objectives, up to 50 fitted models that none found beats.

        They are in order of the first of their `objectives_`. This model is the knee: with each
        objective scaled from 0 to 1 over the front, the member of least sum.
        """
        return self.hall_of_fame_ if len(self.objectives_) else []

    @property
    def finest_level_(self) -> int:
        """The most clusters that `cut` gives.

        It is ``4 * n_clusters_ + 30``, or less if a leaf would have under two rows. A model with no
        rows to divide, such as a runner-up of a loaded one, has only its own `n_clusters_`.
        """
        return len(self.linkage_) + 1

    @property
    def linkage_(self) -> Floats:
        """The levels as a SciPy linkage, whose leaf i is cluster i of ``cut(finest_level_)``.

        A height is the root mean square distance, in normalised space, from the leaves to the
        centres of that level.
        """
        return levels.linkage(self._state, self.n_jobs)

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
