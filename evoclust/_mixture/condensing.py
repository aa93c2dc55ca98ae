"""A few prototypes whose nearest-neighbour rule gives labelled rows their labels."""

import numpy as np
from scipy.sparse import csr_array

from evoclust._arrays import Floats, Ints
from evoclust._sampling import kmeans_plusplus
from evoclust.distances import Distance

#: A cluster starts with a cell for each root of its number of rows, up to this many.
_MOST_CELLS = 32


def condense(
    X: Floats, weights: Floats, labels: Ints, distance: Distance, rng: np.random.Generator
) -> tuple[Floats, Ints]:
    """Prototypes and the label of each. Only equal rows of different labels can be left wrong.

    The means of a few cells cover each cluster. Then, as in Hart's condensed nearest neighbour
    rule, rows that they mislabel become prototypes too.
    """
    means = []
    for label in range(labels.max() + 1):
        rows, shares = X[labels == label], weights[labels == label]
        count = min(round(len(rows) ** 0.5), _MOST_CELLS)
        seeds = rows[kmeans_plusplus(rows, shares, count, distance, rng)]
        cells = np.unique(distance.nearest(rows, seeds)[0], return_inverse=True)[1]
        members = csr_array((shares, (cells, np.arange(len(rows)))))
        means.append(members @ rows / members.sum(axis=1)[:, None])
    centres = np.vstack(means)
    clusters = np.repeat(np.arange(len(means)), list(map(len, means)))
    (cells, gaps), is_free = distance.nearest(X, centres), np.ones(len(X), dtype=bool)
    while len(wrong := np.flatnonzero((clusters[cells] != labels) & is_free)):
        # One for each cell and label: the farthest from that cell, and so deepest in its cluster.
        wrong = wrong[np.argsort(-gaps[wrong], kind="stable")]
        new = wrong[np.unique(cells[wrong] * len(means) + labels[wrong], return_index=True)[1]]
        rivals, lengths = distance.nearest(X, X[new])
        cells = np.where(lengths < gaps, len(centres) + rivals, cells)
        gaps, is_free[new] = np.minimum(gaps, lengths), False
        centres, clusters = np.vstack([centres, X[new]]), np.r_[clusters, labels[new]]
    return centres, clusters


def spread(gaps: Floats, weights: Floats) -> float:
    """The root mean square of the rows' distances from their prototypes, without overflow."""
    unit = gaps.max() or 1.0
    return float(unit * np.sqrt(np.average(np.square(gaps / unit), weights=weights)))
