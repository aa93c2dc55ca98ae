"""Plots of how the answer was reached."""

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from evoclust._estimator import EvoClust
from evoclust.plots._style import ACCENT, FAINT, INK, VERBATIM, axes_for, short

# Columns of a history that say when, or how large, and not how good.
_COUNTERS = ("generation", "step", "iteration", "epoch", "split")
_SIZES = ("seconds", "n_neurons", "n_nodes", "n_edges", "n_clusters")


def history(model: EvoClust, ax: Axes | None = None, *, columns: list[str] | None = None) -> Axes:
    """Draw fitness by generation, or the objective of another strategy by step.

    Parameters
    ----------
    model : EvoClust
        Fitted.
    ax : matplotlib.axes.Axes, optional
        By default those of a new pyplot figure.
    columns : list of str, optional
        The columns of ``model.history_`` to draw. By default those of fitness, or else the first
        that is not a count.

    Returns
    -------
    matplotlib.axes.Axes
        Those drawn on.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(random_state=42)
    >>> model = ec.EvoClust(random_state=0).fit(X)
    >>> ec.plots.history(model).get_xlabel()
    'generation'
    """
    table = model.history_.select_dtypes("number")
    if table.empty:
        raise ValueError(f"there is no history: {type(model.strategy_).__name__} recorded none")
    clock = next((name for name in _COUNTERS if name in table), None)
    if columns is None:
        measures = [name for name in table.columns if name not in (*_COUNTERS, *_SIZES)]
        fitness = [name for name in measures if "fitness" in name]
        columns = fitness or measures[:1] or list(table.columns[-1:])
    columns = [columns] if isinstance(columns, str) else list(columns)
    if not columns or not set(columns) <= set(table.columns):
        raise ValueError(f"columns must be some of {list(table.columns)}, not {columns!r}")
    ax = axes_for(ax)
    steps = table[clock] if clock else table.index
    names = [short(name).replace("_", " ") for name in columns]
    for column, name in zip(columns, names, strict=True):
        ax.plot(steps, table[column], marker="." if len(table) <= 30 else "", label=name)
    if len(columns) > 1:
        for text in ax.legend(frameon=False).get_texts():
            text.set(**VERBATIM)
    if all("fitness" in name for name in names):
        ax.set_ylabel("fitness (lower is better)")
    elif len(names) == 1:
        ax.set_ylabel(names[0], **VERBATIM)
    ax.set_xlabel(clock or "step")
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    ax.set_title("History of the search", loc="left")
    return ax


def alternatives(model: EvoClust, ax: Axes | None = None) -> Axes:
    """Draw the best fitness found for each number of clusters, with the chosen one ringed.

    Parameters
    ----------
    model : EvoClust
        Fitted.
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
    >>> model = ec.EvoClust(random_state=0).fit(X)
    >>> ec.plots.alternatives(model).get_xlabel()
    'clusters'
    """
    answers = sorted((each.n_clusters_, each.fitness_) for each in (model, *model.alternatives_))
    ax = axes_for(ax)
    counts, fitness = zip(*answers, strict=True)
    ax.plot(counts, fitness, marker="o", color=FAINT, mfc=ACCENT, mec=ACCENT, label="_answers")
    ax.plot(model.n_clusters_, model.fitness_, "o", ms=13, mfc="none", mec=INK, label="_chosen")
    place = model.n_clusters_, model.fitness_
    ax.annotate("chosen", place, (0, 11), textcoords="offset points", ha="center", size="small")
    ax.margins(0.08)
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    ax.set(xlabel="clusters", ylabel="fitness (lower is better)")
    ax.set_title("Other numbers of clusters", loc="left")
    return ax
