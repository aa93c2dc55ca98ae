"""Scores that need no classes, all taken in one space so that normalisers can be compared."""

from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
from scipy.stats import entropy
from sklearn import config_context, metrics

from evoclust._arrays import Floats, Ints
from evoclust._mixture.imputation import impute
from evoclust._registry import resolve
from evoclust._sampling import draw
from evoclust.distances import Minkowski

#: The silhouette's time grows as the square of this; its error is then about 0.01.
SAMPLE_ROWS = 2000
NEIGHBOURS = 10
#: Cohesion is the entropy of the labels, which rewards saying more, discounted for the
#: neighbours that the clusters cut apart. Losing this share of them halves it.
HALVING_LEAK = 0.01
#: Megabytes of pairwise distances that scikit-learn may hold at once.
_WORKING_MEMORY = 4
#: Each run is set against at most this many others, so that time stays linear in the runs.
_STABILITY_PARTNERS = 10

INTERNAL_SCORES = ("cohesion", "silhouette", "connectivity", "calinski_harabasz", "davies_bouldin")


@dataclass(frozen=True)
class CommonSpace:
    """A sample of the table under the default normaliser and the Euclidean distance.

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
    def of(cls, X: Floats, rng: np.random.Generator) -> Self:
        rows = draw(np.ones(len(X)), SAMPLE_ROWS, rng)[0]
        sample = impute(X[rows], rng)
        normaliser = resolve("normalisers", "auto")
        Z = normaliser.transform(sample, normaliser.fit(sample, np.ones(len(sample))))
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
        sizes = np.bincount(labels)
        kept = np.bincount(labels, (labels[self.neighbours] == labels[:, None]).mean(axis=1))
        chance = (sizes - 1) / (len(labels) - 1)
        return float(np.mean((kept / sizes - chance) / (1 - chance)))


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
