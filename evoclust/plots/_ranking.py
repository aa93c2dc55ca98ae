"""The plot of a comparison."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from evoclust._estimator.settings import is_whole
from evoclust.plots._style import ACCENT, FAINT, VERBATIM, axes_for, short

if TYPE_CHECKING:
    from evoclust._comparison.result import Comparison

_AXES = ("strategy", "distance", "normaliser", "k")


def comparison(
    result: "Comparison", ax: Axes | None = None, *, score: str | None = None, top: int = 40
) -> Axes:
    """Each cell's mean score with its 95% limits, the best at the top.

    Parameters
    ----------
    score : str, optional
        One of ``result.scores``, or "seconds". By default the one that ranks the cells.
    top : int, default 40
        The most cells to draw.
    """
    if not is_whole(top, 1):
        raise ValueError(f"top must be a whole number of at least 1, not {top!r}")
    score = result.rank_by if score is None else score
    whole = result.summary(score)
    table = whole.head(top)
    varying = [axis for axis in _AXES if whole[axis].nunique(dropna=False) > 1] or ["strategy"]
    names = [
        ", ".join(
            f"k = {value}" if axis == "k" else short(value, 40)
            for axis, value in cell.dropna().items()
        )
        for _, cell in table[varying].astype(object).iterrows()
    ]
    mean, low, high = (
        table.get(score + end, table[score]).to_numpy(np.float64, na_value=np.nan)
        for end in ("", "_low", "_high")
    )
    ax = axes_for(ax, (7, 1.5 + 0.26 * len(table)))
    places = np.arange(len(table))
    bars = np.nan_to_num([mean - low, high - mean], posinf=0).clip(min=0)
    ax.errorbar(mean, places, xerr=bars, fmt="o", color=ACCENT, capsize=3)
    for place in np.flatnonzero(np.isnan(mean)).tolist():
        word = "no score" if table["runs"].iloc[place] else "failed"
        ax.text(0.01, place, word, transform=ax.get_yaxis_transform(), va="center", color=FAINT)
    ax.set_yticks(places, names, **VERBATIM)
    ax.set_ylim(len(table) - 0.4, -0.6)
    ax.grid(axis="y", color="#eeeeee")
    ax.set_axisbelow(True)
    measure = "median" if score == "seconds" else "mean and 95% limits"
    ax.set_xlabel(f"{short(score)} ({measure})", **VERBATIM)
    part = f"The best {len(table)} of {len(whole)} cells"
    ax.set_title(part if len(table) < len(whole) else "Comparison", loc="left")
    return ax
