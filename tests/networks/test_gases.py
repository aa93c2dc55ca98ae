"""Neural gas and growing neural gas, against the plain loops that the benchmark times."""

import numpy as np
import pytest
from sklearn.datasets import make_moons

import evoclust as ec
from evoclust_plugins import GrowingNeuralGas, NeuralGas
from networks import twins

X = np.random.default_rng(0).normal(size=(200, 3))
MOONS, SIDES = make_moons(600, noise=0.05, random_state=0)


def problem(k=None):
    return ec.Problem(X, np.ones(len(X)), np.random.default_rng(1), k)


def presented(steps):
    return X[(np.random.default_rng(1).random(steps) * len(X)).astype(int)]


@pytest.mark.parametrize("k", [1, 3, 40])
def test_neural_gas_matches_numpy(k):
    ours = NeuralGas(steps=1500, init=X[:k]).search(problem(k))
    np.testing.assert_allclose(ours.centres, twins.neural_gas(presented(1500), X[:k]), 1e-8)


def test_nodes_in_one_place_take_different_ranks():
    ours = NeuralGas(steps=300, init=np.zeros((4, 3))).search(problem(4))
    expected = twins.neural_gas(presented(300), np.zeros((4, 3)))
    np.testing.assert_allclose(ours.centres, expected, 1e-8)


@pytest.mark.parametrize("max_age", [2, 50])
def test_growing_neural_gas_matches_numpy(max_age):
    settings = {"max_nodes": 25, "insert_every": 20, "max_age": max_age}
    ours = GrowingNeuralGas(steps=1500, init=X[:2], **settings).search(problem())
    nodes, edges = twins.growing_neural_gas(presented(1500), X[:2], **settings)
    np.testing.assert_allclose(ours.centres, nodes, 1e-8)
    assert ours.edges.tolist() == edges.tolist()


def test_components_are_the_clusters():
    model = ec.EvoClust(strategy="growing_neural_gas", random_state=0).fit(MOONS)
    assert model.n_clusters_ == 2
    assert ec.misassigned(SIDES, model.labels_) == 0
    one, other = model.solution_.clusters[model.solution_.edges.T]
    assert (one == other).all()


@pytest.mark.parametrize(
    ("limit", "k"), [({"n_clusters": 5}, 5), ({"min_clusters": 3}, 3), ({"max_clusters": 1}, 1)]
)
def test_the_graph_is_cut_or_joined_to_the_number_asked_for(limit, k):
    model = ec.EvoClust(strategy="growing_neural_gas", random_state=0, **limit).fit(MOONS)
    assert model.n_clusters_ == k
    if k > 1:
        assert all(np.ptp(SIDES[model.labels_ == cluster]) == 0 for cluster in range(k))


def test_a_graph_that_had_no_time_to_grow_still_makes_k_clusters():
    assert ec.EvoClust(6, strategy=GrowingNeuralGas(steps=50)).fit(X).n_clusters_ == 6


def test_partial_fit_carries_on_from_the_nodes_and_edges():
    model = ec.EvoClust(strategy=GrowingNeuralGas(steps=850, max_nodes=30), random_state=0)
    before = model.partial_fit(MOONS).solution_
    after = model.partial_fit(MOONS[:3]).solution_
    assert len(before.centres) == len(after.centres) == 10
    assert (before.centres == after.centres).all(axis=1).any()
    assert {*map(tuple, before.edges)} <= {*map(tuple, after.edges)}
    assert len(model.partial_fit(MOONS[:300]).solution_.centres) == 13


@pytest.mark.parametrize(
    ("strategy", "message"),
    [
        (NeuralGas(steps=0), "steps"),
        (NeuralGas(final_rate=0), "final_rate"),
        (NeuralGas(radius=np.inf), "radius"),
        (GrowingNeuralGas(max_nodes=3), "3 nodes cannot make 4 clusters"),
        (GrowingNeuralGas(max_nodes=10**6), "max_nodes must be a whole number from 1 to 4096"),
        (GrowingNeuralGas(init=X[:1]), "from 2 to max_nodes rows, not 1"),
        (GrowingNeuralGas(max_nodes=5, init=X[:6]), "from 2 to max_nodes rows, not 6"),
        (GrowingNeuralGas(error_decay=1.5), "error_decay"),
    ],
)
def test_bad_settings_are_refused(strategy, message):
    with pytest.raises(ValueError, match=message):
        ec.EvoClust(4, strategy=strategy).fit(X)
