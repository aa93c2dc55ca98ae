"""One fit and its scores: the unit of work that goes to a worker."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from evoclust._arrays import Ints
from evoclust._comparison.agreement import CLASS_SCORES, contingency, encode, in_memory
from evoclust._comparison.grid import Cell, reason
from evoclust._comparison.internal import CommonSpace

type Scorer = Callable[[Any, Any, Any], float]


@dataclass(frozen=True)
class Dataset:
    """What every fit is run on and judged by. `classes` is `y` as numbers, -1 where missing."""

    X: Any
    y: Any
    classes: Ints | None
    class_names: pd.Index | None
    space: CommonSpace
    n_cells: int

    @classmethod
    def of(cls, X: Any, y: Any, kinds: Any, rng: np.random.Generator) -> Self:
        named = kinds.items() if isinstance(kinds, Mapping) else ()
        table = in_memory(X, [str(name) for name, kind in named if kind == "category"])
        classes, class_names = (None, None) if y is None else encode(y, table.n_rows)
        if not (hasattr(X, "columns") or sparse.issparse(X) or table.columns.levels):
            X = table.whole().X
        space = CommonSpace.of(table, rng, kinds)
        return cls(X, y, classes, class_names, space, table.n_rows * table.columns.width)


@dataclass
class Fit:
    """The outcome of one fit."""

    #: The scores, ``n_clusters`` and ``seconds``.
    numbers: dict[str, float] = field(default_factory=dict)
    error: str | None = None
    model: Any = None
    #: The labels of the rows in the common space.
    sample_labels: Ints | None = None
    #: Sparse counts by class and cluster, and the label of each column.
    confusion: tuple[Any, Ints] | None = None


def fit_once(
    cell: Cell, scorers: Mapping[str, Scorer], dataset: Dataset, seed: int, threads: int
) -> Fit:
    """Fit a copy of the cell's estimator and score it. A failure is returned, not raised."""
    if isinstance(cell, str):
        return Fit(error=cell)
    try:
        seeds, jobs = _nested(cell, "random_state"), _nested(cell, "n_jobs")
        model = clone(cell).set_params(**dict.fromkeys(seeds, seed), **dict.fromkeys(jobs, threads))
        with threadpool_limits(threads):
            start = perf_counter()
            model.fit(dataset.X)
            seconds = perf_counter() - start
            fit = Fit({"seconds": seconds, "n_clusters": model.n_clusters_}, model=model)
            _score(fit, model, scorers, dataset)
        model.set_params(**jobs)
    except Exception as error:
        return Fit(error=reason(error))
    return fit


def _nested(estimator: Any, name: str) -> dict[str, Any]:
    """Every parameter of that name, however deeply it is nested."""
    parameters = estimator.get_params()
    return {path: value for path, value in parameters.items() if path.split("__")[-1] == name}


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
