"""The default estimator, and the variants of it that the ablation compares, on one thread."""

import time
from pathlib import Path

import numpy as np

import evoclust as ec
from benchmarks.quality.runs import Answer, Method, result_path


def _with(**settings) -> Method:
    def method(data_set, k, seed):
        return ec.EvoClust(k, random_state=seed, n_jobs=1, **settings).fit(data_set.X)

    return method


default = _with()


def _restarts(default_folder: Path) -> Method:
    """The fittest of as many local searches, from fresh seeds, as the default's time allows."""
    search = _with(strategy=ec.MessyGA(population=1, generations=0))

    def method(data_set, k, seed):
        budget = np.load(result_path(default_folder, data_set, k is not None, seed))["seconds"]
        start, models = time.perf_counter(), []
        # Another round begins if at least half of it fits.
        while not models or (time.perf_counter() - start) * (1 + 0.5 / len(models)) < budget:
            models.append(search(data_set, k, seed + 1000 * (len(models) + 1)))
        fittest = min(models, key=lambda model: model.fitness_)
        return Answer(fittest.labels_, fittest.fitness_)

    return method


def variants(out: Path) -> dict[str, Method]:
    """Each variant by name. "restarts" needs the results of "default" under `out`."""
    return {
        "default": default,
        "restarts": _restarts(out / "default"),
        "budget-x4": _with(strategy=ec.MessyGA(population=16, patience=4, generations=40)),
        "no-links": _with(strategy=ec.MessyGA(links=False)),
        "no-order-3": _with(orders=(1, 2)),
        "no-crossover": _with(strategy=ec.MessyGA(crossover_rate=0)),
    }
