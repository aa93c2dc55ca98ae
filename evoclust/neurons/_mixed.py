"""A neuron over numbers and categories together."""

from functools import cached_property
from typing import Any

import numpy as np

from evoclust._arrays import Floats
from evoclust.neurons._base import Neuron, NeuronOrder, Prior
from evoclust.neurons._levels import Levels


class Mixed(NeuronOrder):
    """Another order's density of the numbers, times a distribution for each category.

    Evolution makes these on a table that has categories. A tensor is the inner one, its shape,
    each level's cost, and their price. The `Prior` is that of the numbers alone.

    Parameters
    ----------
    inner : NeuronOrder, optional
        None if there are no numbers.
    levels : Levels
    """

    inner: NeuronOrder | None = None
    levels: Levels | None = None
    _layout = None

    @classmethod
    def each(cls, orders: tuple[NeuronOrder, ...], levels: Levels | None) -> tuple[Any, ...]:
        """The orders as they are on a table that has these levels."""
        if levels is None:
            return orders
        return tuple(cls(order, levels) for order in (orders if len(levels.numbers) else [None]))

    @property
    def shape(self) -> str:  # type: ignore[override]
        return self.inner.shape if self.inner else "class"

    @property
    def bends(self) -> bool:  # type: ignore[override]
        return bool(self.inner and self.inner.bends)

    @property
    def uses_common_shape(self) -> bool:  # type: ignore[override]
        return bool(self.inner and self.inner.uses_common_shape)

    @property
    def label(self) -> int | str:
        return self.inner.label if self.inner else "class"

    @property
    def is_density(self) -> bool:
        return self.inner is None or self.inner.is_density

    @property
    def can_evolve(self) -> bool:
        return self.inner is None or self.inner.can_evolve

    @property
    def fewest_rows(self) -> float:
        return self.inner.fewest_rows if self.inner else super().fewest_rows

    def check(self) -> None:
        if not isinstance(self.levels, Levels):
            raise ValueError("Mixed: levels must be those of a table")
        if (self.inner is None) != (len(self.levels.numbers) == 0):
            raise ValueError("Mixed: inner must be an order if, and only if, there are numbers")
        self.levels.check()

    def n_parameters(self, d: int) -> int:
        numbers = self.inner.n_parameters(len(self._levels.numbers)) if self.inner else 0
        return numbers + len(self._levels.places) - len(self._levels.starts) + 1

    def of_numbers(self, tensor: Floats) -> Neuron:
        """The inner neuron."""
        assert self.inner is not None
        end = self._tail - 1 - int(tensor[self._tail - 1])
        shape = tensor[end : self._tail - 1]
        inner = tensor[:end]
        return Neuron(self.inner, inner.reshape(shape.astype(int)) if len(shape) else inner)

    def around(self, inner: Neuron) -> Neuron:
        """The neuron with these numbers, and with the levels of the whole table."""
        tensor = self._packed(inner.tensor, np.zeros(len(self._levels.places)))
        assert tensor is not None
        return Neuron(Mixed(inner.order, self.levels), tensor)

    def level_costs(self, tensor: Floats) -> Floats:
        """Minus the log chance of each level."""
        return tensor[self._tail : -1]

    def numbers(self, X: Floats) -> Floats:
        """The columns of the inner neuron, in Fortran order."""
        return X.T[self._levels.numbers].T

    def cost_of_levels(self, X: Floats, tensor: Floats) -> Floats:
        """What the categories add to each row's cost; a missing one adds nothing."""
        return self._levels.cost(X, self.level_costs(tensor))

    def cost(self, X: Floats, tensor: Floats) -> Floats:
        cost = self.cost_of_levels(X, tensor)
        if self.inner:
            cost += self.inner.cost(self.numbers(X), self.of_numbers(tensor).tensor)
        return cost

    def gather(self, X: Floats, weights: Floats, tensor: Floats | None) -> Floats:
        counts = self._levels.counts(X, weights)
        if self.inner is None:
            return counts
        inner = None if tensor is None else self.of_numbers(tensor).tensor
        sums = np.asarray(self.inner.gather(self.numbers(X), weights, inner))
        return np.concatenate([counts, sums.ravel()])

    def update(self, statistics: Floats, tensor: Floats | None, prior: Prior) -> Floats | None:
        counts, sums = statistics[: -self._tail - 1], statistics[-self._tail - 1 :]
        if self.inner is None:
            return self._packed(np.empty(0), counts)
        inner = None if tensor is None else self.of_numbers(tensor).tensor
        if self._layout is None:  # an order's statistics have one shape, whatever the rows
            row = np.zeros((1, len(self._levels.numbers)))
            self._layout = np.shape(self.inner.gather(row, np.ones(1), inner))
        sums = sums.reshape(self._layout) if len(self._layout) > 1 else sums
        return self._packed(self.inner.update(sums, inner, prior), counts)

    def start(self, X: Floats, weights: Floats, prior: Prior) -> Floats | None:
        inner = self.inner.start(self.numbers(X), weights, prior) if self.inner else np.empty(0)
        return self._packed(inner, self._levels.counts(X, weights))

    def price(self, tensor: Floats, prior: Prior) -> float:
        if self.inner is None:
            return tensor[-1] + prior.parameter_price  # for its share
        return tensor[-1] + self.inner.price(self.of_numbers(tensor).tensor, prior)

    def chances(self, tensor: Floats) -> Floats:
        """Of each level."""
        return np.exp(-self.level_costs(tensor))

    def centre(self, tensor: Floats) -> Floats:
        centre = self._levels.moments(self.chances(tensor))[0]
        if self.inner:
            centre[self._levels.numbers] = self.inner.centre(self.of_numbers(tensor).tensor)
        return centre

    def deviations(self, tensor: Floats) -> Floats:
        deviations = np.sqrt(self._levels.moments(self.chances(tensor))[1])
        if self.inner:
            deviations[self._levels.numbers] = self.inner.deviations(self.of_numbers(tensor).tensor)
        return deviations

    def moments(self, tensor: Floats) -> tuple[Floats, Floats]:
        """But for the covariances between the levels of a category."""
        covariance, numbers = np.diag(self.deviations(tensor) ** 2), self._levels.numbers
        if self.inner:
            inner = self.of_numbers(tensor).tensor
            covariance[np.ix_(numbers, numbers)] = self.inner.moments(inner)[1]
        return self.centre(tensor), covariance

    def sample(self, tensor: Floats, n: int, rng: np.random.Generator) -> Floats:
        Z = self._levels.sample(self.chances(tensor), n, rng)
        if self.inner:
            Z[:, self._levels.numbers] = self.inner.sample(self.of_numbers(tensor).tensor, n, rng)
        return Z

    @property
    def _levels(self) -> Levels:
        assert self.levels is not None
        return self.levels

    @cached_property
    def _tail(self) -> int:
        """Where the levels' costs begin, from the end of a tensor."""
        return -len(self._levels.places) - 1

    def _packed(self, inner: Floats | None, counts: Floats) -> Floats | None:
        if inner is None:
            return None
        (costs, price), shape = self._levels.fit(counts), inner.shape * (inner.ndim > 1)
        return np.concatenate([inner.ravel(), [*shape, len(shape)], costs, [price]])
