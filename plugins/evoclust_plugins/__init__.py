"""Strategies from the literature, as plugins that use only the public API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import evoclust as ec

# Names load on first use, so that importing the package does not wait for numba.
if TYPE_CHECKING:
    from evoclust_plugins.higher_order import EHON as EHON
    from evoclust_plugins.higher_order import ESOM as ESOM
    from evoclust_plugins.higher_order import HON as HON
    from evoclust_plugins.kmeans import KMeans as KMeans
    from evoclust_plugins.networks import SOM as SOM
    from evoclust_plugins.networks import GrowingNeuralGas as GrowingNeuralGas
    from evoclust_plugins.networks import NeuralGas as NeuralGas

_NAMES = {
    "kmeans": "KMeans",
    "networks": "GrowingNeuralGas NeuralGas SOM",
    "higher_order": "EHON ESOM HON",
}
_HOMES = {name: home for home, names in _NAMES.items() for name in names.split()}
__all__ = sorted(_HOMES)


@ec.hookimpl
def evoclust_strategies() -> dict[str, type]:
    homes = [import_module(f"{__name__}.{home}") for home in _NAMES]
    return {name: strategy for home in homes for name, strategy in home.STRATEGIES.items()}


@ec.hookimpl
def evoclust_neuron_orders() -> dict[str, type]:
    return dict(import_module(f"{__name__}.higher_order").ORDERS)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
