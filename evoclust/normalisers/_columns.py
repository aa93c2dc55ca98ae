"""Statistics and arithmetic by column, without copies of the table."""

from collections.abc import Sequence

import numpy as np

from evoclust._arrays import Floats

# NumPy pays for each row of a narrow table, so rows are laid end to end in lines this long.
_LINE = 1024
_SORTED_AT_ONCE = 2**20


def _fold(X: Floats) -> tuple[Floats, Floats, int]:
    """Views of `X`: long lines of several rows each, and the rows left over."""
    rows = max(1, _LINE // X.shape[1])
    whole = len(X) // rows * rows if X.flags.c_contiguous and len(X) >= 4 * rows else 0
    return X[:whole].reshape(-1, rows * X.shape[1]), X[whole:], rows


def extremes(X: Floats) -> tuple[Floats, Floats]:
    """The least and the greatest value of each column, which may have missing cells."""
    lines, rest, _ = _fold(X)
    if len(lines):
        ends = np.array([np.fmin.reduce(lines), np.fmax.reduce(lines)])
        rest = np.vstack([ends.reshape(-1, X.shape[1]), rest])
    return np.fmin.reduce(rest), np.fmax.reduce(rest)


def shifted_and_scaled(X: Floats, shift: Floats, scale: Floats) -> Floats:
    """``(X - shift) / scale``, in one new array."""
    X = np.asarray(X, dtype=np.float64)
    if X.ndim != 2 or X.size < 8 * _LINE or not X.flags.c_contiguous:
        Z = X - shift
        return np.divide(Z, scale, out=Z)
    Z = np.empty_like(X)
    (*sources, rows), (*targets, _) = _fold(X), _fold(Z)
    both = np.empty((2, rows, X.shape[1]))
    both[0], both[1] = shift, scale
    for source, target in zip(sources, targets, strict=True):
        shifts, scales = both.reshape(2, -1)[:, : source.shape[1]]
        np.subtract(source, shifts, out=target)
        target /= scales
    return Z


def quantiles(X: Floats, weights: Floats, shares: Sequence[float]) -> Floats:
    """Interpolated quantiles of each column, of shape (len(shares), d).

    With whole weights these are `numpy.quantile` of the rows repeated.
    """
    unit = min(1.0, weights.min())
    places = np.asarray(shares) * (weights.sum() - unit)
    result = np.empty((len(shares), X.shape[1]))
    step = max(1, _SORTED_AT_ONCE // len(X))
    for start in range(0, X.shape[1], step):
        values, ends = ranked(X.T[start : start + step], weights)
        # The mean of the sorted values over one unit of weight, which spans at most two rows.
        first = np.array([own.searchsorted(places, "right") for own in ends]).clip(max=len(X) - 1)
        lines = np.arange(len(values))[:, None]
        low, high = values[lines, first], values[lines, np.minimum(first + 1, len(X) - 1)]
        overlap = np.maximum((places + unit - ends[lines[: len(ends)], first]) / unit, 0)
        result[:, start : start + step] = (low + overlap * (high - low)).T
    return result


def by_column(X: Floats) -> Floats:
    """Each column sorted, with missing cells last: of shape (d, n)."""
    ordered = np.array(X.T, order="C")
    ordered.sort()
    return ordered


def tallied(column: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The distinct values of a column with no missing cell, rising, and the weight of each."""
    if (weights == weights[:1]).all():
        values = np.sort(column)
    else:
        order = column.argsort(kind="stable")
        values, weights = column[order], weights[order]
    is_new = np.ones(len(values), dtype=bool)
    np.not_equal(values[1:], values[:-1], out=is_new[1:])
    if is_new.all():
        return values, weights
    return values[is_new], np.bincount(is_new.cumsum() - 1, weights).astype(np.float64, copy=False)


def resolution(X: Floats) -> Floats:
    """Each column's median step between distinct values; 0 for a constant column."""
    steps = np.diff(np.sort(X, axis=0), axis=0).T
    return np.array([np.median(step[step > 0]) if step.any() else 0.0 for step in steps])


def ranked(columns: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Each of `columns` (m, n) sorted, and the running weight: (m, n), or (1, n) if all alike."""
    if weights.min() == weights.max():
        return by_column(columns.T), np.cumsum(weights)[None]
    order = np.argsort(columns)
    return np.take_along_axis(columns, order, 1), np.cumsum(weights[order], axis=1)
