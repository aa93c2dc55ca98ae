"""The input's rows and cells as typed, with each row's cluster beside them."""

import datetime
import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from itertools import count
from math import isfinite
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from evoclust._arrays import Bools, Floats, Ints
from evoclust._io.atomic import replacing
from evoclust.tables import _excel as excel
from evoclust.tables._cells import inert, parse
from evoclust.tables._columns import ADDED, FREE_TEXT
from evoclust.tables._delimited import COMPRESSED, open_text
from evoclust.tables._sheet import ASIDE, DATA, TEXT, Chunk, Column, as_text, as_values, may_hold
from evoclust.tables._table import Table

_DELIMITED = (".csv", ".tsv", ".tab", ".txt", ".data", ".dat")
_EXCEL_ROWS, _EXCEL_COLUMNS, _EXCEL_CHARACTERS = 1_048_576, 16_384, 32_767
# XML cannot hold these; a workbook spells them _xHHHH_.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

#: From a block of the table to each row's cluster, its probability and whether it is an outlier.
Labeller = Callable[[Any], tuple[Ints, Floats, Bools]]


class Labelled:
    r"""A labelled copy of a file that is yet to be written. Making one checks that it can be.

    Parameters
    ----------
    table : Table
        From `read`.
    path : Path or None
        Its suffix chooses the format: .csv, .tsv, .xlsx or .parquet. None is for `write_text`.

    Attributes
    ----------
    added : list of str
        The names of the three new columns, numbered if the table already has one of them.

    Examples
    --------
    >>> from pathlib import Path
    >>> from evoclust import tables
    >>> _ = Path("a.csv").write_bytes(b"x,y\n1.5,7\n2.5,9\n")
    >>> tables.Labelled(tables.read("a.csv"), Path("b.csv")).added
    ['cluster', 'cluster_probability', 'outlier']
    """

    def __init__(self, table: Table, path: Path | None) -> None:
        self.table, self.path = table, path
        self._suffix = self.format_of(path) if path else ".txt"
        if path and path.exists() and path.samefile(table.sheet.path):
            raise ValueError(f"{path} is the input, which is never overwritten")
        if path and table.sheet.path.resolve() in path.resolve().parents:
            raise ValueError(f"{path} would become a part of the input: put it outside")
        taken = {name.casefold() for name in table.sheet.names}
        suffixes = ("" if n == 1 else f"_{n}" for n in count(1))
        groups = ([name + suffix for name in ADDED] for suffix in suffixes)
        self.added = next(group for group in groups if taken.isdisjoint(group))
        self._header = [*(table.sheet.header or table.sheet.names), *self.added]
        if self._suffix == ".xlsx":
            self._check_excel_limits()

    @staticmethod
    def format_of(path: Path) -> str:
        """The suffix that decides the format, or an error if it cannot be written."""
        compressed = path.suffix.lower() in COMPRESSED
        suffix = (Path(path.stem) if compressed else path).suffix.lower()
        if suffix == ".xlsx" and not compressed:
            excel.library()
        elif suffix not in _DELIMITED and (suffix != ".parquet" or compressed):
            raise ValueError(f"cannot write {path.name}: end it in .csv, .tsv, .xlsx or .parquet")
        return suffix

    def _check_excel_limits(self) -> None:
        if self.table.n_lines >= _EXCEL_ROWS or len(self._header) > _EXCEL_COLUMNS:
            raise ValueError(
                f"an Excel sheet holds {_EXCEL_ROWS:,} rows and {_EXCEL_COLUMNS:,} columns: "
                "write .csv or .parquet instead"
            )
        sheet = self.table.sheet
        for chunk, _ in self.table.chunks():
            for j in set(range(sheet.width)) - self.table.numeric:
                for line, cell in zip(chunk.lines, sheet.values(chunk, j), strict=True):
                    if len(_escaped(str(cell))) > _EXCEL_CHARACTERS:
                        raise ValueError(
                            f"{sheet.place(line, j)} has more than Excel's "
                            f"{_EXCEL_CHARACTERS:,} characters in a cell: write .csv instead"
                        )

    def write(self, label: Labeller) -> None:
        r"""Write the file, a chunk at a time; it appears whole or not at all.

        Parameters
        ----------
        label : callable
            From one of `Table.blocks` to each row's cluster, its probability, and whether it is an
            outlier.

        Examples
        --------
        >>> from pathlib import Path
        >>> from evoclust import tables
        >>> _ = Path("a.csv").write_bytes(b"x,y\n1.5,7\n2.5,9\n")
        >>> model = ec.EvoClust(1).fit("a.csv")
        >>> def label(block):
        ...     labels, probabilities, _, outliers = model.judge(block)
        ...     return labels, probabilities.max(axis=1), outliers
        >>> tables.Labelled(tables.read("a.csv"), Path("b.csv")).write(label)
        >>> Path("b.csv").read_text().splitlines()[1]
        '1.5,7,0,1.0,False'
        """
        assert self.path is not None
        with replacing(self.path) as draft:
            if self._suffix == ".xlsx":
                self._write_excel(draft, label)
            elif self._suffix == ".parquet":
                self._write_parquet(draft, label)
            else:
                with open_text(draft, "w", self.table.sheet.copy_encoding) as file:
                    self.write_text(file, label)

    def _parts(self, label: Labeller) -> Iterator[tuple[Chunk, Any, list[Column]]]:
        """Each chunk with its block and its three new columns."""
        for chunk, block in self.table.chunks():
            rows, n = chunk.roles == DATA, len(chunk.lines)
            labels, probabilities, outliers = np.full(n, -1), np.zeros(n), np.zeros(n, bool)
            if rows.any():
                labels[rows], probabilities[rows], outliers[rows] = label(block)
            added = labels, probabilities.round(4), outliers
            blanks = chunk.roles == ASIDE, labels < 0, labels < 0
            yield chunk, block, [pa.array(a, mask=b) for a, b in zip(added, blanks, strict=True)]

    def write_text(self, file: IO[str], label: Labeller) -> None:
        r"""Write delimited text to an open file.

        Parameters
        ----------
        file : text file
            Such as ``sys.stdout``.
        label : callable
            As for `write`.

        Examples
        --------
        >>> import sys
        >>> from pathlib import Path
        >>> from evoclust import tables
        >>> _ = Path("a.csv").write_bytes(b"x,y\n1.5,7\n2.5,9\n")
        >>> copy = tables.Labelled(tables.read("a.csv"), None)
        >>> copy.write_text(sys.stdout, lambda block: ([0, 1], 0.9, False))
        x,y,cluster,cluster_probability,outlier
        1.5,7,0,0.9,False
        2.5,9,1,0.9,False
        """
        sheet = self.table.sheet
        sep = sheet.sep or ","
        if self._suffix in (".tsv", ".tab"):
            sep = "\t"
        elif sep == " " or (sep == "\t" and self._suffix == ".csv" != sheet.path.suffix.lower()):
            sep = ","
        # Text that was only text in Excel or Parquet must not come alive in a spreadsheet.
        copied = as_text if sheet.sep else _inert
        file.write(_joined([copied(pa.array([str(name)])) for name in self._header], sep))
        for chunk, _, (labels, probabilities, outliers) in self._parts(label):
            distinct = probabilities.dictionary_encode()
            probabilities = as_text(distinct.dictionary)
            if self.table.decimal == "," and sheet.sep:
                probabilities = pc.replace_substring(probabilities, ".", ",")
            added = (
                labels,
                probabilities.take(distinct.indices),
                pc.if_else(outliers, "True", "False"),
            )
            file.write(_joined([*map(copied, chunk.columns), *map(as_text, added)], sep))

    def _write_excel(self, path: Path, label: Labeller) -> None:
        openpyxl, table = excel.library(), self.table
        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet(table.sheet.title)
        sheet.freeze_panes = "A2"

        def stored(cell: Any) -> Any:
            suits = _suits_excel(cell)
            # openpyxl would round a float to 16 digits.
            if cell == "" or (suits and not (isinstance(cell, float) and len(str(cell)) > 16)):
                return None if cell == "" else cell
            written = openpyxl.cell.WriteOnlyCell(sheet, _escaped(str(cell)))
            written.data_type = "n" if suits else "s"  # or "=1+1" is a formula, and "#N/A" an error
            return written

        # Text has no types, so its cells become numbers where the column is numbers.
        words = {n for n, why in table.left_out.items() if why in (FREE_TEXT, "identifier")}
        try:
            sheet.append([stored(name) for name in self._header])
            for chunk, _, added in self._parts(label):
                columns = [table.sheet.values(chunk, j) for j in range(table.sheet.width)]
                for j, name in enumerate(table.sheet.names):
                    if table.sheet.sep and name not in words and j not in table.levels:
                        is_fitted = j in table.numeric
                        columns[j] = [_typed(c, table.decimal, is_fitted) for c in columns[j]]
                for row in zip(*columns, *map(as_values, added), strict=True):
                    sheet.append([stored(cell) for cell in row])
        finally:
            book.save(path)  # also removes the library's own temporary file

    def _write_parquet(self, path: Path, label: Labeller) -> None:
        table, sheet = self.table, self.table.sheet
        # A line of units or a total's caption has no place in a column of floats.
        as_floats = {j: at for at, j in enumerate(table.used) if j in table.numeric}
        as_floats = {} if sheet.asides else as_floats
        kinds = ("float64" if j in as_floats else "string" for j in range(sheet.width))
        schema = pa.schema(zip(table.sheet.names, kinds, strict=True))
        schema = schema if sheet.schema is None else sheet.schema
        for name, kind in zip(self.added, ("int64", "float64", "bool"), strict=True):
            schema = schema.append(pa.field(name, kind))
        with path.open("wb") as file, pq.ParquetWriter(file, schema) as writer:
            for chunk, block, added in self._parts(label):
                columns = chunk.columns
                if sheet.schema is None:
                    values = np.full((len(chunk.lines), len(as_floats)), np.nan)
                    values[chunk.roles == DATA] = pd.DataFrame(block).iloc[:, [*as_floats.values()]]
                    numbers = dict(zip(as_floats, values.T, strict=True))
                    columns = [
                        pa.array(numbers[j], from_pandas=True)
                        if j in numbers
                        else pc.if_else(pc.equal(column, ""), None, column)
                        for j, column in enumerate(columns)
                    ]
                writer.write_table(pa.table([*columns, *added], schema=schema))


def _inert(column: Column) -> Column:
    cells = as_text(column)
    is_numbers = pa.types.is_primitive(column.type)
    if is_numbers or not pc.any(pc.match_substring_regex(cells, r"^\s*[-+=@]")).as_py():
        return cells
    return pa.array(map(inert, cells.to_pylist()), TEXT)


def _joined(columns: list[Column], sep: str) -> str:
    """Lines of text. Arrow's own writer would put quotes around every cell, numbers too."""
    between, mark, nothing, end = (pa.scalar(each, TEXT) for each in (sep, '"', "", "\n"))
    for j, cells in enumerate(columns):
        if may_hold(cells, sep + '"\r\n'):
            needs = pc.match_substring_regex(cells, rf'["\r\n\x{{{ord(sep):x}}}]')
            doubled = pc.replace_substring(cells, '"', '""')
            quoted = pc.binary_join_element_wise(mark, doubled, mark, nothing)
            columns[j] = pc.if_else(needs, quoted, cells)
    lines = pc.binary_join_element_wise(*columns, between)
    if (empty := pc.equal(lines, sep * (len(columns) - 1))).true_count:  # it stays an empty line
        lines = pc.if_else(empty, nothing, lines)
    return (
        pc.binary_join(pa.LargeListArray.from_arrays([0, len(lines)], lines), end)[0].as_py() + "\n"
    )


def _escaped(cell: str) -> str:
    return _UNWRITABLE.sub(lambda match: f"_x{ord(match[0]):04X}_", cell)


def _suits_excel(cell: Any) -> bool:
    """Whether Excel can hold the value as something other than text, without changing it."""
    if isinstance(cell, int | Decimal):
        return -(10**15) < cell < 10**15 and len(_digits(str(cell))) <= 15
    if isinstance(cell, float):
        return isfinite(cell)
    if isinstance(cell, datetime.timedelta):
        return cell.days >= 0 and not cell.microseconds % 1000
    # Its calendar is wrong before March 1900, and its clock counts milliseconds and has no zone.
    if isinstance(cell, datetime.date) and (cell.year, cell.month) < (1900, 3):
        return False
    finer = getattr(cell, "microsecond", 0) % 1000 or getattr(cell, "nanosecond", 0)
    is_date = isinstance(cell, datetime.date | datetime.time)
    return is_date and not finer and getattr(cell, "tzinfo", None) is None


def _digits(written: str) -> str:
    return re.sub(r"[eE].*|\D", "", written).strip("0")


def _typed(cell: str, decimal: str, is_fitted: bool) -> Any:
    """The cell as a number if that loses nothing: no unit, no digit, and no zeros of a code."""
    parsed = parse(cell, decimal)
    if parsed is None or parsed[1] or not isfinite(parsed[0]):
        return cell
    digits = _digits(cell)
    is_rounded = len(digits) > 15 and digits != _digits(f"{parsed[0]:.{len(digits) - 1}e}")
    is_rounded = is_rounded and digits != _digits(str(parsed[0]))
    is_code = not is_fitted and re.match(r"\s*(0\d|\+)|.*[eE]", cell)
    return cell if is_rounded or is_code or re.match(r"\W*[1-9]\d{15}", cell) else parsed[0]
