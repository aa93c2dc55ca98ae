"""One fit and its scores: the unit of work that goes to a worker."""

import pickle
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, TypeAlias

import numpy as np
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from evoclust._arrays import Ints
from evoclust._comparison.agreement import CLASS_SCORES, contingency
from evoclust._comparison.grid import reason, with_setting
from evoclust._comparison.internal import CommonSpace
from evoclust._comparison.pickling import pack

Scorer: TypeAlias = Callable[[Any, Any, Any], float]


@dataclass(frozen=True)
class Dataset:
    """What every fit is run on and judged by. `classes` is `y` as numbers, -1 where missing."""

    X: Any
    y: Any
    classes: Ints | None
    space: CommonSpace


@dataclass
class Fit:
    """The outcome of one fit.

    Attributes
    ----------
    numbers : dict
        The scores, ``n_clusters`` and ``seconds``.
    error : str or None
    model : estimator or None
    sample_labels : ndarray or None
        The labels of the rows in the common space.
    confusion : tuple or None
        Sparse counts by class and cluster, and the label of each column.
    """

    numbers: dict[str, float] = field(default_factory=dict)
    error: str | None = None
    model: Any = None
    sample_labels: Ints | None = None
    confusion: tuple[Any, Ints] | None = None


def fit_once(
    estimator: Any, scorers: Mapping[str, Scorer], dataset: Dataset, seed: int, threads: int
) -> Fit:
    """Fit a copy of `estimator` and score it. A failure is returned, not raised."""
    fit = Fit()
    try:
        model = with_setting(
            with_setting(clone(estimator), "random_state", seed), "n_jobs", threads
        )
        with threadpool_limits(threads):
            start = perf_counter()
            model.fit(dataset.X)
            fit.numbers = {"seconds": perf_counter() - start, "n_clusters": model.n_clusters_}
            _score(fit, model, scorers, dataset)
        own_jobs = {k: v for k, v in estimator.get_params().items() if k.endswith("n_jobs")}
        fit.model = model.set_params(**own_jobs)
    except Exception as error:
        return Fit(error=reason(error))
    return fit


def fit_packed(payload: bytes, dataset: Dataset, seed: int, threads: int) -> bytes:
    """`fit_once` in a worker. Unpacking is done here, where its failure loses only this fit."""
    try:
        estimator, scorers = pickle.loads(payload)
        return pack(fit_once(estimator, scorers, dataset, seed, threads))
    except Exception as error:
        return pack(unpicklable(error))


def unpicklable(error: Exception) -> Fit:
    return Fit(error=f"cannot pass between processes, so use n_jobs=1 ({reason(error)})")


def _score(fit: Fit, model: Any, scorers: Mapping[str, Scorer], dataset: Dataset) -> None:
    fit.sample_labels = model.labels_[dataset.space.rows]
    fit.numbers |= dataset.space.scores(fit.sample_labels)
    if dataset.classes is not None:
        known = dataset.classes >= 0
        classes = dataset.classes[known]
        clusters, labels = np.unique(model.labels_[known], return_inverse=True)
        fit.numbers |= {name: score(classes, labels) for name, score in CLASS_SCORES.items()}
        fit.confusion = contingency(classes, labels), clusters
    faults = []
    for name, scorer in scorers.items():
        try:
            fit.numbers[name] = float(scorer(model, dataset.X, dataset.y))
        except Exception as error:
            faults.append(f"score {name!r} failed ({reason(error)})")
    fit.error = "; ".join(faults) or None
