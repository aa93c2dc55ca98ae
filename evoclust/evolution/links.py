"""Link neurons into clusters wherever no valley in the rows parts them."""

import numpy as np

from evoclust.arrays import Floats, Ints
from evoclust.evolution.valleys import Valleys, measure


def link_order(valleys: Valleys) -> tuple[Ints, Floats]:
    """Join neurons across their least convincing valley, again and again, until all are one.

    Returns the cluster of each neuron after 0, 1, ... K - 1 links, of shape (K, K), and the
    evidence z against each link.
    """
    K = len(valleys.counts)
    groups, heights = np.arange(K), valleys.log_heights.copy()
    levels, against = [groups.copy()], []
    for _ in range(K - 1):
        ends = groups[valleys.neurons]
        z = np.where(ends[:, 0] == ends[:, 1], np.inf, valleys.evidence(heights))
        edge = int(z.argmin())
        groups[groups == ends[edge, 1]] = ends[edge, 0]
        members = groups == ends[edge, 0]
        counts = valleys.counts[members]
        heights[members] = np.logaddexp.reduce(
            valleys.log_heights[members] + np.log(counts / counts.sum())
        )
        levels.append(np.unique(groups, return_inverse=True)[1])
        against.append(z[edge])
    return np.array(levels), np.array(against)


def link_levels(habitat, chromosome):
    levels, z = link_order(measure(habitat, chromosome))
    K = len(levels)
    price = np.log(K) + 0.0
    return levels, np.r_[0, np.cumsum(np.maximum(z, 0) ** 2 / 2)] + price * np.arange(K - 1, -1, -1)
