"""Carry a chromosome from the rows that it evolved on to all the evidence."""

from dataclasses import replace

import numpy as np

from evoclust._mixture.learning import Change, Mixture, learn, try_change
from evoclust.evolution._habitat import NEIGHBOURS, Habitat
from evoclust.evolution._mutation import surprise
from evoclust.evolution._seeding import born

_STEPS = 3

#: A cluster too small to show in the smaller sample is sought among this many of the rows that
#: are worst explained, and up to this many such clusters are taken in.
_STRAYS, _MOST_RECRUITS = 200, 10


def polish(habitat: Habitat, chromosome: Mixture) -> Mixture:
    """Learn from all of `habitat`, and add a gene for each knot of stray rows that pays for it."""
    prior = replace(chromosome.prior, n_rows=habitat.n_rows)
    chromosome = learn(
        habitat, chromosome.genes, _STEPS, chromosome.background, prior, habitat.min_genes
    )
    for _ in range(min(_MOST_RECRUITS, habitat.max_genes - len(chromosome))):
        strays = np.argsort(chromosome.log_density, kind="stable")[:_STRAYS]
        index, lengths = habitat.distance.neighbours(
            np.ascontiguousarray(habitat.X[strays]), NEIGHBOURS
        )
        densest = int(surprise(habitat, lengths[:, -1], chromosome.log_density[strays]).argmax())
        knot = strays[[densest, *index[densest]]]
        claims = np.zeros(len(habitat.X))
        claims[knot] = habitat.weights[knot]
        if not (gene := born(habitat, claims, chromosome.prior, habitat.orders)):
            break
        gain, change = try_change(habitat, chromosome, Change([], [gene]))
        if not gain > 0:
            break
        genes = [*chromosome.genes, *change.genes]
        chromosome = learn(
            habitat, genes, 1, chromosome.background, chromosome.prior, habitat.min_genes
        )
    return chromosome
