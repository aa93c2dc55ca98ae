"""Which components exist, and how a name becomes one."""

from evoclust._registry.plugins import available, classes, failures, register, unregister
from evoclust._registry.resolving import name_of, resolve

__all__ = ["available", "classes", "failures", "name_of", "register", "resolve", "unregister"]
