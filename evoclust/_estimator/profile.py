"""Every column by cluster, beside the figure for all rows."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from evoclust._arrays import Floats, Ints
from evoclust._estimator.described import Described, Variable

if TYPE_CHECKING:
    import pandas as pd

OF_NUMBERS = ("q1", "median", "q3", "mean")
_QUARTILES = np.array([0.25, 0.5, 0.75])


class Figures(NamedTuple):
    """Of one column. Figures have an entry for each cluster, and a last one for all rows.

    `values` has a row for each level's share of the cells that are there, or for each figure
    `OF_NUMBERS`. `missing` is the share of cells that are not there.
    """

    variable: Variable
    values: Floats
    missing: Floats
    #: The cluster and the weight of each of the variable's cells.
    labels: Ints
    weights: Floats | None


def figures(table: Described, variables: list[Variable]) -> list[Figures]:
    order = np.argsort(table.labels, kind="stable")
    groups: list[Any] = np.split(order, table.labels[order].searchsorted(np.arange(table.k)))[1:]
    groups.append(slice(None))
    found = []
    for variable in variables:
        n_levels = len(variable.levels)
        values = np.full((n_levels or len(OF_NUMBERS), table.k + 1), np.nan)
        missing = np.full(table.k + 1, np.nan)
        column = np.ascontiguousarray(variable.cells)
        for at, rows in enumerate(groups):
            cells, weights = column[rows], None if table.weights is None else table.weights[rows]
            if not len(cells):
                continue
            gaps = np.isnan(cells)
            missing[at] = gaps.any() and np.average(gaps, weights=weights)
            cells, weights = cells[~gaps], None if weights is None else weights[~gaps]
            if len(cells) and n_levels:
                totals = np.bincount(cells.astype(np.int64), weights, n_levels)
                values[:, at] = totals / totals.sum()
            elif len(cells):
                values[:, at] = *_quartiles(cells, weights), np.average(cells, weights=weights)
        found.append(Figures(variable, values, missing, table.labels, table.weights))
    return found


def _quartiles(cells: Floats, weights: Floats | None) -> Floats:
    """As `numpy.quantile` gives them, if each cell is written as often as its weight says.

    If a weight is under 1, the least counts as once.
    """
    if weights is None:
        cells, ends, once = np.sort(cells), np.arange(1.0, len(cells) + 1), 1.0
    else:
        order = cells.argsort()
        cells, ends, once = cells[order], weights[order].cumsum(), min(weights.min(), 1.0)
    places = _QUARTILES * (ends[-1] - once)
    below = ends.searchsorted(places, "right")
    above = np.minimum(below + 1, len(cells) - 1)
    beyond = np.maximum(places - ends[below] + once, 0) / once
    return cells[below] + beyond * (cells[above] - cells[below])


def p_value(column: Figures) -> float:
    """Of no difference between the clusters: by chi-squared for levels, or Kruskal and Wallis."""
    from scipy.stats import chi2, chi2_contingency

    there = ~np.isnan(column.variable.cells) & (column.labels >= 0)
    (values, steps), (clusters, labels) = (
        np.unique(each[there], return_inverse=True)
        for each in (column.variable.cells, column.labels)
    )
    if len(clusters) < 2 or len(values) < 2:
        return 1.0
    weights = np.ones(len(labels)) if column.weights is None else column.weights[there]
    weights = weights / min(1.0, weights.mean())  # shares are evidence of as many rows as there are
    if column.variable.levels:
        counts = np.bincount(labels * len(values) + steps, weights, len(clusters) * len(values))
        return float(chi2_contingency(counts.reshape(len(clusters), -1)).pvalue)
    tied = np.bincount(steps, weights)
    ranks = tied.cumsum() - tied / 2 - tied.sum() / 2  # midranks, less their mean
    between = (
        np.bincount(labels, weights * ranks[steps]) ** 2 / np.bincount(labels, weights)
    ).sum()
    return float(chi2.sf((tied.sum() - 1) * between / (tied @ ranks**2), len(clusters) - 1))


def profile(table: Described) -> pd.DataFrame:
    """The table that `EvoClust.profile` returns."""
    import pandas as pd

    keys, lines = [], []
    variables = table.clustered + table.others
    for at, (variable, values, missing, *_) in enumerate(figures(table, variables)):
        own = [("share", level) for level in variable.levels] or [(s, "") for s in OF_NUMBERS]
        lines.append(values)
        if missing[-1]:
            own.append(("missing", ""))
            lines.append(missing[None])
        keys += [(variable.name, at < len(table.clustered), *key) for key in own]
    cells = np.vstack(lines)
    frame = pd.DataFrame(keys, columns=["column", "clustered", "statistic", "level"])
    frame = frame.iloc[np.repeat(np.arange(len(keys)), table.k)].reset_index(drop=True)
    return frame.assign(
        cluster=np.tile(np.arange(table.k), len(keys)),
        value=cells[:, :-1].ravel(),
        overall=cells[:, -1].repeat(table.k),
    )
