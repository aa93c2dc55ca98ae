"""Columns that hold no numbers: which are categories, their levels, and each cell's code."""

import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace
from numbers import Real
from typing import Any

import narwhals as nw
import numpy as np

from evoclust.scale._columns import Columns, Level

#: A column with more different values than this is no category.
MOST_LEVELS = 10_000
#: Text is free or unique if over this share of a column's cells are the only ones of their kind.
_UNIQUE, _FEWEST_TO_TELL = 0.5, 10

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
_TIMES = {"datetime64", "datetime", "date", "timedelta64", "timedelta", "time", "period"}
_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T].*)?|\d\d?[./-]\d\d?[./-]\d{4}( .*)?|\d{4}/\d\d?/\d\d?")


class Declared(Counter[Level]):
    """The counts of a column whose type says that it is a category; in `order`, if it has one."""

    order: tuple[Level, ...] = ()


#: For each column that holds no numbers, the count of each level, or why it is no category.
type Tally = dict[int, Counter[Level] | str]


def as_numbers(column: nw.Series[Any]) -> np.ndarray | None:
    """The column as floats, with NaN for a missing cell, or None if it holds something else."""
    import pandas as pd

    values, dtype = np.full(len(column), np.nan), column.dtype
    if column.null_count() == len(column):
        return values
    # A column of Python objects may hold numbers, though its first cells passed for text.
    if dtype.is_numeric() or dtype in (nw.Boolean, nw.String, nw.Object, nw.Unknown):
        is_object = getattr(column.to_native(), "dtype", None) is np.dtype(object)
        if dtype == nw.String and not is_object:
            return None
        present = ~pd.isna(cells := column.to_numpy())
        if pd.api.types.infer_dtype(cells[present]) in _NUMBERS:
            values[present] = cells[present]
            return values
    return None


def as_codes(column: nw.Series[Any], levels: tuple[Level, ...]) -> np.ndarray:
    """The place of each cell among the `levels`, as floats; NaN if it is missing or not there."""
    places = {spelling(level): float(j) for j, level in enumerate(levels)}
    codes, found = _factorised(column)
    return np.array([*(places.get(spelling(level), np.nan) for level in found), np.nan])[codes]


def as_table(X: np.ndarray, columns: Columns) -> Any:
    """Rows of numbers and codes as the user has them: a frame, if there are names or levels."""
    import pandas as pd

    if not (columns.are_names or columns.levels):
        return X
    frame = pd.DataFrame(X)
    for j, levels in ((j, own) for j, own in enumerate(columns.levels) if own):
        codes = np.nan_to_num(np.rint(X[:, j]).clip(0, len(levels) - 1), nan=-1).astype(np.int64)
        known: Any = pd.Index(levels)
        frame[j] = pd.Categorical.from_codes(codes, known, j in columns.ordered)
    return frame.set_axis(list(columns.names), axis=1) if columns.are_names else frame


def spelling(level: Level) -> str:
    """A level as text, so that 7, 7.0 and "7" are one, whichever type a frame gave them."""
    return str(int(level)) if isinstance(level, float) and level.is_integer() else str(level)


def tally(frame: Any) -> Tally:
    """Of a narwhals frame. An array holds only numbers."""
    if not isinstance(frame, nw.DataFrame):
        return {}
    return {
        j: _count(frame[:, j])
        for j, dtype in enumerate(frame.schema.dtypes())
        if not (dtype.is_numeric() or dtype == nw.Boolean) and as_numbers(frame[:, j]) is None
    }


def merged(tallies: Iterable[Tally]) -> Tally:
    """The tally of a table from those of its blocks, in bounded memory."""
    total: Tally = {}
    for each in tallies:
        for j, counts in each.items():
            if j not in total or isinstance(counts, str):
                total[j] = counts
            elif not isinstance(so_far := total[j], str):
                so_far.update(counts)
                total[j] = so_far if len(so_far) <= MOST_LEVELS else _TOO_MANY
    return total


def with_levels(columns: Columns, counts: Tally, categories: Collection[str] = ()) -> Columns:
    """The columns to cluster: numbers, categories, and those `categories` that the user names."""
    if not counts:
        return columns
    names, reasons, ordered = columns.names, {}, []
    levels: list[tuple[Level, ...]] = []
    for j, name in enumerate(names):
        own = counts.get(j)
        if isinstance(own, Counter) and name not in categories:
            own = _why_no_category(own, columns.shown(j)) or own
        if isinstance(own, str):
            if name in categories:
                raise ValueError(f"column {columns.shown(j)} cannot be a category: {own}")
            reasons[j] = f"{columns.shown(j)} ({own})"
            continue
        if order := getattr(own, "order", ()):
            ordered.append(len(levels))
        known = {spelling(level): level for level in own or ()}
        levels.append(order or tuple(sorted(known.values(), key=_rank)))
    others = ", ".join(reasons.values())
    if not levels:
        raise ValueError(f"no column holds numbers or categories: {others}")
    if reasons:
        warnings.warn(f"columns left out: {others}", stacklevel=6)
    labels = tuple(name for j, name in enumerate(names) if j not in reasons)
    kept = replace(columns, width=len(labels), labels=labels)
    return replace(kept, levels=tuple(levels), ordered=tuple(ordered)) if any(levels) else kept


_TOO_MANY = f"it has more than {MOST_LEVELS:,} different values"


def _rank(level: Level) -> tuple[bool, Any]:
    return isinstance(level, str), level


def _factorised(column: nw.Series[Any]) -> tuple[np.ndarray, list[Level]]:
    """Each cell's place among the distinct values, or -1 if it is missing or blank."""
    import pandas as pd

    codes, found = pd.factorize(column.to_pandas())
    levels = [_plain(value) for value in found]
    is_blank = [isinstance(level, str) and not level.strip() for level in levels]
    return np.where(np.array([*is_blank, True])[codes], -1, codes), levels


def _plain(value: Any) -> Level:
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float) else str(value)


def _count(column: nw.Series[Any]) -> Counter[Level] | str:
    import pandas as pd

    cells = column.to_pandas()
    if column.dtype.is_temporal() or pd.api.types.infer_dtype(cells) in _TIMES:
        return "it holds dates or times"
    is_declared = column.dtype in (nw.Categorical, nw.Enum)
    if not is_declared and not all(
        isinstance(cell, str | Real) for cell in cells.dropna()[:100].tolist()
    ):
        return "it holds neither numbers nor text"
    codes, levels = _factorised(column)
    if len(levels) > MOST_LEVELS:
        return _TOO_MANY
    sizes = np.bincount(codes + 1, minlength=len(levels) + 1)[1:].tolist()
    counts = {level: size for level, size in zip(levels, sizes, strict=True) if size}
    if not is_declared:
        return Counter(counts)
    declared = Declared(counts)
    if getattr(getattr(column.to_native(), "dtype", None), "ordered", False) is True:
        declared.order = tuple(map(_plain, cells.cat.categories))
    return declared


def _why_no_category(counts: Counter[Level], name: str) -> str | None:
    n = counts.total()
    if not isinstance(counts, Declared):
        if all(_DATE.fullmatch(str(level)) for level in counts):
            return "it holds dates or times"
        numeric = sum(size for level, size in counts.items() if _is_number(level))
        if len(counts) > max(_FEWEST_TO_TELL, n**0.5) and numeric > 0.9 * n:
            # Whole numbers as text are codes. Any other is a measurement that must not be lost.
            odd = sorted((str(v) for v in counts if not str(v).isdecimal()), key=_is_number)
            if odd:
                raise ValueError(
                    f"column {name} holds numbers, but also text such as {odd[0]!r}: convert it "
                    "to numbers, drop it, or make it a category with kinds"
                )
    if n >= _FEWEST_TO_TELL and sum(size == 1 for size in counts.values()) > _UNIQUE * n:
        return "its text is free or unique"
    return None


def _is_number(level: Level) -> bool:
    try:
        float(level)
    except ValueError:
        return False
    return True
