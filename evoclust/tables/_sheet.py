"""A file as chunks of columns, whatever its format."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from itertools import islice
from pathlib import Path
from types import ModuleType

import numpy as np

from evoclust._arrays import Ints
from evoclust.tables._cells import Cell, Row, count, is_word, listing, text
from evoclust.tables._layout import COMMENT, filled, find_layout
from evoclust.tables._options import Options

#: Cells in one chunk: few enough for their strings to stay in the cache.
CHUNK_CELLS = 50_000
#: Rows from which the separator and the header are worked out.
HEAD_ROWS = 200
#: The most rows at the end that can be totals and footnotes.
FOOT_ROWS = 20

#: The role of a row. An aside is a line of units, a total or a comment.
DATA, EMPTY, ASIDE = range(3)

_SUMMARY = re.compile(r"((grand )?totals?|sum|average|avg|mean|median)\s*:?", re.IGNORECASE)
_SUBTOTAL = re.compile(r"sub-? ?total\b", re.IGNORECASE)
_ODD = re.compile(rf"\s*($|{'|'.join(COMMENT)}|{_SUBTOTAL.pattern})", re.IGNORECASE)


def need(module: str, extra: str) -> ModuleType:
    """Import a heavy reader, or say which extra brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ValueError(
            f"{extra.title()} files need {module.partition('.')[0]}: run pip install "
            f'".[{extra}]" in evoclust\'s folder'
        ) from error


@dataclass
class Chunk:
    """Consecutive rows: the line and role of each, and the cells by column."""

    lines: Ints
    roles: Ints
    columns: list[Sequence[Cell]]

    def cells(self, j: int) -> Sequence[Cell]:
        """Column `j` as Python values."""
        return self.columns[j]

    def data(self, j: int) -> Sequence[Cell]:
        """Column `j` in the rows of data; an array if the file stores it as numbers."""
        if not self.roles.any():
            return self.columns[j]
        return [self.columns[j][i] for i in np.flatnonzero(self.roles == DATA).tolist()]


class Sheet:
    """The cells of a file, with the header found and the rows that are not data marked.

    Attributes
    ----------
    header : list of cells, or None
    width : int
    sep : str or None
        The separator, if the file is text.
    notes : list of str
        What was decided on the user's behalf.
    """

    #: What messages call a position in the file.
    line = "line"
    sep: str | None = None

    def __init__(self, path: Path, options: Options) -> None:
        self.path, self.options = path, options
        self.header: list[Cell] | None = None
        self.width = 0
        self.notes: list[str] = []
        self._asides: dict[str, list[int]] = defaultdict(list)

    def chunks(self) -> Iterator[Chunk]:
        """Everything under the header, read again on each call."""
        raise NotImplementedError

    def place(self, line: int, j: int) -> str:
        """Where a cell is, in the words of the file's format."""
        return f"{self.line} {line}"

    def explain(self, cell: Cell) -> str | None:
        """Why a cell is not a number, where the format knows better than 'it is a word'."""
        return None

    def asides(self) -> list[str]:
        """Notes on the rows that `chunks` set aside."""
        return [
            f"Not clustered ({reason}): {self.line}{'s' * (len(lines) > 1)} {listing(lines, 6)}."
            for reason, lines in self._asides.items()
        ]


class Grid(Sheet):
    """A sheet that people type into, so that it may have titles, totals and remarks."""

    def rows(self) -> Iterator[Row]:
        """Every row after ``options.skip_rows``."""
        raise NotImplementedError

    def lay_out(self) -> None:
        self._layout = find_layout(head(self.rows()), self.options, self.line)
        self.header, self.width = self._layout.header, self._layout.width
        self.notes += self._layout.notes

    def batches(self, size: int) -> Iterator[list[Row] | Chunk]:
        """The rows, about `size` at a time. A chunk stands for plain data that is not the end."""
        rows = self.rows()
        while batch := list(islice(rows, size)):
            yield batch

    def is_plain(self, line: int, starts: Sequence[Cell]) -> bool:
        """Whether full rows from `line` on, with these first cells, are certainly all data."""
        if line <= max([self._layout.start, *self._layout.units]):
            return False
        skipped = self.options.skip_lines
        if any(lines.start < line + len(starts) and line < lines.stop for lines in skipped):
            return False
        distinct = set(starts)
        return not (_odd_starts(distinct) or (self.header and self.header[0] in distinct))

    def chunks(self) -> Iterator[Chunk]:
        self._asides.clear()
        held: list[Row] = []
        # Rows are held back until more follow: the table's foot must be in the last chunk.
        for batch in self.batches(max(CHUNK_CELLS // self.width, 2 * FOOT_ROWS)):
            goes_on = isinstance(batch, Chunk) or any(filled(row[1]) for row in batch[FOOT_ROWS:])
            if held and goes_on:
                yield self._chunk(held, {})
                held = []
            if isinstance(batch, Chunk):
                yield batch
            else:
                held += (row for row in batch if row[0] >= self._layout.start)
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
        width, header, options = self.width, self.header, self.options
        doubtful = {*foot, *self._layout.units}
        odd_starts = _odd_starts({cells[0] for _, cells in rows if cells})
        for i, (line, cells) in enumerate(rows):
            is_plain = len(cells) == width and cells[0] not in odd_starts and cells != header
            if is_plain and line not in doubtful and not options.skip_lines:
                continue
            if reason := None if options.keeps(line) else self._why_aside(line, cells, foot):
                self._asides[reason].append(line)
                roles[i] = ASIDE
            elif not filled(cells):
                roles[i] = EMPTY if len(cells) >= width else ASIDE
            elif len(cells) != width and (not options.ragged or filled(cells[width:])):
                raise ValueError(self._ragged(line, cells))
            if len(cells) != width:
                rows[i] = line, self._fitted(cells)
        lines, cells_by_row = zip(*rows, strict=True)
        return Chunk(np.array(lines), roles, list(zip(*cells_by_row, strict=True)))

    def _fitted(self, cells: list[Cell]) -> list[Cell]:
        if filled(cells[self.width :]):  # a remark that has separators in it
            last = (self.sep or " ").join(cells[self.width - 1 :])
            return [*cells[: self.width - 1], last]
        return (cells + [""] * self.width)[: self.width]

    def _why_aside(self, line: int, cells: list[Cell], foot: dict[int, str]) -> str | None:
        words = filled(cells)
        if not words:
            return None
        if self.options.skips(line):
            return "as asked"
        if line in self._layout.units:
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


def _odd_starts(starts: set[Cell]) -> set[Cell]:
    """The first cells of rows that might be empty, comments or subtotals."""
    return {start for start in starts if isinstance(start, str) and _ODD.match(start)}


def head(rows: Iterator[Row]) -> list[Row]:
    """The first rows that hold anything; fewer of them if they are very wide."""
    taken: list[Row] = []
    cells = 0
    for row in rows:
        if any(cell != "" for cell in row[1]):
            taken.append(row)
            cells += len(row[1])
        if len(taken) >= HEAD_ROWS or (len(taken) >= 20 and cells > 20 * HEAD_ROWS):
            break
    return taken
