"""Text files whose cells are separated by commas, semicolons, tabs, bars or spaces.

Arrow splits the stretches of plain rows. It tells no line numbers and passes over a stray quote,
so the header, the foot and any irregular stretch go to the stricter and slower `csv` module.
"""

import bz2
import codecs
import csv
import gzip
import lzma
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from evoclust.tables._cells import Row, number, text
from evoclust.tables._grid import FOOT_ROWS, ODD_START, Grid
from evoclust.tables._layout import HEAD_ROWS, head
from evoclust.tables._options import Options
from evoclust.tables._sheet import DATA, TEXT, Chunk, Column, may_hold

COMPRESSED: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
#: The longest cell, in characters; an unclosed quote would otherwise swallow a whole large file.
LONGEST_CELL = 2**24


def open_text(path: Path, mode: str, encoding: str) -> IO[str]:
    opener = COMPRESSED.get(path.suffix.lower(), open)
    return opener(path, mode + "t", encoding=encoding, newline="")


class Delimited(Grid):
    """A CSV file or one of its relatives."""

    def __init__(self, path: Path, options: Options) -> None:
        options.refuse("a text file", "sheet")
        super().__init__(path, options)
        self.encoding = _encoding(options.encoding)
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))
        self._skip = options.skip_rows or 0
        lines = list(islice(self._lines(), HEAD_ROWS))
        self.sep = options.sep
        if lines and (hint := re.fullmatch(r'"?sep=(.)"?\W*', lines[0])):  # a line for Excel
            self.sep = self.sep or hint[1]
            self._skip += 1
            del lines[0]
        # Spaces after a separator are kept as typed, unless they would hide an opening quote.
        self._spaced = any(re.search(r'[^"][,;|\t] +"[^",;|\t\r\n]', line) for line in lines)
        self.sep = self.sep or self._separator(lines)
        self.lay_out()
        if any("\0" in name for name in self.header or ()):
            raise ValueError("the header has NUL characters; if this is text, name its --encoding")

    @property
    def has_byte_order_mark(self) -> bool:
        with self.path.open("rb") as file:
            return file.read(3) == codecs.BOM_UTF8

    def _lines(self) -> Iterator[str]:
        try:
            with open_text(self.path, "r", self.encoding) as file:
                yield from islice(file, self._skip, None)
        except UnicodeError as error:
            name = self.options.encoding or "UTF-8"
            raise ValueError(
                f"the file is not {name} text. Name its encoding, such as --encoding 'cp1252' "
                "or --encoding 'utf-16', or save it as UTF-8"
            ) from error
        except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
            raise ValueError(f"the compressed file is damaged: {error}") from error

    def _split(self, lines: Iterable[str], sep: str, strict: bool) -> Any:
        if sep == " ":
            lines = (line.strip().replace("\t", " ") + "\n" for line in lines)
        return csv.reader(
            lines,
            delimiter=sep,
            skipinitialspace=sep == " " or self._spaced,
            quoting=csv.QUOTE_MINIMAL if self.options.quotes else csv.QUOTE_NONE,
            strict=strict,
        )

    def _separator(self, lines: list[str]) -> str:
        """The separator that puts the most characters into numbers, in rows of one length."""

        def merit(sep: str) -> tuple[float, int]:
            rows: list[list[str]] = []
            with suppress(csv.Error):
                rows = [row for _, row in head(enumerate(self._split(lines, sep, strict=False)))]
            width = Counter(map(len, reversed(rows))).most_common(1)[0][0] if rows else 0
            if width < 2:
                return 0, 0
            digits = [
                [len(text(cell)) for cell in row if number(cell) is not None]
                for row in rows
                if len(row) == width
            ]
            has_header = not digits[0]
            total = sum(map(sum, digits)) * (2 if has_header else 1)
            if sep != " ":
                return total, width
            # Text has spaces in it, and numbers between them, so spaces need more evidence.
            is_likely = has_header or sum(map(len, digits)) * 2 > width * len(digits)
            return total * is_likely / (2 if "\t" in lines[-1] else 1), 0

        return max(",\t;| ", key=merit)

    def rows(self) -> Iterator[Row]:
        return self._rows(self._lines(), self._skip + 1)

    def _rows(self, lines: Iterable[str], first: int) -> Iterator[Row]:
        reader = self._split(lines, self.sep or ",", strict=True)
        line = first
        try:
            for cells in reader:
                self._next_line = first + reader.line_num
                if self._next_line > line + 1:
                    self._check_quotes(line, cells)
                yield line, cells
                line = first + reader.line_num
        except csv.Error as error:
            raise ValueError(self._bad_quote(line, str(error))) from error

    def column(self, cells: Sequence[str]) -> Column:
        return pa.array(cells, TEXT)

    def batches(self, size: int) -> Iterator[list[Row] | Chunk]:
        source, line, spare = self._lines(), self._skip + 1, 2 * FOOT_ROWS
        above = self._rows(source, line)
        while line < self.layout.start and next(above, None):
            line = self._next_line
        lines: list[str] = []
        while lines := lines + list(islice(source, size + spare - len(lines))):
            n = len(lines) - spare
            if n > 0 and (columns := self._plain(lines, line)):
                columns = [column[:n] for column in columns]
                yield Chunk(np.arange(line, line + n), np.full(n, DATA), columns)
                line, lines = line + n, lines[n:]
            else:
                unread = iter(lines)
                yield list(islice(self._rows(chain(unread, source), line), size))
                line, lines = self._next_line, list(unread)

    def _plain(self, lines: list[str], first: int) -> list[Column] | None:
        """The cells by column, if each line is certainly one full row of data."""
        skipped, end = self.options.skip_lines, first + len(lines)
        has_units = first <= max(self.layout.units, default=0)
        has_skipped = any(span.start < end and first < span.stop for span in skipped)
        if has_units or has_skipped or self.sep == " " or self._spaced:
            return None
        typed, sep = self.column(lines), rf"\x{{{ord(self.sep or ','):x}}}"
        if pc.any(pc.match_substring_regex(typed, rf'^[\pZ"{sep}\s]*{ODD_START.pattern}')).as_py():
            return None
        if self.options.quotes and may_hold(typed, '"'):
            cell = rf'("([^"]|"")*"|[^"{sep}][^{sep}]*|)'
            if not pc.all(
                pc.match_substring_regex(typed, rf"^{cell}({sep}{cell})*\r?\n?$")
            ).as_py():
                return None
        names = [str(j) for j in range(self.width)]
        try:
            table = pa.csv.read_csv(
                pa.BufferReader(typed.buffers()[2]),
                pa.csv.ReadOptions(column_names=names, use_threads=False, block_size=LONGEST_CELL),
                pa.csv.ParseOptions(delimiter=self.sep, quote_char=self.options.quotes and '"'),
                pa.csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT), check_utf8=False),
            )
        except ValueError:  # a row of another length, which `csv` will find
            return None
        columns = [column.chunk(0) for column in table.combine_chunks().columns]
        return None if self.header and columns[0].index(self.header[0]).as_py() >= 0 else columns

    def _check_quotes(self, line: int, cells: list[str]) -> None:
        """Two stray quotes, such as ditto marks, would fold the rows between them into a cell."""
        sep = self.sep or ","
        rows = [row.split(sep) for row in re.split(r"\r\n?|\n", sep.join(cells))]
        numeric = [j for j, cell in enumerate(cells) if number(cell) is not None]
        are_rows = all(
            len(row) == len(cells) and any(number(row[j]) is not None for j in numeric)
            for row in rows
        )
        ends = "".join(cell[0] + cell[-1] for cell in cells if "\n" in cell or "\r" in cell)
        if are_rows and (len(rows) > 2 or not ends.strip(sep + "\r\n")):
            raise ValueError(self._bad_quote(line, "it encloses further rows"))

    def _bad_quote(self, line: int, cause: str) -> str:
        return (
            f"line {line} has a double quote that does not enclose one cell ({cause}). Mend it, "
            "or pass --no-quotes if quotes are ordinary characters in this file"
        )


def _encoding(name: str | None) -> str:
    try:
        codec = codecs.lookup(name or "utf-8").name
        "".encode(codec)
    except LookupError:
        raise ValueError(f"--encoding {name!r} is not a text encoding") from None
    return "utf-8-sig" if codec == "utf-8" else codec
