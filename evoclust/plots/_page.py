"""Plots as files: one picture, or the whole report as a page that needs nothing else."""

import base64
import io
import os
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from evoclust import __version__
from evoclust._estimator import EvoClust, advice
from evoclust._io.atomic import replacing
from evoclust.plots._scatter import clusters, graph
from evoclust.plots._search import alternatives, history
from evoclust.plots._structure import growth_tree, u_matrix
from evoclust.plots._style import colours, counted

# The table of centres has at most this many cells, so that the page opens at once.
_MOST_CELLS = 20_000


def picture(model: EvoClust, X: Any, path: str | os.PathLike[str]) -> None:
    """Write the `clusters` plot in the format of the path's suffix. It needs no display."""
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
    title: str = "Clusters",
    notes: Iterable[str] = (),
) -> None:
    """Write one HTML page with the summary and every plot that suits the model.

    The page has no script and fetches nothing.

    Parameters
    ----------
    X : table
        The rows to draw. The tables describe the rows that the model was fitted on.
    title : str
    notes : iterable of str
        Lines of plain text to show under the title, such as the columns that were left out.
    """
    summary = model.summary()
    k, names = model.n_clusters_, model._state.encoding.columns.names
    shown = names[: max(1, _MOST_CELLS // k)]
    centres, spreads = np.hsplit(summary.iloc[:, -2 * len(names) :].to_numpy(np.float64), 2)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("evoclust.plots", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    split = advice.best_split(model)
    page = environment.get_template("report.html").render(
        title=title,
        notes=[notes] if isinstance(notes, str) else list(notes),
        headline=_headline(model, summary),
        advice=[*advice.one_cluster(model), advice.trust(model)],
        is_doubtful=advice.is_doubtful(model),
        figure=advice.figure,
        unsure=advice.UNSURE_CLUSTER,
        split=None if split is None else _image(partial(clusters, split, X), (9, 6)),
        clusters=summary.iloc[:, : -2 * len(names)].to_dict("records"),
        colours=[to_hex(tuple(paint)) for paint in colours(k)],
        columns=[
            (name, list(map(_figures, centres[:, j], spreads[:, j])))
            for j, name in enumerate(shown)
        ],
        n_columns=len(names),
        scatter=_image(partial(clusters, model, X), (9, 6)),
        others=[(words, _image(draw, (5.4, 3.9))) for words, draw in _further_plots(model, X)],
        settings=_settings(model),
        version=__version__,
    )
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")


def _headline(model: EvoClust, summary: Any) -> str:
    found = counted(model.n_clusters_, "cluster")
    table = f"{counted(summary['size'].sum(), 'row')} of {counted(model.n_features_in_, 'column')}"
    return f"{found} in {table}, with {counted(summary['outliers'].sum(), 'outlier')}."


def _figures(centre: float, spread: float) -> tuple[str, str]:
    """A centre and its spread, both to the spread's second digit."""
    if not 1e-6 < spread < 1e12:
        return f"{centre:.6g}", f"{spread:.2g}"
    decimals = max(0, 1 - int(np.floor(np.log10(spread))))
    return f"{centre:z.{decimals}f}", f"{spread:.{decimals}f}"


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
