"""Whether neurons only stand in for one single-peaked lump that is skewed or has hard edges."""

import numpy as np
from scipy.special import ndtri

from evoclust._arrays import Floats, Ints
from evoclust._mixture.births import Claims, fit_genes
from evoclust._mixture.em import expect, take
from evoclust._mixture.evidence import Evidence
from evoclust._mixture.learning import Mixture, learn, price
from evoclust.neurons import Ball, Ellipsoid, Prior

#: A lump is judged on the rows of which its neurons hold this share; others would set its ends.
_HELD = 0.1

#: Nats that chance gives a mixture for each parameter, when it may choose where to use them.
_CHANCE = 1.5

#: Nats a row, for each column beyond three, that parts gain in a body with a slanted wall, such as
#: a simplex, which no ranks straighten.
_WALLS = 0.025

# How far beyond a column's end the origin of its logarithm may lie, in spans of the column.
_LOG_SHIFTS = 4.0 ** np.arange(-6, 1)
# The nats that a column may span, if it is a logarithm.
_LOG_RATES = 1.25 ** np.arange(10)


def is_one_lump(evidence: Evidence, mixture: Mixture, members: Ints) -> bool:
    """Whether a Gaussian copula with single-peaked columns describes these neurons' rows.

    It must do so as briefly as the neurons do, and leave no groups among the rows' normal scores.
    """
    held, prior = mixture.responsibilities, mixture.prior
    weights = held.summed(members)
    rows = np.flatnonzero(weights > _HELD * evidence.weights)
    if len(rows) < 2:
        return True
    X, weights = take(evidence.X, rows), weights[rows]
    share = sum(mixture.genes[j].share for j in members)
    genes = [
        gene._replace(share=gene.share / share) for gene in (mixture.genes[j] for j in members)
    ]
    density = expect(X, weights, genes, np.full(len(rows), -np.inf)).log_density
    scores, d = _normal_scores(X), X.shape[1]
    # A normaliser bends whole columns, and two bells alone could pass for what that leaves.
    may_be_bent = len(members) == len(mixture) > 2
    lump = _length_of_columns(X, weights, prior, may_be_bent) + min(
        _length_of_copula(scores, weights, prior), 0
    )
    if lump > price(genes, prior) - weights @ density:
        return False

    floor = np.var(scores - _normal_scores(X, ties=False), axis=0) + 1 / len(rows)
    copies, is_pile = evidence.copies[rows], evidence.is_pile[rows]
    scored = Evidence(scores, weights, copies, rows, floor, np.ones(d), is_pile, 1)
    parts = [held.summed([j])[rows] for j in members]
    gain = _length_in_parts(scored, [weights]) - _length_in_parts(scored, parts)
    return bool(gain <= 1 + _WALLS * max(d - 3, 0) * weights.sum())


def _length_in_parts(evidence: Evidence, parts: list[Floats]) -> float:
    """With a ball or an ellipsoid for each part, at prices that only make up for chance."""
    lengths, discount = [], max(1 - _CHANCE / evidence.prior.parameter_price, 0)
    for order in (Ball(), Ellipsoid()):
        genes = fit_genes(evidence, Claims.of(parts), evidence.prior, [order])
        mixture = learn(evidence, [gene for gene in genes if gene], 4)
        lengths.append(mixture.description_length - discount * price(mixture.genes, mixture.prior))
    return min(lengths)


def _normal_scores(X: Floats, ties: bool = True) -> Floats:
    """Each column's ranks as quantiles of the standard normal; equal values may share one."""
    ranks = np.empty(X.shape, order="F")
    for column, out in zip(X.T, ranks.T, strict=True):
        order = column.argsort()
        ordered, places = column[order], np.arange(len(X)) + 0.5
        if ties:
            places = (ordered.searchsorted(ordered) + ordered.searchsorted(ordered, "right")) / 2
        out[order] = places
    return ndtri(ranks / len(X))


def _length_of_copula(scores: Floats, weights: Floats, prior: Prior) -> float:
    """What the scores' correlations add to the length of independent columns."""
    scores = scores[:, np.ptp(scores, axis=0) > 0]
    n, d = scores.shape
    if n <= 2 * d or d < 2:
        return 0.0
    log_det = np.linalg.slogdet(np.corrcoef(scores.T) + 1e-6 * np.eye(d))[1]
    return float(weights.sum() / 2 * log_det + d * (d - 1) / 2 * prior.parameter_price)


def _length_of_columns(X: Floats, weights: Floats, prior: Prior, may_be_bent: bool) -> float:
    """With independent columns, each even, Gaussian, or exponential or log-normal to one side."""
    count, shares = weights.sum(), weights / weights.sum()
    low, high, gaussian = X.min(axis=0), X.max(axis=0), (np.log(2 * np.pi) + 1) / 2
    # Only the side of the longer tail is worth trying.
    from_end = np.where(shares @ X < (low + high) / 2, X - low, high - X)
    costs = [
        np.log(high - low + np.sqrt(12 * prior.floor)),
        gaussian + np.log(shares @ np.square(X - shares @ X) + prior.floor) / 2,
        1 + np.log(shares @ from_end + np.sqrt(prior.floor)),
    ]
    step = np.sqrt(12 * prior.floor)
    lengths = from_end.T + np.maximum(_LOG_SHIFTS[:, None] * (high - low), step)[..., None]
    mean = (logs := np.log(lengths)) @ shares
    variance = np.square(logs - mean[..., None]) @ shares
    variance += prior.floor * (np.square(1 / lengths) @ shares)
    costs += [*(gaussian + np.log(variance) / 2 + mean + prior.parameter_price / count)]
    # A normaliser may have taken the logarithm of an exponential column, from either end.
    choice = prior.parameter_price + np.log(2 * len(_LOG_RATES))
    rates = _LOG_RATES[:, None] / (high - low + step)
    for steps in (X - low, high - X) if may_be_bent else ():
        mean = np.expm1(rates[..., None] * steps.T) @ shares / rates + np.sqrt(prior.floor)
        costs += [*(1 + np.log(mean) - rates * (shares @ steps) + choice / count)]
    return count * np.min(costs, axis=0).sum() + (2 * X.shape[1] + 1) * prior.parameter_price
