"""The principal components of rows of terms: the words of texts, or the genes of cells.

What such a row is about lies in its direction. Its length says only how much of it was read.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from evoclust._arrays import Floats
from evoclust._estimator.embedding.base import Placed, require_arrays
from evoclust._estimator.embedding.components import Components

# A row of terms has under this share of the vocabulary.
_MOST_PRESENT = 0.3
# In a gap, the rows' totals lie this many times as thinly as somewhere on each side.
_GAP = 5.0
# Counts are told from about this many rows.
_TELLING_ROWS = 500


@dataclass(frozen=True, eq=False)
class Terms(Components):
    """`Components` of rows that all have one length.

    Attributes
    ----------
    length : float
        To which rows are brought; 0 if they come with one length, as TF-IDF does.
    """

    length: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_arrays((self.length, ()))

    @staticmethod
    def _kept(mean: Floats, V: Floats) -> Floats:
        """The longer a text, the more it is like the average one, so no component points there."""
        return V - np.outer(mean, mean @ V) / (mean @ mean) if len(mean) > 1 else V

    def place(self, U: Any) -> Placed:
        return super().place(at_length(U, self.length))


def are_weighted_terms(X: Any) -> bool:
    """Whether rows are mostly zero, never negative, and of one length unless they are empty."""
    if not _are_terms(X):
        return False
    own = lengths(X)
    return bool(own[own > 0].min(initial=np.inf) > 0.99 * own.max() > 0)


def are_counted_terms(X: Any, weights: Floats) -> bool:
    """Whether rows are counts of rare events, whose totals do not themselves fall into groups.

    The commonest count is then 1, which it is not among pixels or ratings; and the columns that go
    beyond 1 are mostly zero too, which numbers beside flags are not.
    """
    if not _are_terms(X):
        return False
    few = X[:: 1 + X.shape[0] // _TELLING_ROWS]
    cells = few.data[few.data > 0] if sparse.issparse(X) else few[few > 0]
    values, counts = np.unique_counts(cells)
    if len(values) < 2 or (values != np.rint(values)).any() or values[counts.argmax()] != 1:
        return False
    present = (few > 0).mean(axis=0)[(few > 1).sum(axis=0) > 0]
    totals = X.sum(axis=1) if sparse.issparse(X) else np.nansum(X, axis=1)
    return np.median(present) < _MOST_PRESENT and not _has_gap(totals, weights)


@np.errstate(over="ignore")
def lengths(U: Any) -> Floats:
    """Of dense or sparse rows. A missing cell counts as much as the others do on average."""
    if sparse.issparse(U):
        return np.sqrt(U.multiply(U) @ np.ones(U.shape[1]))
    if not np.isnan(squares := np.einsum("ij,ij->i", U, U)).any():
        return np.sqrt(squares)
    present = np.count_nonzero(~np.isnan(U), axis=1)
    return np.sqrt(np.nansum(np.square(U), axis=1) * U.shape[1] / np.maximum(present, 1))


def at_length(U: Any, length: float) -> Any:
    """The rows at this length, if it is not 0. An empty row stays empty."""
    if not length:
        return U
    own = lengths(U)
    factors = length / np.where(own > 0, own, length)
    return sparse.diags_array(factors) @ U if sparse.issparse(U) else U * factors[:, None]


def _are_terms(X: Any) -> bool:
    cells = X.data if sparse.issparse(X) else X
    is_rare = 0 < np.count_nonzero(cells) < _MOST_PRESENT * X.shape[0] * X.shape[1]
    return bool(is_rare and not (cells < 0).any())


def _has_gap(totals: Floats, weights: Floats) -> bool:
    """Whether the totals have a valley, wider than chance moves a count: a half, in its root."""
    shares, weights = np.linspace(0.025, 0.975, 20), weights * (totals > 0)
    marks = np.quantile(totals, shares, method="inverted_cdf", weights=weights)
    steps = np.diff(np.log(marks))
    sides = np.maximum(np.minimum.accumulate(steps), np.minimum.accumulate(steps[::-1])[::-1])
    return bool(((steps > _GAP * sides) & (np.diff(np.sqrt(marks)) > 0.5)).any())
