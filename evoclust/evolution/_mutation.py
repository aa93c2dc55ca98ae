"""Mutations. Each looks at one gene of a chromosome and proposes a `Change`, or nothing."""

from collections.abc import Callable, Mapping
from math import isfinite

import numpy as np

from evoclust._arrays import Floats, Ints
from evoclust._mixture.em import Gene, take
from evoclust._mixture.learning import Change, Mixture, try_change
from evoclust._sampling import choose
from evoclust.evolution._chromosome import Chromosome
from evoclust.evolution._habitat import Habitat
from evoclust.evolution._seeding import born

type Mutation = Callable[[Chromosome, int, Habitat, np.random.Generator], Change | None]


def _change(positions: list[int], genes: list[Gene | None]) -> Change | None:
    return Change(positions, [gene for gene in genes if gene]) if all(genes) else None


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
    rows, weights = chromosome.responsibilities.of(at)
    if not len(rows):
        return None
    jolted, claims = weights * rng.standard_exponential(len(rows)) ** 4, np.zeros(len(habitat.X))
    claims[rows] = jolted * (weights.sum() / jolted.sum())
    return _change([at], [born(habitat, claims, chromosome.prior, [chromosome.genes[at].order])])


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
    others = [order for order in habitat.orders if order is not chromosome.genes[at].order]
    if not others:
        return None
    if habitat.is_very_wide:  # the next order only
        others = [min(others, key=lambda order: order.n_parameters(habitat.X.shape[1]))]
    claims = chromosome.responsibilities.summed([at])
    return _change([at], [born(habitat, claims, chromosome.prior, others)])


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
    rows, weights = chromosome.responsibilities.of(at)
    if len(rows) < 2:
        return None
    X = take(habitat.X, rows)
    X = X - weights @ X / weights.sum()
    direction = habitat.random_direction(rng)
    for _ in range(rng.integers(4)):
        direction = weights * (X @ direction) @ X
        direction /= np.abs(direction).max() or 1.0
    halves = np.zeros((2, len(habitat.X)))
    halves[(X @ direction > 0).astype(np.int64), rows] = weights
    return _change([at], [born(habitat, half, chromosome.prior) for half in halves])


def partners(chromosome: Chromosome, at: int) -> Ints:
    """The other genes that share rows with one, those that share most first."""
    overlap = chromosome.overlap[at]
    return np.argsort(-overlap, kind="stable")[: np.count_nonzero(overlap)]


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
    if len(chromosome) < 2:
        return None
    chances = chromosome.overlap[at] + 1e-9
    chances[at] = 0
    pair = [at, int(choose(chances, 1, rng)[0])]
    claims = chromosome.responsibilities.summed(pair)
    parents = [chromosome.genes[j].order for j in pair]
    orders = [order for order in habitat.orders if order in parents or not habitat.is_very_wide]
    return _change(pair, [born(habitat, claims, chromosome.prior, orders)])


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
    if len(chromosome) < 2:
        return None
    heirs = partners(chromosome, at)[:3].tolist()
    return Change([at, *heirs], [chromosome.genes[j] for j in heirs])


def surprise(habitat: Habitat, reach: Floats, log_density: Floats) -> Floats:
    """How much denser than modelled it is at rows whose neighbours are within `reach`."""
    return -habitat.X.shape[1] * np.log(reach + 1e-300) - log_density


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
    index, lengths = habitat.neighbours
    reach = rng.integers(min(2, index.shape[1]), index.shape[1] + 1)
    scores = surprise(habitat, lengths[:, reach - 1], chromosome.log_density)
    row = int((scores + rng.gumbel(size=len(index))).argmax())
    rows = [row, *index[row, :reach]]
    claims = np.zeros(len(index))
    claims[rows] = habitat.weights[rows]
    return _change([], [born(habitat, claims, chromosome.prior)])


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
    trials = []
    for mutation, rate in rates.items():
        for at in np.flatnonzero(rng.random(len(chromosome)) < rate).tolist():
            if change := mutation(chromosome, at, habitat, rng):
                gain, change = try_change(habitat, chromosome, change)
                if isfinite(gain):
                    trials.append((gain, change))
    trials.sort(key=lambda trial: -trial[0])
    kept = _compatible(chromosome, habitat, trials)
    if not kept and trials and daring:
        kept = [trials[rng.integers(len(trials))][1]]
    if not kept:
        return None
    gone = {j for change in kept for j in change.positions}
    genes = [gene for j, gene in enumerate(chromosome) if j not in gone]
    return genes + [gene for change in kept for gene in change.genes]


#: A change must gain this many nats to count as a change, rather than as more learning.
_WORTHWHILE = 0.5


def _compatible(
    chromosome: Chromosome, habitat: Habitat, trials: list[tuple[float, Change]]
) -> list[Change]:
    """The best changes that touch different genes and together keep the length in bounds."""
    kept: list[Change] = []
    touched: set[int] = set()
    length = len(chromosome)

    def growth(change: Change) -> int:
        return len(change.genes) - len(change.positions)

    def sites(change: Change) -> set[int]:
        return set(change.positions or [-1])

    for gain, change in trials:
        if gain < _WORTHWHILE:
            break
        if touched & sites(change):
            continue
        group = [change]
        if not habitat.min_genes <= length + growth(change) <= habitat.max_genes:
            # At a bound, a change pays only together with its opposite somewhere else.
            taken = touched | sites(change)
            group += [
                other
                for other_gain, other in trials
                if growth(other) == -growth(change)
                and gain + other_gain > 0
                and not taken & sites(other)
            ][:1]
            if len(group) == 1:
                continue
        for member in group:
            kept.append(member)
            touched |= sites(member)
            length += growth(member)
    return kept
