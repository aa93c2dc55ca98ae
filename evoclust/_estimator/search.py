"""Step 3, search: hand the problem to the strategy, and check what it returns."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from evoclust._arrays import Floats, read_only
from evoclust._estimator.selection import choose_k
from evoclust._estimator.settings import Settings
from evoclust._mixture.solution import Solution
from evoclust._mixture.validation import validated, well_formed
from evoclust._strategy import Problem, Strategy
from evoclust.neurons import Neuron, Prior

# Marks a solution that no strategy made, and which therefore none can resume.
_UNSEARCHED = "unsearched"


def search(
    strategy: Strategy, problem: Problem, earlier: Solution | None, is_partial: bool
) -> Solution:
    """The strategy's solution, from scratch or carried on from an `earlier` one."""
    chooses_k = strategy.needs_k and problem.n_clusters is None
    if earlier is not None:
        problem = replace(problem, n_clusters=earlier.n_clusters) if chooses_k else problem
        bare = replace(earlier, alternatives=(), hall_of_fame=(), replicates=(), fences=None)
        return _run(strategy, "resume", problem, bare)
    setting = "min_clusters" if problem.n_clusters is None else "n_clusters"
    wanted = getattr(problem, setting)
    distinct = count_distinct(problem.X, max(wanted, 2))
    if distinct < wanted:
        where = " in the sample that is searched" if is_partial else ""
        raise ValueError(
            f"{setting}={wanted}, but X has only {distinct} distinct "
            f"{'row' if distinct == 1 else 'rows'}{where} (n_samples={len(problem.X)})"
        )
    if distinct == 1:
        return _one_point(problem)
    run = partial(_run, strategy, "search")
    if strategy.needs_k and problem.min_share:
        run = partial(_without_slivers, run)
    if not chooses_k:
        return run(problem)
    scout = run if (quick := strategy.scouting()) is strategy else partial(_run, quick, "search")
    return choose_k(run, problem, strategy.cluster_limits(), scout)


def _without_slivers(search: Callable[[Problem], Solution], problem: Problem) -> Solution:
    """Search again while a few far rows take one of the k clusters, with no say for those rows."""
    for _ in range(3):
        labels = (solution := search(problem)).assign(problem.X)
        sizes = np.bincount(labels, problem.weights)
        is_kept = (sizes >= problem.min_share / 2 * sizes.sum())[labels]
        if is_kept.all() or len(np.unique(problem.X[is_kept], axis=0)) < solution.n_clusters:
            break
        rows = np.flatnonzero(is_kept) if problem.rows is None else problem.rows[is_kept]
        X, weights = read_only(problem.X[is_kept]), read_only(problem.weights[is_kept])
        length = problem.n_table_rows or len(problem.X)
        problem = replace(problem, X=X, weights=weights, rows=rows, n_table_rows=length)
    return solution


def is_resumable(solution: Solution) -> bool:
    return _UNSEARCHED not in solution.extras


def _run(strategy: Strategy, method: str, problem: Problem, *earlier: Solution) -> Solution:
    """The method's result, checked so that a fault is blamed on the strategy."""
    who, d = f"{type(strategy).__name__}.{method} returned", problem.X.shape[1]
    solution = validated(getattr(strategy, method)(problem, *earlier), d, who, False)
    for replicate in solution.replicates:
        well_formed(replicate, d, f"{who} as a replicate")
    for setting in ("n_clusters", "max_clusters"):
        limit = getattr(problem, setting)
        if limit is not None and solution.n_clusters > limit:
            raise ValueError(f"{who} {solution.n_clusters} clusters, but {setting}={limit}")
    return solution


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


@contextmanager
def progress(settings: Settings) -> Iterator[Callable[[dict[str, Any]], None]]:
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
