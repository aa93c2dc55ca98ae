"""Make any list of genes a valid chromosome."""

from collections.abc import Sequence

import numpy as np

from evoclust._mixture.genes import Gene
from evoclust._mixture.learning import learn, support
from evoclust.evolution._chromosome import Chromosome
from evoclust.evolution._habitat import Habitat
from evoclust.evolution._mutation import split
from evoclust.evolution._seeding import genes_of


def repair(
    habitat: Habitat,
    genes: Sequence[Gene],
    steps: int,
    rng: np.random.Generator,
    parent: Chromosome | None = None,
) -> Chromosome:
    """Let genes learn for `steps` steps, and leave none idle, too many or too few.

    Surplus genes go, smallest first. A missing or idle one is replaced by a split of the gene
    whose rows cost most. Idle genes stay only where the rows are too few to employ them.
    """
    genes = sorted(genes, key=lambda gene: -gene.share)[: habitat.max_genes]
    genes = genes or genes_of(habitat, np.zeros(len(habitat.X), dtype=np.int64))
    if not genes:
        names = ", ".join(str(order.label) for order in habitat.orders)
        raise ValueError(
            f"no neuron of order {names} can describe these rows of {habitat.X.shape[1]} "
            "column(s); add order 1 or 2 to orders"
        )
    background, prior = (parent.background, parent.prior) if parent else (0.01, None)
    chromosome = learn(habitat, genes, steps, background, prior, habitat.min_genes)
    for attempt in range(2 * habitat.min_genes + 2):
        work = support(chromosome, habitat)
        busy = work >= min(max(work.tolist()), 1)
        if len(chromosome) >= habitat.min_genes and (attempt > 1 or busy.all()):
            break
        slots = [[gene] if keep else [] for gene, keep in zip(chromosome, busy, strict=True)]
        burden = chromosome.responsibilities.totals(
            chromosome.log_density.max() + 1 - chromosome.log_density
        )
        for at in np.argsort(-burden * busy)[: max(habitat.min_genes - busy.sum(), 0)]:
            if change := split(chromosome, int(at), habitat, rng):
                slots[at] = list(change.genes)
        genes = [gene for slot in slots for gene in slot]
        genes += [g for g in chromosome if not any(g is kept for kept in genes)][
            : max(habitat.min_genes - len(genes), 0)
        ]
        background, prior = chromosome.background, chromosome.prior
        chromosome = learn(habitat, genes, steps, background, prior, habitat.min_genes)
    return Chromosome.of(chromosome)
