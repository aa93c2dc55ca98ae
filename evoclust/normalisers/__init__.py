"""Invertible maps from the user's units to the space in which clusters are sought."""

from evoclust.normalisers._affine import Identity, MinMax, Range, Robust, ZScore
from evoclust.normalisers._auto import Auto
from evoclust.normalisers._base import Normaliser, State
from evoclust.normalisers._bent import Log, Quantile

BUILT_IN: dict[str, type] = {
    "auto": Auto,
    "minmax": MinMax,
    "range": Range,
    "zscore": ZScore,
    "robust": Robust,
    "log": Log,
    "quantile": Quantile,
    "none": Identity,
}

__all__ = [
    "BUILT_IN",
    "Auto",
    "Identity",
    "Log",
    "MinMax",
    "Normaliser",
    "Quantile",
    "Range",
    "Robust",
    "State",
    "ZScore",
]
