"""What a mixture says about rows. All of it follows from `Scores.cluster_costs`."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from evoclust._arrays import Bools, Floats, Ints
from evoclust._mixture.imputation import has_enough
from evoclust._mixture.marginals import completed, marginal_cost
from evoclust.neurons import Neuron
from evoclust.neurons._kernels import share_out

if TYPE_CHECKING:
    from evoclust._mixture.solution import Solution


# Rows are scored in blocks of about this many costs, which stay in the cache.
_BLOCK_COSTS = 2**19
# Costs that differ by less than this share are a tie.
_ROUNDING = 1e-12
# With fewer rows than this, one call to `argmin` is the quickest way to their least costs.
_FEWEST_TO_RANK = 256


def score(solution: Solution, X: Floats, *names: str) -> tuple[Any, ...]:
    """The named attributes of `Scores` for normalised rows, which may have missing cells.

    A row with under half of its cells is labelled -1, is no outlier, and has NaN for the rest.
    """
    X = np.asarray(X, dtype=np.float64)
    size, gaps = max(256, _BLOCK_COSTS // len(solution.neurons)), np.isnan(X)
    scores: Any = solution.scores_type if hasattr(type(solution), "scores_type") else Scores
    blocks: list[tuple[slice | Ints, Bools | None]]
    if np.count_nonzero(gaps):
        is_whole = ~gaps.any(axis=1)
        whole, partial = np.flatnonzero(is_whole), np.flatnonzero(~is_whole & has_enough(gaps))
        blocks = [(whole[i : i + size], None) for i in range(0, len(whole), size)]
        blocks += [
            (rows := partial[i : i + size], gaps[rows]) for i in range(0, len(partial), size)
        ]
    elif len(X) > size:
        blocks = [(slice(i, i + size), None) for i in range(0, len(X), size)]
    else:
        return scores(solution, X, None).get(names)
    by_cluster = np.full(solution.n_clusters, np.nan)
    blanks = {"labels": -1, "outliers": False, "costs": by_cluster, "probabilities": by_cluster}
    blanks["imputed"] = np.full(X.shape[1], np.nan)
    fills: list[Any] = [blanks.get(name, np.nan) for name in names]
    results = tuple(np.full((len(X), *np.shape(fill)), fill) for fill in fills)
    for index, missing in blocks:
        parts = scores(solution, X[index], missing).get(names)
        for result, part in zip(results, parts, strict=True):
            result[index] = part
    return results


class Pools(NamedTuple):
    """The k clusters that have neurons, in the order of their first ones.

    `log_weights` (k, 1) are those of the first neurons. `linked` gives the place and the neurons
    of each cluster that has several.
    """

    clusters: Ints
    firsts: Ints
    log_weights: Floats
    linked: list[tuple[int, Ints]]


class Scores:
    """A block of n rows under K neurons in k clusters. Only what is read is worked out.

    `gaps` is None if the rows are whole, and otherwise marks at least one cell in each.
    """

    def __init__(self, solution: Solution, X: Floats, gaps: Bools | None) -> None:
        self.solution, self.X, self.gaps = solution, X, gaps

    def get(self, names: tuple[str, ...]) -> tuple[Any, ...]:
        return tuple([getattr(self, name) for name in names])

    @cached_property
    def cluster_costs(self) -> Floats:
        """How far each row is from each cluster by the solution's rule, of shape (k, n)."""
        return self._by_number(self._pooled_costs)

    @cached_property
    def labels(self) -> Ints:
        """The cluster of least cost. A tie goes by the neurons' order, which renumbering keeps."""
        if self.solution.rule == "nearest":
            return self.solution.clusters[self._nearest[0]]
        costs, clusters = self._pooled_costs, self.solution._pools.clusters
        if len(self.X) < _FEWEST_TO_RANK:
            return clusters[costs.argmin(axis=0)]
        # `argmin` would transpose the costs.
        ranks = np.arange(len(costs), 0, -1, dtype=np.min_scalar_type(len(costs)))
        return clusters[len(costs) - ((costs == self._least) * ranks[:, None]).max(axis=0)]

    @property
    def costs(self) -> Floats:
        """`cluster_costs` by row, of shape (n, k), with the label's strictly the least."""
        return self._untied(self.cluster_costs).T

    @property
    def probabilities(self) -> Floats:
        """Of shape (n, k). A distance is put in nats by the balls about the prototypes."""
        solution = self.solution
        if solution.rule != "nearest":
            costs = self.cluster_costs
        elif solution.is_density:
            costs = self._by_number(self._pooled(self._costs))
        else:  # such balls differ at the centre, and only the distance may count
            peaks = [order.checked_cost(order.centre(t)[None], t) for order, t in solution.neurons]
            costs = self._by_number(self._pooled(self._costs - peaks))
        costs = self._untied(costs)
        is_known = solution.rule == "density" and costs is self.cluster_costs
        return (self._softmax if is_known else _softmax(costs))[0].T

    @property
    def log_density(self) -> Floats:
        """Of the whole mixture, background included, over the cells that each row has."""
        box, density = self.solution.box, -self._mixture_cost
        if box is not None:
            inside = ~((box[0] > self._by_column) | (box[1] < self._by_column)).any(axis=1)
            background = self._log_missing_volume - self.solution.background_cost
            np.logaddexp(density, background, out=density, where=inside)
        return density

    @property
    def remoteness(self) -> Floats:
        """What makes a row an outlier if it exceeds the background's cost, or else a fence."""
        solution = self.solution
        if solution.background_cost < np.inf:
            cost = self._softmax[1] if solution.rule == "density" else self._mixture_cost
            return cost + self._log_missing_volume
        if solution.rule == "nearest":
            return self._nearest[1]
        if self.gaps is None:
            return self._mixture_cost
        # Fences are for whole rows, so each neuron measures the row as it would complete it.
        return _softmax(self._costs_under(solution.densities), solution.weights)[1]

    @property
    def outliers(self) -> Bools:
        solution, fences = self.solution, self.solution.fences
        limit = solution.background_cost if fences is None else fences[self.labels]
        if fences is not None or solution.rule != "density" or limit == np.inf:
            return self.remoteness > limit
        # All clusters together cost a row less than its own, which thus clears nearly all rows.
        limits = np.broadcast_to(limit - self._log_missing_volume, len(self.X))
        if (far := self._least > limits).any():
            far[far] = _softmax(self._pooled_costs[:, far])[1] > limits[far]
        return far

    @property
    def imputed(self) -> Floats:
        """The rows with each gap at what the likeliest neuron of the row's cluster expects."""
        solution, X = self.solution, self.X.copy()
        if self.gaps is not None:
            costs = self._density_costs - np.log(solution.weights)[:, None]
            best = np.where(solution.clusters[:, None] == self.labels, costs, np.inf).argmin(axis=0)
            for i in np.unique(best):
                X[best == i] = completed(solution.densities[i], X[best == i], self.gaps[best == i])
        return X

    @cached_property
    def _by_column(self) -> Floats:
        return np.asfortranarray(self.X)

    @cached_property
    def _distances(self) -> Floats:
        """To each neuron's centre over the cells that a row has, of shape (K, n)."""
        assert self.solution.distance is not None
        measure, centres = self.solution.distance.checked_pairwise, self.solution.centres
        if self.gaps is None:
            return measure(self.X, centres).T
        return np.array([measure(np.where(self.gaps, c, self.X), c[None])[:, 0] for c in centres])

    @cached_property
    def _nearest(self) -> tuple[Ints, Floats]:
        """The least of `_distances` and its neuron; for whole rows, without making them all."""
        if self.gaps is None and self.solution.distance is not None:
            return self.solution.distance.nearest(self.X, self.solution.centres)
        return self._distances.argmin(axis=0), self._distances.min(axis=0)

    @cached_property
    def _costs(self) -> Floats:
        """Each neuron's own cost, (K, n). Only a density can have cells integrated out."""
        if self.solution.is_density or (self.gaps is not None and self.solution.rule == "density"):
            return self._density_costs
        return self._costs_under(self.solution.neurons)

    @cached_property
    def _density_costs(self) -> Floats:
        if self.gaps is None:
            return self._costs_under(self.solution.densities)
        return np.array(
            [marginal_cost(each, self.X, self.gaps) for each in self.solution.densities]
        )

    @cached_property
    def _pooled_costs(self) -> Floats:
        solution = self.solution
        if solution.rule == "density" and self.gaps is None:
            # In place: the system takes longer to hand over a second block than to fill it.
            return self._pooled(self._costs_under(solution.neurons), is_spare=True)
        return self._pooled(self._distances if solution.rule == "nearest" else self._costs)

    @cached_property
    def _least(self) -> Floats:
        return self._pooled_costs.min(axis=0)

    @cached_property
    def _softmax(self) -> tuple[Floats, Floats]:
        return _softmax(self.cluster_costs)

    @cached_property
    def _mixture_cost(self) -> Floats:
        """Minus the log density of all neurons together."""
        if self.solution.rule == "density" and self.solution.is_density:
            return self._softmax[1]
        return _softmax(self._density_costs, self.solution.weights)[1]

    @property
    def _log_missing_volume(self) -> Floats | float:
        """What the background's log density gains when the missing cells are integrated out."""
        if self.gaps is None or (box := self.solution.box) is None:
            return 0.0
        return self.gaps @ np.log(np.maximum(box[1] - box[0], 1e-300))

    def _costs_under(self, neurons: tuple[Neuron, ...]) -> Floats:
        """Each neuron's cost of the rows as it would complete them."""
        X, costs = self._by_column, np.empty((len(neurons), len(self.X)))

        def rows(neuron: Neuron) -> Floats:
            return X if self.gaps is None else np.asfortranarray(completed(neuron, X, self.gaps))

        # One look at all costs is quicker than a check of each neuron's, which names the culprit.
        for i, neuron in enumerate(neurons):
            cost = neuron.order.cost(rows(neuron), neuron.tensor)
            costs[i] = cost if getattr(cost, "shape", None) == (len(X),) else np.nan
        if not costs.min(initial=0.0) > -np.inf:
            for i in np.flatnonzero(~(costs > -np.inf).all(axis=1)).tolist():
                costs[i] = neurons[i].order.checked_cost(rows(neurons[i]), neurons[i].tensor)
        return costs

    def _pooled(self, costs: Floats, is_spare: bool = False) -> Floats:
        """From the neurons' costs to the clusters': densities add up, and else the least counts.

        The clusters are in the order of their first neurons. If `is_spare`, `costs` may be reused.
        """
        solution, pools = self.solution, self.solution._pools
        result = costs[pools.firsts] if pools.linked or not is_spare else costs
        if solution.rule == "density":
            result -= pools.log_weights
        for place, own in pools.linked:
            if solution.rule == "density":
                result[place] = _softmax(costs[own], solution.weights[own])[1]
            else:
                result[place] = costs[own].min(axis=0)
        return result

    def _by_number(self, pooled: Floats) -> Floats:
        result = np.full((self.solution.n_clusters, len(self.X)), np.inf)
        result[self.solution._pools.clusters] = pooled
        return result

    def _untied(self, costs: Floats) -> Floats:
        """The costs, with any cluster that ties with a row's own made a hair dearer."""
        own = self.labels * len(self.X) + np.arange(len(self.X))
        least = costs.take(own)
        with np.errstate(over="ignore"):
            limit = least + _ROUNDING * np.abs(least) + 1e-300
        if np.count_nonzero(costs <= limit) > len(own):
            costs = np.maximum(costs, limit)
            costs.put(own, least)
        return costs


def _softmax(costs: Floats, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """The shares of ``weights * exp(-costs)`` in each column, and minus the log of its sum."""
    shares, log_weights = costs.copy(), np.zeros(len(costs)) if weights is None else np.log(weights)
    return shares, -share_out(shares, log_weights, np.full(costs.shape[1], -np.inf))
