"""Plots of the rows themselves."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from evoclust._arrays import Floats
from evoclust._estimator import EvoClust
from evoclust._estimator.summary import is_wide
from evoclust.plots import _embedding as embedding
from evoclust.plots._outlines import cost_contour, projected_contour
from evoclust.plots._structure import extra
from evoclust.plots._style import FAINT, INK, VERBATIM, axes_for, colours, counted, short
from evoclust.plots._view import Rows, Scale, Seam, View, choose_view, extent, pick_rows

# More numbers or outlines than these would hide the rows.
_MOST_NUMBERS = 40
_MOST_OUTLINES, _MOST_PROJECTED = 150, 8
_MOST_TICKS = 30


def clusters(
    model: EvoClust,
    X: Any,
    ax: Axes | None = None,
    *,
    columns: Sequence[str | int] | None = None,
    contour: float | Literal["auto"] | None = "auto",
    embed: bool | None = None,
    max_points: int = 5000,
) -> Axes:
    """Draw the rows coloured by cluster, with the contour of each mixture component.

    Outliers are grey crosses. One so far off that it would shrink the rest to a dot is left out,
    and counted in the corner. A row that lacks a column shown is not drawn.

    Parameters
    ----------
    model : EvoClust
        Fitted.
    X : table
        Anything that `EvoClust.predict` takes.
    ax : matplotlib.axes.Axes, optional
        By default those of a new pyplot figure.
    columns : one or two names or positions, optional
        The columns to draw; one gives a histogram. By default more than two columns are
        projected on the plane that best separates the clusters.
    contour : float, None or "auto", default="auto"
        The share of each component that its contour encloses. The nodes of a map or a graph, and
        more than 150 components, are drawn as dots instead. "auto" is 0.9, or None where contours
        would only hide the rows: with levels, with over 100 columns, and for over 8 components in
        over two columns.
    embed : bool, optional
        Draw a t-SNE of up to 2,000 rows in place of the projection. By default that is done if
        there are ten or more columns, mostly numbers, and the clusters overlap in the plane.
    max_points : int, default=5000
        A longer table is thinned to about this many rows, of which a small cluster keeps up to 30.

    Returns
    -------
    matplotlib.axes.Axes
        Those drawn on.

    Notes
    -----
    The projection is chosen with the labels, so it flatters them, most of all with few rows and
    many columns; yet clusters that overlap in it may be apart in other directions. Each axis names
    up to two columns that rise or fall along it, and a missing cell is drawn at the value that its
    cluster expects. A t-SNE is not told the labels, and its gaps and sizes mean nothing.

    A category's levels stand side by side, with the rows jittered. A positive "amount" has a log
    axis. Under "haversine", longitude runs across and is cut where there are no rows.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(random_state=42)
    >>> model = ec.EvoClust(random_state=0).fit(X)
    >>> ec.plots.clusters(model, X, contour=0.5).get_xlabel()
    'x0'
    """
    if not (contour in (None, "auto") or (isinstance(contour, Real) and 0 < contour < 1)):
        raise ValueError(f"contour must be None or a share between 0 and 1, not {contour!r}")
    if embed and (columns is not None or contour not in (None, "auto")):
        raise ValueError("an embedding has neither columns nor contours: leave those out")
    rows = pick_rows(model, X, max_points)
    view, solution = choose_view(model, rows, columns), model.solution_
    is_free = embed is None and columns is None and contour in (None, "auto")
    if embed or (is_free and embedding.is_needed(model, rows, view)):
        (rows, view), contour = embedding.embedded(model, rows), None
    ax = axes_for(ax)
    if len(view.names) == 1:
        _histogram(ax, model, rows, view)
        return ax
    points = _scatter(ax, model, rows, view)
    has_nodes = solution.rule == "nearest" and len(solution.neurons) > solution.n_clusters
    if contour == "auto":
        is_crowded = model.n_features_in_ > 2 and len(solution.neurons) > _MOST_PROJECTED
        has_no_shape = model._state.encoding.kinds.is_discrete.any() or is_wide(model._state)
        has_no_shape |= any(isinstance(scale, Seam) for scale in view.scales)
        contour = None if has_no_shape or (is_crowded and not has_nodes) else 0.9
    if contour is not None and (has_nodes or len(solution.neurons) > _MOST_OUTLINES):
        _nodes(ax, model, view.place(solution.centres))
    elif contour is not None:
        _outlines(ax, model, rows, view, contour)
    _number(ax, model, rows, points)
    return ax


def graph(
    model: EvoClust,
    X: Any,
    ax: Axes | None = None,
    *,
    columns: Sequence[str | int] | None = None,
    max_points: int = 5000,
) -> Axes:
    """Draw the nodes and edges of a growing neural gas, over the rows.

    Parameters
    ----------
    model : EvoClust
        Fitted with "growing_neural_gas".
    X, ax, columns, max_points
        As for `clusters`.

    Returns
    -------
    matplotlib.axes.Axes
        Those drawn on.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(random_state=42)
    >>> model = ec.EvoClust(strategy="growing_neural_gas:max_nodes=9", random_state=0).fit(X)
    >>> ec.plots.graph(model, X).get_title("left")
    '... nodes, ... edges'
    """
    edges = extra(model, "edges", "graph", "growing_neural_gas").astype(np.int64).reshape(-1, 2)
    rows = pick_rows(model, X, max_points)
    view = choose_view(model, rows, columns)
    ax = axes_for(ax)
    nodes = view.place(model.solution_.centres)
    if len(view.names) == 1:
        _histogram(ax, model, rows, view)
        nodes = np.column_stack([nodes, np.full(len(nodes), ax.get_ylim()[1] / 20)])
    else:
        _scatter(ax, model, rows, view, alpha=0.3)
    ax.add_collection(LineCollection(list(nodes[edges]), colors=INK, linewidths=1, label="_edges"))
    _nodes(ax, model, nodes)
    ax.set_title(f"{counted(len(nodes), 'node')}, {counted(len(edges), 'edge')}", loc="left")
    return ax


def _scatter(ax: Axes, model: EvoClust, rows: Rows, view: View, alpha: float = 0.65) -> Floats:
    points = view.points(rows)
    if view.columns is None and model._state.encoding.kinds.is_discrete.all():
        # Equal rows would be one dot.
        points = points + np.random.default_rng(0).normal(0, points.std(axis=0) / 30, points.shape)
    is_drawn = np.asarray(~np.isnan(points).any(axis=1))
    members, strays = is_drawn & ~rows.outliers, is_drawn & rows.outliers
    size = float(np.clip(600 / np.sqrt(len(points)), 6, 30))
    paints = colours(model.n_clusters_)[rows.labels[members]]
    dots: dict[str, Any] = {"linewidths": 0, "alpha": alpha, "rasterized": len(points) > 1000}
    ax.scatter(points[members, 0], points[members, 1], size, paints, label="_rows", **dots)
    in_sight = _in_sight(points, rows)
    if (crosses := points[strays & in_sight]).size:
        x, y = crosses.T
        ax.scatter(x, y, size, FAINT, marker="x", linewidths=0.7, label="outliers")
    ax.set_ylabel(view.names[1], **VERBATIM)
    for j, cells, rescale in zip(
        view.columns or (), points.T, (ax.set_xscale, ax.set_yscale), strict=False
    ):
        if model._state.encoding.kinds.names[j] == "amount" and (cells[is_drawn] > 0).all():
            rescale("log")  # or the tail would squash the rest
    _caption(ax, model, rows, view, is_drawn, in_sight)
    return points


def _histogram(ax: Axes, model: EvoClust, rows: Rows, view: View) -> None:
    points = view.points(rows)
    is_drawn, in_sight = ~np.isnan(points[:, 0]), _in_sight(points, rows)
    values, labels = points[is_drawn & in_sight, 0], rows.labels[is_drawn & in_sight]
    groups = [values[labels == cluster] for cluster in range(model.n_clusters_)]
    names = [f"cluster {cluster}" for cluster in range(len(groups))]
    scale = view.scales[0] if isinstance(view.scales[0], Scale) else None
    bins: Any = _bins(values) if scale is None else np.arange(len(scale.values) + 1) - 0.5
    paints, width = list(colours(len(groups))), None if scale is None else 0.8
    ax.hist(groups, bins, rwidth=width, stacked=True, color=paints, label=names)
    if len(groups) <= 12:
        ax.legend(frameon=False, fontsize="small")
    ax.set_ylabel("rows")
    _caption(ax, model, rows, view, is_drawn, in_sight)


def _bins(values: Floats) -> Any:
    """A count of bins; for rounded values, edges that give every bin equally many steps."""
    count, distinct = int(np.clip(2 * np.sqrt(len(values)), 10, 80)), np.unique(values)
    if not 1 < len(distinct) < len(values) / 2:
        return count
    step = np.median(np.diff(distinct))
    width = step * np.ceil(np.ptp(distinct) / count / step)
    return distinct[0] - step / 2 + width * np.arange((np.ptp(distinct) + step / 2) // width + 2)


def _in_sight(points: Floats, rows: Rows) -> np.ndarray:
    """All rows but the outliers that lie so far off that the rest would shrink to a dot."""
    members = points[~rows.outliers & ~np.isnan(points).any(axis=1)]
    if not len(members):
        return np.ones(len(points), dtype=bool)
    low, high = members.min(axis=0), members.max(axis=0)
    return ~((points < 2 * low - high) | (points > 2 * high - low)).any(axis=1)


def _caption(
    ax: Axes, model: EvoClust, rows: Rows, view: View, is_drawn: np.ndarray, in_sight: np.ndarray
) -> None:
    shown = np.count_nonzero(is_drawn & in_sight)
    notes = [f"{shown:,} of " * bool(shown < rows.n_total) + counted(rows.n_total, "row")]
    if far := int((is_drawn & ~in_sight).sum()):
        notes.append(f"{counted(far, 'outlier')} off the plot")
    if view.columns is None:
        notes.append(f"{view.how} from {extent(model)}")
        ax.set(xticks=[], yticks=[])  # their units would mean nothing
    for axis, scale in zip((ax.xaxis, ax.yaxis), view.scales, strict=False):
        if isinstance(scale, Seam):
            axis.set_major_formatter(lambda x, _: f"{180 - (180 - x) % 360:g}")
        elif scale is not None:
            places = range(0, len(scale.titles), -(-len(scale.titles) // _MOST_TICKS))
            turn = 90 * (axis is ax.xaxis and len(places) > 6)
            titles = [short(scale.titles[at], 24) for at in places]
            axis.set_ticks(places, titles, rotation=turn, **VERBATIM)
    ax.set_xlabel(view.names[0], **VERBATIM)
    ax.set_title(counted(model.n_clusters_, "cluster"), loc="left")
    ax.set_title("\n".join(notes), loc="right", fontsize="small", color="#666666")


def _outlines(ax: Axes, model: EvoClust, rows: Rows, view: View, share: float) -> None:
    solution = model.solution_
    winners = solution.costs(rows.Z).argmin(axis=0)
    outlines = [
        [view.place(line) for line in cost_contour(neuron, share, rows.Z[winners == i])]
        if model.n_features_in_ == 2 == rows.Z.shape[1]
        else projected_contour(neuron, share, view, rows.Z[winners == i])
        for i, neuron in enumerate(solution.neurons)
    ]
    paints = 0.7 * colours(solution.n_clusters)[solution.clusters]
    for i, (lines, paint) in enumerate(zip(outlines, paints, strict=True)):
        collection = LineCollection(lines, colors=[paint], linewidths=1.0, label=f"_neuron {i}")
        # The rows set the limits: a contour may run far beyond them.
        ax.add_collection(collection, autolim=False)
    ax.margins(0.08)


def _nodes(ax: Axes, model: EvoClust, nodes: Floats) -> None:
    paints = colours(model.n_clusters_)[model.solution_.clusters]
    ax.scatter(nodes[:, 0], nodes[:, 1], 28, paints, edgecolors=INK, zorder=3, label="_nodes")


def _number(ax: Axes, model: EvoClust, rows: Rows, points: Floats) -> None:
    """Write each cluster's number on its most central row; a ring's centre is not in the ring."""
    if model.n_clusters_ > _MOST_NUMBERS:
        return
    usable = ~rows.outliers & ~np.isnan(points).any(axis=1)
    for cluster, paint in enumerate(colours(model.n_clusters_)):
        if len(own := points[usable & (rows.labels == cluster)]):
            offsets = (own - own.mean(axis=0)) / np.maximum(np.ptp(own, axis=0), 1e-300)
            x, y = own[np.square(offsets).sum(axis=1).argmin()]
            badge = {"boxstyle": "circle,pad=0.2", "fc": "white", "ec": paint, "lw": 1.5}
            ax.text(x, y, str(cluster), ha="center", va="center", size=9, color=INK, bbox=badge)
