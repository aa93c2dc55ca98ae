"""Each column of a chunk as floats: its numbers, or the codes of its levels."""

import numpy as np

from evoclust._arrays import Floats
from evoclust.tables._cells import is_word, listing, quote
from evoclust.tables._columns import FREE_TEXT, kind_of_words
from evoclust.tables._levels import FEW_LEVELS, MIXED, MOST_LEVELS, Levels, are_truths, folded
from evoclust.tables._numbers import Converter
from evoclust.tables._roles import Request, Roles
from evoclust.tables._sheet import DATA, Chunk, Column, Sheet, as_text


class ColumnReader:
    """Decides what each column holds, and adds to the `roles` why any is not read.

    Attributes
    ----------
    numeric : set of int
    levels : dict of int to Levels
    truths : set of int
        Those of the `levels` that are given as True and False.
    """

    def __init__(self, sheet: Sheet, request: Request, roles: Roles) -> None:
        self.sheet, self.roles, self._models = sheet, roles, request.levels
        self.converter = Converter(sheet, may_be_levels=request.levels is None)
        self.numeric: set[int] = set()
        self.levels: dict[int, Levels] = {}
        self.truths: set[int] = set()
        self._known = dict(zip(roles.asked, request.levels or (), strict=False))
        self._faults: dict[int, ValueError] = {}  # they count if the column is kept

    def floats(self, chunk: Chunk) -> dict[int, Floats]:
        """The chunk's rows of data. A column is judged in the first chunk that fills it."""
        sheet, roles, numerals, values = self.sheet, self.roles, {}, {}
        for j in (j for j in range(sheet.width) if j not in roles.reasons):
            if j not in self.levels and (j in roles.orders or j in roles.truth):
                self.levels[j] = Levels(roles.orders.get(j, ()))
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
        values |= self.converter.floats(chunk, numerals, roles.optional)
        roles.reasons |= dict.fromkeys(numerals.keys() - values.keys(), MIXED)
        return values

    def settle(self) -> None:
        """Find the levels of each column, now that all cells are seen, and whether it is kept."""
        for j, levels in self.levels.items():
            known = self._known.get(j, ())
            levels.settle(self.sheet.options.missing, j in self.roles.verbatim, known)
            if not (known or j in self.roles.truth):
                self._check(j, levels)
                self._keep_or_drop(j, levels)
        if faulty := self._faults.keys() - self.roles.reasons.keys():
            raise self._faults[min(faulty)]

    def _judge(self, j: int, column: Column) -> None:
        """Read the column as numbers, as levels or not at all; if it is empty, decide later."""
        roles, reason = self.roles, self.converter.why_not(j, column)
        if reason == "text" and roles.kinds.get(j) == "ordinal":
            name = self.sheet.names[j]
            raise ValueError(
                f"column {quote(name)} holds words, so give their order, as in "
                f"--kind {name + '=ordinal:low,medium,high'!r}"
            )
        if reason == "text" and roles.kinds.get(j, "binary") == "binary":
            # A model that names its columns has said which have levels; another, if any has.
            is_open = j in roles.optional if roles.asked else any(self._models or ())
            if self._models is None or is_open:
                self.levels[j] = Levels()
                return
            words = {folded(cell) for cell in column.unique()[:FEW_LEVELS].to_pylist()}
            if roles.asked and are_truths(words - self.converter.missing):
                self.levels[j] = Levels()
                self.truths.add(j)
                return
        if reason is None or (reason != "empty" and j in roles.wanted):
            self.numeric.add(j)
        elif reason != "empty":
            roles.reasons[j] = reason

    def _codes(self, chunk: Chunk, j: int) -> Floats | None:
        """None if the column turns out to be free text."""
        most = None if j in self.roles.truth or self._known.get(j) else MOST_LEVELS
        if (codes := self.levels[j].codes(chunk.data(as_text(chunk.columns[j])), most)) is None:
            if j in self.roles.wanted:
                raise ValueError(
                    f"column {quote(self.sheet.names[j])} has more than {MOST_LEVELS:,} different "
                    "values, which is too many for a category"
                )
            self.roles.reasons[j] = kind_of_words(self.sheet.names[j], True) or FREE_TEXT
            del self.levels[j]
        return codes

    def _find_formulas(self, chunk: Chunk, j: int) -> None:
        lines = list(self.sheet.uncalculated.get(j, ()))
        if lines and (unset := np.isin(chunk.lines, lines) & (chunk.roles == DATA)).any():
            advice = "open the workbook and save it again"
            flaw = f"has no stored result: {advice}"
            if j not in self.roles.truth:
                advice += f", or pass --ignore {quote(self.sheet.names[j])}"
                flaw = f"is a formula with no stored result: {advice}"
            self._faults.setdefault(j, self.sheet.fault(chunk, int(unset.argmax()), j, flaw))

    def _check(self, j: int, levels: Levels) -> None:
        name = self.sheet.names[j]
        if levels.unseen:
            raise ValueError(
                f"column {quote(name)} has {quote(min(levels.unseen))}, which is not among its "
                f"ordered levels: {listing(levels.order)}"
            )
        if j in self.truths and not are_truths(levels.sizes):
            words = listing(map(quote, levels.sizes), 6)
            raise ValueError(f"the model needs yes or no in column {quote(name)}, not {words}")
        if j in self.roles.wanted and j not in self.roles.orders and levels.why_not() == MIXED:
            word = quote(max(filter(is_word, levels.sizes), key=levels.sizes.__getitem__))
            raise ValueError(
                f"column {quote(name)} has {MIXED}: pass --missing {word} if it is numbers, or "
                f"--kind {name + '=category'!r} if it is levels"
            )

    def _keep_or_drop(self, j: int, levels: Levels) -> None:
        roles, reason = self.roles, levels.why_not()
        if j not in roles.orders:
            if set(map(folded, levels.sizes)) <= {"true", "false"}:
                self.truths.add(j)
            is_many = len(levels.sizes) > FEW_LEVELS or reason == FREE_TEXT
            reason = kind_of_words(self.sheet.names[j], is_many) or reason
        if reason and j not in roles.wanted:
            roles.reasons[j] = reason
        elif reason and j not in self.truths:  # or the estimator might leave it out
            roles.kinds.setdefault(j, "category")
