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
from evoclust.tables._cells import count, listing, quote, text
from evoclust.tables._columns import FREE_TEXT, kind_of_words
from evoclust.tables._levels import FEW_LEVELS, MOST_LEVELS, Levels, are_truths, folded
from evoclust.tables._numbers import Converter
from evoclust.tables._roles import Request, Roles
from evoclust.tables._sheet import DATA, EMPTY, Chunk, Column, Sheet, as_text

#: Bytes of cells that are kept in memory; more go to a temporary file and are streamed.
MEMORY = 64 * 2**20


class Table:
    """The result of `read`.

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
    """

    matrix: Any = None

    def __init__(
        self, sheet: Sheet, request: Request, progress: Callable[[int], Any] | None = None
    ) -> None:
        self.sheet, self.n_rows, self.n_lines = sheet, 0, 0
        self._request, self._roles = request, Roles(sheet, request)
        self._converter = Converter(sheet, may_be_levels=request.levels is None)
        #: The places of the columns that are read as numbers, and as levels.
        self.numeric: set[int] = set()
        self.levels: dict[int, Levels] = {}
        self._truths: set[int] = set()  # the levels that are given as True and False
        self._faults: dict[int, ValueError] = {}  # they count if the column is kept
        self._spool = tempfile.SpooledTemporaryFile(MEMORY)  # noqa: SIM115
        self._reading = threading.Lock()
        self._shapes: list[tuple[int, list[int]]] = []
        self._stamp = _stamp(sheet)
        weakref.finalize(self, self._spool.close)
        self._scan(progress)
        self._account()

    @property
    def decimal(self) -> str:
        return self._converter.decimal or "."

    @property
    def truth(self) -> list[str | None]:
        if not self._roles.truth:
            return []
        classes = self._frame(self._roles.truth, ["truth"], self._whole(self._roles.truth))["truth"]
        return classes.astype(object).where(classes.notna(), None).tolist()

    def blocks(self, outcomes: bool = False) -> Iterator[Any]:
        """A chunk of rows at a time: frames if any column has levels, and otherwise arrays."""
        places, names = self._columns(outcomes)
        has_levels = not self.levels.keys().isdisjoint(places)
        for block in self._stored(places):
            yield self._frame(places, names, block) if has_levels else block

    def frame(self, outcomes: bool = False) -> pd.DataFrame:
        """All the rows of the columns to cluster, and perhaps of the `outcomes` after them."""
        places, names = self._columns(outcomes)
        return self._frame(places, names, self._whole(places))

    def outcome_frame(self) -> pd.DataFrame:
        """All the rows of the `outcomes` alone."""
        return self._frame(self._outcomes, self.outcomes, self._whole(self._outcomes))

    def captions(self, rows: Sequence[int]) -> dict[int, str]:
        """What the first column of free text, or else of identifiers, says in some rows."""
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
            self.levels[j].cells(cells, j in self._truths) if j in self.levels else cells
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
            values = self._convert(chunk) if len(lines) else {}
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

    def _convert(self, chunk: Chunk) -> dict[int, Floats]:
        """The chunk's numbers and codes. A column is judged in the first chunk that fills it."""
        sheet, roles, numerals, values = self.sheet, self._roles, {}, {}
        for j in (j for j in range(sheet.width) if j not in roles.reasons):
            if j in roles.orders or j in roles.truth:
                self.levels.setdefault(j, Levels(roles.orders.get(j, ())))
            if j not in self.levels:
                numerals[j] = chunk.data(sheet.numerals(chunk, j))
                if j not in self.numeric:
                    self._judge(j, numerals[j])
            if j in self.levels or j in self.numeric:
                self._find_formulas(chunk, j)
            if j in self.numeric and j in self._faults:
                raise self._faults[j]
            if j in self.levels and (codes := self._codes(chunk, j)) is not None:
                values[j] = codes
        numerals = {j: column for j, column in numerals.items() if j in self.numeric}
        values |= self._converter.floats(chunk, numerals, roles.optional)
        for j in numerals.keys() - values.keys():
            roles.reasons[j] = "numbers among words"
        return values

    def _judge(self, j: int, column: Column) -> None:
        """Read the column as numbers, as levels or not at all; if it is empty, decide later."""
        roles, reason = self._roles, self._converter.why_not(j, column)
        is_models = self._request.levels is not None and (j in roles.asked or not roles.asked)
        if reason == "text" and roles.kinds.get(j, "binary") == "binary":
            if not is_models or (any(self._request.levels or ()) and not roles.asked):
                self.levels[j] = Levels()
                return
            words = {folded(cell) for cell in column.unique()[:FEW_LEVELS].to_pylist()}
            if roles.asked and are_truths(words - self._converter.missing):
                self.levels[j] = Levels()
                self._truths.add(j)
                return
        if reason is None or (reason != "empty" and roles.is_wanted(j)):
            self.numeric.add(j)
        elif reason != "empty":
            roles.reasons[j] = reason

    def _codes(self, chunk: Chunk, j: int) -> Floats | None:
        """None if the column turns out to be free text."""
        is_free = j in self._roles.truth or (self._request.levels and j in self._roles.asked)
        cells = chunk.data(as_text(chunk.columns[j]))
        if (codes := self.levels[j].codes(cells, None if is_free else MOST_LEVELS)) is None:
            if self._roles.is_wanted(j):
                raise ValueError(
                    f"column {quote(self.sheet.names[j])} has more than {MOST_LEVELS:,} different "
                    "values, which is too many for a category"
                )
            self._roles.reasons[j] = kind_of_words(self.sheet.names[j], True) or FREE_TEXT
            del self.levels[j]
        return codes

    def _find_formulas(self, chunk: Chunk, j: int) -> None:
        lines = list(self.sheet.uncalculated.get(j, ()))
        if lines and (unset := np.isin(chunk.lines, lines) & (chunk.roles == DATA)).any():
            advice = "open the workbook and save it again"
            flaw = f"has no stored result: {advice}"
            if j not in self._roles.truth:
                advice += f", or pass --ignore {quote(self.sheet.names[j])}"
                flaw = f"is a formula with no stored result: {advice}"
            self._faults.setdefault(j, self.sheet.fault(chunk, int(unset.argmax()), j, flaw))

    def _settle(self, j: int, known: Sequence[Any]) -> None:
        """Find the levels of a column, now that all its cells are seen, and whether it is kept."""
        roles, levels, name = self._roles, self.levels[j], self.sheet.names[j]
        levels.settle(self.sheet.options.missing, j in roles.verbatim, known)
        if levels.unseen and not known:
            raise ValueError(f"column {quote(name)} has {quote(min(levels.unseen))}, which is not "
                             f"among its ordered levels: {listing(levels.order)}")  # fmt: skip
        if j in self._truths and not are_truths(levels.sizes):
            raise ValueError(f"the model needs yes or no in column {quote(name)}, not "
                             f"{listing(map(quote, levels.sizes), 6)}")  # fmt: skip
        if known or j in roles.truth:
            return
        if set(map(folded, levels.sizes)) <= {"true", "false"} and j not in roles.orders:
            self._truths.add(j)
        is_many = len(levels.sizes) > FEW_LEVELS or levels.why_not() == FREE_TEXT
        reason = (j not in roles.orders and kind_of_words(name, is_many)) or levels.why_not()
        if reason and not roles.is_wanted(j):
            roles.reasons[j] = reason
        elif reason and j not in self._truths:
            roles.kinds.setdefault(j, "category")

    def _account(self) -> None:
        sheet, roles, request = self.sheet, self._roles, self._request
        if not self.n_rows:
            raise ValueError("the file has no rows of data")
        known = dict(zip(roles.asked, request.levels or (), strict=False))
        for j in self.levels:
            self._settle(j, known.get(j, ()))
        for j in sorted(self._faults.keys() - roles.reasons.keys()):
            raise self._faults[j]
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
