"""Islands: small, compact groups of rows with next to nothing around them.

Wherever rows go on, be it along a curve, among noise or in a tail, a ball gains rows as it
grows. A ball is an island if it has a moat: a shell that ought to double its rows, at the rate
at which they came so far, and adds almost none.
"""

import numpy as np

from evoclust.arrays import Floats, Ints
from evoclust.compiling import kernel

# Along a curve, chance empties the moat around this many rows once in 2 ** 16 tries.
_FEWEST_ROWS = 16
# The moat may hold one stray row for every three that the ball has beyond the fewest.
_ROWS_PER_STRAY = 3
# Bounds on the moat's outer radius over its inner one, squared. Twice suffices on a curve.
_NARROWEST, _WIDEST = 1.2**2, 2.0**2
# Bounds on the work: balls about a node, nodes tried, and those then checked against every row.
_RADII = 64
_MOST_NODES = 4000
_MOST_CHECKS = 200
_BATCH_CELLS = 2**19


def find_islands(rows: Floats, nodes: Ints, most_rows: int) -> list[Ints]:
    """The members of each island of up to `most_rows` rows, given the result of `stratify`."""
    sizes = nodes[:, 1] - nodes[:, 0]
    tried = np.flatnonzero((sizes >= _FEWEST_ROWS // 2) & (sizes <= most_rows))
    nodes = nodes[tried[np.argsort(-sizes[tried], kind="stable")[:_MOST_NODES]]]
    most_rows = min(most_rows, len(rows) // 3)
    if most_rows < _FEWEST_ROWS or not len(nodes):
        return []
    inner = np.unique(np.geomspace(_FEWEST_ROWS, most_rows, _RADII).round().astype(np.int64))
    outer = inner + (inner - _FEWEST_ROWS) // _ROWS_PER_STRAY
    floor = _resolution(rows) ** 2

    def moats(nodes: Ints, width: int) -> tuple[Floats, Floats, Floats]:
        """For each node: its best moat over the width needed, the shore, and all distances."""
        squared = np.empty((len(nodes), width))
        _distances_around(rows, nodes, np.empty(rows.shape[1]), squared)
        nearest = np.sort(squared)
        radii = np.maximum(nearest[:, inner - 1], floor)
        with np.errstate(all="ignore"):  # wild values overflow, and are then no island
            # Half the growth that last quadrupled the rows, and more where they are few.
            needed = (radii / nearest[:, inner // 4]) ** (0.5 + 6 / inner)
            needed = np.clip(needed, _NARROWEST, _WIDEST)
            widths = np.nan_to_num(nearest[:, outer] / (radii * needed), posinf=0.0)
            best = np.arange(len(nodes)), widths.argmax(axis=1)
            return widths[best], radii[best] * needed[best] ** 0.75, squared

    # Nearly every node is ruled out by the rows beside it in the list, which is cheap.
    window = 2 * most_rows
    batches = np.array_split(nodes, min(len(nodes), 1 + len(nodes) * window // _BATCH_CELLS))
    widths = np.concatenate([moats(batch, window)[0] for batch in batches])
    hopeful = np.argsort(-widths, kind="stable")[: np.count_nonzero(widths > 1)]

    islands, checks = [], 0
    taken = np.zeros(len(rows), dtype=bool)
    for node in nodes[hopeful]:
        if taken[node[0] : node[1]].mean() > 0.5:
            continue
        width, shore, squared = moats(node[None], len(rows))
        if width[0] > 1:
            members = np.flatnonzero((squared[0] <= shore[0]) & ~taken)
            taken[members] = True
            if len(members) >= _FEWEST_ROWS:
                islands.append(members)
        if (checks := checks + 1) == _MOST_CHECKS:
            break
    return islands


def _resolution(rows: Floats) -> float:
    """The finest column's usual step. Without it, every point of a lattice is an island."""
    steps = np.diff(np.sort(rows[:: 1 + len(rows) // 2000], axis=0), axis=0)
    usual = [np.median(column[column > 0]) for column in steps.T if column.any()]
    return float(min(usual, default=0.0))


@kernel
def _distances_around(rows: Floats, nodes: Ints, centre: Floats, out: Floats) -> None:
    """Squared distances from each node's mean to the stretch of the list around the node."""
    n, d = rows.shape
    width = out.shape[1]
    for node in range(len(nodes)):
        start, stop = nodes[node, 0], nodes[node, 1]
        for j in range(d):
            centre[j] = 0.0
        for i in range(start, stop):
            for j in range(d):
                centre[j] += rows[i, j] / (stop - start)
        first = min(max((start + stop - width) // 2, 0), n - width)
        stretch = rows[first : first + width]
        for i in range(width):
            squared = 0.0
            for j in range(d):
                squared += (stretch[i, j] - centre[j]) ** 2
            out[node, i] = squared
