"""What one cell holds: a number, nothing, a date or a word."""

import re
import unicodedata
from collections.abc import Iterable
from math import nan
from typing import Any

_SPELLINGS = r"na n/a n.a. <na> #n/a nan -nan null none \n ? . .. - --"
MISSING = frozenset(["", *_SPELLINGS.split()])

# Word processors and web pages turn the minus sign and the apostrophe into their typeset forms.
_PLAIN = str.maketrans("\u2212\u2013\u2014\u2019", "---'")
_CURRENCY = "[$\u00a3\u00a5\u20a9\u20ac\u20b9\u20bd]"
# A list, because "12 Main" and "1 Egg" are text. One letter needs a space: "5g" may be a code.
_UNIT = (
    "[kcmn\u00b5\u03bc]m[\u00b2\u00b3]?|m[\u00b2\u00b3]|[km\u00b5\u03bc]g|m[lLsV]"
    "|\u00b0 ?[CF]?|\u2103|km/h|m/s|mph|lbs?|oz|ft|min|sec|kWh?|[kMG]?Hz|[kMGT]B|[hk]?Pa|kcal|ppm"
    "|USD|EUR|GBP|CHF|(?<= )([mglLshKVW]|in|days?|years?)"
)
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE = re.compile(
    rf"(\d{{1,4}}([-/.])\d\d?\2\d{{1,4}}|\d\d?[-. ]+{_MONTH}[-., ]+\d+|{_MONTH}[-. ]+\d+(, ?\d+)?"
    r"|\d{4}-\d\d|\d\d?:\d\d.*)([ T]\d\d?:.*)?",
    re.IGNORECASE,
)


def _grammar(decimal: str, group: str) -> re.Pattern[str]:
    # Groups of two are the Indian way of writing 12,34,567.
    whole = rf"[1-9]\d{{0,2}}(?P<g>[{group} '])(\d\d(?P=g))*\d{{3}}((?P=g)\d{{3}})*|\d*"
    return re.compile(
        rf"(?P<sign>[-+]?)((?P<before>{_CURRENCY}) ?(?P<late_sign>-?))?(?=[{decimal}]?\d)"
        rf"(?P<whole>{whole})([{decimal}](?P<fraction>\d*))?(?P<power>[eE][-+]?\d+)?"
        rf"( ?(?P<after>{_CURRENCY}|%|{_UNIT}))?"
    )


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}
_PLAIN_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?")


def text(cell: str) -> str:
    """The cell without the space around it, and with full-width forms made plain."""
    if cell.isascii():
        return cell.strip()
    # Not NFKC throughout, which would turn a superscript or a fraction into further digits.
    plain = (
        unicodedata.normalize("NFKC", character)
        if unicodedata.decomposition(character).startswith(("<wide>", "<noBreak>", "<compat> 0020"))
        else character
        for character in cell
    )
    return "".join(plain).translate(_PLAIN).strip()


def filled(cells: Iterable[str]) -> list[str]:
    return [written for cell in cells if (written := text(cell))]


def parse(cell: str, marks: str = ".,") -> tuple[float, str] | None:
    """A cell's value (NaN if missing) and its currency or unit; None if it is a word.

    The first of the decimal marks under which the cell is a number is used.
    """
    if marks[0] == "." and _PLAIN_NUMBER.fullmatch(cell):  # as most are
        return float(cell), ""
    written = text(cell)
    if written.lower() in MISSING:
        return nan, ""
    if written.lower().lstrip("+-") in ("inf", "infinity", "\u221e"):
        return float("-inf" if "-" in written else "inf"), ""
    if written[0] + written[-1] == "()":  # as accountants write a negative number
        written = "-" + written[1:-1]
    elif written[-1] == "-":
        written = "-" + written[:-1]
    match = _GRAMMARS[marks[0]].fullmatch(written) or _GRAMMARS[marks[-1]].fullmatch(written)
    if match is None:
        return None
    whole = match["whole"].replace(match["g"] or " ", "")
    sign = "-" if "-" in (match["sign"], match["late_sign"]) else ""
    value = float(f"{sign}{whole}.{match['fraction'] or 0}{match['power'] or ''}")
    unit = match["before"] or match["after"] or ""
    return (value / 100 if unit == "%" else value), unit


def number(cell: str) -> float | None:
    """The cell's value with either decimal mark; None if it is missing or a word."""
    parsed = parse(cell)
    return None if parsed is None or parsed[0] != parsed[0] else parsed[0]


def is_word(cell: str) -> bool:
    return parse(cell) is None


def inert(cell: str) -> str:
    """Text for a CSV file, behind an apostrophe if a spreadsheet would take it for a formula."""
    return "'" + cell if cell.lstrip().startswith(tuple("=+-@")) and is_word(cell) else cell


def quote(cell: Any) -> str:
    """The cell as a message shows it."""
    written = str(cell).strip()
    return repr(written if len(written) <= 40 else written[:37] + "...")


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def listing(names: Iterable[Any], limit: int = 12) -> str:
    """The first few of the names, and how many more there are."""
    names = [str(name) for name in names]
    return ", ".join(names[:limit]) + f" and {len(names) - limit:,} more" * (len(names) > limit)
