"""The rows that a population lives on, and the limits that its chromosomes must keep."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from evoclust._arrays import Bools, Floats, Ints
from evoclust._mixture.em import take
from evoclust._mixture.evidence import GROUP, Evidence
from evoclust._mixture.ties import as_evidence, effective
from evoclust._sampling import column_order
from evoclust._sampling.draws import thin
from evoclust._strategy import Problem
from evoclust.distances import Distance
from evoclust.neurons import NeuronOrder
from evoclust.neurons._binning import levels_of
from evoclust.neurons._mixed import Mixed

#: Neighbours of each row in the graph along which neurons are seeded.
NEIGHBOURS = 10

#: In up to three columns, a row of a stratified sample is worth this many of a random one.
_STRATIFIED = 2.5

#: Above this many columns, genes are born as balls: a full covariance takes d ** 3 steps.
_VERY_WIDE = 80

#: Columns on scales further apart than this are not lengths in one unit.
_COMPARABLE = 100.0


@dataclass(frozen=True, eq=False)
class Habitat(Evidence):
    """What every operator may read: the rows, and the limits of the search.

    Attributes
    ----------
    X : ndarray of shape (n, d)
        Normalised, distinct rows, in an order of their own.
    weights : ndarray of shape (n,)
        The evidence that each row gives.
    distance : Distance
        The estimator's.
    orders : tuple of NeuronOrder
        The kinds of component that genes may be.
    min_genes, max_genes : int
        The bounds on a chromosome's length.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(random_state=42)
    >>> widths = set()
    >>> def look(chromosome, at, habitat, rng):
    ...     widths.add(habitat.X.shape[1])
    >>> strategy = ec.MessyGA(mutations={**ec.MessyGA().rates, look: 1.0})
    >>> _ = ec.EvoClust(strategy=strategy, random_state=0).fit(X)
    >>> widths
    {2}
    """

    distance: Distance
    orders: tuple[NeuronOrder, ...]
    min_genes: int
    max_genes: int

    @classmethod
    def of(cls, problem: Problem, min_genes: int, max_genes: int) -> Habitat:
        levels = levels_of(problem.variables, problem.X, problem.weights)
        evidence = as_evidence(problem.X, problem.weights, min_genes, levels)
        evidence = replace(evidence, units=_units(problem, evidence))
        known = {each.name: getattr(evidence, each.name) for each in fields(Evidence)}
        known |= {"distance": problem.distance, "orders": Mixed.each(problem.orders, levels)}
        return cls(**known, min_genes=min_genes, max_genes=max_genes)

    def thinned(self, size: int, rng: np.random.Generator) -> Habitat:
        """This habitat with at most `size` rows."""
        if len(self.X) <= size:
            return self
        rows, weights = thin(self.X, self.weights, size, rng)
        copies, is_pile = self.copies[rows], self.is_pile[rows]
        weights *= effective(weights[~is_pile], copies[~is_pile]).sum() / weights[~is_pile].sum()
        if self.X.shape[1] <= 3:
            weights *= min(self.n_rows / weights.sum(), _STRATIFIED)
        X, source = take(self.X, rows), self.source[rows]
        return replace(self, X=X, weights=weights, copies=copies, source=source, is_pile=is_pile)

    def random_direction(self, rng: np.random.Generator) -> Floats:
        """A normal draw for each column, which goes with the column wherever it stands."""
        return rng.standard_normal(len(self.column_places))[self.column_places]

    @cached_property
    def column_places(self) -> Ints:
        """Each column's rank in an order that goes by their values."""
        return np.argsort(column_order(self.X))

    @cached_property
    def birthrights(self) -> dict[int, Bools]:
        """The orders that mutations may give a gene, kept as they are worked out."""
        return {}

    @cached_property
    def first_order(self) -> NeuronOrder:
        """The order that new neurons are born with; order mutation finds the others."""
        straight = [order for order in self.orders if not order.bends] or self.orders
        pick = min if self.is_very_wide else max
        return pick(straight, key=lambda order: order.n_parameters(self.X.shape[1]))

    @property
    def is_very_wide(self) -> bool:
        """Whether a full covariance takes so long to fit that it is tried sparingly."""
        return len(self.floor) > _VERY_WIDE

    @cached_property
    def neighbours(self) -> tuple[Ints, Floats]:
        """Each row's nearest rows and their distances."""
        return self._neighbours(1)

    def _neighbours(self, n_jobs: int) -> tuple[Ints, Floats]:
        X = np.ascontiguousarray(self.X)
        index, lengths = self.distance.neighbours(X, min(NEIGHBOURS, len(X) - 1), n_jobs)
        return np.ascontiguousarray(index), np.ascontiguousarray(lengths)

    @cached_property
    def mutual_neighbours(self) -> Ints:
        """The pairs of rows of which each is among the other's nearest, of shape (pairs, 2)."""
        index = self.neighbours[0]
        rows, others = np.arange(len(index)).repeat(index.shape[1]), index.ravel()
        is_mutual = (rows < others) & (index[others] == rows[:, None]).any(axis=1)
        return np.column_stack([rows, others])[is_mutual]

    @cached_property
    def islets(self) -> Ints:
        """Each row's part of the graph that joins it to just enough neighbours to make a group."""
        index = self.neighbours[0][:, : GROUP - 1]
        ends = np.arange(len(index)).repeat(index.shape[1]), index.ravel()
        graph = csr_array((np.ones(index.size), ends), (len(index),) * 2)
        return connected_components(graph, directed=False)[1].astype(np.int64)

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


def survey(habitat: Habitat, n_jobs: int) -> None:
    """Work out now what each of several threads would otherwise work out for itself."""
    if "neighbours" not in vars(habitat):
        vars(habitat)["neighbours"] = habitat._neighbours(n_jobs if len(habitat.X) > 2000 else 1)
    for name in ("islets", "mutual_neighbours", "for_common_shape", "damped_weights"):
        getattr(habitat, name)


def _units(problem: Problem, evidence: Evidence) -> Floats:
    """The user's units per normalised unit of each number, if they might all be one unit."""
    numbers = evidence.levels.numbers if evidence.levels else slice(None)
    step, ends = np.sqrt(evidence.floor), np.tile(np.median(evidence.X, axis=0), (2, 1))
    ends[:, numbers] += np.outer([-100, 100], step)
    if len(step) and (ends := problem.denormalise(ends)).shape[1] == evidence.X.shape[1]:
        units = np.abs(ends[1] - ends[0])[numbers] / (200 * step)
        if 0 < units.max() < _COMPARABLE * units.min():
            return units / units.max()
    return evidence.units
