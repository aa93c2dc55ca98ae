"""A fitted model in words, tables and JSON."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from evoclust._arrays import Floats
from evoclust._estimator import EvoClust, advice
from evoclust.cli._screen import grid, panels, span, width
from evoclust.tables import Table
from evoclust.tables._cells import count

if TYPE_CHECKING:
    import pandas as pd

#: Beyond this many columns, centres are for --json and --report to give.
MOST_COLUMNS = 40


def headline(k: int, table: Table) -> str:
    return f"{count(k, 'cluster')} in {count(table.n_rows, 'row')} of {table.sheet.path.name}"


def unlabelled(n: int) -> list[str]:
    have = "has" if n == 1 else "have"
    return [f"{count(n, 'row')} {have} under half of these columns: label -1, no cluster."] * bool(
        n
    )


def closing(written: Sequence[Path], args: Namespace) -> list[str]:
    if written:
        return [f"Wrote {', '.join(map(str, written))}"]
    if any(vars(args).get(option) for option in ("out", "save", "plot", "report")):
        return []
    if args.command == "demo":
        return ["Now try your own table: evoclust fit FILE --out labelled.csv"]
    return ["--out labelled.csv writes each row's cluster; --report page.html draws them."]


def clusters(summary: "pd.DataFrame") -> list[str]:
    rows = [["cluster", "size", "share", "outliers", "stability", "shape", "set apart by"]]
    facts = summary[["size", "share", "outliers", "stability", "shape", "set_apart_by"]]
    for cluster, size, share, outliers, stability, shape, apart in facts.itertuples():
        figures = [f"{size:,}", f"{share:.1%}", f"{outliers:,}", advice.figure(stability)]
        rows.append([str(cluster), *figures, shape, apart])
    if not any(summary["set_apart_by"]):
        return grid([row[:-1] for row in rows], "<>>>><")
    return grid(rows, "<>>>><<", wrap=True)


def _centres_and_spreads(summary: "pd.DataFrame", d: int) -> list[Floats]:
    return np.hsplit(summary.iloc[:, -2 * d :].to_numpy(np.float64), 2)


def centres(summary: "pd.DataFrame", names: Sequence[str]) -> list[str]:
    """The centres in the user's units, laid out whichever way round suits the screen."""
    values, spreads = _centres_and_spreads(summary, len(names))
    by_column = [["centre", *(f"cluster {cluster}" for cluster in summary.index)]]
    for j, name in enumerate(names[:MOST_COLUMNS]):
        by_column.append([name, *_figures(values[:, j], spreads[:, j])])
    by_cluster = [list(row) for row in zip(*by_column, strict=True)]
    is_tall = span(by_column) < width() or len(names) > len(summary)
    more = len(names) - MOST_COLUMNS
    rest = [f"... and {count(more, 'more column')}, which --json gives"] * (more > 0)
    return panels(by_column if is_tall else by_cluster) + rest


def _figures(values: Floats, spreads: Floats) -> list[str]:
    """One column's centres, to the second digit of its typical spread."""
    spread = float(np.median(spreads))
    largest = float(np.abs(values).max())
    if not (1e-6 < spread < 1e12 and largest < 1e15):
        return [f"{value:.6g}" for value in values]
    decimals = max(0, 1 - int(np.floor(np.log10(spread))))
    return [f"{value:z.{decimals}f}" for value in values]


def of_table(table: Table) -> dict[str, Any]:
    return {
        "n_rows": table.n_rows,
        "columns": table.names,
        "left_out": table.left_out,
        "notes": table.notes,
    }


def of_model(model: EvoClust, summary: "pd.DataFrame", table: Table) -> dict[str, Any]:
    values, spreads = _centres_and_spreads(summary, len(table.names))
    facts = summary.iloc[:, : -2 * len(table.names)].reset_index().to_dict("records")
    split = advice.best_split(model)
    return {
        "n_clusters": model.n_clusters_,
        "n_unlabelled": table.n_rows - int(summary["size"].sum()),
        "fitness": model.fitness_,
        "stability": model.stability_,
        "advice": [*advice.one_cluster(model), advice.trust(model)],
        "best_split": None if split is None else split.n_clusters_,
        "clusters": [
            {
                **fact,
                "orders": orders,
                "centre": dict(zip(table.names, centre, strict=True)),
                "spread": dict(zip(table.names, spread, strict=True)),
            }
            for fact, orders, centre, spread in zip(
                facts, model.orders_, values, spreads, strict=True
            )
        ],
    }
