"""The one door for rows in memory: an array or frame of any library, whole or as a block."""

from typing import Any

import narwhals as nw
import numpy as np
from sklearn.utils import check_array

from evoclust.scale._columns import Columns

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean"}


def opened(X: Any) -> tuple[Any, Columns]:
    """`X` as a narwhals frame, or else as a 2-D array of numbers, and its columns."""
    if not isinstance(X, np.ndarray):
        labels = None
        if nw.dependencies.is_pandas_dataframe(X):
            # Its labels may repeat, which narwhals refuses.
            labels, X = list(X.columns), X.set_axis(range(X.shape[1]), axis=1)
        frame = nw.from_native(X, pass_through=True, allow_series=True)
        if isinstance(frame, nw.DataFrame):
            return frame, Columns.labelled(labels or frame.columns)
    X = _array(X)
    return X, Columns(X.shape[1])


def numbers(X: Any, wanted: Columns | None = None) -> tuple[np.ndarray, Columns]:
    """The `wanted` columns as a 2-D array, NaN where missing, with no copy if none is needed."""
    X, columns = opened(X)
    columns, places = columns.select(wanted)
    if isinstance(X, nw.DataFrame):
        X = _from_frame(X if places is None else X[:, places], columns)
    return X, columns


def _array(X: Any) -> np.ndarray:
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(np.float64), np.nan)
    if type(X) in (np.ndarray, np.memmap) and X.ndim == 2 and X.shape[1] and X.dtype.kind in "fiub":
        return X
    X = check_array(X, dtype="numeric", ensure_all_finite=False, estimator="EvoClust")
    if X.dtype.kind in "mM":
        raise ValueError("X holds dates or times: turn them into numbers first")
    return X.astype(np.float64) if X.dtype.kind == "O" else np.asarray(X)


def _from_frame(frame: "nw.DataFrame[Any]", columns: Columns) -> np.ndarray:
    import pandas as pd

    dtypes = frame.schema.dtypes()
    if dtypes and all(dtype.is_float() or dtype.is_integer() for dtype in dtypes):
        return _array(frame.to_numpy())
    values, others = np.full(frame.shape, np.nan, order="F"), []
    for j, (column, dtype) in enumerate(zip(frame.iter_columns(), dtypes, strict=True)):
        cells = column.to_numpy()
        if dtype.is_nested() or (present := ~pd.isna(cells)).any():
            is_code = dtype.is_nested() or dtype in (nw.Categorical, nw.Enum)
            if is_code or pd.api.types.infer_dtype(cells[present]) not in _NUMBERS:
                others.append(f"{columns.shown(j)} ({getattr(column.to_native(), 'dtype', dtype)})")
            else:
                values[present, j] = cells[present]
    if others:
        raise ValueError(
            "only numbers can be clustered, and these columns hold something else: "
            f"{', '.join(others)}. Drop them or encode them as numbers"
        )
    return values
