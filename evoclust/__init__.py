"""Clustering that finds the number, shape and scale of the groups in a table."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use, so that `evoclust --help` does not wait for NumPy or numba.
if TYPE_CHECKING:
    from evoclust import plots as plots
    from evoclust import testing as testing
    from evoclust._comparison import Comparison as Comparison
    from evoclust._comparison import class_recovery as class_recovery
    from evoclust._comparison import compare as compare
    from evoclust._comparison import misassigned as misassigned
    from evoclust._comparison import neighbour_agreement as neighbour_agreement
    from evoclust._component import Component as Component
    from evoclust._estimator import EvoClust as EvoClust
    from evoclust._hooks import hookimpl as hookimpl
    from evoclust._mixture.solution import Solution as Solution
    from evoclust._parallel import thread_map as thread_map
    from evoclust._registry import available as available
    from evoclust._registry import register as register
    from evoclust._registry import unregister as unregister
    from evoclust._storage.models import load as load
    from evoclust._storage.models import save as save
    from evoclust._strategy import Problem as Problem
    from evoclust._strategy import Strategy as Strategy
    from evoclust.compiling import kernel as kernel
    from evoclust.distances import Cosine as Cosine
    from evoclust.distances import Distance as Distance
    from evoclust.distances import Minkowski as Minkowski
    from evoclust.evolution import Growing as Growing
    from evoclust.evolution import MessyGA as MessyGA
    from evoclust.neurons import Ball as Ball
    from evoclust.neurons import Curve as Curve
    from evoclust.neurons import Ellipsoid as Ellipsoid
    from evoclust.neurons import Neuron as Neuron
    from evoclust.neurons import NeuronOrder as NeuronOrder
    from evoclust.neurons import Prior as Prior
    from evoclust.normalisers import Normaliser as Normaliser

_MODULES = ("plots", "testing")
_NAMES = {
    "_comparison": "Comparison class_recovery compare misassigned neighbour_agreement",
    "compiling": "kernel",
    "_component": "Component",
    "distances": "Cosine Distance Minkowski",
    "_estimator": "EvoClust",
    "evolution": "Growing MessyGA",
    "_hooks": "hookimpl",
    "neurons": "Ball Curve Ellipsoid Neuron NeuronOrder Prior",
    "normalisers": "Normaliser",
    "_parallel": "thread_map",
    "_registry": "available register unregister",
    "_mixture.solution": "Solution",
    "_storage.models": "load save",
    "_strategy": "Problem Strategy",
}
_HOMES = {name: home for home, names in _NAMES.items() for name in names.split()}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"evoclust.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'evoclust' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"evoclust.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, *_MODULES]
