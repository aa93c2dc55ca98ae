"""Segments: compact parts of useful size, for rows that hold no natural groups, or not k of them.

A density that finds no such groups spends its neurons on oddities, which differ
from seed to seed. Segments are instead the least sum of squares, with each number standardised
and each level one-hot, and their neurons describe those parts as they are.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from statistics import fmean
from typing import Any, Self

import numpy as np
from scipy.special import entr
from threadpoolctl import threadpool_limits

from evoclust._arrays import Floats, Ints
from evoclust._links.classes import are_tiles
from evoclust._mixture.learning import learn
from evoclust._strategy import Problem
from evoclust.evolution._breeding import Breeder
from evoclust.evolution._chromosome import Chromosome
from evoclust.evolution._seeding import born

#: Starts of K-means for each founder.
_STARTS = 5
#: Adjusted Rand indices between founders: from the first up they have found the same natural
#: groups, and below the second there are none to find.
_AGREED, _DISPUTED = 0.97, 0.85
#: The rows that a segment is described as if it had, at least.
_BOLD = 200
#: Unless k is given, there are at most this many segments.
_MOST_SEGMENTS = 8


def is_unscripted(settings: Any) -> bool:
    """Whether a `MessyGA` has the built-in operators, which segments do without."""
    return settings.rates == type(settings)().rates and not (settings.crossover or settings.fitness)


def wants_segments(breeder: Breeder, founders: Sequence[Chromosome], problem: Problem) -> bool:
    """Whether the founders show that there are no natural groups of the number and size asked."""
    linker, habitat, k = breeder.linker, breeder.habitat, problem.n_clusters
    if linker is None or linker.most == 1 or not habitat.distance.is_euclidean:
        return False
    if len(habitat.X) < 5 * max(linker.least, _MOST_SEGMENTS if k is None else 0):
        return False
    best = min(founders, key=breeder.evaluate)
    # Groups of real numbers may have any shape, but levels that depend on each other have none.
    variables = problem.variables
    kinds = (
        list(dict(zip(variables.groups, variables.kinds, strict=True)).values())
        if variables
        else []
    )
    is_shapeless = 2 * kinds.count("real") < len(kinds) and are_tiles(habitat, best)
    if k is None:
        # Numbers with ties and edges give every founder the same oddities, so they must agree more.
        enough = _AGREED if len(habitat.floor) else _DISPUTED
        return is_shapeless and fmean(linker.agreement(f, founders) for f in founders) < enough
    shares = np.bincount(best.clusters, [gene.share for gene in best], k) / (1 - best.background)
    n_evident = np.median([linker.borders(each).n_evident for each in founders])
    if shares.min() < problem.min_share:
        return True
    if n_evident == k and linker.agreement(best, founders) > _AGREED:
        return False
    # A bulk and slivers tell less than half so many even parts would.
    is_lopsided = entr(shares).sum() < np.log(k / 2)
    return bool(is_shapeless or n_evident == 1 or (is_lopsided and n_evident < k))


@dataclass(frozen=True)
class Segmenter(Breeder):
    """Breeds chromosomes of k genes, of which none should have under `min_share` of the rows."""

    min_share: float = 0.0

    @classmethod
    def of(cls, breeder: Breeder, problem: Problem, k: int) -> Self:
        parts = {each.name: getattr(breeder, each.name) for each in fields(Breeder)}
        parts |= {"habitat": breeder.with_genes(k, k).habitat, "linker": None}
        return cls(**parts, min_share=problem.min_share)

    def elbow(self, least: int, most: int, rng: np.random.Generator) -> int:
        """The number of segments whose gain in the sum of squares most exceeds any later one."""
        counts = range(least - 1, max(min(most, _MOST_SEGMENTS), least) + 2)
        weights = self.habitat.damped_weights
        gains = -np.diff(
            [self._k_means(k, "k-means++", weights, rng.integers(2**31)).inertia_ for k in counts]
        )
        gains += gains.max() / 8  # or luck among the small ones would make an elbow
        later = np.maximum.accumulate(gains[::-1])[::-1]
        return least + int((gains[:-1] / (np.abs(later[1:]) + 1e-300)).argmax())

    def evaluate(self, chromosome: Chromosome) -> float:
        """Half the sum of squares that its parts settle at, and more if any is too small."""
        weights, labels, k = self.habitat.damped_weights, self._labels(chromosome), len(chromosome)
        sizes = np.bincount(labels, weights, k) / weights.sum()
        squares = self._k_means(k, self._centres(labels, k), weights, 0).inertia_
        return float(squares / 2 * (1 + 10 * np.maximum(self.min_share - sizes, 0).sum()))

    def found(self, start: Ints | None, rank: int, rng: np.random.Generator) -> Chromosome:
        return self._settled("k-means++", rng)

    def breed(self, mother: Chromosome, father: Chromosome, rng: np.random.Generator) -> Chromosome:
        """The mother's centres, with one moved to one of the father's or to any row."""
        k = self.habitat.min_genes
        centres, places = self._centres(self._labels(mother), k), self._rows
        if rng.random() < self.crossover_rate:
            places = self._centres(self._labels(father), k)
        centres[rng.integers(k)] = places[rng.integers(len(places))]
        return self._settled(centres, rng)

    def climb(self, best: Chromosome, rng: np.random.Generator) -> Chromosome:
        return best

    @cached_property
    def _rows(self) -> Floats:
        X, weights, levels = self.habitat.X, self.habitat.damped_weights, self.habitat.levels
        X = X - np.average(X, axis=0, weights=weights)
        units = np.sqrt(np.average(np.square(X), axis=0, weights=weights))
        if levels is not None:
            units[levels.places[~levels.is_bin]] = levels.one_hot_units
        return np.ascontiguousarray(X / np.where(units > 1e-9 * units.max(), units, 1.0))

    def _labels(self, chromosome: Chromosome) -> Ints:
        labels = chromosome.responsibilities.winners(self.habitat.weights * 0)
        return np.maximum(labels, 0)

    def _centres(self, labels: Ints, k: int) -> Floats:
        members = (labels == np.arange(k)[:, None]) * self.habitat.damped_weights
        return members @ self._rows / (members.sum(axis=1, keepdims=True) + 1e-300)

    def _k_means(self, k: int, init: str | Floats, weights: Floats, seed: Any) -> Any:
        from sklearn.cluster import KMeans  # slow to import, and seldom needed

        starts = _STARTS if isinstance(init, str) else 1
        means = KMeans(k, init=init, n_init=starts, random_state=seed)
        with threadpool_limits(1, "openmp"):  # or the order of sums would vary
            return means.fit(self._rows, sample_weight=weights)

    def _settled(self, init: str | Floats, rng: np.random.Generator) -> Chromosome:
        """K-means from `init`, and a gene for each part. Rows that make a sliver lose their say."""
        habitat, k = self.habitat, self.habitat.min_genes
        weights, least = habitat.damped_weights, max(self.min_share, 0.1 / k)
        for _ in range(3):
            labels = self._k_means(k, init, weights, rng.integers(2**31)).labels_
            sizes = np.bincount(labels, habitat.weights, k)
            if not (is_sliver := sizes < least / 2 * habitat.n_rows).any():
                break
            weights, init = weights * np.where(is_sliver[labels], 1e-9, 1), "k-means++"
        # A small part is described as boldly as a large one, or it would be the table's average.
        genes = [
            gene._replace(share=size / habitat.n_rows)
            for part, size in enumerate(sizes)
            if size
            if (
                gene := born(
                    habitat,
                    habitat.weights * (labels == part) * max(_BOLD / size, 1),
                    habitat.prior,
                )
            )
        ]
        return Chromosome.of(learn(habitat, genes, 0, 0.1 / (habitat.n_rows + 1)))
