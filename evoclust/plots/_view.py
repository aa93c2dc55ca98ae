"""Which rows are drawn, and on what plane."""

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import eigh
from sklearn.utils.extmath import randomized_svd

from evoclust._arrays import Bools, Floats, Ints
from evoclust._estimator import EvoClust
from evoclust._estimator.settings import is_whole
from evoclust._mixture.scoring import score
from evoclust._sampling import survey
from evoclust.plots._style import short
from evoclust.scale import as_source

# A cluster keeps this many rows when others are thinned, so that it stays in sight.
_FEWEST_SHOWN = 30
# Added to the spread within clusters, as a share of its median. With many columns, some direction
# always separates the clusters by chance, and this keeps the plane out of it.
_RIDGE = 0.25
_MOST_COMPONENTS = 30


class Rows(NamedTuple):
    """Some of a table's `n_total` rows: in the user's units, normalised, and as judged.

    The missing cells of `Z` are imputed.
    """

    X: Floats
    Z: Floats
    labels: Ints
    outliers: Bools
    n_total: int


class View(NamedTuple):
    """A map from normalised rows to the one or two coordinates of a plot."""

    place: Callable[[Floats], Floats]
    names: tuple[str, ...]
    #: The columns shown, if the axes are columns and not a projection.
    columns: list[int] | None = None

    def points(self, rows: Rows) -> Floats:
        """Where each row is drawn. A row that lacks one of the columns shown has NaN."""
        return rows.X[:, self.columns] if self.columns else self.place(rows.Z)


def pick_rows(model: EvoClust, X: Any, max_points: int) -> Rows:
    """About `max_points` rows that have a cluster, the same ones each time."""
    if not is_whole(max_points, 1):
        raise ValueError(f"max_points must be a whole number of at least 1, not {max_points!r}")
    rng = np.random.default_rng(0)
    source = as_source(X, None, model._state.encoding.columns)
    pool = survey(source, rng, model.n_jobs).X
    labels, outliers = score(model.solution_, model.normalise(pool), "labels", "outliers")
    if (labels < 0).all():
        raise ValueError("there is nothing to draw: every row has under half of its cells")
    share = max_points / np.count_nonzero(labels >= 0)
    floor = min(_FEWEST_SHOWN, max_points // (2 * model.n_clusters_))
    kept = []
    for cluster in range(model.n_clusters_):
        own = np.flatnonzero(labels == cluster)
        kept.append(rng.permutation(own)[: max(round(share * len(own)), floor, 1)])
    # Shuffled, so that no cluster is painted over another.
    index = rng.permutation(np.concatenate(kept))
    (Z,) = score(model.solution_, model.normalise(pool[index]), "imputed")
    return Rows(pool[index], Z, labels[index], outliers[index], source.n_rows)


def choose_view(model: EvoClust, rows: Rows, columns: Sequence[str | int] | None) -> View:
    """The chosen columns; else all, if there are at most two; else a projection."""
    names = model._state.encoding.columns.names
    if columns is None and len(names) > 2:
        return _projection(rows, names)
    places = list(range(len(names))) if columns is None else _places(columns, names)
    titles = tuple(short(names[j]) for j in places)
    return View(lambda Z: model.denormalise(Z)[:, places], titles, places)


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


def _projection(rows: Rows, names: tuple[str, ...]) -> View:
    """The plane in which the rows spread most, relative to their spread within clusters.

    Where the clusters differ in fewer than two directions, the ridge makes the rest of the plane
    the principal component.
    """
    Z, labels = rows.Z, rows.labels
    if not rows.outliers.all():
        Z, labels = Z[~rows.outliers], labels[~rows.outliers]
    origin = Z.mean(axis=0)
    basis = np.eye(len(names))
    if len(names) > _MOST_COMPONENTS and len(Z) > 2:
        basis = randomized_svd(Z - origin, _MOST_COMPONENTS, random_state=0)[2].T
    spread = (Z - origin) @ basis
    spread /= np.abs(spread).max() or 1.0
    inner = spread.copy()
    for cluster in np.unique(labels):
        inner[labels == cluster] -= inner[labels == cluster].mean(axis=0)
    within = inner.T @ inner
    variances = np.linalg.eigvalsh(within)
    within += max(_RIDGE * np.median(variances), 1e-4 * variances[-1], 1e-9) * np.eye(len(within))
    axes = np.linalg.qr(basis @ eigh(spread.T @ spread, within)[1][:, :-3:-1])[0]
    influence = axes * Z.std(axis=0)[:, None]
    signs = np.where(influence[np.abs(influence).argmax(axis=0), [0, 1]] < 0, -1, 1)
    titles = tuple(_axis_title(i + 1, influence[:, i] * signs[i], names) for i in range(2))
    return View(lambda Z: (Z - origin) @ (axes * signs), titles)


def _axis_title(number: int, influence: Floats, names: tuple[str, ...]) -> str:
    """An axis in words: the columns that move a row most along it, and which way."""
    leading = np.argsort(-np.abs(influence), kind="stable")[:2]
    terms = [
        f"{'high' if influence[j] > 0 else 'low'} {short(names[j], 22)}"
        for j in leading
        if abs(influence[j]) > influence.max() / 4
    ]
    return f"axis {number}: {', '.join(terms)} →" if terms else f"axis {number}"
