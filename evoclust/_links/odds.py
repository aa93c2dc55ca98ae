"""The odds that a border between two neurons is a border between clusters.

A mixture takes several neurons either because the rows are several *components*, or because one
body has a shape that no neuron has, so that they are its *tiles*. Components are bells: peaked,
tapering, and no longer toward each other than across. Tiles are flat or long. Components are
clusters however far they overlap, and tiles are parted only by a valley or a neck.
"""

from typing import NamedTuple

import numpy as np

from evoclust._arrays import Floats, Ints
from evoclust._links.lumps import is_one_lump
from evoclust._links.signs import Signs, signs_of
from evoclust._links.tree import Borders
from evoclust._mixture.evidence import Evidence
from evoclust._mixture.learning import Mixture


class _Weights(NamedTuple):
    """Nats for each sign, from a logistic regression on the borders of the tuning sets."""

    valley: float = 1.3
    spacing: float = 2.0
    shape: float = 3.0
    saddle: float = 3.0
    elongation: float = 1.0
    prior: float = -3.5
    flatness: float = 0.7


_WEIGHTS = _Weights()

#: Nats more for a cut, by the number of columns. In many, bodies that take tiles go to the graph.
_ROOMY = (3, 5), (0.0, 1.0)

#: Neurons are bells while all the signs of their shape fall short of a Gaussian's by less.
_BELL = 1.1

#: Two bells up to this many deviations apart are log-concave, and so a core and its halo.
_DISTINCT = 2.0

#: A valley of this many standard errors is real, however simple the rest of the rows look.
_UNDENIABLE = 3.0


def weigh_borders(evidence: Evidence, mixture: Mixture, neighbours: Ints) -> Borders:
    """The borders of a mixture. `neighbours` (m, 2) are rows that are near to each other."""
    if len(mixture) == 1:
        return Borders(1, np.empty((0, 2), dtype=np.int64), np.empty(0))
    signs = signs_of(evidence, mixture, neighbours)
    borders = Borders(len(mixture), signs.ends, signs.valley)
    regions = borders.clusters(signs.contacts > 0)
    odds = _between_tiles(signs, mixture, len(mixture) - int(regions.max()), evidence.X.shape[1])

    # One border says little about shape, so all those of a region are heard together.
    flatness = signs.mismatch.clip(max=1) - signs.varentropy.mean(axis=1)
    bell = _BELL + (signs.kurtosis - signs.elongation).mean(axis=1) - _WEIGHTS.flatness * flatness
    region = regions[signs.ends[:, 0]]
    are_bells = np.bincount(region, bell * (signs.contacts + 1e-9))[region] > 0
    odds = np.where(are_bells & (signs.separation > _DISTINCT), np.logaddexp(0, odds), odds)
    odds = np.where(signs.cross, np.maximum(odds, _UNDENIABLE), odds)
    # Of several sure cuts, the one to give up first is that between the most alike.
    odds = odds + signs.loss * (odds > 0)

    # Skew takes several bells too.
    bodies, clusters = borders.clusters(signs.valley < _UNDENIABLE), borders.clusters(odds < 0)
    for body in np.unique(bodies[signs.ends[borders.cuts(clusters) & ~borders.cuts(bodies), 0]]):
        if is_one_lump(evidence, mixture, np.flatnonzero(bodies == body)):
            inside = (bodies[signs.ends] == body).all(axis=1)
            odds = np.where(inside, -np.logaddexp(0, -odds), odds)

    # A pile of equal rows has no shape. It joins the one neuron that it lies in, if any.
    reach = np.sqrt(len(evidence.floor)) + _UNDENIABLE  # in deviations of that neuron
    for pile in mixture.responsibilities.winners(evidence.weights)[evidence.is_pile]:
        order, tensor, _ = mixture.genes[pile]
        if pile >= 0 and (order.deviations(tensor) < _UNDENIABLE * np.sqrt(evidence.floor)).all():
            own = np.flatnonzero((signs.ends == pile).any(axis=1))
            depths = signs.separation[own] / 2
            odds[own] = np.maximum(depths, _UNDENIABLE)
            odds[own[depths.argmin()]] = _UNDENIABLE * (depths.min() - reach)
    return borders._replace(odds=odds)


def _between_tiles(signs: Signs, mixture: Mixture, n_touching: int, d: int) -> Floats:
    """The log odds of a cut, if the neurons are tiles."""
    held, ends = mixture.responsibilities, signs.ends
    neck = np.log1p(held.counts[ends].min(axis=1)) - np.log1p(signs.contacts)
    # The more neurons touch, the more valleys chance has made between them.
    distance = np.sqrt(np.square(signs.separation) + 8 * signs.mismatch)
    spacing = np.log(np.maximum(distance, 1) / n_touching)
    # Neurons on a curve part at its chance gaps. In many columns, any neuron is thin somewhere.
    odds = (
        neck
        + _WEIGHTS.valley * signs.valley
        + _WEIGHTS.spacing * spacing
        + _WEIGHTS.shape * np.average(signs.kurtosis.mean(axis=1), weights=signs.contacts + 1e-9)
        - _WEIGHTS.elongation * signs.elongation.min(axis=1).clip(max=3.5) * 2 / d
        + _WEIGHTS.prior
        + np.interp(d, *_ROOMY)
    )
    # A sparse neuron between two dense ones is itself a valley. From the densest border down,
    # each is charged how far it lies below the lower of the two peaks that it would join.
    peaks = held.totals(mixture.log_density) / (held.counts + 1e-9) * 2 / d
    levels, clusters = peaks[ends].min(axis=1), np.arange(len(peaks))
    for border in np.lexsort((odds, -levels)).tolist():
        one, other = clusters[ends[border]].tolist()
        if one != other:
            odds[border] += _WEIGHTS.saddle * (min(peaks[one], peaks[other]) - levels[border])
            if odds[border] < 0:
                peaks[other], clusters[clusters == one] = max(peaks[one], peaks[other]), other
    return odds
