"""Clusters in words and in the user's units."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np

from evoclust._arrays import Floats
from evoclust._estimator.contrasts import contrasts, graded, phrases
from evoclust._estimator.embedding import Globe
from evoclust._estimator.stability import stability
from evoclust._estimator.state import FittedState
from evoclust._estimator.typical import typical_rows
from evoclust._mixture.solution import Solution

if TYPE_CHECKING:
    import pandas as pd

#: A table with more columns than this is summed up by top columns and typical rows.
WIDE = 100
_TOP_COLUMNS = 10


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
        if solution.rule == "nearest" and len(own) == 1 and not state.encoding.embedding:
            centres[cluster] = decode(solution.centres[own[0]])
    return centres, spreads


def is_wide(state: FittedState) -> bool:
    """Whether the columns are too many to read, or are distances to rows."""
    return state.encoding.columns.width > WIDE or state.encoding.columns.is_pairwise


def descriptions(state: FittedState, most: int = 3, families: Any = 0) -> list[list[str]]:
    """For each cluster, a few phrases on how it differs from any others of its family, or all."""
    if state.encoding.columns.is_pairwise:
        return [[] for _ in range(state.solution.n_clusters)]
    centres, spreads = centres_and_spreads(state)
    if isinstance(state.encoding.embedding, Globe):
        return [[_around(*centre)] for centre in centres]
    families, found = np.broadcast_to(families, len(centres)), []
    for i, family in enumerate(families):
        is_kin = families == family
        shares = _shares(state) * (is_kin if is_kin.sum() > 1 else 1)
        found.append(
            phrases(i, centres, contrasts(i, centres, spreads, shares), state.encoding, most)
        )
    return graded(found, centres, spreads)


def top_columns(state: FittedState) -> list[list[str]]:
    """For each cluster, the columns in which it lies farthest above the others.

    The gap between the means is weighed by how clear it is, so that neither a word that one text
    has nor a word that all have comes first.
    """
    if state.encoding.columns.is_pairwise:
        return [[] for _ in range(state.solution.n_clusters)]
    centres, spreads = centres_and_spreads(state)
    shares, names = _shares(state), state.encoding.expanded.names
    overall = shares @ centres
    spread = np.sqrt(shares @ (np.square(spreads) + np.square(centres - overall)))
    leads = (centres - overall) / (spread + np.median(spread) + 1e-300)
    ranked = np.argsort(-leads, axis=1, kind="stable")[:, :_TOP_COLUMNS]
    return [
        [names[j] for j in own if lead[j] > 1e-9] for own, lead in zip(ranked, leads, strict=True)
    ]


def by_column(state: FittedState) -> dict[str, list[Any]]:
    """Each cluster's "centre" and "spread", as a list with an array for each of the d columns.

    For a column of levels they are the commonest level, and the share of rows that have another.
    """
    kinds, columns = state.encoding.kinds, state.encoding.columns
    centres, spreads = centres_and_spreads(state)
    firsts = kinds.sources.searchsorted(np.arange(columns.width))
    found = {"centre": list(centres.T[firsts]), "spread": list(spreads.T[firsts])}
    for j in kinds.slots:
        shares = centres[:, kinds.span(j)]
        found["centre"][j] = np.array(kinds.titles(columns, j), object)[shares.argmax(axis=1)]
        found["spread"][j] = (1 - shares.max(axis=1)).clip(0, 1)
    for j in (j for j in columns.ordered if j not in kinds.slots):
        levels = np.array(columns.levels_of(j), object)
        places = np.rint(found["centre"][j]).clip(0, len(levels) - 1).astype(np.int64)
        found["centre"][j] = levels[places]
    return found


def summarise(state: FittedState, n_jobs: int | None) -> pd.DataFrame:
    """The table that `EvoClust.summary` returns."""
    import pandas as pd

    solution, statistics = state.solution, state.statistics
    clusters = pd.RangeIndex(solution.n_clusters, name="cluster")
    facts: dict[str, Any] = {
        "size": statistics.sizes,
        "share": _shares(state),
        "outliers": statistics.outliers,
        "shape": [_shape(solution, cluster) for cluster in clusters],
        "set_apart_by": [", ".join(own) for own in descriptions(state)],
        "stability": stability(state, n_jobs).clusters,
    }
    if is_wide(state):
        facts["top_columns"] = top_columns(state)
        facts["typical_rows"] = [own[own >= 0].tolist() for own in typical_rows(state)]
        return pd.DataFrame(facts, clusters)
    found, names = by_column(state), state.encoding.columns.names
    figures = pd.DataFrame(dict(enumerate(found["centre"] + found["spread"])), clusters)
    titles = [f"{figure}_{name}" for figure in found for name in names]
    return pd.concat([pd.DataFrame(facts, clusters), figures.set_axis(titles, axis=1)], axis=1)


def _around(north: float, east: float) -> str:
    east = 180 - (180 - east) % 360
    pole, side = "S" if north < 0 else "N", "W" if east < 0 else "E"
    return f"around {abs(north):.2f}\u00b0{pole} {abs(east):.2f}\u00b0{side}"


def _shares(state: FittedState) -> Floats:
    return state.statistics.weights / state.statistics.weights.sum()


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
