"""Columns by name, and which of them are measurements."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import numpy as np

from evoclust._arrays import Floats
from evoclust.tables._cells import listing, text

#: The columns that labelled output gains.
ADDED = ("cluster", "cluster_probability", "outlier")
FREE_TEXT = "free or unique text"

# A name's last word is evidence about whole numbers only, and never about fractions.
_ALWAYS_A_KEY = {"id", "uuid", "zip", "zipcode", "postcode", "phone", "code", "sku"}
_OFTEN_A_KEY = {"no", "nr", "num", "number", "index", "idx", "row", "key", "serial", "#"}
# As a whole name, each says what a row is, and not what was measured of it.
_A_ROW = re.compile(
    "|n|i|case|obs|observation|record|entry|sample|item|order|invoice|account|customer|client|user"
    "|member|person|patient|subject|participant|respondent|student|employee"
)
# The last word of a name over text: one that always keys rows, one that may, and one of prose.
_KEYS_TEXT = {"id", "uuid", "guid", "phone", "email"}
_PROSE = re.compile("(comment|note|remark|description)s?")
_DATE_WORDS = {"date", "datum", "day", "datetime", "timestamp", "dob"}
_UNNAMED = re.compile(r"|Unnamed: \d+|__index_level_\d+__|row_name")
#: Fewer rows than this can be in sequence, or all different, by chance.
_ENOUGH_ROWS = 10


def column_names(header: Sequence[Any]) -> list[str]:
    """A distinct name for each column."""
    names: dict[str, None] = {}
    for j, cell in enumerate(header):
        written = " ".join(str(cell).split())
        base = name = (written.removeprefix("# ") if j == 0 else written) or f"column_{j + 1}"
        copies = 1
        while name in names:
            copies += 1
            name = f"{base}_{copies}"
        names[name] = None
    return list(names)


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return re.findall(r"[^\W_]+|#", spaced.casefold())


class _Finder:
    """Gives the column of a name, or else the only one that differs in case or punctuation."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names

    @cached_property
    def exact(self) -> dict[str, int]:
        return {name: j for j, name in enumerate(self.names)}

    @cached_property
    def _alike(self) -> dict[str, int | None]:
        places: dict[str, int | None] = {"": None}
        for j, key in enumerate("".join(_words(name)) for name in self.names):
            places[key] = None if key in places else j
        return places

    def __call__(self, name: str) -> int | None:
        return self.exact[name] if name in self.exact else self._alike.get("".join(_words(name)))


def select(requests: Iterable[str], names: Sequence[str]) -> list[int]:
    """The columns asked for: each request is a name, a position from 1, or a list with commas."""
    chosen: list[int] = []
    find = _Finder(names)
    for request in requests:
        for part in [request] if request in find.exact else request.split(","):
            chosen += [j] if (j := find(part.strip())) is not None else _span(part.strip(), names)
    return list(dict.fromkeys(chosen))


def _span(request: str, names: Sequence[str]) -> range:
    if span := re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", request):
        first, last = int(span[1]), int(span[2] or span[1])
        if 1 <= first <= last <= len(names):
            return range(first - 1, last)
    close = get_close_matches(request, names, 1)
    advice = f"did you mean {close[0]!r}?" if close else f"the columns are {listing(names)}"
    raise ValueError(f"there is no column {request!r}; {advice}")


def expected(expect: Sequence[str], names: Sequence[str]) -> list[int]:
    """The columns that a model needs."""
    found = list(map(_Finder(names), expect))
    absent = [name for name, j in zip(expect, found, strict=True) if j is None]
    if absent or len(set(found)) < len(found):
        raise ValueError(
            f"the model needs {listing(absent or expect)}, but the columns are {listing(names)}. "
            "If they have other names here, give them in the model's order with --columns"
        )
    return [j for j in found if j is not None]


def earlier_results(names: Sequence[str]) -> set[int]:
    """The columns that an earlier run added."""
    suffixes = {name.removeprefix(ADDED[1]) for name in names if name.startswith(ADDED[1])}
    groups = [[added + suffix for added in ADDED] for suffix in suffixes]
    return {names.index(name) for group in groups if set(group) <= set(names) for name in group}


def kind_of_numbers(
    header: str | None, is_first: bool, cells: Iterable[str], values: Floats
) -> str | None:
    """Why a column of numbers is no measurement: a row number, an identifier or a date."""
    values = values[np.isfinite(values)]
    words = _words(header or "")
    if _DATE_WORDS.intersection(words) and _are_dates(values):
        return "date"
    if not len(values) or (values != np.floor(values)).any():
        return None
    enough = len(values) >= _ENOUGH_ROWS
    steps, n_distinct = np.diff(values), len(np.unique(values))
    distinct = n_distinct >= 0.9 * len(values)
    unnamed = header is not None and _UNNAMED.fullmatch(text(header)) is not None
    hinted = unnamed or bool(_OFTEN_A_KEY.intersection(words[-1:]))
    names_rows = _A_ROW.fullmatch(" ".join(words)) is not None
    counts = len(steps) > 0 and np.mean(np.abs(steps) == 1) >= 0.9
    # A table may be sorted by any measurement, so order is evidence only where the name agrees.
    fills_its_range = enough and distinct and n_distinct >= 0.9 * (np.ptp(values) + 1)
    # A count may start again for each group, as the coordinates of a grid do far more often.
    restarts = hinted and n_distinct * 4 >= len(values)
    if counts and (fills_its_range or restarts or (names_rows and distinct and enough)):
        return "row number"
    if _ALWAYS_A_KEY.intersection(words[-1:]) or words[:1] == ["id"] or (hinted and distinct):
        return "identifier"
    if enough and _are_calendar_days(values):
        return "date"
    if enough and n_distinct == len(values):
        is_long_key = values.min() >= 1e8 and len(set(np.floor(np.log10(values)))) == 1
        is_filtered_count = is_first and names_rows and steps.min() > 0 and np.median(steps) <= 5
        if is_long_key or is_filtered_count:
            return "identifier"
    padded = (re.fullmatch(r"0\d{3,}", text(cell)) for cell in cells)
    return "identifier" if fills_its_range or any(padded) else None


def kind_of_words(name: str, has_many_levels: bool) -> str | None:
    """Why a column of words is no category, going by its name."""
    words = _words(name) or [""]
    may_key = words[-1] in _ALWAYS_A_KEY | _OFTEN_A_KEY or _A_ROW.fullmatch(" ".join(words))
    if words[-1] in _KEYS_TEXT or (has_many_levels and may_key):
        return "identifier"
    return FREE_TEXT if _PROSE.fullmatch(words[-1]) else None


def _are_dates(values: Floats) -> bool:
    """Days since 1900 as spreadsheets count them, or Unix time, from about 1954 to 2064."""
    spans = (2e4, 6e4), (1e8, 3e9), (1e11, 3e12)
    return len(values) > 0 and any(low < values.min() <= values.max() < top for low, top in spans)


def _are_calendar_days(values: Floats) -> bool:
    year, month, day = values // 10000, values // 100 % 100, values % 100
    is_day = (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    return bool((is_day & (year >= 1900) & (year <= 2100)).all())
