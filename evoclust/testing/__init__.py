"""Conformance checks for plugin authors: one for each hook, and one for a whole plugin.

A check returns nothing if all is well, and otherwise raises an `AssertionError` that says what
to fix. None of them needs pytest.
"""

from evoclust.testing._distances import check_distance
from evoclust.testing._neurons import check_neuron_order
from evoclust.testing._normalisers import check_normaliser
from evoclust.testing._plugins import check_plugin
from evoclust.testing._strategies import check_strategy

__all__ = [
    "check_distance",
    "check_neuron_order",
    "check_normaliser",
    "check_plugin",
    "check_strategy",
]
