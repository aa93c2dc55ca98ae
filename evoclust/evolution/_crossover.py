"""Cut and splice."""

import numpy as np

from evoclust._arrays import Floats
from evoclust._mixture.em import Gene
from evoclust.evolution._chromosome import Chromosome
from evoclust.evolution._habitat import Habitat


def cut_and_splice(
    mother: Chromosome, father: Chromosome, habitat: Habitat, rng: np.random.Generator
) -> list[Gene]:
    """The mother's genes on one side of a random hyperplane, and the father's on the other.

    Genes have no position on a messy chromosome, so the cut is made where they act: the child
    inherits whole regions, and its length is free.
    """
    heights = habitat.X @ habitat.random_direction(rng)
    above = (heights > heights[rng.integers(len(heights))]).astype(np.float64)
    return _mostly_in(mother, above) + _mostly_in(father, 1 - above)


def _mostly_in(parent: Chromosome, region: Floats) -> list[Gene]:
    inside = parent.responsibilities.totals(region - 0.5) >= 0
    return [gene for gene, keep in zip(parent, inside, strict=True) if keep]
