"""The rows that a population lives on, and the limits that its chromosomes must keep."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from evoclust._arrays import Floats, Ints
from evoclust._sampling.draws import thin
from evoclust._strategy import Problem
from evoclust.distances import Distance
from evoclust.evolution._evidence import as_evidence, effective, tame_cells
from evoclust.neurons import Ball, Ellipsoid, NeuronOrder, Prior

#: Neighbours of each row in the graph along which neurons are seeded.
NEIGHBOURS = 10

#: The background's box is wider than the rows by this log factor for each column but the
#: first, up to a limit. In a plane, real noise then still costs less there than in a neuron,
#: while an evenly filled cluster does not; in many dimensions it takes only far outliers.
_WIDENING, _MOST_WIDENING = 0.088, 0.5

#: In up to three columns, a row of a stratified sample is worth this many of a random one.
_STRATIFIED = 2.5

#: Standardised rows with less variance than this along a direction are flat in it.
_FLAT = 1e-4

#: Above this many columns, genes are born as balls: a full covariance takes d ** 3 steps.
_VERY_WIDE = 80

#: Columns on scales further apart than this are not lengths in one unit.
_COMPARABLE = 100.0


@dataclass(frozen=True, eq=False)
class Habitat:
    """What every operator may read.

    Attributes
    ----------
    X : ndarray of shape (n, d)
        Normalised rows, in Fortran order.
    weights : ndarray of shape (n,)
    copies : ndarray of shape (n,)
        How many independent rows each stands for: 1, but for repeats in discrete columns.
    source : ndarray of shape (n,)
        The row of the problem that each row came from.
    floor, units : ndarray of shape (d,)
        As in `Prior`.
    orders : tuple of NeuronOrder
    min_genes, max_genes : int
        The bounds on a chromosome's length.
    """

    X: Floats
    weights: Floats
    copies: Floats
    source: Ints
    floor: Floats
    units: Floats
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
            self, X=self.take(rows), weights=weights, copies=copies, source=self.source[rows]
        )

    @cached_property
    def n_rows(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def prior(self) -> Prior:
        """The prior before any cluster is known."""
        return Prior(self.floor, np.eye(len(self.floor)), self.units, self.n_rows)

    @cached_property
    def first_order(self) -> NeuronOrder:
        """The order that new neurons are born with; order mutation finds the others."""
        for kind in (Ball, Ellipsoid) if self.is_very_wide else (Ellipsoid,):
            for order in self.orders:
                if isinstance(order, kind):
                    return order
        return self.orders[0]

    @property
    def is_very_wide(self) -> bool:
        """Whether a full covariance takes so long to fit that it is tried sparingly."""
        return self.X.shape[1] > _VERY_WIDE

    @cached_property
    def box(self) -> Floats:
        """The corners of the background."""
        tame = tame_cells(self.X)
        low = self.X.min(axis=0, where=tame, initial=np.inf)
        high = self.X.max(axis=0, where=tame, initial=-np.inf)
        widening = np.exp(min(_WIDENING * max(len(low) - 1, 1), _MOST_WIDENING))
        margin = (widening - 1) / 2 * (high - low) + 2 * np.sqrt(self.floor)
        return np.array([low - margin, high + margin])

    @cached_property
    def log_volume(self) -> float:
        return float(np.log(self.box[1] - self.box[0]).sum())

    @cached_property
    def tameness(self) -> Floats | None:
        """1 for each row, but next to 0 for a wild one, which must stretch no new neuron.

        None if no row is wild.
        """
        beyond = 2 * (np.abs(self.X - self.box.mean(axis=0)) / (self.box[1] - self.box[0])).max(
            axis=1
        )
        return np.clip(beyond, 1, 1e50) ** -4 if beyond.max() > 1 else None

    @cached_property
    def tame_weights(self) -> Floats:
        return self.weights if self.tameness is None else self.weights * self.tameness

    @cached_property
    def freedom(self) -> Floats:
        """The projection (d, d) onto the directions in which the rows vary at all.

        Where a column is a sum or a copy of others, no neuron should pay for being flat.
        """
        n, d = self.X.shape
        if n <= 2 * d:  # so few rows are flat by chance
            return np.eye(d)
        covariance = np.atleast_2d(np.cov(self.X.T, aweights=self.tame_weights, ddof=0))
        scales = np.sqrt(np.diag(covariance) + self.floor)
        variances, axes = np.linalg.eigh(covariance / scales / scales[:, None])
        free = axes[:, variances > _FLAT]
        return scales[:, None] * (free @ free.T) / scales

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

    def take(self, rows: Ints) -> Floats:
        """Those rows of `X`, in Fortran order."""
        return self.X.T.take(rows, axis=1).T
