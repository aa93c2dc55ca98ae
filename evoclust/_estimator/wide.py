"""The encoding of a table with more columns than the strategy searches well."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from evoclust._arrays import Floats
from evoclust._estimator.alike import told_kinds
from evoclust._estimator.embedding import Components, Terms, terms
from evoclust._estimator.encode import Encoding
from evoclust._estimator.kinds import Kinds
from evoclust._estimator.settings import Settings
from evoclust._sampling import draw
from evoclust.normalisers import Auto, Identity, MinMax, Range, ZScore
from evoclust.normalisers._affine import affine
from evoclust.normalisers._units import Units
from evoclust.scale import Columns
from evoclust.scale._columns import WIDEST_MADE_DENSE

#: A wider table is refused. It is the width of scikit-learn's hashed text.
MOST_COLUMNS = 2**20
#: With orders or a distance that the user chose, all columns are searched up to this many.
_MOST_AS_ASKED = 1021
#: Above this many, columns that could all be searched are projected if this share of them will do.
_MOST_AMID_NOISE, _TELLING_SHARE = 20, 0.25
#: The components are fitted to at most this many rows.
_MOST_ROWS = 20_000
# Kinds and scales are told from this many cells, but from no fewer rows than this.
_TELLING_CELLS, _TELLING_ROWS = 2**20, 128


def n_components(columns: Columns, settings: Settings) -> int:
    """The most components that these columns may be projected on; 0 if they never are."""
    distance, most = settings.distance, settings.max_columns
    can_turn = distance.is_euclidean or distance.is_angular
    n_numbers = columns.width - sum(map(bool, columns.levels))
    if columns.is_sparse:
        if not can_turn:
            raise ValueError(
                f"{type(distance).__name__} needs every column, and a sparse matrix of over "
                f"{WIDEST_MADE_DENSE} is projected: use distance='euclidean' or 'cosine', or "
                "pass X.toarray()"
            )
        most = most or WIDEST_MADE_DENSE
    elif most is None or n_numbers <= min(most, _MOST_AMID_NOISE) or not can_turn:
        return 0
    elif not (distance.is_euclidean and settings.has_default_orders):
        is_ours = all(type(o).__module__.startswith("evoclust.") for o in settings.orders)
        if n_numbers <= max(most, _MOST_AS_ASKED) or not is_ours:
            return 0
    if columns.width > MOST_COLUMNS:
        raise ValueError(
            f"X has {columns.width:,} columns, and the limit is {MOST_COLUMNS:,}: keep fewer, as "
            "with max_features or n_features of a vectoriser"
        )
    return most


def projecting(
    columns: Columns, X: Any, weights: Floats, settings: Settings, most: int
) -> Encoding | None:
    """The encoding of rows of any type.

    If they are better searched as they are, it has no embedding; or it is None, unless it is just
    what `Encoding.fit` would give for all these rows.
    """
    n, plain = len(X), None
    if len(X) > _MOST_ROWS:
        rows, weights = draw(weights, _MOST_ROWS, np.random.default_rng(0))
        X = X[rows]
    allowed = most
    if columns.is_sparse:
        encoding = _of_sparse(columns, X, weights, settings)
        few, shares = sparse.csr_array(X, dtype=np.float64), weights
    else:
        few, shares = _telling(X, weights)
        is_wide = columns.width - sum(map(bool, columns.levels)) > most
        kinds = told_kinds(columns, few, shares, settings.kinds, is_projected=is_wide)
        numbers = np.delete(kinds.sources, list(beside := _beside(kinds, most)))
        gaps = np.isnan(few) & ~kinds.is_discrete
        fitted = partial(Encoding.fit, columns, settings.normaliser, weights=shares, kinds=kinds)
        if not is_wide and len(few) == n <= _TELLING_CELLS // columns.width and not gaps.any():
            plain = fitted(few)
        if len(numbers) <= most:
            # Noise in many columns hides a thin shape in the others. Counts and scales have
            # neurons of their own.
            allowed = int(_TELLING_SHARE * len(numbers))
            is_plain = {kinds.names[j] for j in numbers} <= {"real", "amount"}
            if len(numbers) <= _MOST_AMID_NOISE or len(X) <= 2 * allowed + 1 or not is_plain:
                return plain
        encoding = plain or fitted(np.where(gaps, _medians(few), few) if gaps.any() else few)
        encoding = replace(encoding, beside=beside)
        if len(X) > _telling_size(X):  # the columns' ends are no rows
            few, shares = few[:-2], shares[:-2]
    length = _length_of_terms(encoding, few, shares, settings) if allowed == most else None
    components = (Components if length is None else Terms).fit(
        X,
        weights,
        lambda rows: terms.at_length(encoding.to_embed(rows), length or 0.0),
        most,
        # Angles are taken about the origin, which must therefore stay where it is.
        is_centred=not settings.distance.is_angular,
        n_jobs=settings.n_jobs,
    )
    if isinstance(components, Terms) and length:
        components = replace(components, length=length)
    return replace(encoding, embedding=components) if components.shape[1] <= allowed else plain


def _length_of_terms(
    encoding: Encoding, X: Any, weights: Floats, settings: Settings
) -> float | None:
    """The `Terms.length` for these rows, or None if they are not to be taken for terms."""
    normaliser = settings.normaliser
    is_free = (
        type(normaliser) is Auto and normaliser.shared_scale and settings.distance.is_euclidean
    )
    if not is_free or encoding.beside:
        return None
    if terms.are_weighted_terms(X):
        return 0.0
    if not terms.are_counted_terms(X, weights):
        return None
    own = terms.lengths(encoding.to_embed(X))
    if not (told := (own > 0) & (own < np.inf)).any():
        return None
    return float(np.exp(np.average(np.log(own[told]), weights=weights[told])))


def _telling(X: np.ndarray, weights: Floats) -> tuple[Floats, Floats]:
    """Enough rows to fit a normaliser to, and if they are not all, two with the columns' ends."""
    if len(X) <= (size := _telling_size(X)):
        return X.astype(np.float64), weights
    rows, shares = draw(weights, size, np.random.default_rng(0))
    few = np.vstack([X[rows], np.fmin.reduce(X), np.fmax.reduce(X)], dtype=np.float64)
    return few, np.append(shares, [weights.min()] * 2)


def _telling_size(X: np.ndarray) -> int:
    return max(_TELLING_CELLS // X.shape[1], _TELLING_ROWS)


def _medians(X: Floats) -> Floats:
    places = (np.count_nonzero(~np.isnan(X), axis=0) - 1) // 2
    return np.take_along_axis(np.sort(X, axis=0), places[None], 0)[0]


def _beside(kinds: Kinds, most: int) -> tuple[int, ...]:
    """The expanded columns that are not projected: categories, and flags unless they are many."""
    dummies = {j for own in kinds.dummies for j in own}
    flags = set(kinds.pairs) - dummies
    kept = [*kinds.slots, *dummies, *(flags if len(flags) <= most else ())]
    return tuple(np.flatnonzero(np.isin(kinds.sources, kept)).tolist())


def _of_sparse(columns: Columns, X: Any, weights: Floats, settings: Settings) -> Encoding:
    """Scales alone, since a shift would fill the matrix. The projection does the centring."""
    normaliser, kinds = settings.normaliser, settings.kinds
    if {*([kinds] if isinstance(kinds, str) else kinds.values())} - {"real"}:
        raise ValueError(
            f"kinds must be 'real' for a sparse matrix of over {WIDEST_MADE_DENSE} columns: "
            "leave it out, or pass X.toarray()"
        )
    X, shares = sparse.csr_array(X, dtype=np.float64), weights / weights.sum()
    ends = np.array([end(axis=0).toarray().ravel() for end in (X.min, X.max)])
    mean = (shares @ X).clip(*ends)
    if type(normaliser) is Auto and not normaliser.shared_scale:
        state = Range().fit(ends, np.ones(2))
    elif type(normaliser) is Auto:
        state = affine(*Units.of(X, weights, *ends).shift_and_scale())
    elif type(normaliser) in (MinMax, Range, Identity):
        state = normaliser.fit(ends, np.ones(2))
    elif type(normaliser) is ZScore:
        variances = (shares @ X.power(2) - mean**2) * (ends[1] > ends[0])
        state = affine(mean, np.sqrt(variances.clip(min=0)))
    else:
        raise ValueError(
            f"{type(normaliser).__name__} cannot normalise a sparse matrix of over "
            f"{WIDEST_MADE_DENSE} columns: choose 'auto', 'none', 'minmax', 'range' or 'zscore', "
            "or transform X.data yourself"
        )
    if settings.distance.is_angular and type(normaliser) is not Auto and state["shift"].any():
        raise ValueError(
            f"{type(normaliser).__name__} would move the origin of a sparse matrix, about which "
            "angles are taken: choose 'auto', 'none' or 'range'"
        )
    return Encoding(columns, normaliser, state | {"shift": np.zeros(columns.width)}, mean)
