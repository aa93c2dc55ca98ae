import numpy as np
import pytest
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score

import evoclust as ec

X, TRUTH = make_blobs(300, centers=[[0, 0], [9, 0], [0, 9], [9, 9], [30, 30]], random_state=0)


def grow(data=X, tau=None, **settings):
    return ec.EvoClust(strategy=ec.Growing(tau), random_state=0, **settings).fit(data)


def test_splitting_stops_when_it_no_longer_pays():
    assert adjusted_rand_score(TRUTH, grow().labels_) == 1
    assert grow(X[TRUTH == 0]).n_clusters_ == 1
    moons, sides = make_moons(400, noise=0.05, random_state=0)
    assert adjusted_rand_score(sides, grow(moons).labels_) == 1


def test_the_tree_accounts_for_every_row_and_cluster():
    model = grow()
    parent, size, spread, cluster = model.solution_.tree.T
    leaves = cluster >= 0
    assert (parent[0], size[0], len(parent)) == (-1, 300, 9)
    assert np.bincount(model.labels_)[cluster[leaves].astype(int)].tolist() == size[leaves].tolist()
    assert all(size[parent == node].sum() == size[node] for node in np.flatnonzero(~leaves))
    Z = model.normalise(X)
    assert spread[0] == pytest.approx(np.linalg.norm(Z - Z.mean(axis=0), axis=1).sum())


@pytest.mark.parametrize("tau", [1000, 30, 2])
def test_tau_parts_the_split_nodes_from_the_leaves(tau):
    _, _, spread, cluster = grow(tau=tau).solution_.tree.T
    assert ((spread < tau) == (cluster >= 0)).all()


@pytest.mark.parametrize(
    ("limit", "k"), [({"n_clusters": 7}, 7), ({"max_clusters": 3}, 3), ({"min_clusters": 6}, 6)]
)
def test_limits_on_the_number_of_clusters(limit, k):
    model = grow(**limit)
    assert model.n_clusters_ == len(set(model.labels_)) == k


def test_settings_that_cannot_be_honoured_are_refused():
    with pytest.raises(ValueError, match="tau and n_clusters"):
        grow(tau=3, n_clusters=2)
    with pytest.raises(ValueError, match="cannot take checkpoint"):
        ec.EvoClust(strategy=ec.Growing(splitter=ec.MessyGA(checkpoint="run"))).fit(X)
