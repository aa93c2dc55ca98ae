"""A file as chunks of Arrow columns, whatever its format."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from evoclust._arrays import Ints
from evoclust.tables._cells import quote
from evoclust.tables._columns import column_names
from evoclust.tables._options import Options

#: Cells in one chunk: enough to spread the cost of each call to Arrow, and a few MB in all.
CHUNK_CELLS = 200_000
# Most calls are for one column, so beyond this many a chunk keeps its length, up to a limit.
_WIDE, _MOST_CHUNKS = 100, 20
TEXT = pa.large_string()
# Not times with a zone, for which Arrow needs a database that some systems lack.
_PRINTED_BY_ARROW = re.compile(r"u?int|float|double|decimal|date|(large_)?string$|time(?!.*tz=)")
#: The role of a row. An aside is a line of units, a total or a comment.
DATA, EMPTY, ASIDE = range(3)

#: An Arrow array: of any type from Parquet, and of text from the other formats.
type Column = Any


class Chunk(NamedTuple):
    """Consecutive rows: the line and role of each, and the cells by column."""

    lines: Ints
    roles: Ints
    columns: list[Column]

    def data(self, column: Column) -> Column:
        """A column's cells in the rows of data."""
        return column.filter(pa.array(self.roles == DATA)) if self.roles.any() else column


class Sheet:
    """The cells of a file, with the header found and the rows that are not data marked."""

    #: What messages call a position in the file.
    line = "line"
    #: The separator, if the file is text.
    sep: str | None = None
    #: The encoding and the name of the sheet in a labelled copy.
    copy_encoding, title = "utf-8", "clusters"
    #: The Arrow types of the columns, if the format has types of its own.
    schema: Any = None
    header: list[Any] | None
    width: int

    def __init__(self, path: Path, options: Options) -> None:
        self.path, self.options, self.files = path, options, [path]
        self.notes: list[str] = []
        #: Columns that the format itself declares to be no measurements, with the reason.
        self.declared: dict[int, str] = {}
        #: Columns that it declares to be categories, with their levels if those have an order.
        self.categories: dict[int, list[str]] = {}
        #: By column, the lines of formulas that have no stored result.
        self.uncalculated: dict[int, set[int]] = defaultdict(set)
        #: By reason, the lines that `chunks` set aside.
        self.asides: dict[str, list[int]] = defaultdict(list)

    @cached_property
    def names(self) -> list[str]:
        return column_names(self.header or [""] * self.width)

    def chunks(self) -> Iterator[Chunk]:
        """Everything under the header, read again on each call."""
        raise NotImplementedError

    def values(self, chunk: Chunk, j: int) -> list[Any]:
        """Column `j` as Python values, of the types that the file gives them."""
        return as_values(chunk.columns[j])

    def numerals(self, chunk: Chunk, j: int) -> Column:
        """Column `j` as floats if it is stored so, and otherwise as text to parse."""
        column = chunk.columns[j]
        is_numbers = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
        return column.cast(pa.float64(), safe=False) if is_numbers else as_text(column)

    def place(self, line: int, j: int) -> str:
        """Where a cell is, in the words of the file's format."""
        return f"{self.line} {line}"

    def fault(self, chunk: Chunk, i: int, j: int, flaw: str) -> ValueError:
        """An error that names the cell in row `i` and column `j` of the chunk."""
        where = f"{self.place(chunk.lines[i], j)}, column {quote(self.names[j])}"
        return ValueError(f"{where}: {quote(chunk.columns[j][i])} {flaw}")


def chunk_rows(width: int, larger: int = 1) -> int:
    """The rows in a chunk of this width, in a format that can afford `larger` ones."""
    return int(CHUNK_CELLS * min(max(width / _WIDE, larger), _MOST_CHUNKS) / width)


def is_period(kind: Any) -> bool:
    return getattr(kind, "extension_name", "") == "pandas.period"


def as_values(column: Column) -> list[Any]:
    """The column as Python values. Empty is ""."""
    if is_period(column.type):  # stored as a count of months or the like
        return column.to_pandas().astype("string").fillna("").tolist()
    try:
        cells = column.to_pylist()
    except OverflowError, ValueError:  # a date beyond Python's years 1 to 9999
        if zone := "+00:00" * bool(getattr(column.type, "tz", None)):
            column = column.cast(pa.timestamp(column.type.unit))
        cells = [cell and cell + zone for cell in column.cast(TEXT).to_pylist()]
    return ["" if cell is None else cell for cell in cells]


def as_text(column: Column) -> Column:
    """The column as Arrow strings, each as Python would print it."""
    if column.type == TEXT and not column.null_count:
        return column
    if pa.types.is_dictionary(column.type):
        return as_text(column.dictionary).take(column.indices).fill_null("")
    if pa.types.is_boolean(column.type):
        return pc.if_else(column, "True", "False").cast(TEXT).fill_null("")
    if not _PRINTED_BY_ARROW.match(str(column.type)):
        return pa.array(map(str, as_values(column)), TEXT)
    written = column.cast(TEXT).fill_null("") if column.null_count else column.cast(TEXT)
    if pa.types.is_floating(column.type):
        return pc.replace_substring_regex(written, r"^(-?\d+)$", r"\1.0")
    is_time = pa.types.is_temporal(column.type)
    return pc.replace_substring_regex(written, r"\.0+$", "") if is_time else written


def may_hold(column: Column, characters: str) -> bool:
    """False if no Arrow string has any of the characters; far quicker than a search by cell."""
    stored = bytes(column.buffers()[2] or b"")
    return any(character.encode() in stored for character in characters)
