"""How far two sets of clusters agree."""

import numpy as np

from evoclust._arrays import Floats


def adjusted_rand(tables: Floats) -> Floats:
    """The adjusted Rand index of each table (..., k, m) of the weight that two clusters share.

    Pairs are drawn with replacement, so that the weights' scale does not matter.
    """
    tables = tables / (tables.sum(axis=(-2, -1), keepdims=True) + 1e-100)
    parts = tables.reshape(*tables.shape[:-2], -1), tables.sum(axis=-1), tables.sum(axis=-2)
    both, ours, theirs = (np.vecdot(each, each) for each in parts)
    room = (ours + theirs) / 2 - ours * theirs
    return np.where(room > 1e-12, (both - ours * theirs) / np.maximum(room, 1e-12), 1.0)
