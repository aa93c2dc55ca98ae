"""What a solution says about one chunk of rows in the user's units."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import logsumexp

from evoclust._arrays import Bools, Floats, Ints
from evoclust._estimator.space import Space
from evoclust._mixture.imputation import has_enough
from evoclust._mixture.marginals import completed, marginal_cost
from evoclust._mixture.solution import Solution, Verdict

#: Tukey's "far out": this many interquartile ranges beyond the upper quartile.
FAR_OUT = 3.0
# A cluster with fewer rows than this cannot tell how far its own rows reach.
_FEWEST_FOR_A_FENCE = 20
# Rows are judged in blocks of about this many costs, which stay in the cache.
_BLOCK_COSTS = 2**19


@dataclass(frozen=True)
class Labeller:
    """A solution with its normaliser. It holds no rows, so it is cheap to send to a worker.

    Attributes
    ----------
    fences : ndarray of shape (n_clusters,), or None
        For a solution with no background, the remoteness beyond which a row of each cluster
        is an outlier: its distance under the rule "nearest", else minus its log density.
    """

    space: Space
    solution: Solution
    fences: Floats | None = None

    def labels(self, X: Floats) -> tuple[Ints, Bools]:
        """Labels and outliers, by the shortest way."""
        labels, remoteness, outliers = self._place(X)
        return labels, self._fenced(labels, remoteness, outliers)

    def judge(self, X: Floats) -> Verdict:
        """The whole verdict, with log densities in the user's units."""
        labels, probabilities, log_density, outliers, remoteness = self._judge(X)
        return Verdict(
            labels, probabilities, log_density, self._fenced(labels, remoteness, outliers)
        )

    def cluster_costs(self, X: Floats) -> Floats:
        """For each row and cluster, the number whose least value gives the row's label."""
        solution = self.solution
        result = np.full((len(X), solution.n_clusters), np.nan)
        for rows, gaps in self._blocks(X):
            Z, log_jacobian = self.normalised(X[rows], gaps)
            costs = self._deciding_costs(Z, gaps)
            for cluster in range(solution.n_clusters):
                own = solution.clusters == cluster
                if solution.rule == "density":
                    shares = np.log(solution.weights[own])[:, None]
                    result[rows, cluster] = -logsumexp(shares - costs[own], axis=0) - log_jacobian
                else:
                    result[rows, cluster] = costs[own].min(axis=0)
        return result

    def with_fences(self, X: Floats, weights: Floats) -> Self:
        """This labeller, with fences set by a sample of the training rows."""
        if np.isfinite(self.solution.background_cost):
            return self
        labels, remoteness, _ = self._place(X)
        usable = (labels >= 0) & np.isfinite(remoteness)
        k = self.solution.n_clusters
        if not usable.any():
            return replace(self, fences=np.full(k, np.inf))
        labels, remoteness, weights = labels[usable], remoteness[usable], weights[usable]
        ranked = np.lexsort((remoteness, labels))
        totals = np.bincount(labels, weights, k)
        marks = np.cumsum(totals) - totals * np.array([[0.75], [0.25]])
        places = np.searchsorted(np.cumsum(weights[ranked]), marks).clip(max=len(ranked) - 1)
        lower, upper = remoteness[ranked[places]]
        fences = upper + FAR_OUT * (upper - lower)
        if self.solution.rule != "nearest":
            # Minus a log density has the longer tail: that of a squared distance.
            fences += np.log(len(labels))
        sure = (np.bincount(labels, minlength=k) >= _FEWEST_FOR_A_FENCE) & (upper > lower)
        widest = fences[sure].max() if sure.any() else np.inf
        own = np.where(totals > 0, np.maximum(fences, widest), widest)
        return replace(self, fences=np.where(sure, fences, own))

    def _fenced(self, labels: Ints, remoteness: Floats, outliers: Bools) -> Bools:
        return outliers if self.fences is None else remoteness > self.fences[labels]

    def _place(self, X: Floats) -> tuple[Ints, Floats, Bools]:
        """Labels, remoteness, and the rows that the background claims."""
        solution = self.solution
        is_plain = solution.rule == "nearest" and np.isinf(solution.background_cost)
        if not is_plain:
            labels, _, _, outliers, remoteness = self._judge(X)
            return labels, remoteness, outliers
        outliers = np.zeros(len(X), dtype=bool)
        if _gaps(X) is None:
            return *self._nearest(self.space.normalise(X), None), outliers
        labels, remoteness = np.full(len(X), -1, dtype=np.int64), np.full(len(X), np.nan)
        for rows, gaps in self._blocks(X):
            labels[rows], remoteness[rows] = self._nearest(self.normalised(X[rows], gaps)[0], gaps)
        return labels, remoteness, outliers

    def _nearest(self, Z: Floats, gaps: Bools | None) -> tuple[Ints, Floats]:
        if gaps is not None:
            costs = self._deciding_costs(Z, gaps)
            return self.solution.clusters[costs.argmin(axis=0)], costs.min(axis=0)
        assert self.solution.distance is not None
        neurons, distances = self.solution.distance.nearest(Z, self.solution.centres)
        return self.solution.clusters[neurons], distances

    def _judge(self, X: Floats) -> tuple[Ints, Floats, Floats, Bools, Floats]:
        solution, n = self.solution, len(X)
        labels, outliers = np.full(n, -1, dtype=np.int64), np.zeros(n, dtype=bool)
        probabilities = np.full((n, solution.n_clusters), np.nan)
        log_density, remoteness = np.full(n, np.nan), np.full(n, np.nan)
        for rows, gaps in self._blocks(X):
            Z, log_jacobian = self.normalised(X[rows], gaps)
            verdict = solution.judge(Z) if gaps is None else self._judge_with_gaps(Z, gaps)
            if solution.rule == "nearest":
                labels[rows], remoteness[rows] = self._nearest(Z, gaps)
            else:
                labels[rows], remoteness[rows] = verdict.labels, -verdict.log_density
                if gaps is not None and np.isinf(solution.background_cost):
                    remoteness[rows] = self._least_surprise(Z, gaps)
            log_density[rows] = verdict.log_density + log_jacobian
            probabilities[rows], outliers[rows] = verdict.probabilities, verdict.outliers
        return labels, probabilities, log_density, outliers, remoteness

    def _judge_with_gaps(self, Z: Floats, gaps: Bools) -> Verdict:
        solution = self.solution
        densities = np.array([marginal_cost(each, Z, gaps) for each in solution.densities])
        costs = self._deciding_costs(Z, gaps) if solution.rule == "cost" else densities
        # Spreading each neuron evenly over the box in the missing columns puts it on the same
        # footing as the background, which is what `weigh` compares it with.
        spread: Floats | float = 0.0
        inside = Z
        if solution.box is not None:
            spread = gaps @ np.log(np.maximum(solution.box[1] - solution.box[0], 1e-300))
            inside = np.where(gaps, solution.box.mean(axis=0), Z)
        verdict = solution.weigh(costs, densities + spread, inside)
        return verdict._replace(log_density=verdict.log_density + spread)

    def _least_surprise(self, Z: Floats, gaps: Bools) -> Floats:
        """Fences are for whole rows, so a row is measured as the best neuron would complete it."""
        solution = self.solution
        costs = [
            neuron.order.checked_cost(np.asfortranarray(completed(neuron, Z, gaps)), neuron.tensor)
            for neuron in solution.densities
        ]
        return -logsumexp(np.log(solution.weights)[:, None] - costs, axis=0)

    def _deciding_costs(self, Z: Floats, gaps: Bools | None) -> Floats:
        """What the solution's rule compares, for each neuron and row."""
        solution = self.solution
        if solution.rule == "nearest":
            assert solution.distance is not None
            measure = solution.distance.checked_pairwise
            if gaps is None:
                return measure(Z, solution.centres).T
            return np.array(
                [measure(np.where(gaps, at, Z), at[None])[:, 0] for at in solution.centres]
            )
        neurons = solution.densities if solution.rule == "density" else solution.neurons
        if gaps is None:
            return replace(solution, neurons=neurons).costs(Z)
        if all(neuron.order.is_density for neuron in neurons):
            return np.array([marginal_cost(neuron, Z, gaps) for neuron in neurons])
        return np.array(
            [each.order.checked_cost(completed(each, Z, gaps), each.tensor) for each in neurons]
        )

    def normalised(self, X: Floats, gaps: Bools | None) -> tuple[Floats, Floats]:
        """The rows in normalised space, and their log Jacobians."""
        if gaps is None:
            return self.space.normalise(X), self.space.log_jacobian(X)
        anchor = self.solution.centres[self.solution.weights.argmax()]
        return self.space.with_gaps(X, gaps, anchor)

    def _blocks(self, X: Floats) -> list[tuple[slice | Ints, Bools | None]]:
        """Whole rows, then rows with gaps. Rows with under half of their cells are left out."""
        size = max(256, _BLOCK_COSTS // len(self.solution.neurons))
        if (gaps := _gaps(X)) is None:
            return [(slice(start, start + size), None) for start in range(0, len(X), size)]
        is_whole = ~gaps.any(axis=1)
        whole, partial = np.flatnonzero(is_whole), np.flatnonzero(~is_whole & has_enough(gaps))
        blocks: list[tuple[slice | Ints, Bools | None]] = []
        blocks += [(whole[i : i + size], None) for i in range(0, len(whole), size)]
        for start in range(0, len(partial), size):
            rows = partial[start : start + size]
            blocks.append((rows, gaps[rows]))
        return blocks


def _gaps(X: Floats) -> Bools | None:
    gaps = np.isnan(X)
    return gaps if gaps.any() else None
