"""The self-organising map, against MiniSom."""

import numpy as np
import pytest
from minisom import MiniSom
from sklearn.datasets import make_blobs

import evoclust as ec
from evoclust_plugins import SOM

X = np.random.default_rng(0).normal(size=(120, 5))
# MiniSom's default decay takes both values to a third.
THEIR_DECAY = {"rate": 0.6, "final_rate": 0.2, "radius": 1.5, "final_radius": 0.5}


def fit(strategy, k=2, data=X, **settings):
    return ec.EvoClust(k, strategy=strategy, normaliser="none", random_state=0, **settings).fit(
        data
    )


@pytest.mark.parametrize(
    ("shape", "topology", "distance", "mode"),
    [
        ((4, 6), "rectangular", "euclidean", "online"),
        ((1, 7), "rectangular", "manhattan", "online"),
        ((5, 4), "hexagonal", "euclidean", "online"),
        ((3, 4), "rectangular", "euclidean", "batch"),
    ],
)
def test_the_same_start_gives_minisoms_weights(shape, topology, distance, mode):
    # MiniSom's first index runs along a row.
    theirs = MiniSom(
        *shape[::-1], 5, 1.5, 0.6, topology=topology, activation_distance=distance, random_seed=0
    )
    settings = {"init": theirs.get_weights().swapaxes(0, 1).copy(), "decay": "inverse"}
    if mode == "online":
        theirs.train(X, 500)
        settings |= {"steps": 500, "shuffle": False}
    else:
        theirs.train_batch_offline(X, 6)
        settings |= {"steps": 6, "mode": mode}
    model = fit(SOM(shape, topology=topology, **settings, **THEIR_DECAY), distance=distance)
    ours = model.solution_
    np.testing.assert_allclose(ours.centres, theirs.get_weights().swapaxes(0, 1).reshape(-1, 5))
    if distance == "euclidean":
        assert ours.quantisation_error == pytest.approx(theirs.quantization_error(X))
        assert ours.topographic_error == pytest.approx(theirs.topographic_error(X))
        their_map = theirs.distance_map("mean").T
        np.testing.assert_allclose(ours.u_matrix / ours.u_matrix.max(), their_map)


def test_a_bubble_with_an_ordering_phase_matches_numpy():
    nodes = X[:5].copy()
    for step in range(300):
        x, progress = X[step % len(X)], min(step / 100, 1)
        near = np.abs(np.arange(5) - np.square(nodes - x).sum(axis=1).argmin()) <= 2.5 * (
            1 - progress
        )
        nodes[near] += (0.9 - 0.89 * progress) * (x - nodes[near])
    plan = {"rate": 0.9, "final_radius": 0, "decay": "linear", "ordering_steps": 100}
    strategy = SOM(steps=300, init=X[:5], shuffle=False, neighbourhood="bubble", **plan)
    np.testing.assert_allclose(fit(strategy, 5).solution_.centres, nodes)


@pytest.mark.parametrize("mode", ["online", "batch"])
@pytest.mark.parametrize("shape", [None, (5, 4), (9, 1)])
def test_nodes_are_grouped_into_clusters(shape, mode):
    data, truth = make_blobs(150, centers=[[0, 0], [20, 0], [0, 20]], random_state=0)
    model = fit(SOM(shape, mode=mode), 3, data)
    assert ec.misassigned(truth, model.labels_) == 0
    assert model.solution_.u_matrix.shape == (shape or (1, 3))
    assert hasattr(model, "partial_fit") == (mode == "online")


def test_the_map_cannot_change_between_batches():
    model = fit(SOM((2, 3), steps=100)).set_params(strategy__shape=(3, 2))
    with pytest.raises(ValueError, match="shape and topology cannot change"):
        model.partial_fit(X)


def test_k_is_chosen_among_what_the_map_can_make():
    data = make_blobs(150, centers=[[0, 0], [20, 0], [0, 20]], random_state=0)[0]
    assert fit(SOM((2, 2), steps=2000), None, data).n_clusters_ == 3


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"shape": 9}, "shape must be"),
        ({"shape": (0, 3)}, "shape must be"),
        ({"shape": (1, 1)}, "1 nodes cannot make 2 clusters"),
        ({"shape": (10**5, 10**5)}, "the limit is 4,096 nodes"),
        ({"shape": (2, 3), "init": np.zeros((3, 2, 5))}, "init has shape"),
        ({"topology": "torus"}, "topology"),
        ({"rate": 2}, "rate"),
        ({"final_radius": 0}, "final_radius"),
        ({"steps": 0}, "steps"),
        ({"mode": "batch", "shuffle": False}, "no effect"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        fit(SOM(**settings))
