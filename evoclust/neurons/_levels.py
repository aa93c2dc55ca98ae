"""The variables that a neuron gives a chance for each level, independently of all else.

A category has its levels. A count, or a column that is inflated at one value, has bins.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evoclust._arrays import Bools, Floats, Ints
from evoclust.neurons import _level_kernels as kernels
from evoclust.neurons._kernels import columns_of
from evoclust.neurons._level_kernels import CATEGORY


@dataclass(frozen=True, eq=False)
class Levels:
    """The L levels of V variables, as they stand in `width` normalised columns.

    Attributes
    ----------
    starts : ndarray of shape (V + 1,)
        The levels of variable v are those from ``starts[v]`` to ``starts[v + 1]``.
    families : ndarray of shape (V,)
    places : ndarray of shape (L,)
        The column that shows each level.
    table : ndarray of shape (5, L)
        A row has a level if that column is from ``table[0]`` to ``table[1]``; the outer bins
        have no end. ``table[2]`` is what it holds for a category's other levels. ``table[3]`` and
        ``table[4]`` are a bin's middle and width as its family measures them; a spike has none.
    shares : ndarray of shape (L,)
        Each level's chance in the whole table, with one peak at most among bins.
    is_mute : ndarray of bool, of shape (V,)
        The variables that only restate another, and so keep those chances in every neuron.
    """

    width: int
    starts: Ints
    families: Ints
    places: Ints
    table: Floats
    shares: Floats
    is_mute: Bools

    def check(self) -> None:
        """Refuse arrays that do not fit together, as kernels do not check bounds."""
        if not (
            self.starts.dtype == self.places.dtype == self.families.dtype == np.int64
            and self.starts[1:].shape == self.families.shape == self.is_mute.shape
            and self.table.shape == (5, *self.shares.shape) == (5, *self.places.shape)
            and self.starts[-1] == len(self.places)
            and self.starts[0] == 0 < np.diff(self.starts).min()
            and 0 <= self.places.min() <= self.places.max() < self.width
        ):
            raise ValueError(f"the levels do not suit {self.width} columns")

    @cached_property
    def numbers(self) -> Ints:
        """The other columns."""
        return np.setdiff1d(np.arange(self.width), self.places)

    @cached_property
    def is_bin(self) -> Bools:
        return (self.families != CATEGORY).repeat(np.diff(self.starts))

    @property
    def one_hot_units(self) -> Floats:
        """For each level of a category, its column's unit if two levels are the root of 2 apart."""
        return (np.abs(self._steps) / np.sqrt(np.bincount(self.places)[self.places]))[~self.is_bin]

    @cached_property
    def box(self) -> Floats:
        """Corners (2, width) for the background, in which all of a category's levels are alike.

        It is NaN in the other columns.
        """
        sizes, box = np.diff(self.starts), np.full((2, self.width), np.nan)
        columns = self.by_variable(1 / np.bincount(self.places)[self.places])
        reach = (sizes ** (1 / columns)).repeat(sizes) * np.abs(self._steps) / 2
        box[:, self.places] = self.table[2] + self._steps / 2 + np.outer([-1, 1], reach)
        box[:, self._binned] = self._ends
        return box

    def counts(self, X: Floats, weights: Floats) -> Floats:
        """The weight of the rows of each level."""
        return kernels.count(columns_of(X), weights, self.places, *self._bounds)

    def cost(self, X: Floats, costs: Floats) -> Floats:
        """For each row, minus the log density of the levels that it has, given their `costs`."""
        return kernels.cost(
            columns_of(X),
            costs + self._log_cells,
            self.places,
            *self._bounds,
            self._binned,
            self._ends,
        )

    def fit(self, counts: Floats) -> tuple[Floats, float]:
        """Minus the log chance of each level in a neuron, and the nats that it takes to say so."""
        return kernels.fit(
            counts, self.shares, self.starts, self.families, self.is_mute, *self.table[3:]
        )

    def moments(self, chances: Floats) -> Floats:
        """The mean and the variance (2, width) that the chances give; 0 in the other columns."""
        is_first = np.diff(self.places, prepend=-1) != 0
        base = np.where(self.is_bin, 0.0, self.table[2])
        steps, chances = self._middles - base, chances * (self.is_bin | is_first)
        terms = chances * [steps, steps**2 + np.square(self.table[1] - self.table[0]) / 12]
        shift, square = (np.bincount(self.places, term, self.width) for term in terms)
        origin = np.bincount(self.places, base * is_first, self.width)
        return np.array([origin + shift, np.abs(square - shift**2)])

    def sample(self, chances: Floats, n: int, rng: np.random.Generator) -> Floats:
        """Rows (n, width) with levels of these chances; the other columns are not set."""
        Z = np.empty((n, self.width))
        Z[:, self.places] = self.table[2]
        for first, stop in zip(self.starts, self.starts[1:], strict=False):
            drawn = first + rng.choice(stop - first, n, p=chances[first:stop])
            anywhere = rng.uniform(*self.table[:2, drawn])
            is_wide = self.table[4, drawn] > 0
            Z[np.arange(n), self.places[drawn]] = np.where(is_wide, anywhere, self._middles[drawn])
        return Z

    def scores(self, X: Floats) -> tuple[Floats, Ints]:
        """1 or 0 for each level of a category, or NaN if it is missing; then the other columns.

        Also the variable of each, where all the `numbers` are one. A mute one is all 0.
        """
        at, V = np.flatnonzero(~self.is_bin), len(self.families)
        variables, cells = np.arange(V).repeat(np.diff(self.starts))[at], X[:, self.places[at]]
        held = ((self.table[0, at] <= cells) & (cells < self.table[1, at])).astype(np.float64)
        held[(held == 0) & (np.abs((cells - self.table[2, at]) / self._steps[at]) > 1e-9)] = np.nan
        if len(self.is_mute):
            held[:, self.is_mute[variables]] = 0.0
        others = np.r_[np.flatnonzero(self.families != CATEGORY), np.full(len(self.numbers), V)]
        return np.hstack([held, X[:, self._binned], X[:, self.numbers]]), np.r_[variables, others]

    def by_variable(self, values: Floats) -> Floats:
        """Sums over the levels of each variable, along the last axis."""
        return np.add.reduceat(values, self.starts[:-1], axis=-1)

    @cached_property
    def _middles(self) -> Floats:
        return self.table[:2].mean(axis=0)

    @cached_property
    def _steps(self) -> Floats:
        return self._middles - self.table[2]

    @cached_property
    def _binned(self) -> Ints:
        return self.places[self.starts[:-1][self.families != CATEGORY]]

    @cached_property
    def _outer(self) -> tuple[Ints, Ints]:
        """The first and the last level of each variable that has bins."""
        return self.starts[:-1][(has := self.families != CATEGORY)], self.starts[1:][has] - 1

    @cached_property
    def _ends(self) -> Floats:
        return np.array([self.table[0, self._outer[0]], self.table[1, self._outer[1]]])

    @cached_property
    def _bounds(self) -> tuple[Floats, Floats]:
        lows, highs = self.table[:2].copy()
        lows[self._outer[0]], highs[self._outer[1]] = -np.inf, np.inf
        return lows, highs

    @cached_property
    def _log_cells(self) -> Floats:
        """The log volume over which each level's chance is spread; for a spike, a usual bin's."""
        sizes, lengths = np.diff(self.starts), self.table[1] - self.table[0]
        usual = (self.by_variable(lengths) / sizes).repeat(sizes)
        steps = np.log(np.abs(self._steps)) / np.bincount(self.places)[self.places]
        return np.where(
            self.is_bin,
            np.log(np.where(self.table[4] > 0, lengths, usual)),
            self.by_variable(steps).repeat(sizes),
        )
