"""What the built-in mutations do: which genes go, and which rows their successors are born on."""

import math
from collections.abc import Sequence

import numpy as np

from evoclust._arrays import Bools, Floats, Ints
from evoclust._mixture.births import Claims, births
from evoclust._mixture.changes import Changes, rows_of
from evoclust._mixture.em import Held, grown
from evoclust._mixture.genes import ORDER, Family, Gene, columns_at
from evoclust._mixture.learning import Mixture
from evoclust.compiling import kernel, subroutine
from evoclust.evolution._habitat import Habitat
from evoclust.neurons._elementary import exp, log
from evoclust.neurons._hints import keep_small
from evoclust.neurons._kernels import combine, load_block, weighted_mean

JOLT, REORDER, SPLIT, MERGE, DISSOLVE, SPROUT = range(6)

#: The neighbours that take over the rows of a dissolved gene.
_HEIRS = 3


def family_of(mixture: Mixture, habitat: Habitat, others: Sequence[Gene] = ()) -> Family:
    """The habitat's orders, and then any others that these genes have."""
    orders = (*habitat.orders, *(gene.order for gene in (*mixture, *others)))
    return habitat.family(orders, mixture.prior)


def propose(
    mixture: Mixture,
    habitat: Habitat,
    family: Family,
    table: Floats,
    kinds: Ints,
    sites: Ints,
    rng: np.random.Generator,
) -> Changes:
    """The change that each kind of mutation makes at its site. `table` has the mixture's genes."""
    state = np.array([rng.bit_generator.random_raw() >> 1])
    rows = habitat.X.T, habitat.weights, habitat.column_places, *habitat.neighbours
    spans, positions, firsts, sources, claims = _plan(
        kinds, sites, mixture.responsibilities.arrays, mixture.overlap, *rows, state
    )
    kinds, orders = (
        kinds.repeat(firsts[1:] - firsts[:-1]),
        table[:, ORDER].astype(np.int64)[sources],
    )
    allowed = _allowed(habitat, len(family.orders))[kinds, orders[:, 0], orders[:, 1]]
    genes = births(habitat, family, Claims(*claims), allowed, mixture.prior)
    is_heir = kinds == DISSOLVE
    genes[is_heir] = table[sources[is_heir, 0]]
    return Changes(spans, positions, firsts, genes)


def _allowed(habitat: Habitat, n_orders: int) -> Bools:
    """The orders that a successor may have, by the mutation and the orders of two parents."""
    known = habitat.birthrights
    if n_orders not in known:
        same, usual = np.eye(n_orders, dtype=bool), np.arange(n_orders) < len(habitat.orders)
        known[n_orders] = allowed = np.zeros((SPROUT + 1, *[n_orders] * 3), dtype=bool)
        allowed[JOLT], allowed[REORDER], allowed[MERGE] = same, usual & ~same, usual
        allowed[[SPLIT, SPROUT]] = same[habitat.orders.index(habitat.first_order)]
        if habitat.is_very_wide:  # only the simplest other order, and only a parent's
            sizes = [order.n_parameters(habitat.X.shape[1]) for order in habitat.orders]
            others = np.where(usual & ~same, np.resize(sizes, n_orders), np.inf)
            allowed[REORDER] &= same[others.argmin(axis=1)]
            allowed[MERGE] &= same | same[:, None]
    return known[n_orders]


@kernel
def _plan(
    kinds: Ints,
    sites: Ints,
    held: Held,
    overlap: Floats,
    columns: Floats,
    weights: Floats,
    places: Ints,
    neighbours: Ints,
    lengths: Floats,
    state: Ints,
) -> tuple[Ints, Ints, Ints, Ints, tuple[Ints, Ints, Floats]]:
    """The first three fields of `Changes`, two parents for each successor, and their `Claims`."""
    keep_small()
    T, K, n = len(kinds), len(overlap), len(weights)
    spans, positions = np.zeros(T + 1, np.int64), np.zeros((1 + _HEIRS) * T, np.int64)
    firsts, starts = np.zeros(T + 1, np.int64), np.zeros(_HEIRS * T + 1, np.int64)
    parents, merged = np.zeros((_HEIRS * T, 2), np.int64), np.zeros(K, np.int64)
    owned, chances = np.zeros(n), np.empty(max(K, n))
    rows, claims = np.zeros(4 * n, np.int64), np.empty(4 * n)
    for t in range(T):
        kind, site, first, size = kinds[t], sites[t], firsts[t], starts[firsts[t]]
        gone, n_gone, n_born = positions[spans[t] :], 1, 1
        gone[0] = site
        if size + n > len(rows):
            rows, claims = grown(rows, claims, size, n)
        own, claimed, count = rows[size:], claims[size:], 0
        if kind == SPROUT:
            n_gone = 0
            count = _knot(held[4], len(columns), neighbours, lengths, chances, own, state)
            for at in range(count):
                claimed[at] = weights[own[at]]
        elif kind in (MERGE, DISSOLVE) and K > 1:
            for j in range(K):
                chances[j] = (overlap[site, j] + 1e-9 * (kind == MERGE)) * (j != site)
            if kind == MERGE:
                gone[1], n_gone = _drawn(chances[:K], state), 2
                if merged[gone[1]] != site + 1:  # or else this pair has been proposed
                    merged[site] = gone[1] + 1
                    count = rows_of(held, gone[:2], owned, own, claimed)
            else:
                for _ in range(_HEIRS):
                    heir = 0
                    for j in range(K):
                        heir = j if chances[j] > chances[heir] else heir
                    if chances[heir] > 0:
                        gone[n_gone], chances[heir], n_gone = heir, 0.0, n_gone + 1
                n_born = n_gone - 1
        elif kind < MERGE:
            count = rows_of(held, gone[:1], owned, own, claimed)
        else:  # a lone gene has no neighbour
            kinds[t] = MERGE
        half = count
        if kind == JOLT:
            _jolt(claimed[:count], state)
        elif kind == SPLIT:
            n_born, half = 2, _halve(columns, places, own[:count], claimed[:count], state)
        for j in range(n_born):
            starts[first + j + 1] = size + (count if j else half)
            parents[first + j, 0] = gone[j + 1] if kinds[t] == DISSOLVE else site
            parents[first + j, 1] = gone[1] if n_gone == 2 else site
        spans[t + 1], firsts[t + 1] = spans[t] + n_gone, first + n_born
    return spans, positions, firsts, parents[: firsts[T]], (starts[: firsts[T] + 1], rows, claims)


@subroutine(_nrt=False)
def _uniform(state: Ints) -> float:
    """Steele, Lea and Flood's SplitMix: passing NumPy's generator in is slow."""
    state[0] = z = np.uint64(state[0]) + np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(z >> np.uint64(11)) * 2.0**-53


@subroutine(_nrt=False)
def _drawn(chances: Floats, state: Ints) -> int:
    total = 0.0
    for at in range(len(chances)):
        total += chances[at]
    left, drawn = total * _uniform(state), 0
    for at in range(len(chances)):
        if chances[at] > 0 and left >= 0:
            drawn, left = at, left - chances[at]
    return drawn


@subroutine(inline="always")
def _jolt(claims: Floats, state: Ints) -> None:
    """Make the weights wildly uneven, and keep their sum."""
    before = after = 0.0
    for at in range(len(claims)):
        before += claims[at]
        claims[at] *= log(1 - _uniform(state)) ** 4
        after += claims[at]
    for at in range(len(claims)):
        claims[at] *= before / after


@subroutine(inline="always")
def _halve(columns: Floats, places: Ints, rows: Ints, claims: Floats, state: Ints) -> int:
    """Put first the rows on one side of their mean, and return how many those are."""
    d, n = len(columns), len(rows)
    X, mean, direction, heights = columns_at(columns, rows), np.empty(d), np.empty(d), np.empty(n)
    weighted_mean(X, claims, mean)
    load_block(X, np.int64(0), mean, X)
    for a in range(d):  # normal draws, after Box and Muller
        mean[a] = math.sqrt(-math.log(1 - _uniform(state))) * math.cos(
            2 * math.pi * _uniform(state)
        )
    for a in range(d):
        direction[a] = mean[places[a]]
    combine(X, n, direction, d, heights)
    for _ in range(int(4 * _uniform(state))):  # each turns it toward the rows' longest axis
        longest = 1e-300
        for a in range(d):
            along = 0.0
            for i in range(n):
                along += claims[i] * heights[i] * X[a, i]
            direction[a], longest = along, max(longest, abs(along))
        for a in range(d):
            direction[a] /= longest
        combine(X, n, direction, d, heights)
    count = 0
    for i in range(n):
        if heights[i] > 0:
            rows[i], rows[count] = rows[count], rows[i]
            claims[i], claims[count] = claims[count], claims[i]
            count += 1
    return count


@subroutine(inline="always")
def _knot(
    log_density: Floats,
    d: int,
    neighbours: Ints,
    lengths: Floats,
    chances: Floats,
    rows: Ints,
    state: Ints,
) -> int:
    """Write a row and some neighbours, drawn by how much denser they are than modelled."""
    n, most = neighbours.shape
    count, top = min(2 + int((most - 1) * _uniform(state)), most), -np.inf
    for i in range(n):
        chances[i] = -d * log(lengths[i, count - 1] + 1e-300) - log_density[i]
    for i in range(n):
        top = max(top, chances[i])
    for i in range(n):
        chances[i] = exp(chances[i] - top)
    rows[0] = _drawn(chances[:n], state)
    for at in range(count):
        rows[at + 1] = neighbours[rows[0], at]
    return count + 1
