"""What the report says of each segment and each column, ready for its template."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np

from evoclust._arrays import Floats
from evoclust._estimator import EvoClust, advice
from evoclust._estimator.described import Described, Variable, beside, describe
from evoclust._estimator.profile import OF_NUMBERS, Figures, figures, p_value
from evoclust._estimator.rules import rules
from evoclust._estimator.summary import descriptions, is_wide
from evoclust._estimator.wording import commonest, percent, rounded, telling_levels
from evoclust.plots._style import short
from evoclust.tables._columns import kind_of_numbers

#: The profile has at most this many columns, and levels of each, so that the page can be read.
MOST_COLUMNS, MOST_LEVELS = 40, 8
#: Rules and profiles are given for this many of the largest segments.
MOST_SEGMENTS = 40
# A cell is marked if a share is this far from that of all rows, or a median this many deviations.
_SHARE_APART, _MEDIAN_APART = 0.15, 0.4
# A level is left out of a longer list if it is under this share of every segment.
_RARE = 0.05
_MOST_STEPS = 10
# An outcome's differences are told as a finding if their p-value is under this.
_CHANCE = 0.01


class Cell(NamedTuple):
    """A figure with its bar, which runs from `start` to `end` of a track from 0 to 100.

    `mark` is a median's place, and `side` is "above" or "below" if it is far from all rows'.
    """

    words: str
    start: float = 0.0
    end: float = 0.0
    mark: float | None = None
    side: str = ""
    aside: str = ""


class Line(NamedTuple):
    """A row of a chart, with a cell for each segment and a last one for all rows."""

    name: str
    level: str
    cells: list[Cell]
    #: Whether the cells' asides must be shown however little room there is.
    names_levels: bool = False
    #: If so, `level` is the name of a statistic.
    is_number: bool = False


def tables(
    model: EvoClust, X: Any, outcomes: Any, weights: Any
) -> tuple[Described | None, list[Figures]]:
    """The clustered columns, unless they are too many to read, and the outcomes' figures."""
    state, predict = model._state, model.predict
    if nw.dependencies.is_into_series(outcomes):
        outcomes = nw.from_native(outcomes, series_only=True).to_frame().to_native()
    if nw.dependencies.is_into_dataframe(outcomes):
        labels = np.asarray(predict(X))
        others = beside(outcomes, labels, model.n_clusters_, weights)
        table = (
            None if is_wide(state) else describe(state, X, lambda _: labels, model.n_jobs, weights)
        )
        return table, figures(others, others.others)
    may_have_others = nw.dependencies.is_into_dataframe(X) or isinstance(X, str | os.PathLike)
    if state.encoding.columns.is_pairwise:
        if outcomes is not None and len(outcomes):
            raise ValueError("under distance='precomputed', outcomes must be a frame")
        return None, []
    if is_wide(state) and not (may_have_others if outcomes is None else len(outcomes)):
        return None, []
    table = describe(state, X, predict, model.n_jobs, weights)
    chosen = list(filter(_is_measured, table.others))[:MOST_COLUMNS]
    found = figures(table, chosen if outcomes is None else table.named(outcomes))
    return None if is_wide(state) else table, found


def _is_measured(variable: Variable) -> bool:
    """Whether it is no identifier, row number or date."""
    is_known = not np.isnan(variable.cells).all()
    return is_known and bool(
        variable.levels or not kind_of_numbers(variable.name, False, [], variable.cells)
    )


def segments(
    model: EvoClust, table: Described | None, captions: Mapping[int, Any] | Sequence[Any] | None
) -> list[dict[str, Any]]:
    """The summary's facts, with a description, and a rule or typical rows."""
    found: list[Any] = model.summary().iloc[:, :8].to_dict("records")
    if table is not None and model.n_clusters_ > 1:
        largest = replace(table, others=[], k=min(table.k, MOST_SEGMENTS))
        for own, rule in zip(found, rules(largest).to_dict("records"), strict=False):
            own |= rule
    texts = (
        captions
        if isinstance(captions, Mapping)
        else dict(enumerate(captions if captions is not None else ()))
    )
    for own, phrases in zip(found, descriptions(model._state, 4), strict=True):
        own["phrases"], own["verdict"] = phrases, verdict(own["stability"])
        own["typical"] = [
            (row, short(texts.get(row, ""), 160)) for row in own.get("typical_rows", ())
        ]
    return found


def verdict(stability: float) -> str:
    if np.isnan(stability):
        return "not known"
    return "firm" if stability >= advice.SURE else "fair" if stability >= advice.UNSURE else "weak"


def most_telling(model: EvoClust, table: Described) -> list[Figures]:
    """The clustered columns, those that differ most between the segments first."""
    ranked = np.argsort(-model.feature_importances_, kind="stable")[:MOST_COLUMNS]
    return figures(table, [table.clustered[j] for j in ranked])


def chart(columns: list[Figures], is_outcome: bool = False) -> list[list[Line]]:
    """For each column a line, or one for each level that is worth it."""
    groups, seen = [], set()
    for column in columns:
        name, levels = column.variable.name, column.variable.levels
        values = column.values[:, [*range(column.values.shape[1] - 1)[:MOST_SEGMENTS], -1]]
        lines = [] if levels else _of_numbers(column, values, is_outcome)
        shown = telling_levels(column, MOST_LEVELS) if levels else []
        if len(levels) > MOST_LEVELS:
            tops = commonest(column)
            cells = [
                Cell(percent(s), 0.0, np.nan_to_num(100 * s), None, "", short(w, 30))
                for w, s in tops
            ]
            lines.append(Line(name, "commonest", [*cells[:-1][:MOST_SEGMENTS], cells[-1]], True))
            shown = [] if is_outcome and len(tops) > MOST_LEVELS else shown
        for at in shown:
            # Such as "No internet service", which many columns may say of the same rows.
            if len(shown) > 2 and (levels[at], values[at].tobytes()) in seen:
                continue
            if len(shown) > 3 and not is_outcome and np.nanmax(values[at]) < _RARE:
                continue
            seen.add((levels[at], values[at].tobytes()))
            # An outcome may be rare, and then twice its rate matters.
            least = min(_SHARE_APART / 2, values[at, -1] / 4) if is_outcome else _SHARE_APART
            cells = [_share(each, values[at, -1], least, len(shown) == 1) for each in values[at]]
            lines.append(Line(name, "yes" if levels == ("0", "1") else levels[at], cells))
        groups += [lines] * bool(lines)
    return groups


def _of_numbers(column: Figures, values: Floats, is_outcome: bool) -> list[Line]:
    q1, median, q3, mean = values
    if np.isnan(median).all():
        return []
    deviation, low, high = _deviation(column), np.nanmin(q1), np.nanmax(q3)
    spread = float(q3[-1] - q1[-1]) / 1.35 or deviation
    typical = float(np.nanmedian(q3 - q1)) / 1.35 or spread
    ends = [[_trimmed(words) for words in rounded(each, typical)] for each in (q1, q3)]
    asides = [f"({start} to {end})" * (start != end) for start, end in zip(*ends, strict=True)]
    means, middle, statistic = rounded(mean, deviation), median, "median"
    if _is_coarse(column):
        words, middle, statistic, spread = means, mean, "mean", deviation
        reach = column.variable.cells if _is_scale(column) else mean
        low, high = min(low, np.nanmin(reach)), max(high, np.nanmax(reach))
    else:
        words = list(map(_trimmed, rounded(median, typical)))
        asides = [f"(mean {each})" for each in means] if is_outcome else asides
    places = np.array([q1, q3, middle]).T
    places = 100 * ((places - low) / (high - low)) if high > low else places * 0 + 50
    cells = []
    for i, (start, end, mark) in enumerate(places):
        side = _side(middle[i] - middle[-1], _MEDIAN_APART * spread)
        cells.append(
            Cell("-") if np.isnan(mark) else Cell(words[i], start, end, mark, side, asides[i])
        )
    return [Line(column.variable.name, statistic, cells, is_number=True)]


def _is_coarse(column: Figures) -> bool:
    """Whether medians would hide the differences, as on a scale of five steps or among zeros."""
    return _is_scale(column) or bool(np.nanmax(column.values[1]) == np.nanmin(column.values[1]))


def _is_scale(column: Figures) -> bool:
    cells = column.variable.cells
    return not np.nansum(cells % 1) and bool(np.nanmax(cells) - np.nanmin(cells) <= _MOST_STEPS)


def _deviation(column: Figures) -> float:
    unit = np.nanmax(np.abs(column.variable.cells)) or 1.0  # squares may overflow
    return float(np.nanstd(column.variable.cells / unit) * unit)


def _trimmed(words: str) -> str:
    return re.sub(r"\.0+$", "", words)


def _share(share: float, overall: float, least: float, is_alone: bool) -> Cell:
    """Among several levels, one that is marked above says enough of those below."""
    if np.isnan(share):
        return Cell("-")
    side = _side(share - overall, least) if is_alone or share > overall else ""
    return Cell(percent(share), 0.0, 100 * share, None, side)


def _side(gap: float, least: float) -> str:
    return "above" if gap > least else "below" if gap < -least else ""


def in_brief(column: Figures) -> list[str]:
    """An outcome in a few words for each segment."""
    name, levels, values = column.variable.name, column.variable.levels, column.values
    if len(levels) > 2:
        return [f"{name} = {level}: {percent(share)}" for level, share in commonest(column)]
    if levels:
        (at,) = telling_levels(column, 1) or [0]
        level = "yes" if levels == ("0", "1") else levels[at]
        return [f"{name} = {level}: {percent(share)}" for share in values[at]]
    statistic, _, words = _middles(column)
    return [f"{statistic} {name}: {each}" for each in words]


def _middles(column: Figures) -> tuple[str, Floats, list[str]]:
    """The statistic that suits a column of numbers, and its values, also in words."""
    if np.isnan(column.values[1, -1]):
        return "median", column.values[1], rounded(column.values[1], 0.0)
    (line,) = _of_numbers(column, column.values, True)
    return line.level, column.values[OF_NUMBERS.index(line.level)], [c.words for c in line.cells]


def finding(column: Figures) -> str:
    """The segments at the two ends of an outcome, in a sentence."""
    name, levels, values = column.variable.name, column.variable.levels, column.values
    if values.shape[1] < 3 or np.isnan(values[:, :-1]).all() or len(levels) > MOST_LEVELS:
        return ""
    if p_value(column) >= _CHANCE:
        return f"{name} differs between the segments no more than chance would explain."
    if levels:
        shown = telling_levels(column, MOST_LEVELS)
        at = max(shown, key=lambda at: np.nanmax(values[at]) - np.nanmin(values[at]))
        subject, own, words = (
            f"{name} is {levels[at]} for",
            values[at],
            list(map(percent, values[at])),
        )
    else:
        statistic, own, words = _middles(column)
        subject = f"The {statistic} of {name} is"
    top, bottom, of = np.nanargmax(own[:-1]), np.nanargmin(own[:-1]), "of" if levels else "in"
    if words[top] == words[bottom]:
        return f"{subject} {words[top]} {of} every segment."
    return (
        f"{subject} {words[top]} {of} segment {top}, against {words[bottom]} {of} segment {bottom} "
        f"and {words[-1]} {of} all rows."
    )
