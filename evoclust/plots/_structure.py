"""Plots of what one strategy in particular learns."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.ticker import MaxNLocator

from evoclust._estimator import EvoClust
from evoclust.plots._style import FAINT, INK, axes_for, colours

# With more leaves than this, the figures of neighbouring nodes would overlap.
_MOST_ANNOTATED = 16


def extra(model: EvoClust, key: str, noun: str, strategy: str) -> np.ndarray:
    """One of the solution's extras, or an error that says which strategy has it."""
    extras = model._state.solution.extras
    if key not in extras:
        raise ValueError(
            f"this model, from {type(model.strategy_).__name__}, has no {noun}: "
            f"fit one with strategy={strategy!r}"
        )
    return np.asarray(extras[key])


def growth_tree(model: EvoClust, ax: Axes | None = None) -> Axes:
    """Draw the splits of `Growing`, from all rows at the top to the clusters.

    Parameters
    ----------
    model : EvoClust
        Fitted with "growing".
    ax : matplotlib.axes.Axes, optional
        By default those of a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        Those drawn on.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(random_state=42)
    >>> model = ec.EvoClust(2, "growing", random_state=0).fit(X)
    >>> ec.plots.growth_tree(model).get_ylabel()
    'splits'
    """
    parents, sizes, spreads, leaves = extra(model, "tree", "growth tree", "growing").T[:4]
    parents, leaves = parents.astype(np.int64), leaves.astype(np.int64)
    x, depth, is_leaf = lay_out(parents)
    ax = axes_for(ax)
    elbows = [
        [(x[parent], depth[parent]), (x[node], depth[parent]), (x[node], depth[node])]
        for node, parent in enumerate(parents)
        if parent >= 0
    ]
    ax.add_collection(LineCollection(elbows, colors=FAINT, label="_splits"))
    paints = np.where(leaves[:, None] >= 0, colours(max(leaves.max(), 0) + 1)[leaves], 1.0)
    areas = 30 + 220 * sizes / sizes.max()
    ax.scatter(x, depth, areas, paints, edgecolors=INK, zorder=3, label="_nodes")
    if is_leaf.sum() <= _MOST_ANNOTATED:
        for node in range(len(parents)):
            decimals = 0 if spreads[node] >= 100 else 2
            words = f"{sizes[node]:,.0f} rows\nspread {spreads[node]:,.{decimals}f}"
            if is_leaf[node]:
                words = f"cluster {leaves[node]}\n" * bool(leaves[node] >= 0) + words
            shift, ha, va = (
                ((0, -11), "center", "top") if is_leaf[node] else ((7, 4), "left", "bottom")
            )
            place = x[node], depth[node]
            ax.annotate(words, place, shift, textcoords="offset points", ha=ha, va=va, size=7)
    ax.set(xlim=(-0.6, is_leaf.sum() - 0.4), xticks=[], ylabel="splits")
    ax.set_ylim(1.1 * depth.max() + 0.5, -0.1 * depth.max() - 0.3)
    ax.yaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    ax.spines["bottom"].set_visible(False)
    ax.set_title("Growth", loc="left")
    return ax


def lay_out(parents: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Leaves side by side, and each other node above the middle of its children."""
    children = [np.flatnonzero(parents == node) for node in range(len(parents))]
    is_leaf = np.array([not len(own) for own in children])
    x, depth = np.zeros(len(parents)), np.zeros(len(parents))
    visited, waiting = [], list(np.flatnonzero(parents < 0))
    while waiting:
        visited.append(node := waiting.pop())
        depth[children[node]] = depth[node] + 1
        waiting.extend(children[node][::-1])
    x[[node for node in visited if is_leaf[node]]] = np.arange(is_leaf.sum())
    for node in reversed(visited):
        if not is_leaf[node]:
            x[node] = x[children[node]].mean()
    return x, depth, is_leaf


def u_matrix(model: EvoClust, ax: Axes | None = None) -> Axes:
    """Draw a self-organising map, dark where neighbouring nodes are far apart, dotted by cluster.

    Parameters
    ----------
    model : EvoClust
        Fitted with "som".
    ax : matplotlib.axes.Axes, optional
        By default those of a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        Those drawn on.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(random_state=42)
    >>> model = ec.EvoClust(3, "som:shape=4,4", random_state=0).fit(X)
    >>> ec.plots.u_matrix(model).get_title("left")
    'U-matrix'
    """
    heights = extra(model, "u_matrix", "U-matrix", "som").ravel()
    grid = extra(model, "grid", "U-matrix", "som").astype(np.float64)
    if np.allclose(grid, np.round(grid)):
        corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2
    else:
        angles = np.pi / 3 * np.arange(6)
        corners = np.column_stack([np.sin(angles), np.cos(angles)]) / np.sqrt(3)
    ax = axes_for(ax)
    cells = PolyCollection(list(grid[:, None] + corners), array=heights, cmap="Greys")
    cells.set(edgecolor="white", linewidth=0.5, label="_cells")
    ax.add_collection(cells)
    paints = colours(model.n_clusters_)[model.solution_.clusters]
    area = min(60, 4000 / len(grid))
    ax.scatter(grid[:, 0], grid[:, 1], area, paints, edgecolors="white", label="_nodes")
    ax.figure.colorbar(cells, ax=ax, label="distance to neighbouring nodes", shrink=0.8)
    ax.set_aspect("equal")
    ax.yaxis.set_inverted(True)
    ax.set_axis_off()
    ax.set_title("U-matrix", loc="left")
    return ax
