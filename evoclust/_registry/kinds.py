"""The four kinds of component, and the plugin that supplies the engine's own."""

from typing import NamedTuple

from evoclust import distances, evolution, neurons, normalisers
from evoclust._hooks import hookimpl
from evoclust._strategy import Strategy


class Kind(NamedTuple):
    """What a kind is called in a message, and its base class."""

    noun: str
    base: type

    def admits(self, cls: type) -> bool:
        """Whether `cls` is of this kind. Any class with `pairwise` will do as a distance."""
        is_measure = self.base is distances.Distance and callable(getattr(cls, "pairwise", None))
        return is_measure or issubclass(cls, self.base)


KINDS = {
    "distances": Kind("distance", distances.Distance),
    "normalisers": Kind("normaliser", normalisers.Normaliser),
    "neuron_orders": Kind("neuron order", neurons.NeuronOrder),
    "strategies": Kind("strategy", Strategy),
}


class BuiltIn:
    """The engine's components, which come through the same hooks as any plugin's."""

    evoclust_distances = hookimpl(lambda self: distances.BUILT_IN)
    evoclust_normalisers = hookimpl(lambda self: normalisers.BUILT_IN)
    evoclust_neuron_orders = hookimpl(lambda self: neurons.BUILT_IN)
    evoclust_strategies = hookimpl(lambda self: evolution.BUILT_IN)
