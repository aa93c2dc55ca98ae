"""Principal components, with one variance for all other directions.

With that variance they are a density over every column (Tipping and Bishop): the mixture
describes the components, and one Gaussian the rest.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from scipy import sparse

from evoclust._arrays import Bools, Floats, Ints
from evoclust._estimator.embedding import spectrum
from evoclust._estimator.embedding.base import Embedding, Placed, require_arrays
from evoclust._parallel import thread_stream
from evoclust.scale._source import Arrays, add_up

# A block has this many cells, but enough rows to repay the matrix that it adds to.
_BLOCK_CELLS, _FEWEST_ROWS = 2**19, 64
# Up to this many cells are normalised once and kept, and more are normalised in each pass.
_KEPT_CELLS = 2**22
# A row that is this many times as far out as nearly all others counts as if it were no further.
_WILD = 10.0
# A row is remote if it is this many times as far from the components as nearly all others.
_REMOTE = 2.0
# Rows whose gaps are filled in one call.
_SOLVED_AT_ONCE = 128


@dataclass(frozen=True, eq=False)
class Components(Embedding):
    """The q leading principal components of m columns, centred and not whitened.

    Attributes
    ----------
    mean : ndarray of shape (m,)
    places : ndarray of shape (p,)
        The columns that varied, which in hashed text are few of all.
    axes : ndarray of shape (p, q)
        Orthonormal.
    variances : ndarray of shape (q,)
    noise : float
        The variance in every other direction.
    fence : float
        The squared distance from the components beyond which a row is an outlier.
    """

    mean: Floats
    places: Ints
    axes: Floats
    variances: Floats
    noise: float
    fence: float = np.inf

    @classmethod
    def fit(
        cls,
        X: Any,
        weights: Floats,
        normalised: Callable[[Any], Any],
        most: int,
        is_centred: bool = True,
        n_jobs: int = 1,
    ) -> Self:
        """Learn up to `most` components of ``normalised(X)``, which is never formed as a whole."""
        rows = _Rows(X, normalised, n_jobs)
        shares = _tamed(rows, weights)
        fitted = cls._of(rows, shares, most, is_centred)
        squares, present = rows.each(fitted._residuals)
        if present.min() < len(fitted.mean):
            # Means stood in for the gaps, which the components can now fill better.
            fitted = cls._of(rows.filled_by(fitted), shares, most, is_centred)
            squares, present = rows.each(fitted._residuals)
        n, (m, q) = len(squares), fitted.shape
        freedom = np.maximum(present - q, 1)
        floor = spectrum.ROUNDING * fitted.variances[0]
        noise = max(shares @ squares / (shares @ freedom), floor)
        # New rows lie further from the components than those that they were fitted to.
        usual = max(_nearly_most(squares / freedom), floor) * (m - q) * (n / max(n - 1 - q, 1)) ** 2
        is_told = q < n - 1 and q < m
        return replace(fitted, noise=float(noise), fence=_REMOTE**2 * usual if is_told else np.inf)

    @classmethod
    def _of(cls, rows: _Rows, shares: Floats, most: int, is_centred: bool) -> Self:
        sums, counts, low, high = rows.columns(shares)
        mean = (sums / np.maximum(counts, 1e-300)).clip(low, high) * is_centred
        places = np.flatnonzero((low < mean) | (high > mean))
        if not len(places):
            return cls(mean, np.zeros(1, np.int64), np.ones((1, 1)), np.ones(1), 1.0)
        (lengths,) = rows.each(lambda U: (_square_lengths(U, mean),))
        rows, centre = rows.centred(mean, places), mean[places] * rows.is_sparse
        # Half as many components as rows leave something from which to tell the other variance.
        n, kept = len(shares), partial(cls._kept, mean[places])
        count = min(most, len(places), len(mean) - 1, max(n // 2, min(n - 2, 8), 1))
        if len(places) <= min(spectrum.EXACT, 4 * n):
            values, axes = spectrum.solved(kept(kept(rows.covariance(shares, centre).T).T), count)
        else:
            noise = spectrum.noise_for(lengths, min(count + spectrum.SPARE, n, len(places)))
            start = rows.transposed_times(noise * np.sqrt(shares)[:, None], centre)
            values, axes = spectrum.iterated(
                lambda V: kept(rows.covariance_times(shares, centre, kept(V))), start
            )
        total, effective = float(shares @ lengths), float(1 / (shares @ shares))
        count = spectrum.worth_keeping(values[:count], total, effective, len(places))
        variances = np.maximum(values[:count], 1e-290)
        rest = (total - variances.sum()) / (len(mean) - count)
        rest = max(rest, spectrum.ROUNDING * variances[0])
        return cls(mean, places, spectrum.signed(axes[:, :count]), variances, float(rest))

    @staticmethod
    def _kept(mean: Floats, V: Floats) -> Floats:
        """The part of vectors (p, k) that lies where components are sought."""
        return V

    def __post_init__(self) -> None:
        m, p, q = np.size(self.mean), np.size(self.places), np.size(self.variances)
        require_arrays(
            (self.mean, (m,)), (self.places, (p,)), (self.axes, (p, q)), (self.variances, (q,))
        )
        is_within = (
            self.places.dtype.kind == "i" and 0 <= self.places.min() <= self.places.max() < m
        )
        if not (is_within and min(self.variances.min(), self.noise) > 0 and self.fence >= 0):
            raise ValueError("the principal components are not those of the table")

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.mean), len(self.variances)

    def place(self, U: Any) -> Placed:
        (m, q), (Z, squares, counts, log_gain) = self.shape, self._projected(U)
        constant = (m - q) * math.log(2 * math.pi * self.noise) / 2
        log_gain = (log_gain - constant) - squares / (2 * self.noise)
        is_remote = squares * (m - q) > self.fence * np.maximum(counts - q, 1)
        return Placed(spectrum.rounded(Z, self.variances[0] ** 0.5), log_gain, is_remote)

    def restore(self, Z: Floats) -> Floats:
        U = np.tile(self.mean, (len(Z), 1))
        U[:, self._varying] += Z @ self.axes.T
        return U

    def draw(self, Z: Floats, rng: np.random.Generator) -> Floats:
        noise = rng.normal(0, self.noise**0.5, (len(Z), len(self.mean)))
        return noise + self.restore(Z - noise[:, self._varying] @ self.axes)

    def completed(self, U: Floats) -> Floats:
        """Dense rows with each gap at what the other cells lead one to expect."""
        offsets = U - self.mean
        self._fill(offsets, np.isnan(offsets))
        return offsets + self.mean

    @cached_property
    def _varying(self) -> Ints | slice:
        return self.places if len(self.places) < len(self.mean) else slice(None)

    @cached_property
    def _origin(self) -> Floats:
        return self.mean[self.places] @ self.axes

    def _residuals(self, U: Any) -> Arrays:
        _, squares, counts, _ = self._projected(U)
        return squares, np.full(len(squares), counts)

    def _projected(self, U: Any) -> tuple[Floats, Floats, Ints | int, Floats | float]:
        """Coordinates, squared residuals, cells present, and the gain in log density by gaps."""
        counts = U.shape[1]
        log_gain: Floats | float = 0.0
        if sparse.issparse(U):
            lengths = _square_lengths(U, self.mean)
            Z = U[:, self._varying] @ self.axes - self._origin
        else:
            offsets = U - self.mean
            if np.isnan(lengths := np.einsum("ij,ij->i", offsets, offsets)).any():
                gaps = np.isnan(offsets)
                counts, log_gain = counts - gaps.sum(axis=1), self._fill(offsets, gaps)
                lengths = np.einsum("ij,ij->i", offsets, offsets)
            Z = offsets[:, self._varying] @ self.axes
        return Z, np.maximum(lengths - np.einsum("ij,ij->i", Z, Z), 0), counts, log_gain

    def _fill(self, offsets: Floats, gaps: Bools) -> Floats:
        """Put in each gap its expected value, as if all rows were one Gaussian.

        Returns minus the log density of those values given the others, which turns the density
        of a filled row into that of the cells it has.
        """
        offsets[gaps] = 0.0
        log_gain = gaps.sum(axis=1) * np.log(2 * np.pi * self.noise) / 2
        # The precision is (I - A A') / noise, and Woodbury's identity inverts the gaps' block.
        A = self.axes * np.sqrt((1 - self.noise / self.variances).clip(0, 1 - 1e-10))
        gaps = gaps[:, self._varying]
        wanting = np.flatnonzero(gaps.any(axis=1))
        for rows in np.split(wanting, range(_SOLVED_AT_ONCE, len(wanting), _SOLVED_AT_ONCE)):
            M = np.tile(np.eye(A.shape[1]), (len(rows), 1, 1))
            for matrix, row in zip(M, rows, strict=True):
                matrix -= (own := A[gaps[row]]).T @ own
            cells = offsets[np.ix_(rows, self.places)]
            expected = np.linalg.solve(M, (cells @ A)[:, :, None])[:, :, 0] @ A.T
            offsets[np.ix_(rows, self.places)] = np.where(gaps[rows], expected, cells)
            log_gain[rows] -= np.linalg.slogdet(M)[1] / 2
        return log_gain


class _Rows:
    """Rows in their own type, and sums over them that prepare a block at a time.

    Sparse rows are not centred, so the products take the `centre` that is yet to be taken off.
    """

    def __init__(self, X: Any, prepare: Callable[[Any], Any], n_jobs: int) -> None:
        self.X, self.prepare, self.n_jobs = X, prepare, n_jobs
        self.is_sparse, (n, d) = sparse.issparse(X), X.shape
        step = -(-n // 2) if self.is_sparse else max(_BLOCK_CELLS // d, _FEWEST_ROWS)
        self.spans = [slice(start, start + step) for start in range(0, n, step)]
        self.kept: dict[int, Any] | None = {} if self.is_sparse or n * d <= _KEPT_CELLS else None

    def block(self, span: slice) -> Any:
        if self.kept is None:
            return self.prepare(self.X[span])
        if span.start not in self.kept:
            self.kept[span.start] = self.prepare(self.X[span])
        return self.kept[span.start]

    def map(self, function: Callable[[Any, slice], Any]) -> Iterator[Any]:
        n_jobs = min(self.n_jobs, len(self.spans))
        return thread_stream(lambda span: function(self.block(span), span), self.spans, n_jobs)

    def each(self, function: Callable[[Any], Arrays]) -> Arrays:
        return tuple(map(np.concatenate, zip(*self.map(lambda U, _: function(U)), strict=True)))

    def filled_by(self, components: Components) -> _Rows:
        return _Rows(self.X, lambda X: components.completed(self.prepare(X)), self.n_jobs)

    def centred(self, mean: Floats, places: Ints) -> _Rows:
        own = places if len(places) < len(mean) else slice(None)

        def prepare(X: Any) -> Any:
            if self.is_sparse:
                return self.prepare(X)[:, own]
            offsets = (self.prepare(X) - mean)[:, own]
            np.copyto(offsets, 0.0, where=np.isnan(offsets))
            return offsets

        return _Rows(self.X, prepare, self.n_jobs)

    def columns(self, shares: Floats) -> Arrays:
        """Each column's weighted sum, the weight of its cells, and its least and greatest."""

        def look(U: Any, span: slice) -> Arrays:
            own = shares[span]
            if self.is_sparse:
                return own @ U, own.sum(), *(m(axis=0).toarray().ravel() for m in (U.min, U.max))
            ends = np.fmin.reduce(U, initial=np.inf), np.fmax.reduce(U, initial=-np.inf)
            if (gaps := np.isnan(U)).any():
                return own @ np.where(gaps, 0.0, U), own @ ~gaps, *ends
            return own @ U, own.sum(), *ends

        sums, counts, low, high = 0.0, 0.0, np.inf, -np.inf
        for total, weight, least, most in self.map(look):
            sums, counts = sums + total, counts + weight
            low, high = np.minimum(low, least), np.maximum(high, most)
        return sums, counts, low, high

    def covariance(self, shares: Floats, centre: Floats) -> Floats:
        def square(U: Any, span: slice) -> Arrays:
            product = (U := U * np.sqrt(shares[span, None])).T @ U
            return (product.toarray() if self.is_sparse else product,)

        return add_up(self.map(square))[0] - np.outer(centre, centre)

    def transposed_times(self, Y: Floats, centre: Floats) -> Floats:
        (total,) = add_up(self.map(lambda U, span: (U.T @ Y[span],)))
        return total - np.outer(centre, Y.sum(axis=0)) if self.is_sparse else total

    def covariance_times(self, shares: Floats, centre: Floats, V: Floats) -> Floats:
        V = np.ascontiguousarray(V)
        origin = centre @ V  # about which the weighted scores sum to zero

        def product(U: Any, span: slice) -> Arrays:
            return (U.T @ ((U @ V - origin) * shares[span, None]),)

        return add_up(self.map(product))[0]


def _tamed(rows: _Rows, weights: Floats) -> Floats:
    """The rows' shares, less for wild ones, which would take the components for themselves."""
    few = rows.prepare(rows.X[:: 1 + rows.X.shape[0] // _FEWEST_ROWS])
    middle = np.zeros(few.shape[1]) if rows.is_sparse else np.median(np.nan_to_num(few), axis=0)
    (lengths,) = rows.each(lambda U: (_square_lengths(U, middle),))
    if limit := _WILD**2 * _nearly_most(lengths):
        weights = weights * (limit / np.maximum(lengths, limit))
    return weights / weights.sum()


def _square_lengths(U: Any, origin: Floats) -> Floats:
    """Of rows from an `origin`, over the cells that they have."""
    if sparse.issparse(U):
        return np.maximum(U.power(2).sum(axis=1) - 2 * (U @ origin) + origin @ origin, 0)
    offsets = U - origin
    lengths = np.einsum("ij,ij->i", offsets, offsets)
    return np.nansum(offsets**2, axis=1) if np.isnan(lengths).any() else lengths


def _nearly_most(values: Floats) -> float:
    """The largest value, but for a hundredth of them or three."""
    return float(np.sort(values)[-1 - min(max(3, len(values) // 100), len(values) // 10)])
