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
    """What a neuron may assume beyond its own rows.

    Attributes
    ----------
    floor : ndarray of shape (d,)
        Variance to add to each column, so that no neuron collapses onto tied values.
    shape : ndarray of shape (d, d)
        The covariance that clusters have in common, scaled to determinant 1.
    units : ndarray of shape (d,)
        The user's units per normalised unit. A circle to the user is round in ``X * units``.
    n_rows : float
        The number of rows that the whole model describes.
    shape_price : float
        Nats by which `shape` flatters the rows that it was estimated from.
    """

    floor: Floats
    shape: Floats
    units: Floats
    n_rows: float
    shape_price: float = 0.0

    @classmethod
    def plain(cls, X: Floats) -> Self:
        """A prior that only keeps variances positive."""
        variance = X.var(axis=0)
        floor = 1e-6 * np.where(variance > 0, variance, variance.max() or 1.0)
        return cls(floor, np.eye(X.shape[1]), np.ones(X.shape[1]), float(len(X)))

    @cached_property
    def frames(self) -> tuple[Floats, ...]:
        """Scales of the columns, of product 1, under which a shape may be round."""
        units = self.units / np.exp(np.log(self.units).mean())
        plain = np.ones(len(units))
        return (plain,) if np.allclose(units, 1, atol=0.02) else (plain, units)

    @cached_property
    def parameter_price(self) -> float:
        """Nats that it takes to state one parameter."""
        return log(max(self.n_rows, 2.0)) / 2


class NeuronOrder(Component):
    """A family of densities. One member is a *tensor*: a float array in a layout of its own.

    Fitting has two steps. `gather` returns statistics that add up over chunks of rows, and
    `update` turns their sum into a better tensor. Rows are normalised, finite and of shape
    (n, d). Tensors are never changed in place.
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
        """Weighted statistics of the rows; `tensor` is None when there is no neuron yet."""
        raise NotImplementedError(f"{type(self).__name__} must define gather")

    def update(self, statistics: Floats, tensor: Floats | None, prior: Prior) -> Floats | None:
        """The tensor that suits the summed statistics, or None if no member of the family does."""
        raise NotImplementedError(f"{type(self).__name__} must define update")

    def cost(self, X: Floats, tensor: Floats) -> Floats:
        """Minus the log density of each row, of shape (n,)."""
        raise NotImplementedError(f"{type(self).__name__} must define cost")

    def moments(self, tensor: Floats) -> tuple[Floats, Floats]:
        """The neuron's centre (d,) and covariance (d, d)."""
        raise NotImplementedError(f"{type(self).__name__} must define moments")

    def n_parameters(self, d: int) -> int:
        """The number of free parameters of a neuron in `d` dimensions."""
        raise NotImplementedError(f"{type(self).__name__} must define n_parameters")

    def centre(self, tensor: Floats) -> Floats:
        """The first of the `moments`, for an order that has a shorter way to it."""
        return self.moments(tensor)[0]

    def deviations(self, tensor: Floats) -> Floats:
        """The standard deviation in each column, of shape (d,)."""
        return np.sqrt(np.diag(self.moments(tensor)[1]))

    def degrees_of_freedom(self, tensor: Floats) -> float | None:
        """Those of the Student-t that the neuron is, if it is one; marginals are then exact."""
        return None

    def checked_cost(self, X: Floats, tensor: Floats) -> Floats:
        """`cost`, or an error that names the order if its result is unusable."""
        cost = np.asarray(self.cost(X, tensor), dtype=np.float64)
        if cost.shape != (len(X),):
            raise ValueError(
                f"{type(self).__name__}.cost returned shape {cost.shape}, not ({len(X)},)"
            )
        if not (cost > -np.inf).all():
            raise ValueError(f"{type(self).__name__}.cost returned NaN or minus infinity")
        return cost

    def start(self, X: Floats, weights: Floats, prior: Prior) -> Floats | None:
        """A first tensor for rows that are in memory."""
        return self.update(self.gather(X, weights, None), None, prior)

    def price(self, tensor: Floats, prior: Prior) -> float:
        """Nats that it takes to state the neuron."""
        return self.n_parameters(len(prior.floor)) * prior.parameter_price

    def sample(self, tensor: Floats, n: int, rng: np.random.Generator) -> Floats:
        """Draw `n` rows; by default from the Gaussian with the neuron's moments."""
        return rng.multivariate_normal(*self.moments(tensor), size=n, method="eigh")

    def with_distance(self, distance: Distance) -> Self:
        """This order as it is under the estimator's distance; most orders do not depend on it."""
        return self

    def on_sphere(self) -> Self:
        """This order as it is on rows of length 1, where an angular distance has done its work."""
        return self

    def tensor_size(self, d: int) -> int | None:
        """How many floats a tensor holds, if that is fixed; a saved model is checked by it."""
        return None

    def n_floats(self, d: int) -> int:
        """The size of the largest array that one neuron needs, to refuse what cannot fit."""
        return max(self.n_parameters(d), d * d)


class Neuron(NamedTuple):
    """One density: its order and its tensor."""

    order: NeuronOrder
    tensor: Floats
