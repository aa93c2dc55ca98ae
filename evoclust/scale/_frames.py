"""The one door for rows in memory: an array or frame of any library, whole or as a block."""

from collections.abc import Collection
from typing import Any

import narwhals as nw
import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from evoclust.scale._columns import Columns
from evoclust.scale._levels import as_codes, as_numbers, tally, with_levels
from evoclust.scale._sparse import sparse_rows


def opened(X: Any, as_frame: bool = False) -> tuple[Any, Columns]:
    """`X` as a narwhals frame, or else as a 2-D array or sparse rows, and its columns.

    If it must be read `as_frame`, its cells may be levels, and so may those of an array.
    """
    if type(X) is np.ndarray and X.dtype.kind in "fiub" and not as_frame:
        return (X := _array(X)), Columns(X.shape[1])
    if hasattr(type(X), "var_names"):  # AnnData
        if X.X is None:
            raise ValueError("this AnnData has no X: pass one of its layers, or of its obsm")
        matrix = X.X.to_memory() if hasattr(X.X, "to_memory") else X.X
        return opened(matrix)[0], Columns.labelled(list(X.var_names))
    if sparse.issparse(X):
        return sparse_rows(X), Columns(X.shape[1])
    if isinstance(X, list | tuple) and not np.issubdtype((rows := np.asarray(X)).dtype, np.str_):
        X = rows
    if isinstance(X, np.ndarray | list | tuple) and np.ndim(X) == 2 and (as_frame or _has_text(X)):
        import pandas as pd

        return nw.from_native(pd.DataFrame(X)), Columns(np.shape(X)[1])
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

    A level is read as its code. No copy is made if none is needed.
    """
    X = X if places is None else X[:, places]
    return _from_frame(X, columns) if isinstance(X, nw.DataFrame) else X


def read(
    X: Any, wanted: Columns | None, categories: Collection[str] = ()
) -> tuple[np.ndarray, Columns]:
    """The `numbers` in the `wanted` columns, or in all that can be clustered, and those columns."""
    as_frame = wanted is not None and bool(wanted.levels)
    if not as_frame and _is_plain_frame(X):
        X, found = _array(X.to_numpy()), Columns.labelled(X.columns.tolist())
    else:
        X, found = opened(X, as_frame)
    wanted = wanted or with_levels(found, tally(X), categories)
    columns, places = found.select(wanted)
    return numbers(X, places, columns), columns


def _is_plain_frame(X: Any) -> bool:
    """Whether it is a pandas frame of NumPy's numbers, which needs no look at each column."""
    if not nw.dependencies.is_pandas_dataframe(X) or X.empty:
        return False
    return all(isinstance(t, np.dtype) and t.kind in "fiu" for t in set(X.dtypes.values))


def _has_text(X: Any) -> bool:
    """Whether some cell of an array or a list of rows is text that spells no number."""
    if (X := np.asarray(X)).dtype.kind not in "UO":
        return False
    try:
        np.array([cell for cell in X.flat if isinstance(cell, str)], dtype=np.float64)
    except ValueError:
        return True
    return False


def _array(X: Any) -> np.ndarray:
    if isinstance(X, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(X), np.nan, _array(X.filled(0)))
    if type(X) in (np.ndarray, np.memmap) and X.ndim == 2 and X.shape[1] and X.dtype.kind in "fiub":
        return X
    X = np.asarray(X) if isinstance(X, list | tuple | np.matrix) else X
    if getattr(X, "dtype", None) == np.dtype(object):
        import pandas as pd

        X = np.where(pd.isna(np.asarray(X)), np.nan, X)
    X = check_array(X, dtype="numeric", ensure_all_finite=False, estimator="EvoClust")
    if X.dtype.kind in "mM":
        raise ValueError("X holds dates or times: turn them into numbers first")
    return np.asarray(X)


def _from_frame(frame: nw.DataFrame[Any], columns: Columns) -> np.ndarray:
    dtypes = frame.schema.dtypes()
    if dtypes and not columns.levels and all(t.is_float() or t.is_integer() for t in dtypes):
        return _array(frame.to_numpy())
    values, others = np.empty(frame.shape, order="F"), []
    for j, (column, dtype) in enumerate(zip(frame.iter_columns(), dtypes, strict=True)):
        cells = as_codes(column, levels) if (levels := columns.levels_of(j)) else as_numbers(column)
        if cells is None:
            others.append(f"{columns.shown(j)} ({getattr(column.to_native(), 'dtype', dtype)})")
        else:
            values[:, j] = cells
    if others:
        raise ValueError(
            f"these columns are clustered as numbers, but hold something else: {', '.join(others)}"
        )
    return values
