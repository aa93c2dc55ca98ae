"""The input's rows and cells as typed, with each row's cluster beside them."""

import csv
import datetime
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import count
from math import isfinite
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from evoclust._arrays import Bools, Floats, Ints
from evoclust._io.atomic import replacing
from evoclust.tables._cells import Cell, parse
from evoclust.tables._columns import ADDED
from evoclust.tables._delimited import COMPRESSED, Delimited, open_text
from evoclust.tables._parquet import Batch, Parquet
from evoclust.tables._sheet import ASIDE, DATA, Chunk, need
from evoclust.tables._table import Table

_TEXT = (".csv", ".tsv", ".tab", ".txt", ".data", ".dat")
_EXCEL_ROWS, _EXCEL_COLUMNS, _EXCEL_CHARACTERS = 1_048_576, 16_384, 32_767
# XML cannot hold these; a workbook spells them _xHHHH_.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

#: From a block of numbers to each row's cluster, its probability and whether it is an outlier.
Labeller = Callable[[Floats], tuple[Ints, Floats, Bools]]


class _Part(NamedTuple):
    chunk: Chunk
    block: Floats
    added: list[list[Any]]


class Labelled:
    """A labelled copy of a table that is yet to be written. Making one checks that it can be.

    Parameters
    ----------
    path : Path or None
        Its suffix chooses the format: .csv, .tsv, .xlsx or .parquet. None is for `write_text`.

    Attributes
    ----------
    added : list of str
        The names of the three new columns, numbered if the table already has one of them.
    """

    def __init__(self, table: Table, path: Path | None) -> None:
        self.table, self.path = table, path
        self._suffix = self.format_of(path) if path else ".txt"
        if path and path.exists() and path.samefile(table.sheet.path):
            raise ValueError(f"{path} is the input, which is never overwritten")
        taken = {name.casefold() for name in table.all_names}
        suffixes = ("" if n == 1 else f"_{n}" for n in count(1))
        groups = ([name + suffix for name in ADDED] for suffix in suffixes)
        self.added = next(group for group in groups if taken.isdisjoint(group))
        self._header = [*(table.sheet.header or table.all_names), *self.added]
        if self._suffix == ".xlsx":
            self._check_excel_limits()

    @staticmethod
    def format_of(path: Path) -> str:
        """The suffix that decides the format, or an error if it cannot be written."""
        compressed = path.suffix.lower() in COMPRESSED
        suffix = (Path(path.stem) if compressed else path).suffix.lower()
        if suffix == ".xlsx" and not compressed:
            need("openpyxl", "excel")
        elif suffix == ".parquet" and not compressed:
            need("pyarrow", "parquet")
        elif suffix not in _TEXT:
            raise ValueError(f"cannot write {path.name}: end it in .csv, .tsv, .xlsx or .parquet")
        return suffix

    def _check_excel_limits(self) -> None:
        if self.table.n_lines >= _EXCEL_ROWS or len(self._header) > _EXCEL_COLUMNS:
            raise ValueError(
                f"an Excel sheet holds {_EXCEL_ROWS:,} rows and {_EXCEL_COLUMNS:,} columns: "
                "write .csv or .parquet instead"
            )
        others = set(range(self.table.sheet.width)) - set(self.table.used)
        for chunk, _ in self.table.chunks():
            for j in others:
                for line, cell in zip(chunk.lines, chunk.cells(j), strict=True):
                    if isinstance(cell, str) and len(_escaped(cell)) > _EXCEL_CHARACTERS:
                        raise ValueError(
                            f"{self.table.sheet.place(line, j)} has more than Excel's "
                            f"{_EXCEL_CHARACTERS:,} characters in a cell: write .csv instead"
                        )

    def write(self, label: Labeller) -> None:
        """Write the file, a chunk at a time; it appears whole or not at all."""
        assert self.path is not None
        with replacing(self.path) as draft:
            if self._suffix == ".xlsx":
                self._write_excel(draft, self._parts(label))
            elif self._suffix == ".parquet":
                self._write_parquet(draft, self._parts(label))
            else:
                # Excel needs the byte-order mark to see UTF-8, so a file that had one keeps it.
                sheet = self.table.sheet
                marked = isinstance(sheet, Delimited) and sheet.has_byte_order_mark
                with open_text(draft, "w", "utf-8-sig" if marked else "utf-8") as file:
                    self.write_text(file, label)

    def _parts(self, label: Labeller) -> Iterator[_Part]:
        for chunk, block in self.table.chunks():
            added = np.full((3, len(chunk.lines)), None)
            added[0, chunk.roles != ASIDE] = -1
            if len(block):
                labels, probabilities, outliers = label(block)
                rows = np.flatnonzero(chunk.roles == DATA)[labels >= 0]
                results = labels, probabilities.round(4), outliers
                for column, result in zip(added, results, strict=True):
                    column[rows] = result[labels >= 0]
            yield _Part(chunk, block, added.tolist())

    def write_text(self, file: IO[str], label: Labeller) -> None:
        """Write delimited text to an open file."""
        sheet = self.table.sheet
        sep = sheet.sep or ","
        if self._suffix in (".tsv", ".tab"):
            sep = "\t"
        elif sep == " " or (sep == "\t" and self._suffix == ".csv" != sheet.path.suffix.lower()):
            sep = ","
        # The writer quotes only the line ends that it would use itself.
        writer = csv.writer(_UnixLines(file), delimiter=sep, lineterminator="\r\n")
        writer.writerow(self._header)
        for chunk, _, (labels, probabilities, outliers) in self._parts(label):
            if self.table.decimal == "," and sheet.sep:
                probabilities = [
                    p if p is None else str(p).replace(".", ",") for p in probabilities
                ]
            columns = [chunk.cells(j) for j in range(sheet.width)]
            rows: Iterable[Sequence[Cell]]
            rows = zip(*columns, labels, probabilities, outliers, strict=True)
            if chunk.roles.any():  # an empty line stays one
                rows = (row if any(cell not in ("", None) for cell in row) else () for row in rows)
            writer.writerows(rows)

    def _write_excel(self, path: Path, parts: Iterator[_Part]) -> None:
        openpyxl, table = need("openpyxl", "excel"), self.table
        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet(getattr(table.sheet, "title", "clusters"))
        sheet.freeze_panes = "A2"

        def stored(cell: Cell) -> Any:
            if cell is None or cell == "":
                return None
            if _suits_excel(cell):
                return cell
            written = openpyxl.cell.WriteOnlyCell(sheet, _escaped(str(cell)))
            written.data_type = "s"  # or "=1+1" would be a formula, and "#N/A" an error
            return written

        # Text has no types, so its cells become numbers where the column is numbers.
        words = {name for name, why in table.left_out.items() if why in ("text", "identifier")}
        try:
            sheet.append([stored(name) for name in self._header])
            for chunk, _, added in parts:
                columns = [
                    [_typed(cell, table.decimal, j in table.used) for cell in chunk.cells(j)]
                    if table.sheet.sep and name not in words
                    else chunk.cells(j)
                    for j, name in enumerate(table.all_names)
                ]
                for row in zip(*columns, *added, strict=True):
                    sheet.append([stored(cell) for cell in row])
        finally:
            book.save(path)  # also removes the library's own temporary file

    def _write_parquet(self, path: Path, parts: Iterator[_Part]) -> None:
        arrow, parquet = need("pyarrow", "parquet"), need("pyarrow.parquet", "parquet")
        table = self.table
        # A line of units or a total's caption has no place in a column of floats.
        as_floats = {} if table.has_asides else {j: at for at, j in enumerate(table.used)}
        if isinstance(table.sheet, Parquet):
            schema = table.sheet.schema
        else:
            schema = arrow.schema(
                (name, arrow.float64() if j in as_floats else arrow.string())
                for j, name in enumerate(table.all_names)
            )
        for name, kind in zip(self.added, ("int64", "float64", "bool"), strict=True):
            schema = schema.append(arrow.field(name, kind))
        with path.open("wb") as file, parquet.ParquetWriter(file, schema) as writer:
            for chunk, block, added in parts:
                columns: list[Any] = list(chunk.columns)
                if not isinstance(chunk, Batch):
                    values = np.full((len(chunk.lines), block.shape[1]), np.nan)
                    values[chunk.roles == DATA] = block
                    columns = [
                        arrow.array(values[:, as_floats[j]], from_pandas=True)
                        if j in as_floats
                        else [None if cell == "" else str(cell) for cell in cells]
                        for j, cells in enumerate(columns)
                    ]
                writer.write_batch(arrow.record_batch([*columns, *added], schema=schema))


class _UnixLines:
    def __init__(self, file: IO[str]) -> None:
        self._file = file

    def write(self, row: str) -> None:
        self._file.write(row[:-2] + "\n")


def _escaped(cell: str) -> str:
    return _UNWRITABLE.sub(lambda match: f"_x{ord(match[0]):04X}_", cell)


def _suits_excel(cell: Cell) -> bool:
    """Whether Excel can hold the value as something other than text, without changing it."""
    if isinstance(cell, int):
        return abs(cell) < 10**15
    if isinstance(cell, float | Decimal):
        return isfinite(cell)
    is_date = isinstance(cell, datetime.date | datetime.time | datetime.timedelta)
    return is_date and getattr(cell, "tzinfo", None) is None


def _typed(cell: str, decimal: str, is_fitted: bool) -> Cell:
    """The cell as a number if that loses nothing: no unit, and no zeros of a code."""
    parsed = parse(cell, decimal)
    if parsed is None or parsed[1] or not isfinite(parsed[0]):
        return cell
    is_code = re.match(r"\s*(0\d|\+)|.*(\d{16}|[eE])", cell)
    return cell if is_code and not is_fitted else parsed[0]
