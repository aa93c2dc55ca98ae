import copy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import evoclust as ec
from estimator.toys import CENTRES, Means, blobs


def test_only_online_strategies_have_it():
    assert hasattr(ec.EvoClust(strategy=Means()), "partial_fit")
    assert not hasattr(ec.EvoClust(), "partial_fit")


def test_the_first_batch_fixes_the_normaliser_and_k():
    X, _ = blobs()
    model = ec.EvoClust(strategy=Means()).partial_fit(X)
    state, labels, centres = model.normaliser_state_, model.labels_, model.cluster_centers_
    model.partial_fit(X + 1)
    assert model.normaliser_state_ is state
    assert_array_equal(model.labels_, labels)
    assert_allclose(model.cluster_centers_, centres + 1)


def test_a_batch_need_not_reach_every_cluster_or_fill_every_column():
    X, _ = blobs()
    model = ec.EvoClust(3, Means()).fit(pd.DataFrame(X, columns=["a", "b", "c"]))
    labels = model.labels_
    model.partial_fit(pd.DataFrame({"c": [160.0], "b": np.nan, "a": 10.0}))
    assert model.n_clusters_ == 3 and model.labels_.tolist() == [labels[1]]
    assert_allclose(model.cluster_centers_[labels[:3]], CENTRES, atol=1.5)
    assert not model.summary().isna().any(axis=None)
    assert model.judge([[500, 0, 0]]).outliers.all()


def test_a_first_batch_of_one_row_is_no_dead_end():
    X, _ = blobs()
    model = ec.EvoClust(strategy=Means(), normaliser="none").partial_fit(X[:1])
    assert model.partial_fit(X).n_clusters_ == 3


def test_each_batch_has_its_own_random_numbers_which_storing_keeps():
    draws = []

    class Drawing(Means):
        def resume(self, problem, solution):
            draws.append(problem.rng.random())
            return solution

    X, _ = blobs()
    model = ec.EvoClust(3, Drawing()).partial_fit(X).partial_fit(X)
    again = copy.deepcopy(model)
    model.partial_fit(X)
    again.partial_fit(X)
    assert draws[0] != draws[1] == draws[2]


@pytest.mark.parametrize(
    "change", [{"normaliser": "zscore"}, {"distance": "cosine"}, {"n_clusters": 4}]
)
def test_a_setting_that_cannot_change_midway_is_refused(change):
    X, _ = blobs()
    model = ec.EvoClust(3, Means()).partial_fit(X).set_params(**change)
    with pytest.raises(ValueError, match=f"{next(iter(change))} has changed"):
        model.partial_fit(X)
