"""The four kinds of component, and the plugin that supplies the engine's own."""

from importlib import import_module
from typing import NamedTuple

from evoclust._hooks import hookimpl


class Kind(NamedTuple):
    """What a kind is called in a message, and where its base class lives."""

    noun: str
    module: str
    base_name: str

    @property
    def base(self) -> type:
        return getattr(import_module(self.module), self.base_name)

    def admits(self, cls: type) -> bool:
        """Whether `cls` is of this kind. Any class with `pairwise` will do as a distance."""
        is_measure = self.base_name == "Distance" and callable(getattr(cls, "pairwise", None))
        return is_measure or issubclass(cls, self.base)


KINDS = {
    "distances": Kind("distance", "evoclust.distances", "Distance"),
    "normalisers": Kind("normaliser", "evoclust.normalisers", "Normaliser"),
    "neuron_orders": Kind("neuron order", "evoclust.neurons", "NeuronOrder"),
    "strategies": Kind("strategy", "evoclust._strategy", "Strategy"),
}


class BuiltIn:
    """The engine's components. Each package is imported when its kind is first asked for."""

    @hookimpl
    def evoclust_distances(self) -> dict[str, type]:
        return import_module("evoclust.distances").BUILT_IN

    @hookimpl
    def evoclust_normalisers(self) -> dict[str, type]:
        return import_module("evoclust.normalisers").BUILT_IN

    @hookimpl
    def evoclust_neuron_orders(self) -> dict[str, type]:
        return import_module("evoclust.neurons").BUILT_IN

    @hookimpl
    def evoclust_strategies(self) -> dict[str, type]:
        return import_module("evoclust.evolution").BUILT_IN
