"""What holds for all three networks."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import make_blobs

import evoclust as ec
from evoclust_plugins import SOM, GrowingNeuralGas, KMeans, NeuralGas

X, TRUTH = make_blobs(600, centers=[[0, 0], [20, 0], [0, 20]], random_state=0)
NETWORKS = [NeuralGas(600), GrowingNeuralGas(12, 600, insert_every=20), SOM((3, 3), 600)]
each_network = pytest.mark.parametrize("strategy", NETWORKS, ids=repr)


class PlainManhattan(ec.Distance):
    def pairwise(self, X, Y):
        return np.abs(X[:, None] - Y).sum(axis=2)


@pytest.mark.parametrize("strategy", [*NETWORKS, KMeans(centre="mean")], ids=repr)
def test_a_numpy_distance_gives_what_its_compiled_equal_does(strategy):
    plain, compiled = (
        ec.EvoClust(3, strategy=strategy, distance=distance, random_state=0).fit(X).solution_
        for distance in (PlainManhattan(), "manhattan")
    )
    np.testing.assert_allclose(plain.centres, compiled.centres)


@each_network
def test_the_quantisation_error_uses_the_distance(strategy):
    model = ec.EvoClust(3, strategy=strategy, distance="manhattan", random_state=0).fit(X)
    gaps = PlainManhattan().pairwise(model.normalise(X), model.solution_.centres)
    assert model.solution_.quantisation_error == pytest.approx(gaps.min(axis=1).mean())


@each_network
def test_clusters_keep_their_numbers_through_batches_that_lack_some(strategy):
    model = ec.EvoClust(3, strategy=strategy, random_state=0).partial_fit(X[:300])
    first, nodes = model.predict(X), model.solution_.centres
    assert ec.misassigned(TRUTH, first) == 0
    for batch in (X[300:400], X[TRUTH == 1][:40], X[:1]):
        assert (model.partial_fit(batch).predict(X) == first).all()
    assert not np.array_equal(model.solution_.centres, nodes)
    assert model.solution_.counts.sum() == pytest.approx(441)
    assert model.history_["step"].iloc[-1] == 600 + 141


@each_network
def test_a_saved_model_that_chose_its_k_carries_on_as_the_original_does(strategy, tmp_path):
    model = ec.EvoClust(strategy=strategy, max_clusters=4, random_state=0).partial_fit(X[:200])
    ec.save(model, tmp_path / "model")
    one, other = (each.partial_fit(X[200:]) for each in (model, ec.load(tmp_path / "model")))
    assert np.array_equal(one.solution_.centres, other.solution_.centres)
    assert ec.misassigned(TRUTH, one.predict(X)) == 0


@each_network
def test_batches_follow_a_drift(strategy):
    model = ec.EvoClust(3, strategy=strategy, normaliser="none", random_state=0).partial_fit(X)
    before = model.transform(X + 3).min(axis=1).mean()
    for _ in range(3):
        model.partial_fit(X + 3)
    assert model.transform(X + 3).min(axis=1).mean() < 0.5 * before


def test_importing_the_plugins_loads_no_numerics():
    code = "import sys, evoclust_plugins; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
