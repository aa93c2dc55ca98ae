"""Parquet files, through pyarrow."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from evoclust.tables import _sheet as sheet
from evoclust.tables._cells import Cell
from evoclust.tables._options import Options
from evoclust.tables._sheet import ASIDE, DATA, Chunk, Sheet, need

# Numbers need no strings, and a batch becomes a row group of the labelled copy.
_LARGER = 16


class Batch(Chunk):
    """A chunk whose columns are Arrow arrays, which pass to Parquet output untouched."""

    columns: list[Any]

    def cells(self, j: int) -> Sequence[Cell]:
        return [_plain(cell) for cell in self.columns[j].to_pylist()]

    def data(self, j: int) -> Any:
        arrow = need("pyarrow", "parquet")
        column = self.columns[j].filter(self.roles == DATA)
        if arrow.types.is_integer(column.type) or arrow.types.is_floating(column.type):
            return column.to_numpy(zero_copy_only=False).astype(np.float64)
        return [_plain(cell) for cell in column.to_pylist()]


def _plain(cell: Cell) -> Cell:
    if cell is None:
        return ""
    return str(cell) if isinstance(cell, list | dict | bytes) else cell


class Parquet(Sheet):
    """A Parquet file, read a batch at a time."""

    line = "row"

    def __init__(self, path: Path, options: Options) -> None:
        text_options = "sep", "encoding", "quotes", "ragged", "header", "skip_rows", "sheet"
        options.refuse("a Parquet file", *text_options)
        super().__init__(path, options)
        with self._open() as file:
            self.schema = file.schema_arrow
        self.header, self.width = list(self.schema.names), len(self.schema)
        if not self.width:
            raise ValueError("the file is empty")

    @contextmanager
    def _open(self) -> Iterator[Any]:
        arrow, parquet = need("pyarrow", "parquet"), need("pyarrow.parquet", "parquet")
        with self.path.open("rb") as stream:
            try:
                # Without a buffer, a whole row group of each column is read at once.
                yield parquet.ParquetFile(stream, buffer_size=2**16, pre_buffer=False)
            except (arrow.ArrowException, OSError) as error:
                raise ValueError(f"this is not a readable Parquet file ({error})") from error

    def chunks(self) -> Iterator[Chunk]:
        self._asides.clear()
        start = 1
        with self._open() as file:
            size = max(_LARGER * sheet.CHUNK_CELLS // self.width, 20)
            for batch in file.iter_batches(size, use_threads=False):
                lines = np.arange(start, start + len(batch))
                roles = np.full(len(batch), DATA)
                for skipped in self.options.skip_lines:
                    roles[(skipped.start <= lines) & (lines < skipped.stop)] = ASIDE
                if roles.any():
                    self._asides["as asked"] += lines[roles == ASIDE].tolist()
                yield Batch(lines, roles, batch.columns)
                start += len(batch)
