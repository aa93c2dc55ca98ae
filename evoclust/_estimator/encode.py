"""Step 1, encode: the fitted way between the user's columns and the space of the mixture.

The table's d columns are *expanded* to D, with a one-hot column for each level of a category,
and those that are numbers are then normalised.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from evoclust._arrays import Floats, read_only
from evoclust._estimator.kinds import Kinds
from evoclust._estimator.scaling import Scaling
from evoclust._mixture.imputation import has_enough
from evoclust.neurons import Variables
from evoclust.normalisers import Auto, Normaliser, State
from evoclust.scale import Columns


@dataclass(frozen=True, eq=False)
class Encoding:
    """All that a model knows of its table's columns.

    Attributes
    ----------
    state, typical
        As in `Scaling`.
    kinds : Kinds
        By default every column is real.
    """

    columns: Columns
    normaliser: Normaliser
    state: State
    typical: Floats
    kinds: Kinds = Kinds(())  # noqa: RUF009

    @classmethod
    def fit(
        cls,
        columns: Columns,
        normaliser: Normaliser,
        X: Floats,
        weights: Floats,
        kinds: Kinds | None = None,
    ) -> Self:
        """Learn from rows that have no missing number. By default their kinds are found too."""
        kinds = kinds or Kinds.fit(columns, X, weights, {})
        numbers = kinds.sources[kinds.is_number]
        X, weights = read_only(X[:, numbers] if kinds.slots else X), read_only(weights)
        if kinds.pairs and np.isnan(X).any():  # a missing yes or no
            X = read_only(np.where(np.isnan(X), np.nanmin(X, axis=0), X))
        with np.errstate(over="ignore", invalid="ignore"):
            if not len(numbers):
                state = {}
            elif type(normaliser).fit is Auto.fit and isinstance(normaliser, Auto):
                state = normaliser.fit_bending(X, weights, np.isin(numbers, kinds.tails))
            else:
                state = normaliser.fit(X, weights)
        if isinstance(state, Mapping):
            state = {key: np.array(value) for key, value in state.items()}
        few = X[:: max(1, len(X) // 16)]
        return cls(columns, normaliser, state, (few / len(few)).sum(axis=0), kinds)

    def __post_init__(self) -> None:
        if not self.kinds.names:
            object.__setattr__(self, "kinds", Kinds(("real",) * self.columns.width))
        self.kinds.check(self.columns, self.typical)
        self._scaling  # noqa: B018, which checks the state

    @property
    def width(self) -> int:
        """The number of columns in normalised space."""
        return len(self.kinds.sources)

    @cached_property
    def expanded(self) -> Columns:
        """The D columns, in which a cluster's statistics are kept."""
        return self.kinds.expanded(self.columns)

    @cached_property
    def variables(self) -> Variables | None:
        """What the normalised columns stand for; None if all are real numbers."""
        kinds = self.kinds
        if set(kinds.names) <= {"real", "amount"}:
            return None
        ends = np.where(kinds.is_number, np.nan, [[0.0], [1.0]])
        for j, pair in kinds.pairs.items():
            ends[:, kinds.span(j)] = pair[:, None]
        off, on = self.scale(ends)
        return Variables(tuple(kinds.names[j] for j in kinds.sources), kinds.groups, off, on)

    def encode(self, X: Any) -> Floats:
        """Rows (n, d), or one row (d,), in normalised space.

        A missing number stays NaN, and a missing level is the share that each level has. A row
        with levels that has under half of its cells is NaN throughout.
        """
        rows = np.atleast_2d(np.asarray(X, dtype=np.float64))
        Z = self.scale(self.kinds.expand(rows, fill=True))
        if len(self.kinds.means):
            Z[~has_enough(self.kinds.gaps(rows))] = np.nan
        return Z if np.ndim(X) > 1 else Z[0]

    def decode(self, Z: Floats) -> Floats:
        """Rows (n, D), or one row (D,), in the user's columns, with the likeliest levels' codes."""
        X = self.kinds.collapse(self.unscale(np.atleast_2d(Z)))
        return X if np.ndim(Z) > 1 else X[0]

    def scale(self, W: Floats) -> Floats:
        """Expanded rows (n, D) in normalised space."""
        return self._on_numbers(W, Scaling.encode)

    def unscale(self, Z: Floats) -> Floats:
        """Normalised rows as expanded rows: numbers in the user's units, and shares of levels."""
        return self._on_numbers(Z, Scaling.decode)

    def log_jacobian(self, X: Floats) -> Floats:
        """What a row's log density gains in the user's units, over the cells that it has."""
        if self._scaling is None:
            return np.zeros(len(X))
        kinds = self.kinds
        return self._scaling.log_jacobian(
            X[:, kinds.sources[kinds.is_number]] if kinds.slots else X
        )

    @cached_property
    def _scaling(self) -> Scaling | None:
        return Scaling(self.normaliser, self.state, self.typical) if len(self.typical) else None

    def _on_numbers(self, W: Floats, change: Callable[[Scaling, Floats], Floats]) -> Floats:
        if self._scaling is None:
            return W.copy()
        if not self.kinds.slots:
            return change(self._scaling, W)
        W, numbers = W.copy(), self.kinds.is_number
        W[..., numbers] = change(self._scaling, W[..., numbers])
        return W
