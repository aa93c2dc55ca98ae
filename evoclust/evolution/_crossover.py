"""Cut and splice."""

import numpy as np

from evoclust._arrays import Floats
from evoclust._mixture.genes import Gene
from evoclust.evolution._chromosome import Chromosome
from evoclust.evolution._habitat import Habitat


def cut_and_splice(
    mother: Chromosome, father: Chromosome, habitat: Habitat, rng: np.random.Generator
) -> list[Gene]:
    """The mother's genes on one side of a random hyperplane, and the father's on the other.

    Genes have no position on a messy chromosome, so the cut is made where they act: the child
    inherits whole regions, and its length is free.

    Parameters
    ----------
    mother, father : Chromosome
        The parents.
    habitat : Habitat
        The rows that the hyperplane cuts.
    rng : numpy.random.Generator
        The only source of randomness.

    Returns
    -------
    list of Gene
        The child's, before repair.

    Examples
    --------
    >>> from evoclust.evolution import cut_and_splice
    >>> def twice(mother, father, habitat, rng):
    ...     return max((cut_and_splice(mother, father, habitat, rng) for _ in range(2)), key=len)
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(random_state=42)
    >>> ec.EvoClust(strategy=ec.MessyGA(crossover=twice), random_state=0).fit(X).n_clusters_
    3
    """
    heights = habitat.X @ habitat.random_direction(rng)
    above = (heights > heights[rng.integers(len(heights))]).astype(np.float64)
    return _mostly_in(mother, above) + _mostly_in(father, 1 - above)


def _mostly_in(parent: Chromosome, region: Floats) -> list[Gene]:
    inside = parent.responsibilities.totals(region - 0.5) >= 0
    return [gene for gene, keep in zip(parent, inside, strict=True) if keep]
