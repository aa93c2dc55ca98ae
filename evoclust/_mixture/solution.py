"""What every strategy returns: neurons that cost rows, and the cluster of each."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from evoclust._arrays import Bools, Floats, Ints
from evoclust.distances import Distance
from evoclust.neurons import Ball, Ellipsoid, Neuron, Prior
from evoclust.neurons._kernels import share_out


class Verdict(NamedTuple):
    """All that a solution says about n rows."""

    labels: Ints
    probabilities: Floats
    log_density: Floats
    outliers: Bools


@dataclass(frozen=True, eq=False)
class Solution:
    """A mixture of K neurons in normalised space, grouped into clusters.

    Attributes
    ----------
    neurons : tuple of Neuron
    weights : ndarray of shape (K,)
        Each neuron's positive share of the rows. With `background` they sum to 1.
    clusters : ndarray of shape (K,)
        Each neuron's cluster, from 0 with no gaps. Neurons of one cluster are *linked*.
    rule : {"density", "cost", "nearest"}
        A row joins the cluster of highest summed density, that of the neuron of lowest cost,
        or that of the nearest centre by `distance`.
    background : float
        The share of rows that are noise, spread evenly over `box`.
    box : ndarray of shape (2, d), or None
        The lower and upper corner of the background.
    fitness : float
        The strategy's own objective; lower is better.
    extras : mapping of str to ndarray
        Whatever else the strategy learned, such as a graph or a grid. Also read as attributes.
    history : tuple of dict
        A row of numbers for each generation or step.
    alternatives, hall_of_fame : tuple of Solution
        Good answers with another number of clusters, and the fittest individuals.
    prior : Prior or None
        What the neurons were fitted under, and are fitted under again when they are refined.
    """

    neurons: tuple[Neuron, ...]
    weights: Floats
    clusters: Ints
    rule: Literal["density", "cost", "nearest"] = "density"
    distance: Distance | None = None
    background: float = 0.0
    box: Floats | None = None
    fitness: float = float("nan")
    extras: Mapping[str, np.ndarray] = field(default_factory=dict)
    history: tuple[dict[str, Any], ...] = ()
    alternatives: tuple["Solution", ...] = ()
    hall_of_fame: tuple["Solution", ...] = ()
    prior: Prior | None = None

    @classmethod
    def from_prototypes(
        cls,
        centres: Floats,
        distance: Distance,
        counts: Floats,
        spread: float,
        clusters: Ints | None = None,
        **fields: Any,
    ) -> Self:
        """The solution in which a row joins its nearest centre.

        Parameters
        ----------
        counts : ndarray of shape (K,)
            The weight of the rows that each centre wins.
        spread : float
            The root mean square distance of rows from their nearest centre.
        clusters : ndarray of shape (K,), optional
            By default each centre is a cluster.
        """
        ball = Ball(distance)
        neurons = tuple(Neuron(ball, ball.about(centre, spread)) for centre in centres)
        shares = np.maximum(counts / np.sum(counts), 1e-12)
        clusters = np.arange(len(centres)) if clusters is None else np.asarray(clusters, np.int64)
        return cls(neurons, shares / shares.sum(), clusters, "nearest", distance, **fields)

    def __getattr__(self, name: str) -> np.ndarray:
        try:
            return self.__dict__["extras"][name]
        except KeyError:
            raise AttributeError(f"this solution has no {name!r}") from None

    @property
    def n_clusters(self) -> int:
        return int(self.clusters.max()) + 1

    @cached_property
    def centres(self) -> Floats:
        """The centre of each neuron, of shape (K, d)."""
        return np.array(
            [
                order.centre(tensor) if isinstance(order, Ball) else order.moments(tensor)[0]
                for order, tensor in self.neurons
            ]
        )

    @cached_property
    def densities(self) -> tuple[Neuron, ...]:
        """The neurons, with an ellipsoid of equal moments for any whose cost is no density."""
        ellipsoid = Ellipsoid()
        return tuple(
            neuron
            if neuron.order.is_density
            else Neuron(ellipsoid, ellipsoid.about(*neuron.order.moments(neuron.tensor)))
            for neuron in self.neurons
        )

    @property
    def background_cost(self) -> float:
        """Minus the log of the background's share times its density."""
        if self.box is None or self.background <= 0:
            return np.inf
        return float(np.log(self.box[1] - self.box[0]).sum() - np.log(self.background))

    def costs(self, X: Floats) -> Floats:
        """Each neuron's cost of each row, of shape (K, n)."""
        return _costs(self.neurons, X)

    def assign(self, X: Floats) -> Ints:
        """The cluster of each row."""
        if self.rule == "nearest" and self.distance is not None:
            return self.clusters[self.distance.nearest(X, self.centres)[0]]
        return self.judge(X).labels

    def judge(self, X: Floats) -> Verdict:
        """Labels, probabilities, log densities and outliers. Takes memory for K x n floats."""
        costs = self.costs(X)
        all_densities = all(neuron.order.is_density for neuron in self.neurons)
        verdict = self.weigh(costs, costs if all_densities else _costs(self.densities, X), X)
        return verdict._replace(labels=self.assign(X)) if self.rule == "nearest" else verdict

    def weigh(self, costs: Floats, density_costs: Floats, X: Floats) -> Verdict:
        """The verdict from costs (K, n) under `neurons` and under `densities`."""
        shares = np.array(density_costs, order="C")
        log_density = share_out(shares, np.log(self.weights), np.full(len(X), -np.inf))
        support = log_density
        if self.rule == "density":
            if costs is not density_costs:  # rows join by the costs that the search went by
                shares = np.array(costs, order="C")
                support = share_out(shares, np.log(self.weights), np.full(len(X), -np.inf))
            by_cluster = np.zeros((self.n_clusters, len(X)))
            for cluster, share in zip(self.clusters, shares, strict=True):
                by_cluster[cluster] += share
            labels = by_cluster.argmax(axis=0)
        else:
            by_cluster = np.full((self.n_clusters, len(X)), np.inf)
            for cluster, cost in zip(self.clusters, costs, strict=True):
                np.minimum(by_cluster[cluster], cost, out=by_cluster[cluster])
            labels = by_cluster.argmin(axis=0)
            share_out(by_cluster, np.zeros(self.n_clusters), np.full(len(X), -np.inf))
        outliers = support < -self.background_cost
        if self.box is not None:
            inside = ((self.box[0] <= X) & (self.box[1] >= X)).all(axis=1)
            np.logaddexp(log_density, -self.background_cost, out=log_density, where=inside)
        return Verdict(labels, by_cluster.T, log_density, outliers)


def _costs(neurons: tuple[Neuron, ...], X: Floats) -> Floats:
    X = np.asfortranarray(X)
    return np.array([order.checked_cost(X, tensor) for order, tensor in neurons])
