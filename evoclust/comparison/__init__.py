"""Which strategy, distance and scaling suit a table, with error bars."""

from evoclust.comparison.agreement import class_recovery, misassigned, neighbour_agreement
from evoclust.comparison.experiment import compare
from evoclust.comparison.inference import PairedTest
from evoclust.comparison.outside import NormalisedClusterer
from evoclust.comparison.result import Comparison

__all__ = [
    "Comparison",
    "NormalisedClusterer",
    "PairedTest",
    "class_recovery",
    "compare",
    "misassigned",
    "neighbour_agreement",
]
