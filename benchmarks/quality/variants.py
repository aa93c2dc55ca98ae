"""The default estimator, and the variants of it that the ablation compares."""

import time
from pathlib import Path

import numpy as np

import evoclust as ec
from benchmarks.quality.runs import Method, result_path


def _fit(data_set, k, seed, **settings):
    model = ec.EvoClust(k, random_state=seed, **settings).fit(data_set.X)
    return model.labels_, model.history_["best_fitness"].iloc[-1]


def _with(**settings) -> Method:
    return lambda data_set, k, seed: _fit(data_set, k, seed, **settings)


def _restarts(default_folder: Path) -> Method:
    """The local search alone, from as many fresh starts as the default's own time allows."""

    def method(data_set, k, seed):
        budget = np.load(result_path(default_folder, data_set, k is not None, seed))["seconds"]
        start, results = time.perf_counter(), []
        # Another round begins if at least half of it fits.
        while not results or (time.perf_counter() - start) * (1 + 0.5 / len(results)) < budget:
            strategy = ec.MessyGA(generations=0, hall_of_fame=1)
            results.append(_fit(data_set, k, seed + 1000 * len(results), strategy=strategy))
        return min(results, key=lambda result: result[1])

    return method


def variants(out: Path) -> dict[str, Method]:
    """Each variant by name. "restarts" needs the results of "default" under `out`."""
    return {
        "default": _with(),
        "restarts": _restarts(out / "default"),
        "budget-x4": _with(strategy=ec.MessyGA(population=16, patience=4, generations=40)),
        "no-links": _with(strategy=ec.MessyGA(links=False)),
        "no-order-3": _with(orders=(1, 2)),
        "no-crossover": _with(strategy=ec.MessyGA(crossover_rate=0)),
    }
