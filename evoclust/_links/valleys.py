"""Free-form clusters: link neurons wherever no valley in the rows parts them."""

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.special import xlogy

from evoclust._arrays import Floats, Ints
from evoclust._links.contact import ambiguity, continuation, crossing_clusters, crossing_neurons
from evoclust._links.mixture import Mixture
from evoclust._links.patches import Patch, patches_of
from evoclust._links.profiles import BINS, add_to_profile, peaks_and_valleys

#: A dip to this share of the peak is no valley, however many rows attest it.
_SHALLOW = 0.9

#: Windows in which a valley is sought, as shares of the way between two centres, each with
#: what it must concede in z because a narrow window has more places to be lucky.
_WINDOWS = ((0.12, 0.0), (0.05, 0.6))

#: What z loses between two neurons whose rows cannot be told apart at all.
_AMBIGUITY = 4.0

#: What z loses along a thin curve, where neurons part at whichever gap chance made widest.
_END_TO_END = 0.5

#: The least z between neurons that pass through each other, which leaves no valley.
_CROSSING = 5.0

#: Patches further apart than this, in squared joint standard deviations, do not touch.
_TOUCHING = 7.0

#: Among K neurons, the deepest valley that chance makes has a z of about this times log K.
_CHANCE = 0.85


def conviction(n_neurons: int) -> float:
    """The z at which a valley parts clusters."""
    return _CHANCE * float(np.log(n_neurons))


def link_by_valleys(mixture: Mixture) -> tuple[Ints, Floats]:
    """Join neurons across their least convincing valley, again and again, until all are one.

    Returns each neuron's cluster after 0, 1, ... K - 1 links, and the z against each link.
    """
    K, counts = len(mixture.neurons), mixture.counts
    patches = [patch for j in range(K) for patch in patches_of(mixture, j)]
    pairs = _touching(patches)
    ends = np.array([patch.neuron for patch in patches])[pairs]
    centres = np.array([patch.centre for patch in patches])[pairs]
    covariances = np.array([patch.covariance for patch in patches])[pairs]
    found, widths = _survey(mixture, patches, pairs, centres, covariances)
    concession = np.array([cost for _, cost in _WINDOWS])[:, None]
    concession = (
        concession
        + _AMBIGUITY * ambiguity(mixture, ends)
        + _END_TO_END * continuation(centres, covariances)
    )
    crossing = crossing_neurons(mixture)[ends[:, 0], ends[:, 1]]
    heights = np.log(counts) - (mixture.claims * mixture.costs).sum(axis=1) / counts
    strengths = np.array([_flows(patches), np.exp(np.maximum(heights - heights.max(), -200))])

    groups, levels, against = np.arange(K), [np.arange(K)], []
    # What is known of each neuron's cluster.
    pooled, middles, shapes = strengths.copy(), *(each.copy() for each in mixture.moments)
    across, changed = np.zeros(len(ends), dtype=bool), np.ones(len(ends), dtype=bool)
    for _ in range(K - 1):
        # A thin or sparse neuron is held to the standard of the cluster that it has joined, so
        # that it cannot be a bridge to another.
        relative = np.minimum((strengths / pooled).min(axis=0), 1)
        z = (_significance(found, widths, relative[ends]) - concession).max(axis=0)
        across[changed] = crossing_clusters(middles, shapes, ends[changed])
        z = np.where(crossing | across, np.maximum(z, _CROSSING), z)
        z[groups[ends[:, 0]] == groups[ends[:, 1]]] = np.inf
        one, other = groups[ends[z.argmin()]]
        groups[groups == other] = one
        members = groups == one
        pooled[:, members] = np.average(strengths[:, members], 1, counts[members], keepdims=True)
        middles[members], shapes[members] = mixture.joint_moments(members)
        changed = members[ends].sum(axis=1) == 1
        levels.append(np.unique(groups, return_inverse=True)[1])
        against.append(z.min())
    return np.array(levels), np.array(against)


def _touching(patches: list[Patch]) -> Ints:
    """Pairs of patches of different neurons that touch, and enough more to connect all."""
    owners = np.array([patch.neuron for patch in patches])
    centres = np.array([patch.centre for patch in patches])
    covariances = np.array([patch.covariance for patch in patches])
    gaps = np.zeros((len(patches), len(patches)))
    for i in range(1, len(patches)):
        steps = centres[:i] - centres[i]
        joint = np.linalg.solve(covariances[:i] + covariances[i], steps[..., None])[..., 0]
        gaps[i, :i] = 1 + np.abs((steps * joint).sum(axis=1)) * (owners[:i] != owners[i])
    near = (gaps > 0) & (gaps < 1 + _TOUCHING) | (minimum_spanning_tree(gaps).toarray() > 0)
    return np.argwhere(near & (owners[:, None] != owners))


def _survey(
    mixture: Mixture, patches: list[Patch], pairs: Ints, centres: Floats, covariances: Floats
) -> tuple[Floats, Floats]:
    """Counts at both peaks and the valley, and their windows' widths, each (windows, pairs, 3)."""
    steps = centres[:, 1] - centres[:, 0]
    steps[~steps.any(axis=1)] = np.sqrt(mixture.prior.floor)
    spreads = np.ones((len(pairs), 2))
    for _ in range(5):  # the direction that best separates two Gaussians of unequal shape
        joint = (covariances / spreads[..., None, None]).sum(axis=1)
        directions = np.linalg.solve(joint, steps[..., None])[..., 0]
        directions /= (directions * steps).sum(axis=1, keepdims=True)
        spreads = np.sqrt(np.abs(np.einsum("ea,esab,eb->es", directions, covariances, directions)))

    X, profiles = np.ascontiguousarray(mixture.X), np.zeros((len(pairs), 2 * BINS + 1))
    for pair, origin, direction, profile in zip(
        pairs.tolist(), centres[:, 0], directions, profiles, strict=True
    ):
        for i in pair:
            add_to_profile(X, patches[i].rows, patches[i].claims, origin, direction, profile)

    # A peak's window suits its neuron and a valley's the gap. None resolves a discrete column.
    peak = np.minimum(np.maximum(spreads / 2, 0.07), np.maximum(spreads, 0.01))
    gap = (1 - 2 * spreads.sum(axis=1)) / 6
    blur = np.sqrt(2 * np.square(directions) @ mixture.prior.floor)[:, None]
    widths = np.array(
        [np.maximum(np.column_stack([peak, np.maximum(gap, w)]), blur) for w, _ in _WINDOWS]
    )
    return np.array([peaks_and_valleys(profiles, each) for each in widths]), widths


def _significance(found: Floats, widths: Floats, relative: Floats) -> Floats:
    """The signed root of the Poisson likelihood ratio that the valley is below both peaks."""
    peaks, valley = found[..., :2], found[..., 2:]
    at_peaks, at_valley = widths[..., :2] * relative, widths[..., 2:] * _SHALLOW
    rate = (peaks + valley) / (at_peaks + at_valley) + 1e-100
    ratio = xlogy(peaks, peaks / (rate * at_peaks)) + xlogy(valley, valley / (rate * at_valley))
    sign = np.sign(peaks * at_valley - valley * at_peaks)
    return (sign * np.sqrt(2 * np.maximum(ratio, 0))).min(axis=-1)


def _flows(patches: list[Patch]) -> Floats:
    """Each neuron's rows per unit of length."""
    owners = [patch.neuron for patch in patches]
    lengths = np.sqrt(np.linalg.eigvalsh(np.array([patch.covariance for patch in patches]))[:, -1])
    counts = [patch.claims.sum() + 1e-9 for patch in patches]
    return np.bincount(owners, counts) / np.bincount(owners, lengths)
