"""Plots as files: one picture, or the whole report as a page that needs nothing else."""

import base64
import io
import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from math import ceil
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from evoclust import __version__
from evoclust._estimator import EvoClust, advice
from evoclust._estimator.described import Described
from evoclust._estimator.profile import Figures
from evoclust._estimator.rules import EVERY_ROW
from evoclust._estimator.summary import is_wide
from evoclust._estimator.wording import by_kind, percent
from evoclust._io.atomic import replacing
from evoclust.plots import _segments as content
from evoclust.plots._scatter import clusters, graph
from evoclust.plots._search import alternatives, history
from evoclust.plots._structure import growth_tree, u_matrix
from evoclust.plots._style import colours, counted
from evoclust.plots._view import extent

# A chart with more segments than this would not fit on a page, and is cut into panels.
_MOST_SIDE_BY_SIDE = 9


def picture(model: EvoClust, X: Any, path: str | os.PathLike[str]) -> None:
    """Write the `clusters` plot to a file, atomically. It needs no display.

    Parameters
    ----------
    model, X
        As for `clusters`.
    path : str or path
        Its suffix chooses the format, such as .png, .svg or .pdf.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(random_state=42)
    >>> model = ec.EvoClust(random_state=0).fit(X)
    >>> ec.plots.picture(model, X, "clusters.svg")
    """
    figure = Figure((8, 6), layout="constrained")
    kind, known = Path(path).suffix[1:].lower(), figure.canvas.get_supported_filetypes()
    if kind not in known:
        raise ValueError(f"cannot draw to {os.fspath(path)}: end its name in .png, .svg or .pdf")
    clusters(model, X, figure.add_subplot())
    with replacing(path) as draft:
        figure.savefig(draft, format=kind, dpi=150)


def report(
    model: EvoClust,
    X: Any,
    path: str | os.PathLike[str],
    title: str = "Segments",
    notes: Iterable[str] = (),
    *,
    outcomes: Any = None,
    captions: Mapping[int, Any] | Sequence[Any] | None = None,
    details: Iterable[str] | None = None,
    sample_weight: Any = None,
) -> None:
    """Write one HTML page: each segment in words, a profile, the outcomes, a map, and the method.

    A segment is the cluster of the same number. The page has no script and fetches nothing, and all
    text in it is escaped. It is written atomically, and needs no display.

    Parameters
    ----------
    model : EvoClust
        Fitted.
    X : table
        The rows to profile and draw, and to measure the rules on. Sizes and descriptions are of
        the rows that the model was fitted on.
    path : str or path
        The file to write.
    title : str, default="Segments"
        The page's heading.
    notes : iterable of str, optional
        Lines of plain text to show under the title.
    outcomes : list of str, DataFrame or Series, optional
        Columns to give by segment: names in `X`, or a frame with a row for each of its rows. By
        default, the columns of `X` that were not clustered, but for identifiers. Differences are
        put down to chance unless p < .01 by the chi-squared or the Kruskal-Wallis test.
    captions : sequence or mapping, optional
        For wide data, what to show of a typical row, such as its text, by the row's position.
    details : iterable of str, optional
        Lines for the closing section on the method; by default the kinds of the columns.
    sample_weight : array of shape (n,), optional
        For the profile, the outcomes and the rules, a weight for each row of `X`.

    Notes
    -----
    The page opens by saying whether the groups are natural or only slices, and whether a repeat
    would find them. A segment's stability is "firm" from .9, "fair" from .7, and else "weak". The
    40 largest have a rule and a profile, of up to 40 columns with up to 8 levels each. A number
    shows its median, or its mean if it has few steps or the medians are all equal. With over 100
    columns, typical rows and top columns take the place of those. For one cluster, the map shows
    its best split.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(random_state=42)
    >>> model = ec.EvoClust(random_state=0).fit(X)
    >>> ec.plots.report(model, X, "segments.html", title="Three blobs")
    """
    k, split = model.n_clusters_, advice.best_split(model)
    table, by_segment = content.tables(model, X, outcomes, sample_weight)
    segments = content.segments(model, table, captions)
    findings = list(filter(None, map(content.finding, by_segment)))
    columns = [] if table is None else content.most_telling(model, table)
    profile = content.chart(columns)
    axes: list[Axes] = []

    def draw(ax: Axes) -> Axes:
        axes.append(clusters(split or model, X, ax, contour=None))
        ax.set_title("", loc="left")
        return ax

    image = _image(draw, (9, 5.6))
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("evoclust.plots", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"figure": advice.figure, "percent": percent, "counted": counted}
    n_rows = sum(segment["size"] for segment in segments)
    page = environment.get_template("report.html").render(
        title=title,
        notes=_lines(notes),
        headline=f"{counted(k, 'segment')} in {counted(n_rows, 'row')} of {extent(model)}.",
        in_short=[*advice.segmented(model, "segment"), *advice.plainly(model), *findings[:3]],
        is_doubtful=advice.is_doubtful(model),
        is_wide=is_wide(model._state),
        segments=segments,
        every_row=EVERY_ROW,
        colours=[to_hex(tuple(paint)) for paint in colours(k)],
        n_charted=(n_charted := min(k, content.MOST_SEGMENTS)),
        per_panel=ceil(n_charted / ceil(n_charted / _MOST_SIDE_BY_SIDE)),
        profile=profile,
        limits=[] if table is None else _limits(table, columns, profile),
        outcomes=content.chart(by_segment, is_outcome=True),
        are_unclustered=model.kinds_.keys().isdisjoint(each.variable.name for each in by_segment),
        findings=findings,
        briefs=[content.in_brief(each) for each in by_segment[:3]],
        legend=_legend(axes[0]),
        split=None if split is None else image,
        scatter=image,
        method=_method(model, segments),
        advice=advice.in_full(model),
        details=by_kind(model._state) if details is None else _lines(details),
        others=[(words, _image(draw, (5.4, 3.9))) for words, draw in _further_plots(model, X)],
        settings=_settings(model),
        version=__version__,
    )
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")


def _lines(texts: Iterable[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def _limits(table: Described, columns: list[Figures], chart: list[list[content.Line]]) -> list[str]:
    """What the profile leaves out."""
    shown = {lines[0].name: len(lines) for lines in chart}
    limits = {
        f"These are {content.MOST_COLUMNS} of {len(table.clustered)} columns.": (
            len(table.clustered) > content.MOST_COLUMNS
        ),
        "Values that are rare, or that only repeat an earlier line, are left out.": any(
            len(each.variable.levels) > max(shown.get(each.variable.name, 0), 2) for each in columns
        ),
        f"Only the {content.MOST_SEGMENTS} largest segments have a rule and a profile.": (
            table.k > content.MOST_SEGMENTS
        ),
        f"Rules and profile are measured on {len(table.labels):,} rows, drawn at random.": (
            len(table.labels) < table.n_total
        ),
    }
    return [words for words, applies in limits.items() if applies]


def _legend(ax: Axes) -> str:
    """How to read the map that was drawn."""
    if not ax.collections:
        return "The number of rows at each value."
    words = "Each dot is a row, and similar rows lie close together."
    if "t-SNE" in ax.get_title("right"):
        words += " The gaps between groups are not to scale."
    elif "projected" in ax.get_title("right"):
        words += " The map is flat, so segments that overlap here may differ in other ways."
    has_outliers = any(each.get_label() == "outliers" for each in ax.collections)
    return words + " A grey cross is a row that fits no segment well." * has_outliers


def _method(model: EvoClust, segments: list[dict[str, Any]]) -> str:
    outliers = counted(sum(segment["outliers"] for segment in segments), "outlier")
    count = "found from the data" if model._state.n_clusters is None else "given"
    return (
        f"Each segment is the cluster of the same number. The strategy was "
        f"{type(model.strategy_).__name__}, and the number of clusters was {count}. "
        f"It marked {outliers}; an outlier still counts in its nearest cluster."
    )


def _further_plots(model: EvoClust, X: Any) -> list[tuple[str, Callable[[Axes], Axes]]]:
    extras = model.solution_.extras
    plots: list[tuple[Any, str, Callable[[Axes], Axes]]] = [
        (model.alternatives_, "Fitness by number of clusters", partial(alternatives, model)),
        (len(model.history_) > 1, "History of the search", partial(history, model)),
        ("tree" in extras, "The tree of splits", partial(growth_tree, model)),
        ("u_matrix" in extras, "The U-matrix of the map", partial(u_matrix, model)),
        ("edges" in extras, "The graph of nodes", partial(graph, model, X)),
    ]
    return [(words, draw) for applies, words, draw in plots if applies]


def _settings(model: EvoClust) -> dict[str, str]:
    settings = model.get_params(deep=False) | {
        "strategy": model.strategy_,
        "distance": model.distance_,
        "normaliser": model.normaliser_,
    }
    unused = {"n_jobs", "verbose"} | ({"distance", "orders"} - set(model.strategy_.uses))
    return {name: repr(value) for name, value in settings.items() if name not in unused}


def _image(draw: Callable[[Axes], Axes], size: tuple[float, float]) -> str:
    figure, file = Figure(size, layout="constrained"), io.BytesIO()
    draw(figure.add_subplot())
    # Text stays text, so the browser's fonts supply any script that matplotlib's lack.
    style = matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "evoclust"})
    with style, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(file, format="svg", dpi=150, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(file.getvalue()).decode("ascii")
