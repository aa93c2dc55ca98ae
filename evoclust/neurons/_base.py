"""The contract of a neuron order."""

from dataclasses import dataclass
from functools import cached_property
from math import log
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from evoclust._arrays import Floats
from evoclust._component import Component
from evoclust.distances import Distance


@dataclass(frozen=True)
class Prior:
    """What a mixture component may assume beyond its own rows.

    Parameters
    ----------
    floor : ndarray of shape (d,)
        Variance to add to each column, so that no component collapses onto tied values.
    shape : ndarray of shape (d, d)
        The covariance that clusters have in common, scaled to determinant 1.
    units : ndarray of shape (d,)
        The user's units per normalised unit. A circle to the user is round in ``X * units``.
    n_rows : float
        The number of rows that the whole model describes.
    shape_price : float, default=0.0
        Nats by which `shape` flatters the rows that it was estimated from.

    Examples
    --------
    >>> prior = ec.Prior(np.full(2, 1e-6), np.eye(2), np.ones(2), n_rows=100)
    >>> round(prior.parameter_price, 2)
    2.3
    """

    floor: Floats
    shape: Floats
    units: Floats
    n_rows: float
    shape_price: float = 0.0

    @classmethod
    def plain(cls, X: Floats) -> Self:
        """A prior that only keeps variances positive.

        Parameters
        ----------
        X : ndarray of shape (n, d)
            The rows.

        Returns
        -------
        Prior
            With a floor of a millionth of each column's variance.

        Examples
        --------
        >>> ec.Prior.plain(np.array([[0.0], [2.0]])).floor
        array([1.e-06])
        """
        variance = X.var(axis=0)
        floor = 1e-6 * np.where(variance > 0, variance, variance.max() or 1.0)
        return cls(floor, np.eye(X.shape[1]), np.ones(X.shape[1]), float(len(X)))

    @cached_property
    def packed(self) -> Floats:
        """As kernels take it: see `evoclust.neurons._kernels.unpack_prior`."""
        head = [len(self.floor), self.parameter_price, self.n_rows, self.shape_price]
        return np.concatenate([head, self.floor, self.units, self.shape.ravel()], dtype=np.float64)

    @cached_property
    def parameter_price(self) -> float:
        """Nats that it takes to state one parameter."""
        return log(max(self.n_rows, 2.0)) / 2


class NeuronOrder(Component):
    """The base class of a family of mixture components, which are called neurons.

    One member of the family is a *tensor*: a float array in a layout of your choosing, which is
    never changed in place. Rows are normalised and finite. A subclass defines `gather` and
    `update` (together the M step of EM), `cost`, `moments` and `n_parameters`; all else is
    optional. The engine knows the built-in orders through these members alone.

    Attributes
    ----------
    shape : str
        The shape in a word, for `EvoClust.summary`; by default "custom".
    bends : bool
        Whether a component can bend or have a hole; by default not. Such orders arise by
        mutation, and are not recruited for rare clusters.
    uses_common_shape : bool
        Whether `update` reads ``prior.shape``, which a mixture then pays for; by default not.

    Examples
    --------
    >>> class Unit(ec.NeuronOrder):
    ...     def gather(self, X, weights, tensor):
    ...         return np.append(weights @ X, weights.sum())
    ...     def update(self, statistics, tensor, prior):
    ...         return statistics[:-1] / statistics[-1] if statistics[-1] > 0 else None
    ...     def cost(self, X, tensor):
    ...         return ((X - tensor) ** 2 + np.log(2 * np.pi)).sum(axis=1) / 2
    ...     def moments(self, tensor):
    ...         return tensor, np.eye(len(tensor))
    ...     def n_parameters(self, d):
    ...         return d
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(random_state=42)
    >>> ec.EvoClust(orders=[Unit()], normaliser="none", random_state=0).fit(X).n_clusters_
    3
    """

    #: The shape in a word, for summaries.
    shape: ClassVar[str] = "custom"
    #: Whether a neuron can bend or have a hole. Those that cannot are born first.
    bends: ClassVar[bool] = False
    #: Whether `update` reads ``prior.shape``, which a mixture must then pay for.
    uses_common_shape: ClassVar[bool] = False

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        # A parent's closed form for marginals would bypass a new cost.
        if "cost" in vars(cls) and "degrees_of_freedom" not in vars(cls):
            cls.degrees_of_freedom = NeuronOrder.degrees_of_freedom  # type: ignore[method-assign]

    @property
    def label(self) -> int | str:
        """What `EvoClust.orders_` shows for a neuron of this order."""
        return type(self).__name__.lower()

    @property
    def is_density(self) -> bool:
        """Whether ``exp(-cost)`` integrates to 1. If not, scores come from `moments`."""
        return True

    @property
    def can_evolve(self) -> bool:
        """Whether `cost` is near enough to a density to compete with other orders."""
        return self.is_density

    @property
    def is_diagonal(self) -> bool:
        """Whether columns never covary in a neuron, so that nothing needs its (d, d) `moments`."""
        return False

    @property
    def fewest_rows(self) -> float:
        """A neuron that claims fewer rows only memorises them, and is idle."""
        return 2.5

    def gather(self, X: Floats, weights: Floats, tensor: Floats | None) -> Floats:
        """Sum the sufficient statistics of some rows.

        Parameters
        ----------
        X : ndarray of shape (n, d)
            The rows.
        weights : ndarray of shape (n,)
            The weight of each in the component.
        tensor : ndarray or None
            The component so far; None at first.

        Returns
        -------
        ndarray
            Weighted sums, which add up over chunks of rows.

        Examples
        --------
        >>> X = np.array([[0.0, 0.0], [0.0, 2.0], [2.0, 0.0], [2.0, 2.0]])
        >>> first, rest = (ec.Ball().gather(part, np.ones(2), None) for part in (X[:2], X[2:]))
        >>> np.allclose(first + rest, ec.Ball().gather(X, np.ones(4), None))
        True
        """
        raise NotImplementedError(f"{type(self).__name__} must define gather")

    def update(self, statistics: Floats, tensor: Floats | None, prior: Prior) -> Floats | None:
        """Fit a component to summed statistics.

        Parameters
        ----------
        statistics : ndarray
            The sum of what `gather` gave.
        tensor : ndarray or None
            The one that `gather` was given.
        prior : Prior
            Add its ``floor`` to variances, so that tied rows cannot collapse the component.

        Returns
        -------
        ndarray or None
            The new tensor, or None if no member of the family suits the rows.

        Examples
        --------
        >>> X = np.array([[0.0, 0.0], [0.0, 2.0], [2.0, 0.0], [2.0, 2.0]])
        >>> ball = ec.Ball()
        >>> ball.centre(ball.update(ball.gather(X, np.ones(4), None), None, ec.Prior.plain(X)))
        array([1., 1.])
        """
        raise NotImplementedError(f"{type(self).__name__} must define update")

    def cost(self, X: Floats, tensor: Floats) -> Floats:
        """Minus the log density of each row.

        Parameters
        ----------
        X : ndarray of shape (n, d)
            The rows.
        tensor : ndarray
            The component.

        Returns
        -------
        ndarray of shape (n,)
            With the normalising constant, so that orders compete fairly.

        Examples
        --------
        >>> X = np.array([[0.0, 0.0], [0.0, 2.0], [2.0, 0.0], [2.0, 2.0]])
        >>> tensor = ec.Ball().start(X, np.ones(4), ec.Prior.plain(X))
        >>> near, far = ec.Ball().cost(np.array([[1.0, 1.0], [9.0, 9.0]]), tensor)
        >>> print(near < far)
        True
        """
        raise NotImplementedError(f"{type(self).__name__} must define cost")

    def moments(self, tensor: Floats) -> tuple[Floats, Floats]:
        """The mean and covariance of a component.

        Parameters
        ----------
        tensor : ndarray
            The component.

        Returns
        -------
        centre : ndarray of shape (d,)
            Its mean.
        covariance : ndarray of shape (d, d)
            Its covariance.

        Examples
        --------
        >>> X = np.array([[0.0, 0.0], [0.0, 2.0], [2.0, 0.0], [2.0, 2.0]])
        >>> tensor = ec.Ball().start(X, np.ones(4), ec.Prior.plain(X))
        >>> centre, covariance = ec.Ball().moments(tensor)
        >>> centre, covariance.shape
        (array([1., 1.]), (2, 2))
        """
        raise NotImplementedError(f"{type(self).__name__} must define moments")

    def n_parameters(self, d: int) -> int:
        """Count the free parameters of a component.

        Parameters
        ----------
        d : int
            The number of columns.

        Returns
        -------
        int
            The count that fitness charges for.

        Examples
        --------
        >>> ec.Ball().n_parameters(3), ec.Ellipsoid().n_parameters(3)
        (4, 9)
        """
        raise NotImplementedError(f"{type(self).__name__} must define n_parameters")

    def centre(self, tensor: Floats) -> Floats:
        """The first of the `moments`, for an order that has a shorter way to it.

        Parameters
        ----------
        tensor : ndarray
            The component.

        Returns
        -------
        ndarray of shape (d,)
            Its mean.

        Examples
        --------
        >>> X = np.array([[0.0, 0.0], [0.0, 2.0], [2.0, 0.0], [2.0, 2.0]])
        >>> tensor = ec.Ball().start(X, np.ones(4), ec.Prior.plain(X))
        >>> ec.Ball().centre(tensor)
        array([1., 1.])
        """
        return self.moments(tensor)[0]

    def deviations(self, tensor: Floats) -> Floats:
        """The standard deviation in each column.

        Parameters
        ----------
        tensor : ndarray
            The component.

        Returns
        -------
        ndarray of shape (d,)
            By default from `moments`.

        Examples
        --------
        >>> X = np.array([[0.0, 0.0], [0.0, 2.0], [2.0, 0.0], [2.0, 2.0]])
        >>> tensor = ec.Ball().start(X, np.ones(4), ec.Prior.plain(X))
        >>> ec.Ball().deviations(tensor).round()
        array([1., 1.])
        """
        return np.sqrt(np.diag(self.moments(tensor)[1]))

    def degrees_of_freedom(self, tensor: Floats) -> float | None:
        """Those of the Student-t that the component is, if it is one.

        Parameters
        ----------
        tensor : ndarray
            The component.

        Returns
        -------
        float or None
            With None, the default, rows with missing cells are scored from `moments` alone.

        Examples
        --------
        >>> X = np.array([[0.0, 0.0], [0.0, 2.0], [2.0, 0.0], [2.0, 2.0]])
        >>> tensor = ec.Ball().start(X, np.ones(4), ec.Prior.plain(X))
        >>> ec.Ball().degrees_of_freedom(tensor)
        10.0
        """
        return None

    def checked_cost(self, X: Floats, tensor: Floats) -> Floats:
        """Call `cost`, and raise an error that names the order if its result is unusable.

        Parameters
        ----------
        X, tensor
            As for `cost`.

        Returns
        -------
        ndarray of shape (n,)
            With no NaN or minus infinity.

        Examples
        --------
        >>> X = np.array([[0.0, 0.0], [0.0, 2.0], [2.0, 0.0], [2.0, 2.0]])
        >>> tensor = ec.Ball().start(X, np.ones(4), ec.Prior.plain(X))
        >>> ec.Ball().checked_cost(X, tensor).shape
        (4,)
        """
        cost = np.asarray(self.cost(X, tensor), dtype=np.float64)
        if cost.shape != (len(X),):
            raise ValueError(
                f"{type(self).__name__}.cost returned shape {cost.shape}, not ({len(X)},)"
            )
        if not (cost > -np.inf).all():
            raise ValueError(f"{type(self).__name__}.cost returned NaN or minus infinity")
        return cost

    def start(self, X: Floats, weights: Floats, prior: Prior) -> Floats | None:
        """Fit a first component to rows that are in memory. Define it if sums are not enough.

        Parameters
        ----------
        X : ndarray of shape (n, d)
            The rows.
        weights : ndarray of shape (n,)
            The weight of each in the component.
        prior : Prior
            What the component may assume beyond its rows.

        Returns
        -------
        ndarray or None
            As from `update`.

        Examples
        --------
        >>> X = np.array([[0.0, 0.0], [0.0, 2.0], [2.0, 0.0], [2.0, 2.0]])
        >>> tensor = ec.Ball().start(X, np.ones(4), ec.Prior.plain(X))
        >>> ec.Ball().centre(tensor)
        array([1., 1.])
        """
        return self.update(self.gather(X, weights, None), None, prior)

    def price(self, tensor: Floats, prior: Prior) -> float:
        """Nats that it takes to state a component: its penalty in the fitness.

        Parameters
        ----------
        tensor : ndarray
            The component.
        prior : Prior
            What the component may assume beyond its rows.

        Returns
        -------
        float
            By default half the log of the number of rows for each parameter, as in BIC.

        Examples
        --------
        >>> X = np.array([[0.0, 0.0], [0.0, 2.0], [2.0, 0.0], [2.0, 2.0]])
        >>> tensor = ec.Ball().start(X, np.ones(4), ec.Prior.plain(X))
        >>> print(ec.Ball().price(tensor, ec.Prior.plain(X)) > 0)
        True
        """
        return self.n_parameters(len(prior.floor)) * prior.parameter_price

    def sample(self, tensor: Floats, n: int, rng: np.random.Generator) -> Floats:
        """Draw rows from a component; by default from the Gaussian with its moments.

        Parameters
        ----------
        tensor : ndarray
            The component.
        n : int
            How many.
        rng : numpy.random.Generator
            The only source of randomness.

        Returns
        -------
        ndarray of shape (n, d)
            Normalised rows.

        Examples
        --------
        >>> X = np.array([[0.0, 0.0], [0.0, 2.0], [2.0, 0.0], [2.0, 2.0]])
        >>> tensor = ec.Ball().start(X, np.ones(4), ec.Prior.plain(X))
        >>> ec.Ball().sample(tensor, 5, np.random.default_rng(0)).shape
        (5, 2)
        """
        return rng.multivariate_normal(*self.moments(tensor), size=n, method="eigh")

    def with_distance(self, distance: Distance) -> Self:
        """This order as it is under the estimator's distance.

        Parameters
        ----------
        distance : Distance
            The estimator's.

        Returns
        -------
        NeuronOrder
            By default itself.

        Examples
        --------
        >>> ec.Ball().with_distance(ec.Cosine())
        Ball(distance=Cosine())
        """
        return self

    def on_sphere(self) -> Self:
        """This order as it is on rows of length 1, where an angular distance has done its work.

        Returns
        -------
        NeuronOrder
            By default itself.

        Examples
        --------
        >>> ec.Ball(ec.Cosine()).on_sphere()
        Ball()
        """
        return self

    def tensor_size(self, d: int) -> int | None:
        """Count the floats in a tensor, to check a saved model by. Define it if `cost` is compiled.

        Parameters
        ----------
        d : int
            The number of columns.

        Returns
        -------
        int or None
            None, the default, if the size is not fixed.

        Examples
        --------
        >>> ec.Ball().tensor_size(2)
        7
        """
        return None

    def n_floats(self, d: int) -> int:
        """The size of the largest array that one neuron needs, to refuse what cannot fit.

        Parameters
        ----------
        d : int
            The number of columns.

        Returns
        -------
        int
            By default d squared, or the number of parameters if that is more.

        Examples
        --------
        >>> ec.Ball().n_floats(1000) < ec.Ellipsoid().n_floats(1000)
        True
        """
        return max(self.n_parameters(d), d * d)


class Neuron(NamedTuple):
    """One mixture component.

    Parameters
    ----------
    order : NeuronOrder
        Its family.
    tensor : ndarray
        Its parameters, in the order's layout.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(random_state=42)
    >>> model = ec.EvoClust(random_state=0).fit(X)
    >>> order, tensor = model.solution_.neurons[0]
    >>> order.centre(tensor).shape
    (2,)
    """

    order: NeuronOrder
    tensor: Floats
