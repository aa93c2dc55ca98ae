"""Step 4, refine: from a solution that fits the sample to one that fits all rows."""

from functools import partial

import numpy as np

from evoclust._arrays import Floats
from evoclust._estimator.encode import Encoding
from evoclust._estimator.settings import Settings
from evoclust._mixture import refining
from evoclust._mixture.imputation import Imputer, discounts, has_enough
from evoclust._mixture.solution import Solution
from evoclust.scale import Chunk, Source


def refine(
    solution: Solution,
    table: Source,
    encoding: Encoding,
    imputer: Imputer | None,
    Z: Floats,
    settings: Settings,
) -> Solution:
    """Learn from every chunk, prepared as the sample `Z` was."""
    prepare = partial(_prepare, encoding, imputer)
    orders = settings.orders if settings.strategy.recruits and solution.prior else ()
    most = settings.n_clusters or settings.max_clusters or table.n_rows
    return refining.refine(solution, table, prepare, Z, settings.n_jobs, orders, most)


def _prepare(encoding: Encoding, imputer: Imputer | None, chunk: Chunk) -> tuple[Floats, Floats]:
    X, weights, _ = chunk
    if imputer is not None and (gaps := np.isnan(X)).any():
        weights = weights * discounts(gaps) * has_enough(gaps)
        X, weights = imputer.fill(X[weights > 0]), weights[weights > 0]
    elif not weights.all():
        X, weights = X[weights > 0], weights[weights > 0]
    return (encoding.encode(X) if len(X) else X), weights
