"""Step 4, refine: from a solution that fits the sample to one that fits all rows."""

from functools import partial

import numpy as np

from evoclust._arrays import Floats
from evoclust._estimator.encode import Encoding
from evoclust._estimator.sample import Filler
from evoclust._estimator.settings import Settings
from evoclust._mixture import refining
from evoclust._mixture.solution import Solution
from evoclust.neurons._mixed import Mixed
from evoclust.scale import Chunk, Source


def refine(
    solution: Solution,
    table: Source,
    encoding: Encoding,
    filler: Filler | None,
    Z: Floats,
    settings: Settings,
) -> Solution:
    """Learn from every chunk, prepared as the sample `Z` was."""
    prepare = partial(_prepare, encoding, filler)
    # Segments of dependent levels are parts of useful size, which an oddity must not displace.
    is_shapeless = "segments" in solution.extras and isinstance(solution.neurons[0].order, Mixed)
    may_recruit = settings.strategy.recruits and not is_shapeless
    orders = settings.orders if may_recruit and solution.prior else ()
    most = settings.n_clusters or settings.max_clusters or table.n_rows
    return refining.refine(solution, table, prepare, Z, settings.n_jobs, orders, most)


def _prepare(encoding: Encoding, filler: Filler | None, chunk: Chunk) -> tuple[Floats, Floats]:
    X, weights, _ = chunk
    weights = weights * encoding.usable(X)
    if not weights.all():
        X, weights = X[weights > 0], weights[weights > 0]
    if filler is not None:
        X, factors = filler.fill(X)
        weights = weights * factors
    return (encoding.encode(X) if len(X) else np.empty((0, encoding.width))), weights
