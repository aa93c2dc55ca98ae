"""Strategies from the literature, as plugins that use only the public API."""

import lazy_loader

import evoclust as ec

# The names in __init__.pyi load on first use, so that an import does not wait for numba.
# The loader's __dir__ is left out, since it would hide the hooks from pluggy.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)

_STRATEGIES = {
    "kmeans": "KMeans",
    "neural_gas": "NeuralGas",
    "growing_neural_gas": "GrowingNeuralGas",
    "som": "SOM",
    "hon": "HON",
    "esom": "ESOM",
    "ehon": "EHON",
}


@ec.hookimpl
def evoclust_strategies() -> dict[str, type]:
    return {name: __getattr__(class_name) for name, class_name in _STRATEGIES.items()}


@ec.hookimpl
def evoclust_neuron_orders() -> dict[str, type]:
    """Registered so that models which hold such neurons can be saved."""
    return {"covariance_tensor": __getattr__("CovarianceTensor")}
