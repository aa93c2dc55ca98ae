"""What a fitted model holds."""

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
    def history_(self) -> pd.DataFrame:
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
