"""Where a search for the user's own objective begins: with answers of many sorts and sizes."""

from collections.abc import Iterator, Sequence

import numpy as np

from evoclust._arrays import Ints
from evoclust._mixture.condensing import condense
from evoclust.evolution._candidates import Candidate, Densities, Space
from evoclust.evolution._chromosome import Chromosome
from evoclust.evolution._kmeans import learned, n_starts, seeded
from evoclust.evolution._prototypes import Prototypes

#: Founders have every number of clusters up to this, and from there on each a quarter more.
EVERY_K, _K_STEP = 10, 1.25


def sweep(least: int, most: int) -> list[int]:
    """The numbers of clusters that founders have."""
    counts = [least]
    while counts[-1] < most:
        counts.append(min(max(counts[-1] + 1, int(counts[-1] * _K_STEP)), most))
    return sorted({*counts, *range(least, min(EVERY_K, most))})


def scattered(
    space: Space, counts: list[int], size: int, rng: np.random.Generator
) -> Iterator[Candidate]:
    """Prototypes for each of the `counts` in turn, until there are at least `size`."""
    for rank in range(max(len(counts), size)):
        k = counts[rank % len(counts)]
        yield Prototypes.of(space, seeded(space.problem, k, rng, n_starts(k)))


def started(space: Space, start: Ints, rng: np.random.Generator) -> Iterator[Candidate]:
    """Prototypes that give the rows exactly these labels, and those that K-means makes of them."""
    problem, known = space.problem, start >= 0
    if not known.any():
        return
    X, weights = problem.X[known], problem.weights[known]
    labels = np.unique(start[known], return_inverse=True)[1]
    if space.has_links:
        exact = Prototypes.of(space, *condense(X, weights, labels, problem.distance, rng))
        yield exact.linked(exact.clusters, rng)
    members = [labels == label for label in range(labels.max() + 1)]
    centres = np.array([problem.distance.centre(X[own], weights[own]) for own in members])
    yield Prototypes.of(space, learned(problem, centres, space.least, space.most, rng))


def levels(space: Space, mixtures: Sequence[Chromosome], counts: list[int]) -> Iterator[Candidate]:
    """The first mixture, linked by its borders into each of the `counts` that it can be."""
    if mixtures and (linker := space.breeder.linker):
        borders, K = linker.borders(mixtures[0]), len(mixtures[0])
        tree = borders.hierarchy(mixtures[0].clusters)
        for k in counts:
            if k <= K:
                yield Densities(space, mixtures[0], borders.clusters(tree[: K - k]))
