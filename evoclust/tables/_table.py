"""A file as the numbers and levels to cluster, and an account of everything else in it."""

import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evoclust._arrays import Floats
from evoclust.tables._cells import count, listing, text
from evoclust.tables._columnar import ColumnReader
from evoclust.tables._columns import FREE_TEXT
from evoclust.tables._roles import Request, Roles
from evoclust.tables._sheet import DATA, EMPTY, Chunk, Sheet, as_text

#: Bytes of cells that are kept in memory; more go to a temporary file and are streamed.
MEMORY = 64 * 2**20


class Table:
    r"""The result of `read`.

    Attributes
    ----------
    names, outcomes : list of str
        The columns to cluster, and those that are only to be described.
    labels : list of str
        What `frame` and `blocks` call the columns to cluster: their `names`, or the model's.
    kinds : dict of str to str
        The setting of `EvoClust` that clusters the columns as they were asked for.
    n_rows : int
        The number of rows of data.
    left_out : dict of str to str
        The columns that are not clustered, each with the reason.
    notes : list of str
        What else was decided on the user's behalf.
    respelled : list of str
        Those of the `notes` that say which spellings were read as one level.
    truth : list of str or None
        The cells of the `truth` column; None where one is missing.
    in_memory : bool
        If false, the cells are in a temporary file: use `blocks` rather than `frame`.
    matrix : array, sparse matrix or None
        The rows of a .npy or .npz file, as they are stored.

    Examples
    --------
    >>> from pathlib import Path
    >>> from evoclust import tables
    >>> _ = Path("a.csv").write_bytes(b"x,y\n1.5,7\n2.5,9\n")
    >>> table = tables.read("a.csv", truth="y")
    >>> table.n_rows, table.names, table.truth
    (2, ['x'], ['7', '9'])
    """

    matrix: Any = None

    def __init__(
        self, sheet: Sheet, request: Request, progress: Callable[[int], Any] | None = None
    ) -> None:
        self.sheet, self.n_rows, self.n_lines = sheet, 0, 0
        self._request, self._roles = request, Roles(sheet, request)
        self._reader = ColumnReader(sheet, request, self._roles)
        #: By their places, the columns that are clustered as numbers, and those read as levels.
        self.numeric, self.levels = self._reader.numeric, self._reader.levels
        self._spool = tempfile.SpooledTemporaryFile(MEMORY)  # noqa: SIM115
        self._reading = threading.Lock()
        self._shapes: list[tuple[int, list[int]]] = []
        self._stamp = _stamp(sheet)
        weakref.finalize(self, self._spool.close)
        self._scan(progress)
        self._account()

    @property
    def decimal(self) -> str:
        return self._reader.converter.decimal or "."

    @property
    def truth(self) -> list[str | None]:
        if not self._roles.truth:
            return []
        classes = self._frame(self._roles.truth, ["truth"], self._whole(self._roles.truth))["truth"]
        return classes.astype(object).where(classes.notna(), None).tolist()

    def blocks(self, outcomes: bool = False) -> Iterator[Any]:
        r"""Go through the rows a chunk at a time.

        Parameters
        ----------
        outcomes : bool, default=False
            Whether the `outcomes` follow the columns to cluster.

        Yields
        ------
        DataFrame or ndarray
            Frames if any column has levels, and otherwise arrays.

        Examples
        --------
        >>> from pathlib import Path
        >>> from evoclust import tables
        >>> _ = Path("a.csv").write_bytes(b"x,y\n1.5,7\n2.5,9\n")
        >>> [block.shape for block in tables.read("a.csv").blocks()]
        [(2, 2)]
        """
        places, names = self._columns(outcomes)
        has_levels = not self.levels.keys().isdisjoint(places)
        for block in self._stored(places):
            yield self._frame(places, names, block) if has_levels else block

    def frame(self, outcomes: bool = False) -> pd.DataFrame:
        r"""All the rows at once, for `EvoClust.fit`, or with the outcomes for `EvoClust.profile`.

        Parameters
        ----------
        outcomes : bool, default=False
            Whether the `outcomes` follow the columns to cluster.

        Returns
        -------
        DataFrame
            NaN is a missing cell.

        Examples
        --------
        >>> from pathlib import Path
        >>> from evoclust import tables
        >>> _ = Path("a.csv").write_bytes(b"x,y\n1.5,7\n2.5,9\n")
        >>> table = tables.read("a.csv", outcomes=["y"])
        >>> list(table.frame()), list(table.frame(outcomes=True))
        (['x'], ['x', 'y'])
        """
        places, names = self._columns(outcomes)
        return self._frame(places, names, self._whole(places))

    def outcome_frame(self) -> pd.DataFrame:
        r"""All the rows of the `outcomes` alone.

        Returns
        -------
        DataFrame
            For the ``outcomes`` of a `~evoclust.plots.report`.

        Examples
        --------
        >>> from pathlib import Path
        >>> from evoclust import tables
        >>> _ = Path("a.csv").write_bytes(b"x,y\n1.5,7\n2.5,9\n")
        >>> list(tables.read("a.csv", outcomes=["y"]).outcome_frame())
        ['y']
        """
        return self._frame(self._outcomes, self.outcomes, self._whole(self._outcomes))

    def captions(self, rows: Sequence[int]) -> dict[int, str]:
        r"""What the first column of free text, or else of identifiers, says in some rows.

        Parameters
        ----------
        rows : sequence of int
            Their positions, from 0.

        Returns
        -------
        dict of int to str
            For the ``captions`` of a `~evoclust.plots.report`; empty if there is no such column.

        Examples
        --------
        >>> from pathlib import Path
        >>> from evoclust import tables
        >>> _ = Path("a.csv").write_bytes(b"id,x\nA1,1.5\nB2,2.5\n")
        >>> tables.read("a.csv").captions([1])
        {1: 'B2'}
        """
        reasons, start = self._roles.reasons, 0
        found: dict[int, str] = {}
        places = [
            j for why in (FREE_TEXT, "identifier") for j in sorted(reasons) if reasons[j] == why
        ]
        for chunk in self.sheet.chunks() if places else ():
            cells = chunk.data(as_text(chunk.columns[places[0]]))
            found |= {i: str(cells[i - start]) for i in rows if 0 <= i - start < len(cells)}
            start += len(cells)
        return found

    def chunks(self) -> Iterator[tuple[Chunk, Any]]:
        """The file's cells again, each chunk with its block."""
        self._check_unchanged()
        yield from zip(self.sheet.chunks(), self.blocks(), strict=True)
        self._check_unchanged()

    def _columns(self, outcomes: bool) -> tuple[list[int], list[str]]:
        return self.used + self._outcomes * outcomes, self.labels + self.outcomes * outcomes

    def _stored(self, places: Sequence[int]) -> Iterator[Floats]:
        """Numbers and codes. NaN is a missing cell."""
        offset = 0
        for n, stored in self._shapes:
            with self._reading:
                self._spool.seek(offset)
                raw = np.frombuffer(self._spool.read(8 * n * len(stored))).reshape(len(stored), n)
            offset += raw.nbytes
            by_column = dict(zip(stored, raw, strict=True))
            block = np.empty((n, len(places)))
            for at, j in enumerate(places):
                block[:, at] = by_column.get(j, np.nan)
            yield block

    def _whole(self, places: Sequence[int]) -> Floats:
        X, start = np.empty((self.n_rows, len(places))), 0
        for block in self._stored(places):
            X[start : start + len(block)] = block
            start += len(block)
        return X

    def _frame(self, places: Sequence[int], names: list[str], X: Floats) -> pd.DataFrame:
        if self.levels.keys().isdisjoint(places):
            return pd.DataFrame(X, columns=names, copy=False)
        columns = (
            self.levels[j].cells(cells, j in self._reader.truths) if j in self.levels else cells
            for j, cells in zip(places, X.T, strict=True)
        )
        return pd.DataFrame(dict(zip(names, columns, strict=True)), copy=False)

    def _check_unchanged(self) -> None:
        if _stamp(self.sheet) != self._stamp:
            raise ValueError(f"{self.sheet.path.name} changed after it was read: run again")

    def _scan(self, progress: Callable[[int], Any] | None) -> None:
        self._n_empty, totals = 0, np.zeros(self.sheet.width)
        last: tuple[int, dict[int, float]] = 0, {}
        for chunk in self.sheet.chunks():
            lines = chunk.lines[chunk.roles == DATA]
            values = self._reader.floats(chunk) if len(lines) else {}
            for j, column in values.items():
                with np.errstate(over="ignore", invalid="ignore"):
                    totals[j] += np.nansum(column)
                self._spool.write(column.tobytes())
            if values:
                last = int(lines[-1]), {j: values[j][-1] for j in self.numeric & values.keys()}
            self._shapes.append((len(lines), list(values)))
            self.n_rows += len(lines)
            self.n_lines += len(chunk.lines)
            self._n_empty += int(np.sum(chunk.roles == EMPTY))
            if progress:
                progress(len(lines))
        self.in_memory = self._spool.tell() <= MEMORY
        self._refuse_total(totals, *last)

    def _account(self) -> None:
        sheet, roles, request = self.sheet, self._roles, self._request
        if not self.n_rows:
            raise ValueError("the file has no rows of data")
        self._reader.settle()
        kept = {*self.numeric, *self.levels, *roles.kinds} - {*roles.reasons, *roles.truth}
        self._outcomes = roles.outcomes + sorted(kept & roles.optional)
        self.used = roles.asked or sorted(kept - {*self._outcomes})
        self.numeric &= {*self.used}
        self.names = [sheet.names[j] for j in self.used]
        self.outcomes = [sheet.names[j] for j in self._outcomes]
        self.labels = list(request.expect) if len(request.expect) == len(self.used) else self.names
        self.kinds = {sheet.names[j]: roles.kinds[j] for j in self.used if j in roles.kinds}
        reasons = roles.reasons | dict.fromkeys(self._outcomes, "an outcome")
        reasons |= dict.fromkeys(roles.truth, "the known classes")
        self.left_out = {
            sheet.names[j]: reasons.get(j, "empty")
            for j in sorted(set(range(sheet.width)) - set(self.used))
            if j in reasons or (sheet.header and text(str(sheet.header[j])))
        }
        if not self.used and self.matrix is None:
            others = listing((f"{name[:30]} ({why})" for name, why in self.left_out.items()), 5)
            raise ValueError(
                f"no column of numbers or categories is left to cluster: {others}. Choose some "
                "with --columns, or check --sep, --skip-rows and --encoding"
            )
        self.notes = sheet.notes + [
            f"Not clustered ({reason}): {sheet.line}{'s' * (len(lines) > 1)} {listing(lines, 6)}."
            for reason, lines in sheet.asides.items()
        ]
        if self._n_empty:
            self.notes.append(f"Not clustered: {count(self._n_empty, 'empty row')}.")
        if self.decimal == "," and not sheet.options.decimal:
            self.notes.append("Numbers are read with a decimal comma.")
        self.respelled = []
        for j in sorted(self.levels.keys() - roles.reasons.keys()):
            self.notes += (own := self.levels[j].notes(sheet.names[j]))
            self.respelled += own[:1] * bool(self.levels[j].merged)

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
