"""Tables of more columns than are searched."""

import numpy as np
import pandas as pd
import pytest
from scipy import linalg, stats
from sklearn.datasets import make_moons
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score as ari

import evoclust as ec
from evoclust._estimator.embedding import Components, spectrum


def topics(n, d, k=3, seed=0):
    rng = np.random.default_rng(seed)
    truth = np.arange(n) % k
    return rng.normal(size=(k, d))[truth] + rng.normal(size=(n, d)), truth


def decaying(n, d, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, d)) * 0.9 ** np.arange(d).clip(max=40) + rng.normal(size=d)


def components(X, most=8, weights=None):
    return Components.fit(X, np.ones(len(X)) if weights is None else weights, np.asarray, most)


def fit(X, **settings):
    return ec.EvoClust(random_state=0, **settings).fit(X)


X, TRUTH = topics(240, 200)


@pytest.fixture(scope="module")
def model():
    return fit(X)


@pytest.mark.parametrize("exact", [1024, 0])
def test_components_are_scikit_learns(exact, monkeypatch):
    monkeypatch.setattr(spectrum, "EXACT", exact)
    rows = decaying(300, 90)
    ours, theirs = components(rows), PCA(8).fit(rows)
    np.testing.assert_allclose(
        np.abs(ours.place(rows).Z), np.abs(theirs.transform(rows)), atol=1e-6
    )
    assert ours.noise == pytest.approx(theirs.noise_variance_ * 299 / 300)


@pytest.mark.parametrize("exact", [1024, 0])
def test_coordinates_do_not_depend_on_the_order_of_rows_or_columns(exact, monkeypatch):
    monkeypatch.setattr(spectrum, "EXACT", exact)
    rng = np.random.default_rng(0)
    noise, rows, columns = rng.normal(size=(150, 90)), rng.permutation(150), rng.permutation(90)
    shuffled = noise[rows][:, columns]
    one, other = components(noise).place(noise).Z, components(shuffled).place(shuffled).Z
    np.testing.assert_allclose(one[rows], other, atol=1e-8)


def test_a_weight_of_two_is_a_row_written_twice():
    rows, weights = decaying(100, 30), np.arange(100) % 3 + 1
    one, other = components(rows, 8, 1.0 * weights), components(rows.repeat(weights, axis=0))
    np.testing.assert_allclose(one.axes, other.axes, atol=1e-9)
    assert one.noise == pytest.approx(other.noise)


def test_the_density_is_that_of_the_gaussian_over_the_cells_that_a_row_has():
    rows = decaying(300, 30)
    rows[:, 4] = 7.0
    fitted = components(rows)
    covariance = (fitted.axes * (fitted.variances - fitted.noise)) @ fitted.axes.T
    covariance = np.insert(np.insert(covariance, 4, 0, 0), 4, 0, 1) + fitted.noise * np.eye(30)
    new = rows[:6] + 0.01
    new[1:, 4] = new[2:, 0] = new[4, 10:20] = np.nan
    Z, gains, _ = fitted.place(new)
    found = stats.norm.logpdf(Z, scale=fitted.variances**0.5).sum(axis=1) + gains
    for row, has, ours in zip(new, ~np.isnan(new), found, strict=True):
        marginal = stats.multivariate_normal(fitted.mean[has], covariance[np.ix_(has, has)])
        assert ours == pytest.approx(marginal.logpdf(row[has]))


def test_only_a_spectrum_with_a_cliff_is_cut_short():
    noise = np.random.default_rng(0).normal(size=(400, 100))
    assert components(topics(400, 100, k=4)[0], 64).shape[1] == 5
    assert components(noise, 64).shape[1] == 64
    assert components(noise / np.arange(1, 101) ** 0.5, 64).shape[1] == 64
    assert components(noise[:, :2] @ noise[:2], 64).shape[1] == 2


def test_a_wild_row_takes_no_component():
    rows = decaying(300, 90)
    spoilt = np.vstack([rows, np.full(90, 1e15)])
    angles = linalg.subspace_angles(components(rows, 3).axes, components(spoilt, 20).axes)
    assert angles.max() < 0.05


@pytest.mark.parametrize(
    ("n", "d", "settings"), [(120, 1536, {}), (100, 5000, {}), (100, 5000, {"orders": (1,)})]
)
def test_far_more_columns_than_rows(n, d, settings):
    rows, truth = topics(2 * n, d, k=4)
    model = fit(rows[:n], **settings)
    assert ari(truth[:n], model.labels_) == 1
    verdict = model.judge(rows[n:])
    assert ari(truth[n:], verdict.labels) == 1
    assert verdict.outliers.mean() < 0.05


@pytest.mark.parametrize("d", [20, 30, 64, 65, 300])
def test_moons_amid_noise_are_found_at_any_width(d):
    moons, truth = make_moons(500, noise=0.05, random_state=0)
    rng = np.random.default_rng(0)
    rows = moons @ linalg.orth(rng.normal(size=(d, 2))).T + rng.normal(0, 0.01, (500, d))
    assert ari(truth, fit(rows, normaliser="none").labels_) > 0.99  # a row at most


def test_up_to_64_columns_with_no_floor_of_noise_are_left_alone():
    model = fit(decaying(100, 40), strategy=ec.MessyGA(generations=0))
    assert model.solution_.centres.shape[1] == 40


def test_results_are_in_the_users_columns(model):
    assert ari(TRUTH, model.labels_) == 1
    assert model.normalise(X).shape[1] <= 64
    groups = pd.DataFrame(X[~model.outliers_]).groupby(model.labels_[~model.outliers_])
    np.testing.assert_allclose(model.cluster_centers_, groups.mean())
    between = groups.mean().var().to_numpy()
    assert stats.spearmanr(between, model.feature_importances_).statistic > 0.9


def test_scores_and_samples_are_those_of_the_true_mixture(model):
    centres = np.random.default_rng(0).normal(size=(3, 200))
    true = stats.norm.logpdf(X - centres[TRUTH]).sum(axis=1) - np.log(3)
    assert model.score(X) == pytest.approx(true.mean(), rel=0.02)
    assert np.corrcoef(true, model.score_samples(X))[0, 1] > 0.9
    drawn, labels = model.sample(600)
    assert (model.predict(drawn) == labels).all()
    assert (drawn - model.cluster_centers_[labels]).std() == pytest.approx(1, abs=0.05)


def test_a_row_far_from_the_components_is_an_outlier(model):
    axes = model.denormalise(np.eye(model.normalise(X).shape[1])) - X.mean(axis=0)
    aside = 40 * linalg.null_space(axes)[:, 0]
    assert model.judge([X[0], X[0] + aside]).outliers.tolist() == [False, True]
    assert fit(np.vstack([X, X[0] + 3 * aside])).outliers_[-1]


def test_missing_cells():
    rows = np.where(np.random.default_rng(0).random(X.shape) < 0.25, np.nan, X)
    rows[0, :150] = np.nan
    model = fit(rows)
    assert model.labels_[0] == -1
    assert ari(TRUTH[1:], model.labels_[1:]) == 1
    assert (model.predict(rows) == model.labels_).all()
    assert np.isfinite(model.score_samples(rows)[1:]).all()


def test_categories_stay_one_hot_beside_the_components():
    frame = pd.DataFrame(X).add_prefix("e").assign(desk=np.array(["a", "b", "c"])[TRUTH])
    model = fit(frame)
    assert ari(TRUTH, model.labels_) == 1
    assert (model.normalise(frame)[:, -3:] == np.eye(3)[TRUTH]).all()
    assert model.denormalise(model.normalise(frame))["desk"].tolist() == frame["desk"].tolist()
    assert set(model.sample(50)[0]["desk"]) == {"a", "b", "c"}


@pytest.mark.parametrize(
    "settings",
    [{"strategy": "kmeans"}, {"orders": (1,)}, {"orders": (1,), "distance": "manhattan"}],
)
def test_other_strategies_orders_and_distances_get_every_column(settings):
    assert fit(X[:60, :80], n_clusters=3, **settings).solution_.centres.shape[1] == 80


def test_a_model_can_start_a_search(model):
    for start in (model, fit(X, n_clusters=3, strategy="kmeans")):
        assert ari(TRUTH, fit(X, strategy=ec.MessyGA(init=start, generations=0)).labels_) == 1


def test_saved_and_loaded(model, tmp_path):
    ec.save(model, tmp_path / "m")
    loaded = ec.load(tmp_path / "m")
    for ours, theirs in zip(loaded.judge(X), model.judge(X), strict=True):
        assert (ours == theirs).all()
    assert (loaded.sample(3)[0] == model.sample(3)[0]).all()


def test_reordering_changes_not_even_an_arbitrary_cut():
    rng = np.random.default_rng(0)
    noise, rows, columns = rng.normal(size=(120, 70)), rng.permutation(120), rng.permutation(70)
    one, other = (
        fit(each, n_clusters=4, strategy=ec.MessyGA(generations=0))
        for each in (noise, noise[rows][:, columns])
    )
    assert ari(one.labels_[rows], other.labels_) == 1


def test_threads_change_nothing(model):
    assert (fit(X, n_jobs=3).score_samples(X) == model.score_samples(X)).all()


def test_too_many_columns_are_refused():
    with pytest.raises(ValueError, match="1,048,577 columns, and the limit is 1,048,576"):
        fit(np.broadcast_to(np.nan, (10**6, 2**20 + 1)))
