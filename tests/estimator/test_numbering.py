"""One partition has one numbering."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import evoclust as ec
from estimator.toys import CENTRES, Means, Mixture, at, blobs
from evoclust_plugins import SOM, KMeans, NeuralGas

QUICK = {"neural_gas": ":steps=3000", "growing_neural_gas": ":steps=3000", "som": ":steps=3000"}


def sized(sizes):
    truth = np.repeat(np.arange(3), sizes)
    return CENTRES[truth] + np.random.default_rng(0).normal(0, 0.4, (len(truth), 3)), truth


@pytest.mark.parametrize("strategy", ec.available()["strategies"])
def test_the_largest_is_first_and_ties_depend_on_no_seed_or_order(strategy):
    X, truth = sized([30, 45, 30])
    found = set()
    for seed in range(3):
        rng = np.random.default_rng(seed)
        rows, columns = rng.permutation(len(X)), rng.permutation(3)
        model = ec.EvoClust(3, strategy + QUICK.get(strategy, ""), random_state=seed)
        model.fit(X[rows][:, columns])
        assert model.summary()["size"].tolist() == [45, 30, 30]
        assert_allclose(model.cluster_centers_[0], CENTRES[1, columns], atol=2)
        found.add(frozenset(zip(truth[rows], model.labels_, strict=True)))
    assert len(found) == 1


@pytest.mark.parametrize("order", [[0, 1, 2], [2, 1, 0], [1, 2, 0]])
def test_neither_units_nor_a_constant_column_decide_a_tie(order):
    X, truth = sized([20, 20, 20])
    expected = ec.EvoClust(3, at(CENTRES)).fit(X).labels_
    X, centres = (np.insert(rows * [1e-3, 50, 1] + 1e4, 1, 0.1, axis=1) for rows in (X, CENTRES))
    assert_array_equal(ec.EvoClust(3, at(centres[order])).fit(X).labels_, expected)
    assert len(set(zip(truth, expected, strict=True))) == 3


def test_mirror_images_are_numbered_by_the_names_of_the_columns():
    frame = pd.DataFrame({"a": [0.0, 0.1, 9.0, 9.1], "b": [9.0, 9.1, 0.0, 0.1]})
    for rows in (frame, frame[::-1], frame[["b", "a"]]):
        assert ec.EvoClust(2, Means()).fit(rows).predict(frame).tolist() == [0, 0, 1, 1]


def test_size_is_weight_and_runners_up_and_lazy_labels_are_numbered_too():
    X, truth = sized([20, 30, 40])
    model = ec.EvoClust(3, Mixture()).fit(X, sample_weight=np.where(truth == 0, 5, 1))
    assert_array_equal(model.labels_, np.array([0, 2, 1])[truth])
    for other in (*model.alternatives_, *model.hall_of_fame_):
        assert other.summary()["share"].is_monotonic_decreasing
    X[0] = np.nan
    lazy = ec.EvoClust(3, Means()).fit(da.from_array(X, chunks=40)).labels_
    assert lazy.compute().tolist() == [-1, *(2 - truth[1:])]


@pytest.mark.parametrize("make", [KMeans, NeuralGas, SOM])
def test_an_init_array_numbers_the_clusters(make):
    X, truth = sized([20, 40, 30])
    gentle = {} if make is KMeans else {"steps": 500, "radius": 0.1, "final_radius": 0.1}
    model = ec.EvoClust(3, make(init=CENTRES, **gentle), random_state=0).fit(X)
    assert_array_equal(model.labels_, truth)


@pytest.mark.parametrize("strategy", ["kmeans", "hon", at(CENTRES)], ids=lambda s: str(s)[:8])
@pytest.mark.parametrize("sizes", [[20, 40, 30], [30, 30, 30]])
def test_plain_prototypes_are_in_the_order_of_their_clusters(strategy, sizes):
    X, truth = sized(sizes)
    model = ec.EvoClust(3, strategy, random_state=0).fit(X)
    centres = model.denormalise(model.solution_.centres)
    assert_allclose(centres[model.labels_], CENTRES[truth], atol=0.5)


def test_the_leaves_of_the_growth_tree_bear_the_final_numbers():
    X, _ = sized([20, 40, 30])
    for seed in range(2):
        tree = ec.EvoClust(3, "growing", random_state=seed).fit(X).solution_.tree
        leaves = tree[tree[:, 3] >= 0]
        assert dict(zip(leaves[:, 3], leaves[:, 1], strict=True)) == {0: 40, 1: 30, 2: 20}


@pytest.mark.parametrize(
    "strategy", [Means(), "hon", *(name + settings for name, settings in QUICK.items())], ids=str
)
def test_numbers_stay_from_batch_to_batch_as_sizes_change(strategy):
    X, truth = sized([20, 30, 40])
    model = ec.EvoClust(3, strategy, random_state=0).partial_fit(X)
    assert_array_equal(model.labels_, 2 - truth)
    for batch in (sized([90, 10, 5])[0], sized([5, 0, 0])[0], blobs()[0]):
        assert_array_equal(model.partial_fit(batch).predict(X), 2 - truth)
