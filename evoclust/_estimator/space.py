"""A fitted normaliser: the way between the user's units and normalised space."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from evoclust._arrays import Bools, Floats
from evoclust.normalisers import Normaliser, State

# New rows are held within this, so that the square of an absurd value is still a number.
_FARTHEST = 1e100


@dataclass(frozen=True)
class Space:
    """A normaliser with what it learned. Whatever it returns is checked, naming it."""

    normaliser: Normaliser
    state: State

    @classmethod
    def fit(cls, normaliser: Normaliser, X: Floats, weights: Floats) -> Self:
        with np.errstate(over="ignore", invalid="ignore"):
            state = normaliser.fit(read_only(X), read_only(weights))
        return cls.checked(normaliser, state, X.shape[1])

    @classmethod
    def checked(cls, normaliser: Normaliser, state: object, d: int) -> Self:
        name = type(normaliser).__name__
        if not isinstance(state, Mapping):
            raise ValueError(f"{name}.fit must return a dict of arrays, not {type(state).__name__}")
        state = {key: np.array(value) for key, value in state.items()}
        for key, value in state.items():
            if value.dtype.kind not in "fiub" or not np.isfinite(value).all():
                raise ValueError(
                    f"{name}.fit returned NaN, infinity or no numbers at all for {key!r}"
                )
        if type(normaliser).transform is Normaliser.transform:
            for key in ("shift", "scale"):
                if key not in state or state[key].shape not in ((), (d,)):
                    raise ValueError(
                        f"{name}.fit must return {key!r} with shape {(d,)}, "
                        "unless the normaliser defines its own transform"
                    )
            if not state["scale"].all():
                raise ValueError(f"{name}.fit returned a scale of 0; give a constant column 1")
        return cls(normaliser, state)

    def normalise(self, X: Floats) -> Floats:
        """Finite rows in normalised space."""
        with np.errstate(over="ignore"):
            Z = self._shaped("transform", self.normaliser.transform(X, self.state), X.shape)
            flat = Z.ravel(order="K")
            if flat @ flat < _FARTHEST**2:  # the quickest look at every cell
                return Z
        overflowed = type(self.normaliser).transform is Normaliser.transform
        bad = np.isnan(Z) if overflowed else ~np.isfinite(Z)
        if bad.any():
            row, column = np.unravel_index(bad.argmax(), Z.shape)
            raise ValueError(
                f"{type(self.normaliser).__name__}.transform returned NaN or infinity "
                f"for the value {X[row, column]:g} in column {column}"
            )
        return Z.clip(-_FARTHEST, _FARTHEST)

    def denormalise(self, Z: Floats) -> Floats:
        """Rows (n, d), or one row (d,), in the user's units."""
        rows = np.atleast_2d(Z)
        X = self._shaped("inverse", self.normaliser.inverse(rows, self.state), rows.shape)
        if np.isnan(X).any() and not np.isnan(rows).any():
            raise ValueError(f"{type(self.normaliser).__name__}.inverse returned NaN")
        return X.reshape(np.shape(Z))

    def normalise_any(self, X: Floats) -> Floats:
        """`normalise` for anything that converts to rows (n, d) or to one row (d,)."""
        return self.normalise(np.atleast_2d(np.asarray(X, np.float64))).reshape(np.shape(X))

    def log_jacobian(self, X: Floats) -> Floats:
        result = self.normaliser.log_jacobian(X, self.state)
        result = self._shaped("log_jacobian", result, X.shape[:1])
        if np.isnan(result).any():
            raise ValueError(f"{type(self.normaliser).__name__}.log_jacobian returned NaN")
        return result

    def with_gaps(self, X: Floats, gaps: Bools, anchor: Floats) -> tuple[Floats, Floats]:
        """Normalised rows, NaN at the gaps, and the log Jacobian of the other cells alone.

        Gaps are bridged with `anchor`, a typical normalised row, whose part is then taken out.
        """
        ends = self.denormalise(np.array([anchor, anchor + 1e-3 * (np.abs(anchor) + 1)]))
        filled = np.where(gaps, ends[0], X)
        Z, nudged = self.normalise(filled), self.normalise(np.where(gaps, ends[1], X))
        if not np.allclose(Z[~gaps], nudged[~gaps], rtol=1e-9, atol=1e-12):
            raise ValueError(
                f"{type(self.normaliser).__name__} mixes columns, so it cannot take rows with "
                "missing cells: fill them, or choose a normaliser that treats each column alone"
            )
        rise, run = np.diff(self.normalise(ends), axis=0)[0], ends[1] - ends[0]
        slopes = np.divide(rise, run, out=np.ones(len(run)), where=rise * run != 0)
        return np.where(gaps, np.nan, Z), self.log_jacobian(filled) - gaps @ np.log(np.abs(slopes))

    def _shaped(self, method: str, result: Floats, shape: tuple[int, ...]) -> Floats:
        result = np.asarray(result, dtype=np.float64)
        if result.shape != shape:
            raise ValueError(
                f"{type(self.normaliser).__name__}.{method} returned shape {result.shape}, "
                f"not {shape}"
            )
        return result


def read_only(array: np.ndarray) -> np.ndarray:
    """A view through which a plugin cannot change the user's data."""
    view = array.view()
    view.flags.writeable = False
    return view
