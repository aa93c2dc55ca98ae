"""The default estimator, and the variants of it that the ablation compares."""

import time

import numpy as np

import evoclust as ec
from benchmarks.quality.runs import Method


def _fit(data_set, k, seed, **settings):
    model = ec.EvoClust(k, random_state=seed, **settings).fit(data_set.X)
    return model.labels_, model.history_["best_fitness"].iloc[-1]


def _with(**settings) -> Method:
    return lambda data_set, k, seed: _fit(data_set, k, seed, **settings)


def restarts(data_set, k, seed):
    """The local search alone, from as many fresh starts as fit into the default's time."""
    start = time.perf_counter()
    _fit(data_set, k, seed)
    budget, results = time.perf_counter() - start, []
    start = time.perf_counter()
    # The round that crosses the limit still counts, so restarts never get less time.
    while time.perf_counter() - start < budget:
        strategy = ec.MessyGA(generations=0, hall_of_fame=1)
        results.append(_fit(data_set, k, seed + 1000 * len(results), strategy=strategy))
    return results[int(np.argmin([fitness for _, fitness in results]))]


VARIANTS: dict[str, Method] = {
    "default": _with(),
    "restarts": restarts,
    "budget-x4": _with(strategy=ec.MessyGA(population=16, patience=4, generations=40)),
    "no-links": _with(strategy=ec.MessyGA(links=False)),
    "no-order-3": _with(orders=(1, 2)),
    "no-crossover": _with(strategy=ec.MessyGA(crossover_rate=0)),
}
