"""Link the neurons of a mixture into clusters, and price each number of clusters."""

from typing import NamedTuple

import numpy as np

from evoclust._arrays import Floats, Ints
from evoclust._links.lumps import excess, link_by_likeness
from evoclust._links.mixture import Mixture
from evoclust._links.valleys import conviction, link_by_valleys

__all__ = ["Levels", "Mixture", "link"]

#: In up to this many directions, rows are dense enough to show a free form.
_FREE_DIRECTIONS = 3

#: A direction tells neurons apart if all rows' variance along it is this many times theirs.
_TELLING = 4.0

#: A valley of this z is real, however simple the rest of the rows look.
_UNDENIABLE = 3.0


class Levels(NamedTuple):
    """For 0, 1, ... K - 1 links: each neuron's cluster (K, K), and that grouping's nats (K,)."""

    clusters: Ints
    prices: Floats


def link(mixture: Mixture) -> Levels:
    """A link costs the evidence against it, and every cluster but the first a fixed fee."""
    K = len(mixture.neurons)
    if K == 1:
        return Levels(np.zeros((1, 1), dtype=np.int64), np.zeros(1))
    if _is_free_form(mixture):
        clusters, z = link_by_valleys(mixture)
        prices = np.r_[0, np.cumsum(np.square(np.maximum(z, 0)) / 2)]
        # Columns that are independent and single-peaked have faint valleys only by chance.
        if z.max() < _UNDENIABLE and excess(mixture, np.ones(K, dtype=bool), heavy=False) <= 0:
            prices[-1] = 0.0
    else:
        clusters, prices = link_by_likeness(mixture)
    return Levels(clusters, prices + conviction(K) ** 2 / 2 * np.arange(K - 1, -1, -1))


def _is_free_form(mixture: Mixture) -> bool:
    """Whether the rows have few columns, or many neurons tile a few directions among them."""
    if mixture.X.shape[1] <= _FREE_DIRECTIONS:
        return True
    if len(mixture.neurons) <= 4:
        return False
    shares = mixture.counts / mixture.counts.sum()
    total = mixture.joint_moments(shares > 0)[1]
    precision = np.tensordot(shares, np.linalg.inv(mixture.moments[1]), 1)
    ratios = np.linalg.eigvals(precision @ total).real
    directions = int((ratios > _TELLING).sum())
    return 1 <= directions <= _FREE_DIRECTIONS and len(shares) > 2 * (directions + 1)
