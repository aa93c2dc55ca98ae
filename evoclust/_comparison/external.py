"""A scikit-learn clusterer from another library, behind one of our normalisers."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin, clone
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from evoclust._arrays import Floats, Ints
from evoclust._estimator import EvoClust
from evoclust._estimator.sample import sampled
from evoclust._estimator.settings import Settings
from evoclust._strategy import Strategy
from evoclust.scale import as_source


class NormalisedClusterer(ClusterMixin, BaseEstimator):
    """How `compare` fits another library's clusterer: it takes rows in the user's units.

    Parameters
    ----------
    clusterer : estimator with ``fit_predict``
    normaliser : str or Normaliser
        Fitted as `EvoClust` fits it. Missing numbers reach the clusterer as NaN.
    kinds : str or dict, optional
        As for `EvoClust`. Categories reach the clusterer one-hot.

    Attributes
    ----------
    clusterer_ : estimator
        The fitted copy of `clusterer`, in normalised space.
    labels_ : ndarray of shape (n,)
    n_clusters_ : int
        Not counting noise, which has a negative label.
    """

    def __init__(self, clusterer: Any, normaliser: Any = "auto", kinds: Any = None) -> None:
        self.clusterer = clusterer
        self.normaliser = normaliser
        self.kinds = kinds

    def fit(self, X: Any, y: Any = None) -> Self:
        own = EvoClust(strategy=Strategy(), normaliser=self.normaliser, kinds=self.kinds, n_jobs=1)
        settings = Settings.of(own.get_params(deep=False))
        table = as_source(X, None, None, settings.categories)
        self.encoding_ = sampled(table, settings, np.random.default_rng(0), None)[0]
        rows = self.encoding_.encode_table(table, 1)
        self.clusterer_ = clone(self.clusterer)
        labels = np.asarray(self.clusterer_.fit_predict(rows))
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
        return self.encoding_.encode_table(as_source(X, None, self.encoding_.columns), 1)

    @available_if(lambda self: hasattr(self.clusterer, "predict"))
    def predict(self, X: Any) -> Ints:
        """The cluster of each row."""
        rows = self.normalise(X)
        return self.clusterer_.predict(rows)
