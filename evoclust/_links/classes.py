"""The borders of a mixture whose neurons have levels as well as numbers.

If variables are independent within each neuron, as a neuron assumes, the neurons are latent
classes, and so clusters. If they still depend on each other, more rows would only bring more
neurons: these are tiles, and those that differ from the table in the same way are one cluster.
Where two neurons differ in little but their numbers, the numbers' own evidence decides.
"""

from dataclasses import replace

import numpy as np
import scipy

from evoclust._arrays import Bools, Floats, Ints
from evoclust._links import odds as numeric
from evoclust._links.tree import Borders
from evoclust._mixture.evidence import Evidence
from evoclust._mixture.genes import Gene
from evoclust._mixture.learning import Mixture
from evoclust.neurons._covariance import square_gaps
from evoclust.neurons._mixed import Mixed

#: Standard errors of dependence within the neurons that true classes do not reach.
_DEPENDENT = 5.0
#: Two tiles differ from the table in the same way if the cosine between them is over this many
#: standard errors of chance, or over a half. Less will do for a fragment under this share.
_ALIKE, _FRAGMENT = 2.5, 0.03
#: Nats for a cosine of 1.
_SURENESS = 10.0
#: The cosine above which two borders are the same difference in two places.
_PARALLEL = 0.7
#: Bhattacharyya's distance between Gaussians four deviations apart, which hardly overlap.
_APART = 2.0
#: Levels that are nearer than this hardly differ.
_SLIGHT = 0.2
#: Under this share of the distance they are minor, and the numbers decide.
_MINOR = 0.2
#: A border rests on one variable if that makes up this share of the distance.
_MAIN = 0.35


def weigh_borders(evidence: Evidence, mixture: Mixture, neighbours: Ints) -> Borders:
    """The borders of a mixture. `neighbours` (m, 2) are rows that are near to each other."""
    levels, K = evidence.levels, len(mixture)
    if levels is None or K == 1:
        return numeric.weigh_borders(evidence, mixture, neighbours)
    mixed = [(order, tensor) for order, tensor, _ in mixture if isinstance(order, Mixed)]
    shares = np.array([gene.share for gene in mixture])
    roots = np.sqrt([order.chances(tensor) for order, tensor in mixed])
    by_variable = np.array([-np.log(levels.by_variable(roots * own)) for own in roots]).clip(min=0)
    profiles, by_numbers = roots / np.sqrt(2), np.zeros((K, K))
    own = Borders(K, np.empty((0, 2), np.int64), np.empty(0))
    if len(levels.numbers):
        genes = [Gene(*o.of_numbers(t), share) for (o, t), share in zip(mixed, shares, strict=True)]
        centres, by_numbers = _numbers(genes, shares / shares.sum())
        profiles = np.hstack([profiles, centres])
    by_levels = by_variable.sum(axis=2)
    distances = by_levels + by_numbers + 1e-9
    is_numeric = by_levels < by_numbers
    if len(levels.numbers) and np.triu(is_numeric, 1).any():
        own = numeric.weigh_borders(
            evidence.numbers, replace(mixture, genes=tuple(genes)), neighbours
        )
        differ = by_levels[tuple(own.ends.T)]
        kept, parted = is_numeric[tuple(own.ends.T)], np.logaddexp(0, own.odds) + differ
        own = Borders(K, own.ends[kept], np.where(differ < _SLIGHT, own.odds, parted)[kept])
    profiles -= shares @ profiles / shares.sum()

    # A difference that recurs all over the table is a trait that rows have within any cluster.
    pairs, main = np.column_stack(np.triu_indices(K, 1)), by_variable.max(axis=2) / distances
    is_near = (distances <= np.sort(distances)[:, [min(2, K - 1)]]) & (main > _MAIN)
    is_near = (is_near | is_near.T)[tuple(pairs.T)]
    is_near[Borders(K, pairs, np.empty(0)).tree(distances[tuple(pairs.T)])] = True
    at = tuple((near := pairs[is_near]).T)
    is_slight = (distances[at] < 0.75 * _APART) | (main[at] > _MAIN)
    alike = 1 - scipy.spatial.distance.cdist(profiles, profiles, "cosine")[at]
    traits = near[is_slight & (by_levels[at] > _SLIGHT) & (alike > 0) & _recurs(profiles, near)]
    ends = np.vstack([own.ends, traits])
    known = Borders(K, ends, np.r_[own.odds, np.full(len(traits), -_SURENESS / 2)])

    is_parted = (by_levels < _MINOR * distances) | (by_numbers > _APART)
    chance = min(_ALIKE / np.sqrt(len(levels.families) + len(levels.numbers)), 0.5)
    return _agglomerated(
        known, profiles, shares, distances, is_parted, chance, are_tiles(evidence, mixture)
    )


def are_tiles(evidence: Evidence, mixture: Mixture) -> bool:
    """Whether the neurons leave variables that they take to be independent clearly dependent."""
    return evidence.levels is not None and dependence(evidence, mixture) > _DEPENDENT


def dependence(evidence: Evidence, mixture: Mixture) -> float:
    """How many standard errors the covariances between variables, within neurons, are from 0."""
    levels, held = evidence.levels, mixture.responsibilities
    assert levels is not None
    scores, variables = levels.scores(evidence.X)
    products, variances = np.zeros((len(variables),) * 2), np.zeros((len(mixture), len(variables)))
    for neuron in range(len(mixture)):
        rows, weights = held.of(neuron)
        present = ~np.isnan(steps := scores[rows])
        steps[~present], count = 0.0, weights @ present + 1e-9
        steps = (steps - weights @ steps / count) * present * np.sqrt(weights)[:, None]
        products += (square := steps.T @ steps)
        variances[neuron] = np.diag(square) / (held.counts[neuron] + 1e-9)
    chance = variances.T * held.counts @ variances
    # As in a table of counts, a cell that expects under a row says nothing.
    spans = np.square(np.fmax.reduce(scores) - np.fmin.reduce(scores))
    told = (variables[:, None] < variables) & (chance > np.outer(spans, spans) / 100)
    squares = np.square(products[told]) / chance[told]
    return float((squares - 1).sum() / np.sqrt(2 * len(squares) + 1))


def _numbers(genes: list[Gene], shares: Floats) -> tuple[Floats, Floats]:
    """The centres on the scale of the levels' profiles, and the distance between each two."""
    moments = [order.moments(tensor) for order, tensor, _ in genes]
    centres, covariances = (np.array(each) for each in zip(*moments, strict=True))
    gaps, log_dets = square_gaps(centres, covariances)
    gaps, log_dets = (np.tril(each) + np.tril(each, -1).T for each in (gaps, log_dets))
    # A neuron that is thin on tied values is unlike every other, and no further from them.
    unlike = (log_dets - (np.diag(log_dets) + np.diag(log_dets)[:, None]) / 2).clip(0, 1) / 2
    variances = shares @ (np.einsum("kaa->ka", covariances) + np.square(centres - shares @ centres))
    return centres / np.sqrt(8 * variances), gaps / 4 + unlike


def _recurs(profiles: Floats, ends: Ints) -> Bools:
    """Which of these borders another one runs beside, or carries on from."""
    steps = profiles[ends[:, 1]] - profiles[ends[:, 0]]
    cosines = 1 - scipy.spatial.distance.cdist(steps, steps, "cosine")
    onward = (ends[:, None, :] == ends[:, ::-1]).any(axis=2)
    backward = (ends[:, None, :] == ends).any(axis=2)
    # Borders that meet at a neuron are at 60 degrees by chance, and others at 90.
    turns = (np.where(onward, cosines, -cosines) + 0.5) / 1.5
    return (np.where(onward | backward, turns, np.abs(cosines)) > _PARALLEL).any(axis=1)


def _agglomerated(
    known: Borders,
    profiles: Floats,
    shares: Floats,
    distances: Floats,
    is_parted: Bools,
    chance: float,
    may_link: bool,
) -> Borders:
    """The `known` borders, and one more each time that the two most alike clusters are joined."""
    clusters = known.clusters(known.odds < 0)
    members = np.eye(clusters.max() + 1)[clusters].T
    sums, ends, odds, least = members * shares @ profiles, [*known.ends], [*known.odds], -np.inf
    nearest = np.array([np.where(own[:, None], distances, np.inf).min(axis=0) for own in members])
    while (k := len(sums)) > 1:
        sizes = np.minimum(members @ shares / _FRAGMENT, 1)
        cosines = 1 - np.nan_to_num(scipy.spatial.distance.cdist(sums, sums, "cosine"))
        against = _SURENESS * (chance * np.minimum.outer(sizes, sizes) - cosines)
        parts = members * shares / (members @ shares)[:, None]
        is_closed = parts @ is_parted @ parts.T > 0.5
        surely = np.logaddexp(0, against) + _SURENESS * (0.5 + 5 * is_closed)
        against = np.where(is_closed | (not may_link), surely, against)
        one, other = divmod(int((against + np.diag(np.full(k, np.inf))).argmin()), k)
        far = np.where(members[other] > 0, nearest[one], np.inf).argmin()
        ends.append([np.where(members[one] > 0, distances[far], np.inf).argmin(), far])
        odds.append(least := max(against[one, other], least + 1e-6))
        sums[one], members[one] = sums[one] + sums[other], members[one] + members[other]
        nearest[one] = np.minimum(nearest[one], nearest[other])
        sums, members, nearest = (np.delete(each, other, 0) for each in (sums, members, nearest))
    return Borders(known.n_neurons, np.array(ends, dtype=np.int64), np.array(odds))
