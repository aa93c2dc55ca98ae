"""Texts and cells are grouped by what they are about, and not by how much of them was read."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.preprocessing import OneHotEncoder

import evoclust as ec
from evoclust._estimator.embedding import Terms


def texts(k, n=600, words=30, spread=1.0, vocabulary=2000, own=0.4):
    """Counts by Zipf's law. A share `own` of a text's words follow its topic's order."""
    rng, truth = np.random.default_rng(0), np.arange(n) % k
    zipf = 1 / np.arange(1, vocabulary + 1)
    chances = np.array([(1 - own) * zipf + own * rng.permutation(zipf) for _ in range(k)])
    sizes = 3 + rng.lognormal(np.log(words), spread, (n, 1))
    return sparse.csr_array(rng.poisson(chances[truth] / zipf.sum() * sizes)), truth


def tfidf(counts):
    return TfidfTransformer().fit_transform(counts)


def fit(X, **settings):
    return ec.EvoClust(random_state=0, **settings).fit(X)


COUNTS, TRUTH = texts(4, words=60)


@pytest.fixture(scope="module")
def model():
    return fit(COUNTS)


def test_counts_of_unequal_length_give_their_topics_sparse_or_dense(model):
    assert model.n_clusters_ == 4
    assert ari(TRUTH, model.labels_) > 0.9
    assert ari(model.labels_, fit(COUNTS.toarray()).labels_) > 0.98


def test_a_text_twice_over_is_the_same_text(model):
    np.testing.assert_allclose(model.normalise(2 * COUNTS), model.normalise(COUNTS), atol=1e-8)
    np.testing.assert_allclose(model.score_samples(COUNTS.toarray()), model.score_samples(COUNTS))


def test_centres_are_mean_counts_and_new_rows_may_be_empty_or_have_gaps(model):
    first = COUNTS[model.labels_ == 0].mean(axis=0)
    np.testing.assert_allclose(model.cluster_centers_[0], first, atol=1e-9)
    rows = COUNTS[:100].toarray().astype(float)
    rows[:, ::20] = np.nan
    assert (model.predict(rows) == model.labels_[:100]).mean() > 0.9
    assert np.isfinite(model.score_samples(sparse.csr_array((1, 2000)))).all()


def test_a_model_is_saved_and_is_a_start_for_another(model, tmp_path):
    ec.save(model, path := tmp_path / "model.evoclust")
    assert (ec.load(path).score_samples(COUNTS) == model.score_samples(COUNTS)).all()
    assert ari(model.labels_, fit(COUNTS, strategy=ec.MessyGA(init=model)).labels_) > 0.95


def test_the_tfidf_of_short_texts_is_not_taken_for_one_body():
    counts, truth = texts(12, 900, words=18, spread=0.6)
    assert ari(truth, fit(tfidf(counts)).labels_) > 0.55


def test_a_rare_topic_is_not_taken_for_the_direction_of_the_average():
    counts, truth = texts(2, 1000, words=100, spread=0.1, own=0.9)
    kept = (truth == 0) | (np.arange(1000) < 100)
    assert ari(truth[kept], fit(tfidf(counts[kept])).labels_) > 0.98


@pytest.mark.parametrize("weighted", [tfidf, sparse.csr_array])
@pytest.mark.parametrize("words", [5, 30])
def test_one_topic_is_one_cluster(weighted, words):
    assert fit(weighted(texts(1, words=words)[0])).n_clusters_ == 1


def test_independent_one_hot_columns_are_one_cluster():
    levels = np.random.default_rng(0).integers(12, size=(900, 15))
    assert fit(OneHotEncoder().fit_transform(levels)).n_clusters_ == 1


def test_totals_that_fall_into_groups_are_kept():
    rng, truth = np.random.default_rng(0), np.arange(300) % 2
    counts = rng.poisson(rng.dirichlet(np.ones(200)) * np.where(truth, 80, 8)[:, None])
    assert ari(truth, fit(sparse.csr_array(counts)).labels_) > 0.98


def test_other_tables_and_other_normalisers_keep_the_lengths_of_rows():
    def is_terms(X, **settings):
        model = fit(X, n_clusters=2, strategy="kmeans", **settings)
        return isinstance(model._state.encoding.embedding, Terms)

    rng = np.random.default_rng(0)
    flags = rng.random((300, 100)) < 0.1
    pixels = np.pad(load_digits().data[:300], ((0, 0), (0, 100)))
    ratings = flags * rng.binomial(5, 0.7, flags.shape)
    beside_ages = np.c_[flags, rng.integers(18, 80, 300)]
    assert is_terms(COUNTS)
    assert not is_terms(COUNTS, normaliser="range")
    for X in (flags, pixels, ratings, beside_ages):
        assert not is_terms(sparse.csr_array(X, dtype=float))
