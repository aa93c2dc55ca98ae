"""Stand-ins for missing cells, so that no normaliser or strategy sees NaN.

A gap takes the value of the nearest row that has one. A mean would do harm: it puts rows
between clusters and piles them on one value. Labels do not depend on these stand-ins.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from evoclust.arrays import Bools, Floats
from evoclust.normalisers import Auto
from evoclust.parallel import thread_map

# Rows that may lend values, and how many more are sought for a column that few rows have.
_DONORS, _DONORS_PER_COLUMN = 1024, 64
_BLOCK = 256


def has_enough(gaps: Bools) -> Bools:
    """Which rows have at least half of their cells."""
    return 2 * gaps.sum(axis=1) <= gaps.shape[1]


@dataclass(frozen=True)
class Donors:
    """Rows that lend values, and the scaling under which nearness to them is judged."""

    rows: Floats
    shift: Floats
    scale: Floats

    @classmethod
    def among(cls, X: Floats, rng: np.random.Generator) -> Self:
        """Choose from rows in which every column has at least one value."""
        chosen = [rng.choice(len(X), min(len(X), _DONORS), replace=False)]
        counts = np.count_nonzero(~np.isnan(X[chosen[0]]), axis=0)
        for j in np.flatnonzero((counts < _DONORS_PER_COLUMN) & (len(X) > _DONORS)):
            chosen.append(rng.permutation(np.flatnonzero(~np.isnan(X[:, j])))[:_DONORS_PER_COLUMN])
        rows = X[np.unique(np.concatenate(chosen))]
        middle = np.nanmedian(rows, axis=0)
        state = Auto().fit(np.where(np.isnan(rows), middle, rows), np.ones(len(rows)))
        return cls(rows, middle, state["scale"])

    def fill(self, X: Floats, n_jobs: int = 1) -> Floats:
        """A copy of `X` without gaps, or `X` itself if it has none."""
        wanting = np.flatnonzero(np.isnan(X).any(axis=1))
        if not len(wanting):
            return X
        X = X.copy()
        theirs, they_have = self._scaled(self.rows)
        # Squared differences over the cells that two rows share, as one matrix product.
        right = np.hstack([they_have, -2 * theirs, theirs**2]).T
        barred = np.where(they_have.T, 0.0, np.inf)
        # A cell that only the donor lacks counts as a typical difference between two rows.
        right[2 * X.shape[1] :] += (1 - they_have.T) * 2 * np.median(theirs**2, axis=0)[:, None]

        def fill_block(start: int) -> None:
            index = wanting[start : start + _BLOCK]
            ours, we_have = self._scaled(X[index])
            unlikeness = np.hstack([ours**2, ours, we_have]) @ right
            for j in np.flatnonzero(~we_have.all(axis=0)):
                lacking = we_have[:, j] == 0
                nearest = (unlikeness[lacking] + barred[j]).argmin(axis=1)
                X[index[lacking], j] = self.rows[nearest, j]

        thread_map(fill_block, range(0, len(wanting), _BLOCK), n_jobs)
        return X

    def _scaled(self, X: Floats) -> tuple[Floats, Floats]:
        present = ~np.isnan(X)
        with np.errstate(over="ignore"):  # a wild cell must not drown the others in rounding
            scaled = ((X - self.shift) / self.scale).clip(-1e3, 1e3)
        return np.where(present, scaled, 0.0), present.astype(np.float64)
