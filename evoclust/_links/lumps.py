"""Clusters in many dimensions: link neurons where one simple lump explains them together.

Rows that vary in many directions are too sparse to show a valley or its absence. There, skew
and heavy tails are what makes one cluster take several neurons.
"""

import numpy as np
from scipy.special import gammaln

from evoclust._arrays import Bools, Floats, Ints
from evoclust._links.mixture import Mixture
from evoclust.neurons import Ball, Ellipsoid, Prior
from evoclust.neurons._kernels import TAIL, share_out, student_constant
from evoclust.neurons._student import Student

#: How far beyond a column's end the origin of its logarithm may lie, in spans of the column.
_LOG_SHIFTS = 4.0 ** np.arange(-5, 1)

#: Degrees of freedom of a heavy-tailed lump.
_HEAVY_TAILS = (1.5, 3.0)

#: A lump is judged on the rows of which its neurons hold this share; others would set its ends.
_HELD = 0.02


def link_by_likeness(mixture: Mixture) -> tuple[Ints, Floats]:
    """Join the two clusters that lose least by being one neuron, until all are one.

    Returns each neuron's cluster after 0, 1, ... K - 1 links, and for each of those levels the
    nats that it loses by describing every linked cluster as one lump.
    """
    K, d, order = len(mixture.neurons), mixture.X.shape[1], _lump_orders(mixture)[-1]
    origin = order.blank(d)
    origin[2 : 2 + d] = mixture.claims.sum(axis=0) @ mixture.X / mixture.counts.sum()

    def length(statistics: Floats) -> float:
        tensor = order.update(statistics, origin, mixture.prior)
        return (
            0.0
            if tensor is None
            else statistics[0] * (tensor[0] - np.log(statistics[0])) + tensor[1]
        )

    sums = [order.gather(mixture.X, claims, origin) for claims in mixture.claims]
    alone = [length(statistics) for statistics in sums]
    losses = np.full((K, K), np.inf)
    for i, j in zip(*np.triu_indices(K, 1), strict=True):
        losses[i, j] = length(sums[i] + sums[j]) - alone[i] - alone[j]

    groups, lost = np.arange(K), np.zeros(K)
    levels, prices, saved = [groups.copy()], [0.0], slack(mixture)
    for _ in range(K - 1):
        one, other = divmod(int(losses.argmin()), K)
        groups[groups == other] = one
        sums[one] = sums[one] + sums[other]
        alone[one], losses[other], losses[:, other] = length(sums[one]), np.inf, np.inf
        for j in np.setdiff1d(groups, one):
            losses[min(one, j), max(one, j)] = length(sums[one] + sums[j]) - alone[one] - alone[j]
        members = groups == one
        lost[one], lost[other] = max(excess(mixture, members) + saved[members].sum(), 0), 0
        levels.append(np.unique(groups, return_inverse=True)[1])
        prices.append(lost.sum())
    return np.array(levels), np.array(prices)


def _lump_orders(mixture: Mixture) -> list[Student]:
    """A lump is no richer in shape than its neurons."""
    all_round = all(neuron.order.is_diagonal for neuron in mixture.neurons)
    return [Ball()] if all_round else [Ball(), Ellipsoid()]


def slack(mixture: Mixture) -> Floats:
    """The nats that each neuron would save by being a lump of independent columns itself.

    Without that allowance, a large Gaussian would pay for a neuron's tails with a small cluster.
    """
    saved = np.zeros(len(mixture.neurons))
    for j, (order, tensor) in enumerate(mixture.neurons):
        if len(rows := np.flatnonzero(mixture.claims[j] > _HELD * mixture.weights)) > 1:
            claims = mixture.claims[j, rows]
            own = claims @ mixture.costs[j, rows] + order.price(tensor, mixture.prior)
            saved[j] = max(own - _independent_length(mixture.X[rows], claims, mixture.prior), 0)
    return saved


def excess(mixture: Mixture, members: Bools, *, heavy: bool = True) -> float:
    """The description length of these neurons' rows as one lump, less that by the neurons."""
    weights, prior = mixture.claims[members].sum(axis=0), mixture.prior
    rows = np.flatnonzero(weights > _HELD * mixture.weights)
    if len(rows) < 2:
        return 0.0
    X, weights, counts = np.asfortranarray(mixture.X[rows]), weights[rows], mixture.counts[members]
    costs = np.ascontiguousarray(mixture.costs[members][:, rows])
    density = share_out(costs, np.log(counts / counts.sum()), np.full(len(rows), -np.inf))
    price = sum(
        order.price(t, prior)
        for (order, t), own in zip(mixture.neurons, members, strict=True)
        if own
    )
    lump = _independent_length(X, weights, prior)
    if heavy:
        lump = min(lump, *(_heavy_length(o, X, weights, prior) for o in _lump_orders(mixture)))
    return lump - (price - weights @ density)


def _independent_length(X: Floats, weights: Floats, prior: Prior) -> float:
    """With independent columns, each even, Gaussian, or log-normal to either side."""
    count, shares = weights.sum(), weights / weights.sum()
    low, high, gaussian = X.min(axis=0), X.max(axis=0), (np.log(2 * np.pi) + 1) / 2
    even = np.log(high - low + np.sqrt(12 * prior.floor))
    best = np.minimum(even, gaussian + np.log(shares @ np.square(X - shares @ X) + prior.floor) / 2)
    # Only the side of the longer tail is worth trying.
    from_end = np.where(shares @ X < (low + high) / 2, X - low, high - X)
    for shift in _LOG_SHIFTS:
        lengths = from_end + np.maximum(shift * (high - low), 3 * np.sqrt(prior.floor))
        logs = np.log(lengths)
        mean = shares @ logs
        variance = shares @ np.square(logs - mean) + prior.floor * (shares @ np.square(1 / lengths))
        best = np.minimum(
            best, gaussian + np.log(variance) / 2 + mean + prior.parameter_price / count
        )
    return count * best.sum() + (2 * len(best) + 1) * prior.parameter_price


def _heavy_length(order: Student, X: Floats, weights: Floats, prior: Prior) -> float:
    """As one neuron of this order, but with heavier tails."""
    d = X.shape[1]
    tensor = order.start(X, weights, prior)
    for _ in range(4):
        assert tensor is not None
        tensor = order.update(order.gather(X, weights, tensor), tensor, prior)
    assert tensor is not None
    q = tensor[-1] * np.expm1((order.cost(X, tensor) - tensor[0]) * 2 / (tensor[-1] + d))
    # The floor counts as distance here, or shrinking the scale would get beneath it.
    blur = np.square(tensor[2 + d : -1].reshape(-1, d)).sum(axis=0) @ prior.floor
    lengths = []
    for tail in _HEAVY_TAILS:
        scale = np.median(q + blur) / d
        for _ in range(5):
            damped = weights / (tail + (q + blur) / scale)
            scale = damped @ (q + blur) / damped.sum() / d
        constant = (
            gammaln(tail / 2) - gammaln((tail + d) / 2) + d / 2 * np.log(tail * np.pi * scale)
        )
        constant += tensor[0] - student_constant(d, tensor[-1]) - blur / 2
        lengths.append(weights @ (constant + (tail + d) / 2 * np.log1p((q + blur) / scale / tail)))
    return min(lengths) + order.price(tensor, prior) + prior.parameter_price
