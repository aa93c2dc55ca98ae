"""Clustering that finds the number, shape and scale of the groups in a table."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use, so that `evoclust --help` does not wait for NumPy or numba.
if TYPE_CHECKING:
    from evoclust import plots as plots
    from evoclust import testing as testing
    from evoclust.comparison import Comparison as Comparison
    from evoclust.comparison import class_recovery as class_recovery
    from evoclust.comparison import compare as compare
    from evoclust.comparison import misassigned as misassigned
    from evoclust.comparison import neighbour_agreement as neighbour_agreement
    from evoclust.compiling import kernel as kernel
    from evoclust.component import Component as Component
    from evoclust.distances import Cosine as Cosine
    from evoclust.distances import Distance as Distance
    from evoclust.distances import Minkowski as Minkowski
    from evoclust.estimator import EvoClust as EvoClust
    from evoclust.evolution import Growing as Growing
    from evoclust.evolution import MessyGA as MessyGA
    from evoclust.hooks import hookimpl as hookimpl
    from evoclust.neurons import Ball as Ball
    from evoclust.neurons import Curve as Curve
    from evoclust.neurons import Ellipsoid as Ellipsoid
    from evoclust.neurons import Neuron as Neuron
    from evoclust.neurons import NeuronOrder as NeuronOrder
    from evoclust.neurons import Prior as Prior
    from evoclust.normalisers import Normaliser as Normaliser
    from evoclust.parallel import thread_map as thread_map
    from evoclust.registry import available as available
    from evoclust.registry import register as register
    from evoclust.registry import unregister as unregister
    from evoclust.solution import Solution as Solution
    from evoclust.storage.models import load as load
    from evoclust.storage.models import save as save
    from evoclust.strategy import Problem as Problem
    from evoclust.strategy import Strategy as Strategy

_MODULES = ("plots", "testing")
_NAMES = {
    "comparison": "Comparison class_recovery compare misassigned neighbour_agreement",
    "compiling": "kernel",
    "component": "Component",
    "distances": "Cosine Distance Minkowski",
    "estimator": "EvoClust",
    "evolution": "Growing MessyGA",
    "hooks": "hookimpl",
    "neurons": "Ball Curve Ellipsoid Neuron NeuronOrder Prior",
    "normalisers": "Normaliser",
    "parallel": "thread_map",
    "registry": "available register unregister",
    "solution": "Solution",
    "storage.models": "load save",
    "strategy": "Problem Strategy",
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
