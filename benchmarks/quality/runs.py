"""Fit each set, and keep every result on disk so that a run can be resumed."""

import time
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.quality.suite import DataSet

#: Takes a set, k or None, and a seed; returns labels and the fitness reached.
Method = Callable[[DataSet, int | None, int], tuple[np.ndarray, float]]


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
                    start = time.perf_counter()
                    labels, fitness = method(data_set, data_set.k if k_given else None, seed)
                    seconds, draft = time.perf_counter() - start, folder / f"{path.stem}.draft.npz"
                    np.savez(draft, labels=labels, seconds=seconds, fitness=fitness)
                    draft.replace(path)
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
                            "seconds": float(saved["seconds"]),
                        }
                    )
    return pd.DataFrame(rows)
