"""Pictures of a fitted model, and a one-page report. They need the ``plot`` extra.

Each plot draws on `ax`, or on a new pyplot figure if that is None, and returns the axes.
"""

try:
    import jinja2  # noqa: F401
    import matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError(
        f"plots and reports need {error.name}: install evoclust with its plot extra, as in "
        'pip install ".[plot]"',
        name=error.name,
    ) from error

from evoclust.plots._page import picture, report
from evoclust.plots._ranking import comparison, critical_difference, pareto_front
from evoclust.plots._scatter import clusters, graph
from evoclust.plots._search import alternatives, history
from evoclust.plots._structure import growth_tree, u_matrix
from evoclust.plots._tree import tree

__all__ = [
    "alternatives",
    "clusters",
    "comparison",
    "critical_difference",
    "graph",
    "growth_tree",
    "history",
    "pareto_front",
    "picture",
    "report",
    "tree",
    "u_matrix",
]
