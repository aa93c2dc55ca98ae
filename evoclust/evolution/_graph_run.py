"""The run for many dimensions, where the neighbour graph is the evidence for links.

All chromosomes have the same neurons, one for each cell of rows that the founders keep together.
It is their links that evolve. Those are priced by their modularity and by how far they differ from
the levels that the founders agree on; or, if the number of clusters is given, by their likelihood.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from evoclust._arrays import Floats, Ints
from evoclust._links.communities import Graph
from evoclust._links.dimension import needs_graph, true_repeats
from evoclust._mixture.births import Claims, fit_genes
from evoclust._mixture.em import EVERYWHERE
from evoclust._mixture.genes import Gene
from evoclust._mixture.learning import learn
from evoclust._mixture.solution import Solution
from evoclust._parallel import thread_map
from evoclust._strategy import Problem
from evoclust.evolution._checkpoint import State
from evoclust.evolution._chromosome import Chromosome
from evoclust.evolution._decoding import MOST_ALTERNATIVES, as_answer, as_solution
from evoclust.evolution._limits import MOST_CLUSTERS, whole_habitat
from evoclust.evolution._loop import Fitness
from evoclust.evolution._repair import repair
from evoclust.evolution._run import Run
from evoclust.evolution._surveying import Survey, Surveyor
from evoclust.neurons import NeuronOrder, Prior

if TYPE_CHECKING:
    from evoclust.evolution._messy import MessyGA

#: Settings that speak of evolving the neurons themselves, as only the density's run does.
_OF_NEURONS = ("links", "tensor_mutation", "order_mutation", "mutations", "crossover")

#: With a larger share of categories, a row's neighbours are mostly ties.
_MOST_CATEGORIES = 0.25

#: Rows of the graph. Finding their neighbours takes time by the square of this.
_SAMPLE_ROWS = 12_000

#: A gain is progress from this many nats a row.
_PROGRESS = 0.001

#: Mutations that an offspring tries.
_TRIALS = 8

#: Neurons that a thread fits at a time.
_BATCH = 8


def run_for(settings: MessyGA, problem: Problem, start: Ints | None) -> Run:
    """The run whose evidence suits the rows and the settings."""
    whole, variables = whole_habitat(settings, problem), problem.variables
    is_usual = all(getattr(settings, name) == getattr(type(settings), name) for name in _OF_NEURONS)
    if variables is not None:
        levelled = np.unique(variables.groups[~np.isin(variables.kinds, ["real", "amount"])])
        is_usual &= len(levelled) <= _MOST_CATEGORIES * (int(variables.groups.max()) + 1)
    is_usual &= any(not order.bends for order in problem.orders)
    if is_usual:
        rows, factor = whole, whole.repeats // true_repeats(whole)
        if factor > 1:
            rows = replace(whole, weights=whole.weights * factor, copies=whole.copies * factor)
            rows = replace(rows, repeats=1, max_genes=min(whole.max_genes * factor, MOST_CLUSTERS))
        if needs_graph(rows):
            return GraphRun(settings, problem, start, rows)
    return Run(settings, problem, start, whole)


@dataclass(frozen=True)
class CellLinker:
    """Prices and varies the links of K neurons, which are given as each one's cluster.

    Attributes
    ----------
    graph : Graph
        Between the neurons' cells.
    together : ndarray of shape (K, K), or None
        Of the pairs of rows that a witness puts together, the share in each two cells.
    shares : ndarray of shape (K,)
        Of the rows in each cell.
    chance : float
        The share of all pairs that a witness puts together, as a harmonic mean.
    """

    graph: Graph
    resolution: float
    least: int
    most: int
    together: Floats | None
    shares: Floats
    chance: float

    def price(self, clusters: Ints) -> float:
        """Nats a row."""
        if self.together is None:
            return np.log(len(clusters)) - self.graph.likelihood(clusters)
        price = 1 - self.graph.modularity(clusters, self.resolution)
        ours = np.square(np.bincount(clusters, self.shares)).sum()
        both = self.together.sum(where=clusters[:, None] == clusters) * self.chance
        room = max((ours + self.chance) / 2 - ours * self.chance, 1e-12)
        return price + 1 - (both - ours * self.chance) / room

    def bounded(self, clusters: Ints, k: int, rng: np.random.Generator) -> Ints:
        """As near to `k` clusters as the bounds allow."""
        k = min(max(k, self.least), self.most, len(clusters))
        clusters = np.unique(clusters, return_inverse=True)[1]
        while clusters.max() + 1 < k:
            clusters = self.loosened(clusters, rng)
        return _canonical(self.graph.joined(clusters, k, self.resolution))

    def loosened(self, clusters: Ints, rng: np.random.Generator) -> Ints:
        """Without the links of one cluster that has any."""
        if not len(linked := np.flatnonzero(np.bincount(clusters)[clusters] > 1)):
            return clusters
        is_loose = clusters == clusters[rng.choice(linked)]
        return _canonical(np.where(is_loose, -1 - np.arange(len(clusters)), clusters))

    def crossed(self, mother: Ints, father: Ints, rng: np.random.Generator) -> Ints:
        """The links that both parents have, and the best of the rest."""
        common = _canonical(mother * len(father) + father)
        return self.bounded(common, int(rng.choice([mother.max(), father.max()])) + 1, rng)

    def mutated(self, clusters: Ints, split: float, merge: float, rng: np.random.Generator) -> Ints:
        """Merge a cluster with one beside it and split another, each at its rate, and settle."""
        k = clusters.max() + 1
        if rng.random() < merge and k > 1:
            ties = self.graph.contracted(clusters).matrix.toarray()[one := rng.integers(k)] + 1e-12
            ties[one] = 0
            clusters = np.where(clusters == one, rng.choice(k, p=ties / ties.sum()), clusters)
            k -= 1
        if rng.random() < split:
            clusters, k = self.loosened(clusters, rng), k + 1
        return self.bounded(clusters, int(k), rng)

    def settled(self, clusters: Ints, rng: np.random.Generator) -> Ints:
        """After single neurons have moved to where they gain modularity, if that is cheaper."""
        return min(
            clusters, self.graph.moved(clusters, self.resolution, rng, False), key=self.price
        )


class GraphRun(Run):
    """A `Run` in which the founders survey the graph, and offspring differ in their links."""

    def _sample_size(self) -> int:
        return max(_SAMPLE_ROWS, super()._sample_size())

    def _populate(self) -> list[Chromosome]:
        habitat, n_jobs = self.habitat, self.problem.n_jobs
        start = None if self.start is None else self.start[habitat.source]
        surveyor = Surveyor(
            habitat,
            self.least,
            self.most,
            lambda *at: self._rng(6, *at),
            n_jobs,
            self._must_stop,
            self.problem.are_terms,
        )
        survey = surveyor.survey(self.settings.population, start)
        self.neurons = self._neurons(survey.cells)
        self.cells = self.neurons.responsibilities.winners(habitat.weights)
        self.linker = self._linker(survey)
        founders = [self._like(labels, rank) for rank, labels in enumerate(survey.founders)]
        self.founders = sorted(founders, key=self.breeder.evaluate)
        return self.founders

    def _neurons(self, cells: Ints) -> Chromosome:
        """A neuron for each cell. Balls come first, to find the shape that others lean toward."""
        habitat = self.habitat
        orders = [order for order in habitat.orders if not order.bends]
        simplest = [min(orders, key=lambda order: order.n_parameters(habitat.X.shape[1]))]
        cells = np.where(habitat.is_pile, -1 - np.arange(len(cells)), cells)
        starts, rows, weights = Claims.of_labels(cells - cells.min(), habitat.weights)
        batches = [starts[at : at + _BATCH + 1] for at in range(0, len(starts) - 1, _BATCH)]

        def fitted(allowed: list[NeuronOrder], prior: Prior) -> list[Gene | None]:
            def fit(batch: Ints) -> list[Gene | None]:
                return fit_genes(habitat, Claims(batch, rows, weights), prior, allowed)

            return [gene for made in thread_map(fit, batches, self.problem.n_jobs) for gene in made]

        balls, background = fitted(simplest, habitat.prior), 0.1 / (habitat.n_rows + 1)
        # The shape within cells needs no look beyond them.
        reach = (starts, rows) if all(balls) else (EVERYWHERE, EVERYWHERE)
        prior = learn(habitat, list(filter(None, balls)), 1, background, reach=reach).prior
        mixture = learn(habitat, list(filter(None, fitted(orders, prior))), 0, background, prior)
        if len(mixture) < self.least:
            return repair(habitat, mixture.genes, 1, self._rng(7), Chromosome.of(mixture))
        return Chromosome.of(mixture)

    def _linker(self, survey: Survey) -> CellLinker:
        K, weights = len(self.neurons), self.habitat.weights
        graph = Graph.of(survey.graph.between(self.cells, K))
        shares = self._table(np.zeros(len(weights), dtype=np.int64))[:, 0]
        if not survey.witnesses:
            k = min(max(int(survey.founders[0].max()) + 1, self.least), self.most)
            return CellLinker(graph, survey.resolution, k, k, None, shares, 1.0)
        together, inverse = np.zeros((K, K)), 0.0
        for say, labels in survey.witnesses:
            table = self._table(labels)
            say /= np.square(table.sum(axis=0)).sum()
            together, inverse = together + say * table @ table.T, inverse + say
        total = sum(say for say, _ in survey.witnesses)
        return CellLinker(
            graph,
            survey.resolution,
            self.least,
            self.most,
            together / total,
            shares,
            total / inverse,
        )

    def _table(self, labels: Ints) -> Floats:
        """The share of the rows that each neuron wins, by label."""
        shape, weights = (len(self.neurons) + 1, labels.max() + 1), self.habitat.weights
        table = np.bincount((self.cells + 1) * shape[1] + labels, weights, shape[0] * shape[1])
        return table.reshape(shape)[1:] / self.habitat.n_rows

    def _like(self, labels: Ints, rank: int) -> Chromosome:
        """The links that come nearest to these labels of the rows."""
        clusters = _canonical(self._table(labels).argmax(axis=1))
        return self._linked(
            self.linker.bounded(clusters, int(clusters.max()) + 1, self._rng(8, rank))
        )

    def _linked(self, clusters: Ints) -> Chromosome:
        price = self.habitat.n_rows * self.linker.price(clusters)
        return replace(self.neurons, clusters=clusters, link_price=price, fitness=Fitness())

    def _vary(self, parents: list[Chromosome], number: int) -> list[Chromosome]:
        settings, linker, offspring = self.settings, self.linker, []
        for rank, (mother, father) in enumerate(zip(parents[::2], parents[1::2], strict=True)):
            rng, child = self._rng(2, number, rank), mother.clusters
            if rng.random() < settings.crossover_rate:
                child = linker.settled(linker.crossed(child, father.clusters, rng), rng)
            for _ in range(_TRIALS):
                mutant = linker.mutated(child, settings.split_rate, settings.merge_rate, rng)
                child = min(child, linker.settled(mutant, rng), key=linker.price)
            offspring.append(self._linked(child))
        return offspring

    def _answer(self, chromosome: Chromosome) -> Solution:
        is_employed = np.isin(np.arange(len(chromosome)), self.cells).all()
        return (as_solution if is_employed else as_answer)(chromosome, self.habitat)

    def _climbed(self, best: Chromosome) -> Chromosome:
        return self._linked(self.linker.settled(best.clusters, self._rng(1)))

    def _alternatives(self, best: Chromosome) -> list[Solution]:
        """The best with fewer links or more, and the founders."""
        k, rng, found = best.n_clusters, self._rng(4), list(self.founders)
        low, high = self.problem.min_clusters, self.problem.max_clusters or len(best)
        linker = replace(self.linker, least=low, most=high)
        allowed = [other for other in range(low, min(high, len(best)) + 1) if other != k]
        for other in sorted(allowed, key=lambda other: abs(other - k))[:MOST_ALTERNATIVES]:
            tries = (linker.bounded(best.clusters, other, rng) for _ in range(1 + 3 * (other > k)))
            found.append(self._linked(min(tries, key=linker.price)))
        return [
            replace(as_solution(each, self.habitat), fitness=self.breeder.evaluate(each))
            for each in found
            if each.n_clusters != k
        ]

    def _resume(self, state: State) -> None:
        """The survey is made again, and gives the same neurons unless evoclust has changed."""
        self._populate()

        def restored(saved: Chromosome) -> Chromosome:
            if np.array_equal(saved.log_density, self.neurons.log_density):
                return self._linked(saved.clusters)
            return self._like(saved.clusters[saved.claims.argmax(axis=0)], 0)

        evolution = self.evolution
        evolution.population = self._fittest(list(map(restored, state.population)))
        evolution.admit(self._fittest(list(map(restored, state.fame)), len(state.fame)))
        evolution.logbook.extend(state.history)
        evolution.stagnant = state.stagnant

    def _improves(self, before: Chromosome, after: Chromosome) -> bool:
        return before.link_price - after.link_price > _PROGRESS * self.habitat.n_rows

    def _alike(self, one: Chromosome, other: Chromosome) -> bool:
        return np.array_equal(one.clusters, other.clusters)


def _canonical(labels: Ints) -> Ints:
    """Numbered from 0 in the order of their first members."""
    _, firsts, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[inverse]
