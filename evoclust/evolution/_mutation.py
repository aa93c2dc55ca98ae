"""Mutations. Each looks at one gene of a chromosome and proposes a `Change`, or nothing."""

from collections.abc import Callable, Mapping

import numpy as np

from evoclust._arrays import Floats
from evoclust._mixture.changes import Change, Changes, try_changes
from evoclust._mixture.genes import SHARE, Gene
from evoclust._mixture.learning import Mixture
from evoclust.evolution import _proposals as proposals
from evoclust.evolution._chromosome import Chromosome
from evoclust.evolution._habitat import Habitat

type Mutation = Callable[[Chromosome, int, Habitat, np.random.Generator], Change | None]

#: A change must gain this many nats to count as a change, rather than as more learning.
_WORTHWHILE = 0.5


def mutate_tensor(
    chromosome: Chromosome, at: int, habitat: Habitat, rng: np.random.Generator
) -> Change | None:
    """Jolt a tensor by fitting it afresh to its rows under wildly uneven random weights.

    Noise on a tensor's elements would rarely leave it a density; this suits every order.

    Parameters
    ----------
    chromosome, at, habitat, rng
        As for every mutation: see `Change`.

    Returns
    -------
    Change or None
        None if there is nothing to propose.

    Examples
    --------
    >>> from evoclust.evolution import mutate_tensor
    >>> ec.MessyGA(tensor_mutation=0.5).rates[mutate_tensor]
    0.5
    """
    return _proposed(mutate_tensor, chromosome, at, habitat, rng)


def mutate_order(
    chromosome: Chromosome, at: int, habitat: Habitat, rng: np.random.Generator
) -> Change | None:
    """Describe a gene's rows with the best of the other orders.

    Parameters
    ----------
    chromosome, at, habitat, rng
        As for every mutation: see `Change`.

    Returns
    -------
    Change or None
        None if there is nothing to propose.

    Examples
    --------
    >>> from evoclust.evolution import mutate_order
    >>> ec.MessyGA(order_mutation=0.5).rates[mutate_order]
    0.5
    """
    return _proposed(mutate_order, chromosome, at, habitat, rng)


def split(
    chromosome: Mixture, at: int, habitat: Habitat, rng: np.random.Generator
) -> Change | None:
    """Cut a gene's rows in two across a random direction, most often a long one.

    Parameters
    ----------
    chromosome, at, habitat, rng
        As for every mutation: see `Change`.

    Returns
    -------
    Change or None
        None if there is nothing to propose.

    Examples
    --------
    >>> from evoclust.evolution import split
    >>> ec.MessyGA(split_rate=0.5).rates[split]
    0.5
    """
    return _proposed(split, chromosome, at, habitat, rng)


def merge(
    chromosome: Chromosome, at: int, habitat: Habitat, rng: np.random.Generator
) -> Change | None:
    """Describe the rows of a gene and a neighbour with one neuron, of the order that suits.

    Parameters
    ----------
    chromosome, at, habitat, rng
        As for every mutation: see `Change`.

    Returns
    -------
    Change or None
        None if there is nothing to propose.

    Examples
    --------
    >>> from evoclust.evolution import merge
    >>> ec.MessyGA(merge_rate=0.5).rates[merge]
    0.5
    """
    return _proposed(merge, chromosome, at, habitat, rng)


def dissolve(
    chromosome: Chromosome, at: int, habitat: Habitat, rng: np.random.Generator
) -> Change | None:
    """Remove a gene, and let its closest neighbours and the background take its rows.

    Parameters
    ----------
    chromosome, at, habitat, rng
        As for every mutation: see `Change`.

    Returns
    -------
    Change or None
        None if there is nothing to propose.

    Examples
    --------
    >>> from evoclust.evolution import dissolve
    >>> ec.MessyGA(merge_rate=0.5).rates[dissolve]
    0.25
    """
    return _proposed(dissolve, chromosome, at, habitat, rng)


def sprout(
    chromosome: Chromosome, at: int, habitat: Habitat, rng: np.random.Generator
) -> Change | None:
    """Add a gene on a row and its neighbours, where they are denser than the model says.

    Parameters
    ----------
    chromosome, at, habitat, rng
        As for every mutation: see `Change`.

    Returns
    -------
    Change or None
        None if there is nothing to propose.

    Examples
    --------
    >>> from evoclust.evolution import sprout
    >>> ec.MessyGA(split_rate=0.25).rates[sprout]
    0.75
    """
    return _proposed(sprout, chromosome, at, habitat, rng)


_KINDS: dict[Mutation, int] = {
    mutate_tensor: proposals.JOLT,
    mutate_order: proposals.REORDER,
    split: proposals.SPLIT,
    merge: proposals.MERGE,
    dissolve: proposals.DISSOLVE,
    sprout: proposals.SPROUT,
}


def _proposed(
    mutation: Mutation, mixture: Mixture, at: int, habitat: Habitat, rng: np.random.Generator
) -> Change | None:
    family, site = proposals.family_of(mixture, habitat), range(len(mixture))[at]
    kinds, sites = np.array([_KINDS[mutation]]), np.array([site])
    table = family.pack(mixture.genes)
    changes = proposals.propose(mixture, habitat, family, table, kinds, sites, rng)
    return changes.together([0], family) if changes.genes[:, SHARE].all() else None


def mutate(
    chromosome: Chromosome,
    habitat: Habitat,
    rates: Mapping[Mutation, float],
    rng: np.random.Generator,
    *,
    daring: bool,
) -> list[Gene] | None:
    """Try mutations on genes at their rates, and keep those that pay and do not collide.

    If none pays, a `daring` call keeps one all the same, and otherwise returns None.
    """
    mutations, K = list(rates), len(chromosome)
    which, sites = (rng.random((K, len(rates))) < list(rates.values())).T.nonzero()
    kinds = np.array([_KINDS.get(mutation, -1) for mutation in mutations], dtype=np.int64)[which]
    is_own = kinds < 0
    own = [
        change
        for m, at in zip(which[is_own].tolist(), sites[is_own].tolist(), strict=True)
        if (change := mutations[m](chromosome, at, habitat, rng))
    ]
    family = proposals.family_of(chromosome, habitat, [g for c in own for g in c.genes])
    table = family.pack(chromosome.genes)
    changes = proposals.propose(
        chromosome, habitat, family, table, kinds[~is_own], sites[~is_own], rng
    )
    if own:
        changes = changes.followed_by(Changes.of(own, family, K))
    gains = try_changes(habitat, chromosome, table, changes)
    kept = _compatible(changes, gains, habitat.min_genes - K, habitat.max_genes - K)
    if not kept and daring and len(viable := np.flatnonzero(np.isfinite(gains))):
        kept = [viable[rng.integers(len(viable))]]
    if not kept:
        return None
    gone, new = changes.together(kept, family)
    return [*(gene for j, gene in enumerate(chromosome) if j not in gone), *new]


def _compatible(changes: Changes, gains: Floats, least: int, most: int) -> list[int]:
    """The best changes that touch different genes and together add from `least` to `most`."""
    ranked = (-gains).argsort(kind="stable").tolist()
    spans, positions, firsts = (each.tolist() for each in changes[:3])
    kept: list[int] = []
    touched: set[int] = set()
    added = 0

    def growth(t: int) -> int:
        return firsts[t + 1] - firsts[t] - spans[t + 1] + spans[t]

    def sites(t: int) -> set[int]:
        return set(positions[spans[t] : spans[t + 1]] or [-1])

    for t in ranked:
        if gains[t] < _WORTHWHILE:
            break
        if touched & sites(t):
            continue
        group = [t]
        if not least <= added + growth(t) <= most:
            # At a bound, a change pays only together with its opposite somewhere else.
            taken = touched | sites(t)
            paying = ranked[: np.count_nonzero(gains > -gains[t])]
            opposites = (o for o in paying if growth(o) == -growth(t) and not taken & sites(o))
            if (other := next(opposites, None)) is None:
                continue
            group.append(other)
        for member in group:
            kept.append(member)
            touched |= sites(member)
            added += growth(member)
    return kept
