"""Must-links, cannot-links and known labels: from `fit`'s arguments to the labels of their rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order, connected_components

from evoclust._arrays import Floats, Ints
from evoclust._estimator.encode import Encoding
from evoclust._estimator.sample import Sample
from evoclust._estimator.settings import Settings
from evoclust._mixture.constraints import Constraints
from evoclust._mixture.solution import Solution
from evoclust.scale import Source

#: Every two classes are a cannot-link, so time and memory grow as the square of this.
MOST_CLASSES = 300
# No row is surer of its cluster than this many nats, so that one which is far from all still moves.
_SUREST = 1e6


@dataclass(frozen=True)
class Knowledge:
    """The constrained rows, as in `Constraints`, and their cells in the user's units."""

    rows: Ints
    groups: Ints
    apart: Ints
    X: Any
    weights: Floats

    @classmethod
    def of(
        cls, table: Source, settings: Settings, must_link: Any, cannot_link: Any, labels: Any
    ) -> Self | None:
        """Check `fit`'s arguments against the table; None if they say nothing."""
        n, strategy = table.n_rows, settings.strategy
        must, cannot = _pairs(must_link, "must_link", n), _pairs(cannot_link, "cannot_link", n)
        if labels is not None:
            alike, unlike = _as_pairs(labels, n)
            must, cannot = np.vstack([must, alike]), np.vstack([cannot, unlike])
        if not len(must) + len(cannot):
            return None
        if "constraints" not in strategy.uses:
            raise ValueError(
                f"{type(strategy).__name__} cannot use must_link, cannot_link or partial_labels: "
                "leave them out, or choose strategy='messy_ga'"
            )
        rows = np.unique(np.vstack([must, cannot]))
        must, cannot = np.searchsorted(rows, must), np.searchsorted(rows, cannot)
        chains = coo_array((np.ones(len(must)), tuple(must.T)), (len(rows),) * 2).tocsr()
        groups = connected_components(chains, directed=False)[1].astype(np.int64)
        for first, last in cannot[groups[cannot[:, 0]] == groups[cannot[:, 1]]][:1]:
            raise ValueError(_contradiction(chains, rows, first, last, labels is not None))
        apart = np.unique(np.sort(groups[cannot], axis=1), axis=0)
        weights = np.ones(len(rows)) if table.weights is None else table.weights[rows]
        return cls(rows, groups, apart, table.take(rows, settings.n_jobs), weights)

    def constraints(self, encoding: Encoding, sample: Sample) -> Constraints:
        """What a strategy is given, with missing cells imputed as those of the `sample` were."""
        X = self.X if sample.filler is None else sample.filler.fill(self.X)[0]
        weights = self.weights * encoding.usable(self.X)
        return Constraints(
            self.rows, self.groups, self.apart, np.nan_to_num(encoding.encode(X)), weights
        )

    def bounding(self, settings: Settings) -> Settings:
        """The settings with no fewer clusters than the cannot-links need, or a refusal."""
        least = settings.n_clusters or settings.min_clusters
        most = settings.n_clusters or settings.max_clusters or max(least, len(self.rows))
        if (fewest := self._constraints.fewest_clusters(least, most)) is None:
            setting = "n_clusters" if settings.n_clusters else "max_clusters"
            raise ValueError(
                f"no way was found to honour cannot_link and partial_labels with {setting}={most}: "
                "allow more clusters, or leave out some of them"
            )
        return settings if settings.n_clusters else replace(settings, min_clusters=fewest)

    def honoured(self, solution: Solution, encoding: Encoding) -> Solution:
        """The solution and those of its runners-up that can be, with the rows pinned to comply."""
        if (pinned := self._pinned(solution, encoding.encode(self.X))) is None:
            raise ValueError(
                "no way was found to honour cannot_link and partial_labels with the "
                f"{solution.n_clusters} clusters that the search returned: raise min_clusters"
            )
        return pinned

    @property
    def _constraints(self) -> Constraints:
        return Constraints(**vars(self))

    def _pinned(self, solution: Solution, Z: Floats) -> Solution | None:
        costs = np.nan_to_num(solution.cluster_costs(Z), posinf=1e300)
        log_chances = (costs.min(axis=1, keepdims=True) - costs).clip(min=-_SUREST)
        if (labels := self._constraints.assign(log_chances)) is None:
            return None
        others: dict[str, Any] = {
            kind: tuple(filter(None, (self._pinned(each, Z) for each in getattr(solution, kind))))
            for kind in ("alternatives", "hall_of_fame")
        }
        return replace(solution.pinning(self.rows, labels), **others)


def observer(table: Source, sample: Sample, encoding: Encoding) -> Callable[[], Floats] | None:
    """`Problem.observe`, for a sample of all rows that count, if it may have been imputed."""
    if sample.filler is None or sample.is_partial:
        return None
    rows = np.arange(table.n_rows) if sample.rows is None else sample.rows
    return cache(lambda: encoding.encode(table.take(rows)))


def _pairs(given: Any, name: str, n: int) -> Ints:
    wanted = f"{name} must be pairs of row positions, such as [(0, 5), (2, 7)]"
    try:
        pairs = np.asarray(given if hasattr(given, "shape") else list(given or ()))
    except (TypeError, ValueError) as error:
        raise ValueError(wanted) from error
    if not pairs.size:
        return np.empty((0, 2), np.int64)
    is_whole = pairs.dtype.kind in "iu" or (
        pairs.dtype.kind == "f" and (pairs == pairs.round()).all()
    )
    if pairs.ndim != 2 or pairs.shape[1] != 2 or not is_whole:
        raise ValueError(f"{wanted}, not {pairs.dtype} of shape {pairs.shape}")
    if (outside := (pairs < 0) | (pairs >= n)).any():
        raise ValueError(
            f"{name} names row {pairs[outside][0]}, but the table has rows 0 to {n - 1}: "
            "give positions, not index labels"
        )
    return pairs.astype(np.int64)


def _as_pairs(labels: Any, n: int) -> tuple[Ints, Ints]:
    """Must-links from each known row to the first of its class, and cannot-links between those."""
    values = np.asarray(labels, dtype=None if hasattr(labels, "__array__") else object)
    if values.shape not in ((n,), (n, 1)):
        raise ValueError(
            f"partial_labels needs a label, or -1, for each of {n} rows, not shape {values.shape}"
        )
    import pandas as pd  # which a fit of an array does not otherwise load

    codes, classes = pd.factorize(values.ravel())
    unknown = [-1, *(code for code, name in enumerate(classes) if name in (-1, "-1"))]
    rows = np.flatnonzero(~np.isin(codes, unknown))
    _, first, which = np.unique(codes[rows], return_index=True, return_inverse=True)
    if len(first) > MOST_CLASSES:
        raise ValueError(
            f"partial_labels has {len(first):,} classes, and the limit is {MOST_CLASSES}: "
            "mark unknown rows with -1"
        )
    heads = rows[first]
    return np.column_stack([heads[which], rows]), heads[np.array(np.triu_indices(len(heads), 1)).T]


def _contradiction(chains: Any, rows: Ints, first: int, last: int, has_labels: bool) -> str:
    if first == last:
        return f"cannot_link parts row {rows[first]} from itself"
    before, path = breadth_first_order(chains, last, directed=False)[1], [first]
    while path[-1] != last:
        path.append(before[path[-1]])
    names = [str(row) for row in rows[path]]
    chain = " - ".join(names if len(names) <= 12 else [*names[:6], "...", *names[-5:]])
    also = " or partial_labels" * has_labels
    return (
        f"cannot_link{also} parts rows {rows[first]} and {rows[last]}, but must_link{also} "
        f"joins them: {chain}"
    )
