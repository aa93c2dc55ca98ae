"""Fitted maps from a table's normalised numbers to a few coordinates to cluster."""

from evoclust._estimator.embedding.base import Embedding, Placed
from evoclust._estimator.embedding.components import Components
from evoclust._estimator.embedding.globe import Globe
from evoclust._estimator.embedding.layout import Layout
from evoclust._estimator.embedding.pairwise import Landmarks
from evoclust._estimator.embedding.terms import Terms

#: What a model file may hold, by its tag there.
RECORDS: dict[str, type] = {
    "$terms": Terms,  # before its base class
    "$components": Components,
    "$globe": Globe,
    "$landmarks": Landmarks,
    "$layout": Layout,
}

__all__ = ["RECORDS", "Components", "Embedding", "Globe", "Landmarks", "Layout", "Placed", "Terms"]
