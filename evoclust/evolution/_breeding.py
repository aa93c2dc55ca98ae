"""How individuals come about: founders from seeds, and offspring from parents."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace

import numpy as np

from evoclust._arrays import Ints
from evoclust._mixture.genes import Gene
from evoclust._mixture.learning import MOST_BACKGROUND, learn
from evoclust.evolution._chromosome import Chromosome, are_alike
from evoclust.evolution._crossover import cut_and_splice
from evoclust.evolution._habitat import Habitat
from evoclust.evolution._linking import Linker
from evoclust.evolution._mutation import (
    Mutation,
    merge,
    mutate,
    mutate_order,
    mutate_tensor,
    sprout,
)
from evoclust.evolution._repair import repair
from evoclust.evolution._seeding import genes_of, scatter_cells

type Crossover = Callable[[Chromosome, Chromosome, Habitat, np.random.Generator], Sequence[Gene]]

#: A short chromosome mutates as often as one of this many genes, or little would be tried.
_SHORT = 6

#: With a smaller share of rows on sparse ground, there is no noise worth a trial.
_NOTICEABLE = 0.01

#: Learning steps for fresh seeds, and after a variation.
_FIRST_STEPS, _STEPS = 8, 3

#: Rounds of local search for one individual.
_MOST_ROUNDS = 50

#: The most seeds of a founder: curves and mazes in a plane need many, wide tables few.
_SEEDS_FLAT, _SEEDS_WIDE, _ROWS_PER_SEED = 48, 16, 8

#: The rows for each seed of a scout, and the nats a row by which finer tiles alone never win.
_ROWS_PER_FINE_SEED, _HIDDEN = 25, 0.03


def description_length(chromosome: Chromosome, habitat: Habitat) -> float:
    """Nats to state the components, and then the rows given them.

    Parameters
    ----------
    chromosome, habitat
        As for the `fitness` of a `MessyGA`.

    Returns
    -------
    float
        Lower is better.

    Examples
    --------
    >>> from evoclust.evolution import description_length
    >>> def frugal(chromosome, habitat):
    ...     return description_length(chromosome, habitat) + 1000 * len(chromosome)
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(random_state=42)
    >>> strategy = ec.MessyGA(fitness=frugal, generations=1)
    >>> ec.EvoClust(strategy=strategy, random_state=0).fit(X).n_clusters_
    1
    """
    return chromosome.description_length


def clear_gain(gain: float, chromosome: Chromosome) -> bool:
    """Whether a gain is more than a few more learning steps would give this chromosome."""
    return gain > 1 + chromosome.prior.n_rows / 700 + len(chromosome) / 2


@dataclass(frozen=True)
class Breeder:
    """The operators of one run, bound to its habitat."""

    habitat: Habitat
    mutations: Mapping[Mutation, float]
    crossover: Crossover
    crossover_rate: float
    linker: Linker | None
    interrupted: Callable[[], bool]
    least_seeds: int = field(default=0, kw_only=True)
    #: The population, and the fitness that a child must beat to have a place.
    rivals: Sequence[Chromosome] = field(default=(), kw_only=True)
    bar: float = field(default=np.inf, kw_only=True)

    def evaluate(self, chromosome: Chromosome) -> float:
        """All that the neurons and the links cost."""
        return chromosome.description_length + chromosome.link_price

    def link(self, chromosome: Chromosome, *parents: Chromosome) -> Chromosome:
        """The individual as it joins a population."""
        chromosome = self.exact(chromosome)
        return self.linker.link(chromosome, parents) if self.linker else chromosome

    def exact(self, chromosome: Chromosome) -> Chromosome:
        """With what its genes say of all rows, which is what a resumed run would make of it."""
        if chromosome.is_exact:
            return chromosome
        known = chromosome.genes, 0, chromosome.background, chromosome.prior
        return Chromosome.of(learn(self.habitat, *known))

    def with_genes(self, least: int, most: int) -> Breeder:
        """This breeder with other bounds on a chromosome's length."""
        habitat = copy(self.habitat)  # unlike `replace`, this keeps the neighbours
        vars(habitat).update(min_genes=least, max_genes=most)
        return replace(self, habitat=habitat)

    def for_line_of(self, parent: Chromosome) -> Breeder:
        """A line that has one neuron for each of more clusters than are evident keeps to that."""
        borders, k = parent.borders, self.habitat.min_genes
        is_plain = borders is not None and borders.n_evident < len(parent) == k
        return self.with_genes(k, k) if is_plain else self

    def found(self, start: Ints | None, rank: int, rng: np.random.Generator) -> Chromosome:
        """A founder from labels, or from more seeds than it needs, after local search."""
        habitat = self.habitat
        if start is None:
            start = scatter_cells(habitat, self._n_seeds, rng, winding=rank % 2 == 0)
        founder = repair(habitat, genes_of(habitat, start), _FIRST_STEPS, rng)
        return self._with_noise(self.climb(founder, rng), rng)

    def scout(self, best: Chromosome, rng: np.random.Generator) -> Chromosome | None:
        """A founder from far more seeds, if it finds clusters that the `best` so far hides.

        Merging pays step by step, but splitting a chain of clusters only once it is down to one.
        The neurons that it adds must be many, and mostly clusters rather than tiles.
        """
        (n, d), usual = self.habitat.X.shape, self._n_seeds
        finer = replace(self, least_seeds=n // _ROWS_PER_FINE_SEED)
        if d > 3 or 2 * len(best) < usual or finer._n_seeds < 1.5 * usual or self.interrupted():
            return None
        found = finer.found(None, 1, rng)
        if best.description_length - found.description_length <= _HIDDEN * self.habitat.n_rows:
            return None
        found = self.link(found)
        before, after = (c.borders.n_evident if c.borders else len(c) for c in (best, found))
        added = max(len(found) - len(best), usual / 4)
        return found if after - before > added / 2 else None

    @property
    def _n_seeds(self) -> int:
        habitat, (n, d) = self.habitat, self.habitat.X.shape
        many = min(n // _ROWS_PER_SEED, _SEEDS_FLAT if d <= 3 else _SEEDS_WIDE)
        return min(max(many, self.least_seeds, 2 * habitat.min_genes), habitat.max_genes)

    def breed(self, mother: Chromosome, father: Chromosome, rng: np.random.Generator) -> Chromosome:
        """A child, or the mother again in place of one that would add nothing to its rivals."""
        child, parents = mother, [mother]
        if rng.random() < self.crossover_rate and not self._is_selfing(mother, father):
            genes = self.crossover(mother, father, self.habitat, rng)
            child, parents = repair(self.habitat, genes, _STEPS, rng, mother), [mother, father]
        child = self._mutant(child, self.mutations, rng, daring=True)
        if not self._may_survive(child):
            return mother
        # The evidence for links is weighed only for a child that they could make the fittest.
        lead = min(map(self.evaluate, self.rivals), default=np.inf)
        if self.linker and child.description_length > lead:
            return self.linker.inherit(self.exact(child), mother)
        return self.link(child, *parents)

    def climb(self, best: Chromosome, rng: np.random.Generator) -> Chromosome:
        """Local search on the genes, until not even a sweep over all of them clearly pays.

        Links would take most of its time, and change little.
        """
        # A jolt is a leap in the dark, which is for offspring to take.
        usual = {m: rate for m, rate in self.mutations.items() if rate and m is not mutate_tensor}
        sweep = usual | {m: 1.0 for m in (merge, mutate_order) if m in usual}
        rates, least = usual, best.description_length
        for _ in range(_MOST_ROUNDS):
            if self.interrupted():
                break
            mutant = self._mutant(best, rates, rng, daring=False)
            gain, is_shorter = least - (value := mutant.description_length), len(mutant) < len(best)
            if gain > 0:
                best, least = mutant, value
            if clear_gain(gain, best) or (gain > 0 and is_shorter):
                rates = usual
            elif rates is sweep:
                break
            else:
                rates = sweep
        return best

    def _is_selfing(self, mother: Chromosome, father: Chromosome) -> bool:
        return mother is father and self.crossover is cut_and_splice  # which would change nothing

    def _may_survive(self, child: Chromosome) -> bool:
        """Links take longer than learning and can only add to its length, so this comes first."""
        length = child.description_length
        return length < self.bar and not any(
            are_alike(child, rival) and not clear_gain(rival.description_length - length, rival)
            for rival in self.rivals
        )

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
        trial = repair(self.habitat, genes, _FIRST_STEPS, rng, noisy)
        return min(chromosome, trial, key=lambda each: each.description_length)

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
        genes = mutate(parent, self.habitat, rates, rng, daring=daring)
        if genes is None and not daring:
            return parent
        return repair(self.habitat, genes or parent.genes, _STEPS + 2 * daring, rng, parent)
