"""From whatever the user passes as `X` to numbers and the names of their columns."""

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_array

from evoclust.scale import Source, as_source, is_out_of_core

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}


class Columns(NamedTuple):
    """The columns of a table. `labels` also holds a frame's labels that are not text."""

    width: int
    labels: tuple[str, ...] | None = None
    are_names: bool = False

    def name(self, j: int) -> str:
        """Column `j` as a message shows it."""
        if self.labels is None:
            return str(j)
        return repr(self.labels[j]) if self.are_names else self.labels[j]


class Table(NamedTuple):
    """Checked rows. `values` is None for a table that is not in memory."""

    source: Source
    columns: Columns
    values: np.ndarray | None = None
    has_gaps: bool = True


def read(X: Any, sample_weight: Any = None, fitted: Columns | None = None) -> Table:
    """Check a table, and put its columns in the order of the `fitted` ones if those are given."""
    if is_out_of_core(X):
        names = fitted.labels if fitted and fitted.are_names else None
        source = as_source(X, sample_weight, expect=names or ())
        found = _columns(source.columns, source.n_columns)
        if fitted is not None and (places := _match(found, fitted)) is not None:
            assert source.columns is not None
            source, found = source.select([source.columns[j] for j in places]), fitted
        _check_count(found, fitted)
        return Table(source, found)
    values, found = numbers(X, fitted)
    if sample_weight is not None and np.asarray(sample_weight).ndim == 0:
        sample_weight = np.full(len(values), sample_weight)
    return Table(as_source(values, sample_weight), found, values, has_gaps(values, found))


def numbers(X: Any, fitted: Columns | None = None) -> tuple[np.ndarray, Columns]:
    """A table in memory as a numeric array, without a copy where none is needed."""
    if _is(X, "pyarrow", "Table"):
        X = X.to_pandas()
    found = None
    if (is_pandas := _is(X, "pandas", "DataFrame")) or _is(X, "polars", "DataFrame"):
        found = _columns(list(X.columns), X.shape[1])
        if fitted is not None and (places := _match(found, fitted)) is not None:
            X, found = X.iloc[:, places] if is_pandas else X[:, places], fitted
        X = _from_pandas(X, found) if is_pandas else _from_polars(X, found)
    elif isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(np.float64), np.nan)
    if not (type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "fiub"):
        X = check_array(X, dtype="numeric", ensure_all_finite=False, estimator="EvoClust")
        if X.dtype.kind in "mM":
            raise ValueError("X holds dates or times: turn them into numbers first")
        X = X.astype(np.float64) if X.dtype.kind == "O" else np.asarray(X)
    found = found or Columns(X.shape[1])
    _check_count(found, fitted)
    return X, found


def _is(X: Any, module: str, name: str) -> bool:
    """`isinstance`, without importing a library that the user has not."""
    return isinstance(X, getattr(sys.modules.get(module), name, ()))


def _columns(labels: Sequence[Any] | None, count: int) -> Columns:
    if labels is None:
        return Columns(count)
    are_names = all(isinstance(label, str) for label in labels)
    return Columns(count, tuple(str(label) for label in labels), are_names)


def _match(found: Columns, fitted: Columns) -> list[int] | None:
    """Where each fitted column is among those found, or None to take them as they stand."""
    if found.labels is None or fitted.labels is None or found.labels == fitted.labels:
        return None
    places = {label: j for j, label in enumerate(found.labels)}
    absent = [label for label in fitted.labels if label not in places]
    if len(absent) == fitted.width and found.are_names != fitted.are_names:
        return None
    if absent:
        raise ValueError(
            f"X lacks columns that the model was fitted on: {_listed(absent)}. "
            f"It has {_listed(found.labels)}"
        )
    wanted = set(fitted.labels)
    if len(wanted) < fitted.width or sum(x in wanted for x in found.labels) > fitted.width:
        raise ValueError("columns that share a name cannot be matched by name: rename them")
    return [places[label] for label in fitted.labels]


def _listed(names: Sequence[str], most: int = 12) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(repr(name) for name in names[:most]) + more


def _check_count(found: Columns, fitted: Columns | None) -> None:
    if fitted is not None and found.width != fitted.width:
        raise ValueError(
            f"X has {found.width} features, but EvoClust is expecting "
            f"{fitted.width} features as input"
        )


def _from_pandas(frame: Any, columns: Columns) -> np.ndarray:
    from pandas.api.types import infer_dtype

    others = {
        j: dtype
        for j, dtype in enumerate(frame.dtypes)
        if dtype.kind not in "fiub"
        and (str(dtype) == "category" or infer_dtype(frame.iloc[:, j]) not in _NUMBERS)
        and frame.iloc[:, j].notna().any()
    }
    _refuse(others, columns)
    if all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in frame.dtypes):
        return frame.to_numpy()
    values = np.empty(frame.shape, order="F")
    for j in range(frame.shape[1]):
        values[:, j] = frame.iloc[:, j].to_numpy(dtype=np.float64, na_value=np.nan)
    return values


def _from_polars(frame: Any, columns: Columns) -> np.ndarray:
    import polars

    others = {
        j: column.dtype
        for j, column in enumerate(frame.iter_columns())
        if not (column.dtype.is_numeric() or column.dtype == polars.Boolean)
        and column.null_count() < len(column)
    }
    _refuse(others, columns)
    return frame.cast(polars.Float64).to_numpy()


def _refuse(others: dict[int, Any], columns: Columns) -> None:
    if others:
        named = ", ".join(f"{columns.name(j)} ({dtype})" for j, dtype in others.items())
        raise ValueError(
            f"only numbers can be clustered, and these columns hold something else: {named}. "
            "Drop them or encode them as numbers"
        )


def has_gaps(values: np.ndarray, columns: Columns) -> bool:
    """Whether any cell is missing. Infinity is refused."""
    with np.errstate(all="ignore"):
        if values.dtype.kind != "f" or np.isfinite(values.sum()):
            return False
    infinite = np.isinf(values)
    if infinite.any():
        row, column = np.unravel_index(infinite.argmax(), values.shape)
        raise ValueError(
            f"X holds infinity in row {row}, column {columns.name(int(column))} (counting from "
            "0): give a finite number there, or NaN if the value is unknown"
        )
    return bool(np.isnan(values).any())
