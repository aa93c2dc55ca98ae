import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from evoclust._comparison.inference import holm, mean_and_limits, p_of_no_difference


@given(st.integers(0, 1000), st.integers(2, 12))
def test_limits_and_p_value_are_scipys(seed, n):
    values = np.random.default_rng(seed).normal(0.5, 1, n)
    oracle = stats.ttest_1samp(values, 0)
    assert mean_and_limits(values)[1:] == pytest.approx(tuple(oracle.confidence_interval()))
    assert p_of_no_difference(values) == pytest.approx(oracle.pvalue)


def test_values_that_do_not_vary():
    assert mean_and_limits(np.array([2.0, 2.0, np.nan])) == (2, 2, 2)
    assert np.isnan(mean_and_limits(np.array([2.0]))[1:]).all()
    assert (p_of_no_difference(np.zeros(3)), p_of_no_difference(np.ones(3))) == (1, 0)


def test_holm_steps_down_and_keeps_the_order():
    family = np.array([0.01, 0.04, 0.03, 0.005, 0.9])
    assert [holm(p, family) for p in family] == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.9])
