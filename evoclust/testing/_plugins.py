"""The conformance check of a whole plugin."""

from collections.abc import Callable
from typing import Any

from evoclust import _registry as registry
from evoclust.testing._distances import check_distance
from evoclust.testing._neurons import check_neuron_order
from evoclust.testing._normalisers import check_normaliser
from evoclust.testing._strategies import check_strategy

_CHECKS: dict[str, Callable[[Any], None]] = {
    "distances": check_distance,
    "normalisers": check_normaliser,
    "neuron_orders": check_neuron_order,
    "strategies": check_strategy,
}


def check_plugin(plugin: object) -> None:
    """Check that a module or object registers, and then each class that its hooks return.

    One `AssertionError` lists the first fault of every class. The registry is left as it was.

    Parameters
    ----------
    plugin : module or object
        As for `~evoclust.register`.

    Examples
    --------
    >>> class Mine(ec.Minkowski):
    ...     p: float = 3.0
    >>> class Plugin:
    ...     @ec.hookimpl
    ...     def evoclust_distances(self):
    ...         return {"mine": Mine}
    >>> ec.testing.check_plugin(Plugin())
    """
    before = registry.available()
    try:
        registry.register(plugin)
    except ValueError as error:
        raise AssertionError(str(error)) from error
    faults: list[AssertionError] = []
    try:
        for kind, check in _CHECKS.items():
            for cls in getattr(plugin, f"evoclust_{kind}", dict)().values():
                try:
                    check(cls)
                except AssertionError as fault:
                    faults.append(fault)
    finally:
        if registry.available() != before:
            registry.unregister(plugin)
    if faults:
        raise AssertionError("\n".join(map(str, faults))) from faults[0]
