import io
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from evoclust._io import archive

LEAVES = (
    st.none()
    | st.booleans()
    | st.integers(-(2**130), 2**130)
    | st.floats()
    | st.text()
    | hnp.arrays(
        st.sampled_from(["f8", "f4", "i8", "?", "U3"]),
        hnp.array_shapes(min_dims=0, min_side=0, max_side=3),
    )
    | st.lists(st.text(), max_size=3).map(lambda names: np.array(names, dtype=object))
)
KEYS = st.text() | st.sampled_from(["$array", "$tuple", "$float"]) | st.integers()
TREES = st.recursive(
    LEAVES,
    lambda trees: st.lists(trees) | st.lists(trees).map(tuple) | st.dictionaries(KEYS, trees),
    max_leaves=8,
)
TREE = {"name": "x", "tensors": [np.arange(5.0), np.eye(2)], "best": (1, float("inf"))}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("archive") / "tree"


def assert_same(a, b):
    assert type(a) is type(b)
    if isinstance(a, dict):
        assert_same(list(a.items()), list(b.items()))
    elif isinstance(a, list | tuple):
        for pair in zip(a, b, strict=True):
            assert_same(*pair)
    elif isinstance(a, np.ndarray):
        np.testing.assert_array_equal(a, b, strict=True)
    else:
        assert repr(a) == repr(b)


@settings(max_examples=60)
@given(TREES)
def test_a_tree_comes_back_as_it_was(path, tree):
    archive.write(path, tree)
    assert_same(archive.read(path), tree)


def test_a_generator_carries_on_from_its_saved_state(path):
    first, second = np.random.default_rng(1), np.random.default_rng(2)
    archive.write(path, first.bit_generator.state)
    second.bit_generator.state = archive.read(path)
    assert first.random() == second.random()


def test_a_shared_array_is_written_once_and_can_be_changed_after_reading(path):
    tensor = np.arange(3.0)
    archive.write(path, [tensor, tensor])
    first, second = archive.read(path)
    assert first is second
    assert first.flags.writeable


def test_a_changed_byte_is_refused_or_harmless(path):
    archive.write(path, TREE)
    whole = path.read_bytes()
    refused = 0
    for position in range(len(whole)):
        path.write_bytes(whole[:position] + bytes([whole[position] ^ 0x11]) + whole[position + 1 :])
        try:
            tree = archive.read(path)
        except ValueError as error:
            assert "damaged" in str(error)
            refused += 1
        else:
            assert_same(tree, TREE)
    assert refused > len(whole) / 2


def test_a_pickled_array_is_refused(path):
    member = io.BytesIO()
    np.save(member, np.array([{}], dtype=object), allow_pickle=True)
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("tree.json", '{"$array": "0.npy"}')
        file.writestr("0.npy", member.getvalue())
    with pytest.raises(ValueError, match="pickle"):
        archive.read(path)


def test_a_compressed_file_is_refused_before_it_is_unpacked(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("tree.json", "[]")
    with pytest.raises(ValueError, match="compressed"):
        archive.read(path)


def test_what_cannot_be_written_leaves_the_old_file(path):
    archive.write(path, TREE)
    with pytest.raises(TypeError, match="function"):
        archive.write(path, {"callback": lambda: None})
    assert_same(archive.read(path), TREE)


def test_the_archive_does_not_import_the_estimator():
    code = "import sys, evoclust._io.archive; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
