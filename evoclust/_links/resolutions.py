"""Communities at every resolution, and how far independent searches agree on each.

Modularity has a best partition at any resolution, and cannot compare two. But where the rows have
a level of their own, searches of differently drawn graphs find it alike, and keep finding it when
the resolution shifts. Elsewhere their borders fall anywhere.
"""

import numpy as np

from evoclust._arrays import Floats, Ints
from evoclust._links.communities import Graph

#: From the finest, at which a thousand small groups stay apart, in steps of half an octave.
RESOLUTIONS = 2 ** np.arange(7, -6.1, -0.5)

#: Agreement is measured on about this many rows.
_ROWS = 4000


def sweep(drawn: Graph, graph: Graph, rng: np.random.Generator, least: int = 1) -> Ints:
    """Labels (levels, n): communities of a `drawn` graph, with borders settled on the `graph`.

    The first level with under `least` communities stands for all that are coarser.
    """
    cells = drawn.communities(RESOLUTIONS[0], rng)
    small = drawn.contracted(cells)
    found: list[Ints] = []
    for resolution in RESOLUTIONS:
        coarse = small.communities(resolution, rng)[cells]
        found.append(graph.moved(coarse, resolution, rng))
        if found[-1].max() + 1 < least:
            break
    return np.array(found + found[-1:] * (len(RESOLUTIONS) - len(found)))


def merits(sweeps: Ints, graph: Graph) -> Floats:
    """From 0 to 1 for each level of the sweeps (count, levels, n).

    It is the mean adjusted Rand index with two other sweeps, at the levels within an octave.
    As a trivial partition is agreed on most easily, that is multiplied by the root of the usual
    modularity, with an allowance for two or three communities, which cannot have much.
    """
    few = sweeps[..., :: 1 + sweeps.shape[2] // _ROWS]
    n, levels = few.shape[2], np.arange(few.shape[1])
    pairs, agreements = _pairs(few), []
    for shift in range(-2, 3):
        above, below = ((levels + each).clip(0, levels[-1]) for each in (shift, -shift))
        theirs, their_pairs = (np.roll(each, 1, axis=0)[:, above] for each in (few, pairs))
        chance = pairs * their_pairs / (n * (n - 1) / 2)
        room = np.maximum((pairs + their_pairs) / 2 - chance, 1e-3)
        index = (_pairs(few * (few.max() + 1) + theirs) - chance) / room
        agreements += [index, np.roll(index, -1, axis=0)[:, below]]
    modularity = np.maximum([[graph.modularity(each, 1.0) for each in own] for own in sweeps], 0)
    k = np.maximum(sweeps.max(axis=2) + 1, 2)
    return np.mean(agreements, axis=0) * np.sqrt(modularity / (1 - 1 / k**2))


def _pairs(labels: Ints) -> Floats:
    """How many pairs have equal labels, along the last axis."""
    ordered, places = np.sort(labels, axis=-1), np.arange(1, labels.shape[-1])
    firsts = np.maximum.accumulate(places * (ordered[..., 1:] != ordered[..., :-1]), axis=-1)
    return (places - firsts).sum(axis=-1, dtype=np.float64)
