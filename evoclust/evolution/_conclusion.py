"""From the hall of fame to the answer and its alternatives."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evoclust._arrays import Ints
from evoclust._mixture.solution import Solution
from evoclust.evolution._breeding import Breeder, description_length
from evoclust.evolution._chromosome import Chromosome
from evoclust.evolution._decoding import Decoder
from evoclust.evolution._mutation import merge, mutate_order
from evoclust.evolution._repair import repair
from evoclust.evolution._selection import fittest

#: Nats a row that further neurons must gain before links with no valley to go by are trusted.
_WORTH_LINKS = 0.1


def conclude(
    fame: Sequence[Chromosome], decoder: Decoder, breeder: Breeder, rng: np.random.Generator
) -> Solution:
    """The winner's best reading, with its alternatives and the hall of fame attached."""
    winner = fame[0]
    readings = decoder.readings(winner, polish=True)
    hall = [decoder.best(readings, polish=True)]
    hall += [decoder.best(decoder.readings(other)) for other in fame[1:]]
    best, k = hall[0], hall[0].n_clusters
    if not breeder.interrupted():
        evident = min(readings, key=lambda solution: solution.fitness).n_clusters
        if evident < k < len(winner) and (plain := _without_links(winner, best, breeder, rng)):
            best = decoder.best(decoder.readings(plain, polish=True), polish=True)
        elif len(winner) <= k < breeder.habitat.max_genes:
            # A larger number of clusters should have its evidence too.
            roomier = replace(breeder.habitat, min_genes=k + 1)
            longer = breeder.evaluate(repair(roomier, winner.genes, 5, rng, winner))
            readings += decoder.readings(longer)[:1]
    return replace(
        best,
        alternatives=decoder.alternatives(readings, best),
        hall_of_fame=tuple(
            replace(solution, fitness=chromosome.fitness.values[0])
            for solution, chromosome in zip(hall, fame, strict=True)
        ),
    )


def _without_links(
    winner: Chromosome, linked: Solution, breeder: Breeder, rng: np.random.Generator
) -> Chromosome | None:
    """A chromosome of one neuron for each cluster, unless the winner is much fitter.

    When more clusters are asked for than the evidence parts, the last cuts between linked
    neurons fall anywhere, and single neurons are the better guide.
    """
    if breeder.objective is not description_length:
        return None
    k, habitat = linked.n_clusters, breeder.habitat
    breeder = replace(breeder, habitat=replace(habitat, min_genes=k, max_genes=k))
    starts: list[int | Ints] = [linked.assign(habitat.X), k, k]
    founders = [breeder.found(start, 1, rng) for start in starts]
    plain = breeder.mature(fittest(founders, 1)[0], rng, mutate_order, merge)
    loss = plain.description_length - winner.description_length
    return plain if loss < _WORTH_LINKS * habitat.n_rows else None
