"""Islands: small, compact groups of rows with next to nothing around them.

Wherever rows go on, be it along a curve, among noise or in a tail, a ball gains rows as it
grows. A ball is an island if it has a moat: a shell that ought to double its rows, at the rate
at which they came so far, and adds almost none.
"""

from collections.abc import Iterator
from math import log

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import betainccinv

from evoclust._arrays import Floats, Ints
from evoclust.compiling import kernel

_FEWEST_ROWS = 16
# How often chance may give one ball a moat: to be looked at again with all rows, and to be
# believed. At this level 66 structureless tables, of 1 to 10 dimensions, gave no island.
_HINT, _PROOF = 1e-4, 1e-6
# The strays that a moat may hold, as shares of the ball's rows. More call for a wider moat.
_STRAYS = (0.0, 0.1, 0.3)
# In many dimensions rows come so fast that a mere crack would pass: a moat adds 20% or more.
_NARROWEST = 2 * log(1.2)
# Bounds on the work: balls about a node, nodes tried, and those then checked against every row.
_RADII = 32
_MOST_NODES = 4000
_MOST_CHECKS = 300
_BATCH_CELLS = 2**18

#: Enough rows for a cluster of 0.1% to show as an island.
ENOUGH_ROWS = 40_000


def find_islands(rows: Floats, nodes: Ints, share: float) -> list[Ints]:
    """The members of each island of up to `share` of the rows, given the result of `stratify`."""
    # Every few rows of that list are an even sample, in which the nodes keep their places.
    step = max(1, len(rows) // ENOUGH_ROWS)
    resolution = _resolution(rows)
    scout = _Search(np.ascontiguousarray(rows[::step]), share, resolution, _HINT)
    judge = _Search(rows, share, resolution, _PROOF)
    islands = []
    taken = np.zeros(len(rows), dtype=bool)
    for ball in scout.balls(-(-nodes // step)):
        squared = cdist(scout.rows[ball].mean(axis=0, keepdims=True), rows, "sqeuclidean")
        (spare,), (shore,) = judge.moats(squared)
        members = np.flatnonzero((squared[0] <= shore) & ~taken)
        if spare > 0 and len(members) >= _FEWEST_ROWS:
            taken[members] = True
            islands.append(members)
    return islands


class _Search:
    """Balls of `inner` rows about the means of nodes, whose moats must leave out row `outer`."""

    def __init__(self, rows: Floats, share: float, resolution: float, chance: float) -> None:
        self.rows, self.resolution = rows, resolution
        self.most = int(min(share, 0.25) * len(rows))
        counts = np.geomspace(_FEWEST_ROWS, max(self.most, _FEWEST_ROWS), _RADII)
        pairs = {(round(count), int(count * part)) for count in counts for part in _STRAYS}
        self.inner, strays = np.array(sorted(pairs)).T
        self.outer, self.core = self.inner + strays, self.inner // 4
        # Against the log of the radius, rows arrive as a Poisson process, so the moat's part of
        # a stretch has a beta distribution. Widths are logs of ratios of squared radii.
        part = betainccinv(strays + 1, self.inner - 1 - self.core, chance)
        self.growths_needed = np.maximum(part / (1 - part), 0.5)
        # Nowhere do rows come more slowly than along a curve, in proportion to the radius.
        part = betainccinv(strays + 1, self.inner, chance)
        self.widest = -2 * np.log(np.minimum(1 - part, 0.5))

    def balls(self, nodes: Ints) -> Iterator[Ints]:
        """The rows of each ball that has a moat, the best first."""
        sizes = nodes[:, 1] - nodes[:, 0]
        tried = np.flatnonzero((sizes >= _FEWEST_ROWS // 2) & (sizes <= self.most))
        if self.most < _FEWEST_ROWS or not len(tried):
            return
        nodes = nodes[tried[np.argsort(-sizes[tried], kind="stable")[:_MOST_NODES]]]

        # Nearly every node is ruled out by the rows beside it in the list, which is cheap.
        window = 2 * int(self.outer.max()) + 2
        batches = np.array_split(nodes, min(len(nodes), 1 + len(nodes) * window // _BATCH_CELLS))
        spares, shores = np.hstack(
            [self.moats(_distances(self.rows, batch, window)) for batch in batches]
        )
        hopeful = np.argsort(-spares, kind="stable")[: np.count_nonzero(spares > 0)]

        # For each row, the least ball around it that has been checked. A node's kin mostly
        # propose the same ball again, and only a clearly smaller one is worth another check.
        settled, checks = np.full(len(self.rows), np.inf), 0
        for node, proposed in zip(nodes[hopeful], shores[hopeful], strict=True):
            if (settled[node[0] : node[1]] < 2 * proposed).mean() > 0.5:
                continue
            squared = _distances(self.rows, node[None], len(self.rows))
            (spare,), (shore,) = self.moats(squared)
            if spare > 0:
                ball = np.flatnonzero(squared[0] <= shore)
                settled[ball] = 0.0
                yield ball
            else:
                np.minimum(settled, proposed, out=settled, where=squared[0] <= proposed)
            if (checks := checks + 1) == _MOST_CHECKS:
                return

    def moats(self, squared: Floats) -> Floats:
        """From distances: the width that each node's best moat has to spare, and its shore."""
        if squared.shape[1] > 4 * self.outer.max():
            squared = np.partition(squared, self.outer.max())[:, : self.outer.max() + 1]
        with np.errstate(all="ignore"):  # ties and wild values give infinity or NaN: no island
            lengths = np.sqrt(np.sort(squared)[:, : self.outer.max() + 1])
            # A value may be out by a step of rounding, so an empty step is no moat.
            logs = 2 * np.log(lengths + self.resolution)
            radii = logs[:, self.inner - 1]
            needed = self.growths_needed * (radii - logs[:, self.core])
            needed = np.clip(needed, _NARROWEST, self.widest)
            spare = 2 * np.log(lengths)[:, self.outer] - radii - needed
            spare = np.nan_to_num(spare, nan=-1.0, posinf=-1.0)
            best = np.arange(len(logs)), spare.argmax(axis=1)
            return np.array([spare[best], np.exp(radii[best] + needed[best] / 2)])


def _distances(rows: Floats, nodes: Ints, width: int) -> Floats:
    """Squared distances from each node's mean to the `width` rows of the list around it."""
    squared = np.empty((len(nodes), width))
    _fill_distances(rows, nodes, np.empty(rows.shape[1]), squared)
    return squared


def _resolution(rows: Floats) -> float:
    """The usual step between distinct values in the finest column."""
    steps = np.diff(np.sort(rows[:: 1 + len(rows) // 2000], axis=0), axis=0)
    usual = [np.median(column[column > 0]) for column in steps.T if column.any()]
    return float(min(usual, default=0.0))


@kernel
def _fill_distances(rows: Floats, nodes: Ints, centre: Floats, out: Floats) -> None:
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
