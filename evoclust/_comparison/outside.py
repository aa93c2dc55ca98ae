"""A scikit-learn clusterer from another library, behind one of our normalisers."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin, clone
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from evoclust._arrays import Floats, Ints
from evoclust._registry import resolve

_AS_FLOATS: dict[str, Any] = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}


class NormalisedClusterer(ClusterMixin, BaseEstimator):
    """How `compare` fits an outside clusterer: it takes rows in the user's units.

    Parameters
    ----------
    clusterer : estimator with ``fit_predict``
    normaliser : str or Normaliser
        Fitted on the complete rows. Missing cells reach the clusterer as NaN.

    Attributes
    ----------
    clusterer_ : estimator
        The fitted copy of `clusterer`, in normalised space.
    labels_ : ndarray of shape (n,)
    n_clusters_ : int
        Not counting noise, which has a negative label.
    """

    def __init__(self, clusterer: Any, normaliser: Any = "auto") -> None:
        self.clusterer = clusterer
        self.normaliser = normaliser

    def fit(self, X: Any, y: Any = None) -> Self:
        rows = validate_data(self, X, **_AS_FLOATS)
        complete = rows[~np.isnan(rows).any(axis=1)]
        if not len(complete):
            raise ValueError("an outside clusterer needs some rows with no missing cell")
        self.normaliser_ = resolve("normalisers", self.normaliser)
        self.normaliser_state_ = self.normaliser_.fit(complete, np.ones(len(complete)))
        self.clusterer_ = clone(self.clusterer)
        labels = np.asarray(self.clusterer_.fit_predict(self.normalise(X)))
        if labels.shape != (len(rows),) or labels.dtype.kind not in "iu":
            raise ValueError(
                f"{type(self.clusterer).__name__}.fit_predict must return a whole number for each "
                f"of {len(rows)} rows, not {labels.dtype} of shape {labels.shape}"
            )
        self.labels_ = labels.astype(np.int64)
        self.n_clusters_ = len(np.unique(labels[labels >= 0]))
        return self

    def normalise(self, X: Any) -> Floats:
        """Rows as the clusterer sees them."""
        check_is_fitted(self, "normaliser_state_")
        rows = validate_data(self, X, reset=False, **_AS_FLOATS)
        return self.normaliser_.transform(rows, self.normaliser_state_)

    @available_if(lambda self: hasattr(self.clusterer, "predict"))
    def predict(self, X: Any) -> Ints:
        """The cluster of each row."""
        rows = self.normalise(X)
        return self.clusterer_.predict(rows)
