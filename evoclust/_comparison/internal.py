"""Scores that need no classes, all taken in one space so that normalisers can be compared."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any, ClassVar, Self

import numpy as np
from scipy.stats import entropy
from sklearn import config_context, metrics

from evoclust._arrays import Floats, Ints
from evoclust._estimator import EvoClust
from evoclust._estimator.sample import sampled
from evoclust._estimator.settings import Settings
from evoclust._strategy import Strategy
from evoclust.distances import Minkowski
from evoclust.evolution import MessyGA
from evoclust.evolution._objectives import NEIGHBOURS, connectivity
from evoclust.scale import Source

#: The silhouette's time grows as the square of this; its error is then about 0.01.
SAMPLE_ROWS = 2000
#: Cohesion is the entropy of the labels, which rewards saying more, discounted for the
#: neighbours that the clusters cut apart. Losing this share of them halves it.
HALVING_LEAK = 0.01
#: Megabytes of pairwise distances that scikit-learn may hold at once.
_WORKING_MEMORY = 4
#: Each run is set against at most this many others, so that time stays linear in the runs.
_STABILITY_PARTNERS = 10

INTERNAL_SCORES = ("cohesion", "silhouette", "connectivity", "calinski_harabasz", "davies_bouldin")


class _Sampled(Strategy):
    """Asks the estimator's first steps for a sample, in the columns that the default searches."""

    max_rows: ClassVar[int | None] = SAMPLE_ROWS
    max_columns: ClassVar[int | None] = MessyGA.max_columns


@dataclass(frozen=True)
class CommonSpace:
    """A sample of the table as the default encodes it, under the Euclidean distance.

    Attributes
    ----------
    rows : ndarray of shape (m,)
        Where the sample stands in the table.
    Z : ndarray of shape (m, d)
    neighbours : ndarray of shape (m, at most 10)
    """

    rows: Ints
    Z: Floats
    neighbours: Ints

    @classmethod
    def of(cls, table: Source, rng: np.random.Generator, kinds: Any = None) -> Self:
        settings = EvoClust(strategy=_Sampled(), kinds=kinds, n_jobs=1).get_params(deep=False)
        _, sample, Z = sampled(table, Settings.of(settings), rng, None)
        rows = np.arange(len(Z)) if sample.rows is None else sample.rows
        if len(Z) == 1:
            return cls(rows, Z, np.zeros((1, 1), np.int64))
        return cls(rows, Z, Minkowski().neighbours(Z, min(NEIGHBOURS, len(Z) - 1))[0])

    def scores(self, labels: Ints) -> dict[str, float]:
        """The internal scores of the sample's labels."""
        labels = np.unique(labels, return_inverse=True)[1]
        if labels.max() + 1 in (1, len(labels)):
            # One cluster, or one for each row, is no better than chance; the ratios are 0 / 0.
            return dict(zip(INTERNAL_SCORES, (0.0, 0.0, 0.0, np.nan, np.nan), strict=True))
        with config_context(working_memory=_WORKING_MEMORY):
            silhouette = float(metrics.silhouette_score(self.Z, labels))
        connectivity = self.connectivity(labels)
        return {
            "cohesion": float(entropy(np.bincount(labels)))
            / (1 + (1 - connectivity) / HALVING_LEAK),
            "silhouette": silhouette,
            "connectivity": connectivity,
            "calinski_harabasz": float(metrics.calinski_harabasz_score(self.Z, labels)),
            "davies_bouldin": float(metrics.davies_bouldin_score(self.Z, labels)),
        }

    def connectivity(self, labels: Ints) -> float:
        """The share of its rows' neighbours that a cluster keeps, beyond chance, on average."""
        return connectivity(self.neighbours, labels, np.ones(len(labels)))


def stabilities(labellings: list[Ints]) -> Floats:
    """For each run, its mean adjusted Rand index with other runs; NaN if it is alone."""
    n = len(labellings)
    totals, counts = np.zeros(n), np.zeros(n)
    for pair in combinations(range(n), 2):
        gap = pair[1] - pair[0]
        if 2 * min(gap, n - gap) <= _STABILITY_PARTNERS:
            totals[[*pair]] += metrics.adjusted_rand_score(*(labellings[i] for i in pair))
            counts[[*pair]] += 1
    return np.divide(totals, counts, out=np.full(n, np.nan), where=counts > 0)
