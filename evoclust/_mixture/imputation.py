"""Hot-deck imputation of missing cells, so that no normaliser or strategy sees NaN.

A gap takes a value from the rows that are nearest in the other columns. A column's mean would do
harm: it puts rows between clusters and piles them on one value. Imputed values serve the search
only; rows are labelled on the cells that they have.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from evoclust._arrays import Bools, Floats, Ints
from evoclust._parallel import thread_map
from evoclust._sampling import draw
from evoclust.normalisers import Auto

# Rows that may lend values, and how many more are sought for a column that few rows have.
_DONORS, _DONORS_PER_COLUMN = 1024, 64
# A row with this many cells is placed well enough to take the median of its nearest donors.
_ENOUGH_CELLS, _MEDIAN_OF = 3, 7
# Imputed values echo their donors' chance clumps. A row counts as this power of the share of cells
# that it has, but no less than this, so that a cluster which always lacks a column still shows.
_DISCOUNT_POWER, _LEAST_DISCOUNT = 6, 0.1
_BLOCK = 256
# Multiples of it, modulo 1, spread evenly and fall in with no period of a table.
_GOLDEN = (5**0.5 - 1) / 2


def has_enough(gaps: Bools) -> Bools:
    """Which rows have at least half of their cells."""
    return 2 * gaps.sum(axis=1) <= gaps.shape[1]


def discounts(gaps: Bools) -> Floats:
    """The factor on each row's weight once it is imputed."""
    return np.maximum((1 - gaps.mean(axis=1)) ** _DISCOUNT_POWER, _LEAST_DISCOUNT)


def impute(X: Floats, rng: np.random.Generator) -> Floats:
    """The rows with their gaps filled from one another; a column with no value at all gets 0."""
    if not (gaps := np.isnan(X)).any():
        return X
    X = np.where(gaps.all(axis=0), 0.0, X)
    return Imputer.fit(X, rng).fill(X)


@dataclass(frozen=True)
class Imputer:
    """Donor rows that lend values, and the scaling under which nearness to them is judged.

    Attributes
    ----------
    rows : ndarray of shape (m, d)
        With their own gaps filled, which helps to tell which are near.
    lends : ndarray of bool, of shape (m, d)
        The cells that were not imputed.
    """

    rows: Floats
    lends: Bools
    shift: Floats
    scale: Floats

    @classmethod
    def fit(cls, X: Floats, rng: np.random.Generator) -> Self:
        """Choose donors from rows in which every column has at least one value."""
        chosen = [draw(np.ones(len(X)), _DONORS, rng)[0]]
        counts = np.count_nonzero(~np.isnan(X[chosen[0]]), axis=0)
        for j in np.flatnonzero((counts < _DONORS_PER_COLUMN) & (len(X) > _DONORS)):
            chosen.append(draw(1.0 - np.isnan(X[:, j]), _DONORS_PER_COLUMN, rng)[0])
        rows = X[np.unique(np.concatenate(chosen))]
        middle, lends = np.nanmedian(rows, axis=0), ~np.isnan(rows)
        straight = np.zeros(len(middle), dtype=bool)
        state = Auto().fit_bending(np.where(lends, rows, middle), np.ones(len(rows)), straight)
        imputer = cls(rows, lends, middle, state["scale"])
        return replace(imputer, rows=imputer.fill(rows))

    def fill(self, X: Floats, n_jobs: int = 1) -> Floats:
        """A copy of `X` without gaps, or `X` itself if it has none."""
        n_cells = np.count_nonzero(~np.isnan(X), axis=1)
        wanting = n_cells < X.shape[1]
        if not wanting.any():
            return X
        X = X.copy()
        theirs, they_have = self._scaled(self.rows)
        # Squared differences over a row's cells, as one matrix product. Where the donor has a
        # gap, the difference is that from a typical value. A row's own squares change no ranking.
        squares = np.where(they_have, theirs**2, np.median(theirs**2, axis=0))
        right = np.hstack([-2 * theirs, squares]).T

        def fill_block(block: tuple[int, Ints]) -> None:
            known, index = block
            ours, we_have = self._scaled(X[index])
            unlikeness = np.hstack([ours, we_have]) @ right
            for j in np.flatnonzero(~we_have.all(axis=0)):
                lacking, lends = ~we_have[:, j], self.lends[:, j]
                rows = index[lacking]
                costs = unlikeness[lacking] + np.where(lends, 0.0, np.inf)
                X[rows, j] = _borrow(self.rows[:, j], costs, int(lends.sum()), known, rows)

        blocks = []
        for known in range(_ENOUGH_CELLS + 1):
            index = np.flatnonzero(wanting & (np.minimum(n_cells, _ENOUGH_CELLS) == known))
            blocks += [(known, index[i : i + _BLOCK]) for i in range(0, len(index), _BLOCK)]
        thread_map(fill_block, blocks, n_jobs)
        return X

    def _scaled(self, X: Floats) -> tuple[Floats, Bools]:
        present = ~np.isnan(X)
        with np.errstate(over="ignore"):  # a wild cell must not drown the others in rounding
            scaled = ((X - self.shift) / self.scale).clip(-1e3, 1e3)
        return np.where(present, scaled, 0.0), present


def _borrow(values: Floats, unlikeness: Floats, n_donors: int, known: int, rows: Ints) -> Floats:
    """One of the donors' `values` for each of the rows, which have `known` cells."""
    if known >= _ENOUGH_CELLS:
        k = min(_MEDIAN_OF, 1 + n_donors // 10)
        return np.sort(values[unlikeness.argpartition(k - 1)[:, :k]])[:, k // 2]
    # In so few columns the nearest donor is very near, and a copy of its value would make a
    # twin, which looks like a clump. Any of this many is about as far off as rows usually are.
    k = int(n_donors ** (1 / (1 + known)))
    nearest = np.sort(unlikeness.argpartition(k - 1)[:, :k])
    return values[nearest[np.arange(len(rows)), (rows * _GOLDEN % 1 * k).astype(np.int64)]]
