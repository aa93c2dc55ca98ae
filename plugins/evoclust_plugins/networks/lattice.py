"""The layout of a self-organising map, and what it says about the trained nodes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

import evoclust as ec
from evoclust_plugins.prototypes import Floats, Picker

# Rows from which the principal plane is estimated; a start needs no more.
_PLANE_ROWS = 256
# Takes in the six neighbours of a hexagon or the eight of a square, and no other node.
_REACH = 1.5


@dataclass(frozen=True)
class Lattice:
    """Nodes numbered row by row, each at distance 1 from its nearest neighbours."""

    rows: int
    columns: int
    hexagonal: bool

    @cached_property
    def positions(self) -> Floats:
        """Each node's x and y, of shape (K, 2). A hexagonal map shifts its odd rows right."""
        y, x = np.divmod(np.arange(self.rows * self.columns, dtype=np.float64), self.columns)
        return np.column_stack([x + y % 2 / 2, y * 3**0.5 / 2] if self.hexagonal else [x, y])

    def on_principal_plane(self, problem: ec.Problem) -> Floats:
        """The map laid flat along the rows' two widest directions, its longer side first."""
        drawn = problem.X[Picker(problem.weights).at(problem.rng.random(_PLANE_ROWS))]
        mean = drawn.mean(axis=0)
        _, sizes, directions = np.linalg.svd(drawn - mean, full_matrices=False)
        axes = (sizes[:, None] * directions)[:2] / _PLANE_ROWS**0.5
        offsets = self.positions - self.positions.mean(axis=0)
        offsets /= np.maximum(np.abs(offsets).max(axis=0), 0.25)
        if self.rows > self.columns:
            offsets = offsets[:, ::-1]
        return mean + offsets[:, : len(axes)] @ axes

    def u_matrix(self, nodes: Floats, distance: ec.Distance) -> Floats:
        """Each node's mean distance from its neighbours on the map, of shape (rows, columns)."""
        pairs = scipy.spatial.KDTree(self.positions).query_pairs(_REACH, output_type="ndarray")
        lengths = distance.paired(nodes[pairs[:, 0]], nodes, pairs[:, 1])
        totals = np.bincount(pairs.ravel(), lengths.repeat(2), len(nodes))
        degrees = np.bincount(pairs.ravel(), minlength=len(nodes))
        return (totals / np.maximum(degrees, 1)).reshape(self.rows, self.columns)

    def topographic_error(self, nodes: Floats, problem: ec.Problem) -> float:
        """The share of rows whose two nearest nodes are not neighbours on the map."""
        if len(nodes) < 3:
            return 0.0
        first, second = problem.distance.closest(problem.X, nodes, 2, problem.n_jobs)[0].T
        apart = np.hypot(*(self.positions[first] - self.positions[second]).T) > _REACH
        return float(problem.weights @ apart / problem.weights.sum())
