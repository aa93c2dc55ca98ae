"""The one door for rows in memory: an array or frame of any library, whole or as a block."""

from typing import Any

import narwhals as nw
import numpy as np
from sklearn.utils import check_array

from evoclust.scale._columns import Columns

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}


def opened(X: Any) -> tuple[Any, Columns]:
    """`X` as a narwhals frame, or else as a 2-D array of numbers, and its columns."""
    if type(X).__module__.startswith("pyarrow") and hasattr(X, "schema"):
        import pyarrow

        X = pyarrow.table(X).to_pandas()  # which knows the columns that are only a pandas index
    if not isinstance(X, np.ndarray):
        labels = None
        if nw.dependencies.is_pandas_dataframe(X):  # its labels may repeat, which narwhals refuses
            labels, X = list(X.columns), X.set_axis(range(X.shape[1]), axis=1)
        frame = nw.from_native(X, pass_through=True, allow_series=True)
        frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
        if isinstance(frame, nw.DataFrame):
            return frame, Columns.labelled(labels or frame.columns)
    X = _array(X)
    return X, Columns(X.shape[1])


def numbers(X: Any, places: list[int] | None, columns: Columns) -> np.ndarray:
    """Of what was `opened`, the `columns` that stand at `places`, with NaN for a missing cell.

    No copy is made if none is needed.
    """
    X = X if places is None else X[:, places]
    return X if isinstance(X, np.ndarray) else _from_frame(X, columns)


def read(X: Any, wanted: Columns | None) -> tuple[np.ndarray, Columns]:
    """The `numbers` in the `wanted` columns, and what those are called."""
    X, found = opened(X)
    columns, places = found.select(wanted)
    return numbers(X, places, columns), columns


def _array(X: Any) -> np.ndarray:
    if isinstance(X, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(X), np.nan, _array(X.filled(0)))
    if type(X) in (np.ndarray, np.memmap) and X.ndim == 2 and X.shape[1] and X.dtype.kind in "fiub":
        return X
    X = np.asarray(X) if isinstance(X, list | tuple) else X
    if getattr(X, "dtype", None) == np.dtype(object):
        import pandas as pd

        X = np.where(pd.isna(np.asarray(X)), np.nan, X)
    X = check_array(X, dtype="numeric", ensure_all_finite=False, estimator="EvoClust")
    if X.dtype.kind in "mM":
        raise ValueError("X holds dates or times: turn them into numbers first")
    return np.asarray(X)


def _from_frame(frame: "nw.DataFrame[Any]", columns: Columns) -> np.ndarray:
    import pandas as pd

    dtypes = frame.schema.dtypes()
    if dtypes and all(dtype.is_float() or dtype.is_integer() for dtype in dtypes):
        return _array(frame.to_numpy())
    values, others = np.full(frame.shape, np.nan, order="F"), []
    for j, (column, dtype) in enumerate(zip(frame.iter_columns(), dtypes, strict=True)):
        if column.null_count() == len(column):
            continue
        # A column of Python objects may hold numbers, though its first cells passed for text.
        if dtype.is_numeric() or dtype in (nw.Boolean, nw.String, nw.Object, nw.Unknown):
            present = ~pd.isna(cells := column.to_numpy())
            if pd.api.types.infer_dtype(cells[present]) in _NUMBERS:
                values[present, j] = cells[present]
                continue
        others.append(f"{columns.shown(j)} ({getattr(column.to_native(), 'dtype', dtype)})")
    if others:
        raise ValueError(
            "only numbers can be clustered, and these columns hold something else: "
            f"{', '.join(others)}. Drop them or encode them as numbers"
        )
    return values
