"""Clusters in words and in the user's units."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from evoclust._arrays import Floats
from evoclust._estimator.stability import stability
from evoclust._estimator.state import FittedState
from evoclust._mixture.solution import Solution

if TYPE_CHECKING:
    import pandas as pd

# A column sets a cluster apart if its centre is typically this many deviations from the others'.
_APART = 1.0
# Beyond this many deviations two clusters hardly overlap, and further counts for little more.
_CLEAR = 3.0
_MOST_COLUMNS = 3


def centres_and_spreads(state: FittedState) -> tuple[Floats, Floats]:
    """Of each cluster, in the user's units: from its rows, and failing them from its neurons."""
    solution, decode = state.solution, state.encoding.unscale
    centres, spreads = state.statistics.means.copy(), state.statistics.deviations.copy()
    for cluster, own in solution.members.items():
        if (unknown := np.isnan(centres[cluster] + spreads[cluster])).any():
            centre, deviation = _moments(solution, own)
            low, middle, high = decode(centre + np.outer([-1, 0, 1], deviation))
            centres[cluster, unknown] = middle[unknown]
            spreads[cluster, unknown] = np.abs(high - low)[unknown] / 2
        if solution.rule == "nearest" and len(own) == 1:
            centres[cluster] = decode(solution.centres[own[0]])
    return centres, spreads


def summarise(state: FittedState, n_jobs: int | None) -> "pd.DataFrame":
    """The table that `EvoClust.summary` returns."""
    import pandas as pd

    solution, statistics, names = state.solution, state.statistics, state.encoding.expanded.names
    clusters = pd.RangeIndex(solution.n_clusters, name="cluster")
    centres, spreads = centres_and_spreads(state)
    shares = statistics.weights / statistics.weights.sum()
    words = {
        "size": statistics.sizes,
        "share": shares,
        "outliers": statistics.outliers,
        "shape": [_shape(solution, cluster) for cluster in clusters],
        "set_apart_by": [_apart(cluster, centres, spreads, shares, names) for cluster in clusters],
        "stability": stability(state, n_jobs).clusters,
    }
    columns = [f"{figure}_{name}" for figure in ("centre", "spread") for name in names]
    figures = pd.DataFrame(np.hstack([centres, spreads]), clusters, columns)
    return pd.concat([pd.DataFrame(words, clusters), figures], axis=1)


def _moments(solution: Solution, own: np.ndarray) -> tuple[Floats, Floats]:
    """The centre and each column's deviation of a mixture of some neurons."""
    shares = solution.weights[own] / solution.weights[own].sum()
    neurons = [solution.neurons[i] for i in own]
    variances = np.array([order.deviations(tensor) for order, tensor in neurons]) ** 2
    centre = shares @ solution.centres[own]
    return centre, np.sqrt(shares @ (variances + (solution.centres[own] - centre) ** 2))


def _shape(solution: Solution, cluster: int) -> str:
    own = solution.members[cluster]
    shapes = Counter(solution.neurons[i].order.shape for i in own).most_common()
    if len(own) == 1:
        return shapes[0][0]
    return "linked: " + ", ".join(f"{n} {shape}{'s' * (n > 1)}" for shape, n in shapes)


def _apart(
    cluster: int, centres: Floats, spreads: Floats, shares: Floats, names: Sequence[str]
) -> str:
    """The columns in which a cluster differs most from each of the others, with the direction."""
    others = np.where(np.arange(len(shares)) == cluster, 0.0, np.maximum(shares, 1e-12))
    if not others.any():
        return ""
    gaps = centres[cluster] - centres
    # Rounding in the centres of a constant column must not count as a difference.
    pooled = np.hypot(spreads[cluster], spreads) / np.sqrt(2) + 1e-9 * np.abs(centres).max(axis=0)
    effects = gaps / np.maximum(np.abs(gaps) + _CLEAR * pooled, np.finfo(float).tiny)
    strength, direction = others @ np.abs(effects) / others.sum(), others @ effects / others.sum()
    phrases = []
    for j in np.argsort(-strength, kind="stable")[:_MOST_COLUMNS]:
        if strength[j] >= _APART / (_APART + _CLEAR):
            is_between = abs(direction[j]) < strength[j] / 2
            word = "middling" if is_between else "high" if direction[j] > 0 else "low"
            phrases.append(f"{word} {names[j]}")
    return ", ".join(phrases)
