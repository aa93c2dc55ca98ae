"""The four hooks through which every component, built in or not, gets its name."""

import pluggy

PROJECT = "evoclust"

hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


@hookspec
def evoclust_distances() -> dict[str, type]:
    """Return ``{name: class}`` for subclasses of `evoclust.Distance`."""
    raise NotImplementedError


@hookspec
def evoclust_normalisers() -> dict[str, type]:
    """Return ``{name: class}`` for subclasses of `evoclust.Normaliser`."""
    raise NotImplementedError


@hookspec
def evoclust_neuron_orders() -> dict[str, type]:
    """Return ``{name: class}`` for subclasses of `evoclust.NeuronOrder`."""
    raise NotImplementedError


@hookspec
def evoclust_strategies() -> dict[str, type]:
    """Return ``{name: class}`` for subclasses of `evoclust.Strategy`."""
    raise NotImplementedError
