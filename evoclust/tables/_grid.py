"""Sheets that people type into: which rows are data, and which are units, totals or remarks."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from evoclust.tables import _sheet as sheet
from evoclust.tables._cells import Cell, Row, count, is_word, text
from evoclust.tables._layout import COMMENT, HEAD_ROWS, filled, find_layout
from evoclust.tables._sheet import ASIDE, DATA, EMPTY, Chunk, Column, Sheet

#: The most rows at the end that can be totals and footnotes.
FOOT_ROWS = 20
_SUMMARY = re.compile(r"((grand )?totals?|sum|average|avg|mean|median)\s*:?", re.IGNORECASE)
_SUBTOTAL = re.compile(r"sub-? ?total\b", re.IGNORECASE)
#: How a row starts if it may be empty, a comment or a subtotal.
ODD_START = re.compile(rf"(?i)\s*($|{'|'.join(COMMENT)}|{_SUBTOTAL.pattern})")


class Grid(Sheet):
    """A text file or an Excel sheet."""

    def rows(self) -> Iterator[Row]:
        """Every row after ``options.skip_rows``."""
        raise NotImplementedError

    def column(self, cells: Sequence[Cell]) -> Column:
        return list(cells)

    def batches(self, size: int) -> Iterator[list[Row] | Chunk]:
        """The rows, about `size` at a time. A chunk stands for plain data that is not the end."""
        rows = self.rows()
        while batch := list(islice(rows, size)):
            yield batch

    def lay_out(self) -> None:
        self.layout = find_layout(self.rows(), self.options, self.line)
        self.header, self.width = self.layout.header, self.layout.width
        self.notes += self.layout.notes

    def chunks(self) -> Iterator[Chunk]:
        self._asides.clear()
        held: list[Row] = []
        # Rows are held back until more follow: the table's foot must be in the last chunk.
        for batch in self.batches(max(sheet.CHUNK_CELLS // self.width, 2 * FOOT_ROWS)):
            goes_on = isinstance(batch, Chunk) or any(filled(row[1]) for row in batch[FOOT_ROWS:])
            if held and goes_on:
                yield self._chunk(held, {})
                held = []
            if isinstance(batch, Chunk):
                yield batch
            else:
                held += (row for row in batch if row[0] >= self.layout.start)
        while held and not filled(held[-1][1]):
            held.pop()
        if held:
            yield self._chunk(held, self._foot(held))

    def _foot(self, rows: list[Row]) -> dict[int, str]:
        """The totals and footnotes that end the table, by line."""
        foot = {}
        for at in reversed(range(1, len(rows))[-FOOT_ROWS:]):
            line, cells = rows[at]
            words = filled(cells)
            if not words:
                continue
            j = next(j for j, cell in enumerate(cells) if text(cell))
            above = (text(row[j]) for _, row in rows[:at] if j < len(row))
            if _SUMMARY.fullmatch(words[0]) and words[0] not in above:
                foot[line] = "a summary of the other rows"
            elif j == 0 and len(words) == 1 < self.width and is_word(words[0]):
                is_prose = ":" in words[0] or len(words[0].split()) > 3
                if len(cells) == self.width and not is_prose and self._starts_with_words(rows):
                    break  # a named row whose values are all missing
                foot[line] = "a note below the table"
            else:
                break
        return foot

    def _starts_with_words(self, rows: list[Row]) -> bool:
        starts = [cells[0] for _, cells in rows[:HEAD_ROWS] if len(filled(cells)) > 1]
        return sum(map(is_word, starts)) * 2 > len(starts)

    def _chunk(self, rows: list[Row], foot: dict[int, str]) -> Chunk:
        roles = np.full(len(rows), DATA)
        width, options, doubtful = self.width, self.options, {*foot, *self.layout.units}
        for i, (line, cells) in enumerate(rows):
            is_odd = len(cells) != width or cells == self.header or ODD_START.match(str(cells[0]))
            if not (is_odd or line in doubtful or options.skip_lines):
                continue
            if reason := None if options.keeps(line) else self._why_aside(line, cells, foot):
                self._asides[reason].append(line)
                roles[i] = ASIDE
            elif not filled(cells):
                roles[i] = EMPTY if len(cells) >= width else ASIDE
            elif len(cells) != width and (not options.ragged or filled(cells[width:])):
                raise ValueError(self._ragged(line, cells))
            if filled(cells[width:]):  # a remark that has separators in it
                cells = [*cells[: width - 1], (self.sep or " ").join(cells[width - 1 :])]
            rows[i] = line, (cells + [""] * width)[:width]
        lines, cells_by_row = zip(*rows, strict=True)
        columns = map(self.column, zip(*cells_by_row, strict=True))
        return Chunk(np.array(lines), roles, list(columns))

    def _why_aside(self, line: int, cells: list[Cell], foot: dict[int, str]) -> str | None:
        words = filled(cells)
        if not words:
            return None
        if self.options.skips(line):
            return "as asked"
        if line in self.layout.units:
            return "units or a second header"
        if cells == self.header and any(map(is_word, cells)):
            return "the header again"
        if _SUBTOTAL.match(text(cells[0])):
            return "a summary of the other rows"
        is_prose = len(words) == 1 < self.width or (
            len(cells) != self.width and all(map(is_word, words[:2]))
        )
        if is_prose and text(cells[0]).startswith(COMMENT):
            return "a comment"
        return foot.get(line)

    def _ragged(self, line: int, cells: list[Cell]) -> str:
        advice = (
            "a cell that contains the separator needs quotes"
            if filled(cells[self.width :])
            else "pass --ragged if only empty cells at the end differ"
        )
        return (
            f"{self.line} {line} has {count(len(cells), 'cell')} where the table has {self.width}: "
            f"{advice}, or leave it out with --skip-lines {line}"
        )
