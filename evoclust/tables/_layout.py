"""Where the table starts in a sheet of cells, and whether it has a header."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise

from evoclust.tables._cells import Cell, Row, count, is_missing, is_word, marks, number, quote, text
from evoclust.tables._options import Options

COMMENT = ("#", ";;", "//", "```")
#: Rows from which the separator and the header are worked out.
HEAD_ROWS = 200
_MOST_DETAILS = 40


@dataclass
class Layout:
    """The header (if any), the number of cells in a row, and the first line under the header."""

    header: list[Cell] | None
    width: int
    start: int
    units: list[int] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def filled(cells: list[Cell]) -> list[str]:
    return [written for cell in cells if (written := text(cell))]


def head(rows: Iterable[Row]) -> list[Row]:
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


def find_layout(rows: Iterable[Row], options: Options, line: str) -> Layout:
    """Lay out a table from its first rows; `line` is what messages call one."""
    rows = [row for row in head(rows) if filled(row[1]) and not options.skips(row[0])]
    if not rows:
        skipped = " below the skipped lines" if options.skip_rows or options.skip_lines else ""
        raise ValueError(f"the file is empty{skipped}")
    return _Head(rows, options, line).layout()


class _Head:
    """The first rows that hold anything, judged by the columns that are mostly numbers."""

    def __init__(self, rows: list[Row], options: Options, line: str) -> None:
        self.options, self.line = options, line
        self.lines = [number for number, _ in rows]
        self.rows = [cells for _, cells in rows]
        self.values = [[number(cell) for cell in cells] for cells in self.rows]
        self.width = self._width()
        self.body = [i for i, cells in enumerate(self.rows) if self._fits(cells)]
        self.numeric = [j for j in range(self.width) if self._is_numeric(j)]
        if options.ragged:
            for cells, values in zip(self.rows, self.values, strict=True):
                values += [None] * (self.width - len(cells))
            self.rows = [cells + [""] * (self.width - len(cells)) for cells in self.rows]

    def _width(self) -> int:
        with_numbers = [
            len(cells)
            for cells, values in zip(self.rows, self.values, strict=True)
            if any(value is not None for value in values)
        ]
        lengths = [len(cells) for cells in self.rows]
        if self.options.ragged:
            return max(lengths)
        return Counter(reversed(with_numbers or lengths)).most_common(1)[0][0]

    def _fits(self, cells: list[Cell]) -> bool:
        return self.options.ragged or len(cells) == self.width

    def _is_numeric(self, j: int) -> bool:
        rows = [i for i in self.body if j < len(self.rows[i])]
        numbers = [self.values[i][j] is not None for i in rows]
        if True not in numbers:
            return False
        # Titles and headers are words too: only those under the first number count against it.
        below = rows[numbers.index(True) :]
        words = sum(self.values[i][j] is None and is_word(self.rows[i][j]) for i in below)
        above = sum(is_word(self.rows[i][j]) for i in rows[: numbers.index(True)])
        return sum(numbers) >= words + max(above - 3, 0)

    def _tally(self, i: int) -> tuple[int, int]:
        """How many numbers and how many words row `i` has in the numeric columns."""
        columns = [j for j in self.numeric if j < len(self.rows[i])]
        numbers = sum(self.values[i][j] is not None for j in columns)
        return numbers, sum(is_word(self.rows[i][j]) for j in columns)

    def _is_data(self, i: int) -> bool:
        numbers, words = self._tally(i)
        return self._fits(self.rows[i]) and numbers > words

    def _first_data(self) -> int | None:
        data = [i for i in self.body if self._is_data(i)]
        # Export details such as "Rows,150" have numbers too, but are sparse and above the header.
        for i, cells in enumerate(self.rows[:_MOST_DETAILS]):
            if len(filled(cells)) >= self.width:
                if self._tally(i) == (0, len(self.numeric)) and data and data[-1] > i:
                    data = [row for row in data if row > i]
                break
        return data[0] if data else None

    def layout(self) -> Layout:
        first, told = self._first_data(), self.options.header
        if told is False:
            return self._headless(first or 0)
        if first is None or (told and self.options.skip_rows is not None):
            return self._headed(0 if told else self.body[0], first)
        if candidates := [i for i in range(first) if self._may_be_header(i)]:
            best = max(candidates, key=self._merit)
            # A sparse line above a row of years is a caption, and the years are the header.
            is_sparse = len(filled(self.rows[best])) < len(filled(self.rows[first]))
            if is_sparse and self._is_scale(first) and (told or self._numbers_are_names(first)):
                return self._headed(first, first + 1)
            if not told and best in self.body and self._labels(best) and not self._is_scale(best):
                raise self._doubt(best)
            return self._headed(best, first)
        if told or self._numbers_are_names(first):
            return self._headed(first, first + 1)
        if self.width == 2 and first and len(self.rows[first - 1]) == 1 and not self.options.sep:
            self._refuse_split_column(first)
        return self._headless(first)

    def _may_be_header(self, i: int) -> bool:
        cells = self.rows[i]
        if len(filled(cells)) == 1 and not (self.width <= 2 and self._fits(cells)):
            return False
        if not self._fits(cells):
            is_remark = text(cells[0]).startswith(COMMENT) and len(self._names(i)) != self.width
            return not is_remark and sum(map(is_word, cells)) * 2 > len(cells)
        return self._tally(i)[1] > 0

    def _names(self, i: int) -> list[Cell]:
        """The row as a header: without the '#' of `numpy.savetxt`, or empty cells to spare."""
        cells = list(self.rows[i])
        if text(cells[0]) == "#" and len(cells) == self.width + 1:
            del cells[0]
        while len(cells) > self.width and not text(cells[-1]):
            cells.pop()
        return cells

    def _merit(self, i: int) -> tuple[bool, int, bool]:
        names = self._names(i)
        # Of equals, the one that starts the table's own block beats a line of export details.
        touches_next = self.lines[i + 1] == self.lines[i] + 1
        is_remark = text(self.rows[i][0]).startswith(COMMENT)
        fits = self.width - 1 <= len(names) <= self.width
        return fits, len(set(filter(is_word, filled(names)))), touches_next and not is_remark

    def _headed(self, i: int, first: int | None) -> Layout:
        layout = Layout(self._names(i), self.width, self.lines[i] + 1)
        self._align(layout, i)
        self._note_above(layout, i)
        for below in range(i + 1, min(first or 0, len(self.rows))):
            if self._is_units(below) and not self.options.keeps(self.lines[below]):
                layout.units.append(self.lines[below])
        return layout

    def _is_units(self, i: int) -> bool:
        numbers, words = self._tally(i)
        bracketed = all(cell[0] in "([" or cell == "-" for cell in filled(self.rows[i]))
        return self._fits(self.rows[i]) and not numbers and (words > 1 or bracketed)

    def _align(self, layout: Layout, i: int) -> None:
        """Give the header one name for each cell of a row, or say why that cannot be done."""
        names, below = layout.header or [], [row for row in self.body if row > i]
        if len(names) == self.width or not below:
            layout.width = len(names)
        elif len(names) < self.width and not any(filled(self.rows[r][len(names) :]) for r in below):
            names += [""] * (self.width - len(names))
        elif len(names) == self.width - 1 and self._has_row_names(below):
            names.insert(0, "row_name")
            layout.notes.append("The header is one name short, so the first column is row_name.")
        else:
            raise ValueError(
                f"the header on {self.line} {self.lines[i]} has {count(len(names), 'name')}, but "
                f"{self.line} {self.lines[below[0]]} has {count(self.width, 'cell')}. Give the "
                f"separator with --sep, or leave the line out with --skip-rows {self.lines[i]}; "
                "numbers with commas need quotes or another separator"
            )

    def _has_row_names(self, below: list[int]) -> bool:
        """Whether this is R's layout, rather than numbers split at an unquoted decimal comma."""
        counted = [self.values[i][0] for i in below] == list(range(1, len(below) + 1))
        named = self.numeric == list(range(1, self.width))
        has_fractions = any(marks(cell) for i in below for cell in self.rows[i])
        return (counted or named) and has_fractions

    def _headless(self, first: int) -> Layout:
        while first and self._fits(self.rows[first - 1]) and self._is_sparse_data(first - 1):
            first -= 1
        if self.options.skip_rows is not None:
            first = 0
        layout = Layout(None, self.width, self.lines[first])
        self._note_above(layout, first)
        if self.options.header is None:
            layout.notes.append("The file has no header, so its columns are column_1 and so on.")
        return layout

    def _is_sparse_data(self, i: int) -> bool:
        start = self.rows[i][0]
        recurs = any(cells[0] == start for cells in self.rows[i + 1 :])
        return len(filled(self.rows[i])) > 1 or is_missing(start) or recurs or self.width == 1

    def _note_above(self, layout: Layout, i: int) -> None:
        if i:
            layout.notes.insert(
                0,
                f"Skipped {count(i, self.line)} above the table, starting "
                f"{quote(filled(self.rows[0])[0])}.",
            )

    def _labels(self, i: int) -> list[int]:
        return [j for j in self.numeric if self.values[i][j] is not None]

    def _is_scale(self, i: int) -> bool:
        """Whether the row's numbers look like the labels of an axis, and other rows' do not."""
        columns, below = self._labels(i), [row for row in self.body if row > i]
        alike = [_are_ticks([self.values[row][j] for j in columns]) for row in [i, *below]]
        return alike[0] and sum(alike[1:]) * 5 < len(below)

    def _numbers_are_names(self, i: int) -> bool:
        """Whether a first row of numbers is a header, such as years; raises if it may be either."""
        below = [row for row in self.body if row > i]
        has_words, is_scale = self._tally(i)[1] > 0, self._is_scale(i)
        apart = [self._stands_out(i, j, below) for j in self._labels(i)]
        has_corner = not text(self.rows[i][0])
        if is_scale and (has_words or has_corner or sum(apart) * 2 > len(apart)):
            return True
        is_alien = len(apart) > 1 and all(apart)
        if is_scale or has_words or is_alien or self._names_a_category(i, below):
            raise self._doubt(i)
        return False

    def _doubt(self, i: int) -> ValueError:
        return ValueError(
            f"{self.line} {self.lines[i]} ({quote(', '.join(filled(self.rows[i])))}) could be a "
            "header or a row of data: pass --header or --no-header"
        )

    def _stands_out(self, i: int, j: int, below: list[int]) -> bool:
        label = self.values[i][j] or 0.0
        column = [value for row in below if (value := self.values[row][j]) is not None]
        if len(column) < 5:
            return False
        fractional = sum(value % 1 != 0 for value in column) >= 0.95 * len(column)
        reach = (max(column) - min(column)) / 2
        outside = not min(column) - reach <= label <= max(column) + reach
        return outside or (fractional and text(self.rows[i][j]).isdigit())

    def _names_a_category(self, i: int, below: list[int]) -> bool:
        """Whether the row has a word of its own above a column of a few repeated words."""
        for j, cell in enumerate(self.rows[i]):
            if j not in self.numeric and j < self.width and is_word(cell):
                words = {text(self.rows[row][j]).casefold() for row in below}
                if len(words) * 5 <= len(below) and text(cell).casefold() not in words:
                    return True
        return False

    def _refuse_split_column(self, first: int) -> None:
        if all(text(self.rows[i][1]).isdigit() for i in self.body if i >= first):
            raise ValueError(
                f"{quote(','.join(map(str, self.rows[first])))} on {self.line} {self.lines[first]} "
                "could be one number or two: pass --sep ';' for one column, or --sep ',' for two"
            )


def _are_ticks(values: list[float | None]) -> bool:
    """Whether the values run like 0, 1, 2, or years, or wavelengths."""
    known = [value for value in values if value is not None]
    if not known or len(known) < len(values):
        return False
    steps = {round(b - a, 9) for a, b in pairwise(known)}
    if steps and min(steps) * max(steps) <= 0:
        return False
    years = all(value % 1 == 0 and 1800 <= value <= 2100 for value in known)
    counts = (steps == {1} and known[0] in (0, 1)) or known == [0]
    return years or counts or (len(known) >= 4 and len(steps) == 1) or len(known) >= 8
