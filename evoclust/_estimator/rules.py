"""A short rule for each cluster: a path of a decision tree, pruned, with round thresholds."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import TYPE_CHECKING, Any

import numpy as np

from evoclust._arrays import Bools, Floats, Ints
from evoclust._estimator.described import Described, Variable
from evoclust._estimator.settings import is_whole

if TYPE_CHECKING:
    import pandas as pd

EVERY_ROW = "all rows"
# A rule is scored by F1, less this for each condition, and a threshold may lose this by rounding.
_PRICE, _ROUNDING = 0.01, 0.005
# A rule is sought among this many rows of its cluster and as many others, in this many columns.
_ROWS, _COLUMNS = 4000, 60
_MOST_LEVELS = 5
_AWKWARD = re.compile(r"\b(and|or|is|not|missing)\b|[<>(),]|^\s|\s$|^$|[\x00-\x1f]")


@dataclass(frozen=True, eq=False)
class Condition:
    """``low < number <= high``, or one of the `allowed` levels. A missing cell fails by default."""

    low: float = -np.inf
    high: float = np.inf
    allowed: Any = None
    or_missing: bool = False

    def holds(self, cells: Floats) -> Bools:
        if self.allowed is None:
            met = (cells > self.low) & (cells <= self.high)
        else:
            met = np.append(self.allowed, False)[_codes(cells)]
        return met | np.isnan(cells) if self.or_missing else met

    def __and__(self, other: Condition) -> Condition:
        if self.allowed is None:
            return Condition(max(self.low, other.low), min(self.high, other.high))
        return Condition(allowed=self.allowed & other.allowed)

    def moved(self, side: str, value: float) -> Condition:
        return replace(self, low=value) if side == "low" else replace(self, high=value)

    @property
    def length(self) -> float:
        """What it costs a reader: 1, and more for a second bound or further levels."""
        if self.allowed is None:
            return int(self.low > -np.inf) + int(self.high < np.inf) + self.or_missing
        return 0.75 + min(self.allowed.sum(), (~self.allowed).sum()) / 4 + self.or_missing

    def words(self, variable: Variable) -> str:
        name = _quoted(variable.name)
        if self.allowed is not None:
            n_in, n_out = self.allowed.sum(), (~self.allowed).sum()
            is_negated = n_in > 2 and 0 < n_out < n_in
            named = np.flatnonzero(self.allowed != is_negated)
            levels = " or ".join(_quoted(variable.levels[at]) for at in named)
            levels = f"({levels})" if len(named) > 1 else levels
            words = f"{name} is {'not ' * bool(is_negated)}{levels}"
        elif self.high == np.inf:
            words = f"{name} > {_printed(self.low)}"
        else:
            words = f"{_printed(self.low)} < " * (self.low > -np.inf)
            words += f"{name} <= {_printed(self.high)}"
        return f"({words} or missing)" if self.or_missing else words


#: By the place of its column, each condition that a row must meet.
type Rule = dict[int, Condition]


def rules(table: Described, columns: Any = None, max_conditions: int = 3) -> pd.DataFrame:
    """The table that `EvoClust.rules` returns."""
    import pandas as pd

    if not is_whole(max_conditions, 1):
        raise ValueError(
            f"max_conditions must be a whole number of at least 1, not {max_conditions!r}"
        )
    variables = (table.clustered or table.others) if columns is None else table.named(columns)
    if not variables:
        raise ValueError("columns must name at least one column")
    weights = np.ones(len(table.labels)) if table.weights is None else table.weights

    def line(cluster: int) -> tuple[str, float, float, int]:
        if not (own := table.labels == cluster).any():
            return "", np.nan, np.nan, 0
        rule = {} if own.all() else _Search(variables, own, weights, max_conditions).best()
        met = _met(rule, {j: variables[j].cells for j in rule}, len(own))
        words = " and ".join(rule[j].words(variables[j]) for j in rule) or EVERY_ROW
        hits = weights[own & met].sum()
        return words, hits / weights[met].sum(), hits / weights[own].sum(), int(met.sum())

    found = list(map(line, range(table.k)))
    index = pd.RangeIndex(table.k, name="cluster")
    return pd.DataFrame(found, index, ["rule", "precision", "coverage", "rows"])


def _met(rule: Rule, cells: dict[int, Floats], n: int) -> Bools:
    met = np.ones(n, dtype=bool)
    for j, condition in rule.items():
        met &= condition.holds(cells[j])
    return met


def _drawn(rows: Ints, weights: Floats, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """At most `_ROWS` of the rows, and the weight that each stands for."""
    if len(weights := weights[rows]) <= _ROWS:
        return rows, weights
    # By weight, or a few heavy rows could be missed; and then a row may come up again.
    shares = weights / weights.sum() if np.ptp(weights) else None
    return rng.choice(rows, _ROWS, shares is not None, shares), np.full(
        _ROWS, weights.sum() / _ROWS
    )


class _Search:
    """For the rule that best tells the `own` rows from the others."""

    def __init__(self, variables: list[Variable], own: Bools, weights: Floats, most: int) -> None:
        rng = np.random.default_rng(0)
        sides = [_drawn(np.flatnonzero(side), weights, rng) for side in (own, ~own)]
        rows, self.weights = map(np.concatenate, zip(*sides, strict=True))
        self.variables, self.most, self.own = variables, most, own[rows]
        #: The weights with a mean of 1 on each side, which say how much a row tells of its side.
        self.relative = np.concatenate([each / each.mean() for _, each in sides])
        self.cells = {j: variables[j].cells[rows] for j in self._promising(rows)}

    def best(self) -> Rule:
        ranked = sorted([{}, *self._paths()], key=self.merit, reverse=True)
        pruned = max(map(self._pruned, ranked[:8]), key=self.merit)
        return self._shortest(self._rounded(pruned))

    def merit(self, rule: Rule) -> float:
        met = self.weights * _met(rule, self.cells, len(self.own))
        if len(rule) > self.most or not (hits := met @ self.own):
            return -np.inf
        f1 = 2 * hits / (met.sum() + self.weights @ self.own)
        return f1 - _PRICE * sum(condition.length for condition in rule.values())

    def _promising(self, rows: Ints) -> list[int]:
        """All columns, or those whose values go most with the cluster."""
        if len(self.variables) <= _COLUMNS:
            return list(range(len(self.variables)))
        step = 1 + len(rows) // 2000
        few, own, weights = rows[::step], self.own[::step], self.relative[::step]
        X = np.array([variable.cells[few] for variable in self.variables])
        for j in (j for j, variable in enumerate(self.variables) if variable.levels):
            X[j] = self._rates(X[j], own, weights, len(self.variables[j].levels))[_codes(X[j])]
        there = ~np.isnan(X)
        X = np.where(there, X, 0)
        X = (X - (X @ weights / (there @ weights + 1e-300))[:, None]) * there
        leans = weights * (own - np.average(own, weights=weights))
        strength = np.abs(X @ leans) / (np.sqrt(np.square(X) @ weights) + 1e-300)
        return sorted(np.argsort(-strength, kind="stable")[:_COLUMNS].tolist())

    @staticmethod
    def _rates(cells: Floats, own: Bools, weights: Floats, n_levels: int) -> Floats:
        """The cluster's share of each level, shrunk for rare ones; a last entry is for missing."""
        codes = _codes(cells) % (n_levels + 1)
        hits, rows = (np.bincount(codes, each, n_levels + 1) for each in (own * weights, weights))
        return (hits + 5 * hits.sum() / rows.sum()) / (rows + 5)

    def _paths(self) -> Iterator[Rule]:
        """The way to each node of two trees: one for precision, and one that favours coverage.

        The trees see ranks, which lose nothing in float32. Levels are ranked by the cluster's
        share of them, which puts their best division at a threshold (Breiman et al., 1984).
        """
        from sklearn.tree import DecisionTreeClassifier

        places, steps, ranks = list(self.cells), [], []
        for j, cells in self.cells.items():
            variable, gaps = self.variables[j], np.isnan(cells)
            if n_levels := len(variable.levels):
                rates = self._rates(cells, self.own, self.relative, n_levels)[:-1]
                order = np.arange(n_levels) if variable.is_ordered else rates.argsort(kind="stable")
                steps.append(order.argsort())
                ranks.append(np.where(gaps, np.nan, steps[-1][_codes(cells)]))
            else:
                values, rank = np.unique(cells, return_inverse=True)
                steps.append(values[~np.isnan(values)])
                ranks.append(np.where(gaps, np.nan, rank))
        X = np.array(ranks, np.float32).T
        for weights in (self.weights, self.relative / np.bincount(self.own)[1 * self.own]):
            tree = DecisionTreeClassifier(max_depth=self.most + 1, random_state=0)
            tree = tree.fit(X, self.own, weights).tree_
            waiting: list[tuple[int, Rule]] = [(0, {})]
            while waiting:
                node, rule = waiting.pop()
                if (at := tree.feature[node]) < 0:
                    continue
                j, children = places[at], (tree.children_left[node], tree.children_right[node])
                halves = self._halves(j, steps[at], tree.threshold[node])
                for child, half in zip(children, halves, strict=True):
                    way = rule
                    if half is not None:
                        way = rule | {j: rule[j] & half if j in rule else half}
                        yield way
                    waiting.append((child, way))

    def _halves(self, j: int, steps: Floats, rank: float) -> list[Condition | None]:
        """The conditions on either side of a split; None if it only sets missing cells apart."""
        if rank >= len(steps) - 1:
            return [None, None]
        if self.variables[j].levels:
            sides = steps <= rank, steps > rank
            is_short = min(side.sum() for side in sides) <= _MOST_LEVELS
            return [Condition(allowed=side) if is_short else None for side in sides]
        low, high = steps[int(rank)], steps[int(rank) + 1]
        middle = low / 2 + high / 2
        middle = float(middle if middle < high else low)
        return [Condition(high=middle), Condition(low=middle)]

    def _pruned(self, rule: Rule) -> Rule:
        """Drop conditions, bounds and levels, and let missing cells in, for as long as it pays."""
        merit = self.merit(rule)
        while rule:
            best = max(self._changes(rule), key=self.merit)
            if (gained := self.merit(best)) <= merit:
                break
            rule, merit = best, gained
        return rule

    def _changes(self, rule: Rule) -> Iterator[Rule]:
        for j, condition in rule.items():
            yield {other: each for other, each in rule.items() if other != j}
            changed = [replace(condition, or_missing=True)] * bool(np.isnan(self.cells[j]).any())
            if condition.low > -np.inf and condition.high < np.inf:
                changed += [replace(condition, low=-np.inf), replace(condition, high=np.inf)]
            if (allowed := condition.allowed) is not None:
                named = np.flatnonzero(allowed if allowed.sum() * 2 <= len(allowed) else ~allowed)
                for at in named if len(named) > 1 else ():
                    changed.append(
                        replace(condition, allowed=allowed ^ (np.arange(len(allowed)) == at))
                    )
            yield from (rule | {j: each} for each in changed)

    def _shortest(self, rule: Rule) -> Rule:
        """Where a level of another column picks out the same rows, the one with fewer letters."""
        shortest: Rule = {}
        for j, condition in rule.items():
            met, alike = condition.holds(self.cells[j]), [(j, condition)]
            for i, cells in self.cells.items():
                if (levels := self.variables[i].levels) and i not in (*rule, *shortest):
                    other = Condition(allowed=np.arange(len(levels)) == cells[met.argmax()])
                    alike += [(i, other)] * np.array_equal(other.holds(cells), met)
            shortest.update([min(alike, key=lambda it: len(it[1].words(self.variables[it[0]])))])
        return shortest

    def _rounded(self, rule: Rule) -> Rule:
        """Each threshold with the fewest digits that cost next to nothing."""
        for j in rule:
            for side in ("low", "high"):
                if not np.isfinite(exact := getattr(rule[j], side)):
                    continue
                floor = self.merit(rule) - _ROUNDING
                for near in _roundings(exact, self.cells[j]):
                    tried = (rule | {j: rule[j].moved(side, value)} for value in near)
                    if self.merit(best := max(tried, key=self.merit)) >= floor:
                        rule = best
                        break
        return rule


def _roundings(value: float, cells: Floats) -> Iterator[list[float]]:
    """Numbers on either side of the value, roundest first, and the nearer of each two first."""
    if abs(value) <= np.nanmax(np.abs(cells)) / 10:
        yield [0.0]
    is_whole = not np.nansum(cells % 1)
    for digits in range(1, 18):
        contexts = (Context(digits, rounding) for rounding in (ROUND_FLOOR, ROUND_CEILING))
        near = [float(context.plus(Decimal(value))) for context in contexts]
        near = [float(np.floor(each)) if is_whole else each for each in near]
        yield sorted(near, key=lambda each: abs(each - value))


def _codes(cells: Floats) -> Ints:
    return np.fmax(cells, -1).astype(np.int64)  # -1 if missing


def _printed(value: float) -> str:
    """So that it reads back as the very number."""
    return repr(value + 0.0).removesuffix(".0")


def _quoted(word: str) -> str:
    """In quotes if it could be taken for a part of the rule's own grammar."""
    return repr(word) if _AWKWARD.search(word) or word[0] in "'\"" else word
