"""The fitted normaliser of a table's numbers."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from evoclust._arrays import Bools, Floats, read_only
from evoclust.normalisers import Normaliser, State
from evoclust.normalisers._bent import Bent
from evoclust.scale._sparse import SparseRows

# New rows are held within this, so that the square of an absurd value is still a number.
_FARTHEST = 1e100


@dataclass(frozen=True, eq=False)
class Scaling:
    """A normaliser and what it learned of m columns. Whatever it returns is checked.

    `typical` (m,) is a point amid the rows, which bridges missing cells, since a plugin's
    normaliser never sees NaN.
    """

    normaliser: Normaliser
    state: State
    typical: Floats

    def __post_init__(self) -> None:
        who, state, d = f"{self._name}.fit", self.state, len(self.typical)
        if not isinstance(state, Mapping):
            raise ValueError(f"{who} must return a dict of arrays, not {type(state).__name__}")
        for key, value in state.items():
            if value.dtype.kind not in "fiub" or not np.isfinite(value).all():
                raise ValueError(f"{who} returned NaN, infinity or no numbers at all for {key!r}")
        if self._is_built_in:
            for key in ("shift", "scale"):
                if key not in state or state[key].shape not in ((), (d,)):
                    raise ValueError(
                        f"{who} must return {key!r} with shape {(d,)}, "
                        "unless the normaliser defines its own transform"
                    )
            if not state["scale"].all():
                raise ValueError(f"{who} returned a scale of 0; give a constant column 1")

    def encode(self, X: Any) -> Floats:
        """Rows (n, d), or one row (d,), in normalised space. A missing cell stays NaN.

        Sparse rows are for a normaliser that only scales.
        """
        if sparse.issparse(X):
            with np.errstate(over="ignore"):
                cells = (X.data / self.state["scale"][X.indices]).clip(-_FARTHEST, _FARTHEST)
            return SparseRows((cells, X.indices, X.indptr), X.shape)
        rows = np.asarray(X, dtype=np.float64)
        if rows.ndim < 2:
            return self.encode(rows.reshape(1, -1)).reshape(rows.shape)
        if self._is_built_in:  # which treats each cell alone, so that NaN stays where it is
            return self._transform(rows)
        if not (gaps := np.isnan(rows)).any():
            return self._transform(rows)
        Z, nudged = (self._transform(np.where(gaps, end, rows)) for end in self._bridge())
        if not np.allclose(Z[~gaps], nudged[~gaps], rtol=1e-9, atol=1e-12):
            raise ValueError(
                f"{self._name} mixes columns, so it cannot take rows with missing cells: "
                "fill them, or choose a normaliser that treats each column alone"
            )
        return np.where(gaps, np.nan, Z)

    def decode(self, Z: Floats) -> Floats:
        """Rows (n, d), or one row (d,), in the user's units."""
        rows = np.atleast_2d(Z)
        X = self._call("inverse", rows, rows.shape)
        if np.isnan(X).any() and not np.isnan(rows).any():
            raise ValueError(f"{self._name}.inverse returned NaN")
        return X.reshape(np.shape(Z))

    def log_jacobian(self, X: Floats) -> Floats:
        """What a row's log density gains in the user's units, over the cells that it has."""
        gaps: Bools = np.isnan(X)
        if gaps.any():
            ends = self._bridge()
            rise, run = np.diff(self._transform(ends), axis=0)[0], ends[1] - ends[0]
            slopes = np.divide(rise, run, out=np.ones(len(run)), where=rise * run != 0)
            return self.log_jacobian(np.where(gaps, ends[0], X)) - gaps @ np.log(np.abs(slopes))
        result = self._call("log_jacobian", X, X.shape[:1])
        if np.isnan(result).any():
            raise ValueError(f"{self._name}.log_jacobian returned NaN")
        return result

    @property
    def _name(self) -> str:
        return type(self.normaliser).__name__

    @cached_property
    def _is_built_in(self) -> bool:
        return type(self.normaliser).transform in (Normaliser.transform, Bent.transform)

    def _bridge(self) -> Floats:
        """The typical point and one near it, between which each column's slope is measured."""
        at = self._transform(self.typical[None])[0]
        return self.decode(np.array([at, at + 1e-3 * (np.abs(at) + 1)]))

    def _transform(self, X: Floats) -> Floats:
        with np.errstate(over="ignore"):
            Z = self._call("transform", read_only(X), X.shape)
            flat = Z.ravel(order="K")
            if flat @ flat < _FARTHEST**2:  # the quickest look at every cell
                return Z
        if (bad := np.isnan(Z) & ~np.isnan(X) if self._is_built_in else ~np.isfinite(Z)).any():
            row, column = np.argwhere(bad)[0]
            raise ValueError(
                f"{self._name}.transform returned NaN or infinity "
                f"for the value {X[row, column]:g} in column {column}"
            )
        return Z.clip(-_FARTHEST, _FARTHEST)

    def _call(self, method: str, rows: Floats, shape: tuple[int, ...]) -> Floats:
        result = np.asarray(getattr(self.normaliser, method)(rows, self.state), dtype=np.float64)
        if result.shape != shape:
            raise ValueError(f"{self._name}.{method} returned shape {result.shape}, not {shape}")
        return result
