import pickle
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import make_blobs

import evoclust as ec
from evoclust._io import archive

X = make_blobs(60, 3, cluster_std=0.6, random_state=2)[0]
NAN = {"$float": "nan"}
JUNK = [None, -1, 10**12, NAN, "x", [], {}, np.zeros(0), np.ones(2), np.ones((3, 3), int)]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("damage") / "model.evoclust"


@pytest.fixture(scope="module")
def model():
    return ec.EvoClust(3, ec.MessyGA(hall_of_fame=1), random_state=0).fit(X)


def tree_of(model, path):
    ec.save(model, path)
    return archive.read_tagged(path)


def state_in(tree):
    return tree["content"]["$model"]["state"]["$state"]


def places(tree, trail=()):
    if isinstance(tree, dict | list | tuple):
        for key in tree if isinstance(tree, dict) else range(len(tree)):
            yield (*trail, key)
            yield from places(tree[key], (*trail, key))


def replaced(tree, trail, value):
    if not trail:
        return value
    copy = dict(tree) if isinstance(tree, dict) else list(tree)
    copy[trail[0]] = replaced(tree[trail[0]], trail[1:], value)
    return type(tree)(copy)


def test_damaged_bytes_are_refused_or_change_nothing(model, path):
    ec.save(model, path)
    whole = path.read_bytes()

    @settings(max_examples=100)
    @given(st.integers(0, len(whole) - 1), st.integers(0, len(whole)), st.binary(max_size=8))
    def check(start, length, patch):
        path.write_bytes(whole[:start] + patch + whole[start + (length or len(patch)) :])
        try:
            loaded = ec.load(path)
        except ValueError as error:
            assert str(path) in str(error)
        else:
            np.testing.assert_array_equal(loaded.score_samples(X), model.score_samples(X))

    check()


def test_a_part_of_the_wrong_type_is_refused_or_leaves_a_model_that_works(model, path):
    tree = tree_of(model, path)

    @settings(max_examples=60)
    @given(st.sampled_from(list(places(tree))), st.sampled_from(JUNK))
    def check(trail, junk):
        archive.write_tagged(path, replaced(tree, trail, junk))
        try:
            loaded = ec.load(path)
        except ValueError as error:
            assert str(path) in str(error)
        else:
            assert loaded.set_params(n_jobs=1).predict(X).max() < len(loaded.summary())

    check()


@pytest.mark.parametrize(
    "setup", [{"orders": [1]}, {"orders": [2]}, {"orders": [3]}, {"strategy": "hon"}]
)
@pytest.mark.parametrize("change", [-2, 1])
def test_a_tensor_of_the_wrong_size_is_refused(path, setup, change):
    tree = tree_of(ec.EvoClust(1, random_state=0, **setup).fit(X), path)
    neuron = state_in(tree)["solution"]["$solution"]["neurons"]["$tuple"][0]["$tuple"]
    tensor = neuron[1]
    neuron[1] = np.resize(tensor, tensor.size + change)
    archive.write_tagged(path, tree)
    with pytest.raises(ValueError, match=rf"damaged.*size {tensor.size + change}.*3 columns need"):
        ec.load(path)


@pytest.mark.parametrize(
    ("trail", "junk", "message"),
    [
        (("solution", "$solution", "fences"), np.zeros(9), "do not suit 3 clusters"),
        (("statistics", "$statistics", "means"), np.zeros((3, 2)), "do not suit 3 clusters"),
        (("statistics", "$statistics"), {}, "missing"),
        (("encoding", "$encoding", "columns", "$columns", "width"), 2, "do not suit 2 columns"),
        (("encoding", "$encoding", "columns", "$columns", "are_names"), True, "a name for each"),
        (("labels",), X, "labels are not those of 3 clusters"),
        (("outliers",), np.zeros(2, bool), "one truth value for each label"),
    ],
)
def test_parts_that_do_not_fit_together_are_refused(model, path, trail, junk, message):
    trail = ("content", "$model", "state", "$state", *trail)
    archive.write_tagged(path, replaced(tree_of(model, path), trail, junk))
    with pytest.raises(ValueError, match=f"damaged.*{message}"):
        ec.load(path)


def test_a_newer_version_is_refused_before_anything_else_is_read(path):
    archive.write_tagged(path, {"format": "evoclust model", "version": 3})
    with pytest.raises(ValueError, match=r"version 3.*install a newer evoclust"):
        ec.load(path)


def test_a_name_in_the_file_is_looked_up_and_never_imported(model, path):
    tree = tree_of(model, path)
    tree["components"][0] |= {"kind": "distances", "name": "tabnanny.Distance"}
    archive.write_tagged(path, tree)
    before = set(sys.modules)
    with pytest.raises(ValueError, match=r"needs the distance 'tabnanny\.Distance': install"):
        ec.load(path)
    assert set(sys.modules) == before


@pytest.mark.parametrize("change", [{"p": -1}, {"q": 1}])
def test_settings_that_a_component_refuses_are_refused(path, change):
    tree = tree_of(ec.EvoClust(2, "kmeans", distance=ec.Minkowski(3)).fit(X), path)
    next(each for each in tree["components"] if each["name"] == "minkowski")["settings"] |= change
    archive.write_tagged(path, tree)
    with pytest.raises(ValueError, match="settings that the distance 'minkowski' refuses"):
        ec.load(path)


def test_other_files_are_refused(model, path):
    for content in (b"", b"a,b\n1,2\n", pickle.dumps(model)):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="not an evoclust file"):
            ec.load(path)
    ec.EvoClust(strategy=ec.MessyGA(checkpoint=path.with_name("run")), random_state=0).fit(X)
    with pytest.raises(ValueError, match="not a saved evoclust model"):
        ec.load(path.with_name("run"))
    with pytest.raises(FileNotFoundError):
        ec.load(path.with_name("absent"))
