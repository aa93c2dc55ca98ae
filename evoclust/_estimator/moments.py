"""Each cluster's sums over the user's columns, at a cost that is linear in the cells."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from evoclust._arrays import Bools, Floats, Ints, read_only
from evoclust.compiling import kernel

# Clusters are summed in groups of this many cells, so that a chunk of a few long rows pays only
# for the clusters that it has.
_GROUP_CELLS = 2**14


@dataclass(frozen=True)
class Moments:
    """Weighted moments of order 0, 1 and 2 about a point for each cluster. They can be added.

    `parts` holds, by their first cluster, arrays (3, clusters, D). Outliers are numbered as
    clusters of their own, from k on. The moments of sparse rows are about 0.
    """

    parts: dict[int, Any]

    @classmethod
    def of(cls, X: Any, weights: Floats, labels: Ints, outliers: Bools, origins: Floats) -> Moments:
        """Of rows (n, D), which may have missing cells or the label -1."""
        (k, D), keys = origins.shape, labels + len(origins) * outliers
        rows = np.flatnonzero((labels >= 0) & (weights > 0))
        if sparse.issparse(X):
            members = sparse.csr_array((weights[rows], (keys[rows], rows)), (2 * k, len(labels)))
            return cls({0: _Sparse(members.sum(axis=1), members @ X, members @ X.power(2))})
        X, step, parts = read_only(np.ascontiguousarray(X)), 1 + _GROUP_CELLS // (D + 1), {}
        members_of = {0: rows}
        if step < 2 * k:
            groups = keys[rows] // step
            held = np.flatnonzero(np.bincount(groups)).tolist()
            members_of = {group * step: rows[groups == group] for group in held}
        for first, own in members_of.items():
            parts[first] = np.zeros((3, min(step, 2 * k - first), D))
            _tally(X, own, weights, labels, keys - first, origins, parts[first])
        return cls(parts)

    def __add__(self, other: Moments) -> Moments:
        both = self.parts.keys() & other.parts.keys()
        return Moments(self.parts | other.parts | {i: self.parts[i] + other.parts[i] for i in both})

    def means_and_deviations(self, origins: Floats) -> tuple[Floats, Floats]:
        """Of each cluster without its outliers, (k, D); NaN where it has no cell."""
        (k, D), (means, deviations) = origins.shape, np.empty((2, *origins.shape))
        for first in range(0, k, step := 1 + 16 * _GROUP_CELLS // (D + 1)):
            own = slice(first, min(first + step, k))
            sums = self.array(own.start, own.stop, np.arange(D))
            with np.errstate(all="ignore"):
                offsets, squares = sums[1:] / sums[0]
                means[own] = origins[own] + offsets
                deviations[own] = np.sqrt(np.maximum(squares - offsets**2, 0))
        return means, deviations

    def array(self, first: int, last: int, columns: Ints) -> Floats:
        """Those of the clusters from `first` to before `last` in some `columns`: (3, k, D)."""
        sums = np.zeros((3, last - first, len(columns)))
        for start, part in self.parts.items():
            if isinstance(part, _Sparse):
                sums[0] = part.weights[first:last, None]
                for out, own in zip(sums[1:], (part.firsts, part.seconds), strict=True):
                    own[first:last][:, columns].toarray(out=out)
            elif (low := max(start, first)) < (high := min(start + part.shape[1], last)):
                sums[:, low - first : high - first] = part[:, low - start : high - start, columns]
        return sums


@dataclass(frozen=True)
class _Sparse:
    weights: Floats
    firsts: Any
    seconds: Any

    def __add__(self, other: _Sparse) -> _Sparse:
        return _Sparse(
            *(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )


@kernel
def _tally(
    X: Floats, rows: Ints, weights: Floats, labels: Ints, slots: Ints, origins: Floats, sums: Floats
) -> None:
    whole = np.zeros(sums.shape[1])  # the weight of rows that count in every column
    for row in rows:
        i = np.uint64(row)  # which spares the test for a negative index
        cluster, slot, weight, check = np.uint64(labels[i]), np.uint64(slots[i]), weights[i], 0.0
        for j in range(X.shape[1]):
            offset = X[i, j] - origins[cluster, j]
            check += offset
            offset = offset if offset == offset else 0.0
            sums[1, slot, j] += weight * offset
            sums[2, slot, j] += weight * offset * offset
        if check == check:
            whole[slot] += weight
        else:
            for j in range(X.shape[1]):
                offset = X[i, j] - origins[cluster, j]
                sums[0, slot, j] += weight if offset == offset else 0.0
    for at in range(len(whole)):
        for j in range(X.shape[1]):
            sums[0, at, j] += whole[at]
