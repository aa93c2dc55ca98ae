"""From a table to a solution: sample, fill, normalise, search and refine."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np

from evoclust._arrays import Floats, Ints
from evoclust._estimator.intake import Table
from evoclust._estimator.labeller import Labeller
from evoclust._estimator.selection import choose_k
from evoclust._estimator.settings import Settings
from evoclust._estimator.space import Space, read_only
from evoclust._estimator.vetting import vetted
from evoclust._mixture.imputation import GOLDEN, Donors, credence, has_enough
from evoclust._mixture.refining import refine
from evoclust._mixture.solution import Solution
from evoclust._sampling import survey, thin
from evoclust._strategy import Problem
from evoclust.neurons import Neuron, Prior
from evoclust.scale import Chunk

# Marks a solution that no strategy made, and which therefore none can resume.
_UNSEARCHED = "unsearched"


@dataclass(frozen=True)
class Training:
    """The rows that a search works on.

    Attributes
    ----------
    X, Z : ndarray of shape (m, d)
        Without gaps, in the user's units and normalised.
    rows : ndarray of shape (m,), or None
        Their places in the table; None if they are the whole of it.
    is_sample : bool
        Whether rows that count were left out, so that the solution must be refined.
    """

    table: Table
    space: Space
    X: Floats
    Z: Floats
    weights: Floats
    rows: Ints | None
    donors: Donors | None
    is_sample: bool

    @classmethod
    def of(
        cls, table: Table, settings: Settings, rng: np.random.Generator, before: Labeller | None
    ) -> Self:
        """Gather the rows. A model fitted `before` fixes the normaliser."""
        source, most = table.source, settings.strategy.max_rows
        n_counted = (
            source.n_rows if source.weights is None else int(np.count_nonzero(source.weights))
        )
        rows: Ints | None = None
        if source.in_memory and (most is None or n_counted <= most):
            X, weights, is_sample = whole(table), source.weights, False
            weights = np.ones(len(X)) if weights is None else weights
        else:
            X, weights, rows = survey(source, rng, settings.n_jobs)
            is_sample = len(X) < n_counted
        usable, gaps = weights > 0, np.isnan(X) if table.has_gaps else None
        if gaps is not None:
            usable &= has_enough(gaps)
            _require_values(table, ~gaps[usable if usable.any() else weights > 0], usable, before)
        if not usable.all():
            X, weights = X[usable], weights[usable]
            rows = np.flatnonzero(usable) if rows is None else rows[usable]
        donors = None
        if gaps is not None and (is_sample or gaps[usable].any()):
            known = X if before is None else np.vstack([X, _centres(before)])
            # A generator of its own: a sample is then the same whether or not it needs donors.
            donors = Donors.among(known, rng.spawn(1)[0])
            X = donors.fill(X, settings.n_jobs)
        space = Space.fit(settings.normaliser, X, weights) if before is None else before.space
        Z = space.normalise(read_only(X))
        if gaps is not None:
            weights = weights * credence(gaps[usable])
        if most is not None and len(Z) > most:
            kept, weights = thin(Z, weights, most, rng)
            X, Z, rows, is_sample = X[kept], Z[kept], kept if rows is None else rows[kept], True
        if rows is not None and len(rows) == source.n_rows:
            rows = None
        return cls(table, space, X, np.ascontiguousarray(Z), weights, rows, donors, is_sample)

    def some(self, size: int) -> tuple[Floats, Floats]:
        """Up to `size` of the rows, in the user's units, and their weights."""
        if len(self.X) <= size:
            return self.X, self.weights
        picked = (np.arange(size) * GOLDEN % 1 * len(self.X)).astype(np.int64)
        picked.sort()
        return self.X[picked], self.weights[picked]

    def solve(
        self,
        settings: Settings,
        rng: np.random.Generator,
        as_model: Callable[[Solution], Any],
        earlier: Solution | None = None,
    ) -> Solution:
        """Search, or carry on from an `earlier` solution, and refine on all rows."""
        strategy = settings.strategy
        with _progress(settings) as report:
            problem = Problem(
                X=read_only(self.Z),
                weights=read_only(self.weights),
                rng=rng,
                n_clusters=settings.n_clusters,
                min_clusters=settings.min_clusters,
                max_clusters=settings.max_clusters,
                distance=settings.distance,
                orders=settings.orders,
                n_jobs=settings.n_jobs,
                rows=self.rows,
                n_table_rows=None if self.rows is None else self.table.source.n_rows,
                normalise=self.space.normalise_any,
                denormalise=self.space.denormalise,
                report=report,
                as_model=as_model,
            )
            if earlier is None or _UNSEARCHED in earlier.extras:
                solution = self._search(settings, problem)
            else:
                if strategy.needs_k and problem.n_clusters is None:
                    problem = replace(problem, n_clusters=earlier.n_clusters)
                earlier = replace(earlier, alternatives=(), hall_of_fame=())
                solution = vetted(strategy.resume(problem, earlier), strategy, problem, "resume")
        if not self.is_sample:
            return solution
        prepare = partial(_prepare, self.space, self.donors)
        return refine(solution, self.table.source, prepare, self.Z, settings.n_jobs)

    def _search(self, settings: Settings, problem: Problem) -> Solution:
        setting = "min_clusters" if problem.n_clusters is None else "n_clusters"
        wanted = getattr(problem, setting)
        distinct = count_distinct(self.Z, max(wanted, 2))
        if distinct < wanted:
            where = " in the sample that is searched" if self.is_sample else ""
            raise ValueError(
                f"{setting}={wanted}, but X has only {distinct} distinct "
                f"{'row' if distinct == 1 else 'rows'}{where} (n_samples={len(self.Z)})"
            )
        if distinct == 1:
            return _one_point(problem)

        def search(problem: Problem) -> Solution:
            return vetted(settings.strategy.search(problem), settings.strategy, problem, "search")

        if settings.strategy.needs_k and problem.n_clusters is None:
            return choose_k(search, problem, settings.strategy.cluster_limits())
        return search(problem)


def whole(table: Table) -> Floats:
    """All rows of a table that is in memory."""
    if table.values is not None:
        return np.asarray(table.values, dtype=np.float64)
    return table.source.apply(lambda chunk: (chunk.X,), 1)[0]


def count_distinct(Z: Floats, enough: int) -> int:
    """The number of distinct rows, or `enough` as soon as that many have been seen."""
    seen: set[bytes] = set()
    start, size = 0, 2 * enough
    while start < len(Z):
        block = np.ascontiguousarray(Z[start : start + size] + 0.0)  # -0.0 + 0.0 is 0.0
        seen.update(block.view(f"V{8 * Z.shape[1]}").ravel().tolist())
        if len(seen) >= enough:
            return enough
        start, size = start + size, min(4 * size, max(1, 2**18 // Z.shape[1]))
    return len(seen)


def _one_point(problem: Problem) -> Solution:
    """The only answer when all rows are the same."""
    extras = {_UNSEARCHED: np.array(True)}
    row, weight = problem.X[:1], np.ones(1)
    for order in problem.orders:
        if (tensor := order.start(row, weight, Prior.plain(row))) is not None:
            neurons, clusters = (Neuron(order, tensor),), np.zeros(1, np.int64)
            return Solution(neurons, weight, clusters, fitness=0.0, extras=extras)
    return Solution.from_prototypes(row, problem.distance, weight, 0.0, fitness=0.0, extras=extras)


def _require_values(
    table: Table, present: np.ndarray, usable: np.ndarray, before: Labeller | None
) -> None:
    if before is None and len(empty := np.flatnonzero(~present.any(axis=0))):
        names = ", ".join(table.columns.name(j) for j in empty[:12].tolist())
        raise ValueError(
            f"column {names} is missing (NaN) in every row that can be clustered: drop it"
        )
    if not usable.any():
        raise ValueError("every row is missing (NaN) in more than half of the columns")


def _centres(labeller: Labeller) -> Floats:
    return labeller.space.denormalise(labeller.solution.centres)


def _prepare(space: Space, donors: Donors | None, chunk: Chunk) -> tuple[Floats, Floats]:
    X, weights, _ = chunk
    usable = weights > 0
    if has_gaps := donors is not None and np.isnan(X).any():
        usable &= has_enough(np.isnan(X))
    if not usable.all():
        X, weights = X[usable], weights[usable]
    if donors is not None and has_gaps:
        X, weights = donors.fill(X), weights * credence(np.isnan(X))
    return (space.normalise(X) if len(X) else X), weights


@contextmanager
def _progress(settings: Settings) -> Iterator[Callable[[dict[str, Any]], None]]:
    """The function to which a strategy reports each step."""
    if not settings.verbose:
        yield lambda step: None
        return
    from tqdm import tqdm

    name = type(settings.strategy).__name__
    # An evolutionary search may stagnate before its last generation; others have no known end.
    generations = getattr(settings.strategy, "generations", None)
    total = generations + 1 if isinstance(generations, int) else None
    count = "|{bar:12}| step {n_fmt} of at most {total_fmt}" if total else "step {n_fmt}"
    layout = "{desc}: " + count + " [{elapsed}{postfix}]"
    with tqdm(desc=name, total=total, bar_format=layout, leave=not sys.stderr.isatty()) as bar:

        def report(step: dict[str, Any]) -> None:
            figures = [
                f"{key.replace('_', ' ')} {value:.6g}"
                for key, value in step.items()
                if isinstance(value, Real) and key not in ("generation", "step", "seconds")
            ]
            bar.set_postfix_str(", ".join(figures[:3]), refresh=False)
            bar.update()

        yield report
