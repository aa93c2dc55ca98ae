"""What every strategy returns: neurons that cost rows, and the cluster of each."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from evoclust._arrays import Bools, Floats, Ints
from evoclust._mixture.condensing import condense, spread
from evoclust._mixture.genes import Gene
from evoclust._mixture.scoring import Pools, score
from evoclust.distances import Distance
from evoclust.neurons import Ball, Ellipsoid, Neuron, Prior


class Verdict(NamedTuple):
    """All that a solution says about n rows."""

    labels: Ints
    probabilities: Floats
    log_density: Floats
    outliers: Bools


@dataclass(frozen=True, eq=False)
class Solution:
    """What a strategy returns: a mixture of K components (neurons), and the cluster of each.

    It is in normalised space. `from_labels` and `from_prototypes` are the short ways to make one.

    Parameters
    ----------
    neurons : tuple of Neuron
        The components.
    weights : ndarray of shape (K,)
        Each one's positive share of the rows. With `background` they sum to 1.
    clusters : ndarray of shape (K,)
        Each one's cluster, from 0 with no gaps. Those of one cluster are *linked*.
    rule : {"density", "cost", "nearest"}, default="density"
        A row joins the cluster of highest summed density, that of the component of lowest cost,
        or that of the nearest centre.
    distance : Distance, optional
        For the rule "nearest".
    background : float, default=0.0
        The share of rows that are noise, spread evenly over `box`.
    box : ndarray of shape (2, d), optional
        The lower and upper corner of the background.
    fitness : float, optional
        The strategy's own objective; lower is better.
    extras : mapping of str to ndarray, optional
        Whatever else the strategy learned, such as a graph or a grid. It is saved with the model,
        and also read as attributes.
    history : tuple of dict, optional
        A row of numbers for each generation or step.
    alternatives, hall_of_fame : tuple of Solution, optional
        Good answers with another number of clusters, and the fittest individuals.
    prior : Prior, optional
        What the components were fitted under, and are fitted under again when they are refined.
    fences : ndarray of shape (n_clusters,), optional
        Without a background, how remote a row of each cluster must be to be an outlier. The
        estimator sets them.
    replicates : tuple of Solution, optional
        The answers of independent searches. Three or more give `EvoClust.stability_` with no
        reruns. They are not saved.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(random_state=42)
    >>> model = ec.EvoClust(random_state=0).fit(X)
    >>> model.solution_.n_clusters, model.solution_.rule
    (3, 'density')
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
    alternatives: tuple[Solution, ...] = ()
    hall_of_fame: tuple[Solution, ...] = ()
    prior: Prior | None = None
    fences: Floats | None = None
    replicates: tuple[Solution, ...] = ()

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
        """Make the solution in which a row joins its nearest centre.

        Parameters
        ----------
        centres : ndarray of shape (K, d)
            In normalised space.
        distance : Distance
            What "nearest" means.
        counts : ndarray of shape (K,)
            The weight of the rows that each centre wins.
        spread : float
            The root mean square distance of rows from their nearest centre.
        clusters : ndarray of shape (K,), optional
            Each centre's cluster. By default each is its own.
        **fields
            Other arguments of `Solution`, such as ``fitness`` and ``extras``.

        Returns
        -------
        Solution
            With a `Ball` at each centre.

        Examples
        --------
        >>> centres = np.array([[0.0], [10.0]])
        >>> solution = ec.Solution.from_prototypes(centres, ec.Minkowski(), np.ones(2), spread=1.0)
        >>> solution.n_clusters, solution.rule
        (2, 'nearest')
        """
        ball = Ball(distance)
        neurons = tuple(Neuron(ball, tensor) for tensor in _balls(ball, centres, spread))
        shares = np.maximum(counts / np.sum(counts), 1e-12)
        clusters = np.arange(len(centres)) if clusters is None else np.asarray(clusters, np.int64)
        return cls(neurons, shares / shares.sum(), clusters, "nearest", distance, **fields)

    @classmethod
    def from_labels(cls, problem: Any, labels: Any, **fields: Any) -> Self:
        """Make the solution that gives the rows of a problem exactly these labels.

        A new row joins the nearest of a few prototypes of each cluster: some means, and the
        training rows that those would mislabel, which a saved model therefore holds.

        Parameters
        ----------
        problem : Problem
            The rows.
        labels : array of shape (n,)
            Whole numbers. A row with a negative one is noise: it has no say, and is labelled as a
            new row would be.
        **fields
            Other arguments of `Solution`.

        Returns
        -------
        Solution
            It predicts those labels, renumbered from 0, but for equal rows that they part.

        Examples
        --------
        >>> X = np.array([[0.0], [1.0], [2.0], [3.0]])
        >>> problem = ec.Problem(X, np.ones(4), np.random.default_rng(0))
        >>> ec.Solution.from_labels(problem, [5, 7, 7, 5]).assign(X)
        array([0, 1, 1, 0])
        """
        X, weights, labels = problem.X, problem.weights, np.asarray(labels)
        if labels.shape != (len(X),) or labels.dtype.kind not in "iub":
            raise ValueError(
                f"from_labels needs a whole number for each of {len(X)} rows, "
                f"not {labels.dtype} of shape {labels.shape}"
            )
        rows = np.flatnonzero(labels >= 0) if labels.max() >= 0 else np.arange(len(X))
        labels = np.unique(labels[rows].clip(min=0), return_inverse=True)[1]
        X, weights, observed = X[rows], weights[rows], problem.as_observed()[rows]

        def solution(centres: Floats, clusters: Ints) -> Any:
            cells, gaps = problem.distance.nearest(X, centres)
            counts = np.bincount(cells, weights, len(centres)).astype(np.float64)
            # A prototype that is a row says nothing of how far rows lie from one.
            radius = spread(gaps, weights * (gaps > 0) + 1e-300)
            return cls.from_prototypes(
                centres, problem.distance, counts, radius, clusters, **fields
            )

        centres, clusters = condense(X, weights, labels, problem.distance, problem.rng)
        found = solution(centres, clusters)
        added = np.zeros(len(X), dtype=bool)
        # Rows with missing cells are labelled on those that they have.
        while (wrong := found.assign(observed) != labels)[~added].any():
            added |= wrong
            found = solution(np.vstack([centres, X[added]]), np.r_[clusters, labels[added]])
        places = rows if problem.rows is None else problem.rows[rows]
        return found.pinning(places[wrong], labels[wrong]) if wrong.any() else found

    def pinning(self, rows: Ints, labels: Ints) -> Self:
        """This solution with the clusters of some rows of the user's table, in rising order, fixed.

        A pin names a neuron, so that it holds however the clusters are renumbered.
        """
        neurons = np.unique(self.clusters, return_index=True)[1][labels]
        return replace(self, extras={**self.extras, "pins": np.array([rows, neurons])})

    def pinned(self, labels: Ints, start: int) -> Ints:
        """The labels of consecutive rows of the user's table, from row `start`, with its pins."""
        if "pins" in self.extras:
            rows, neurons = self.extras["pins"]
            own = slice(*np.searchsorted(rows, [start, start + len(labels)]))
            labels[rows[own] - start] = self.clusters[neurons[own]]
        return labels

    def _with(self, **changes: Any) -> Self:
        """`replace`, for all but the neurons, whose centres need not be worked out again."""
        changed = replace(self, **changes)
        if "centres" in vars(self):
            vars(changed)["centres"] = self.centres
        return changed

    def __getattr__(self, name: str) -> np.ndarray:
        try:
            return self.__dict__["extras"][name]
        except KeyError:
            raise AttributeError(f"this solution has no {name!r}") from None

    @cached_property
    def n_clusters(self) -> int:
        """The number of clusters."""
        return int(self.clusters.max()) + 1

    @cached_property
    def centres(self) -> Floats:
        """The centre of each neuron, of shape (K, d)."""
        return np.array([order.centre(tensor) for order, tensor in self.neurons])

    @cached_property
    def genes(self) -> tuple[Gene, ...]:
        """Each neuron with its weight, as learning takes them."""
        return tuple(Gene(*n, w) for n, w in zip(self.neurons, self.weights.tolist(), strict=True))

    @cached_property
    def members(self) -> dict[int, Ints]:
        """The neurons of each cluster, with the clusters in the order of their first neurons."""
        members: dict[int, list[int]] = {}
        for neuron, cluster in enumerate(self.clusters.tolist()):
            members.setdefault(cluster, []).append(neuron)
        return {cluster: np.array(own) for cluster, own in members.items()}

    @cached_property
    def _pools(self) -> Pools:
        """The `members` as scoring takes them."""
        firsts = np.array([own[0] for own in self.members.values()])
        linked = [(place, own) for place, own in enumerate(self.members.values()) if len(own) > 1]
        return Pools(self.clusters[firsts], firsts, np.log(self.weights[firsts, None]), linked)

    @cached_property
    def is_density(self) -> bool:
        """Whether every neuron's cost is minus a log density."""
        return all(neuron.order.is_density for neuron in self.neurons)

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

    @cached_property
    def background_cost(self) -> float:
        """Minus the log of the background's share times its density."""
        if self.box is None or self.background <= 0:
            return np.inf
        return float(np.log(self.box[1] - self.box[0]).sum() - np.log(self.background))

    def costs(self, X: Floats) -> Floats:
        """Each component's `~evoclust.NeuronOrder.cost` of each row.

        Parameters
        ----------
        X : ndarray of shape (n, d)
            Normalised rows, with no missing cell.

        Returns
        -------
        ndarray of shape (K, n)
            Without the components' weights.

        Examples
        --------
        >>> centres = np.array([[0.0], [10.0]])
        >>> solution = ec.Solution.from_prototypes(centres, ec.Minkowski(), np.ones(2), spread=1.0)
        >>> solution.costs(np.zeros((3, 1))).shape
        (2, 3)
        """
        X = np.asfortranarray(X)
        return np.array([order.checked_cost(X, tensor) for order, tensor in self.neurons])

    def cluster_costs(self, X: Floats) -> Floats:
        """How far each row is from each cluster by the solution's rule.

        Parameters
        ----------
        X : ndarray of shape (n, d)
            Normalised rows. NaN is a missing cell.

        Returns
        -------
        ndarray of shape (n, n_clusters)
            The least entry of a row is its cluster: of two that tie, the one that it does not join
            is raised by one part in 10 ** 12.

        Examples
        --------
        >>> centres = np.array([[0.0], [10.0]])
        >>> solution = ec.Solution.from_prototypes(centres, ec.Minkowski(), np.ones(2), spread=1.0)
        >>> solution.cluster_costs(np.array([[3.0]]))
        array([[3., 7.]])
        """
        return score(self, X, "costs")[0]

    def assign(self, X: Floats) -> Ints:
        """Label rows.

        Parameters
        ----------
        X : ndarray of shape (n, d)
            Normalised rows. NaN is a missing cell.

        Returns
        -------
        ndarray of shape (n,)
            The cluster of each; -1 for a row with under half of its cells.

        Examples
        --------
        >>> centres = np.array([[0.0], [10.0]])
        >>> solution = ec.Solution.from_prototypes(centres, ec.Minkowski(), np.ones(2), spread=1.0)
        >>> solution.assign(np.array([[3.0], [8.0], [np.nan]]))
        array([ 0,  1, -1])
        """
        return score(self, X, "labels")[0]

    def judge(self, X: Floats) -> Verdict:
        """Score rows in every way at once.

        Parameters
        ----------
        X : ndarray of shape (n, d)
            Normalised rows. NaN is a missing cell.

        Returns
        -------
        namedtuple
            ``labels``, ``probabilities``, ``log_density`` in normalised space, and ``outliers``.

        Examples
        --------
        >>> centres = np.array([[0.0], [10.0]])
        >>> solution = ec.Solution.from_prototypes(centres, ec.Minkowski(), np.ones(2), spread=1.0)
        >>> solution.judge(np.array([[5.0]])).probabilities
        array([[0.5, 0.5]])
        """
        return Verdict(*score(self, X, *Verdict._fields))


def _balls(ball: Ball, centres: Floats, spread: float) -> Iterable[Floats]:
    """The tensor about each centre. Under a norm they differ in nothing else."""
    if not (ball.is_density and spread > 0 and len(centres)):
        return (ball.about(centre, spread) for centre in centres)
    tensors = np.tile(ball.about(centres[0], spread), (len(centres), 1))
    for tensor, centre in zip(tensors, centres, strict=True):
        ball.centre(tensor)[:] = centre
    return tensors
