"""Clustering that finds the number, shape and scale of the groups in a table."""

import lazy_loader

__version__ = "0.2.0"

# The names in __init__.pyi load on first use, so that `evoclust --help` does not wait for NumPy.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
# `from evoclust import *` must work without the plot extra.
__all__ = [name for name in _names if name not in ("plots", "testing")]
