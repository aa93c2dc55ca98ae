"""Counting levels, costing rows by them, and fitting their chances."""

import math

import numpy as np

from evoclust._arrays import Bools, Floats, Ints
from evoclust.compiling import kernel, subroutine

CATEGORY, COUNT, INFLATED = 0, 1, 2


@kernel
def count(columns: Floats, weights: Floats, places: Ints, lows: Floats, highs: Floats) -> Floats:
    counts = np.zeros(len(places))
    for level in range(len(places)):
        column, low, high, total = columns[places[level]], lows[level], highs[level], 0.0
        for i in range(len(weights)):
            total += weights[i] if (low <= column[i]) & (column[i] < high) else 0.0
        counts[level] = total
    return counts


@kernel
def cost(
    columns: Floats,
    costs: Floats,
    places: Ints,
    lows: Floats,
    highs: Floats,
    binned: Ints,
    ends: Floats,
) -> Floats:
    """The sum of the `costs` of each row's levels. Beyond the `ends` of bins it keeps rising."""
    total = np.zeros(columns.shape[1])
    for level in range(len(places)):
        column, low, high, own = columns[places[level]], lows[level], highs[level], costs[level]
        for i in range(len(total)):
            total[i] += own if (low <= column[i]) & (column[i] < high) else 0.0
    for v in range(len(binned)):
        column, low, high = columns[binned[v]], ends[0, v], ends[1, v]
        for i in range(len(total)):
            beyond = max(low - column[i], column[i] - high)
            if beyond > 0:
                total[i] += 4 * math.log1p(4 * beyond / (high - low))
    return total


@kernel
def fit(
    counts: Floats,
    shares: Floats,
    starts: Ints,
    families: Ints,
    is_mute: Bools,
    middles: Floats,
    widths: Floats,
) -> tuple[Floats, float]:
    """Minus the log chances, and the price of a neuron that has them.

    Each variable is as in the whole table, or else has chances of its own. The share that differ
    is learned, so that those which do not cost next to nothing. The price makes up the difference
    between the rows' cost and minus the log of their marginal likelihood.
    """
    n = len(families)
    own, gains, price = np.empty(len(counts)), np.empty(n), math.log(n) / 2
    for v in range(n):
        at = slice(starts[v], starts[v + 1])
        if families[v] == CATEGORY:
            gains[v] = _dirichlet(counts[at], shares[at], own[at])
        else:
            gains[v] = _bell(counts[at], shares[at], middles[at], widths[at], families[v], own[at])
        for level in range(starts[v], starts[v + 1]):
            gains[v] -= counts[level] * math.log(shares[level])
        gains[v] = -np.inf if is_mute[v] else gains[v]
    chance, costs = 0.5, np.empty(len(counts))
    for _ in range(6):
        total = 0.5
        for v in range(n):
            total += chance / (chance + (1 - chance) * math.exp(-gains[v]))
        chance = total / (n + 1)
    for v in range(n):
        lead = max(gains[v], 0.0)
        differs, same = chance * math.exp(gains[v] - lead), (1 - chance) * math.exp(-lead)
        price -= lead + math.log(differs + same)
        for level in range(starts[v], starts[v + 1]):
            costs[level] = -math.log(
                (differs * own[level] + same * shares[level]) / (differs + same)
            )
            price -= counts[level] * (costs[level] + math.log(shares[level]))
    return costs, price


@subroutine
def _dirichlet(counts: Floats, shares: Floats, out: Floats) -> float:
    """The log marginal likelihood under a prior about `shares` that is worth a row a level."""
    size, total = len(counts), 0.0
    for level in range(size):
        total += counts[level]
    evidence = math.lgamma(size) - math.lgamma(size + total)
    for level in range(size):
        prior = size * shares[level]
        out[level] = (counts[level] + prior) / (total + size)
        evidence += math.lgamma(counts[level] + prior) - math.lgamma(prior)
    return evidence


@subroutine
def _bell(
    counts: Floats, shares: Floats, middles: Floats, widths: Floats, family: int, out: Floats
) -> float:
    """The log likelihood, less the parameters' price, of a law with the bins' moments.

    It is negative binomial or Poisson for a count, and else Gaussian, beside any spike.
    """
    total = spike = mean = square = 0.0
    for level in range(len(counts)):
        weight = counts[level] + 0.01 * shares[level]
        if widths[level] == 0:
            spike += weight
        else:
            total += weight
            mean += weight * middles[level]
            square += weight * (middles[level] ** 2 + (family != COUNT) * widths[level] ** 2 / 24)
    mean /= total
    variance, n_parameters, size = square / total - mean**2, 2.0, 1e6
    if family == COUNT:
        # The dispersion is a parameter only if it is over two standard errors from Poisson's.
        n_parameters = 1.0 + (variance > mean * (1 + math.sqrt(8 / total)))
        size = mean**2 / (variance - mean) if n_parameters > 1 else size
        if spike > 0 and n_parameters == 1:  # the rate that has this mean without its zeros
            above = mean
            for _ in range(30):
                mean = above * (1 - math.exp(-mean))
    peak = -np.inf
    for level in range(len(counts)):
        x = middles[level]
        if family == COUNT:
            out[level] = math.lgamma(x + size) - math.lgamma(x + 1)
            out[level] += x * math.log(mean / (mean + size))
        else:
            out[level] = -((x - mean) ** 2) / (2 * variance)
        peak = max(peak, out[level]) if widths[level] else peak
    mass = 0.0
    for level in range(len(counts)):
        out[level] = widths[level] * math.exp(min(out[level] - peak, 0.0))
        mass += out[level]
    evidence = (
        -n_parameters * math.log(1 + total) / 2 - (spike > 0) * math.log(1 + total + spike) / 2
    )
    for level in range(len(counts)):
        rows = total * out[level] / mass if widths[level] else spike
        out[level] = (rows + shares[level]) / (total + spike + 1)  # one row as in the whole table
        evidence += counts[level] * math.log(out[level])
    return evidence - n_parameters
