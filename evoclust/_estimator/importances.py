"""Which columns tell the clusters apart."""

import numpy as np
from scipy.special import rel_entr

from evoclust._arrays import Floats
from evoclust._estimator.state import FittedState


def importances(state: FittedState) -> Floats:
    """Each column's mutual information with the clusters, less what chance gives, as a share.

    It needs only the clusters' statistics. A number is taken to be a Gaussian in each cluster.
    """
    kinds, statistics = state.encoding.kinds, state.statistics
    is_known = ~np.isnan(statistics.means + statistics.deviations)
    shares = statistics.weights[:, None] * is_known
    shares /= shares.sum(axis=0) + 1e-300
    means, deviations = (
        np.where(is_known, each, 0.0) for each in (statistics.means, statistics.deviations)
    )
    overall = (shares * means).sum(axis=0)
    unit = np.maximum(np.abs(means - overall) * is_known, deviations).max(axis=0)
    unit = np.maximum(unit, 1e-6 * np.abs(overall)) + 1e-300  # rounding is no difference
    variances = np.square(deviations / unit)
    total = (shares * (variances + np.square((means - overall) * is_known / unit))).sum(axis=0)
    # No column tells more than the labels hold, as a cluster that is constant in it would.
    ratios = (total + 1e-6) / (variances + 0.05 * total + 1e-6)
    nats = (shares * np.log(1.05 * ratios)).sum(axis=0) / 2 * (total > 1e-6)
    freedom = np.where(kinds.is_number, 2.0, 1.0)
    for j in np.flatnonzero(kinds.is_discrete).tolist():
        own = kinds.span(j)
        low, high = kinds.pairs.get(j, (0.0, 1.0))
        chances, usual = (
            ((each[..., own] - low) / (high - low)).clip(0, 1) for each in (means, overall)
        )
        terms = rel_entr(chances, usual + 1e-300)
        if j in kinds.pairs:
            terms, freedom[own] = terms + rel_entr(1 - chances, 1 - usual + 1e-300), 1.0
        nats[own] = (shares[:, own] * terms).sum(axis=0)
    nats -= freedom * (len(shares) - 1) / statistics.sizes.sum()
    found = np.bincount(kinds.sources, nats).clip(min=0) * (len(shares) > 1)
    return found / (found.sum() or 1.0)
