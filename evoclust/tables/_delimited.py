"""Text files whose cells are separated by commas, semicolons, tabs, bars or spaces.

Arrow splits the cells. It passes over a stray quote and tells no line numbers, so those are ours.
"""

import bz2
import codecs
import gzip
import lzma
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from evoclust.tables._cells import number, text
from evoclust.tables._grid import Batch, Grid, head
from evoclust.tables._layout import HEAD_ROWS
from evoclust.tables._options import Options
from evoclust.tables._sheet import TEXT

COMPRESSED: dict[str, Callable[..., Any]] = {
    ".gz": partial(gzip.open, compresslevel=6),  # gzip's own default: 9 takes thrice as long
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
#: The longest cell, in characters; an unclosed quote would otherwise swallow a whole large file.
LONGEST_CELL = 2**24
#: Characters of the head from which the separator is found, beside 20 lines of any length.
_SAMPLE = 2**18
_LINE_END, _OPEN_QUOTE = r"\r\n?|\n", r'"(?:[^"]++|"")*+'
_MEND = "Mend it, or pass --no-quotes if quotes are ordinary characters in this file"


def open_text(path: Path, mode: str, encoding: str) -> IO[str]:
    opener = COMPRESSED.get(path.suffix.lower(), open)
    return opener(path, mode + "t", encoding=encoding, newline="")


class Delimited(Grid):
    """A CSV file or one of its relatives."""

    sep: str

    def __init__(self, path: Path, options: Options) -> None:
        options.refuse("a text file", "sheet")
        super().__init__(path, options)
        self._skip, hinted = options.skip_rows or 0, None
        lines = list(islice(self._lines(), HEAD_ROWS))
        if lines and (hint := re.fullmatch(r'"?sep=(.)"?\W*', lines[0])):  # a line for Excel
            self._skip, hinted, lines = self._skip + 1, hint[1], lines[1:]
        del lines[20 + np.searchsorted(np.cumsum([len(line) for line in lines]), _SAMPLE) :]
        # Spaces after a separator are kept as typed, unless they would hide an opening quote.
        unquoted = re.sub(rf'(?<![^,;|\t\r\n]){_OPEN_QUOTE}"', "", "".join(lines))
        self._spaced = bool(re.search(r'[,;|\t] +"[^",;|\t\r\n]', unquoted))
        self.sep = options.sep or hinted or max(",\t;| ", key=lambda sep: self._merit(sep, lines))
        self.lay_out()
        if any("\0" in name for name in self.header or ()):
            raise ValueError("the header has NUL characters; if this is text, name its --encoding")
        with path.open("rb") as file:  # Excel needs the mark to see UTF-8, so a copy keeps it
            self.copy_encoding = "utf-8-sig" if file.read(3) == codecs.BOM_UTF8 else "utf-8"

    def _lines(self) -> Iterator[str]:
        name = self.options.encoding or "UTF-8"
        try:
            codec = "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name
            with open_text(self.path, "r", codec) as file:
                yield from islice(file, self._skip, None)
        except LookupError:
            raise ValueError(f"--encoding {name!r} is not a text encoding") from None
        except UnicodeError as error:
            raise ValueError(
                f"the file is not {name} text. Name its encoding, such as --encoding 'cp1252' "
                "or --encoding 'utf-16', or save it as UTF-8"
            ) from error
        except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
            raise ValueError(f"the compressed file is damaged: {error}") from error

    def _merit(self, sep: str, lines: list[str]) -> tuple[float, int]:
        """How many characters a separator puts into numbers, in rows of one length."""
        rows = [cells for _, cells in head([self._split(self._unpadded(lines, sep), sep, 1)])]
        width = Counter(map(len, reversed(rows))).most_common(1)[0][0] if rows else 0
        if width < 2:
            return 0, 0
        full = (row for row in rows if len(row) == width)
        digits = [[len(text(cell)) for cell in row if number(cell) is not None] for row in full]
        has_header = not digits[0]
        total = sum(map(sum, digits)) * (2 if has_header else 1)
        if sep != " ":
            return total, width
        # Text has spaces in it, and numbers between them, so spaces need more evidence.
        is_likely = has_header or sum(map(len, digits)) * 2 > width * len(digits)
        return total * is_likely / (2 if "\t" in lines[-1] else 1), 0

    def batches(self, size: int, width: int) -> Iterator[Batch]:
        source, first, sep = self._lines(), self._skip + 1, self.sep
        lines: list[str] = []  # a row that goes on in a quoted cell waits here for further lines
        while sum(map(len, lines)) <= LONGEST_CELL:
            # As many again as are waiting, so that a long cell is not searched over and over.
            if not (more := list(islice(source, max(size, len(lines))))):
                break
            lines += more
            if not (whole := self._whole_rows(self._unpadded(lines, sep))):
                continue
            _, table, ragged = batch = self._split(whole, sep, width)
            spans = np.ones(len(table), int)  # the lines that each row takes
            for column in table.columns if len(table) < len(lines) else ():
                spans += pc.count_substring_regex(column, _LINE_END).to_numpy()
            for i, cells in ragged.items():
                spans[i] = len(re.split(_LINE_END, sep.join(cells)))
            at = np.cumsum(spans) - spans
            for i in np.flatnonzero(pc.equal(table[0], "")).tolist():  # Arrow pads an empty line
                if not lines[at[i]].strip("\r\n" + " \t" * (sep == " ")):
                    ragged[i] = []
            for i, cells in batch.rows(spans > 1):
                if _folds_rows(cells, sep):
                    flaw = "has a double quote that encloses further rows"
                    raise ValueError(f"line {first + at[i]} {flaw}. {_MEND}")
            yield Batch(first + at, table, {first + at[i]: ragged[i] for i in ragged})
            first, lines = first + spans.sum(), lines[spans.sum() :]
        if lines:
            flaw = "has a double quote that does not enclose one cell"
            raise ValueError(f"line {first} {flaw}. {_MEND}")

    def _unpadded(self, lines: list[str], sep: str) -> str:
        """The lines as one text, without spaces that only align the cells."""
        joined = "".join(lines)
        joined += "" if joined.endswith("\n") else "\n"
        if sep != " " and not self._spaced:
            return joined
        if sep == " ":
            joined = joined.replace("\t", " ")
            squeezed = _squeezed(joined)
            if not (self.options.quotes and '"' in joined) or len(squeezed) == len(joined):
                return squeezed
        kept = f'{_OPEN_QUOTE}"?' if self.options.quotes else ""
        padding = rf'(?<![^{re.escape(sep)}\r\n])(?=[ "]) *+({kept})?'
        padding += r"| ++(?=[\r\n])" * (sep == " ")
        return "".join(filter(None, re.split(padding, joined)))

    def _whole_rows(self, rows: str) -> str:
        """The text up to the first row that has an unclosed or a stray quote."""
        if not self.options.quotes or '"' not in rows:
            return rows
        sep = rf"\x{{{ord(self.sep):x}}}"
        cell = rf'("([^"]|"")*"|[^"{sep}\r\n][^{sep}\r\n]*|)'  # 5" wide is a cell too
        rest = pc.replace_substring_regex(rows, rf"\A({cell}({sep}{cell})*({_LINE_END}))*", "")
        return rows.removesuffix(rest.as_py())

    def _split(self, rows: str, sep: str, width: int) -> Batch:
        """The rows, counted from 0. Those of other lengths are read again, a length at a time."""
        others, ragged = defaultdict(list), {}
        table = self._read(rows, sep, width, lambda row: others[row.actual_columns].append(row))
        for length, group in others.items():
            columns = self._read("".join(row.text + "\n" for row in group), sep, length).to_pydict()
            for row, *cells in zip(group, *columns.values(), strict=True):
                ragged[row.number - 1] = cells
        places = np.arange(len(table) + len(ragged))
        if ragged:
            fitted = (_fitted(cells, sep, width) for cells in ragged.values())
            rest = pa.table(list(zip(*fitted, strict=True)), schema=table.schema)
            order = np.argsort(np.r_[np.delete(places, list(ragged)), list(ragged)])
            table = pa.concat_tables([table, rest]).take(order)
        return Batch(places, table.combine_chunks(), ragged)

    def _read(self, rows: str, sep: str, width: int, on_other: Any = None) -> Any:
        # Arrow's separator is one byte: ASCII's own unit separator stands in for a longer one.
        byte, names = sep if sep.isascii() else "\x1f", [str(j) for j in range(width)]
        data = rows.replace(sep, byte).encode()
        table = pa.csv.read_csv(
            pa.BufferReader(data),
            pa.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            pa.csv.ParseOptions(
                delimiter=byte,
                quote_char=self.options.quotes and '"',
                ignore_empty_lines=False,
                invalid_row_handler=lambda row: on_other(row) or "skip",
            ),
            pa.csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT), check_utf8=False),
        )
        if byte != sep:
            return pa.table([pc.replace_substring(cells, byte, sep) for cells in table], names)
        return table


def _squeezed(lines: str) -> str:
    """Whole lines with one space for each run of them, and none at either end of a line."""
    codes = np.frombuffer(b"\n" + lines.encode(), np.uint8)
    for step in (1, -1):  # each space after a gap or a line's end, and then each before one
        is_space = codes == ord(" ")
        is_gap = is_space | (codes == ord("\n")) | (codes == ord("\r"))
        if (is_spare := is_space & np.roll(is_gap, step)).any():
            codes = codes[~is_spare]
    return codes[1:].tobytes().decode()


def _fitted(cells: list[str], sep: str, width: int) -> list[str]:
    if any(map(text, cells[width:])):  # a remark that has separators in it
        return [*cells[: width - 1], sep.join(cells[width - 1 :])]
    return (cells + [""] * width)[:width]


def _folds_rows(cells: list[str], sep: str) -> bool:
    """Whether two stray quotes, such as ditto marks, have made one cell of the rows between."""
    rows = [part.split(sep) for part in re.split(_LINE_END, sep.join(cells))]
    if any(len(row) != len(cells) for row in rows):
        return False
    numeric = [j for j, cell in enumerate(cells) if number(cell) is not None]
    are_rows = all(any(number(row[j]) is not None for j in numeric) for row in rows)
    ends = "".join(cell[0] + cell[-1] for cell in cells if "\n" in cell or "\r" in cell)
    return are_rows and (len(rows) > 2 or not ends.strip(sep + "\r\n"))
