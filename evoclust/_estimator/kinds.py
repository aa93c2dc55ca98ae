"""The kind of each column, and the one-hot columns of a category."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from evoclust._arrays import Bools, Floats, Ints
from evoclust._estimator.telling import find_dummies, tell_kinds
from evoclust.neurons import Variables
from evoclust.scale import Columns
from evoclust.scale._levels import MOST_LEVELS, spelling

KINDS = ("real", "amount", "count", "inflated", "ordinal", "binary", "category")

#: A category keeps at most this many levels apart, and none with fewer rows. The rest are pooled.
KEPT_LEVELS, _FEWEST_ROWS = 50, 3


def checked(kinds: Any) -> str | dict[str, str]:
    """The setting, with a column's name or number as text."""
    given = {str(key): kind for key, kind in kinds.items()} if isinstance(kinds, Mapping) else None
    for kind in [kinds or "real"] if given is None else given.values():
        if not (isinstance(kind, str) and kind in KINDS):
            raise ValueError(
                f"kinds must be one of {', '.join(KINDS)}, or a mapping from columns to those, "
                f"not {kind!r}"
            )
    return given or kinds or {}


@dataclass(frozen=True, eq=False)
class Kinds:
    """The kind of each of d columns, and the way to the D columns in which all are numbers.

    Attributes
    ----------
    names : tuple of str
    tails : tuple of int
        The columns that have long tails.
    values, slots : dict of ndarray
        For each column that is spread over one-hot columns, its sorted values or codes, and the
        one-hot column of each. Rare values share the last.
    pairs : dict of ndarray
        For each column of numbers that is yes/no or a dummy, its value for no and for yes.
    dummies : tuple of tuple of int
        The sets of columns that are together one category.
    whole : dict of ndarray
        For each count or scale of whole numbers, the least and the most that it can be.
    means : ndarray of shape (D,)
        What stands in for a missing level: the share of each. Empty if no column has levels.
    """

    names: tuple[str, ...]
    tails: tuple[int, ...] = ()
    values: dict[int, Floats] = field(default_factory=dict)
    slots: dict[int, Ints] = field(default_factory=dict)
    pairs: dict[int, Floats] = field(default_factory=dict)
    dummies: tuple[tuple[int, ...], ...] = ()
    whole: dict[int, Floats] = field(default_factory=dict)
    means: Floats = field(default_factory=lambda: np.empty(0))

    @classmethod
    def fit(cls, columns: Columns, X: Floats, weights: Floats, given: str | dict[str, str]) -> Self:
        """Learn from rows that may have missing cells, with the kinds that the user has `given`."""
        asked = _by_place(columns, given)
        names, tails = tell_kinds(X, weights, columns, asked)
        values, slots, pairs = {}, {}, {}
        for j in (j for j, kind in enumerate(names) if kind in ("binary", "category")):
            present = ~np.isnan(X[:, j])
            seen, which = np.unique(X[present, j], return_inverse=True)
            if len(seen) > (most := 2 if names[j] == "binary" else MOST_LEVELS):
                raise ValueError(
                    f"column {columns.shown(j)} has {len(seen):,} different values, and the kind "
                    f"{names[j]!r} allows {most:,}"
                )
            if names[j] == "category" or columns.levels_of(j):
                rows = np.bincount(which, weights[present] / min(weights.min(), 1.0))
                values[j], slots[j] = seen, _pooled(rows)
            elif len(seen) == 2:
                pairs[j] = seen
        dummies = find_dummies(
            X, [j for j in pairs if j not in asked and pairs[j].tolist() == [0, 1]]
        )
        for j in (j for own in dummies for j in own):
            names[j] = "category"
        for j in (j for j, kind in asked.items() if kind == "count"):
            if len(odd := X[(X[:, j] < 0) | (X[:, j] % 1 > 0), j]):
                raise ValueError(f"column {columns.shown(j)} holds {odd[0]:g}, so it is no count")
        whole = {
            j: np.array([np.nanmin(X[:, j]), np.nanmax(X[:, j]) if kind == "ordinal" else np.inf])
            for j, kind in enumerate(names)
            if kind in ("count", "ordinal") and not (X[:, j] % 1 > 0).any()
        }
        kinds = cls(tuple(names), tails, values, slots, pairs, dummies, whole)
        if not (values or pairs):
            return kinds
        W = kinds.expand(X)
        means = weights @ np.nan_to_num(W) / (weights @ ~np.isnan(W) + 1e-300)
        return replace(kinds, means=means)

    @cached_property
    def sources(self) -> Ints:
        """The column that each of the D comes from."""
        widths = np.ones(len(self.names), dtype=np.int64)
        for j, slots in self.slots.items():
            widths[j] = slots.max(initial=0) + 1
        return np.repeat(np.arange(len(widths)), widths)

    @cached_property
    def is_number(self) -> Bools:
        """Which of the D are columns of the table as they stand, and not one-hot."""
        return ~self._among(self.slots)[self.sources]

    @cached_property
    def is_discrete(self) -> Bools:
        """Which of the d columns hold levels, which are never imputed."""
        return self._among(self.slots | self.pairs)

    @cached_property
    def groups(self) -> Ints:
        """The variable of each of the D, from 0: a set of dummies is one."""
        if not self.dummies:
            return self.sources
        firsts = np.arange(len(self.names))
        for own in self.dummies:
            firsts[list(own)] = own[0]
        return np.unique(firsts[self.sources], return_inverse=True)[1]

    def check(self, columns: Columns, typical: Floats) -> None:
        """Refuse parts that do not fit together, as from a damaged file."""
        d = columns.width
        sizes = [(len(self.values[j]), len(self.slots[j])) for j in self.slots]
        if not (
            len(self.names) == d == typical.size + len(self.slots)
            and len(columns.levels) in (0, d)
            and {*self.names} <= {*KINDS}
            and all(a == b > 0 for a, b in sizes)
            and self.means.shape == (len(self.sources) * self.is_discrete.any(),)
        ):
            raise ValueError(f"the kinds of column do not suit {d} columns")

    def agrees(self, columns: Columns, given: str | dict[str, str]) -> bool:
        """Whether these are the kinds that the user has `given`."""
        return all(self.names[j] == kind for j, kind in _by_place(columns, given).items())

    def with_counts(self, variables: Variables | None, X: Floats, Z: Floats) -> Variables | None:
        """The variables with the values of each count, from rows and the same rows normalised."""
        if variables is None:
            return None
        theirs = np.flatnonzero(np.array(variables.kinds) == "count").tolist()
        ours, counts = np.flatnonzero(np.array(self.names) == "count"), {}
        for j, place in zip(ours, theirs if len(theirs) == len(ours) else (), strict=False):
            values, first = np.unique(X[:, j], return_index=True)
            if len(values) > 1 and np.diff(Z[first, place]).all():
                counts[place] = np.array([values, Z[first, place]])
        return replace(variables, counts=counts)

    def gaps(self, X: Floats) -> Bools:
        """Which cells (n, d) are missing, or hold a level that the fit did not see."""
        gaps = np.isnan(X)
        for j, known in (self.values | self.pairs).items():
            gaps[:, j] = known[known.searchsorted(X[:, j]).clip(max=len(known) - 1)] != X[:, j]
        return gaps

    def span(self, j: int) -> slice:
        """Those of the D that come from column `j`."""
        return slice(*self.sources.searchsorted([j, j + 1]).tolist())

    def expand(self, X: Floats, fill: bool = False) -> Floats:
        """Rows (n, d) as (n, D). A missing or unseen level is NaN, or if `fill` its `means`."""
        if not (self.slots or (fill and self.pairs)):
            return X
        W = X[:, self.sources]
        for j, values in self.values.items():
            slots = self.slots[j][values.searchsorted(X[:, j]).clip(max=len(values) - 1)]
            W[:, self.span(j)] = slots[:, None] == np.arange(self.slots[j].max() + 1)
        gaps = (self.gaps(X) & self.is_discrete)[:, self.sources]
        np.copyto(W, self.means if fill else np.nan, where=gaps)
        return W

    def collapse(self, W: Floats, rng: np.random.Generator | None = None) -> Floats:
        """Rows (n, D) as (n, d), each with its likeliest level. `rng` picks among pooled ones."""
        if not self.slots:
            return W
        X = W[:, self.sources.searchsorted(np.arange(len(self.names)))]
        for j, slots in self.slots.items():
            block, order = W[:, self.span(j)], np.argsort(slots, kind="stable")
            chosen = block.argmax(axis=1)
            steps = 0 if rng is None else rng.integers(np.bincount(slots)[chosen])
            values = self.values[j][order[slots[order].searchsorted(chosen) + steps]]
            X[:, j] = np.where(np.isnan(block).any(axis=1), np.nan, values)
        return X

    def drawn(self, W: Floats, rng: np.random.Generator) -> Floats:
        """Rows (n, D) from a density as rows (n, d) of values that their columns can hold."""
        X = self.collapse(W, rng)
        for own in map(list, self.dummies):
            X[:, own] = X[:, own].argmax(axis=1)[:, None] == np.arange(len(own))
        for j, pair in self.pairs.items():
            X[:, j] = pair[(X[:, j] > pair.mean()).astype(np.int64)]
        for j, (low, high) in self.whole.items():
            X[:, j] = np.rint(X[:, j]).clip(low, high) + 0.0
        return X

    def levels(self, columns: Columns, j: int) -> list[Any]:
        """The values that the fit saw in a column that is spread over one-hot columns."""
        if known := columns.levels_of(j):
            return [known[int(code)] for code in self.values.get(j, range(len(known)))]
        return [int(value) if value.is_integer() else value for value in self.values[j].tolist()]

    def titles(self, columns: Columns, j: int) -> list[str]:
        """The name of each one-hot column of column `j`."""
        names = dict(zip(self.slots[j].tolist(), self.levels(columns, j), strict=True))
        sizes = np.bincount(self.slots[j])
        return [spelling(names[at]) if size == 1 else "(other)" for at, size in enumerate(sizes)]

    def expanded(self, columns: Columns) -> Columns:
        """The D columns, of which the one-hot are called "name=level"."""
        if not self.slots:
            return columns
        labels: list[str] = []
        for j, name in enumerate(columns.names):
            titles = self.titles(columns, j) if j in self.slots else ()
            labels += [f"{name}={title}" for title in titles] or [name]
        return Columns(len(labels), tuple(labels), columns.are_names)

    def _among(self, places: Iterable[int]) -> Bools:
        is_among = np.zeros(len(self.names), dtype=bool)
        is_among[list(places)] = True
        return is_among


def _by_place(columns: Columns, given: str | dict[str, str]) -> dict[int, str]:
    """One kind for all is for all columns of numbers."""
    if isinstance(given, str):
        return {j: given for j in range(columns.width) if not columns.levels_of(j)}
    if not given:
        return {}
    places = {name: j for j, name in enumerate(columns.names)}
    if columns.labels is None:
        places |= {str(j): j for j in range(columns.width)}
    if absent := [name for name in given if name not in places]:
        raise ValueError(f"kinds names {absent[0]!r}, which is not among the columns clustered")
    for name, kind in given.items():
        allowed = ["binary", "category", *["ordinal"] * (places[name] in columns.ordered)]
        if columns.levels_of(places[name]) and kind not in allowed:
            raise ValueError(
                f"kinds makes {name!r} {kind!r}, but it holds levels: convert it to numbers, "
                "or for an ordered scale to an ordered pandas Categorical"
            )
    return {places[name]: kind for name, kind in given.items()}


def _pooled(rows: np.ndarray) -> Ints:
    """The one-hot column of each level, given the rows that it has."""
    is_kept = rows >= min(_FEWEST_ROWS, rows.max(initial=0) / 2)
    is_kept[np.argsort(-rows, kind="stable")[KEPT_LEVELS:]] = False
    return np.where(is_kept, np.cumsum(is_kept) - 1, is_kept.sum())
