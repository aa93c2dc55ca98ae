"""A file as chunks of Arrow columns, whatever its format."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from evoclust._arrays import Ints
from evoclust.tables._cells import Cell, listing
from evoclust.tables._options import Options

#: Cells in one chunk: enough to spread the cost of each call to Arrow, and a few MB in all.
CHUNK_CELLS = 200_000
TEXT = pa.large_string()
# Not times with a zone, for which Arrow needs a database that some systems lack.
_PRINTED_BY_ARROW = re.compile(r"u?int|float|double|decimal|date|string$|time(?!.*tz=)")
#: The role of a row. An aside is a line of units, a total or a comment.
DATA, EMPTY, ASIDE = range(3)

#: An Arrow array; from Excel, where each cell has a type of its own, a list.
Column: TypeAlias = Any


class Chunk(NamedTuple):
    """Consecutive rows: the line and role of each, and the cells by column, as stored."""

    lines: Ints
    roles: Ints
    columns: list[Column]

    def data(self, j: int) -> Column:
        """Column `j` in the rows of data. An Arrow array comes as floats or as text."""
        column = self.columns[j]
        if isinstance(column, list):
            return list(compress(column, self.roles == DATA))
        is_numbers = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
        column = column.cast(pa.float64(), safe=False) if is_numbers else as_text(column)
        return column.filter(pa.array(self.roles == DATA)) if self.roles.any() else column


def is_period(kind: Any) -> bool:
    return getattr(kind, "extension_name", "") == "pandas.period"


def as_cells(column: Column) -> list[Cell]:
    """The column as Python values."""
    if isinstance(column, list):
        return column
    if is_period(column.type):  # stored as a count of months or the like
        return column.to_pandas().astype("string").fillna("").tolist()
    try:
        cells = column.to_pylist()
    except (OverflowError, ValueError):  # a date beyond Python's years 1 to 9999
        if is_zoned := getattr(column.type, "tz", None):
            column = column.cast(pa.timestamp(column.type.unit))
        cells = [
            cell and cell + "+00:00" * bool(is_zoned) for cell in column.cast(TEXT).to_pylist()
        ]
    return ["" if cell is None else cell for cell in cells]


def as_text(column: Column) -> Column:
    """The column as Arrow strings, each as Python would print it."""
    if not isinstance(column, list) and column.type == TEXT:
        return column.fill_null("") if column.null_count else column
    kind = "" if isinstance(column, list) else str(column.type)
    if not _PRINTED_BY_ARROW.match(kind):
        return pa.array(map(str, as_cells(column)), TEXT)
    written = column.cast(TEXT).fill_null("")
    if pa.types.is_floating(column.type):
        return pc.replace_substring_regex(written, r"^(-?\d+)$", r"\1.0")
    is_time = pa.types.is_temporal(column.type)
    return pc.replace_substring_regex(written, r"\.0+$", "") if is_time else written


def may_hold(column: Column, characters: str) -> bool:
    """False if no Arrow string has any of the characters; far quicker than a search by cell."""
    stored = bytes(column.buffers()[2] or b"")
    return any(character.encode() in stored for character in characters)


class Sheet:
    """The cells of a file, with the header found and the rows that are not data marked."""

    #: What messages call a position in the file.
    line = "line"
    #: The separator, if the file is text.
    sep: str | None = None

    def __init__(self, path: Path, options: Options) -> None:
        self.path, self.options, self.files = path, options, [path]
        self.header: list[Cell] | None = None
        self.width = 0
        self.notes: list[str] = []
        #: Columns that the format itself declares to be no measurements, with the reason.
        self.declared: dict[int, str] = {}
        self._asides: dict[str, list[int]] = defaultdict(list)

    def chunks(self) -> Iterator[Chunk]:
        """Everything under the header, read again on each call."""
        raise NotImplementedError

    def place(self, line: int, j: int) -> str:
        """Where a cell is, in the words of the file's format."""
        return f"{self.line} {line}"

    def asides(self) -> list[str]:
        """Notes on the rows that `chunks` set aside."""
        return [
            f"Not clustered ({reason}): {self.line}{'s' * (len(lines) > 1)} {listing(lines, 6)}."
            for reason, lines in self._asides.items()
        ]
