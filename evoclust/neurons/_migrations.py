"""Tensors in the layouts of earlier file formats."""

import numpy as np

from evoclust._arrays import Floats
from evoclust.neurons._base import NeuronOrder
from evoclust.neurons._directional import Directional
from evoclust.neurons._kernels import TAIL
from evoclust.neurons._student import Student


def from_version_1(order: NeuronOrder, tensor: Floats) -> Floats:
    """Balls and ellipsoids did not hold their tails, which were all the same."""
    if isinstance(order, Directional):
        inner, rest = np.split(tensor, [-2 * int(tensor[-1]) - 1])
        return np.concatenate([from_version_1(order.inner or Student(), inner), rest])
    return np.append(tensor, TAIL) if isinstance(order, Student) else tensor
