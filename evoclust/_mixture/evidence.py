"""The rows that a mixture learns from, and what it may assume about them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from evoclust._arrays import Bools, Floats, Ints
from evoclust._mixture.genes import Family
from evoclust.neurons import NeuronOrder, Prior
from evoclust.neurons._levels import Levels

#: Fewer rows than this that all but coincide are repeats of one; this many equal ones, a pile.
GROUP = 5

#: The background's box is wider than the rows by this log factor for each column but the
#: first, up to a limit. In a plane, real noise then still costs less there than in a neuron,
#: while an evenly filled cluster does not; in many dimensions it takes only far outliers.
_WIDENING, _MOST_WIDENING = 0.088, 0.5

#: Standardised rows with less variance than this along a direction are flat in it.
_FLAT = 1e-4

#: A value is wild if it lies this many times the span of the middle 98% beyond that span.
_WILD = 3.0


@dataclass(frozen=True, eq=False)
class Evidence:
    """Distinct rows, and what a mixture may assume about them.

    Attributes
    ----------
    X : ndarray of shape (n, d)
        Normalised rows, in Fortran order.
    weights : ndarray of shape (n,)
    copies : ndarray of shape (n,)
        How many independent rows each stands for: 1, but for repeats in discrete columns.
    source : ndarray of shape (n,)
        The row of the problem that each row came from.
    floor, units : ndarray of shape (d,)
        As in `Prior`.
    is_pile : ndarray of bool, of shape (n,)
        Which rows are point masses: repeated far more often than the others.
    repeats : int
        How many times each sample was measured. That many rows count as one.
    levels : Levels or None
        Those of the categories in `X`. The `floor`, `units` and `prior` are of the other columns.
    """

    X: Floats
    weights: Floats
    copies: Floats
    source: Ints
    floor: Floats
    units: Floats
    is_pile: Bools
    repeats: int
    levels: Levels | None = field(default=None, kw_only=True)

    @property
    def numbers(self) -> Evidence:
        """The same rows without their categories."""
        return self if self.levels is None else self._numbers

    @cached_property
    def _numbers(self) -> Evidence:
        assert self.levels is not None
        known = self.weights, self.copies, self.source, self.floor, self.units, self.is_pile
        return Evidence(self.X.T[self.levels.numbers].T, *known, self.repeats)

    @cached_property
    def multiplicity(self) -> Floats:
        """Independent rows for each unit of weight."""
        return self.copies / self.weights

    @cached_property
    def fewest_rows(self) -> float:
        """A neuron on fewer rows is on repeats, or on a fluke, unless the table is tiny."""
        return min(GROUP - 0.5, float(self.copies.sum()) / 10)

    @cached_property
    def n_rows(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def prior(self) -> Prior:
        """The prior before any cluster is known."""
        return Prior(self.floor, np.eye(len(self.floor)), self.units, self.n_rows)

    @cached_property
    def box(self) -> Floats:
        """The corners of the background."""
        if self.levels is not None:
            box = self.levels.box.copy()
            box[:, self.levels.numbers] = self.numbers.box
            return box
        tame = tame_cells(self.X)
        low = self.X.min(axis=0, where=tame, initial=np.inf)
        high = self.X.max(axis=0, where=tame, initial=-np.inf)
        widening = np.exp(min(_WIDENING * max(len(low) - 1, 1), _MOST_WIDENING))
        margin = (widening - 1) / 2 * (high - low) + 2 * np.sqrt(self.floor)
        return np.array([low - margin, high + margin])

    @cached_property
    def log_volume(self) -> float:
        return float(np.log(self.box[1] - self.box[0]).sum())

    @cached_property
    def damping(self) -> Floats | None:
        """1 for each row, but next to 0 for a wild one, which must stretch no new neuron.

        None if no row is wild.
        """
        beyond = 2 * (np.abs(self.X - self.box.mean(axis=0)) / (self.box[1] - self.box[0])).max(
            axis=1
        )
        return np.clip(beyond, 1, 1e50) ** -4 if beyond.max() > 1 else None

    @cached_property
    def damped_weights(self) -> Floats:
        return self.weights if self.damping is None else self.weights * self.damping

    @cached_property
    def span(self) -> Floats:
        """The projection (d, d) onto the directions in which the rows vary at all.

        Where a column is a sum or a copy of others, no neuron should pay for being flat.
        """
        n, d = self.X.shape
        if n <= 2 * d:  # so few rows are flat by chance
            return np.eye(d)
        covariance = np.atleast_2d(np.cov(self.X.T, aweights=self.damped_weights, ddof=0))
        scales = np.sqrt(np.diag(covariance) + self.floor)
        variances, axes = np.linalg.eigh(covariance / scales / scales[:, None])
        free = axes[:, variances > _FLAT]
        return scales[:, None] * (free @ free.T) / scales

    def family(self, orders: Iterable[NeuronOrder], prior: Prior) -> Family:
        """That of these orders on these rows. One that keeps no tensors is used again."""
        distinct = {id(order): order for order in orders}
        if (family := self._families.get(key := tuple(distinct))) is None:
            family = Family(distinct.values(), self.X.shape[1], prior)
            if family.is_compiled:
                self._families[key] = family
        return family

    def __getstate__(self) -> dict[str, object]:
        # A family holds addresses, which mean nothing in another process.
        return {name: value for name, value in vars(self).items() if name != "_families"}

    @cached_property
    def _families(self) -> dict[tuple[int, ...], Family]:
        return {}

    @cached_property
    def for_common_shape(self) -> tuple[Floats, Floats]:
        """The numbers (d, n) about the middle of their box, and their `span`."""
        if not len(self.floor):
            return np.empty((0, 0)), np.empty((0, 0))
        numbers = self.numbers
        return np.ascontiguousarray((numbers.X - numbers.box.mean(axis=0)).T), numbers.span


def tame_cells(X: Floats) -> Bools:
    """Which cells are not wildly far from the rest of their column."""
    ordered = np.sort(X, axis=0)
    trim = min(1 + len(X) // 100, (len(X) - 1) // 4)
    low, high = ordered[trim], ordered[-1 - trim]
    reach = np.where(high > low, _WILD * (high - low), np.inf)
    return (low - reach <= X) & (high + reach >= X)
