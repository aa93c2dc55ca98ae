"""A table beside its labels, with the columns that were not clustered: what is to be described."""

import os
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, Self

import narwhals as nw
import numpy as np
from scipy import sparse

from evoclust._arrays import Floats, Ints
from evoclust._estimator.state import FittedState
from evoclust._estimator.summary import top_columns
from evoclust._sampling.draws import draw_evenly
from evoclust.scale import Source, Stream, as_source
from evoclust.scale._files import open_file
from evoclust.scale._frames import opened
from evoclust.scale._levels import spelling

#: A table that is not in memory is described by this many of its rows, or fewer if it is wide.
SAMPLE_ROWS = 200_000
_SAMPLE_CELLS, _FEWEST_SAMPLED = 2**24, 2000
_CLASSES = re.compile("(?i)y|(class|label|target|cluster|segment|group|topic|category)(e?s)?")


class Variable(NamedTuple):
    """One column. If it has `levels`, a cell is a place among them. NaN is a missing cell."""

    name: str
    cells: Floats
    levels: tuple[str, ...] = ()
    is_ordered: bool = False


@dataclass(frozen=True, eq=False)
class Described:
    """Rows of a table of `n_total`, by column, with each row's cluster of `k`, or -1.

    `weights`, if there are any, are above 0.
    """

    clustered: list[Variable]
    others: list[Variable]
    labels: Ints
    k: int
    n_total: int
    weights: Floats | None = None

    @classmethod
    def of(
        cls, source: Source, rows: Ints, columns: tuple[list[Variable], ...], labels: Ints, k: int
    ) -> Self:
        """From the clustered and the other `columns` of some `rows`, and the labels of all."""
        weights, n_total = source.weights, source.n_rows
        if weights is not None:
            kept, n_total = weights[rows] > 0, int(np.count_nonzero(weights))
            columns = tuple([v._replace(cells=v.cells[kept]) for v in own] for own in columns)
            rows, weights = rows[kept], weights[rows[kept]]
        return cls(columns[0], columns[1], labels[rows], k, n_total, weights)

    def named(self, names: Any) -> list[Variable]:
        """The columns that have these names, or this one."""
        known = {each.name: each for each in (*self.others, *self.clustered)}
        names = [names] if isinstance(names, str) else [str(name) for name in names]
        if absent := [name for name in names if name not in known]:
            raise ValueError(
                f"X has no column of numbers or levels called {absent[0]!r}; "
                f"it has {list(known)[:20]}"
            )
        return [known[name] for name in dict.fromkeys(names)]


def describe(
    state: FittedState,
    X: Any,
    predict: Callable[[Any], Any],
    n_jobs: int | None,
    weights: Any = None,
) -> Described:
    """All that can be read of `X`. Dates, and free or unique text, are passed over.

    Of a sparse matrix, only the clusters' top columns are read. Under precomputed distances `X` is
    another table, with a row for each training row.
    """
    wanted, kinds = state.encoding.columns, state.encoding.kinds
    if wanted.is_pairwise:
        return _of_training_rows(state, X, weights)
    if isinstance(X, str | os.PathLike):
        X = open_file(Path(X), wanted, rest=True)
    labels = np.asarray(predict(X))
    if wanted.is_sparse:
        names = set(chain(*top_columns(state)))
        return _of_sparse(as_source(X, weights, wanted), names, labels, state.solution.n_clusters)
    if wanted.levels and isinstance(X, np.ndarray | list | tuple):
        X = opened(X, as_frame=True)[0].to_native()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "columns left out")
        texts = [name for j, name in enumerate(wanted.names) if wanted.levels_of(j)]
        source = as_source(X, weights, None, texts)
    places = source.columns.select(wanted)[1] or list(range(wanted.width))
    rows, variables = _variables(
        X, source, dict(zip(places, kinds.is_discrete, strict=True)), n_jobs
    )
    clustered = [variables[j]._replace(name=n) for j, n in zip(places, wanted.names, strict=True)]
    others = [variables[j] for j in sorted(set(range(len(variables))) - set(places))]
    return Described.of(source, rows, (clustered, others), labels, state.solution.n_clusters)


def beside(frame: Any, labels: Ints, k: int, weights: Any = None) -> Described:
    """Columns that were not clustered, in a frame of their own with a row for each label."""
    source = as_source(frame, None, None, opened(frame)[1].names)
    if source.n_rows != len(labels):
        raise ValueError(f"the outcomes have {source.n_rows:,} rows, and the table {len(labels):,}")
    source = source if weights is None else source.weighted(weights)
    rows, variables = _variables(frame, source, {}, None)
    return Described.of(source, rows, ([], variables), labels, k)


def _of_training_rows(state: FittedState, X: Any, weights: Any) -> Described:
    n, k = state.encoding.columns.width, state.solution.n_clusters
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*columns left out")
        source = as_source(X, weights)
    if source.n_rows != n or source.columns.width == n or state.labels is None:
        raise ValueError(
            "distances do not describe clusters: under distance='precomputed', pass a table of "
            f"other columns with a row for each of the {n:,} training rows"
        )
    rows, variables = _variables(X, source, {}, None)
    return Described.of(source, rows, ([], variables), np.asarray(state.labels), k)


def _of_sparse(source: Source, names: set[str], labels: Ints, k: int) -> Described:
    places = [j for j, name in enumerate(source.columns.names) if name in names] or [0]
    rows = draw_evenly(source.n_rows, _sample_size(len(places)), np.random.default_rng(0))[0]
    cells = sparse.csr_array(source.take(rows)[:, places], dtype=np.float64).toarray(order="F")
    names_of = source.columns.names
    variables = [Variable(names_of[j], column) for j, column in zip(places, cells.T, strict=True)]
    return Described.of(source, rows, (variables, []), labels, k)


def _variables(
    X: Any, source: Source, is_discrete: dict[int, bool], n_jobs: int | None
) -> tuple[Ints, list[Variable]]:
    """The numbers of the rows that are read, and their columns."""
    columns, truths, variables = source.columns, _truth_columns(X), []
    rows, cells = _rows(source, n_jobs)
    for j, (name, column) in enumerate(zip(columns.names, cells.T, strict=True)):
        if levels := tuple(map(spelling, columns.levels_of(j))):
            variables.append(Variable(name, column, levels, j in columns.ordered))
        elif name in truths:
            variables.append(Variable(name, column, ("False", "True")))
        elif is_discrete[j] if j in is_discrete else _holds_codes(name, column):
            variables.append(_as_levels(name, column))
        else:
            variables.append(Variable(name, column))
    return rows, variables


def _rows(source: Source, n_jobs: int | None) -> tuple[Ints, Floats]:
    """The numbers and cells of all rows if they are in memory, and otherwise of an even sample."""
    n, d = source.shape
    if not source.in_memory:
        rows = draw_evenly(n, _sample_size(d), np.random.default_rng(0))[0]
        return rows, np.asarray(source.take(rows, n_jobs), np.float64)
    cells, start = np.empty((n, d), order="F"), 0
    for block in source.blocks():
        own = cells[start : (start := start + len(block))]
        own[:] = block.toarray() if sparse.issparse(block) else block  # type: ignore[attr-defined]
        own[np.isinf(own)] = np.nan  # as in a ratio that was not clustered
    return np.arange(n), cells


def _sample_size(width: int) -> int:
    return min(SAMPLE_ROWS, max(_SAMPLE_CELLS // width, _FEWEST_SAMPLED))


def _truth_columns(X: Any) -> set[str]:
    """The names of a frame's columns of True and False, which a source gives as 1 and 0."""
    if isinstance(X, Stream) or not hasattr(type(X), "columns"):
        return set()
    frame, columns = opened(X._meta if hasattr(type(X), "__dask_graph__") else X)
    types = zip(columns.names, frame.schema.dtypes(), strict=True)
    return {name for name, dtype in types if dtype == nw.Boolean}


def _holds_codes(name: str, column: Floats) -> bool:
    """Whether the numbers of a column that has no kind are two codes, or number some classes."""
    there = column[~np.isnan(column)]
    if _CLASSES.fullmatch(name) and not (there % 1).any():
        return len(np.unique(there)) <= np.sqrt(4 * len(there))
    return (
        not (there % 1).any()
        and np.isin(there, (there.min(initial=np.inf), there.max(initial=-np.inf))).all().item()
    )


def _as_levels(name: str, column: Floats) -> Variable:
    values = np.unique(column[~np.isnan(column)])
    codes = np.where(np.isnan(column), np.nan, values.searchsorted(column))
    return Variable(name, codes, tuple(map(spelling, values.tolist())))
