"""Parquet files, and folders of them as Dask, Polars and Spark write."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from evoclust.tables._options import Options
from evoclust.tables._sheet import ASIDE, DATA, Chunk, Sheet, as_text, chunk_rows, is_period

# Numbers need no strings, and a chunk becomes a row group of the labelled copy.
_LARGER = 4
_NULL = "__HIVE_DEFAULT_PARTITION__"


class Parquet(Sheet):
    """Parquet, read a batch at a time."""

    line = "row"

    def __init__(self, path: Path, options: Options) -> None:
        text_options = "sep", "encoding", "quotes", "ragged", "header", "skip_rows", "sheet"
        options.refuse("a Parquet file", *text_options)
        super().__init__(path, options)
        self.files = _parts(path) if path.is_dir() else [path]
        pa.array(pd.PeriodIndex([], freq="D"))  # only now does pandas tell Arrow of its own types
        schemas: list[Any] = []
        for part in self.files:
            with self._open(part) as (file, keys):
                own = file.schema_arrow
                own = pa.schema([*own, *((key, pa.string()) for key in keys)], own.metadata)
            if schemas and sorted(own.names) != sorted(schemas[0].names):
                raise ValueError(f"{part.name} has other columns than {self.files[0].name}")
            schemas += [own] * (own not in schemas)
        if not schemas or not schemas[0].names:
            raise ValueError("there is no table in it")
        schema = schemas[0]
        try:
            if schemas[1:]:  # as when only some parts have a missing cell among whole numbers
                schema = pa.unify_schemas(schemas, promote_options="permissive")
        except pa.ArrowException as error:
            raise ValueError(f"its parts disagree on a column's type ({error})") from error
        self.schema, self.header, self.width = schema, list(schema.names), len(schema)
        pandas = schema.pandas_metadata or {}
        # Parquet stores a categorical of numbers as plain numbers, and only pandas' notes tell.
        described = pandas.get("columns", ())
        categories = {c.get("field_name") for c in described if c["pandas_type"] == "categorical"}
        for j, field in enumerate(schema):
            if field.name in pandas.get("index_columns", ()):
                self.declared[j] = "the index"
            elif pa.types.is_temporal(field.type) or is_period(field.type):
                self.declared[j] = "date"
            elif field.name in categories or pa.types.is_dictionary(field.type):
                self.categories[j] = self._order(field)
            elif pa.types.is_nested(field.type) or "binary" in str(field.type):
                self.declared[j] = "neither numbers nor text"
        if pandas:  # it would read "cluster" as a number or a tuple, if the other names are such
            flat = json.dumps(pandas | {"column_indexes": []})
            self.schema = schema.with_metadata(schema.metadata | {b"pandas": flat})

    def _order(self, field: Any) -> list[str]:
        """The levels of an ordered category, which every row group lists in full."""
        if not getattr(field.type, "ordered", False):
            return []
        with self._open(self.files[0]) as (file, _):
            first = next(file.iter_batches(1, columns=[field.name]), None)
        return [] if first is None else as_text(first[0].dictionary).to_pylist()

    @contextmanager
    def _open(self, part: Path) -> Iterator[tuple[Any, dict[str, str | None]]]:
        """A part, and the values of any columns that are kept in folder names, as in year=2024."""
        folders = (name.partition("=") for name in part.relative_to(self.path).parts[:-1])
        keys = {unquote(k): None if v == _NULL else unquote(v) for k, sign, v in folders if sign}
        with part.open("rb") as stream:
            try:
                # Without a buffer, a whole row group of each column is read at once. Spark's
                # times would be read as nanoseconds, which wrap around after the year 2262.
                file = pq.ParquetFile(
                    stream, buffer_size=2**16, pre_buffer=False, coerce_int96_timestamp_unit="us"
                )
                stored = file.schema_arrow.names
                yield file, {key: value for key, value in keys.items() if key not in stored}
            except (pa.ArrowException, OSError) as error:
                name = "this" if part == self.path else part.name
                raise ValueError(f"{name} is not a readable Parquet file ({error})") from error

    def chunks(self) -> Iterator[Chunk]:
        self.asides.clear()
        start, size = 1, max(chunk_rows(self.width, _LARGER), 20)
        for part in self.files:
            with self._open(part) as (file, keys):
                for batch in file.iter_batches(size, use_threads=False):
                    for key, value in keys.items():
                        batch = batch.append_column(key, pa.array([value] * len(batch), "string"))
                    if batch.schema != self.schema:
                        batch = batch.select(self.schema.names).cast(self.schema)
                    lines, roles = np.arange(len(batch)) + start, np.full(len(batch), DATA)
                    roles[self.options.skips(lines)] = ASIDE
                    if roles.any():
                        self.asides["as asked"] += lines[roles == ASIDE].tolist()
                    yield Chunk(lines, roles, batch.columns)
                    start += len(batch)


def _parts(folder: Path) -> list[Path]:
    """The files that are not bookkeeping, in the order of writing: part.2 before part.10."""
    names = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    parts = [name for name in names if not any(step[0] in "._" for step in name.parts)]
    parts.sort(key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(name)))
    return [folder / name for name in parts]
