"""Which strategy, distance and scaling suit a table, with error bars."""

from evoclust._comparison.agreement import class_recovery, misassigned, neighbour_agreement
from evoclust._comparison.experiment import compare
from evoclust._comparison.inference import PairedTest
from evoclust._comparison.outside import NormalisedClusterer
from evoclust._comparison.result import Comparison

__all__ = [
    "Comparison",
    "NormalisedClusterer",
    "PairedTest",
    "class_recovery",
    "compare",
    "misassigned",
    "neighbour_agreement",
]
