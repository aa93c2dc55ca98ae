"""The one fitted state: all that a model is, apart from its settings."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from evoclust._arrays import Floats, Ints
from evoclust._estimator.encode import Encoding
from evoclust._estimator.witnesses import Witnesses
from evoclust._mixture.solution import Solution
from evoclust._strategy import Strategy
from evoclust.distances import Distance
from evoclust.scale import Source


@dataclass(frozen=True, eq=False)
class ClusterStatistics:
    """Each cluster's rows in a few numbers, in the user's units.

    `means` and `deviations`, of shape (k, D), are of the expanded columns, so that a one-hot
    column's mean is its level's share. They leave out outliers and missing cells, and are NaN
    where that leaves nothing.
    """

    sizes: Ints
    outliers: Ints
    weights: Floats
    means: Floats
    deviations: Floats


@dataclass(frozen=True, eq=False)
class Stability:
    """The mean ARI with other searches, and each cluster's mean best Jaccard index; or NaN."""

    overall: float
    clusters: Floats


_UNCOUNTED = ClusterStatistics(*np.empty((5, 0)))


@dataclass(eq=False)
class FittedState:
    """What a fit learns. A model file holds these fields, and the last four are None there.

    Attributes
    ----------
    n_clusters : int or None
        As the user set it.
    seed, n_batches : int
        Together they give each batch of `partial_fit` its own random numbers.
    labels, outliers : array of shape (n,), or None
        Dask arrays for a Dask table. A runner-up on a long table has none until they are read,
        and until then its `statistics` are estimates.
    runners_up : dict
        The states of the "alternatives", "hall_of_fame" and "finest" level, once worked out.
    stability : Stability or None
        None until it is worked out from the `witnesses`, which the runners-up share.
    typical_rows : array of shape (k, 5), or None
        Likewise.
    medoids : array of shape (k,), or None
        Under precomputed distances, the training row that is each cluster's centre.
    rows : Source or None
        For working out the runners-up: a private copy of the table, or of a sample of it.
    table : Source or None
        The user's own table, if `rows` is only a sample. `checksum` tells if it has changed.
    """

    strategy: Strategy
    distance: Distance
    n_clusters: int | None
    seed: int
    n_batches: int
    encoding: Encoding
    solution: Solution
    statistics: ClusterStatistics = _UNCOUNTED
    labels: Any = None
    outliers: Any = None
    runners_up: dict[str, list[FittedState]] = field(default_factory=dict)
    stability: Stability | None = None
    typical_rows: Ints | None = None
    medoids: Ints | None = None
    witnesses: Witnesses | None = None
    rows: Source | None = None
    table: Source | None = None
    checksum: int | None = None
