"""A fitted model in words, tables and JSON."""

from argparse import Namespace
from collections.abc import Sequence
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

import evoclust as ec
from evoclust._arrays import Ints
from evoclust._estimator import EvoClust, advice
from evoclust._estimator.described import beside, describe
from evoclust._estimator.profile import OF_NUMBERS, figures
from evoclust._estimator.rules import rules
from evoclust._estimator.summary import by_column, is_wide
from evoclust._estimator.wording import centres, commonest, percent, rounded, telling_levels
from evoclust.cli._inputs import account
from evoclust.cli._screen import grid, panels, span, width
from evoclust.tables import Table
from evoclust.tables._cells import count, listing

#: Beyond this many columns, centres are for --json and --report to give.
MOST_COLUMNS = 40
_MOST_LEVELS, _MOST_LETTERS = 8, 160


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
    return ["--out labelled.csv writes each row's cluster; --report page.html describes them."]


def of_table(table: Table) -> dict[str, Any]:
    return {
        "n_rows": table.n_rows,
        "columns": table.names,
        "left_out": table.left_out,
        "notes": table.notes,
    }


class Findings:
    """What is told of a model that was fitted on `X`, the rows of a `table`."""

    def __init__(
        self, model: EvoClust, table: Table, X: Any, known: np.ndarray | None, has_rules: bool
    ) -> None:
        self.model, self.table, self.X, self.summary = model, table, X, model.summary()
        self.notes = account(table, model) + _placed(known, model.labels_)
        self.notes += unlabelled(table.n_rows - self.summary["size"].sum())
        self.outcomes = table.outcome_frame() if table.outcomes else None
        self.rules, self.by_cluster = None, []
        if self.outcomes is not None:
            described = beside(self.outcomes, model.labels_, model.n_clusters_)
            self.by_cluster = figures(described, described.others)
        if has_rules:
            source = self.outcomes if model._state.encoding.columns.is_pairwise else X
            described = describe(model._state, source, lambda _: model.labels_, model.n_jobs)
            self.rules = rules(described)
            if (n := len(described.labels)) < table.n_rows:
                self.notes.append(f"The rules are measured on {n:,} rows, drawn at random.")

    @cached_property
    def captions(self) -> dict[int, str]:
        rows = [row for own in self.summary.get("typical_rows", ()) for row in own]
        return self.table.captions(rows) if rows else {}

    def report(self, path: Path, warnings: list[str]) -> None:
        ec.plots.report(
            self.model,
            self.X,
            path,
            f"Segments in {self.table.sheet.path.name}",
            warnings,
            outcomes=[] if self.outcomes is None else self.outcomes,
            captions=self.captions,
            details=self.notes,
        )

    def tables(self) -> list[list[str]]:
        if is_wide(self.model._state):
            return [self._clusters(), self._rules(), self._typical(), self._outcomes()]
        return [self._clusters(), self._rules(), self._centres(), self._outcomes()]

    def _clusters(self) -> list[str]:
        facts, key = (
            self.summary,
            "top_columns" if "top_columns" in self.summary else "set_apart_by",
        )
        columns = {
            "cluster": list(map(str, facts.index)),
            "size": [f"{size:,}" for size in facts["size"]],
            "share": [f"{share:.1%}" for share in facts["share"]],
            "outliers": [f"{outliers:,}" for outliers in facts["outliers"]],
            "stability": list(map(advice.figure, facts["stability"])),
        }
        # A shape says little of levels, and nothing of hundreds of columns.
        if key == "set_apart_by" and not self.model._state.encoding.kinds.is_discrete.any():
            columns["shape"] = list(facts["shape"])
        words = [own if isinstance(own, str) else ", ".join(own[:6]) for own in facts[key]]
        if any(words):
            columns[key.replace("_", " ")] = words
        rows = [list(columns), *map(list, zip(*columns.values(), strict=True))]
        return grid(rows, "<>>>><<"[: len(columns)], wrap=any(words))

    def _rules(self) -> list[str]:
        if self.rules is None:
            return []
        rows = [["cluster", "precision", "coverage", "rule"]]
        for cluster, rule, precision, coverage, _ in self.rules.itertuples():
            rows.append([str(cluster), percent(precision), percent(coverage), rule])
        return grid(rows, "<>><", wrap=True)

    def _typical(self) -> list[str]:
        rows = [["cluster", "typical rows" + ", counted from 0" * (not self.captions)]]
        for cluster, own in enumerate(self.summary["typical_rows"]):
            texts = [
                " ".join(self.captions[row].split())[:_MOST_LETTERS]
                for row in own[:3]
                if self.captions
            ]
            lines = texts or [", ".join(map(str, own))]
            rows += [[str(cluster) * (at == 0), line] for at, line in enumerate(lines)]
        return grid(rows, "<<", wrap=True)

    def _centres(self) -> list[str]:
        more = len(self.table.names) - MOST_COLUMNS
        rest = [f"... and {count(more, 'more column')}, which --json gives"] * (more > 0)
        return self._laid_out("centre", centres(self.model._state, MOST_COLUMNS)) + rest

    def _outcomes(self) -> list[str]:
        lines = []
        for each in self.by_cluster:
            name, levels, values = each.variable.name, each.variable.levels, each.values
            if len(levels) > _MOST_LEVELS:
                cells = [f"{level} ({percent(share)})" for level, share in commonest(each)]
                lines.append((f"commonest {name}", cells))
                continue
            for at in telling_levels(each, _MOST_LEVELS) if levels else ():
                lines.append((f"{name} = {levels[at]}", list(map(percent, values[at]))))
            for word in () if levels else ("median", "mean"):
                spread = float(np.nan_to_num(values[2, -1] - values[0, -1])) or abs(values[3, -1])
                lines.append((f"{word} {name}", rounded(values[OF_NUMBERS.index(word)], spread)))
        return self._laid_out("outcome", lines, "all rows") if lines else []

    def _laid_out(self, corner: str, lines: list[tuple[str, list[str]]], *more: str) -> list[str]:
        """Figures by cluster, whichever way round suits the screen."""
        rows = [[corner, *(f"cluster {cluster}" for cluster in self.summary.index), *more]]
        rows += [[name, *cells] for name, cells in lines]
        is_tall = span(rows) < width() or len(lines) > len(self.summary)
        return panels(rows if is_tall else [list(row) for row in zip(*rows, strict=True)])

    def as_json(self) -> dict[str, Any]:
        model, names, split = self.model, self.table.names, advice.best_split(self.model)
        wide = is_wide(model._state)
        facts = self.summary if wide else self.summary.iloc[:, : -2 * len(names)]
        if self.rules is not None:
            facts = facts.join(self.rules.drop(columns="rows"))
        clusters = facts.reset_index().to_dict("records")
        moments = {} if wide else by_column(model._state)
        for i, (own, orders) in enumerate(zip(clusters, model.orders_, strict=True)):
            own |= {"orders": orders, "outcomes": self._outcomes_of(i)}
            for figure, columns in moments.items():
                own[figure] = {name: column[i] for name, column in zip(names, columns, strict=True)}
        return {
            "kinds": {} if model._state.encoding.columns.is_pairwise else model.kinds_,
            "outcomes": self._outcomes_of(-1),
            "n_clusters": model.n_clusters_,
            "n_unlabelled": self.table.n_rows - int(self.summary["size"].sum()),
            "fitness": model.fitness_,
            "stability": model.stability_,
            "advice": advice.in_full(model),
            "best_split": None if split is None else split.n_clusters_,
            "clusters": clusters,
        }

    def _outcomes_of(self, cluster: int) -> dict[str, dict[str, float]]:
        return {
            variable.name: dict(zip(variable.levels or OF_NUMBERS, values[:, cluster], strict=True))
            for variable, values, *_ in self.by_cluster
        }


def _placed(known: np.ndarray | None, labels: Ints) -> list[str]:
    """Which cluster each of the known classes became."""
    if known is None:
        return []
    rows = np.flatnonzero(known.astype(bool) & (labels >= 0))
    places = sorted(dict(zip(known[rows], labels[rows], strict=True)).items(), key=itemgetter(1))
    words = listing(f"{name} is cluster {cluster}" for name, cluster in places)
    return [f"Known classes, of {count(len(rows), 'row')}: {words}."]
