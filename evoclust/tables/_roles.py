"""What each column of a file is for: as the user asked, and as its cells then show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from evoclust.tables import _columns as naming
from evoclust.tables._cells import quote
from evoclust.tables._sheet import Sheet


@dataclass(frozen=True)
class Request:
    """The arguments of `read` that concern columns."""

    columns: Sequence[str] = ()
    ignore: Sequence[str] = ()
    kinds: Mapping[str, str] = field(default_factory=dict)
    outcomes: Sequence[str] = ()
    truth: str | None = None
    expect: Sequence[str] = ()
    levels: Sequence[Sequence[Any]] | None = None
    rest: bool = False


class Roles:
    """Columns by their places.

    Attributes
    ----------
    asked : list of int
        Those to cluster, in order; empty if their cells are to decide.
    outcomes, truth : list of int
    wanted : set of int
        Those that the user named, which are read whatever they seem to be.
    optional : set of int
        Further outcomes, for as long as their cells are numbers or levels.
    reasons : dict of int to str
        Why a column is not read. It grows as the cells are seen.
    kinds : dict of int to str
        As the user gave them.
    orders : dict of int to list of str
        The columns that hold levels whatever their cells look like, with their order if any.
    """

    def __init__(self, sheet: Sheet, request: Request) -> None:
        names, everything = sheet.names, set(range(sheet.width))
        self.outcomes = naming.select(request.outcomes, names)
        self.truth = naming.select([] if request.truth is None else [request.truth], names)
        if len(self.truth) > 1:
            raise ValueError(f"the known classes are one column, not {request.truth!r}")
        self.verbatim = naming.select(sheet.options.verbatim, names)
        self.orders, self.kinds = dict(sheet.categories), {}
        for columns, written in request.kinds.items():
            kind, _, order = written.partition(":")
            for j in naming.select([columns], names):
                self.kinds[j] = kind
                if order or kind == "category":
                    self.orders[j] = [level.strip() for level in order.split(",") if order]
                elif kind != "binary" and not (kind == "ordinal" and self.orders.get(j)):
                    self.orders.pop(j, None)
        asked = naming.select(request.columns, names) or naming.expected(request.expect, names)
        self.reasons = dict.fromkeys(naming.earlier_results(names), "an earlier result")
        self.reasons |= sheet.declared
        if asked and not request.rest:
            self.reasons = dict.fromkeys(everything, "not asked for")
        for j in (*asked, *self.outcomes, *self.truth, *(() if asked else self.kinds)):
            self.reasons.pop(j, None)
        ignored = set(naming.select(request.ignore, names)) - {*self.outcomes, *self.truth}
        self.reasons |= dict.fromkeys(ignored, "ignored")
        apart = {*ignored, *self.outcomes, *self.truth}
        self.asked = [j for j in asked if j not in apart]
        self.optional = everything - {*asked, *self.outcomes, *self.truth} if asked else set()
        self.wanted = {*self.asked, *self.kinds, *self.outcomes, *self.truth}
        self._check(names, bool(asked))
        for j, levels in zip(self.asked, request.levels or (), strict=False):
            self.orders.pop(j, None)
            if levels:
                self.orders[j] = []

    def _check(self, names: Sequence[str], has_asked: bool) -> None:
        if has_asked and not self.asked:
            raise ValueError("every column of --columns is left out by another option")
        for j in self.kinds:
            if j in self.reasons or j in self.truth:
                why = self.reasons.get(j, "the known classes")
                raise ValueError(f"--kind names {quote(names[j])}, which is left out ({why})")
