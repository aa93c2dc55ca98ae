"""Excel workbooks, through openpyxl."""

import datetime
import re
import warnings
from collections.abc import Iterator
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from evoclust.tables._cells import filled, is_word, listing, number
from evoclust.tables._grid import Batch, Grid
from evoclust.tables._options import Options
from evoclust.tables._sheet import TEXT, Chunk, Column

#: A sheet is held in memory. Empty cells count, as one far-off cell can stand for billions.
MOST_CELLS = 50_000_000
# How a program that cannot calculate says so. XlsxWriter then stores 0 for each formula.
_NOT_CALCULATED = re.compile(rb"""fullCalcOnLoad=["'](1|true)|calcOnSave=["'](0|false)""")
# When it streams a sheet, openpyxl tells neither of merges nor whether a value is a formula's.
_MERGE = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([\w:$]+)["']""")
_FORMULA = re.compile(rb"<(?:\w+:)?f[\s/>]")


def library() -> Any:
    try:
        return import_module("openpyxl")
    except ImportError as error:
        advice = """run pip install ".[excel]" in evoclust's folder"""
        raise ValueError(f"Excel files need openpyxl: {advice}") from error


class _Refusal(ValueError):
    """An error of ours, as against one from deep in the library."""


class Workbook(Grid):
    """One sheet of an .xlsx file, with each formula's stored result."""

    line = "row"

    def __init__(self, path: Path, options: Options) -> None:
        options.refuse("an Excel file", "sep", "encoding", "quotes", "ragged")
        super().__init__(path, options)
        self._openpyxl = library()
        with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):  # about styles
            try:
                self._load(stream)
            except _Refusal:
                raise
            except Exception as error:  # openpyxl lets zip, XML and key errors through
                raise ValueError(
                    f"this is not a readable .xlsx workbook ({error}); if it is text, name it .csv"
                ) from error
        self.lay_out()
        self.header = self.header and self._cells[self.layout.start - 2].tolist()

    def _load(self, stream: Any) -> None:
        reader = self._openpyxl.reader.excel.ExcelReader(stream, read_only=True, data_only=True)
        reader.read()
        self.title = self._choose(reader.wb.worksheets)
        parts = {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}
        merges: list[bytes] = []
        has_formulas, tail = False, b""
        with reader.archive.open(parts[self.title]) as part:
            while xml := part.read(2**20):
                merges += _MERGE.findall(xml := tail + xml)
                has_formulas, tail = has_formulas or bool(_FORMULA.search(xml)), xml[-100:]
        settings = reader.archive.read(reader.parser.workbook_part_name)
        unset = (None, 0) if _NOT_CALCULATED.search(settings) else (None,)
        formulas = self._openpyxl.load_workbook(stream, read_only=True) if has_formulas else None
        self._cells = self._read(reader.wb[self.title], formulas, unset)
        for merge in merges:
            left, top, right, bottom = self._openpyxl.utils.range_boundaries(merge.decode())
            rows = self._cells[top - 1 : bottom]
            merged = rows[:, left - 1 : right]
            # A title or a footnote is merged only to spread it over the table.
            is_alone = len(filled(map(str, rows[rows != ""]))) == 1
            if merged.size and not (is_alone and is_word(str(merged[0, 0]))):
                merged[:] = merged[0, 0]

    def _choose(self, sheets: list[Any]) -> str:
        wanted, titles = self.options.sheet, [sheet.title for sheet in sheets]
        if wanted is not None:
            by_place = {str(place): title for place, title in enumerate(titles, 1)}
            if wanted not in (*titles, *by_place):
                raise _Refusal(f"there is no sheet {wanted!r}; the sheets are {listing(titles)}")
            return wanted if wanted in titles else by_place[wanted]
        visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"] or sheets
        tables = [sheet.title for sheet in visible if _has_table(sheet)]
        if len(tables) > 1:
            names = listing(tables)
            raise _Refusal(f"{len(tables)} sheets have numbers ({names}): choose one with --sheet")
        title = tables[0] if tables else visible[0].title
        if len(visible) > 1:
            self.notes.append(f"Read the sheet {title!r}; no other has a table of numbers.")
        return title

    def _read(self, sheet: Any, formulas: Any, unset: tuple[int | None, ...]) -> np.ndarray:
        """The values, by row and column. A formula whose result is `unset` stands for itself."""
        rows, width = {}, 0
        typed = _rows(formulas[self.title]) if formulas else None
        for i, row in enumerate(_rows(sheet)):
            values = [_value(cell.value) for cell in row]
            for j, cell in enumerate(next(typed) if typed else ()):
                if cell.data_type == "f" and row[j].data_type == "n" and row[j].value in unset:
                    values[j] = getattr(cell.value, "text", cell.value)
                    self.uncalculated[j].add(i + 1)
            while values and values[-1] == "":
                values.pop()
            if values:
                rows[i], width = values, max(width, len(values))
                if (i + 1) * width > MOST_CELLS:
                    raise _Refusal(f"the sheet spans over {MOST_CELLS:,} cells: save it as CSV")
        cells = np.full((max(rows, default=-1) + 1, width), "", object)
        for i, values in rows.items():
            cells[i, : len(values)] = values
        return cells

    def batches(self, size: int, width: int) -> Iterator[Batch]:
        for top in range(self.options.skip_rows or 0, len(self._cells), size):
            cells = self._cells[top : top + size]
            columns = {str(j): pa.array(map(str, column), TEXT) for j, column in enumerate(cells.T)}
            yield Batch(np.arange(len(cells)) + top + 1, pa.table(columns), {})

    def values(self, chunk: Chunk, j: int) -> list[Any]:
        return self._cells[chunk.lines - 1, j].tolist()

    def numerals(self, chunk: Chunk, j: int) -> Column:
        # A formula without a result counts as a number, but as none that could be clustered.
        cells = zip(chunk.lines.tolist(), self.values(chunk, j), strict=True)
        unset = self.uncalculated.get(j, ())
        return pa.array(("inf" if line in unset else _numeral(cell) for line, cell in cells), TEXT)

    def place(self, line: int, j: int) -> str:
        return f"cell {self._openpyxl.utils.get_column_letter(j + 1)}{line}"


def _rows(sheet: Any) -> Iterator[Any]:
    sheet.reset_dimensions()  # some programs state a wrong size
    return iter(sheet.rows)


def _has_table(sheet: Any) -> bool:
    """Whether a sheet has more numbers than a cover page would."""
    rows = (row for row in _rows(sheet) if any(number(str(c.value)) is not None for c in row))
    return len(list(islice(rows, 3))) == 3


def _value(stored: Any) -> Any:
    if isinstance(stored, datetime.datetime) and stored.time() == datetime.time():
        return stored.date()  # a day is stored as its midnight, which was not typed
    return "" if stored is None else stored


def _numeral(value: Any) -> str:
    """A float with no decimal mark, as in 15e-1: the mark is for numbers stored as text to set."""
    if not isinstance(value, float) or not np.isfinite(value):
        return str(value)
    digits, power = f"{value:.16e}".replace(".", "").split("e")
    return f"{digits}e{int(power) - 16}"
