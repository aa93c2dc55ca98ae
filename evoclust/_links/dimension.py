"""Whether the neighbour graph or the density is the better evidence for links.

The rows are compared with a *surrogate*: the same rows, with each principal component shuffled by
itself. It has their covariance and nothing else of their structure. A few bells have as many
dimensions near a row as their surrogate has, and a mixture describes them well. Images and
embeddings lie on curved sheets and in clumps of far fewer dimensions than they span, which no
affordable mixture follows, but their neighbours do.
"""

from typing import NamedTuple

import numpy as np

from evoclust._arrays import Floats, Ints
from evoclust._links.neighbours import bearings, nearest
from evoclust._mixture.evidence import Evidence
from evoclust.distances import Minkowski

#: Rows that span fewer dimensions than this are within reach of a mixture, whatever their shape.
MANY = 9

#: Rows are folded if they have less than this share of their surrogate's dimensions.
_FOLDED = 0.85

#: Bells this many nats denser than their surrogate are so far apart that the graph will do.
_APART = 2.5

#: Rows whose lengths scatter this many times as much as in a bell lie along rays, which take many
#: neurons and which the graph sees as points.
_RAYS = 3.0

#: All but this share of the rows must be denser than the surrogate's. A dense core in a halo is
#: a matter of density, to which the graph is blind.
_SPARSEST = 0.1

#: Arms have more than this skewness, or keep under this share of their neighbours by distance.
_THINNING, _KEPT = 0.45, 0.92

_PROBES, _NEIGHBOURS = 500, 10


class _Surroundings(NamedTuple):
    """Levina and Bickel's intrinsic dimension, and the log distance to a sparse row's neighbour."""

    dimension: float
    reach: float


def centred(evidence: Evidence) -> Floats:
    """The rows' numbers about their mean, in which piles and wild rows have no say.

    A category would keep all of a row's neighbours within its level, however idle it is.
    """
    evidence = evidence.numbers
    weights = evidence.damped_weights * ~evidence.is_pile
    return evidence.X - weights @ evidence.X / weights.sum()


def shrunk(X: Floats) -> Floats:
    """Centred principal components, each times the share of its variance that the last lacks.

    Rows of terms have no cliff in their spectrum, and their many late components, each of chance
    and a few like rows, would drown the topics. This is the posterior mean of probabilistic PCA.
    """
    variances = X.var(axis=0)
    return X * (1 - variances.min() / (variances + 1e-300))


def true_repeats(evidence: Evidence) -> int:
    """`evidence.repeats`, or 1 if those rows are hardly nearer to each other than to the rest.

    They were told by a leap in dimension, which curves and small clusters make too.
    """
    n, repeats = len(evidence.X), evidence.repeats
    if repeats == 1 or evidence.numbers.X.shape[1] < MANY:
        return repeats
    lengths = nearest(bearings(centred(evidence)), np.arange(0, n, 1 + n // _PROBES), repeats)[1]
    return repeats if np.median(lengths[:, -1] - 2 * lengths[:, -2]) > 0 else 1


def needs_graph(evidence: Evidence) -> bool:
    """The same answer for the same rows, whatever the seed."""
    n, d = evidence.numbers.X.shape
    if d < MANY or n <= 2 * _NEIGHBOURS * evidence.repeats:
        return False
    X, rng = centred(evidence), np.random.default_rng(0)
    X = X[evidence.numbers.damped_weights > evidence.weights / 2]
    X = X @ np.linalg.eigh(X.T @ X)[1]
    probes = rng.permutation(len(X))[:_PROBES]
    surrogate = _surroundings(rng.permuted(X[:: evidence.repeats], axis=0), probes, 1)
    if surrogate.dimension < MANY:
        return False
    rows = _surroundings(X, probes, evidence.repeats)
    gain = surrogate.dimension * (surrogate.reach - rows.reach)
    if rows.dimension < _FOLDED * surrogate.dimension:
        return gain > 0
    # The log of a bell's radius has a variance of 1 / (2 dimension).
    scatter = np.log(np.square(X).sum(axis=1) + 1e-300).std() * np.sqrt(surrogate.dimension / 2)
    return bool(gain > (_APART / 4 if scatter > _RAYS else _APART))


def are_arms(X: Floats, labels: Ints, nearest_rows: Ints, are_terms: bool = False) -> bool:
    """Whether communities of centred rows are only directions in which one body reaches out.

    Skewed columns give a body an arm each. An arm thins outward, where a cluster's stragglers
    lie toward the rest; and its rows are near in bearing, as `nearest_rows` (n, m) has it,
    but nearer still to the body's core. As any term is skewed, rows of terms show a little of
    either sign, and are judged by the mean of the two.
    """
    sizes = np.bincount(labels)
    sums = np.column_stack([np.bincount(labels, column) for column in X.T])
    along = np.einsum("ij,ij->i", X, sums[labels])
    along -= (np.bincount(labels, along) / sizes)[labels]
    along /= np.sqrt(np.bincount(labels, along**2) / sizes)[labels] + 1e-300
    skewness = np.median((np.bincount(labels, along**3) / sizes)[labels])
    probes = np.arange(0, len(X), 1 + len(X) // _PROBES)
    closest = Minkowski().closest(X[probes], X, nearest_rows.shape[1] + 1)[0][:, 1:]
    plain, own = (
        (labels[i] == labels[probes, None]).mean() for i in (closest, nearest_rows[probes])
    )
    signs = np.array([skewness / _THINNING, (1 - plain / (own + 1e-300)) / (1 - _KEPT)])
    return bool((signs.mean() if are_terms else signs.max()) > 1)


def _surroundings(X: Floats, probes: Ints, repeats: int) -> _Surroundings:
    k = min(_NEIGHBOURS * repeats, len(X) - 1)
    lengths = nearest(bearings(X), probes % len(X), k)[1][:, repeats - 1 :: repeats]
    logs = np.log(lengths + 1e-300)
    spread = float((logs[:, -1:] - logs[:, :-1]).mean())
    return _Surroundings(1 / (spread + 1e-9), float(np.quantile(logs[:, 0], 1 - _SPARSEST)))
