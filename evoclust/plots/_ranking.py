"""Plots that rank: the cells of a comparison, methods across data sets, and a Pareto front."""

from __future__ import annotations  # so that `inspect.signature` needs no late import

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from evoclust._estimator import EvoClust
from evoclust._estimator.settings import is_whole
from evoclust.evolution._objectives import name_of
from evoclust.plots._style import ACCENT, FAINT, INK, VERBATIM, axes_for, short

if TYPE_CHECKING:
    from evoclust._comparison.across import Study
    from evoclust._comparison.result import Comparison

_AXES = ("strategy", "distance", "normaliser", "k")


def comparison(
    result: Comparison, ax: Axes | None = None, *, score: str | None = None, top: int = 40
) -> Axes:
    """Draw each cell's mean score with its 95% limits, the best at the top.

    Parameters
    ----------
    result : Comparison
        From `compare` on one data set.
    ax : matplotlib.axes.Axes, optional
        By default those of a new pyplot figure.
    score : str, optional
        One of the result's ``scores``, or "seconds". By default the one that ranks.
    top : int, default=40
        The most cells to draw.

    Returns
    -------
    matplotlib.axes.Axes
        Those drawn on.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, y = make_blobs(random_state=42)
    >>> result = ec.compare(X, y, strategies="kmeans", n_clusters=[2, 3], runs=2, n_jobs=1)
    >>> [label.get_text() for label in ec.plots.comparison(result).get_yticklabels()]
    ['k = 3', 'k = 2']
    """
    if hasattr(result, "friedman"):
        raise ValueError("of several data sets, draw result[name] or use critical_difference")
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


def critical_difference(study: Study, ax: Axes | None = None, *, score: str | None = None) -> Axes:
    """Draw Demšar's diagram: average ranks, with bars joining methods that cannot be told apart.

    All are joined if Friedman's p is not below 0.05.

    Parameters
    ----------
    study : Study
        From `compare` on several data sets.
    ax : matplotlib.axes.Axes, optional
        By default those of a new pyplot figure.
    score : str, optional
        One of the result's ``scores``, or "seconds". By default the one that ranks.

    Returns
    -------
    matplotlib.axes.Axes
        Those drawn on.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> sets = {"a": make_blobs(random_state=42), "b": make_blobs(60, random_state=42)}
    >>> study = ec.compare(sets, strategies="kmeans", n_clusters=[2, 3], runs=1, n_jobs=1)
    >>> ec.plots.critical_difference(study).get_title()
    'Average rank by ari on 2 data sets'
    """
    if not hasattr(study, "friedman"):
        raise ValueError("ranks need several data sets: pass compare a dict of them")
    ranks, test = study.ranks(score), study.friedman(score)
    values, k, gap = ranks.to_numpy(), len(ranks), test.critical_difference
    # Pairs are told apart only once the test has found that some differ.
    reach = np.searchsorted(values, values + (gap if test.p_value < 0.05 else k), "right") - 1
    bars = [(i, j) for i, j in enumerate(reach) if j > i and (i == 0 or j > reach[i - 1])]
    half, first = (k + 1) // 2, 1 + 0.45 * len(bars)
    ax = axes_for(ax, (8, 1.7 + 0.28 * (first + half)))
    for level, (i, j) in enumerate(bars):
        ax.plot(values[[i, j]], [0.55 + 0.45 * level] * 2, color=ACCENT, lw=4, zorder=3)
    for at, (name, rank) in enumerate(ranks.items()):
        is_left = at < half
        depth, edge = first + (at if is_left else k - 1 - at), 1 if is_left else k
        ax.plot([rank, rank, edge], [0, depth, depth], color=INK, lw=0.8)
        ax.annotate(
            f"{short(name, 32)} ({rank:.2f})",
            (edge, depth),
            (-4 if is_left else 4, 0),
            textcoords="offset points",
            ha="right" if is_left else "left",
            va="center",
            **VERBATIM,
        )
    ax.set(xlim=(1 - 0.02 * k, 1.02 * k), ylim=(first + half - 0.5, 0), yticks=[])
    ax.set_xticks(range(1, k + 1, 1 + k // 20))
    ax.xaxis.tick_top()
    ax.spines[["left", "bottom"]].set_visible(False)
    ax.spines["top"].set(visible=True, bounds=(1, k))
    title = f"Average rank by {short(score or study.rank_by)} on {test.n_datasets} data sets"
    ax.set_title(title, **VERBATIM)
    ax.set_xlabel(f"Friedman p = {test.p_value:.2g}; critical difference {gap:.2f}", color=FAINT)
    return ax


def pareto_front(
    model: EvoClust, ax: Axes | None = None, *, pair: tuple[int, int] = (0, 1)
) -> Axes:
    """Draw the front of several objectives, with its knee and each member's number of clusters.

    Parameters
    ----------
    model : EvoClust
        Fitted with a `MessyGA` whose ``objective`` is a list.
    ax : matplotlib.axes.Axes, optional
        By default those of a new pyplot figure.
    pair : two ints, default=(0, 1)
        The places in that list of the objectives to draw.

    Returns
    -------
    matplotlib.axes.Axes
        Those drawn on.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(random_state=42)
    >>> strategy = ec.MessyGA(objective=["description_length", "sse"], generations=0)
    >>> model = ec.EvoClust(strategy=strategy, max_clusters=4, random_state=0).fit(X)
    >>> ec.plots.pareto_front(model).get_ylabel()
    'sse (lower is better)'
    """
    if len(getattr(model, "objectives_", ())) < 2:
        raise ValueError("there is no front: fit with MessyGA(objective=[first, second])")
    if len(pair) != 2 or not all(is_whole(at, 0) and at < len(model.objectives_) for at in pair):
        raise ValueError(f"pair must be two of 0 to {len(model.objectives_) - 1}, not {pair!r}")
    front, ax = model.pareto_front_, axes_for(ax)
    points = np.array([each.objectives_[list(pair)] for each in front])
    line = "-" if len(model.objectives_) == 2 else ""
    ax.plot(*points.T, ls=line, marker="o", ms=5, color=FAINT, mfc=ACCENT, mec=ACCENT)
    ax.plot(*(chosen := model.objectives_[list(pair)]), "o", ms=13, mfc="none", mec=INK)
    style: dict[str, Any] = {"textcoords": "offset points", "size": "small"}
    ax.annotate(f"knee: {model.n_clusters_} clusters", (chosen[0], chosen[1]), (9, 7), **style)
    # A number is written only where it is clear of those already there.
    spans, written = np.ptp(points, axis=0) + 1e-300, [chosen]
    for each, point in zip(front, points, strict=True):
        if (np.abs(point - written) / spans).max(axis=1).min() > 0.06:
            ax.annotate(str(each.n_clusters_), point, (5, 4), color=FAINT, **style)
            written.append(point)
    objectives = model.strategy_.get_params()["objective"]
    for axis, at in zip((ax.xaxis, ax.yaxis), pair, strict=True):
        axis.set_label_text(f"{short(name_of(objectives[at], at))} (lower is better)", **VERBATIM)
    ax.margins(0.08)
    ax.set_title("Pareto front, with the numbers of clusters", loc="left")
    return ax
