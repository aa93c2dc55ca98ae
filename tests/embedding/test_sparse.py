"""Sparse matrices, small types, and the containers that other libraries hand over."""

import math
import tracemalloc

import dask.array
import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score as ari

import evoclust as ec
from evoclust._registry import classes
from evoclust.scale import Stream


def word_counts(n=240, d=200, words=25):
    rng, truth = np.random.default_rng(0), np.arange(n) % 4
    chances = 1 + 14 * np.repeat(np.eye(4), d // 4, axis=1)
    return rng.multinomial(words, (chances / chances.sum(axis=1)[:, None])[truth]), truth


COUNTS, TRUTH = word_counts()
DENSE = COUNTS / np.linalg.norm(COUNTS, axis=1, keepdims=True)
X = sparse.csr_array(DENSE)


def fit(table, k=None, strategy="messy_ga", **settings):
    return ec.EvoClust(k, strategy, random_state=0, **settings).fit(table)


def quick(table, **settings):
    return fit(table, 4, "kmeans", **settings)


def peak(function):
    tracemalloc.start()
    try:
        return function(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.fixture(scope="module")
def model():
    return fit(X)


def test_four_topics_as_word_counts_dense_or_sparse(model):
    dense = fit(DENSE)
    assert ari(TRUTH, dense.labels_) == ari(TRUTH, fit(COUNTS).labels_) == 1
    assert (model.labels_ == dense.labels_).all()
    np.testing.assert_allclose(model.normalise(X), dense.normalise(X), atol=1e-8)
    np.testing.assert_allclose(model.score_samples(X), dense.score_samples(DENSE), rtol=1e-5)
    np.testing.assert_allclose(model.score_samples(X), model.score_samples(DENSE))
    np.testing.assert_allclose(model.cluster_centers_, dense.cluster_centers_, atol=1e-12)
    np.testing.assert_allclose(model.feature_importances_, dense.feature_importances_, atol=1e-9)


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
def test_every_format(layout, kind):
    table = getattr(sparse, f"{layout}_{kind}")(COUNTS.astype(np.int8))
    model = quick(table)
    assert ari(TRUTH, model.labels_) == 1
    assert (model.predict(table) == model.labels_).all()


def test_repeated_entries_add_up_and_the_users_matrix_is_left_alone(model):
    twice = sparse.csr_array(((X.data / 2).repeat(2), X.indices.repeat(2), X.indptr * 2), X.shape)
    np.testing.assert_allclose(model.score_samples(twice), model.score_samples(X))
    assert twice.nnz == 2 * X.nnz


@pytest.mark.parametrize("name", sorted(set(classes("strategies")) - {"messy_ga"}))
def test_every_strategy(name):
    brief = {"esom": ":generations=2", "ehon": ":generations=2", "neural_gas": ":steps=3000"}
    assert ari(TRUTH, fit(X, 4, name + brief.get(name, "")).labels_) > 0.95


@pytest.mark.parametrize("normaliser", ["none", "minmax", "range", "zscore"])
def test_a_normaliser_scales_as_on_dense_rows(normaliser):
    ours, theirs = (quick(rows, normaliser=normaliser).normaliser_state_ for rows in (X, DENSE))
    np.testing.assert_allclose(ours["scale"], theirs["scale"])


def test_cosine_ignores_the_length_of_a_text():
    lengths = 10.0 ** (np.arange(240) // 4 % 2)[:, None]
    assert ari(TRUTH, quick(sparse.csr_array(DENSE * lengths), distance="cosine").labels_) == 1


def test_centres_to_start_from_are_in_the_users_columns():
    centres = np.array([DENSE[topic == TRUTH].mean(axis=0) for topic in range(4)])
    assert (fit(X, 4, classes("strategies")["kmeans"](init=centres)).labels_ == TRUTH).all()


def test_a_narrow_matrix_is_as_its_dense_form():
    narrow = COUNTS[:, ::5]
    assert (
        quick(sparse.coo_array(narrow)).transform(narrow) == quick(narrow).transform(narrow)
    ).all()


def test_sparse_blocks_of_a_stream_or_of_dask(model):
    chunked = dask.array.from_array(DENSE, (100, -1)).map_blocks(sparse.csr_matrix)
    for table in (Stream(lambda: [X[:100], X[100:]]), chunked):
        ours = fit(table)
        assert (np.asarray(ours.labels_) == model.labels_).all()
        np.testing.assert_allclose(ours.cluster_centers_, model.cluster_centers_)


def test_constraints_and_an_objective_see_the_projected_rows():
    def spread(Z, labels):
        return math.fsum(Z[labels == c].var(axis=0).sum() for c in set(labels))

    model = fit(X, 4, ec.MessyGA(objective=spread, generations=1))
    assert model.fitness_ == spread(model.normalise(X), model.labels_)
    labels = ec.EvoClust(4, random_state=0).fit(X, must_link=[(0, 1)]).labels_
    assert labels[0] == labels[1]


def test_batches_keep_the_first_projection():
    model = ec.EvoClust(4, "neural_gas:steps=2000", random_state=0).partial_fit(X[:120])
    before = model.normalise(X)
    assert ari(TRUTH, model.partial_fit(X[120:]).predict(X)) > 0.95
    assert (model.normalise(X) == before).all()


def test_a_long_matrix_is_sampled_and_never_made_dense():
    counts, truth = word_counts(4000)
    cells = sparse.coo_array(counts)
    table = sparse.csr_array((cells.data, (cells.row, cells.col * 500)), (4000, 100_000))
    few = type("Few", (ec.MessyGA,), {"max_rows": 300})()
    model, used = peak(lambda: fit(table, strategy=few))
    assert used < 4000 * 100_000 / 4
    assert ari(truth, model.labels_) > 0.99
    assert (model.predict(table) == model.labels_).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int8])
def test_small_types_are_not_widened_as_a_whole(dtype, tmp_path, monkeypatch):
    counts, truth = word_counts(2000, 400, 200)
    table = np.tile(counts.astype(dtype), (20, 1))
    few = type("Few", (ec.MessyGA,), {"max_rows": 300})()
    given = table
    if dtype is np.float16:  # and from a file that is too large to count as in memory
        monkeypatch.setattr("evoclust.scale._local.LARGEST_MAP_IN_MEMORY", 0)
        np.save(given := tmp_path / "table.npy", table)
    model, used = peak(lambda: fit(given, strategy=few, n_jobs=1))
    assert used < table.size * 8 / 4
    assert ari(np.tile(truth, 20), model.labels_) == 1


@pytest.mark.parametrize(
    ("table", "settings", "message"),
    [
        (X, {"distance": "manhattan"}, "Manhattan needs every column"),
        (X, {"normaliser": "quantile"}, "Quantile cannot normalise a sparse"),
        (X, {"kinds": "count"}, "kinds must be 'real'"),
        (X * 1j, {}, "real numbers"),
        (sparse.csr_array(([np.nan], ([7], [90])), (9, 99)), {}, "NaN in row 7, column 90"),
        (sparse.csr_array(([np.inf], ([7], [90])), (9, 99)), {}, "infinity in row 7, column 90"),
    ],
)
def test_refusals(table, settings, message):
    with pytest.raises(ValueError, match=message):
        quick(table, **settings)


@pytest.mark.filterwarnings("ignore:dense.npz. columns left out")
def test_files_and_saved_models(model, tmp_path):
    sparse.save_npz(tmp_path / "sparse.npz", X)
    np.savez(tmp_path / "dense.npz", X=DENSE, y=TRUTH)
    np.save(tmp_path / "dense.npy", DENSE.astype(np.float16))
    ec.save(model, tmp_path / "m")
    for name in ("sparse.npz", "dense.npz", "dense.npy"):
        assert ari(TRUTH, fit(tmp_path / name).labels_) == 1
        assert (ec.load(tmp_path / "m").predict(tmp_path / name) == model.labels_).all()


@pytest.mark.parametrize("table", [DENSE, sparse.csr_matrix(X)], ids=["dense", "sparse"])
def test_anndata_its_matrix_and_its_views(table, tmp_path):
    anndata = pytest.importorskip("anndata")
    cells = anndata.AnnData(table.astype(np.float32))
    cells.var_names = [f"gene{j}" for j in range(200)]
    cells.write_h5ad(tmp_path / "cells.h5ad")
    for given in (
        cells.X,
        cells[:200].X,
        cells[:200],
        anndata.read_h5ad(tmp_path / "cells.h5ad", "r"),
    ):
        model = quick(given)
        assert ari(TRUTH[: len(model.labels_)], model.labels_) == 1
    assert model.feature_names_in_[3] == "gene3"
    assert (model.predict(cells[:, ::-1]) == model.labels_).all()


def test_the_calls_that_bertopic_makes_of_a_cluster_model():
    model, reduced = ec.EvoClust(random_state=0), DENSE.astype(np.float32)
    model.fit(reduced, y=None)
    assert ari(TRUTH, model.labels_) == 1
    assert not hasattr(model, "probabilities_")  # which it would take for HDBSCAN's
    assert model.predict(reduced[:1]) == model.labels_[0]
