"""Rows of a sparse matrix, which stay sparse."""

from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
from scipy import sparse


class SparseRows(sparse.csr_array):
    """A CSR array that has a length, as dense rows do, and that NumPy cannot densify by mistake."""

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise TypeError("these rows are sparse, and this needs a dense table")

    @property
    def nbytes(self) -> int:
        return self.data.nbytes + self.indices.nbytes


def sparse_rows(X: Any) -> SparseRows:
    """A SciPy matrix or array of any format. One that is CSR already is not copied or changed."""
    if X.ndim != 2:
        raise ValueError(f"the table must have rows and columns, but has {X.ndim} dimensions")
    if X.dtype.kind not in "fiub":
        raise ValueError(f"X must hold real numbers, not {X.dtype}")
    rows = SparseRows(X)
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    return rows


def length(X: Any) -> int:
    """The number of rows in a block of any library, SciPy included."""
    return X.shape[0] if sparse.issparse(X) else len(X)


def stored(X: Any) -> np.ndarray:
    """The cells that dense or sparse rows hold in memory."""
    return X.data if sparse.issparse(X) else X


def first_cell(X: Any, is_bad: np.ndarray) -> tuple[int, int]:
    """The row and column of the first of the `stored` cells that `is_bad`."""
    at = int(is_bad.argmax())
    if sparse.issparse(X):
        return int(X.indptr.searchsorted(at, "right")) - 1, int(X.indices[at])
    return divmod(at, X.shape[1])


def stacked(pieces: Sequence[Any]) -> Any:
    """Dense or sparse rows, one piece below another."""
    if sparse.issparse(pieces[0]):
        return SparseRows(sparse.vstack(list(map(sparse.csr_array, pieces)), format="csr"))
    return np.concatenate(pieces)
