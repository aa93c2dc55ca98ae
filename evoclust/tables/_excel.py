"""Excel workbooks, through openpyxl."""

import datetime
import warnings
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from evoclust.tables._cells import Cell, Row, listing, number
from evoclust.tables._options import Options
from evoclust.tables._sheet import Grid, need

#: A sheet is held in memory. Empty cells count, as one far-off cell can stand for billions.
MOST_CELLS = 50_000_000


class Workbook(Grid):
    """One sheet of an .xlsx file, with each formula's stored result."""

    line = "row"

    def __init__(self, path: Path, options: Options) -> None:
        options.refuse("an Excel file", "sep", "encoding", "quotes", "ragged")
        super().__init__(path, options)
        self._openpyxl = need("openpyxl", "excel")
        self._formulas: set[str] = set()
        with path.open("rb") as self._stream, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which are not read
            try:
                self._rows = self._load()
            except _Refusal:
                raise
            except Exception as error:  # openpyxl lets zip, XML and key errors through
                raise ValueError(
                    f"this is not a readable .xlsx workbook ({error}); if it is text, name it .csv"
                ) from error
        self.lay_out()

    def _open(self, results: bool) -> Any:
        book = self._openpyxl.load_workbook(self._stream, read_only=True, data_only=results)
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs state a wrong size
        return closing(book)

    def _load(self) -> list[list[Cell]]:
        rows: list[list[Cell]] = []
        unset, width, size = [], 0, 0
        with self._open(results=True) as book:
            sheet = self._choose(book)
            self.title = sheet.title
            for cells in sheet.iter_rows():
                row = [_value(cell.value) for cell in cells]
                unset += [
                    (cell.row, cell.column)
                    for cell in cells
                    if cell.value is None and cell.data_type == "n" and hasattr(cell, "row")
                ]
                while row and row[-1] == "":
                    row.pop()
                rows.append(row)
                width = max(width, len(row))
                size = len(rows) if row else size
                if size * width > MOST_CELLS:
                    raise _Refusal(f"the sheet spans over {MOST_CELLS:,} cells: save it as CSV")
        if unset:
            self._restore_formulas(rows, set(unset))
        while rows and not rows[-1]:
            rows.pop()
        width = max(map(len, rows), default=0)
        return [row + [""] * (width - len(row)) for row in rows]

    def _restore_formulas(self, rows: list[list[Cell]], unset: set[tuple[int, int]]) -> None:
        """A formula that was never calculated looks empty; it must not pass as a missing value."""
        with self._open(results=False) as book:
            for cells in book[self.title].iter_rows():
                for cell in cells:
                    if cell.data_type == "f" and (cell.row, cell.column) in unset:
                        row = rows[cell.row - 1]
                        row += [""] * (cell.column - len(row))
                        row[cell.column - 1] = str(getattr(cell.value, "text", cell.value))
                        self._formulas.add(row[cell.column - 1])

    def _choose(self, book: Any) -> Any:
        sheets, wanted = book.worksheets, self.options.sheet
        titles = [sheet.title for sheet in sheets]
        if wanted in titles:
            return book[wanted]
        if wanted is not None:
            if wanted.isdecimal() and 1 <= int(wanted) <= len(sheets):
                return sheets[int(wanted) - 1]
            raise _Refusal(f"there is no sheet {wanted!r}; the sheets are {listing(titles)}")
        visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"] or sheets
        tables = [sheet for sheet in visible if _has_table(sheet)]
        if len(tables) > 1:
            raise _Refusal(
                f"{len(tables)} sheets have numbers ({listing(sheet.title for sheet in tables)}): "
                "choose one with --sheet"
            )
        sheet = (tables or visible)[0]
        if len(visible) > 1:
            self.notes.append(f"Read the sheet {sheet.title!r}; --sheet chooses another.")
        return sheet

    def rows(self) -> Iterator[Row]:
        skip = self.options.skip_rows or 0
        return enumerate(self._rows[skip:], skip + 1)

    def place(self, line: int, j: int) -> str:
        return f"cell {self._openpyxl.utils.get_column_letter(j + 1)}{line}"

    def explain(self, cell: Cell) -> str | None:
        if cell in self._formulas:
            return "is a formula with no stored result: open the workbook and save it again"
        return None


def _value(stored: Cell) -> Cell:
    """Excel stores a day as its midnight, which was not typed."""
    if isinstance(stored, datetime.datetime) and stored.time() == datetime.time():
        return stored.date()
    return "" if stored is None else stored


def _has_table(sheet: Any) -> bool:
    """Whether a sheet has more numbers than a cover page would."""
    rows = (row for row in sheet.values if any(number(cell) is not None for cell in row))
    return len(list(islice(rows, 3))) == 3


class _Refusal(ValueError):
    """An error of ours, as against one from deep in the library."""
