"""Step 2, sample: the rows in memory that the encoding is fitted to and the search works on."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from evoclust._arrays import Bools, Floats, Ints
from evoclust._estimator.alike import told_kinds
from evoclust._estimator.encode import Encoding
from evoclust._estimator.kinds import Kinds
from evoclust._estimator.measured import check_table, measuring
from evoclust._estimator.settings import Settings
from evoclust._estimator.state import FittedState
from evoclust._estimator.wide import n_components, projecting
from evoclust._mixture.imputation import Imputer, discounts, has_enough
from evoclust._sampling import survey, thin
from evoclust._sampling.pool import POOL_ROWS, chosen_rows
from evoclust.scale import Columns, Source
from evoclust.scale._local import held
from evoclust.scale._source import cut

# Of a wide table that is not in memory, this many cells are brought there, or this many rows.
_HELD_CELLS, _FEWEST_HELD = 2**26, 256


@dataclass(frozen=True)
class Filler:
    """Imputes missing numbers, by the levels too. A missing level stays as it is."""

    kinds: Kinds
    imputer: Imputer

    def fill(self, X: Floats, n_jobs: int = 1) -> tuple[Floats, Floats | float]:
        """The rows with no missing number, and the factor that this puts on each one's weight."""
        kinds = self.kinds
        if not ((gaps := np.isnan(X)).any() and (gaps := gaps & ~kinds.is_discrete).any()):
            return X, 1.0
        filled = kinds.collapse(self.imputer.fill(kinds.expand(X, fill=True), n_jobs))
        return np.where(gaps, filled, X), discounts(gaps)


@dataclass(frozen=True)
class Sample:
    """Rows that count, in the user's units, with their missing numbers imputed.

    Rows that are to be embedded are as the table has them: of any type, sparse, or with gaps.

    Attributes
    ----------
    discounts : ndarray of shape (m,), or 1
        The factor that imputation has yet to put on `weights`.
    rows : ndarray of shape (m,), or None
        Their places in the table; None if they are the whole of it.
    is_partial : bool
        Whether rows that count were left out, so that the solution must be refined.
    """

    X: Floats
    weights: Floats
    discounts: Floats | float
    rows: Ints | None
    is_partial: bool
    kinds: Kinds
    filler: Filler | None

    def cells(self, places: Ints, table: Source) -> Any:
        """A copy of some of the rows. If `X` was let go, they are read from the `table` again."""
        if len(self.X) or self.rows is None:
            return self.X[places]
        return table.take(self.rows[places])


def sampled(
    table: Source, settings: Settings, rng: np.random.Generator, earlier: FittedState | None
) -> tuple[Encoding, Sample, Floats]:
    """The encoding, which is fitted only once, the rows to search, and those rows encoded."""
    encoding, most = earlier.encoding if earlier else None, settings.strategy.max_rows
    before = rng.bit_generator.state
    found = _embedded(table, settings, rng, encoding)
    if isinstance(found, tuple):
        sample, Z = thinned(*found[1:], most, rng)
        if sample.is_partial and table.in_memory:  # the search has a better use for the memory
            sample = replace(sample, X=sample.X[:0].copy())
        return found[0], sample, Z
    rng.bit_generator.state = before  # as if no projection had been tried
    encoding = encoding or found
    sample = gather(table, settings, rng, earlier, encoding.kinds if encoding else None)
    encoding = encoding or Encoding.fit(
        table.columns, settings.normaliser, sample.X, sample.weights, sample.kinds
    )
    return encoding, *thinned(sample, encoding.encode(sample.X), most, rng)


def _embedded(
    table: Source, settings: Settings, rng: np.random.Generator, encoding: Encoding | None
) -> tuple[Encoding, Sample, Floats] | Encoding | None:
    """`sampled` for rows that are embedded, which no copy widens or fills.

    For others it is None, or their encoding if that had to be fitted to find out.
    """
    count, columns = 0, table.columns
    if is_measured := settings.distance.is_embedded:
        check_table(table, settings, encoding is None)
    elif not (encoding.embedding if encoding else (count := n_components(columns, settings))):
        return None
    # Only in few columns is a stratified sample better than a random one, and worth a larger draw.
    size = max(settings.strategy.max_rows or table.n_rows, POOL_ROWS * (columns.width <= 3))
    if not (table.in_memory or columns.is_sparse):
        size = min(size, max(_HELD_CELLS // columns.width, _FEWEST_HELD))
    rows, weights = chosen_rows(table, size, rng)
    X, is_partial = table.take(rows, settings.n_jobs), len(rows) < _n_counted(table)
    if is_measured:
        encoding = encoding or measuring(table, X, weights, rows, settings)
    elif not sparse.issparse(X) and any(np.isnan(part).any() for part, *_ in cut(X, None, 0)):
        usable = _usable(np.isnan(X), weights, None if encoding else columns)
        if not usable.all():
            X, weights, rows = X[usable], weights[usable], rows[usable]
    if not (encoding := encoding or projecting(columns, X, weights, settings, count)):
        return None
    if not encoding.embedding:
        return encoding if len(rows) == table.n_rows else None
    Z = encoding.encode_table(held(X, None, columns), settings.n_jobs)
    if not (usable := ~np.isnan(Z[:, 0])).any():
        raise ValueError("no row that counts has enough cells to be placed")
    if not usable.all():
        X, Z, weights, rows = X[usable], Z[usable], weights[usable], rows[usable]
    places = None if len(rows) == table.n_rows else rows
    return encoding, Sample(X, weights, 1.0, places, is_partial, encoding.kinds, None), Z


def _n_counted(table: Source) -> int:
    return table.n_rows if table.weights is None else int(np.count_nonzero(table.weights))


def _usable(gaps: Bools, weights: Floats, needed: Columns | None) -> Bools:
    """Which rows count and have enough cells. Each of the `needed` columns must have one."""
    usable = (weights > 0) & has_enough(gaps)
    empty = np.flatnonzero(gaps[usable if usable.any() else weights > 0].all(axis=0))
    if needed and len(empty):
        names = ", ".join(needed.shown(j) for j in empty[:12].tolist())
        raise ValueError(
            f"column {names} is missing (NaN) in every row that can be clustered: drop it"
        )
    if not usable.any():
        raise ValueError("every row is missing (NaN) in more than half of the columns")
    return usable


def gather(
    table: Source,
    settings: Settings,
    rng: np.random.Generator,
    earlier: FittedState | None,
    kinds: Kinds | None,
) -> Sample:
    """The whole table or, if that is too long, a survey of it.

    The centres of an `earlier` fit lend values too, so that a batch may lack a whole column.
    """
    most, rows = settings.strategy.max_rows, None
    n_counted = _n_counted(table)
    if table.in_memory and (most is None or n_counted <= most):
        X, weights, _ = table.whole()
    else:
        X, weights, rows = survey(table, rng, settings.n_jobs)
    is_partial, usable, has_gaps = len(X) < n_counted, weights > 0, np.isnan(X).any()
    if has_gaps or earlier:
        gaps = earlier.encoding.kinds.gaps(X) if earlier else np.isnan(X)
        usable = _usable(gaps, weights, None if earlier else table.columns)
    if not usable.all():
        X, weights = X[usable], weights[usable]
        rows = np.flatnonzero(usable) if rows is None else rows[usable]
    rows = None if len(X) == table.n_rows else rows
    kinds = kinds or told_kinds(table.columns, X, weights, settings.kinds)
    if not (has_gaps or is_partial):  # rows outside a survey may have gaps that it has not
        return Sample(X, weights, 1.0, rows, is_partial, kinds, None)
    donors = kinds.expand(X, fill=True)
    if earlier:
        donors = np.vstack([donors, earlier.encoding.unscale(earlier.solution.centres)])
    # A generator of its own: a sample is then the same whether or not it is imputed.
    filler = Filler(kinds, Imputer.fit(donors, rng.spawn(1)[0]))
    filled, factors = filler.fill(X, settings.n_jobs)
    return Sample(filled, weights, factors, rows, is_partial, kinds, filler)


def thinned(
    sample: Sample, Z: Floats, most: int | None, rng: np.random.Generator
) -> tuple[Sample, Floats]:
    """At most `most` of the rows, at the weights to search with, and their part of `Z`."""
    sample = replace(sample, weights=sample.weights * sample.discounts, discounts=1.0)
    if most is not None and len(Z) > most:
        kept, weights = thin(Z, sample.weights, most, rng)
        rows = kept if sample.rows is None else sample.rows[kept]
        sample = replace(sample, X=sample.X[kept], weights=weights, rows=rows, is_partial=True)
        Z = Z[kept]
    return sample, np.ascontiguousarray(Z)
