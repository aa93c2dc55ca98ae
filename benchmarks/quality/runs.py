"""Fit each set, and keep every result on disk so that a run can be resumed or shared out."""

import os
import time
from collections.abc import Callable, Iterable
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

from benchmarks.quality.suite import DataSet
from evoclust import EvoClust


class Answer(NamedTuple):
    """What is kept of a fit, under the estimator's names."""

    labels_: np.ndarray
    fitness_: float = np.nan
    stability_: float = np.nan


#: Takes a set, k or None, and a seed.
Method = Callable[[DataSet, int | None, int], Answer | EvoClust]


def result_path(folder: Path, data_set: DataSet, k_given: bool, seed: int) -> Path:
    return folder / f"{data_set.name.replace('/', '-')}-{'k' if k_given else 'free'}-{seed}.npz"


def measure(
    method: Method, sets: list[DataSet], seeds: Iterable[int], folder: Path, modes=(True, False)
) -> pd.DataFrame:
    """A row for each set, mode and seed. Fits whose file exists are not repeated."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for seed in seeds:
        for data_set in sets:
            for k_given in modes:
                path = result_path(folder, data_set, k_given, seed)
                if not path.exists():
                    _record(method, data_set, data_set.k if k_given else None, seed, path)
                with np.load(path) as saved:
                    rows.append(
                        {
                            "group": data_set.group,
                            "dataset": data_set.name,
                            "k_given": k_given,
                            "seed": seed,
                            "ari": data_set.score(saved["labels"], k_given),
                            "k": len(np.unique(saved["labels"])),
                            "fitness": float(saved["fitness"]) / len(data_set.X),
                            "stability": float(saved["stability"]),
                            "seconds": float(saved["seconds"]),
                        }
                    )
    return pd.DataFrame(rows)


def agreement(folder: Path, data_set: DataSet, k_given: bool, seeds: Iterable[int]) -> float:
    """The mean ARI between the labels of each two seeds, once they are measured."""
    labels = [np.load(result_path(folder, data_set, k_given, seed))["labels"] for seed in seeds]
    return float(np.mean([adjusted_rand_score(*pair) for pair in combinations(labels, 2)]))


def _record(method: Method, data_set: DataSet, k: int | None, seed: int, path: Path) -> None:
    with threadpool_limits(1):
        start = time.perf_counter()
        answer = method(data_set, k, seed)
        seconds = time.perf_counter() - start
    figures = {name.rstrip("_"): getattr(answer, name) for name in Answer._fields}
    draft = path.with_suffix(f".draft-{os.getpid()}.npz")
    np.savez_compressed(draft, seconds=seconds, **figures)
    draft.replace(path)
