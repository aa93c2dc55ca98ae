"""Where the table starts in a sheet of cells, and whether it has a header."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from evoclust._arrays import Floats, Ints
from evoclust.tables._cells import MISSING, count, filled, is_word, number, quote, text
from evoclust.tables._options import Options

#: The line on which a row starts, and its cells.
type Row = tuple[int, list[str]]

COMMENT = ("#", ";;", "//", "```")
#: Rows from which the separator and the header are worked out.
HEAD_ROWS = 200
_MOST_DETAILS = 40


class Layout:
    """A table's shape, judged from its first rows by the columns that are mostly numbers.

    The findings are `header` (or None), `width`, `start` (the first line under the header),
    `units` (lines of them) and `notes`. Messages call a position in the file a `line`.
    """

    def __init__(self, head: Iterable[Row], options: Options, line: str) -> None:
        kept = {at: cells for at, cells in head if filled(cells) and not options.skips(at)}
        if not kept:
            skipped = " below the skipped lines" if options.skip_rows or options.skip_lines else ""
            raise ValueError(f"the file is empty{skipped}")
        self.options, self.line, self.lines = options, line, list(kept)
        self.header: list[str] | None = None
        self.units: list[int] = []
        self.notes: list[str] = []
        self._survey(list(kept.values()))
        first = self._first_data()
        top = None if options.header is False else self._find_header(first)
        top = (
            self._headless(self._first_full() if first is None else first)
            if top is None
            else self._headed(top, first or 0)
        )
        if top:
            start = quote(filled(self.rows[0])[0])
            self.notes.insert(0, f"Skipped {count(top, line)} above the table, starting {start}.")

    def _survey(self, rows: list[list[str]]) -> None:
        """Find the width, the rows that fit it, and each row's numbers and words."""
        lengths, ragged = [len(row) for row in rows], self.options.ragged
        usual = [len(row) for row in rows if any(number(cell) is not None for cell in row)]
        width = max(lengths) if ragged else Counter(reversed(usual or lengths)).most_common()[0][0]
        padded = [(row + [""] * width)[:width] for row in rows]
        self.rows, self.width = padded if ragged else rows, width
        self.fits = (np.array(lengths) == width) | ragged
        self.values = np.array([[number(cell) for cell in row] for row in padded], float)
        numbers = ~np.isnan(self.values) & self.fits[:, None]
        words = np.array([[is_word(cell) for cell in row] for row in padded]) & self.fits[:, None]
        # Titles and headers are words too: three above a column's first number are let off.
        let_off = np.minimum((words & (numbers.cumsum(0) == 0)).sum(0), 3)
        self.numeric = numbers.any(0) & (numbers.sum(0) >= words.sum(0) - let_off)
        self.numbers = numbers & self.numeric
        self.n_numbers, self.n_words = self.numbers.sum(1), (words & self.numeric).sum(1)

    def _below(self, i: int) -> Ints:
        return i + 1 + np.flatnonzero(self.fits[i + 1 :])

    def _first_data(self) -> int | None:
        data = np.flatnonzero(self.n_numbers > self.n_words)
        # Export details such as "Rows,150" have numbers too, but are sparse and above the header.
        for i, cells in enumerate(self.rows[:_MOST_DETAILS]):
            if len(filled(cells)) >= self.width:
                is_words = all(is_word(cells[j]) for j in np.flatnonzero(self.numeric))
                data = data[data > i] if is_words and (data > i).any() else data
                break
        return int(data[0]) if len(data) else None

    def _find_header(self, first: int | None) -> int | None:
        """The row of names, given the first row that looks like data."""
        told = self.options.header
        if told and self.options.skip_rows is not None:
            return 0
        if first is None:
            return self._header_of_words()
        if candidates := [i for i in range(first) if self._may_be_header(i)]:
            best = max(candidates, key=self._merit)
            # A sparse line above a row of years is a caption, and the years are the header.
            names = self.rows[best][1:]  # the corner above row names is often empty
            is_sparse = len(filled(names)) < len(filled(self.rows[first][1:]))
            if is_sparse and self._is_scale(first) and (told or self._numbers_are_names(first)):
                return first
            if not told and self.n_numbers[best] and not self._is_scale(best):
                raise self._doubt(best)
            return best
        if told or self._numbers_are_names(first):
            return first
        is_split = self.width == 2 and first and len(self.rows[first - 1]) == 1
        ends = (text(self.rows[i][1]) for i in self._below(first - 1))
        if is_split and not self.options.sep and all(map(str.isdigit, ends)):
            raise ValueError(
                f"{quote(','.join(self.rows[first]))} on {self.line} {self.lines[first]} could be "
                "one number or two: pass --sep ';' for one column, or --sep ',' for two"
            )
        return None

    def _first_full(self) -> int:
        """The first row that is no title, with or without empty cells after it."""
        sizes = np.array([len(filled(row)) for row in self.rows]) * self.fits
        return int(np.argmax(sizes * 2 > sizes.max()))

    def _header_of_words(self) -> int | None:
        """In a table without numbers: the first full row, unless its words recur as levels."""
        i = self._first_full()
        words = [[text(cell).casefold() for cell in self.rows[row]] for row in self._below(i - 1)]
        others = [row for row in words[1:] if row != words[0]]  # a header may come again
        others = others if len(words) - len(others) <= max(2, len(words) // 10) else words[1:]
        recur = [own in below for own, *below in zip(*words[:1], *others, strict=True) if own]
        return None if sum(recur) * 2 > len(recur) and not self.options.header else i

    def _may_be_header(self, i: int) -> bool:
        cells = self.rows[i]
        if self.fits[i]:
            return self.n_words[i] > 0 and (len(filled(cells)) > 1 or self.width <= 2)
        is_remark = text(cells[0]).startswith(COMMENT) and len(self._names(i)) != self.width
        is_words = sum(map(is_word, cells)) * 2 > len(cells)
        return is_words and len(filled(cells)) > 1 and not is_remark

    def _names(self, i: int) -> list[str]:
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

    def _is_scale(self, i: int) -> bool:
        """Whether the row's numbers look like the labels of an axis, and other rows' do not."""
        labels, below = self.values[:, self.numbers[i]], self._below(i)
        return _are_ticks(labels[i]) and sum(map(_are_ticks, labels[below])) * 5 < len(below)

    def _numbers_are_names(self, i: int) -> bool:
        """Whether a first row of numbers is a header, such as years; raises if it may be either."""
        has_words, is_scale = self.n_words[i] > 0, self._is_scale(i)
        apart = [self._stands_out(i, j) for j in np.flatnonzero(self.numbers[i]).tolist()]
        has_corner = not text(self.rows[i][0])
        if is_scale and (has_words or has_corner or sum(apart) * 2 > len(apart)):
            return True
        is_alien = len(apart) > 1 and all(apart)
        if is_scale or has_words or is_alien or self._names_a_category(i):
            raise self._doubt(i)
        return False

    def _stands_out(self, i: int, j: int) -> bool:
        column = self.values[i + 1 :, j][self.numbers[i + 1 :, j]].tolist()
        if len(column) < 5:
            return False
        fractional = sum(value % 1 != 0 for value in column) >= 0.95 * len(column)
        reach = (max(column) - min(column)) / 2
        outside = not min(column) - reach <= self.values[i, j] <= max(column) + reach
        return outside or (fractional and text(self.rows[i][j]).isdigit())

    def _names_a_category(self, i: int) -> bool:
        """Whether the row has a word of its own above a column of a few repeated words."""
        for j in np.flatnonzero(~self.numeric):
            own, *below = (text(self.rows[row][j]).casefold() for row in self._below(i - 1))
            if is_word(self.rows[i][j]) and len(set(below)) * 5 <= len(below) and own not in below:
                return True
        return False

    def _doubt(self, i: int) -> ValueError:
        return ValueError(
            f"{self.line} {self.lines[i]} ({quote(', '.join(filled(self.rows[i])))}) could be a "
            "header or a row of data: pass --header or --no-header"
        )

    def _headed(self, i: int, first: int) -> int:
        """Start under row `i`, with one name for each cell of a row, and return `i`."""
        for at in range(i + 1, first):
            bracketed = all(cell[0] in "([" or cell == "-" for cell in filled(self.rows[at]))
            is_units = not self.n_numbers[at] and (self.n_words[at] > 1 or bracketed)
            if self.fits[at] and is_units and not self.options.keeps(self.lines[at]):
                self.units.append(self.lines[at])
        names, below = self._names(i), self._below(i)
        lacking = self.width - len(names) if len(below) else 0
        if lacking >= 0 and not any(filled(self.rows[row][len(names) :]) for row in below):
            names += [""] * lacking
        elif lacking == 1 and self._has_row_names(below):
            names.insert(0, "row_name")
            self.notes.append("The header is one name short, so the first column is row_name.")
        else:
            raise ValueError(
                f"the header on {self.line} {self.lines[i]} has {count(len(names), 'name')}, but "
                f"{self.line} {self.lines[below[0]]} has {count(self.width, 'cell')}. Give the "
                f"separator with --sep, or leave the line out with --skip-rows {self.lines[i]}; "
                "numbers with commas need quotes or another separator"
            )
        self.header, self.width, self.start = names, len(names), self.lines[i] + 1
        return i

    def _has_row_names(self, below: Ints) -> bool:
        """Whether this is R's layout, rather than numbers split at an unquoted decimal comma."""
        counted = (self.values[below, 0] == np.arange(len(below)) + 1).all()
        named = not self.numeric[0] and self.numeric[1:].all()
        numerals = (cell for i in below for cell in self.rows[i] if number(cell) is not None)
        return bool(counted or named) and any("." in cell or "," in cell for cell in numerals)

    def _headless(self, i: int) -> int:
        """Start at row `i`, or above it at rows that only lack their numbers; return where."""
        while i and (self.options.skip_rows is not None or self._is_sparse_data(i - 1)):
            i -= 1
        if self.options.header is None:
            self.notes.append("The file has no header, so its columns are column_1 and so on.")
        self.start = self.lines[i]
        return i

    def _is_sparse_data(self, i: int) -> bool:
        start = self.rows[i][0]
        is_usual = text(start).lower() in MISSING or start in (row[0] for row in self.rows[i + 1 :])
        return self.fits[i] and (len(filled(self.rows[i])) > 1 or is_usual or self.width == 1)


@np.errstate(all="ignore")
def _are_ticks(values: Floats) -> bool:
    """Whether the values run like 0, 1, 2, or years, or wavelengths."""
    steps = np.unique(np.diff(values).round(9))
    if not len(values) or not ((steps > 0).all() or (steps < 0).all()):
        return False
    years = ((values % 1 == 0) & (values >= 1800) & (values <= 2100)).all()
    counts = (steps.tolist() == [1] and values[0] in (0, 1)) or values.tolist() == [0]
    return bool(years) or counts or (len(values) >= 4 and len(steps) == 1) or len(values) >= 8
