"""Columns of cells as columns of floats. Arrow parses plain numbers, and `parse` the rest."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from math import nan

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evoclust._arrays import Floats, Ints
from evoclust.tables._cells import MISSING, Cell, Uncalculated, marks, number, parse, quote, text
from evoclust.tables._columns import kind_of_numbers, kind_of_words
from evoclust.tables._sheet import TEXT, Column, Sheet, as_cells, as_text, may_hold

#: Cells that are asked about the decimal mark at first.
_WITNESSES = 4000


def levels(column: Column) -> tuple[list[Cell], Ints]:
    """The distinct cells in order of appearance, and each row's place among them."""
    if isinstance(column, list):  # as keys, True and 1 would be one
        return column, np.arange(len(column))
    encoded = column.dictionary_encode(null_encoding="encode")
    return as_cells(encoded.dictionary), encoded.indices.to_numpy()


def _all_read_both_ways(column: Column) -> bool:
    return not pc.match_substring_regex(as_text(column), r"^-?[1-9]\d?\d?[.,]\d{3}$").false_count


class Converter:
    """Turns cells into floats, with one decimal mark for the file and one unit for a column."""

    def __init__(self, sheet: Sheet, names: Sequence[str]) -> None:
        self.sheet, self.names, self.decimal = sheet, names, sheet.options.decimal
        self._missing = MISSING | {text(word).lower() for word in sheet.options.missing}
        self._codes = [value for word in self._missing if (value := number(word)) is not None]
        self._codes += [-value for value in self._codes if np.isinf(value)]
        self._units: dict[int, tuple[str, Cell]] = {}

    def is_missing(self, cell: Cell) -> bool:
        return text(cell).lower() in self._missing

    def why_not(self, j: int, column: Column) -> str | None:
        """Why a column is no measurement; None if it is one, perhaps with stray words in it."""
        readings = (self._plain(column, mark) for mark in self.decimal or ".,")
        if (values := next((each for each in readings if each is not None), None)) is None:
            cells, places = levels(column)
            values = np.array(list(map(number, cells)), dtype=float)[places]
            numbers, words = Counter[str](), Counter[str]()
            for cell, copies in zip(cells, np.bincount(places), strict=True):
                if not self.is_missing(cell):
                    is_number = isinstance(cell, Uncalculated) or number(cell) is not None
                    (numbers if is_number else words)[str(cell)] += copies
            # One word typed again and again, such as "unknown", does not make a column text.
            if numbers.total() < words.total() and len(numbers) <= 2 * len(words):
                return kind_of_words(cells)
            if not numbers:
                return "empty"
        elif np.isnan(values).all():
            return "empty"
        header = self.sheet.header[j] if self.sheet.header else None
        return kind_of_numbers(header, j == 0, as_cells(column[:1000]), values)

    def floats(self, columns: dict[int, Column], lines: Ints) -> dict[int, Floats]:
        """The columns' values, or an error that names the first cell which is not a number."""
        self.decimal = self.decimal or self._decimal_mark(columns, lines)
        return {j: self._floats(j, column, lines) for j, column in columns.items()}

    def _decimal_mark(self, columns: dict[int, Column], lines: Ints) -> str | None:
        """The mark of the first numbers that can be read only one way."""
        texts = {
            j: column
            for j, column in columns.items()
            if isinstance(column, list) or (column.type == TEXT and may_hold(column, ".,"))
        }
        found: list[tuple[int, int, Cell, str]] = []
        for limit in (max(_WITNESSES // (len(texts) + 1), 5), len(lines)):
            found += [
                (j, i, cell, readings)
                for j, column in texts.items()
                for i, cell in enumerate(as_cells(column[:limit]))
                if (readings := marks(cell))
            ]
            if votes := Counter(readings for *_, readings in found if len(readings) == 1):
                return votes.most_common(1)[0][0]
            texts = {j: column for j, column in texts.items() if not _all_read_both_ways(column)}
        if not found:
            return None
        # Where commas or spaces separate cells, 1.234 has a decimal point.
        if self.sheet.sep in (",", " ") and not any("," in hit[2] for hit in found):
            return "."
        j, i, cell, _ = found[0]
        point, comma = ((parse(cell, mark) or (nan,))[0] for mark in ".,")
        choice = f"{point:g} (--decimal '.') or {comma:g} (--decimal ',')"
        raise self._fault(j, lines[i], cell, f"could be {choice}: pass one of the two")

    def _plain(self, column: Column, decimal: str | None) -> Floats | None:
        """The values, if every cell is missing or a bare number."""
        if isinstance(column, list):
            return np.array(column, float) if {int, float} >= set(map(type, column)) else None
        if column.type == TEXT and decimal == ",":
            if may_hold(column, "."):
                return None
            column = pc.replace_substring(column, ",", ".")
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.float64()).to_numpy(zero_copy_only=False)
        column = pc.ascii_trim_whitespace(column)
        missing = pc.is_in(pc.ascii_lower(column), pa.array(self._missing, TEXT))
        with suppress(pa.ArrowInvalid):
            return pc.if_else(missing, None, column).cast(pa.float64()).to_numpy(False)
        return None

    def _floats(self, j: int, column: Column, lines: Ints) -> Floats:
        values = self._plain(column, self.decimal)
        if values is None or self._units.get(j, ("",))[0]:
            values = self._parsed(j, column, lines)
        elif j not in self._units and (known := np.flatnonzero(np.abs(values) > 0)).size:
            self._units[j] = "", column[known[0]]
        if self._codes:
            values = np.where(np.isin(values, self._codes), nan, values)
        if (infinite := np.flatnonzero(np.isinf(values))).size:
            advice = "Correct it, or pass --missing 'inf' to treat it as missing"
            raise self._fault(j, lines[infinite[0]], column[infinite[0]], f"is infinite. {advice}")
        return values

    def _parsed(self, j: int, column: Column, lines: Ints) -> Floats:
        cells, places = levels(column)
        values = np.empty(len(cells))
        for i, cell in enumerate(cells):
            is_missing = isinstance(cell, str) and self.is_missing(cell)
            parsed = (nan, "") if is_missing else parse(cell, self.decimal or ".")
            if parsed is not None:
                values[i], unit = parsed
                if not abs(values[i]) > 0 or self._units.setdefault(j, (unit, cell))[0] == unit:
                    continue
            line = lines[np.argmax(places == i)]
            raise self._fault(j, line, cell, self._flaw(j, line, cell))
        return values[places]

    def _flaw(self, j: int, line: int, cell: Cell) -> str:
        ignore = f"--ignore {quote(self.names[j])}"
        if isinstance(cell, Uncalculated):
            advice = f"open the workbook and save it again, or pass {ignore}"
            return f"is a formula with no stored result: {advice}"
        if parse(cell, self.decimal or "."):
            other = quote(self._units[j][1])
            return f"is not in the same unit as {other} above it. Write the column in one unit"
        if number(cell) is not None:
            source = "as told" if self.sheet.options.decimal else "as in the file's other numbers"
            return (
                f"is not a number if the decimal mark is {self.decimal!r}, {source}. "
                f"Correct it, or pass --decimal or {ignore}"
            )
        options = f"--missing {quote(cell)}, --skip-lines {line} or {ignore}"
        return f"is not a number. Correct it, or pass {options}"

    def _fault(self, j: int, line: int, cell: Cell, flaw: str) -> ValueError:
        where = f"{self.sheet.place(line, j)}, column {quote(self.names[j])}"
        return ValueError(f"{where}: {quote(cell)} {flaw}")
