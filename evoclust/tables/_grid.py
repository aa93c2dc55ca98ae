"""Sheets that people type into: which rows are data, and which are units, totals or remarks."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evoclust._arrays import Bools, Ints
from evoclust.tables import _sheet as sheet
from evoclust.tables._cells import count, filled, is_word, text
from evoclust.tables._layout import COMMENT, HEAD_ROWS, Layout, Row
from evoclust.tables._sheet import ASIDE, DATA, EMPTY, Chunk, Sheet, chunk_rows

#: The most rows at the end that can be totals and footnotes.
FOOT_ROWS = 20
_SUMMARY = re.compile(r"((grand )?totals?|sum|average|avg|mean|median)\s*:?", re.IGNORECASE)
_SUBTOTAL = re.compile(r"sub-? ?total\b", re.IGNORECASE)
# How a row starts if it may be empty, a comment or a subtotal.
_ODD_START = rf"(?i)^[\s\pZ]*($|{'|'.join(COMMENT)}|{_SUBTOTAL.pattern})"


class Batch(NamedTuple):
    """Rows as an Arrow table of text, and by line the cells of those that had another length."""

    lines: Ints
    table: Any
    ragged: dict[int, list[str]]

    def rows(self, wanted: Bools | None = None) -> list[Row]:
        """All the rows as they were written, or those of a mask."""
        at = np.arange(len(self.lines)) if wanted is None else np.flatnonzero(wanted)
        columns = self.table.take(at).to_pydict().values() if len(at) else ()
        rows = zip(self.lines[at].tolist(), *columns, strict=True)
        return [(line, self.ragged.get(line, cells)) for line, *cells in rows]


def head(batches: Iterable[Batch]) -> Iterator[Row]:
    """The first rows that hold anything; fewer of them if they are very wide."""
    n_cells = 0
    rows = (row for batch in batches for row in batch.rows() if any(row[1]))
    for n_rows, row in enumerate(rows, 1):
        yield row
        n_cells += len(row[1])
        if n_rows >= HEAD_ROWS or (n_rows >= 20 and n_cells > 20 * HEAD_ROWS):
            break


class Grid(Sheet):
    """A text file or an Excel sheet."""

    def batches(self, size: int, width: int) -> Iterator[Batch]:
        """Every row after ``options.skip_rows``, about `size` at a time, in `width` columns."""
        raise NotImplementedError

    def lay_out(self) -> None:
        self.layout = Layout(head(self.batches(20, 1)), self.options, self.line)
        self.header, self.width = self.layout.header, self.layout.width
        self.notes += self.layout.notes

    def chunks(self) -> Iterator[Chunk]:
        self.asides.clear()
        held: list[Batch] = []
        # Rows are held back until enough follow to show that they are not the table's foot.
        for batch in self.batches(max(chunk_rows(self.width), 2 * FOOT_ROWS), self.width):
            near = max(FOOT_ROWS - sum(len(each.lines) for each in held[1:]), 0)
            later = (pc.utf8_trim_whitespace(column[near:]) for column in batch.table)
            if held and any(pc.any(pc.not_equal(column, "")).as_py() for column in later):
                yield from self._marked([held.pop(0)], batch.lines[0], {})
            held.append(batch)
        rows = self._tail(held)
        yield from self._marked(held, rows[-1][0] if rows else 0, self._foot(rows))

    def _tail(self, batches: list[Batch]) -> list[Row]:
        """The last rows that hold anything: a few, or many if a foot must be told from data."""
        lines = np.concatenate([[self.layout.start], *(batch.lines for batch in batches)])
        for n in (FOOT_ROWS, 4 * FOOT_ROWS + sheet.CHUNK_CELLS // self.width, len(lines)):
            first = max(lines[-n:][0], self.layout.start)
            rows = [row for batch in batches for row in batch.rows(batch.lines >= first)]
            while rows and not filled(rows[-1][1]):
                rows.pop()
            words = filled(rows[-1][1]) if rows else []
            is_data = len(words) > (self.width > 1) and not _SUMMARY.fullmatch(words[0])
            if is_data or n >= len(lines) or len(rows) > max(n // 2, FOOT_ROWS):
                break
        return rows

    def _foot(self, rows: list[Row]) -> dict[int, str]:
        """The totals and footnotes that end the table, by line."""
        foot = {}
        for at in reversed(range(1, len(rows))[-FOOT_ROWS:]):
            line, cells = rows[at]
            if not (words := filled(cells)):
                continue
            j = next(j for j, cell in enumerate(cells) if text(cell))
            above = (text(row[j]) for _, row in rows[:at] if j < len(row))
            if _SUMMARY.fullmatch(words[0]) and words[0] not in above:
                foot[line] = "a summary of the other rows"
            elif j == 0 and len(words) == 1 < self.width and is_word(words[0]):
                is_prose = ":" in words[0] or len(words[0].split()) > 3
                starts = [is_word(row[0]) for _, row in rows[:HEAD_ROWS] if len(filled(row)) > 1]
                if len(cells) == self.width and not is_prose and sum(starts) * 2 > len(starts):
                    break  # a named row whose values are all missing
                foot[line] = "a note below the table"
            else:
                break
        return foot

    def _marked(self, batches: list[Batch], end: int, foot: dict[int, str]) -> Iterator[Chunk]:
        """The rows from the header to line `end`. Only those that may not be data are looked at."""
        for batch in batches:
            lines, starts = batch.lines, batch.table[0]
            is_odd = np.isin(lines, [*batch.ragged, *foot, *self.layout.units])
            is_odd |= self.options.skips(lines)
            is_odd |= pc.match_substring_regex(starts, _ODD_START).to_numpy()
            is_odd |= pc.equal(starts, (self.layout.header or [""])[0]).to_numpy()
            within = (self.layout.start <= lines) & (lines <= end)
            roles = np.full(len(lines), DATA)
            roles[is_odd & within] = [self._role(*row, foot) for row in batch.rows(is_odd & within)]
            if within.any():  # not a slice, which `if_else` in pyarrow 16 garbles
                table = batch.table if within.all() else batch.table.filter(pa.array(within))
                yield Chunk(lines[within], roles[within], [column.chunk(0) for column in table])

    def _role(self, line: int, cells: list[str], foot: dict[int, str]) -> int:
        if not any(map(text, cells)):
            return EMPTY if len(cells) >= self.width else ASIDE
        if not self.options.keeps(line) and (reason := self._aside(line, cells) or foot.get(line)):
            self.asides[reason].append(line)
            return ASIDE
        if filled(cells[self.width :]):
            advice = "a cell that contains the separator needs quotes"
        elif len(cells) != self.width and not self.options.ragged:
            advice = "pass --ragged if only empty cells at the end differ"
        else:
            return DATA
        raise ValueError(
            f"{self.line} {line} has {count(len(cells), 'cell')} where the table has {self.width}: "
            f"{advice}, or leave it out with --skip-lines {line}"
        )

    def _aside(self, line: int, cells: list[str]) -> str | None:
        """Why a row that is not empty is no data, wherever it stands."""
        if self.options.skips(line):
            return "as asked"
        if line in self.layout.units:
            return "units or a second header"
        if cells == self.layout.header and any(map(is_word, cells)):
            return "the header again"
        if _SUBTOTAL.match(text(cells[0])):
            return "a summary of the other rows"
        if text(cells[0]).startswith(COMMENT):
            words = filled(cells)
            is_prose = len(cells) != self.width and all(map(is_word, words[:2]))
            return "a comment" if is_prose or len(words) == 1 < self.width else None
        return None
