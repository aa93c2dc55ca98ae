import zipfile
from collections.abc import Callable

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import evoclust as ec
from evoclust._storage.unsaved import Unsaved

X = make_blobs(90, cluster_std=0.6, random_state=2)[0]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("models") / "model.evoclust"


def reloaded(model, path):
    ec.save(model, path)
    return ec.load(path)


def assert_alike(loaded, model, rows, apart=()):
    for ours, theirs in zip(loaded.judge(rows), model.judge(rows), strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)
    np.testing.assert_array_equal(loaded.labels_, model.labels_, strict=True)
    np.testing.assert_array_equal(loaded.outliers_, model.outliers_, strict=True)
    np.testing.assert_equal(dict(loaded.solution_.extras), dict(model.solution_.extras))
    np.testing.assert_equal(loaded.fitness_, model.fitness_)
    summaries = (each.summary().drop(columns=list(apart)) for each in (loaded, model))
    assert_frame_equal(*summaries, check_exact=True)
    if not apart:
        np.testing.assert_equal(loaded.stability_, model.stability_)
    assert_frame_equal(loaded.history_, model.history_, check_exact=True)
    assert loaded.orders_ == model.orders_
    assert repr(loaded) == repr(model)
    for kind in ("alternatives_", "hall_of_fame_"):
        for pair in zip(getattr(loaded, kind), getattr(model, kind), strict=True):
            assert_alike(*pair, rows, apart)


@settings(max_examples=12)
@given(
    names=st.lists(st.text(), min_size=1, max_size=4, unique=True),
    setup=st.sampled_from(
        [
            {},
            {"orders": (1, 4), "distance": ec.Minkowski(p=np.inf)},
            {"strategy": "growing", "n_clusters": 2},
            {"strategy": "kmeans", "distance": "minkowski:p=0.5", "max_clusters": 3},
            {"strategy": "hon", "n_clusters": 2},
        ]
    ),
    normaliser=st.sampled_from(["auto", "robust", "none"]),
    has_gaps=st.booleans(),
    seed=st.integers(0, 1000),
)
def test_a_loaded_model_is_the_saved_one(path, names, setup, normaliser, has_gaps, seed):
    rows = make_blobs(80, len(names), random_state=seed)[0]
    if has_gaps:
        rows[::9, 0] = np.nan
    frame = pd.DataFrame(rows, columns=names)
    model = ec.EvoClust(normaliser=normaliser, random_state=seed, **setup).fit(frame[:60])
    loaded = reloaded(model, path)
    assert_alike(loaded, model, frame[names[::-1]])
    assert loaded.feature_names_in_.tolist() == names


def test_alternatives_survive_and_can_be_saved_themselves(path):
    model = ec.EvoClust(random_state=0).fit(X)
    other = reloaded(model, path).alternatives_[0]
    assert other.n_clusters_ != model.n_clusters_
    assert_alike(reloaded(other, path), model.alternatives_[0], X)


def test_saving_again_gives_the_same_bytes_and_they_are_only_arrays_and_json(path):
    loaded = reloaded(ec.EvoClust(random_state=0).fit(X), path)
    first = path.read_bytes()
    ec.save(loaded, path)
    assert path.read_bytes() == first
    with zipfile.ZipFile(path) as file:
        assert {name.split(".")[1] for name in file.namelist()} == {"json", "npy"}
    with np.load(path, allow_pickle=False) as members:
        assert not any(members[name].shape == X.shape for name in members if name != "tree.json")


@pytest.mark.parametrize("strategy", ["growing_neural_gas", "som", "neural_gas"])
def test_training_carries_on_after_loading(path, strategy):
    model = ec.EvoClust(3, f"{strategy}:steps=500", random_state=0).partial_fit(X[:50])
    loaded = reloaded(model, path)
    # A file holds no rows, so stability is then measured on the later batches alone.
    assert_alike(loaded.partial_fit(X[50:]), model.partial_fit(X[50:]), X, apart=["stability"])
    assert loaded.stability_ == pytest.approx(model.stability_, abs=0.15)


@pytest.mark.parametrize("make", [np.random.default_rng, np.random.RandomState])
def test_a_generator_as_random_state_keeps_its_place(path, make):
    model = ec.EvoClust(3, "kmeans", random_state=make(5)).fit(X)
    np.testing.assert_array_equal(reloaded(model, path).sample(4)[0], model.sample(4)[0])


def test_a_callback_is_named_and_must_be_given_again_to_refit(path):
    def watch(generation):
        return False

    model = ec.EvoClust(strategy=ec.MessyGA(callback=watch), random_state=0).fit(X)
    loaded = reloaded(reloaded(model, path), path)
    np.testing.assert_array_equal(loaded.predict(X), model.labels_)
    assert "<not saved: the function watch>" in repr(loaded)
    with pytest.raises(ValueError, match=r"MessyGA's callback was the function watch.*set_params"):
        clone(loaded).fit(X)
    refitted = loaded.set_params(strategy__callback=None).fit(X)
    np.testing.assert_array_equal(refitted.labels_, model.labels_)


def test_operators_of_a_nested_strategy_are_named_too(path):
    splitter = ec.MessyGA(mutations=ec.MessyGA().rates)
    model = ec.EvoClust(2, ec.Growing(splitter=splitter), random_state=0).fit(X)
    loaded = reloaded(model, path)
    mutations = loaded.strategy.splitter.mutations
    assert all(isinstance(mutation, Unsaved) for mutation in mutations)
    assert list(mutations.values()) == list(splitter.mutations.values())
    with pytest.raises(ValueError, match="mutations was the function"):
        loaded.fit(X)


def test_functions_of_one_name_stay_apart_as_keys(path):
    model = ec.EvoClust(random_state=0).fit(X)
    model.set_params(strategy=ec.MessyGA(mutations={lambda *_: 1: 0.1, lambda *_: 2: 0.2}))
    assert list(reloaded(model, path).strategy.mutations.values()) == [0.1, 0.2]


def test_a_model_or_labels_as_init_are_kept_whole(path, tmp_path):
    start = ec.EvoClust(2, "kmeans", random_state=0).fit(X)
    model = ec.EvoClust(strategy=ec.MessyGA(init=start), random_state=0).fit(X)
    loaded = reloaded(model, path)
    assert_alike(loaded.strategy.init, start, X)
    np.testing.assert_array_equal(loaded.fit(X).labels_, model.labels_)

    strategy = ec.MessyGA(init=pd.Series(start.labels_), checkpoint=tmp_path / "run")
    loaded = reloaded(ec.EvoClust(strategy=strategy, random_state=0).fit(X), path)
    np.testing.assert_array_equal(loaded.strategy.init, start.labels_)
    assert loaded.strategy.checkpoint == tmp_path / "run"


def test_a_model_that_starts_from_itself_can_be_saved(path):
    model = ec.EvoClust(random_state=0).fit(X)
    loaded = reloaded(model.set_params(strategy=ec.MessyGA(init=model)).fit(X), path)
    np.testing.assert_array_equal(loaded.predict(X), model.labels_)
    with pytest.raises(ValueError, match="init was an object of EvoClust"):
        loaded.fit(X)


class Warped(ec.Distance):
    warp: Callable = np.sqrt

    def pairwise(self, X, Y):
        return self.warp(np.abs(X[:, None] - Y)).sum(axis=2)


class WarpedPlugin:
    @ec.hookimpl
    def evoclust_distances(self):
        return {"warped": Warped}


def test_what_predictions_need_is_never_left_out(tmp_path):
    model = ec.EvoClust(3, "kmeans", distance=Warped(), random_state=0).fit(X)
    with pytest.raises(ValueError, match=r"Warped has no registered name.*register"):
        ec.save(model, tmp_path / "model")
    ec.register(plugin := WarpedPlugin())
    try:
        with pytest.raises(ValueError, match="Warped's warp is a ufunc"):
            ec.save(model, tmp_path / "model")
    finally:
        ec.unregister(plugin)
    assert not list(tmp_path.iterdir())


def test_only_a_fitted_evoclust_is_saved(path):
    class Special(ec.EvoClust):
        pass

    with pytest.raises(NotFittedError):
        ec.save(ec.EvoClust(), path)
    with pytest.raises(TypeError, match="not a Pipeline"):
        ec.save(make_pipeline(ec.EvoClust()), path)
    with pytest.raises(ValueError, match="Special would come back as a plain EvoClust"):
        ec.save(Special(3, "kmeans").fit(X), path)
