"""A scikit-learn clusterer from another library, behind one of our normalisers."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin, clone
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from evoclust._arrays import Floats, Ints
from evoclust._estimator.encode import Encoding
from evoclust._mixture.imputation import impute
from evoclust._registry import resolve
from evoclust.scale import as_source


class NormalisedClusterer(ClusterMixin, BaseEstimator):
    """How `compare` fits another library's clusterer: it takes rows in the user's units.

    Parameters
    ----------
    clusterer : estimator with ``fit_predict``
    normaliser : str or Normaliser
        Fitted as `EvoClust` fits it. Missing cells reach the clusterer as NaN.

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
        table, normaliser = as_source(X), resolve("normalisers", self.normaliser)
        rows, weights, _ = table.whole()
        filled = impute(rows, np.random.default_rng(0))
        self.encoding_ = Encoding.fit(table.columns, normaliser, filled, weights)
        self.clusterer_ = clone(self.clusterer)
        labels = np.asarray(self.clusterer_.fit_predict(self.encoding_.encode(rows)))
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
        check_is_fitted(self, "encoding_")
        return self.encoding_.encode(as_source(X, None, self.encoding_.columns).whole().X)

    @available_if(lambda self: hasattr(self.clusterer, "predict"))
    def predict(self, X: Any) -> Ints:
        """The cluster of each row."""
        rows = self.normalise(X)
        return self.clusterer_.predict(rows)
