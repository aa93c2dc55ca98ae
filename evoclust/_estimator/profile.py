"""Every column by cluster, beside the figure for all rows."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from evoclust._arrays import Floats, Ints
from evoclust._estimator.described import Described, Variable

if TYPE_CHECKING:
    import pandas as pd

OF_NUMBERS = ("q1", "median", "q3", "mean")


class Figures(NamedTuple):
    """Of one column. Figures have an entry for each cluster, and a last one for all rows.

    `values` has a row for each level's share of the cells that are there, or for each figure
    `OF_NUMBERS`. `missing` is the share of cells that are not there.
    """

    variable: Variable
    values: Floats
    missing: Floats
    #: The cluster of each of the variable's cells.
    labels: Ints


def figures(table: Described, variables: list[Variable]) -> list[Figures]:
    order = np.argsort(table.labels, kind="stable")
    groups = np.split(order, table.labels[order].searchsorted(np.arange(table.k)))[1:]
    found = []
    for variable in variables:
        n_levels = len(variable.levels)
        values = np.full((n_levels or len(OF_NUMBERS), table.k + 1), np.nan)
        missing = np.full(table.k + 1, np.nan)
        column = np.ascontiguousarray(variable.cells)
        for at, cells in enumerate([*(column[rows] for rows in groups), column]):
            there = cells[~np.isnan(cells)]
            if len(cells):
                missing[at] = 1 - len(there) / len(cells)
            if len(there) and n_levels:
                values[:, at] = np.bincount(there.astype(np.int64), None, n_levels) / len(there)
            elif len(there):
                values[:, at] = *np.quantile(there, [0.25, 0.5, 0.75]), there.mean()
        found.append(Figures(variable, values, missing, table.labels))
    return found


def p_value(column: Figures) -> float:
    """Of no difference between the clusters: by chi-squared for levels, or Kruskal and Wallis."""
    from scipy.stats import chi2_contingency, contingency, kruskal

    there = ~np.isnan(column.variable.cells) & (column.labels >= 0)
    cells, labels = column.variable.cells[there], column.labels[there]
    if len(clusters := np.unique(labels)) < 2 or not np.ptp(cells):
        return 1.0
    if column.variable.levels:
        return float(chi2_contingency(contingency.crosstab(labels, cells).count).pvalue)
    return float(kruskal(*(cells[labels == cluster] for cluster in clusters)).pvalue)


def profile(table: Described) -> pd.DataFrame:
    """The table that `EvoClust.profile` returns."""
    import pandas as pd

    keys, lines = [], []
    variables = table.clustered + table.others
    for at, (variable, values, missing, _) in enumerate(figures(table, variables)):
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
