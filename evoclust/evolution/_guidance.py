"""How constraints shape a mixture: its neurons, its links, and its fitness."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from evoclust._arrays import Bools, Floats, Ints
from evoclust._links import Borders
from evoclust._mixture.births import Claims
from evoclust._mixture.constraints import Constraints
from evoclust._mixture.em import Reach, Responsibilities, gather, maximise, take
from evoclust._mixture.genes import Gene
from evoclust._mixture.learning import Mixture, learn
from evoclust.evolution._chromosome import Chromosome
from evoclust.evolution._habitat import Habitat

#: A constrained row weighs this many others while neurons learn. With less, the other rows draw
#: the neurons back to whatever is densest.
_EMPHASIS = 4.0

#: The constrained rows are held out in this many parts.
_FOLDS = 4

#: Densities in many columns are too sure of themselves, so their logs are divided by one of these.
_TEMPERATURES = (1.0, 3.0, 9.0)

#: Learning steps under one set of beliefs.
_STEPS = 2


@dataclass(frozen=True)
class Guide:
    """Constraints, bound to a habitat.

    Attributes
    ----------
    joint : Habitat
        The habitat's other rows, and then the m constrained ones.
    """

    constraints: Constraints
    habitat: Habitat
    joint: Habitat

    @classmethod
    def of(cls, constraints: Constraints, habitat: Habitat, places: Ints) -> Self:
        """`places` are those of the habitat's rows in the user's table."""
        free, ones = ~np.isin(places, constraints.rows), np.ones(len(constraints.rows))
        own = constraints.weights / (constraints.weights.mean() or 1.0) + 1e-9
        weights = np.r_[habitat.weights[free], _EMPHASIS * habitat.weights.mean() * own]
        joint = replace(
            habitat,
            X=np.asfortranarray(np.vstack([habitat.X[free], constraints.X])),
            weights=weights * (habitat.n_rows / weights.sum()),
            copies=np.r_[habitat.copies[free], ones],
            source=np.arange(len(weights)),
            is_pile=np.r_[habitat.is_pile[free], ones == 0],
        )
        return cls(constraints, habitat, joint)

    @property
    def first(self) -> int:
        """Where the constrained rows begin in `joint`."""
        return len(self.joint.X) - len(self.constraints.rows)

    def taught(self, mixture: Mixture, clusters: Ints, rounds: int) -> Chromosome:
        """The mixture after so many rounds of learning, each under beliefs that are formed anew."""
        for _ in range(rounds):
            targets = self._targets(self.cross_fitted(mixture, clusters)[0])
            mixture = self.fitted(mixture, clusters, targets, _STEPS)
        found = learn(self.habitat, mixture.genes, 0, mixture.background, mixture.prior)
        return replace(Chromosome.of(found), clusters=clusters)

    def fitted(self, mixture: Mixture, clusters: Ints, targets: Floats, steps: int) -> Mixture:
        """Learn on `joint`, with each row's share in each cluster as given, unless that is NaN."""
        divided, reach = self._divided(clusters, targets)
        return learn(divided, mixture.genes, steps, mixture.background, mixture.prior, reach=reach)

    def cross_fitted(self, mixture: Mixture, clusters: Ints) -> tuple[Floats, float]:
        """`Constraints.propagate` for what the mixture foretells of the constrained rows.

        A neuron is sure of any row that it has learned from. So each row is judged by neurons
        that are refitted without it, and at whichever temperature suits the constraints best.
        """
        genes, first, known = mixture.genes, self.first, self.constraints
        costs = _costs(genes, known.X)
        beliefs = known.propagate(np.log(_pooled(genes, clusters, costs, _TEMPERATURES[1])))[0]
        divided, reach = self._divided(clusters, self._targets(beliefs))
        found = learn(divided, genes, 0, mixture.background, mixture.prior, reach=reach)
        folds = np.r_[np.full(first, _FOLDS), np.arange(len(known.rows)) % _FOLDS][divided.source]
        held = found.responsibilities
        parts = [gather(divided.X, genes, _within(held, folds == f)) for f in range(_FOLDS + 1)]
        for fold in range(min(_FOLDS, len(known.rows))):
            sums = [sum(each) for each in zip(*parts[:fold], *parts[fold + 1 :], strict=True)]
            counts = held.totals((folds != fold).astype(np.float64))
            refitted = maximise(genes, counts, sums, mixture.prior)
            costs[:, fold::_FOLDS] = _costs(refitted, known.X[fold::_FOLDS])
        tempered = (np.log(_pooled(genes, clusters, costs, each)) for each in _TEMPERATURES)
        return min(map(known.propagate, tempered), key=lambda found: found[1])

    def chances(self, mixture: Mixture, clusters: Ints, temperature: float) -> Floats:
        """Of each cluster for each row of `joint`, whatever the constraints say."""
        return _pooled(mixture.genes, clusters, _costs(mixture.genes, self.joint.X), temperature)

    def voted(self, mixture: Mixture, borders: Borders, least: int, most: int) -> Ints:
        """Clusters that link neurons by the constraints on their rows, or else by their borders."""
        known, K = self.constraints, len(mixture)
        shares = _pooled(mixture.genes, np.arange(K), _costs(mixture.genes, known.X), 1.0)
        votes = known.membership @ shares
        together = votes.T @ votes - shares.T @ shares  # a row is no must-link with itself
        apart = votes[known.apart[:, 0]].T @ votes[known.apart[:, 1]]
        apart += apart.T
        odds = np.full((K, K), np.inf)
        odds[tuple(borders.ends.T)] = borders.odds
        odds = np.arctan(np.minimum(odds, odds.T)) / np.pi
        clusters, is_head = np.arange(K), np.ones(K, dtype=bool)
        while (k := is_head.sum()) > least:
            # One constraint outweighs any border.
            scores = 2 * (together - apart) / (together + apart + 1) - odds
            scores[~np.triu(np.outer(is_head, is_head), 1)] = -np.inf
            kept, gone = np.unravel_index(scores.argmax(), scores.shape)
            if scores[kept, gone] <= 0 and k <= most:
                break
            for table, join in ((together, np.add), (apart, np.add), (odds, np.minimum)):
                table[kept] = table[:, kept] = join(table[kept], table[gone])
            clusters[clusters == gone], is_head[gone] = kept, False
        return np.unique(clusters, return_inverse=True)[1]

    def _divided(self, clusters: Ints, targets: Floats) -> tuple[Habitat, Reach]:
        """`joint` with a row for each share that has a target, which only that cluster reaches."""
        joint, shares = self.joint, np.vstack([np.isnan(targets[:, 0]), targets.T])
        parts, rows = (shares > 1e-3).nonzero()
        shares, X = shares[parts, rows], take(joint.X, rows)
        weights, copies = joint.weights[rows] * shares, joint.copies[rows] * shares
        divided = replace(
            joint, X=X, weights=weights, copies=copies, source=rows, is_pile=joint.is_pile[rows]
        )
        return divided, Claims.of((parts == 0) | (parts == clusters[:, None] + 1))[:2]

    def _targets(self, beliefs: Floats) -> Floats:
        return np.vstack([np.full((self.first, beliefs.shape[1]), np.nan), beliefs])


def _costs(genes: Sequence[Gene], X: Floats) -> Floats:
    X = np.asfortranarray(X)
    return np.array([order.cost(X, tensor) for order, tensor, _ in genes])


def _pooled(genes: Sequence[Gene], clusters: Ints, costs: Floats, temperature: float) -> Floats:
    """Each row's chance of each cluster, (n, k) and never 0, from each gene's costs (K, n)."""
    shares = np.array([gene.share for gene in genes])
    chances = np.exp((costs.min(axis=0) - costs) / temperature).T * shares + 1e-100
    chances = chances @ np.eye(clusters.max() + 1)[clusters]
    return chances / chances.sum(axis=1, keepdims=True)


def _within(held: Responsibilities, is_kept: Bools) -> Responsibilities:
    """What `gather` reads of the responsibilities, for some rows only."""
    kept = is_kept[held.rows]
    starts = np.r_[0, np.cumsum(kept)][held.starts]
    return replace(held, starts=starts, rows=held.rows[kept], weights=held.weights[kept])
