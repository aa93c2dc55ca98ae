"""The rows that a population lives on, and the limits that its chromosomes must keep."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from evoclust._arrays import Floats, Ints
from evoclust._mixture.em import take
from evoclust._mixture.evidence import Evidence, as_evidence, effective
from evoclust._sampling.draws import thin
from evoclust._strategy import Problem
from evoclust.distances import Distance
from evoclust.neurons import NeuronOrder

#: Neighbours of each row in the graph along which neurons are seeded.
NEIGHBOURS = 10

#: In up to three columns, a row of a stratified sample is worth this many of a random one.
_STRATIFIED = float(__import__("os").environ.get("STRAT", 2.5))

#: Above this many columns, genes are born as balls: a full covariance takes d ** 3 steps.
_VERY_WIDE = 80

#: Columns on scales further apart than this are not lengths in one unit.
_COMPARABLE = 100.0


@dataclass(frozen=True, eq=False)
class Habitat(Evidence):
    """What every operator may read: the evidence, and the limits of the search.

    Attributes
    ----------
    orders : tuple of NeuronOrder
    min_genes, max_genes : int
        The bounds on a chromosome's length.
    """

    distance: Distance
    orders: tuple[NeuronOrder, ...]
    min_genes: int
    max_genes: int

    @classmethod
    def of(cls, problem: Problem, min_genes: int, max_genes: int) -> "Habitat":
        X, weights, copies, source, floor = as_evidence(problem.X, problem.weights)
        middle = np.median(X, axis=0)
        step = np.sqrt(floor)
        ends = problem.denormalise(np.array([middle - 100 * step, middle + 100 * step]))
        units = np.abs(ends[1] - ends[0]) / (200 * step)
        if not 0 < units.max() < _COMPARABLE * units.min():
            units = np.ones(len(floor))
        X, units = np.asfortranarray(X), units / units.max()
        limits = problem.distance, problem.orders, min_genes, max_genes
        return cls(X, weights, copies, source, floor, units, *limits)

    def thinned(self, size: int, rng: np.random.Generator) -> "Habitat":
        """This habitat with at most `size` rows."""
        if len(self.X) <= size:
            return self
        rows, weights = thin(self.X, self.weights, size, rng)
        copies = self.copies[rows]
        weights = effective(weights, copies)
        if self.X.shape[1] <= 3:
            weights *= min(self.n_rows / weights.sum(), _STRATIFIED)
        return replace(
            self, X=take(self.X, rows), weights=weights, copies=copies, source=self.source[rows]
        )

    @cached_property
    def first_order(self) -> NeuronOrder:
        """The order that new neurons are born with; order mutation finds the others."""
        straight = [order for order in self.orders if not order.bends] or self.orders
        pick = min if self.is_very_wide else max
        return pick(straight, key=lambda order: order.n_parameters(self.X.shape[1]))

    @property
    def is_very_wide(self) -> bool:
        """Whether a full covariance takes so long to fit that it is tried sparingly."""
        return self.X.shape[1] > _VERY_WIDE

    @cached_property
    def neighbours(self) -> tuple[Ints, Floats]:
        """Each row's nearest rows and their distances."""
        return self.distance.neighbours(
            np.ascontiguousarray(self.X), min(NEIGHBOURS, len(self.X) - 1)
        )

    @cached_property
    def graph(self) -> csr_array:
        """The neighbour graph. Lengths are squared, so that short paths keep to dense ground."""
        index, lengths = self.neighbours
        lengths = np.square(lengths / (lengths.max() or 1.0)) + 1e-300
        starts = np.arange(0, index.size + 1, index.shape[1], dtype=np.int32)
        graph = csr_array(
            (lengths.ravel(), index.ravel().astype(np.int32), starts), (len(index),) * 2
        )
        return graph.maximum(graph.T).tocsr()
