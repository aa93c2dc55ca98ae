"""The tree of levels that `EvoClust.cut` gives."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from evoclust._arrays import Floats, Ints
from evoclust._estimator import EvoClust
from evoclust._estimator.runners_up import finest
from evoclust._estimator.settings import is_whole
from evoclust._estimator.summary import descriptions, is_wide, top_columns
from evoclust._estimator.wording import percent
from evoclust._mixture.level import Level
from evoclust.plots._structure import lay_out
from evoclust.plots._style import FAINT, INK, VERBATIM, axes_for, colours, counted, short

# By default there are three leaves to a cluster within these bounds. More are not described.
_FEWEST_LEAVES, _MOST_LEAVES = 8, 50
# The ticks are at least this share of the axis apart.
_TICK_GAP = 0.05


def tree(model: EvoClust, ax: Axes | None = None, *, leaves: int | None = None) -> Axes:
    """Draw the levels of `EvoClust.cut` as a dendrogram, with the clusters in their colours.

    A vertical line crosses the clusters of one level, and the axis gives their number. Long
    branches are clusters that hold over many scales, and thick ones have many rows.

    Parameters
    ----------
    model : EvoClust
        Fitted.
    ax : matplotlib.axes.Axes, optional
        By default those of a new pyplot figure.
    leaves : int, optional
        The finest level to draw, from ``n_clusters_`` to ``finest_level_``. The leaves are the
        clusters of ``model.cut(leaves)``. By default three for each cluster, from 8 to 50.

    Returns
    -------
    matplotlib.axes.Axes
        Those drawn on.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(random_state=42)
    >>> model = ec.EvoClust(random_state=0).fit(X)
    >>> len(ec.plots.tree(model, leaves=6).get_yticks())
    6
    """
    k, linkage = model.n_clusters_, model.linkage_
    most = len(linkage) + 1
    if leaves is None:
        leaves = min(max(k, min(max(3 * k, _FEWEST_LEAVES), _MOST_LEAVES)), most)
    if not is_whole(leaves, k) or leaves > most:
        raise ValueError(f"leaves must be a whole number from {k} to {most}, not {leaves!r}")
    level = model.cut(leaves)
    parents, shares, own = _nodes(model, level)
    # The height of the join that leaves 1, 2, 3... clusters. A leaf ends where it would divide.
    joins = np.r_[linkage[::-1, 2], 0.0]
    x = np.r_[np.full(leaves, joins[leaves - 1]), joins[: leaves - 1][::-1]]
    y = lay_out(parents)[0]
    reach = x[-1] - x[0] or 1.0
    left = x[-1] + 0.08 * reach
    ax = axes_for(ax, (9, min(1.6 + 0.19 * leaves, 12)))
    paints = np.vstack([colours(k), np.full(3, 0.6)])[own]
    branches = [
        [(x[i], y[i]), (x[up], y[i]), (x[up], y[up])] if up >= 0 else [(x[i], y[i]), (left, y[i])]
        for i, up in enumerate(parents)
    ]
    lines = LineCollection(branches, colors=paints, linewidths=0.8 + 4 * np.sqrt(shares))
    lines.set(joinstyle="round", capstyle="round", label="_branches")
    ax.add_collection(lines)
    places = (np.r_[left, joins[: leaves - 1]] + joins[:leaves]) / 2
    ax.axvline(places[k - 1], color=FAINT, linestyle="--", linewidth=1, zorder=0, label="_answer")
    tops = np.flatnonzero((own >= 0) & ((parents < 0) | (own[parents] < 0)))
    for i in tops if k <= _MOST_LEAVES else ():
        badge = {"boxstyle": "circle,pad=0.15", "fc": "white", "ec": paints[i]}
        ax.text(
            places[k - 1],
            y[i],
            str(own[i]),
            ha="center",
            va="center",
            size=7,
            color=INK,
            bbox=badge,
        )
    ticks = _apart(places, k - 1, _TICK_GAP * reach)
    ax.set_xticks(places[ticks], [str(at + 1) for at in ticks])
    ax.set(xlim=(left, x[0] - 0.005 * reach), ylim=(leaves - 0.4, -0.6), yticks=[])
    if leaves <= _MOST_LEAVES:
        words = _words(level, own[:leaves])
        titles = [f"{i}: {percent(share)}  {words[i]}" for i, share in enumerate(shares[:leaves])]
        ax.set_yticks(y[:leaves], titles, size="small", **VERBATIM)
    ax.tick_params(axis="y", length=0, labelleft=False, labelright=True)
    ax.spines["left"].set_visible(False)
    ax.set_xlabel("clusters")
    ax.set_title(f"Levels, with the answer at {counted(k, 'cluster')}", loc="left")
    return ax


def _nodes(model: EvoClust, level: EvoClust) -> tuple[np.ndarray, ...]:
    """The level's clusters and then their joins: each one's parent, share and cluster of `model`.

    The last is -1 above the model's own level.
    """
    linkage, n = model.linkage_, level.n_clusters_
    most = len(linkage) + 1
    names, answers = _groups(level).tolist(), _groups(model)
    parents, own = np.full(2 * n - 1, -1), np.full(2 * n - 1, -1)
    weights = level._state.statistics.weights
    shares = np.r_[weights / weights.sum(), np.zeros(n - 1)]
    own[names] = answers
    for step, pair in enumerate(linkage[:, :2].astype(np.int64)):
        first, second = (names[each] for each in pair)
        names.append(node := first if step < most - n else step - most + 2 * n)
        if node != first:
            parents[[first, second]], shares[node] = node, shares[first] + shares[second]
            own[node] = own[first] if own[first] == own[second] else -1
    return parents, shares, own


def _groups(level: EvoClust) -> Ints:
    """For each cluster of the finest level, the cluster that it is in at this one."""
    own, bottom = level.solution_, finest(level._state, level.n_jobs).solution
    assert isinstance(bottom, Level)
    groups = own.groups if isinstance(own, Level) else bottom.leaves.clusters
    return groups[np.argsort(bottom.groups)]


def _words(level: EvoClust, answers: Ints) -> list[str]:
    """What tells each leaf from the others of its cluster."""
    state = level._state
    found = (
        [own[:3] for own in top_columns(state)]
        if is_wide(state)
        else descriptions(state, 2, answers)
    )
    return [short(", ".join(own), 54) for own in found]


def _apart(places: Floats, first: int, gap: float) -> list[int]:
    """Those of the places that have room for a tick, starting with the `first`."""
    kept = [first]
    for at, place in enumerate(places):
        kept += [at] * bool(np.abs(places[kept] - place).min() >= gap)
    return sorted(kept)
