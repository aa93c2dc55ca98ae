"""Figures as the command line and the report print them."""

import numpy as np

from evoclust._arrays import Floats
from evoclust._estimator.contrasts import NO, YES
from evoclust._estimator.kinds import KINDS
from evoclust._estimator.profile import Figures
from evoclust._estimator.state import FittedState
from evoclust._estimator.summary import WIDE, by_column
from evoclust.tables._cells import listing


def rounded(values: Floats, spread: float) -> list[str]:
    """To the second digit of the spread; whole numbers as they are."""
    known = values[~np.isnan(values)]
    form = "z.6g"
    if not (known % 1).any() and np.abs(known).max(initial=0) < 1e15:
        form = "z.0f"
    elif 1e-6 < spread < 1e12 and np.abs(known).max() < 1e15:
        form = f"z.{max(0, 1 - int(np.floor(np.log10(spread))))}f"
    if form.endswith("f") and not ((known >= 1800) & (known <= 2100)).all():  # not in a year
        form = form.replace(".", ",.")
    return ["-" if np.isnan(value) else format(value, form) for value in values]


def percent(share: float) -> str:
    """Never 0% or 100% unless that is exact."""
    if np.isnan(share):
        return "-"
    return (
        "<1%" if 1e-9 < share <= 0.005 else ">99%" if 0.995 <= share < 1 - 1e-9 else f"{share:.0%}"
    )


def centres(state: FittedState, most: int) -> list[tuple[str, list[str]]]:
    """The name of each of the first columns, and its centre in each cluster."""
    kinds, found, lines = state.encoding.kinds, by_column(state), []
    for j, name in enumerate(state.encoding.columns.names[:most]):
        centre, spread = found["centre"][j], found["spread"][j]
        if j in kinds.slots:
            cells = [
                f"{level} ({percent(1 - rest)})" for level, rest in zip(centre, spread, strict=True)
            ]
        elif j in kinds.pairs:
            low, high = kinds.pairs[j]
            name, cells = f"{name} = {high:g}", list(map(percent, (centre - low) / (high - low)))
        elif centre.dtype == object:
            cells = list(map(str, centre))
        else:
            cells = rounded(centre, float(np.median(spread)))
        lines.append((name, cells))
    return lines


def by_kind(state: FittedState) -> list[str]:
    """A line for each kind with its columns, or if they are very many, one that counts them."""
    columns = state.encoding.columns
    if columns.is_pairwise:
        return [f"Columns: the distances to {columns.width:,} rows"]
    kinds = dict(zip(columns.names, state.encoding.kinds.names, strict=True))
    names = {kind: [name for name in kinds if kinds[name] == kind] for kind in KINDS}
    if len(kinds) > WIDE:
        sizes = ", ".join(f"{len(own):,} {kind}" for kind, own in names.items() if own)
        return [f"Columns: {sizes}, from {next(iter(kinds))} to {list(kinds)[-1]}"]
    return [f"Columns ({kind}): {listing(own, 30)}" for kind, own in names.items() if own]


def commonest(figures: Figures) -> list[tuple[str, float]]:
    """The level that most rows have, with its share, in each cluster and then in all rows."""
    shares = np.nan_to_num(figures.values, nan=-1)
    pairs = zip(shares.argmax(axis=0), shares.max(axis=0), strict=True)
    return [(figures.variable.levels[at], top) if top > 0 else ("", np.nan) for at, top in pairs]


def telling_levels(figures: Figures, most: int) -> list[int]:
    """The levels worth a line: of two, the yes or else the rarer; of many, the commonest."""
    levels, overall = figures.variable.levels, np.nan_to_num(figures.values[:, -1])
    if len(levels) == 2:
        words = [level.casefold() for level in levels]
        is_yes = [
            word in {*YES, "1"} and other in {*NO, "0"} for word, other in (words, words[::-1])
        ]
        return [is_yes.index(True) if any(is_yes) else int(overall.argmin())]
    peaks = np.nan_to_num(figures.values).max(axis=1)
    return sorted(at for at in np.argsort(-peaks, kind="stable")[:most].tolist() if overall[at])
