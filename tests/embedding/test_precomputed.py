"""Tables of distances, and neighbour graphs."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsTransformer, kneighbors_graph
from sklearn.pipeline import make_pipeline

import evoclust as ec

X, TRUTH = make_blobs(150, 4, centers=3, random_state=1)
NEW = X + np.random.default_rng(0).normal(0, 0.3, X.shape)
D, GRAPH = cdist(X, X), kneighbors_graph(X, 10, mode="distance")


def estimator(k=None, **settings):
    return ec.EvoClust(k, distance="precomputed", random_state=0, **settings)


@pytest.fixture(scope="module")
def model():
    return estimator().fit(D)


def test_euclidean_distances_are_kept_for_old_rows_and_new(model):
    old, new = model.normalise(D), model.normalise(cdist(NEW, X))
    assert old.shape[1] == 4
    np.testing.assert_allclose(cdist(new, old) * D.max(), cdist(NEW, X), atol=1e-6)
    assert (model.predict(D) == model.labels_).all()
    assert ari(TRUTH, model.predict(cdist(NEW, X))) == 1


@pytest.mark.parametrize("metric", ["cityblock", "cosine", "chebyshev"])
def test_other_distances_in_float32(metric):
    assert ari(TRUTH, estimator(3).fit(cdist(X, X, metric).astype(np.float32)).labels_) == 1


def test_cosine_distances_are_squared_lengths():
    model = estimator(3, strategy="kmeans").fit(cosines := cdist(X, X, "cosine"))
    np.testing.assert_allclose(model.denormalise(model.normalise(cosines)), cosines, atol=1e-8)


def test_centres_are_medoids(model):
    for cluster, medoid in enumerate(model.medoid_indices_):
        own = np.flatnonzero(model.labels_ == cluster)
        assert medoid == own[D[np.ix_(own, own[~model.outliers_[own]])].sum(axis=1).argmin()]
    assert (model.cluster_centers_ == D[model.medoid_indices_]).all()
    with pytest.raises(ValueError, match="sample cannot draw"):
        model.sample()


@pytest.mark.parametrize("as_graph", [False, True])
def test_shapes_are_found(as_graph):
    moons, truth = make_moons(400, noise=0.05, random_state=0)
    table = kneighbors_graph(moons, 15, mode="distance") if as_graph else cdist(moons, moons)
    assert ec.misassigned(truth, estimator().fit(table).labels_) <= as_graph  # a bridge's end


@pytest.mark.parametrize("d", [2, 5, 30])
def test_the_graph_of_one_bell_is_one_cluster(d):
    graph = kneighbors_graph(np.random.default_rng(0).normal(size=(400, d)), 15, mode="distance")
    assert estimator().fit(graph).n_clusters_ == 1


@pytest.mark.parametrize("strategy", ["messy_ga", "kmeans"])
def test_a_graph_follows_a_neighbours_transformer(strategy):
    pipeline = make_pipeline(KNeighborsTransformer(n_neighbors=10), estimator(3, strategy=strategy))
    model = pipeline.fit(X)[-1]
    assert ari(TRUTH, model.labels_) == ari(TRUTH, pipeline.predict(NEW)) == 1
    assert (pipeline.predict(X) == model.labels_).all()
    assert model.labels_[model.medoid_indices_].tolist() == [0, 1, 2]
    assert (model.predict(cdist(NEW, X)) == model.labels_).all()


def test_equal_rows_are_joined_and_a_row_with_no_edge_has_no_cluster():
    graph = kneighbors_graph(X[:9].repeat(4, axis=0), 3, mode="distance")
    assert not graph.data.any()
    graph.resize(37, 37)
    model = estimator(9, strategy="kmeans").fit(graph)
    assert ari(np.arange(36) // 4, model.labels_[:36]) == 1
    assert model.labels_[36] == -1


def test_rows_beyond_the_sample_or_of_no_weight_are_placed_too():
    few = type("Few", (ec.MessyGA,), {"max_rows": 90})()
    model = estimator(strategy=few).fit(D, sample_weight=np.arange(150) % 10 > 0)
    assert ari(TRUTH, model.labels_) == 1
    assert model.labels_[model.medoid_indices_].tolist() == [0, 1, 2]


def test_cross_validation_cuts_the_columns_too():
    scores = cross_val_score(estimator(3, strategy="kmeans"), D, TRUTH, cv=2, scoring="rand_score")
    assert (scores == 1).all()


def spoilt(value):
    matrix = D.copy()
    matrix[3, 5] = value
    return matrix


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (X, r"square matrix.*\(150, 4\)"),
        (pdist(X), "squareform"),
        (np.exp(-D), "row 0 is 1 from itself.*similarities"),
        (spoilt(-1), "negative distance, -1"),
        (spoilt(np.nan), "NaN in row 3, column 5"),
        (spoilt(np.inf), "infinity in row 3, column 5"),
        (spoilt(99), "not symmetric. From row 3 to row 5 is 99"),
        (np.triu(D), "one triangle"),
        (GRAPH.toarray(), "graph that was made dense"),
        (sparse.triu(GRAPH), "one triangle"),
        (-GRAPH, "negative distance"),
        (GRAPH + sparse.eye(150), "from itself"),
        (sparse.csr_array((9, 9)), "no edge between two rows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_matrix_is_refused_with_the_cause(table, message):
    with pytest.raises(ValueError, match=message):
        estimator().fit(table)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (X, "distance to each training row"),
        (GRAPH, "must be dense too"),
        (spoilt(np.nan), "NaN in column 5"),
        (-D, "negative"),
    ],
)
def test_bad_new_rows_are_refused(model, table, message):
    with pytest.raises(ValueError, match=message):
        model.predict(table)


@pytest.mark.parametrize("table", [D, GRAPH], ids=["dense", "graph"])
def test_saved_and_loaded(table, tmp_path):
    ec.save(model := estimator().fit(table), tmp_path / "m")
    loaded = ec.load(tmp_path / "m")
    assert (loaded.transform(table) == model.transform(table)).all()
    assert (loaded.medoid_indices_ == model.medoid_indices_).all()
    for other in loaded.alternatives_:
        assert other.labels_[other.medoid_indices_].tolist() == list(range(other.n_clusters_))
