"""Confidence limits and paired tests over seeds, and tests of ranks over data sets."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from evoclust._arrays import Floats

CONFIDENCE = 0.95


class PairedTest(NamedTuple):
    """A two-sided paired t-test of one side of a comparison against another.

    Attributes
    ----------
    score : str
    difference : float
        The mean of the first side minus that of the second.
    low, high : float
        The 95% limits of `difference`, not corrected.
    p_value : float
        Corrected by Holm's method for all `n_comparisons` pairs that could have been asked for.
    p_uncorrected : float
    n_pairs : int
        The number of seeds on which both sides have the score.
    n_comparisons : int
    """

    score: str
    difference: float
    low: float
    high: float
    p_value: float
    p_uncorrected: float
    n_pairs: int
    n_comparisons: int


class FriedmanTest(NamedTuple):
    """Friedman's test that all methods rank alike over the data sets.

    Attributes
    ----------
    statistic : float
        Chi-squared, corrected for ties.
    p_value : float
    critical_difference : float
        Nemenyi's: average ranks that are further apart differ at the 5% level, over all pairs.
    n_datasets, n_methods : int
    """

    statistic: float
    p_value: float
    critical_difference: float
    n_datasets: int
    n_methods: int


def friedman(ranks: Floats) -> FriedmanTest:
    """From ranks (data sets, methods). Unlike SciPy's, it takes two methods, and all ties."""
    n, k = ranks.shape
    offsets = ranks - (k + 1) / 2
    statistic = (k - 1) * np.square(offsets.sum(axis=0)).sum() / (np.square(offsets).sum() or 1.0)
    gap = stats.studentized_range.ppf(CONFIDENCE, k, np.inf) * np.sqrt(k * (k + 1) / (12 * n))
    return FriedmanTest(float(statistic), float(stats.chi2.sf(statistic, k - 1)), float(gap), n, k)


def mean_and_limits(values: Floats) -> tuple[float, float, float]:
    """The mean of the finite values and its Student limits; NaN where there are too few."""
    values = values[np.isfinite(values)]
    if len(values) < 2:
        return (float(values[0]) if len(values) else np.nan), np.nan, np.nan
    mean = float(values.mean())
    margin = float(stats.t.isf((1 - CONFIDENCE) / 2, len(values) - 1)) * _standard_error(values)
    return mean, mean - margin, mean + margin


def p_of_no_difference(differences: Floats) -> float:
    """The p-value of a paired t-test. Unlike SciPy's, it is defined when nothing varies."""
    mean, error = differences.mean(), _standard_error(differences)
    if error == 0:
        return float(mean == 0)
    return float(2 * stats.t.sf(abs(mean) / error, len(differences) - 1))


def holm(p: float, family: Floats) -> float:
    """One of a family of p-values, raised so that the chance of any false finding is held."""
    ordered = np.sort(family)
    raised = ordered * np.arange(len(family), 0, -1)
    return float(min(1.0, raised[ordered <= p].max()))


def _standard_error(values: Floats) -> float:
    return float(values.std(ddof=1) / np.sqrt(len(values)))
