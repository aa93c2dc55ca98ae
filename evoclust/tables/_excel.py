"""Excel workbooks, through openpyxl."""

import datetime
import re
import warnings
from collections.abc import Iterator
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Any

from evoclust.tables._cells import Cell, Row, Uncalculated, is_word, listing, number
from evoclust.tables._grid import Grid
from evoclust.tables._layout import filled
from evoclust.tables._options import Options

#: A sheet is held in memory. Empty cells count, as one far-off cell can stand for billions.
MOST_CELLS = 50_000_000
# How a program that cannot calculate says so. XlsxWriter then stores 0 for each formula.
_NOT_CALCULATED = re.compile(rb"""fullCalcOnLoad=["'](1|true)|calcOnSave=["'](0|false)""")


def library() -> Any:
    try:
        return import_module("openpyxl")
    except ImportError as error:
        advice = """run pip install ".[excel]" in evoclust's folder"""
        raise ValueError(f"Excel files need openpyxl: {advice}") from error


class Workbook(Grid):
    """One sheet of an .xlsx file, with each formula's stored result."""

    line = "row"

    def __init__(self, path: Path, options: Options) -> None:
        options.refuse("an Excel file", "sep", "encoding", "quotes", "ragged")
        super().__init__(path, options)
        openpyxl = library()
        with path.open("rb") as stream, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which are not read
            try:
                reader = openpyxl.reader.excel.ExcelReader(stream, read_only=True, data_only=True)
                reader.read()
                settings = reader.archive.read(reader.parser.workbook_part_name)
                sheet = self._choose(reader.wb.worksheets)
                self.title, self._rows = sheet.title, _load(sheet, _NOT_CALCULATED.search(settings))
            except _Refusal:
                raise
            except Exception as error:  # openpyxl lets zip, XML and key errors through
                raise ValueError(
                    f"this is not a readable .xlsx workbook ({error}); if it is text, name it .csv"
                ) from error
        self.lay_out()

    def _choose(self, sheets: list[Any]) -> Any:
        wanted, titles = self.options.sheet, [sheet.title for sheet in sheets]
        if wanted in titles:
            return sheets[titles.index(wanted)]
        if wanted is not None:
            if wanted.isdecimal() and 1 <= int(wanted) <= len(sheets):
                return sheets[int(wanted) - 1]
            raise _Refusal(f"there is no sheet {wanted!r}; the sheets are {listing(titles)}")
        visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"] or sheets
        tables = [sheet for sheet in visible if _has_table(sheet)]
        if len(tables) > 1:
            names = listing(sheet.title for sheet in tables)
            raise _Refusal(f"{len(tables)} sheets have numbers ({names}): choose one with --sheet")
        sheet = (tables or visible)[0]
        if len(visible) > 1:
            self.notes.append(f"Read the sheet {sheet.title!r}; no other has a table of numbers.")
        return sheet

    def rows(self) -> Iterator[Row]:
        skip = self.options.skip_rows or 0
        return enumerate(self._rows[skip:], skip + 1)

    def place(self, line: int, j: int) -> str:
        return f"cell {library().utils.get_column_letter(j + 1)}{line}"


def _load(sheet: Any, not_calculated: object) -> list[list[Cell]]:
    """The cells. Only openpyxl's own parser sees results, formulas and merges in one pass."""
    book, reader = sheet.parent, library().worksheet._reader

    class Parser(reader.WorkSheetParser):  # type: ignore[name-defined]
        def parse_cell(self, element: Any) -> tuple[int, Cell]:
            cell, formula = super().parse_cell(element), element.find(reader.FORMULA_TAG)
            value, stored = cell["value"], element.findtext(reader.VALUE_TAG) or ""
            is_unset = stored in ("", "0") if not_calculated else cell["data_type"] + stored == "n"
            if formula is not None and is_unset:
                value = Uncalculated(f"={formula.text or ''}")
            elif isinstance(value, datetime.datetime) and value.time() == datetime.time():
                value = value.date()  # a day is stored as its midnight, which was not typed
            return cell["column"] - 1, value

    rows: list[list[Cell]] = []
    width, formats = 0, (book._date_formats, book._timedelta_formats)
    with sheet._get_source() as source:
        parser = Parser(source, sheet._shared_strings, True, book.epoch, *formats)
        for line, found in parser.parse():
            if cells := {j: cell for j, cell in found if cell not in (None, "")}:
                width = max(width, max(cells) + 1)
                if max(line, len(rows)) * width > MOST_CELLS:
                    raise _Refusal(f"the sheet spans over {MOST_CELLS:,} cells: save it as CSV")
                rows += ([] for _ in range(line - len(rows)))
                rows[line - 1] = [cells.get(j, "") for j in range(width)]
    rows = [row + [""] * (width - len(row)) for row in rows]
    for merged in parser.merged_cells.mergeCell if parser.merged_cells else ():
        left, top, right, bottom = merged.bounds
        spanned, right = rows[top - 1 : bottom], min(right, width)
        value = spanned[0][left - 1] if spanned and left <= right else ""
        # A title or a footnote is merged only to spread it over the table.
        if not (is_word(value) and sum(len(filled(row)) for row in spanned) == 1):
            for row in spanned:
                row[left - 1 : right] = [value] * (right - left + 1)
    return rows


def _has_table(sheet: Any) -> bool:
    """Whether a sheet has more numbers than a cover page would."""
    sheet.reset_dimensions()  # some programs state a wrong size
    rows = (row for row in sheet.values if any(number(cell) is not None for cell in row))
    return len(list(islice(rows, 3))) == 3


class _Refusal(ValueError):
    """An error of ours, as against one from deep in the library."""
