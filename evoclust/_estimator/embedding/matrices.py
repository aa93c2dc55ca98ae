"""What a matrix of distances, or a neighbour graph, must be."""

from typing import Any

import numpy as np
from scipy import sparse

from evoclust._arrays import Floats, Ints
from evoclust.scale._sparse import first_cell, stored

# Distances that were worked out in float32 are off by up to this share of the largest.
_SLACK = 2e-3
_TILE = 512
_WHO = "distance='precomputed'"
_SIMILAR = "If these are similarities, turn them into distances, as with 1 - X"
_DENSE_GRAPH = (
    f"{_WHO}: most of X is 0, as in a neighbour graph that was made dense. Pass the graph as a "
    "sparse matrix"
)


def check_distances(U: Any, unit: float) -> None:
    """Refuse NaN and negative numbers. A row that is NaN throughout is merely not labelled."""
    cells = stored(U)
    if (cells >= -_SLACK * unit).all():
        return
    if (is_bad := cells < -_SLACK * unit).any():
        raise ValueError(f"{_WHO}: X holds a negative distance, {cells[is_bad][0]:g}. {_SIMILAR}")
    if (is_bad := np.isnan(cells) & ~np.isnan(cells).all(axis=1, keepdims=True)).any():
        raise ValueError(_unknown(f"column {first_cell(U, is_bad)[1]}"))


def check_matrix(D: np.ndarray, rows: Ints) -> None:
    """Refuse a square that is not of the distances among these `rows` of the user's."""
    if np.isnan(largest := float(D.max())):
        row, column = first_cell(D, np.isnan(D))
        raise ValueError(_unknown(f"row {rows[row]}, column {rows[column]}"))
    _check_diagonal(D.diagonal(), largest, rows)
    check_distances(D.min(axis=0)[None], largest)
    # A row at distance 0 from another is a copy of it, with the same zeros.
    is_zero = D[:: 1 + len(D) // 16] == 0
    differs = (is_zero != (D[is_zero.argmax(axis=1)] == 0)).any(axis=1)
    if min(is_zero.mean(), differs.mean()) > 0.5:
        _check_triangles(D)
        raise ValueError(_DENSE_GRAPH)
    for top in range(0, len(D), _TILE):
        for left in range(top, len(D), _TILE):
            down, across = slice(top, top + _TILE), slice(left, left + _TILE)
            gaps = np.abs(np.subtract(D[down, across], D[across, down].T, dtype=np.float64))
            if gaps.max() > _SLACK * largest:
                i, j = np.add(np.unravel_index(gaps.argmax(), gaps.shape), (top, left))
                _check_triangles(D)
                raise ValueError(
                    f"{_WHO}: X is not symmetric. From row {rows[i]} to row {rows[j]} is "
                    f"{D[i, j]:g}, and back is {D[j, i]:g}. If both hold, pass (X + X.T) / 2"
                )


def checked_graph(X: Any) -> Any:
    """The graph in floats, or an error that names what is wrong with it."""
    graph = sparse.csr_array(X, dtype=np.float64)
    largest = float(graph.data.max(initial=0))
    _check_diagonal(graph.diagonal(), largest, np.arange(graph.shape[0]))
    check_distances(graph, largest)
    _check_triangles(graph)
    return graph


def both_ways(graph: Any) -> Any:
    """The graph with each edge in both directions, at the longer length if it has two."""
    # Of no length, an edge between equal rows would be dropped.
    graph = sparse.csr_array(
        (graph.data.clip(min=1e-300), graph.indices, graph.indptr), graph.shape
    )
    return sparse.csr_matrix(graph.maximum(graph.T))


def nearest(U: Floats, count: int) -> Any:
    """The `count` least of each row of dense distances, as a graph."""
    if 2 * np.count_nonzero(U) < U.size:
        raise ValueError(_DENSE_GRAPH)
    ends = U.argpartition(count - 1, axis=1)[:, :count]
    lengths, starts = np.take_along_axis(U, ends, 1).ravel(), np.arange(len(U) + 1) * count
    return sparse.csr_array((lengths, ends.ravel(), starts), U.shape)


def _unknown(place: str) -> str:
    return (
        f"{_WHO}: X holds NaN in {place}. Give every distance, or only the known ones as a "
        "sparse matrix"
    )


def _check_diagonal(diagonal: np.ndarray, largest: float, rows: Ints) -> None:
    if (is_bad := np.abs(diagonal) > _SLACK * abs(largest)).any():
        raise ValueError(
            f"{_WHO}: row {rows[is_bad.argmax()]} is {diagonal[is_bad][0]:g} from itself, and not "
            f"0. {_SIMILAR}"
        )


def _check_triangles(X: Any) -> None:
    rows, columns = X.nonzero()
    if len(rows) and ((rows <= columns).all() or (rows >= columns).all()):
        raise ValueError(f"{_WHO}: X holds only one triangle of the distances. Pass X + X.T")
