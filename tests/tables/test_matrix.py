"""NumPy's files, and SciPy's sparse ones."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from evoclust.tables import Labelled, Options, read

X = np.random.default_rng(0).normal(size=(2500, 3)).astype(np.float32)


def test_npy_is_mapped_as_it_is_stored(tmp_path):
    np.save(tmp_path / "a.npy", X)
    table = read(tmp_path / "a.npy")
    assert isinstance(table.matrix, np.memmap) and table.matrix.dtype == np.float32
    assert (table.names, table.n_rows, table.left_out) == (["x0", "x1", "x2"], 2500, {})
    assert_array_equal(np.vstack(list(table.blocks())), X)
    assert_array_equal(read(tmp_path / "a.npy", ignore=["x1"]).frame(), X[:, [0, 2]])


def test_the_other_arrays_of_npz_are_outcomes_classes_and_captions(tmp_path):
    y, texts = np.arange(2500) % 3, np.array([f"text {i}" for i in range(2500)])
    np.savez(tmp_path / "a.npz", X=X, y=y, texts=texts, spent=X[:, 0], code=np.array([{}]))
    table = read(tmp_path / "a.npz", truth="y", outcomes=["spent"])
    assert table.truth == list(map(str, y))
    assert_array_equal(table.outcome_frame()["spent"], X[:, 0])
    assert table.captions([2, 2400]) == {2: "text 2", 2400: "text 2400"}
    Labelled(table, tmp_path / "a.parquet").write(lambda rows: (rows[:, 0] > 0, 1.0, False))
    copy = pd.read_parquet(tmp_path / "a.parquet")
    assert_array_equal(copy[["row", "y", "cluster"]].T, [range(2500), y, X[:, 0] > 0])


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
def test_a_sparse_matrix_stays_sparse(tmp_path, form):
    sparse.save_npz(tmp_path / "a.npz", sparse.coo_array(X * (X > 1)).asformat(form))
    table = read(tmp_path / "a.npz")
    assert_array_equal(sparse.vstack(list(table.blocks())).toarray(), X * (X > 1))


def test_one_of_several_matrices_must_be_chosen(tmp_path):
    np.savez(tmp_path / "a.npz", train=X, test=X[:9])
    with pytest.raises(ValueError, match=r"\(train, test\): choose with Options\(array="):
        read(tmp_path / "a.npz")
    assert read(tmp_path / "a.npz", Options(array="test")).n_rows == 9


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.zeros((4, 2, 2)), "a row for each item"),
        (np.zeros((0, 2)), "is empty"),
        (np.array([["a"]]), "not real numbers"),
        (np.array([[{}]]), "not a readable NumPy file of numbers"),
    ],
)
def test_what_is_no_table_of_numbers(tmp_path, array, message):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(ValueError, match=message):
        read(tmp_path / "a.npy")


def test_damaged_files_are_refused(tmp_path):
    parts = {"data": [1.0], "indices": [9], "indptr": [0, 1], "shape": [1, 2]}
    np.savez(tmp_path / "a.npz", format=b"csr", **parts)
    (tmp_path / "b.npz").write_bytes((tmp_path / "a.npz").read_bytes()[:200])
    (tmp_path / "c.npy").write_text("1,2\n")
    for name in ("a.npz", "b.npz", "c.npy"):
        with pytest.raises(ValueError, match=f"{name}: this is not a readable NumPy file"):
            read(tmp_path / name)
