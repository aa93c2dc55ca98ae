"""From chromosomes to solutions: link the neurons, and choose the number of clusters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evoclust._arrays import Floats
from evoclust._links import Mixture, link
from evoclust._mixture.solution import Solution
from evoclust._strategy import Problem
from evoclust.evolution import _polishing as polishing
from evoclust.evolution._chromosome import Chromosome
from evoclust.evolution._habitat import Habitat
from evoclust.neurons import Neuron

_MOST_ALTERNATIVES = 8


@dataclass(frozen=True)
class Decoder:
    """Turns chromosomes that evolved in `nursery` into solutions for all of `habitat`."""

    problem: Problem
    habitat: Habitat
    nursery: Habitat
    links: bool

    def readings(self, chromosome: Chromosome, *, polish: bool = False) -> list[Solution]:
        """The chromosome with each number of links, from none up.

        With `polish` it first learns from all the evidence.
        """
        fitness, home = chromosome.fitness.values[0], self.nursery
        if polish and self.nursery is not self.habitat:
            home, chromosome = (
                self.habitat,
                Chromosome.of(polishing.polish(self.habitat, chromosome)),
            )
        neurons = tuple(Neuron(order, tensor) for order, tensor, _ in chromosome)
        levels, prices = np.arange(len(neurons))[None], np.zeros(1)
        if self.links:
            mixture = Mixture(home.X, home.weights, neurons, chromosome.claims, chromosome.prior)
            levels, prices = link(mixture)
        prior, shares = chromosome.prior, np.array([gene.share for gene in chromosome])
        unlinked = Solution(
            neurons,
            shares * (1 - chromosome.background) / shares.sum(),
            levels[0],
            background=float(chromosome.background),
            box=self.habitat.box,
            prior=prior,
        )
        return [
            replace(unlinked, clusters=_by_size(clusters, shares), fitness=float(fitness + price))
            for clusters, price in zip(levels, prices, strict=True)
        ]

    def best(self, readings: Sequence[Solution], *, polish: bool = False) -> Solution:
        """The fittest reading that has an allowed number of clusters, with rows in each."""
        low = self.problem.n_clusters or self.problem.min_clusters
        high = self.problem.n_clusters or self.problem.max_clusters or np.inf
        solution = min(
            readings, key=lambda s: (max(low - s.n_clusters, s.n_clusters - high, 0), s.fitness)
        )
        return employ(solution, self.problem.X if polish else self.nursery.X, low, self.habitat)

    def alternatives(self, readings: Sequence[Solution], chosen: Solution) -> tuple[Solution, ...]:
        """The fittest reading for each other number of clusters, fittest first."""
        low, high = self.problem.min_clusters, self.problem.max_clusters or np.inf
        found: dict[int, Solution] = {}
        for solution in sorted(readings, key=lambda s: s.fitness):
            if low <= solution.n_clusters <= high and solution.n_clusters != chosen.n_clusters:
                found.setdefault(solution.n_clusters, solution)
        nearest = sorted(found, key=lambda k: abs(k - chosen.n_clusters))[:_MOST_ALTERNATIVES]
        return tuple(solution for k, solution in found.items() if k in nearest)


def _by_size(clusters: np.ndarray, shares: Floats) -> np.ndarray:
    """Number clusters from the largest down."""
    return np.argsort(np.argsort(-np.bincount(clusters, shares), kind="stable"))[clusters]


def employ(solution: Solution, X: Floats, least: int, habitat: Habitat) -> Solution:
    """Drop clusters that win no row; while fewer than `least` remain, give a row its own.

    Rows are only ever singled out where a table has little more than `least` distinct ones.
    """
    pinpoint = replace(habitat.prior, floor=habitat.floor * 1e-12)
    for _ in range(2 * least + 2):
        verdict = solution.judge(X)
        used = np.unique(verdict.labels)
        kept = np.flatnonzero(np.isin(solution.clusters, used))
        if len(kept) == len(solution.neurons) and len(used) >= least:
            break
        neurons, shares = [solution.neurons[j] for j in kept], solution.weights[kept]
        clusters = np.searchsorted(used, solution.clusters[kept])
        if len(used) < least:
            first = X[np.unique(verdict.labels, return_index=True)[1]]
            spare = np.flatnonzero((first[np.searchsorted(used, verdict.labels)] != X).any(axis=1))
            if not len(spare):
                break
            row = X[spare[[verdict.log_density[spare].argmin()]]]
            if (tensor := habitat.first_order.start(row, np.ones(1), pinpoint)) is None:
                raise ValueError(
                    f"these neuron orders cannot divide the rows into {least} clusters"
                )
            neurons.append(Neuron(habitat.first_order, tensor))
            shares, clusters = np.append(shares, 1 / len(X)), np.append(clusters, len(used))
        shares = shares * (1 - solution.background) / shares.sum()
        solution = replace(solution, neurons=tuple(neurons), weights=shares, clusters=clusters)
    return solution
