"""Tensor neurons: normalised densities of rising order."""

from evoclust.neurons._ball import Ball
from evoclust.neurons._base import Neuron, NeuronOrder, Prior
from evoclust.neurons._curve import Curve
from evoclust.neurons._directional import Directional
from evoclust.neurons._ellipsoid import Ellipsoid
from evoclust.neurons._variables import Variables

__all__ = [
    "BUILT_IN",
    "Ball",
    "Curve",
    "Ellipsoid",
    "Neuron",
    "NeuronOrder",
    "Prior",
    "Variables",
    "of_order",
]

BUILT_IN: dict[str, type[NeuronOrder]] = {
    "ball": Ball,
    "ellipsoid": Ellipsoid,
    "curve": Curve,
    "directional": Directional,
}


def of_order(order: int) -> NeuronOrder:
    """The built-in family of components that a number in `orders` stands for.

    Parameters
    ----------
    order : int
        At least 1.

    Returns
    -------
    NeuronOrder
        A `Ball`, an `Ellipsoid`, or from 3 up a `Curve`.

    Examples
    --------
    >>> from evoclust.neurons import of_order
    >>> of_order(2), of_order(4)
    (Ellipsoid(), Curve(order=4))
    """
    if order < 1:
        raise ValueError(f"a neuron's order must be at least 1, not {order}")
    return Ball() if order == 1 else Ellipsoid() if order == 2 else Curve(int(order))
