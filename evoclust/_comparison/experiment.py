"""The one call that runs a comparison."""

import warnings
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from typing import Any

import numpy as np
from tqdm import tqdm

from evoclust._comparison.across import Study
from evoclust._comparison.agreement import CLASS_SCORES
from evoclust._comparison.dispatch import fit_all
from evoclust._comparison.fitting import Dataset, Fit, Scorer
from evoclust._comparison.grid import Key, expand
from evoclust._comparison.internal import INTERNAL_SCORES, stabilities
from evoclust._comparison.result import Comparison, merit, notes, require_score
from evoclust._estimator.settings import is_whole, seed_of

_BUILT_IN = (*INTERNAL_SCORES, "stability")
_RESERVED = {*Key._fields, *CLASS_SCORES, *_BUILT_IN}
_RESERVED |= {"seed", "n_clusters", "seconds", "error", "runs", "failed", "dataset", "method"}

#: Seeds by default. Where every strategy is to run, they are as many as fit into this many cells.
_RUNS, _FEWEST_RUNS, _CELLS = 10, 3, 200_000

#: How scikit-learn words it.
_REFUSES_NAN = "Input X contains NaN"


def compare(
    X: Any,
    y: Any = None,
    *,
    strategies: Any = None,
    distances: Any = None,
    normalisers: Any = None,
    n_clusters: Any = None,
    kinds: Any = None,
    runs: int | None = None,
    random_state: Any = None,
    n_jobs: int | None = None,
    scores: Mapping[str, Scorer] | None = None,
    rank_by: str | None = None,
    progress: bool | None = None,
) -> Any:
    """Fit every combination of strategy, distance and normaliser with the same seeds.

    One combination is a *cell*. An unknown name or a bad table raises before any fit. A fit that
    raises, or a worker that dies, becomes a row with the reason in ``error``, and a cell is ranked
    on the runs that finished. A combination that does not apply, such as a distance for a strategy
    that takes none, is in ``skipped``, and one warning says so.

    Parameters
    ----------
    X : array-like or DataFrame of shape (n, d), or a dict of data sets
        Each as ``name: (X, y)`` or ``name: X``.
    y : array-like of shape (n,), optional
        Known classes, used only for scoring. Rows whose class is missing are fitted but left
        out of the scores that need one.
    strategies : one, a list, or a dict from label to one
        Names, configured strategies, scikit-learn clusterers, and `EvoClust` estimators, which
        keep whatever the grid does not set. By default, every installed strategy.
    distances, normalisers : one, a list, or a dict from label to one
        Names or objects. By default, those of `EvoClust`.
    n_clusters : int, None, or a list of those
        With None, the default even with `y`, each strategy finds the number, and an estimator
        keeps its own setting. "classes" is the number in `y`, and a dict gives each data set its
        own.
    kinds : str or dict, optional
        The columns' kinds, as for `EvoClust`.
    runs : int, optional
        The number of seeds. By default 10; without `strategies`, as few as 3 on a large table.
    random_state : int or numpy.random.Generator, optional
        Fixes the seeds, and so everything but the times, whatever `n_jobs` is.
    n_jobs : int, optional
        Worker processes, of one thread each; 1 is quicker for a small grid. By default, all cores,
        or all of the cluster inside ``joblib.parallel_config(backend="dask")``, which needs two
        threads or more. Each worker holds the table, and is sent the code of loose plugins.
    scores : dict of str to callable, optional
        Further scores, each called as ``score(model, X, y)``. Higher is better.
    rank_by : str, optional
        The score that ranks the cells: "ari" with `y`, and "cohesion" without.
    progress : bool, optional
        Whether to show a bar. By default, only on a terminal.

    Returns
    -------
    Comparison or Study
        A `Study` for a dict of data sets.

    Notes
    -----
    With `y`, the scores are "ari" and "ami" (adjusted Rand index and mutual information),
    `class_recovery` and `misassigned`. The others need no classes, and are taken in one common
    space: at most 2,000 rows, encoded as ``EvoClust()`` encodes them, under the Euclidean distance.

    - "connectivity": the share of its rows' 10 nearest neighbours that a cluster keeps, beyond
      chance, averaged over clusters.
    - "cohesion": the labels' entropy / (1 + 100 (1 - connectivity)), so that the finest partition
      that cuts nothing apart wins.
    - "silhouette", "calinski_harabasz" and "davies_bouldin" (lower is better): as in scikit-learn.
    - "stability": the mean ARI with up to 10 other runs of the cell.

    One cluster scores 0 for the first three, so the ranking cannot say that there are no clusters.

    Another library's clusterer, or a pipeline that ends in one, is cloned. It gets rows scaled by
    the cell's normaliser with categories one-hot, the seed as every ``random_state``, and k as
    ``n_clusters`` or else ``n_components``; one with neither runs once for all values of k. It
    takes no distance but the default. Its noise counts as a cluster in the scores, but not in
    ``n_clusters``.

    Examples
    --------
    >>> from sklearn.cluster import DBSCAN
    >>> from sklearn.datasets import make_blobs
    >>> X, y = make_blobs(random_state=42)
    >>> methods = {"kmeans": "kmeans", "dbscan": DBSCAN(eps=0.02)}
    >>> result = ec.compare(X, y, strategies=methods, n_clusters=3, runs=2, n_jobs=1)
    >>> result.summary()["strategy"].tolist()
    ['kmeans', 'dbscan']
    """
    if not (runs is None or is_whole(runs, 1)):
        raise ValueError(f"runs must be a whole number of at least 1, not {runs!r}")
    given = _named(X, y) if isinstance(X, Mapping) else {None: (X, y)}
    scorers = _checked_scorers(scores)
    has_classes = all(classes is not None for _, classes in given.values())
    names = (*(CLASS_SCORES if has_classes else ()), *_BUILT_IN, *scorers)
    rank_by = require_score(names[0] if rank_by is None else rank_by, names)
    if rank_by == "stability" and runs == 1:
        raise ValueError("ranking by stability needs at least 2 runs")
    rng = np.random.default_rng(seed_of(random_state))
    sampling, datasets, grids = rng.integers(2**31), {}, {}
    for name, (rows, classes) in given.items():
        with _blaming(name if isinstance(X, Mapping) else None):
            datasets[name] = Dataset.of(rows, classes, kinds, np.random.default_rng(sampling))
            counts = _own_counts(n_clusters, name, datasets[name])
        grids[name] = expand(strategies, distances, normalisers, counts, kinds)
        if not grids[name].cells:
            key, why = grids[name].skipped.popitem()
            raise ValueError(f"no combination applies: {key.strategy} {why}")
    if runs is None:
        affordable = _CELLS // max(dataset.n_cells for dataset in datasets.values())
        runs = _RUNS if strategies is not None else min(max(affordable, _FEWEST_RUNS), _RUNS)
    seeds = rng.choice(2**31 - 1, runs, replace=False).tolist()

    parts, total = {}, runs * sum(len(grid.cells) for grid in grids.values())
    hidden = None if progress is None else not progress
    with tqdm(total=total, unit="fit", leave=False, disable=hidden) as bar:
        for name, (cells, skipped) in grids.items():
            keys, done = iter(cells), dict[Key, list[Fit]]()
            own: list[Fit] = []
            for fit in fit_all(cells.values(), seeds, scorers, datasets[name], n_jobs):
                own.append(fit)
                bar.update()
                if len(own) == runs:
                    if all(_REFUSES_NAN in (each.error or "") and not each.numbers for each in own):
                        skipped[next(keys)] = "takes no missing cells"
                    else:
                        done[next(keys)] = _closed(own, rank_by)
                    own = []
            fits, class_names = list(chain(*done.values())), datasets[name].class_names
            parts[name] = Comparison(list(done), seeds, fits, names, rank_by, class_names, skipped)
    has_own_k = isinstance(n_clusters, Mapping | str)
    result = Study(parts, has_own_k) if isinstance(X, Mapping) else parts[None]
    if len(result.skipped):
        warnings.warn("; ".join(notes(result.skipped)), stacklevel=2)
    return result


def _named(sets: Mapping[Hashable, Any], y: Any) -> dict[Hashable, tuple[Any, Any]]:
    """Each data set's table and classes."""
    if y is not None or not sets:
        raise ValueError("give data sets as {name: (X, y)} or {name: X}: at least one, and no y")
    is_pair = {
        name: isinstance(each, tuple | list) and len(each) == 2 and np.ndim(each[0]) != 1
        for name, each in sets.items()
    }
    named = {name: tuple(each) if is_pair[name] else (each, None) for name, each in sets.items()}
    lacking = [name for name, (_, classes) in named.items() if classes is None]
    if 0 < len(lacking) < len(named):
        raise ValueError(
            f"data set {lacking[0]!r} has no y: give classes for all sets, or for none"
        )
    return named


@contextmanager
def _blaming(name: Hashable) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        if name is None:
            raise
        raise ValueError(f"data set {name!r}: {error}") from error


def _own_counts(n_clusters: Any, name: Hashable, dataset: Dataset) -> Any:
    """What `n_clusters` comes to on one data set."""
    if isinstance(n_clusters, Mapping):
        if not is_whole(n_clusters.get(name), 1):
            raise ValueError("n_clusters as a dict needs a whole number for each data set")
        return n_clusters[name]
    if isinstance(n_clusters, str) and n_clusters == "classes":
        if dataset.class_names is None:
            raise ValueError("n_clusters='classes' needs y")
        return len(dataset.class_names)
    return n_clusters


def _checked_scorers(scores: Mapping[str, Scorer] | None) -> dict[str, Scorer]:
    if scores is None:
        return {}
    if not isinstance(scores, Mapping) or not all(map(callable, scores.values())):
        raise ValueError("scores must be a dict from a name to a function of (model, X, y)")
    for name in scores:
        if not isinstance(name, str) or name in _RESERVED or name.endswith(("_low", "_high")):
            raise ValueError(f"a score cannot be named {name!r}: use text that no column has")
    return dict(scores)


def _closed(fits: list[Fit], rank_by: str) -> list[Fit]:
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
    return fits
