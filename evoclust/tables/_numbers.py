"""Columns of cells as columns of floats. Arrow parses bare numbers, and `parse` the rest."""

from collections import Counter
from collections.abc import Container, Iterator
from contextlib import suppress
from math import nan

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evoclust._arrays import Floats
from evoclust.tables._cells import DATE, MISSING, number, parse, quote, text
from evoclust.tables._columns import kind_of_numbers
from evoclust.tables._levels import are_truths
from evoclust.tables._sheet import DATA, TEXT, Chunk, Column, Sheet, as_text, may_hold

#: The most cells that are asked about the decimal mark.
_WITNESSES = 4000
_BOTH_WAYS = r"^[^\d.,]*[1-9]\d?\d?[%s]\d{3}\D*$"
#: Stands for the unit of a cell that is no number.
_WORD = "?"
#: Cells on which a cast is tried before it is tried on a long column of text.
_PROBE = 20


def _first_cells(column: Column) -> Iterator[str]:
    """Those that may be padded with zeros. They are only looked for if they are asked for."""
    cells = as_text(column[:1000])
    yield from cells.filter(pc.match_substring_regex(cells, r"^[^!-~]*0|[^\x00-\x7f]")).to_pylist()


class Converter:
    """Turns cells into floats, with one decimal mark for the file and one unit for a column."""

    def __init__(self, sheet: Sheet, may_be_levels: bool) -> None:
        self.sheet, self.decimal, self.may_be_levels = sheet, sheet.options.decimal, may_be_levels
        self.missing = MISSING | {text(word).lower() for word in sheet.options.missing}
        self._codes = [value for word in self.missing if (value := number(word)) is not None]
        self._codes += [-value for value in self._codes if np.isinf(value)]
        self._units: dict[int, tuple[str, str]] = {}

    def _read(self, column: Column, marks: str) -> tuple[Floats, np.ndarray]:
        """Each cell's value and unit."""
        for mark in self.decimal or marks:
            with suppress(pa.ArrowInvalid):
                # Arrow words an error for every cell that it refuses, which is slow.
                if column.type == TEXT and len(column) > 10 * _PROBE:
                    self._bare(column[:_PROBE], mark)
                return self._bare(column, mark).to_numpy(False), np.full(len(column), "")
        encoded = column.dictionary_encode()
        parsed = [
            (nan, "") if text(cell).lower() in self.missing else parse(cell, marks) or (nan, _WORD)
            for cell in encoded.dictionary.to_pylist()
        ]
        values, units = (np.array(each)[encoded.indices] for each in zip(*parsed, strict=True))
        return values, units

    def _bare(self, column: Column, mark: str) -> Column:
        """The values; Arrow raises unless every cell is missing or a bare number."""
        if column.type == TEXT and mark == ",":
            column = pc.replace_substring(column, ".", "!") if may_hold(column, ".") else column
            column = pc.replace_substring(column, ",", ".")
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.float64())
        column = pc.ascii_trim_whitespace(column)
        missing = pc.is_in(pc.ascii_lower(column), pa.array(self.missing, TEXT))
        return pc.if_else(missing, None, column).cast(pa.float64())

    def why_not(self, j: int, column: Column) -> str | None:
        """Why a column is no measurement; None if it is one, perhaps with stray words in it."""
        values, units = self._read(column, ".,")
        numbers, words = (pc.filter(column, mask) for mask in (~np.isnan(values), units == _WORD))
        # One word typed again and again, such as "unknown", does not make a column text.
        if len(numbers) < len(words) and len(numbers.unique()) <= 2 * len(words.unique()):
            cells, counts = words[:1000].value_counts().flatten()
            are_dates = [bool(DATE.fullmatch(text(cell))) for cell in cells.to_pylist()]
            return "date" if counts.to_numpy() @ are_dates * 2 > len(words[:1000]) else "text"
        if len(words) and are_truths([*numbers.unique()[:9], *words.unique()[:9]]):
            return "text"
        if not len(numbers):
            return "empty"
        header = str(self.sheet.header[j]) if self.sheet.header else None
        return kind_of_numbers(header, j == 0, _first_cells(column), values)

    def floats(
        self, chunk: Chunk, columns: dict[int, Column], optional: Container[int]
    ) -> dict[int, Floats]:
        """The values of the chunk's data, or an error that names the first cell at fault.

        An `optional` column with a fault is only left out.
        """
        self.decimal = self.decimal or self._decimal_mark(chunk, columns)
        values = {}
        for j, column in columns.items():
            with suppress(*[ValueError] * (j in optional)):
                values[j] = self._floats(chunk, j, column)
        return values

    def _decimal_mark(self, chunk: Chunk, columns: dict[int, Column]) -> str | None:
        """The mark of most of the first numbers that can be read only one way."""
        votes, doubts, n = Counter[str](), [], max(_WITNESSES // (len(columns) + 1), 5)
        for j, column in columns.items():
            if votes.total() < _WITNESSES and column.type == TEXT and may_hold(column, ".,"):
                for part in (column[: 2 * n], column):
                    read = list(self._readings(part, n))
                    if len(sure := [marks for _, marks in read if len(marks) == 1]) >= n:
                        break
                votes.update(sure)
                doubts += [(j, cell) for cell, marks in read if len(marks) == 2]
        if votes or not doubts:
            return max(votes, key=votes.__getitem__, default=None)
        # Where commas or spaces separate cells, 1.234 has a decimal point.
        if self.sheet.sep in (",", " ") and not any("," in cell for _, cell in doubts):
            return "."
        j, cell = doubts[0]
        point, comma = ((parse(cell, mark) or (nan,))[0] for mark in ".,")
        choice = f"could be {point:g} (--decimal '.') or {comma:g} (--decimal ',')"
        i = np.flatnonzero(chunk.roles == DATA)[columns[j].index(cell).as_py()]
        raise self.sheet.fault(chunk, i, j, f"{choice}: pass one of the two")

    def _readings(self, column: Column, n: int) -> Iterator[tuple[str, str]]:
        """Some cells, each with the decimal marks under which it is a number."""
        # Up to n that cannot read both ways, n with a point that may, and n with a comma.
        both = [pc.match_substring_regex(column, _BOTH_WAYS % mark) for mark in ".,"]
        rest = pc.and_not(pc.match_substring_regex(column, "[.,]"), pc.or_(*both))
        for mask in (rest, *both):
            for cell in column.filter(mask).unique()[:n].to_pylist():
                if text(cell).lower() not in self.missing:
                    yield cell, "".join(mark for mark in ".," if parse(cell, mark))

    def _floats(self, chunk: Chunk, j: int, column: Column) -> Floats:
        values, units = self._read(column, self.decimal or ".")
        values = np.where(np.isin(values, self._codes), nan, values) if self._codes else values
        rows, has_unit = np.flatnonzero(chunk.roles == DATA), np.abs(values) > 0
        if j not in self._units and has_unit[at := has_unit.argmax()]:
            self._units[j] = units[at], quote(chunk.columns[j][rows[at]])
        unit, example = self._units.get(j, ("", ""))
        is_bad = np.isinf(values) | (units == _WORD) | (has_unit & (units != unit))
        if not is_bad[at := is_bad.argmax()]:
            return values
        cell, ignore = str(column[at]), f"--ignore {quote(self.sheet.names[j])}"
        if np.isinf(values[at]):
            flaw = "is infinite. Correct it, or pass --missing 'inf' to treat it as missing"
        elif units[at] != _WORD:
            flaw = f"is not in the same unit as {example} above it. Write the column in one unit"
        elif number(cell) is not None:
            source = "as told" if self.sheet.options.decimal else "as in the file's other numbers"
            flaw = f"is not a number if the decimal mark is {self.decimal!r}, {source}. "
            flaw += f"Correct it, or pass --decimal or {ignore}"
        else:
            flaw = f"is not a number. Correct it, or pass --missing {quote(cell)}, "
            flaw += f"--skip-lines {chunk.lines[rows[at]]} or {ignore}"
            if self.may_be_levels:
                flaw += f"; if these are levels, --kind {self.sheet.names[j] + '=category'!r}"
        raise self.sheet.fault(chunk, rows[at], j, flaw)
