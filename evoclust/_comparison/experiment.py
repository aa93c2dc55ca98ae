"""The one call that runs a comparison."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from tqdm import tqdm

from evoclust._comparison.agreement import CLASS_SCORES, encode, in_memory
from evoclust._comparison.dispatch import fit_all
from evoclust._comparison.fitting import Dataset, Fit, Scorer
from evoclust._comparison.grid import Key, expand
from evoclust._comparison.internal import INTERNAL_SCORES, CommonSpace, stabilities
from evoclust._comparison.result import Comparison, merit, require_score
from evoclust._estimator.settings import is_whole, seed_of

_BUILT_IN = (*INTERNAL_SCORES, "stability")
_RESERVED = {*Key._fields, *CLASS_SCORES, *_BUILT_IN}
_RESERVED |= {"seed", "n_clusters", "seconds", "error", "runs", "failed"}


def compare(
    X: Any,
    y: Any = None,
    *,
    strategies: Any = None,
    distances: Any = None,
    normalisers: Any = None,
    n_clusters: Any = None,
    runs: int = 10,
    random_state: Any = None,
    n_jobs: int | None = None,
    scores: Mapping[str, Scorer] | None = None,
    rank_by: str | None = None,
    progress: bool | None = None,
) -> Comparison:
    """Fit every combination of strategy, distance and normaliser with the same seeds.

    Parameters
    ----------
    X : array-like or DataFrame of shape (n, d)
    y : array-like of shape (n,), optional
        Known classes, used only for scoring. Rows whose class is missing are fitted but left
        out of the scores that need one.
    strategies : one, a list, or a dict from label to one
        Names, configured strategies, `EvoClust` estimators and scikit-learn clusterers.
        By default, every installed strategy.
    distances, normalisers : one, a list, or a dict from label to one
        Names or configured components. By default, those of `EvoClust`.
    n_clusters : int, None, or a list of those
        With None, each strategy finds the number, and an estimator keeps its own setting.
    runs : int
        The number of seeds.
    random_state : int or numpy.random.Generator, optional
        Fixes the seeds, and so everything but the times, whatever `n_jobs` is.
    n_jobs : int, optional
        Worker processes, of one thread each. By default, all cores, or all of the cluster
        inside ``joblib.parallel_config(backend="dask")``.
    scores : dict of str to callable, optional
        Further scores, each called as ``score(model, X, y)``. Higher is better.
    rank_by : str, optional
        The score that ranks the cells: "ari" with `y`, and "cohesion" without.
    progress : bool, optional
        Whether to show a bar. By default, only on a terminal.

    Returns
    -------
    Comparison
        A fit that fails or is refused has a row with the reason in ``error``.
    """
    if not is_whole(runs, 1):
        raise ValueError(f"runs must be a whole number of at least 1, not {runs!r}")
    scorers = _checked_scorers(scores)
    names = (*(() if y is None else CLASS_SCORES), *_BUILT_IN, *scorers)
    rank_by = require_score(names[0] if rank_by is None else rank_by, names)
    if rank_by == "stability" and runs == 1:
        raise ValueError("ranking by stability needs at least 2 runs")
    cells = expand(strategies, distances, normalisers, n_clusters)
    rows = in_memory(X)
    classes, class_names = (None, None) if y is None else encode(y, len(rows))
    rng = np.random.default_rng(seed_of(random_state))
    space = CommonSpace.of(rows, np.random.default_rng(rng.integers(2**31)))
    seeds = rng.choice(2**31 - 1, runs, replace=False).tolist()
    dataset = Dataset(X if hasattr(X, "columns") else rows, y, classes, space)

    done: list[Fit] = []
    fits = fit_all(cells.values(), seeds, scorers, dataset, n_jobs)
    hidden = None if progress is None else not progress
    for fit in tqdm(fits, total=len(cells) * runs, unit="fit", leave=False, disable=hidden):
        done.append(fit)
        if len(done) % runs == 0:
            _close_cell(done[-runs:], rank_by)
    return Comparison(list(cells), seeds, done, names, rank_by, class_names)


def _checked_scorers(scores: Mapping[str, Scorer] | None) -> dict[str, Scorer]:
    if scores is None:
        return {}
    if not isinstance(scores, Mapping) or not all(map(callable, scores.values())):
        raise ValueError("scores must be a dict from a name to a function of (model, X, y)")
    for name in scores:
        if not isinstance(name, str) or name in _RESERVED or name.endswith(("_low", "_high")):
            raise ValueError(f"a score cannot be named {name!r}: use text that no column has")
    return dict(scores)


def _close_cell(fits: list[Fit], rank_by: str) -> None:
    """Add each run's stability, and keep only the best model, so that memory stays small."""
    fitted = [fit for fit in fits if fit.model is not None]
    labellings = [fit.sample_labels for fit in fitted if fit.sample_labels is not None]
    for fit, stability in zip(fitted, stabilities(labellings), strict=True):
        fit.numbers["stability"] = stability
    best = max(fitted, key=lambda fit: merit(rank_by, fit.numbers.get(rank_by)), default=None)
    for fit in fitted:
        fit.sample_labels = None
        if fit is not best:
            fit.model = None
