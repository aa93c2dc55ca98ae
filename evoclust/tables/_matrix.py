"""NumPy's .npy and .npz files, and SciPy's sparse .npz. The matrix is used as it is stored."""

import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.lib.format import open_memmap
from numpy.lib.npyio import NpzFile
from scipy import sparse

from evoclust.tables import _columns as naming
from evoclust.tables._cells import listing, quote
from evoclust.tables._options import Options
from evoclust.tables._roles import Request
from evoclust.tables._sheet import CHUNK_CELLS, DATA, Chunk, Sheet
from evoclust.tables._table import Table

_FEWEST_ROWS = 1024


class Arrays(Sheet):
    """What stands beside the matrix: each row's number, and any array with a value for each row."""

    line = "row"

    def __init__(self, path: Path, options: Options) -> None:
        others = (field.name for field in fields(Options))
        options.refuse("a NumPy file", *(n for n in others if n not in ("array", "verbatim")))
        super().__init__(path, options)
        if path.suffix.lower() == ".npy":
            options.refuse("a .npy file", "array")
        arrays = _load(path)
        title = self._choose(arrays)
        self.matrix = _checked(arrays.pop(title))
        n, d = self.matrix.shape
        self._columns = {key: array for key, array in arrays.items() if array.shape == (n,)}
        self.header = ["row" if "row" not in self._columns else "row_", *self._columns]
        self.width = len(self.header)
        self.declared = dict.fromkeys(range(self.width), "another array")
        for j, array in enumerate(self._columns.values(), 1):
            if array.dtype.kind in "SU" and len(np.unique(array[:1000])) * 2 > len(array[:1000]):
                self.declared[j] = naming.FREE_TEXT
        stored = self.matrix.nnz if sparse.issparse(self.matrix) else n * d
        self.step = max(CHUNK_CELLS * n // max(stored, n), _FEWEST_ROWS)
        self.schema = pa.table(next(self.chunks()).columns, self.names).schema

    def _choose(self, arrays: dict[str, Any]) -> str:
        if (wanted := self.options.array) is not None:
            if wanted not in arrays:
                raise ValueError(f"there is no array {wanted!r}; the arrays are {listing(arrays)}")
            return wanted
        tables = [key for key, array in arrays.items() if array.ndim > 1] or list(arrays)
        if not tables:
            raise ValueError("it holds no array of numbers")
        if len(tables) > 1:
            raise ValueError(f"it holds several arrays ({listing(tables)}): choose with --array")
        if len(arrays) > 1:
            self.notes.append(f"Read the array {quote(tables[0])}.")
        return tables[0]

    def chunks(self) -> Iterator[Chunk]:
        for start in range(0, self.matrix.shape[0], self.step):
            rows = np.arange(start, min(start + self.step, self.matrix.shape[0]))
            cells = (array[rows] for array in self._columns.values())
            columns = [pa.array(_for_arrow(each), from_pandas=True) for each in (rows, *cells)]
            yield Chunk(rows, np.full(len(rows), DATA), columns)


class Matrix(Table):
    """A `Table` whose columns are x0, x1 and so on, and whose outcomes are the other arrays."""

    sheet: Arrays

    def __init__(
        self, sheet: Arrays, request: Request, progress: Callable[[int], Any] | None
    ) -> None:
        self.matrix = sheet.matrix
        kinds = {name: kind for name, kind in request.kinds.items() if name in sheet.names}
        if strays := kinds.keys() - {
            sheet.names[j] for j in naming.select(request.outcomes, sheet.names)
        }:
            raise ValueError(f"--kind names {quote(min(strays))}, which is not in the matrix")
        beside = Request(kinds=kinds, outcomes=request.outcomes, truth=request.truth)
        super().__init__(sheet, beside, progress)
        del self.left_out[sheet.names[0]]
        names = [f"x{j}" for j in range(self.matrix.shape[1])]
        chosen = naming.select(request.columns, names)
        if not chosen and set(request.expect) <= set(names):
            chosen = [int(name[1:]) for name in request.expect]
        ignored = set(naming.select(request.ignore, names))
        places = [j for j in chosen or range(len(names)) if j not in ignored]
        self.names = [names[j] for j in places]
        self.labels = list(request.expect) if len(request.expect) == len(places) else self.names
        self.left_out |= {names[j]: "ignored" for j in sorted(ignored)}
        for columns in (columns for columns in request.kinds if columns not in kinds):
            self.kinds |= {
                names[j]: request.kinds[columns] for j in naming.select([columns], names)
            }
        if self.names != names:
            if sparse.issparse(self.matrix):
                raise ValueError("all columns of a sparse matrix are used: none can be chosen")
            self.matrix = pd.DataFrame(self.matrix[:, places], columns=self.labels)

    def blocks(self, outcomes: bool = False) -> Iterator[Any]:
        if outcomes:
            raise ValueError("the outcomes of a matrix are given by outcome_frame")
        for start in range(0, self.n_rows, self.sheet.step):
            yield self.matrix[start : start + self.sheet.step]

    def frame(self, outcomes: bool = False) -> pd.DataFrame:
        if sparse.issparse(self.matrix):
            raise ValueError("a sparse matrix is not made dense: use the table's matrix")
        frame = pd.DataFrame(self.matrix, columns=self.labels, copy=False)
        return frame.join(self.outcome_frame()) if outcomes else frame


def _load(path: Path) -> dict[str, Any]:
    """The file's arrays by name. Nothing is unpickled, so those of Python objects are left out."""
    try:
        if path.suffix.lower() == ".npy":
            return {path.stem: open_memmap(path, "r")}
        with path.open("rb") as file, NpzFile(file, allow_pickle=False) as stored:
            if {"format", "shape", "data"} <= set(stored):
                matrix = sparse.load_npz(path)
                if hasattr(matrix, "check_format"):  # SciPy trusts the indices in a file
                    matrix.check_format()
                return {path.stem: matrix.tocsr()}
            arrays = {}
            for key in stored:
                with suppress(ValueError):
                    arrays[key] = np.asarray(stored[key])
            return arrays
    except (ValueError, EOFError, KeyError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"this is not a readable NumPy file of numbers ({error})") from error


def _checked(matrix: Any) -> Any:
    if matrix.dtype.kind not in "fiub":
        raise ValueError(f"the array holds {matrix.dtype}, not real numbers: save a table as .csv")
    if matrix.ndim not in (1, 2):
        raise ValueError(
            f"the array has shape {matrix.shape}: save it with a row for each item, as "
            "X.reshape(len(X), -1) gives"
        )
    if 0 in matrix.shape:
        raise ValueError(f"the array is empty: its shape is {matrix.shape}")
    return matrix if matrix.ndim == 2 else matrix.reshape(-1, 1)


def _for_arrow(cells: np.ndarray) -> np.ndarray:
    """In one of the types that Arrow has, and in this machine's byte order."""
    if cells.dtype.kind == "f":
        return cells.astype(np.float64)
    if cells.dtype.kind in "iub":
        return cells.astype(cells.dtype.newbyteorder("="))
    return np.char.decode(cells, errors="replace") if cells.dtype.kind == "S" else cells.astype(str)
