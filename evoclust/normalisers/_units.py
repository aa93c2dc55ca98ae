"""Whether many columns are in one unit, as pixels, embeddings and word counts are.

Scaling such columns one by one blows up the idle ones, and distorts the distances between rows.
Each judgement here is a ramp, so that no column more or less changes the scales by a leap.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from evoclust._arrays import Bools, Floats

#: A few columns can have like ranges by chance. From the first number to the second it gets sure.
FEW, _MANY = 10, 16
# The ninth decile of the ranges over the first: up to 2.6 in pixels, from 21 in mixed units.
_ALIKE, _UNLIKE = 5.0, 15.0
# A column this many times wider or narrower than the others is in a unit of its own.
_NEAR, _FAR = 5.0, 20.0
# A column is mostly zero above the first share of zeros, and a flag is rare above the second.
_MOSTLY, _RARE = 0.7, 0.95
# Dead columns are under this share of all, and a survey's scale has at most this many steps.
_DEAD, _LONGEST_SCALE = 0.015, 10
# The greatest value of the typical column of counts, and of pixels; and the mean of a common count.
_SMALL_COUNTS, _COMMON_COUNT = (8.0, 15.0), 0.02


@dataclass(frozen=True)
class Units:
    """What the ranges of d columns suggest.

    Attributes
    ----------
    zeros : ndarray of shape (d,)
        The share of each column's rows that are zero.
    is_whole : ndarray of bool, of shape (d,)
    """

    low: Floats
    high: Floats
    zeros: Floats
    is_whole: Bools
    means: Floats

    @classmethod
    def of(cls, X: Floats, weights: Floats, low: Floats, high: Floats) -> Self:
        """For dense or sparse rows, with these ends to their columns."""
        shares = weights / weights.sum()
        if not sparse.issparse(X):
            zeros, is_whole = np.zeros(len(low)), (np.rint(X[:8]) == X[:8]).all(axis=0)
            if (is_zero := X == 0).any():
                zeros = np.einsum("i,ij->j", shares, is_zero)
            if is_whole.any():
                is_whole = (np.rint(X) == X).all(axis=0)
            return cls(low, high, zeros, is_whole, (shares @ X).clip(low, high))
        cells = sparse.csr_array(X)
        broken = np.bincount(cells.indices[np.rint(cells.data) != cells.data], minlength=len(low))
        return cls(low, high, 1 - shares @ (cells != 0), broken == 0, shares @ cells)

    @cached_property
    def sharing(self) -> Floats:
        """For each column, from 0 if it has its own unit to 1 if it has the common one."""
        if not (belief := self._belief):
            return np.zeros(len(self.low))
        usual, common = self._deciles[1:]
        # Idle columns, such as the corners of images, are narrow in any unit.
        narrowness = np.where(self.zeros > _MOSTLY, 0.0, usual - self._logs)
        # So are the few dead columns of an embedding.
        if np.count_nonzero(self._varies & (narrowness > np.log(_FAR))) < _DEAD * len(self.low):
            narrowness = np.where(narrowness > np.log(_FAR), 0.0, narrowness)
        oddness = np.where(self._varies, np.maximum(self._logs - common, narrowness), 0.0)
        is_yes_or_no = self.is_flag & (self.zeros < _RARE) & (not self._are_counts)
        return belief * ~is_yes_or_no * np.interp(oddness, np.log([_NEAR, _FAR]), [1.0, 0.0])

    @property
    def is_shared(self) -> Bools:
        return self.sharing >= 0.5

    @property
    def are_scales(self) -> bool:
        """Whether most columns are short scales of whole numbers, like answers to a survey."""
        is_short = self.is_whole & (self.high - self.low <= _LONGEST_SCALE)
        return not self._are_counts and bool(2 * is_short[self._varies].sum() > self._varies.sum())

    def shift_and_scale(self) -> tuple[Floats, Floats]:
        """Min-max scaling, but for one scale, and the origin, in the columns that share a unit."""
        low, ranges, sharing = self.low, self.high - self.low, self.sharing
        if not sharing.any():
            return low, ranges
        common = np.exp(self._deciles[2]) * self._damping
        scale = np.where(self._varies, ranges, 1.0) ** (1 - sharing) * common**sharing
        return low * (1 - sharing) + np.clip(0.0, low, self.high) * sharing, scale

    @cached_property
    def _varies(self) -> Bools:
        return (self.high > self.low) & np.isfinite(self.high - self.low)

    @cached_property
    def _logs(self) -> Floats:
        return np.log(np.where(self._varies, self.high - self.low, 1.0) / self._damping)

    @cached_property
    def _damping(self) -> Floats | float:
        """Chance moves a count by the root of its mean, so the commonest words would drown all.

        Those are damped by that much. Rare ones are not raised, nor are pixels taken for counts.
        """
        if not self._are_counts:
            return 1.0
        power = np.interp(np.median(self.high[self._votes]), _SMALL_COUNTS, [0.5, 0.0])
        common = max(_COMMON_COUNT, 2 * np.median(self.means[self._varies]))
        return np.maximum(self.means / common, 1.0) ** power

    @cached_property
    def is_flag(self) -> Bools:
        return self.is_whole & (self.low == 0) & (self.high == 1)

    @cached_property
    def _votes(self) -> Bools:
        """Flags have one range whatever the other columns are in."""
        return self._varies & ~self.is_flag

    @cached_property
    def _deciles(self) -> Floats:
        logs = np.sort(self._logs[self._votes])  # `np.quantile` takes ten times as long
        return np.interp(np.array([0.1, 0.5, 0.9]) * (len(logs) - 1), np.arange(len(logs)), logs)

    @cached_property
    def _are_counts(self) -> bool:
        """Counts of words or genes share a unit, though common ones reach far beyond rare ones."""
        is_sparse = self.is_whole & (self.zeros > _MOSTLY)
        return bool(2 * is_sparse[self._votes].sum() > self._votes.sum())

    @cached_property
    def _belief(self) -> float:
        if not (many := float(np.interp(self._votes.sum(), [FEW, _MANY], [0.0, 1.0]))):
            return 0.0
        unlikeness = 0.0 if self._are_counts else self._deciles[2] - self._deciles[0]
        return many * float(np.interp(unlikeness, np.log([_ALIKE, _UNLIKE]), [1.0, 0.0]))
