"""Step 1, encode: the fitted way between the user's columns and the space of the mixture.

The table's d columns are *expanded* to D, with a one-hot column for each level of a category,
and those that are numbers are then normalised. An *embedding* may then put a few coordinates in
the place of all but the one-hot columns.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from evoclust._arrays import Bools, Floats, Ints, read_only
from evoclust._estimator.alike import told_kinds
from evoclust._estimator.embedding import Embedding, Placed
from evoclust._estimator.kinds import Kinds
from evoclust._estimator.scaling import Scaling
from evoclust._mixture.imputation import has_enough
from evoclust.distances import Distance
from evoclust.neurons import Variables
from evoclust.normalisers import Auto, Normaliser, State
from evoclust.scale import Chunk, Columns, Source

# Rows are embedded in blocks that stay in the cache, if those repay a pass over the embedding.
_BLOCK_CELLS, _FEWEST_ROWS = 2**17, 32


@dataclass(frozen=True, eq=False)
class Encoding:
    """All that a model knows of its table's columns.

    Attributes
    ----------
    state, typical
        As in `Scaling`.
    kinds : Kinds
        By default every column is real.
    embedding : Embedding or None
    beside : tuple of int
        The expanded columns that are not embedded, and follow the coordinates.
    """

    columns: Columns
    normaliser: Normaliser
    state: State
    typical: Floats
    kinds: Kinds = Kinds(())  # noqa: RUF009
    embedding: Embedding | None = None
    beside: tuple[int, ...] = ()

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
        kinds = kinds or told_kinds(columns, X, weights, {})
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
        if self.embedding and not (
            isinstance(self.embedding, Embedding)
            and len(self._embedded) == self.embedding.shape[0]
            and len(self._embedded) + len(self.beside) == len(self.kinds.sources)
        ):
            raise ValueError(f"the embedding does not suit {self.columns.width} columns")

    @property
    def width(self) -> int:
        """The number of columns in normalised space."""
        if self.embedding:
            return self.embedding.shape[1] + len(self.beside)
        return len(self.kinds.sources)

    @property
    def n_numbers(self) -> int:
        """How many of those are not one-hot."""
        return self.width - int(np.count_nonzero(~self.kinds.is_number))

    @cached_property
    def expanded(self) -> Columns:
        """The D columns, in which a cluster's statistics are kept."""
        return self.kinds.expanded(self.columns)

    @cached_property
    def variables(self) -> Variables | None:
        """What the normalised columns stand for; None if all are real numbers."""
        kinds = self.kinds
        kept = np.array(self.beside, np.int64) if self.embedding else np.arange(self.width)
        names = tuple(kinds.names[j] for j in kinds.sources[kept])
        if set(names) <= {"real", "amount"}:
            return None
        ends = np.where(kinds.is_number, np.nan, [[0.0], [1.0]])
        for j, pair in kinds.pairs.items():
            ends[:, kinds.span(j)] = pair[:, None]
        q = self.width - len(kept)
        off, on = np.hstack([np.full((2, q), np.nan), self._normalised(ends)[:, kept]])
        groups = np.r_[np.arange(q), q + np.unique(kinds.groups[kept], return_inverse=True)[1]]
        return Variables(("real",) * q + names, groups, off, on)

    def encode(self, X: Any) -> Floats:
        """Rows (n, d), dense or sparse, or one row (d,), in normalised space.

        A missing number stays NaN, unless it is embedded, and a missing level is the share that
        each level has. A row with levels or an embedding that has under half of its cells is NaN
        throughout.
        """
        if not sparse.issparse(X) and (X := np.asarray(X)).ndim == 1:
            return self.place(X[None]).Z[0]
        return self.place(X).Z

    def encode_table(self, table: Source, n_jobs: int | None = None) -> Floats:
        """`encode` for every row, with no copy of the whole on the way."""
        return np.concatenate(table.total(self._encode_chunk, n_jobs)[0])

    def place(self, X: Any) -> Placed:
        """`encode`, with what an embedding's coordinates do not show."""
        if sparse.issparse(X) and self.columns.is_sparse:
            return self._embed(self._normalised(X))
        if self.embedding and len(X) > (step := max(_BLOCK_CELLS // X.shape[1], _FEWEST_ROWS)):
            parts = [self.place(X[first : first + step]) for first in range(0, len(X), step)]
            return Placed(*map(np.concatenate, zip(*parts, strict=True)))
        rows = np.asarray(X.toarray() if sparse.issparse(X) else X, dtype=np.float64)
        placed = self._embed(self._normalised(self.kinds.expand(rows, fill=True)))
        if (len(self.kinds.means) or self.embedding) and not (usable := self.usable(rows)).all():
            Z = np.where(usable[:, None], placed.Z, np.nan)
            return Placed(Z, placed.log_gain, placed.is_remote & usable)
        return placed

    def usable(self, X: Any) -> Bools:
        """Which rows have enough of their cells to be clustered."""
        usable = self.embedding.usable(X) if self.embedding else np.ones(len(X), dtype=bool)
        if sparse.issparse(X) or not np.count_nonzero(gaps := self.kinds.gaps(X)):
            return usable
        return usable & has_enough(gaps)

    def measure(self, distance: Distance, is_exact: bool = True) -> Distance:
        """The user's distance as it is between normalised rows."""
        if not distance.is_embedded:
            return distance.with_groups(self.kinds.groups)
        if not (self.embedding and isinstance(distance, self.embedding.measures or ())):
            raise ValueError(f"{type(distance).__name__} needs a model that was fitted with it")
        return self.embedding.distance(is_exact)

    def to_embed(self, X: Any) -> Any:
        """The normalised columns of the rows that an embedding takes."""
        if not sparse.issparse(X):
            X = self.kinds.expand(np.asarray(X, dtype=np.float64), fill=True)
        return self._normalised(X)[:, self._embedded] if self.beside else self._normalised(X)

    def decode(self, Z: Floats) -> Floats:
        """Rows (n, D), or one row (D,), in the user's columns, with the likeliest levels' codes."""
        X = self.kinds.collapse(self.unscale(np.atleast_2d(Z)))
        return X if np.ndim(Z) > 1 else X[0]

    def scale(self, W: Floats) -> Floats:
        """Expanded rows (n, D) in normalised space."""
        Z = self._embed(self._normalised(np.atleast_2d(W))).Z
        return Z if np.ndim(W) > 1 else Z[0]

    def unscale(self, Z: Floats, rng: np.random.Generator | None = None) -> Floats:
        """Normalised rows as expanded rows: numbers in the user's units, and shares of levels.

        With `rng`, whatever an embedding leaves out is drawn.
        """
        if self.embedding:
            own, others = np.hsplit(np.atleast_2d(Z), [self.embedding.shape[1]])
            U = self.embedding.draw(own, rng) if rng else self.embedding.restore(own)
            if self.beside:
                U = np.hstack([U, others])[:, np.argsort(np.r_[self._embedded, self.beside])]
            Z = U if np.ndim(Z) > 1 else U[0]
        return self._on_numbers(Z, Scaling.decode)

    def log_jacobian(self, X: Any, placed: Placed | None = None) -> Floats:
        """What a row's log density gains in the user's units, over the cells that it has."""
        if self._scaling is None:
            return np.zeros(len(X))
        kinds, gain = self.kinds, (placed or self.place(X)).log_gain if self.embedding else 0.0
        if sparse.issparse(X):  # only scaled, so it is the same everywhere
            X = self.typical[None]
        numbers = X[:, kinds.sources[kinds.is_number]] if kinds.slots else X
        return gain + self._scaling.log_jacobian(numbers)

    @cached_property
    def _embedded(self) -> Ints:
        return np.setdiff1d(np.arange(len(self.kinds.sources)), self.beside, assume_unique=True)

    def _normalised(self, W: Any) -> Any:
        return self._on_numbers(W, Scaling.encode)

    def _embed(self, U: Any) -> Placed:
        if not self.embedding:
            return Placed.at(U)
        if not self.beside:
            return self.embedding.place(U)
        placed = self.embedding.place(U[:, self._embedded])
        return placed._replace(Z=np.hstack([placed.Z, U[:, list(self.beside)]]))

    def _encode_chunk(self, chunk: Chunk) -> tuple[list[Floats]]:
        return ([self.place(chunk.X).Z],)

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
