"""How individuals come about: founders from seeds, and offspring from parents."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from evoclust._arrays import Ints
from evoclust._mixture.em import Gene
from evoclust._mixture.learning import MOST_BACKGROUND
from evoclust.evolution._chromosome import Chromosome
from evoclust.evolution._habitat import Habitat
from evoclust.evolution._mutation import Mutation, mutate, sprout
from evoclust.evolution._repair import repair
from evoclust.evolution._seeding import genes_of, scatter_cells

Crossover: TypeAlias = Callable[
    [Chromosome, Chromosome, Habitat, np.random.Generator], Sequence[Gene]
]
Objective: TypeAlias = Callable[[Chromosome, Habitat], float]

#: A short chromosome mutates as often as one of this many genes, or little would be tried.
_SHORT = 6

#: With a smaller share of rows on sparse ground, there is no noise worth a trial.
_NOTICEABLE = 0.01

#: Learning steps for fresh seeds, and after a variation.
_FIRST_STEPS, _STEPS = 8, 3

#: Rounds of local search. The younger founders need only offer good regions to crossover.
_MOST_ROUNDS, _YOUNGER_ROUNDS = 50, 3

#: The most seeds of a founder: curves and mazes in a plane need many, wide tables few.
_SEEDS_FLAT, _SEEDS_WIDE, _ROWS_PER_SEED = 64, 16, 8


def description_length(chromosome: Chromosome, habitat: Habitat) -> float:
    """The default fitness: nats to state the neurons, and then the rows given them."""
    return chromosome.description_length


def clear_gain(before: Chromosome, after: Chromosome) -> bool:
    """Whether fitness improved by more than a few more learning steps would give."""
    least = 1 + before.prior.n_rows / 700 + len(before) / 2
    return after.fitness.values[0] < before.fitness.values[0] - least


@dataclass(frozen=True)
class Breeder:
    """The operators of one run, bound to its habitat."""

    habitat: Habitat
    mutations: Mapping[Mutation, float]
    crossover: Crossover
    crossover_rate: float
    objective: Objective
    interrupted: Callable[[], bool]

    def evaluate(self, chromosome: Chromosome) -> Chromosome:
        if not chromosome.fitness.valid:
            value = float(self.objective(chromosome, self.habitat))
            chromosome.fitness.values = (np.inf if np.isnan(value) else value,)
        return chromosome

    def seed_counts(self, population: int, eldest: Chromosome | None) -> list[int]:
        """How many seeds founders get.

        The first gets many, and merges its way down. The others start about where it ended.
        """
        n, d = self.habitat.X.shape
        least, most = self.habitat.min_genes, self.habitat.max_genes
        if eldest is None:
            many = min(n // _ROWS_PER_SEED, _SEEDS_FLAT if d <= 3 else _SEEDS_WIDE)
            counts = np.array([max(many, 1.5 * least)])
        else:
            counts = np.geomspace(1.3 * len(eldest) + 2, 0.7 * len(eldest), population - 1)
        return np.clip(counts.round(), least, most).astype(int).tolist()

    def found(self, start: int | Ints, rank: int, rng: np.random.Generator) -> Chromosome:
        """A founder from so many seeds, or from labels, improved by local search."""
        if isinstance(start, int):
            start = scatter_cells(self.habitat, start, rng, winding=rank % 2 == 0)
        founder = repair(self.habitat, genes_of(self.habitat, start), _FIRST_STEPS, rng)
        founder = self.climb(
            founder, self.mutations, rng, _YOUNGER_ROUNDS if rank else _MOST_ROUNDS
        )
        return self._with_noise(founder, rng)

    def breed(self, mother: Chromosome, father: Chromosome, rng: np.random.Generator) -> Chromosome:
        child = mother
        if rng.random() < self.crossover_rate:
            genes = self.crossover(mother, father, self.habitat, rng)
            child = repair(self.habitat, genes, _STEPS, rng, mother)
        return self._mutant(child, self.mutations, rng, daring=True)

    def mature(
        self, chromosome: Chromosome, rng: np.random.Generator, *mutations: Mutation
    ) -> Chromosome:
        """Try these mutations, if they are in use, on every gene."""
        rates = {mutation: 1.0 for mutation in mutations if self.mutations.get(mutation)}
        return self.climb(chromosome, rates, rng, _YOUNGER_ROUNDS if len(rates) > 1 else 1)

    def climb(
        self,
        chromosome: Chromosome,
        rates: Mapping[Mutation, float],
        rng: np.random.Generator,
        rounds: int,
    ) -> Chromosome:
        """Local search: keep the mutants that are fitter, until one is not clearly so."""
        best = self.evaluate(chromosome)
        for _ in range(rounds):
            if self.interrupted():
                break
            parent, mutant = best, self._mutant(best, rates, rng, daring=False)
            best = mutant if mutant.fitness > best.fitness else best
            if not clear_gain(parent, mutant):
                break
        return best

    def _with_noise(self, chromosome: Chromosome, rng: np.random.Generator) -> Chromosome:
        """Hand the sparsest genes' rows to the background, if that is fitter.

        While neurons are still wide they starve the background, and learning alone would not
        bring it back.
        """
        over_even = chromosome.log_density + self.habitat.log_volume
        sparse = chromosome.responsibilities.totals(over_even) < 0
        thin_rows = over_even < np.log(MOST_BACKGROUND)
        share = self.habitat.weights @ thin_rows / self.habitat.n_rows
        if sparse.all() or share < max(2 * chromosome.background, _NOTICEABLE):
            return chromosome
        genes = [gene for gene, drop in zip(chromosome, sparse, strict=True) if not drop]
        noisy = replace(chromosome, background=min(2 * share, MOST_BACKGROUND))
        trial = self.evaluate(repair(self.habitat, genes, _FIRST_STEPS, rng, noisy))
        return trial if trial.fitness > chromosome.fitness else chromosome

    def _mutant(
        self,
        parent: Chromosome,
        rates: Mapping[Mutation, float],
        rng: np.random.Generator,
        *,
        daring: bool,
    ) -> Chromosome:
        boost = max(1, _SHORT / len(parent))
        # Sprouting looks at all rows and at no gene, so its rate is per chromosome.
        rates = {
            m: rate / len(parent) if m is sprout else rate * boost for m, rate in rates.items()
        }
        # Description length screens mutations, so it must not where it is not the fitness.
        screen = self.objective is description_length
        genes = mutate(parent, self.habitat, rates, rng, daring=daring, screen=screen)
        if genes is None and not daring:
            return parent
        return self.evaluate(
            repair(self.habitat, genes or parent.genes, _STEPS + 2 * daring, rng, parent)
        )
