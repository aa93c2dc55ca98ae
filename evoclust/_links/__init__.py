"""The evidence on which neurons of a mixture belong to one cluster."""

from evoclust._links.classes import weigh_borders
from evoclust._links.tree import Borders

__all__ = ["Borders", "weigh_borders"]
