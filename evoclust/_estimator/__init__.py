"""The scikit-learn estimator: from a table, through a strategy, to labels and scores."""

from evoclust._estimator.model import EvoClust

__all__ = ["EvoClust"]
