"""An order of the rows in which neighbours in space are neighbours in the list."""

import numpy as np

from evoclust._arrays import Floats, Ints
from evoclust.compiling import kernel

# A cut needs to be only roughly right, so it is placed by this many of a node's rows.
_VOTERS = 24
_LLOYD_STEPS = 2


def stratify(X: Floats, leaf_rows: int) -> tuple[Floats, Ints, Ints]:
    """Cut the rows in two by 2-means, again and again, down to leaves of `leaf_rows`.

    Such cuts fall in gaps, so a compact group tends to stay whole and become a node.

    Returns
    -------
    rows : ndarray of shape (n, d)
        ``X[order]``.
    order : ndarray of shape (n,)
    nodes : ndarray of shape (m, 2)
        Where each node of the tree starts and stops in `rows`.
    """
    rows = np.array(X, dtype=np.float64, order="C")
    order = np.arange(len(rows))
    nodes = np.empty((2 * len(rows), 2), dtype=np.int64)
    nodes[0] = 0, len(rows)
    count = _grow(rows, order, nodes, leaf_rows, np.empty((4, rows.shape[1])))
    return rows, order, nodes[:count]


@kernel
def _grow(rows: Floats, order: Ints, nodes: Ints, leaf_rows: int, scratch: Floats) -> int:
    done, count = 0, 1
    while done < count:
        start, stop = nodes[done, 0], nodes[done, 1]
        done += 1
        if stop - start <= leaf_rows:
            continue
        _place_cut(rows, start, stop, scratch)
        low, high = start, stop - 1
        while low <= high:
            if _is_left(rows, low, scratch):
                low += 1
                continue
            while low < high and not _is_left(rows, high, scratch):
                high -= 1
            if low < high:
                order[low], order[high] = order[high], order[low]
                for j in range(rows.shape[1]):
                    rows[low, j], rows[high, j] = rows[high, j], rows[low, j]
                low += 1
            high -= 1
        if low in (start, stop):  # tied rows: any cut will do
            low = (start + stop) // 2
        nodes[count, 0], nodes[count, 1] = start, low
        nodes[count + 1, 0], nodes[count + 1, 1] = low, stop
        count += 2
    return count


@kernel
def _is_left(rows: Floats, i: int, cut: Floats) -> bool:
    """Whether row `i` is behind the plane through ``cut[0]`` with the normal ``cut[1]``."""
    side = 0.0
    for j in range(rows.shape[1]):
        side += (rows[i, j] - cut[0, j]) * cut[1, j]
    return side <= 0.0


@kernel
def _place_cut(rows: Floats, start: int, stop: int, cut: Floats) -> None:
    """Put the plane between two means in ``cut[:2]``; ``cut[2:]`` holds their sums."""
    d = rows.shape[1]
    step = (stop - start + _VOTERS - 1) // _VOTERS
    # The first plane goes through the mean: in many dimensions, one midway to the farthest
    # row would peel off little but that row.
    voters = (stop - start + step - 1) // step
    for j in range(d):
        cut[0, j] = 0.0
    for i in range(start, stop, step):
        for j in range(d):
            cut[0, j] += rows[i, j] / voters
    far, farthest = start, 0.0
    for i in range(start, stop, step):
        squared = 0.0
        for j in range(d):
            squared += (rows[i, j] - cut[0, j]) ** 2
        if squared > farthest:
            far, farthest = i, squared
    for j in range(d):
        cut[1, j] = rows[far, j] - cut[0, j]
    for _ in range(_LLOYD_STEPS):
        for j in range(d):
            cut[2, j] = cut[3, j] = 0.0
        left = right = 0
        for i in range(start, stop, step):
            if _is_left(rows, i, cut):
                side, left = 2, left + 1
            else:
                side, right = 3, right + 1
            for j in range(d):
                cut[side, j] += rows[i, j]
        if left == 0 or right == 0:
            return
        for j in range(d):
            cut[0, j] = (cut[3, j] / right + cut[2, j] / left) / 2
            cut[1, j] = cut[3, j] / right - cut[2, j] / left
