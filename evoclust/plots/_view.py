"""Which rows are drawn, and on what plane."""

from collections.abc import Callable, Sequence
from itertools import combinations
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import eigh
from scipy.spatial import KDTree
from scipy.stats import rankdata
from sklearn.utils.extmath import randomized_svd

from evoclust._arrays import Bools, Floats, Ints
from evoclust._estimator import EvoClust
from evoclust._estimator.contrasts import level_of
from evoclust._estimator.embedding import Globe
from evoclust._estimator.settings import is_whole
from evoclust._estimator.summary import is_wide
from evoclust._mixture.scoring import score
from evoclust._sampling import survey
from evoclust._sampling.pool import chosen_rows
from evoclust.plots._style import counted, short
from evoclust.scale import as_source
from evoclust.scale._levels import spelling
from evoclust.scale._source import cut

# A cluster keeps this many rows when others are thinned, so that it stays in sight.
_FEWEST_SHOWN = 30
# The rows of a wide table from which those to draw are chosen.
_WIDE_POOL = 10_000
_DECODED_CELLS = 2**22
# Added to the spread within clusters, as a share of its median. With many columns, some direction
# always separates the clusters by chance, and this keeps the plane out of it.
_RIDGE = 0.25
_MOST_COMPONENTS = 30
# Pairs of the first few axes are judged on some rows, and replace the first two for this gain.
_MOST_AXES, _JUDGED_ROWS, _GAIN = 4, 2000, 0.02
# Points are told apart down to this share of an axis, and judged by so many neighbours.
_DOT, _NEIGHBOURS = 0.005, 5
# An axis is named after a column only if their ranks have at least this correlation.
_TELLING = 0.3
# Rows of one level are spread over this much of the way to the next, so that all can be seen.
_JITTER = 0.3


class Rows(NamedTuple):
    """Some of a table's `n_total` rows: in the user's units, normalised, and as judged.

    The missing cells of `Z` are imputed.
    """

    X: Floats
    Z: Floats
    labels: Ints
    outliers: Bools
    n_total: int

    def take(self, index: Ints) -> Rows:
        labels, outliers = self.labels[index], self.outliers[index]
        return Rows(self.X[index], self.Z[index], labels, outliers, self.n_total)


class Scale(NamedTuple):
    """An axis of levels: the `values` of the column stand at 0, 1, 2 and so on."""

    values: Floats
    titles: list[str]


class Seam(NamedTuple):
    """An axis of longitudes, which runs east for 360 degrees from one where no row is."""

    start: float


class View(NamedTuple):
    """A map from normalised rows to the one or two coordinates of a plot."""

    place: Callable[[Floats], Floats]
    names: tuple[str, ...]
    #: The columns shown, if the axes are columns and not a projection.
    columns: list[int] | None = None
    #: For each of those, its levels or its seam if it has any.
    scales: tuple[Scale | Seam | None, ...] = ()
    how: str = "projected"

    def points(self, rows: Rows) -> Floats:
        """Where each row is drawn. A row that lacks one of the columns shown has NaN."""
        if not self.columns:
            return self.place(rows.Z)
        points = _on_scales(_dense(rows.X[:, self.columns]), self.scales)
        if len(self.columns) == 2:
            shifts = np.random.default_rng(0).uniform(-_JITTER, _JITTER, points.shape)
            points += shifts * [isinstance(scale, Scale) for scale in self.scales]
        return points


def pick_rows(model: EvoClust, X: Any, max_points: int) -> Rows:
    """About `max_points` rows that have a cluster, the same ones each time."""
    if not is_whole(max_points, 1):
        raise ValueError(f"max_points must be a whole number of at least 1, not {max_points!r}")
    encoding = model._state.encoding
    source = as_source(X, None, encoding.columns)
    rng = np.random.default_rng(0)
    if is_wide(model._state):
        size = max(max_points, _WIDE_POOL)
        pool = source.take(chosen_rows(source, size, rng)[0], model.n_jobs)
    else:
        pool = survey(source, rng, model.n_jobs).X
    placed = [encoding.place(rows) for rows, *_ in cut(pool, None, 0, stays_sparse=True)]
    Z, is_remote = (
        np.concatenate(parts) for parts in zip(*((p.Z, p.is_remote) for p in placed), strict=True)
    )
    labels, outliers = score(model.solution_, Z, "labels", "outliers")
    if (labels < 0).all():
        raise ValueError("there is nothing to draw: every row has under half of its cells")
    rows = Rows(pool, Z, labels, outliers | is_remote, source.n_rows)
    rows = rows.take(thinned(labels, max_points))
    return rows._replace(Z=score(model.solution_, rows.Z, "imputed")[0])


def thinned(labels: Ints, size: int) -> Ints:
    """The places of about `size` rows, shuffled so that no cluster is painted over another."""
    rng, clusters = np.random.default_rng(0), np.unique(labels[labels >= 0])
    share = size / np.count_nonzero(labels >= 0)
    floor = min(_FEWEST_SHOWN, size // (2 * len(clusters)))
    kept = []
    for cluster in clusters:
        own = np.flatnonzero(labels == cluster)
        kept.append(rng.permutation(own)[: max(round(share * len(own)), floor, 1)])
    return rng.permutation(np.concatenate(kept))


def choose_view(model: EvoClust, rows: Rows, columns: Sequence[str | int] | None) -> View:
    """The chosen columns; else all, if there are at most two; else a projection."""
    encoding = model._state.encoding
    names = encoding.columns.names
    if columns is None and (len(names) > 2 or encoding.columns.is_pairwise):
        place = _projection(rows)
        return View(place, _axis_titles(model, rows, place(rows.Z)))
    in_order = [1, 0] if isinstance(encoding.embedding, Globe) else list(range(len(names)))
    places = in_order if columns is None else _places(columns, names)
    titles, scales = (
        tuple(short(names[j]) for j in places),
        tuple(_scale(model, rows, j) for j in places),
    )

    def place_in_columns(Z: Floats) -> Floats:
        parts = np.array_split(Z, 1 + len(Z) * len(names) // _DECODED_CELLS)
        return _on_scales(
            np.vstack([encoding.decode(part)[:, places] for part in parts if len(part)]), scales
        )

    return View(place_in_columns, titles, places, scales)


def extent(model: EvoClust) -> str:
    """What the model's rows are made of."""
    columns = model._state.encoding.columns
    return "distances" if columns.is_pairwise else counted(columns.width, "column")


def _scale(model: EvoClust, rows: Rows, j: int) -> Scale | Seam | None:
    if j == 1 and isinstance(model._state.encoding.embedding, Globe):
        east = np.unique(_dense(rows.X)[:, j] % 360)
        gaps = np.diff(east, append=east[0] + 360)
        return Seam(east[gaps.argmax()] + gaps.max() / 2 - 360)
    kinds, columns = model._state.encoding.kinds, model._state.encoding.columns
    if levels := columns.levels_of(j):
        return Scale(np.arange(len(levels), dtype=np.float64), [spelling(each) for each in levels])
    values = kinds.values.get(j, kinds.pairs.get(j))
    return None if values is None else Scale(values, list(map(spelling, values.tolist())))


def _dense(X: Any) -> Floats:
    return np.asarray(X.toarray() if sparse.issparse(X) else X, np.float64)


def _on_scales(X: Floats, scales: Sequence[Scale | Seam | None]) -> Floats:
    X = X.copy()
    for axis, scale in enumerate(scales):
        if isinstance(scale, Seam):
            X[:, axis] = (X[:, axis] - scale.start) % 360 + scale.start
        elif scale is not None:
            X[:, axis] = np.interp(X[:, axis], scale.values, np.arange(len(scale.values)))
    return X


def _places(columns: Sequence[str | int], names: tuple[str, ...]) -> list[int]:
    wanted = [columns] if isinstance(columns, str | Integral) else list(columns)
    places = []
    for column in wanted:
        if column in names:
            places.append(names.index(column))
        elif is_whole(column, 0) and int(column) < len(names):
            places.append(int(column))
        else:
            raise ValueError(f"the model has no column {column!r}; it has {list(names[:20])}")
    if len(places) not in (1, 2) or len(set(places)) < len(places):
        raise ValueError(f"columns must be one column or two different ones, not {columns!r}")
    return places


def _projection(rows: Rows) -> Callable[[Floats], Floats]:
    """To the plane in which the rows spread most, relative to their spread within clusters.

    Where the clusters differ in fewer than two directions, the ridge makes the rest of the plane
    the principal component. The two coordinates are uncorrelated.
    """
    Z, labels = rows.Z, rows.labels
    if not rows.outliers.all():
        Z, labels = Z[~rows.outliers], labels[~rows.outliers]
    origin = Z.mean(axis=0)
    if Z.shape[1] > _MOST_COMPONENTS and len(Z) > 2:
        basis = randomized_svd(Z - origin, _MOST_COMPONENTS, random_state=0)[2].T
    else:
        basis = np.eye(Z.shape[1], max(min(Z.shape[1], _MOST_COMPONENTS), 2))
    spread = (Z - origin) @ basis
    spread /= np.abs(spread).max() or 1.0
    inner = spread.copy()
    for cluster in np.unique(labels):
        inner[labels == cluster] -= inner[labels == cluster].mean(axis=0)
    within = inner.T @ inner
    variances = np.linalg.eigvalsh(within)
    usual = np.median(variances[variances >= 1e-9 * variances[-1]])  # one-hot columns sum to 1
    within += max(_RIDGE * usual, 1e-4 * variances[-1], 1e-9) * np.eye(len(within))
    axes = eigh(spread.T @ spread, within)[1][:, ::-1]
    # A cluster that lies far off would take a whole axis, and leave the others in a heap.
    pairs = list(combinations(range(min(len(np.unique(labels)) - 1, len(axes), _MOST_AXES)), 2))
    few = slice(_JUDGED_ROWS)
    merits = [purity(spread[few] @ axes[:, pair], labels[few]) for pair in pairs]
    is_better = merits and max(merits) > merits[0] + _GAIN
    axes = basis @ axes[:, pairs[np.argmax(merits)] if is_better else (0, 1)]
    axes /= np.linalg.norm(axes, axis=0) + 1e-300
    leading = np.abs(influence := axes * Z.std(axis=0)[:, None]).argmax(axis=0)
    axes *= np.where(influence[leading, [0, 1]] < 0, -1, 1)
    return lambda Z: (Z - origin) @ axes


def purity(points: Floats, labels: Ints) -> float:
    """The share of the points' nearest neighbours, as the eye sees them, that have their label."""
    points = points / (np.ptp(points, axis=0) + 1e-300)
    points += np.random.default_rng(0).normal(0, _DOT, points.shape)
    nearest = KDTree(points).query(points, min(_NEIGHBOURS + 1, len(points)))[1]
    return float((labels[nearest[:, 1:]] == labels[:, None]).mean())


def _axis_titles(model: EvoClust, rows: Rows, points: Floats) -> tuple[str, ...]:
    """Each axis by the columns that rise or fall most along it. No column names both."""
    encoding = model._state.encoding
    if is_wide(model._state):
        return "axis 1", "axis 2"
    kinds, ranks = encoding.kinds, []
    for table in (kinds.expand(_dense(rows.X)), points):
        own = rankdata(table, axis=0, nan_policy="omit")
        own = np.nan_to_num(own - (np.count_nonzero(own == own, axis=0) + 1) / 2)
        ranks.append(own / (np.linalg.norm(own, axis=0) + 1e-300))
    correlations = ranks[0].T @ ranks[1]
    # A category is named by a level that rises along the axis.
    strength = np.where(kinds.is_number[:, None], np.abs(correlations), correlations)
    terms: list[list[str]] = [[], []]
    is_free = np.ones(encoding.columns.width, dtype=bool)
    for axis in (0, 1, 0, 1):
        merits = strength[:, axis] * is_free[kinds.sources]
        if terms[axis]:  # the second name must belong more to this axis than to the other
            merits *= strength[:, axis] >= np.abs(correlations[:, 1 - axis])
        if merits[at := int(merits.round(9).argmax())] < _TELLING:
            continue
        j, rises = kinds.sources[at], bool(correlations[at, axis] > 0)
        is_free[j] = False
        if kinds.is_discrete[j]:
            is_free[kinds.sources[np.abs(ranks[0].T @ ranks[0][:, at]) > 0.999]] = False
            terms[axis].append(short(level_of(encoding, at, rises), 34))
        else:
            terms[axis].append(
                f"{'high' if rises else 'low'} {short(encoding.columns.names[j], 22)}"
            )
    return tuple(
        f"axis {axis}" + f": {', '.join(own)} →" * bool(own) for axis, own in enumerate(terms, 1)
    )
