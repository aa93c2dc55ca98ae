"""Columns of cells as columns of floats."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from math import nan

import numpy as np

from evoclust._arrays import Floats, Ints
from evoclust.tables._cells import Cell, is_missing, marked, number, parse, quote, text
from evoclust.tables._sheet import Sheet

#: Cells of each column that are asked about the decimal mark at first.
_WITNESSES = 200


class Converter:
    """Turns cells into floats, with one decimal mark for the file and one unit for a column."""

    def __init__(self, sheet: Sheet, names: Sequence[str]) -> None:
        self.sheet, self.names = sheet, names
        self.decimal = sheet.options.decimal
        self._missing = {text(word).lower() for word in sheet.options.missing}
        self._codes = [value for word in self._missing if (value := number(word)) is not None]
        self._units: dict[int, tuple[str, Cell]] = {}
        self._told = self.decimal is not None

    def is_missing(self, cell: Cell) -> bool:
        return is_missing(cell) or text(cell).lower() in self._missing

    def holds_numbers(self, cells: Sequence[Cell]) -> bool | None:
        """Whether a column is numbers, perhaps with stray words; None if it holds nothing."""
        if isinstance(cells, np.ndarray):
            return None if np.isnan(cells).all() else True
        if (values := self._quickly(cells)) is not None:
            return None if np.isnan(values).all() else True
        numbers, words = [], []
        for cell, copies in Counter(map(_hashable, cells)).items():
            if self.is_missing(cell):
                continue
            if self.sheet.explain(cell) or number(cell) is not None:
                numbers.append(copies)
            else:
                words.append(copies)
        if not numbers and not words:
            return None
        # One word typed again and again, such as "unknown", does not make a column text.
        return sum(numbers) >= sum(words) or len(numbers) > 2 * len(words)

    def roughly(self, cells: Sequence[Cell]) -> Floats:
        """The values with either decimal mark and NaN for words: enough to judge a column by."""
        values = cells if isinstance(cells, np.ndarray) else self._quickly(cells)
        return np.array(list(map(number, cells)), dtype=float) if values is None else values

    def settle_decimal(self, columns: dict[int, Sequence[Cell]], lines: Ints) -> None:
        """Take the decimal mark from the first cells that have one, or ask for it."""
        if self.decimal is not None:
            return
        texts = {j: cells for j, cells in columns.items() if not isinstance(cells, np.ndarray)}
        for limit in (max(_WITNESSES * 20 // (len(texts) + 1), 5), None):
            found = [
                (j, cell, marks)
                for j, cells in texts.items()
                for cell, marks in marked(islice(cells, limit))
            ]
            votes = Counter(marks for _, _, marks in found if len(marks) == 1)
            if votes:
                self.decimal = votes.most_common(1)[0][0]
                return
        # Where commas or spaces separate cells, 1.234 has a decimal point.
        if found and self.sheet.sep in (",", " ") and not any("," in hit[1] for hit in found):
            self.decimal = "."
        elif found:
            j, cell, _ = found[0]
            point, comma = ((parse(cell, mark) or (nan,))[0] for mark in ".,")
            raise ValueError(
                f"{self._where(j, lines[list(texts[j]).index(cell)])}: {quote(cell)} could be "
                f"{point:g} (--decimal .) or {comma:g} (--decimal ,): pass one of the two"
            )

    def floats(self, j: int, cells: Sequence[Cell], lines: Ints) -> Floats:
        """Column `j`'s values, or an error that names its first cell which is not a number."""
        values = cells if isinstance(cells, np.ndarray) else self._quickly(cells)
        if values is None or self._units.get(j, ("",))[0]:
            values = self._one_by_one(j, cells, lines)
        elif j not in self._units and (known := np.flatnonzero(np.abs(values) > 0)).size:
            self._units[j] = "", cells[known[0]]
        if self._codes:
            values = np.where(np.isin(values, self._codes), nan, values)
        if np.isinf(values).any():
            if self._missing.intersection(("inf", "infinity")):
                return np.where(np.isinf(values), nan, values)
            i = int(np.isinf(values).argmax())
            raise ValueError(
                f"{self._where(j, lines[i])}: {quote(cells[i])} is infinite. Correct it, or pass "
                "--missing inf to treat it as missing"
            )
        return values

    def _quickly(self, cells: Sequence[Cell]) -> Floats | None:
        """The values, if every cell is empty or plain text that `float` reads as we would."""
        with suppress(TypeError, ValueError):
            joined = " ".join(cells)
            if "_" in joined or (self.decimal == "," and "." in joined):
                return None
            if self.decimal == ",":
                cells = [cell.replace(",", ".") for cell in cells]
            if "" in cells or "NA" in joined:
                cells = ["nan" if cell in ("", "NA") else cell for cell in cells]
            return np.array(list(map(float, cells)))
        return None

    def _one_by_one(self, j: int, cells: Sequence[Cell], lines: Ints) -> Floats:
        values = np.empty(len(cells))
        for i, cell in enumerate(cells):
            parsed = parse(cell, self.decimal or ".")
            if self._missing and self.is_missing(cell):
                parsed = nan, ""
            if parsed is None:
                raise ValueError(f"{self._where(j, lines[i])}: {self._stray(j, cell, lines[i])}")
            values[i], unit = parsed
            if abs(values[i]) > 0 and self._units.setdefault(j, (unit, cell))[0] != unit:
                raise ValueError(
                    f"{self._where(j, lines[i])}: {quote(cell)} is not in the same unit as "
                    f"{quote(self._units[j][1])} above it. Write the column in one unit"
                )
        return values

    def _stray(self, j: int, cell: Cell, line: int) -> str:
        if reason := self.sheet.explain(cell):
            return f"{quote(cell)} {reason}"
        if number(cell) is not None:
            source = "as --decimal says" if self._told else "as in the file's other numbers"
            return (
                f"{quote(cell)} is not a number if the decimal mark is {self.decimal!r}, {source}. "
                f"Correct it, or pass --decimal or --ignore {quote(self.names[j])}"
            )
        return (
            f"{quote(cell)} is not a number. Correct it, or pass --missing {quote(cell)}, "
            f"--skip-lines {line} or --ignore {quote(self.names[j])}"
        )

    def _where(self, j: int, line: int) -> str:
        return f"{self.sheet.place(line, j)}, column {quote(self.names[j])}"


def _hashable(cell: Cell) -> Cell:
    # As a key, True would be taken for 1.
    return str(cell) if isinstance(cell, bool) else cell
