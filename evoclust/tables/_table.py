"""A file as the numbers to cluster, and an account of everything else in it."""

import os
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evoclust._arrays import Floats
from evoclust.tables import _columns as naming
from evoclust.tables._cells import count, listing, number, quote, text
from evoclust.tables._delimited import Delimited
from evoclust.tables._excel import Workbook
from evoclust.tables._numbers import Converter
from evoclust.tables._options import Options, TableError
from evoclust.tables._parquet import Parquet
from evoclust.tables._sheet import DATA, EMPTY, Chunk, Sheet, as_text

#: Bytes of numbers that are kept in memory; more go to a temporary file and are streamed.
MEMORY = 64 * 2**20

_FORMATS = {".xlsx": Workbook, ".xlsm": Workbook, ".parquet": Parquet, ".pq": Parquet}
_UNREAD = (".xls", ".xlsb", ".ods", ".numbers", ".json", ".jsonl", ".zip", ".npy", ".feather")


def read(
    path: str | os.PathLike[str],
    options: Options | None = None,
    *,
    columns: Sequence[str] = (),
    ignore: Sequence[str] = (),
    expect: Sequence[str] = (),
    truth: str | None = None,
    progress: Callable[[int], Any] | None = None,
) -> "Table":
    """Read a CSV, TSV, Excel or Parquet file, or a folder of Parquet parts, a chunk at a time.

    Parameters
    ----------
    columns, ignore : sequence of str
        Names, or positions from 1, of the columns to use and not to use. By default all
        columns of numbers are used, except row numbers, identifiers and dates.
    expect : sequence of str
        The names of a model's columns, all of which must be there, in place of `columns`.
    truth : str, optional
        A column of known classes, which is set apart as `Table.truth`.
    progress : callable, optional
        Is told the number of rows in each chunk.

    Raises
    ------
    ValueError
        If the file is ambiguous or has a fault. The message names the place and the remedy.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    try:
        if suffix in _UNREAD:
            raise ValueError(f"{suffix} files are not read: save it as .csv, .xlsx or .parquet")
        reader = Parquet if path.is_dir() else _FORMATS.get(suffix, Delimited)
        table = Table(reader(path, options or Options()))
        table._choose(columns, ignore, expect, truth)
        table._scan(progress)
        table._account()
    except ValueError as error:
        raise TableError(f"{path.name}: {error}") from error
    return table


class Table:
    """The result of `read`.

    Attributes
    ----------
    names : list of str
        The columns to cluster.
    n_rows : int
        The number of rows of data.
    left_out : dict of str to str
        The other columns, each with the reason.
    notes : list of str
        What else was decided on the user's behalf.
    truth : list of str or None
        The cells of the `truth` column; None where one is missing.
    in_memory : bool
        If false, the numbers are in a temporary file: use `blocks` rather than `frame`.
    """

    def __init__(self, sheet: Sheet) -> None:
        self.sheet, self.n_rows, self.n_lines = sheet, 0, 0
        self.truth: list[str | None] = []
        self._converter = Converter(sheet)
        self._spool = tempfile.SpooledTemporaryFile(MEMORY)  # noqa: SIM115
        self._reading = threading.Lock()
        self._shapes: list[tuple[int, list[int]]] = []
        self._stamp = _stamp(sheet)
        weakref.finalize(self, self._spool.close)

    @property
    def decimal(self) -> str:
        return self._converter.decimal or "."

    def blocks(self) -> Iterator[Floats]:
        """The numbers, a chunk of rows at a time. NaN is a missing cell."""
        offset = 0
        for n, stored in self._shapes:
            with self._reading:
                self._spool.seek(offset)
                raw = np.frombuffer(self._spool.read(8 * n * len(stored))).reshape(len(stored), n)
            offset += raw.nbytes
            by_column = dict(zip(stored, raw, strict=True))
            block = np.empty((n, len(self.used)))
            for at, j in enumerate(self.used):
                block[:, at] = by_column.get(j, np.nan)
            yield block

    def frame(self) -> pd.DataFrame:
        """All the numbers, with their columns' names."""
        X, start = np.empty((self.n_rows, len(self.names))), 0
        for block in self.blocks():
            X[start : start + len(block)] = block
            start += len(block)
        return pd.DataFrame(X, columns=self.names, copy=False)

    def chunks(self) -> Iterator[tuple[Chunk, Floats]]:
        """The file's cells again, each chunk with its block of numbers."""
        self._check_unchanged()
        yield from zip(self.sheet.chunks(), self.blocks(), strict=True)
        self._check_unchanged()

    def _check_unchanged(self) -> None:
        if _stamp(self.sheet) != self._stamp:
            raise ValueError(f"{self.sheet.path.name} changed after it was read: run again")

    def _choose(
        self,
        columns: Sequence[str],
        ignore: Sequence[str],
        expect: Sequence[str],
        truth: str | None,
    ) -> None:
        names = self.sheet.names
        self._asked = naming.select(columns, names) or naming.expected(expect, names)
        if self._asked:
            self._reasons = dict.fromkeys({*range(len(names))} - {*self._asked}, "not asked for")
        else:
            self._reasons = dict.fromkeys(naming.earlier_results(names), "an earlier result")
            self._reasons |= self.sheet.declared
        self._reasons |= dict.fromkeys(naming.select(ignore, names), "ignored")
        self._truth = naming.select([] if truth is None else [truth], names)
        if len(self._truth) > 1:
            raise ValueError(f"--truth takes one column, not {truth!r}")
        self._reasons |= dict.fromkeys(self._truth, "the known classes")
        self._asked = [j for j in self._asked if j not in self._reasons]

    def _scan(self, progress: Callable[[int], Any] | None) -> None:
        self.used, self._n_empty = list(self._asked), 0
        totals = np.zeros(self.sheet.width)
        last: tuple[int, dict[int, float]] = 0, {}
        for chunk in self.sheet.chunks():
            lines = chunk.lines[chunk.roles == DATA]
            values = self._convert(chunk) if len(lines) else {}
            for j, column in values.items():
                with np.errstate(over="ignore", invalid="ignore"):
                    totals[j] += np.nansum(column)
                self._spool.write(column.tobytes())
            if values:
                last = int(lines[-1]), {j: column[-1] for j, column in values.items()}
            for j in self._truth:
                self.truth += map(self._class_of, chunk.data(as_text(chunk.columns[j])).to_pylist())
            self._shapes.append((len(lines), list(values)))
            self.n_rows += len(lines)
            self.n_lines += len(chunk.lines)
            self._n_empty += int(np.sum(chunk.roles == EMPTY))
            if progress:
                progress(len(lines))
        self.in_memory = self._spool.tell() <= MEMORY
        self._refuse_total(totals, *last)

    def _convert(self, chunk: Chunk) -> dict[int, Floats]:
        """The chunk's numbers by column. A column is judged in the first chunk that fills it."""
        sheet, is_data = self.sheet, chunk.roles == DATA
        columns = {
            j: chunk.data(sheet.numerals(chunk, j))
            for j in range(sheet.width)
            if j not in self._reasons
        }
        for j in sorted(set(columns) - set(self.used)):
            if (reason := self._converter.why_not(j, columns[j])) is None:
                self.used.append(j)
                continue
            del columns[j]
            if reason != "empty":
                self._reasons[j] = reason
        for j in sorted(sheet.uncalculated.keys() & {*columns, *self._truth}):
            if (unset := np.isin(chunk.lines, list(sheet.uncalculated[j])) & is_data).any():
                advice = "open the workbook and save it again"
                flaw = f"has no stored result: {advice}"
                if j in columns:
                    advice += f", or pass --ignore {quote(sheet.names[j])}"
                    flaw = f"is a formula with no stored result: {advice}"
                raise sheet.fault(chunk, int(unset.argmax()), j, flaw)
        return self._converter.floats(chunk, columns)

    def _class_of(self, cell: str) -> str | None:
        if (word := text(cell).lower()) in self._converter.missing and word not in ("none", "-"):
            return None
        value = number(cell) if cell.endswith(".0") else None
        return text(cell) if value is None else str(int(value))

    def _account(self) -> None:
        sheet = self.sheet
        if not self.n_rows:
            raise ValueError("the file has no rows of data")
        self.used = self._asked or sorted(self.used)
        self.names = [sheet.names[j] for j in self.used]
        self.left_out = {
            sheet.names[j]: self._reasons.get(j, "empty")
            for j in sorted(set(range(sheet.width)) - set(self.used))
            if j in self._reasons or (sheet.header and text(str(sheet.header[j])))
        }
        if not self.used:
            others = listing((f"{name[:30]} ({why})" for name, why in self.left_out.items()), 5)
            raise ValueError(
                f"no column of numbers is left to cluster: {others}. Choose some with --columns, "
                "or check --sep, --skip-rows and --encoding"
            )
        self.notes = sheet.notes + [
            f"Not clustered ({reason}): {sheet.line}{'s' * (len(lines) > 1)} {listing(lines, 6)}."
            for reason, lines in sheet.asides.items()
        ]
        if self._n_empty:
            self.notes.append(f"Not clustered: {count(self._n_empty, 'empty row')}.")
        if self.decimal == "," and not sheet.options.decimal:
            self.notes.append("Numbers are read with a decimal comma.")

    def _refuse_total(self, totals: Floats, line: int, last: dict[int, float]) -> None:
        """A last row that sums the others is a total, whatever it is called and in any language."""
        known = {j: value for j, value in last.items() if value == value}
        sums = [abs(totals[j] / 2 - value) <= 1e-4 * abs(value) for j, value in known.items()]
        is_large = any(abs(value) > 1 for value in known.values())
        if self.n_rows > 5 and is_large and all(sums) and not self.sheet.options.keeps(line):
            raise ValueError(
                f"{self.sheet.line} {line} is the sum of the rows above it: pass --skip-lines "
                f"{line} if it is a total, or --keep-lines {line} if it is data"
            )


def _stamp(sheet: Sheet) -> list[tuple[int, int]]:
    return [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, sheet.files)]
