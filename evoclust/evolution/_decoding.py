"""From chromosomes to solutions."""

from dataclasses import replace

import numpy as np

from evoclust._arrays import Floats
from evoclust._mixture.refining import refine
from evoclust._mixture.solution import Solution
from evoclust._mixture.ties import groups_of_repeats
from evoclust._strategy import Problem
from evoclust.distances import Minkowski
from evoclust.evolution._breeding import Breeder
from evoclust.evolution._chromosome import Chromosome
from evoclust.evolution._habitat import NEIGHBOURS, Habitat
from evoclust.evolution._repair import repair
from evoclust.neurons import Neuron
from evoclust.scale import as_source

MOST_ALTERNATIVES = 8


def as_solution(chromosome: Chromosome, habitat: Habitat) -> Solution:
    shares = np.array([gene.share for gene in chromosome])
    return Solution(
        tuple(Neuron(order, tensor) for order, tensor, _ in chromosome),
        shares * (1 - chromosome.background) / shares.sum(),
        chromosome.clusters,
        background=float(chromosome.background),
        box=habitat.box,
        fitness=chromosome.fitness.values[0] if chromosome.fitness.valid else np.nan,
        prior=chromosome.prior,
    )


def as_answer(chromosome: Chromosome, habitat: Habitat) -> Solution:
    """`as_solution`, with rows in every cluster."""
    solution = as_solution(chromosome, habitat)
    return with_rows_in_each(solution, habitat.X, habitat.min_genes, habitat)


def alternatives(
    winner: Chromosome, breeder: Breeder, problem: Problem, rng: np.random.Generator
) -> list[Solution]:
    """The winner with more links or fewer, and with one more cluster if that takes a neuron."""
    habitat, linker, K, k = breeder.habitat, breeder.linker, len(winner), winner.n_clusters
    high, found = problem.max_clusters or np.inf, []
    if linker:
        borders = linker.borders(winner)
        tree, price = borders.hierarchy(winner.clusters), linker.pricing(winner, borders)
        allowed = [other for other in range(problem.min_clusters, K + 1) if k != other <= high]
        nearest = sorted(allowed, key=lambda other: abs(other - k))[:MOST_ALTERNATIVES]
        # The level that the widest gap in the odds sets apart may be far off, and is as real.
        marked = K - 1 - int(np.diff(borders.odds[tree]).argmax()) if K > 2 else k
        solution = as_solution(winner, habitat)
        for other in {*nearest, marked} & {*allowed}:
            clusters = borders.clusters(tree[: K - other])
            fitness = solution.fitness - winner.link_price + price(clusters)
            found.append(replace(solution, clusters=clusters, fitness=fitness))
    if K == k < min(high, habitat.max_genes) and not breeder.interrupted():
        longer = repair(breeder.with_genes(k + 1, k + 1).habitat, winner.genes, 5, rng, winner)
        if linker:
            price = linker.pricing(longer, linker.borders(longer))
            longer = replace(longer, link_price=price(longer.clusters))
        found.append(replace(as_solution(longer, habitat), fitness=breeder.evaluate(longer)))
    return found


def by_group(habitat: Habitat, most: int, fitness: float) -> list[Solution]:
    """The level at which each group of repeats is a cluster: more parameters, and no evidence."""
    if habitat.repeats == 1 or len(habitat.X) > most * habitat.repeats:
        return []
    groups = groups_of_repeats(habitat.X)
    counts = np.bincount(groups).astype(np.float64)
    centres = np.column_stack([np.bincount(groups, column) / counts for column in habitat.X.T])
    spread = float(np.sqrt(np.square(habitat.X - centres[groups]).sum(axis=1).mean()))
    fitness += centres.size * habitat.prior.parameter_price
    level = Solution.from_prototypes(centres, Minkowski(), counts, spread, fitness=fitness)
    return [level] * (len(counts) <= most)


def on_all_rows(
    solution: Solution, n_sampled: int, whole: Habitat, most: int, n_jobs: int = 1
) -> Solution:
    """Refine a solution that evolved on a sample, and recruit the clusters that it missed."""
    # A neuron on a handful of sampled rows would cling to them, and hide the cluster that they
    # are of. Without it, that cluster is recruited whole.
    order = np.argsort(solution.weights)
    is_scant = solution.weights[order] * n_sampled < NEIGHBOURS
    kept = np.sort(order[~(is_scant & (np.cumsum(solution.weights[order]) < 0.01))])
    used, clusters = np.unique(solution.clusters[kept], return_inverse=True)
    if len(kept) < len(order) and len(used) >= whole.min_genes:
        neurons = tuple(solution.neurons[j] for j in kept)
        solution = replace(
            solution, neurons=neurons, weights=solution.weights[kept], clusters=clusters
        )
    source = as_source(whole.X, whole.weights)
    for orders in ((), whole.orders, ()):
        solution = refine(solution, source, lambda chunk: chunk[:2], whole.X, n_jobs, orders, most)
    return with_rows_in_each(solution, whole.X, whole.min_genes, whole)


def with_rows_in_each(solution: Solution, X: Floats, least: int, habitat: Habitat) -> Solution:
    """Drop clusters that win no row; while fewer than `least` remain, give a row its own.

    Rows are only ever singled out where a table has little more than `least` distinct ones.
    """
    pinpoint = replace(habitat.prior, floor=habitat.floor * 1e-12)
    for _ in range(2 * least + 2):
        used = np.flatnonzero(np.bincount(solution.assign(X)))
        kept = np.flatnonzero(np.isin(solution.clusters, used))
        if len(kept) == len(solution.neurons) and len(used) >= least:
            break
        neurons, shares = [solution.neurons[j] for j in kept], solution.weights[kept]
        clusters = np.searchsorted(used, solution.clusters[kept])
        if len(used) < least:
            verdict = solution.judge(X)
            first = X[np.unique(verdict.labels, return_index=True)[1]]
            spare = np.flatnonzero((first[np.searchsorted(used, verdict.labels)] != X).any(axis=1))
            if not len(spare):
                break
            row = X[spare[[verdict.log_density[spare].argmin()]]]
            if (tensor := habitat.first_order.start(row, np.full(1, 1e6), pinpoint)) is None:
                raise ValueError(
                    f"these neuron orders cannot divide the rows into {least} clusters"
                )
            neurons.append(Neuron(habitat.first_order, tensor))
            shares, clusters = np.append(shares, 1 / len(X)), np.append(clusters, len(used))
        shares = shares * (1 - solution.background) / shares.sum()
        solution = replace(solution, neurons=tuple(neurons), weights=shares, clusters=clusters)
    return solution
