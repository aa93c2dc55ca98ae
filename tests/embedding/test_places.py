"""Latitude and longitude."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.metrics.pairwise import haversine_distances

import evoclust as ec
from evoclust.distances import Haversine
from evoclust.distances._embedded import from_degrees, to_degrees


def towns(centres, degrees, n=60, seed=0):
    truth = np.arange(n * len(centres)) % len(centres)
    noise = np.random.default_rng(seed).normal(0, np.radians(degrees), (len(truth), 3))
    return to_degrees(from_degrees(np.array(centres, float))[truth] + noise), truth


def apart(X, Y):
    return np.degrees(haversine_distances(np.radians(X), np.radians(Y)))


def fit(X, k=None, **settings):
    return ec.EvoClust(k, distance="haversine", random_state=0, **settings).fit(X)


CENTRES = [(-17, 180), (90, 0), (-90, 0), (51, 0), (35, 139)]
X, TRUTH = towns(CENTRES, 2)


@pytest.fixture(scope="module")
def model():
    return fit(X)


def test_the_distance_is_scikit_learns():
    np.testing.assert_allclose(
        np.degrees(Haversine().pairwise(X, X[:9])), apart(X, X[:9]), atol=1e-6
    )
    for distance in (Haversine(), Haversine(on_map=True)):
        ec.testing.check_distance(distance, n_columns=2)


def test_places_across_the_date_line_and_at_the_poles_are_whole(model):
    assert ari(TRUTH, model.labels_) == 1
    assert (model.predict(X) == model.labels_).all()
    own = model.predict(CENTRES)
    means = pd.DataFrame(from_degrees(X)).groupby(TRUTH).mean().to_numpy()
    np.testing.assert_allclose(model.cluster_centers_[own], to_degrees(means))
    assert model.summary()["spread_x1"][own[0]] == pytest.approx(2, abs=0.5)


@pytest.mark.parametrize("strategy", ["kmeans", "neural_gas", "hon"])
def test_other_strategies(strategy):
    model = fit(X, 5, strategy=strategy)
    assert ari(TRUTH, model.labels_) == 1


def test_prototypes_win_by_the_great_circle():
    anywhere = to_degrees(np.random.default_rng(0).normal(size=(300, 3)))
    model = fit(anywhere, 4, strategy="kmeans:tol=0")
    assert (model.labels_ == apart(anywhere, model.cluster_centers_).argmin(axis=1)).all()
    assert (model.predict(anywhere, distance="haversine") == model.labels_).all()


def test_towns_far_apart_and_near_are_found():
    places, truth = towns(
        [(52, 0), (52.2, 0), (-33, 151), (-33, 151.3), (40, -74), (-40, 106)], 0.01
    )
    assert ari(truth, fit(places).labels_) == 1


def test_the_density_is_per_square_degree_and_samples_follow_it(model):
    grid = np.mgrid[-89.75:90:0.5, -179.75:180:0.5].reshape(2, -1).T
    assert np.exp(model.score_samples(grid)).sum() / 4 == pytest.approx(1, abs=0.03)
    drawn, labels = model.sample(500)
    assert np.median(apart(drawn, model.cluster_centers_)[np.arange(500), labels]) < 3.5


def test_longitudes_to_360_and_in_the_first_column():
    places, truth = towns([(10, -100), (50, 0)], 1)
    model = fit(pd.DataFrame({"Longitude": places[:, 1] % 360, "Latitude": places[:, 0]}))
    assert ari(truth, model.labels_) == 1
    assert model.cluster_centers_[model.labels_[0]] == pytest.approx([260, 10], abs=0.5)


def test_half_a_place_has_no_cluster():
    model = fit(np.vstack([X, [np.nan, 20]]))
    assert model.labels_[-1] == -1
    assert ari(TRUTH, model.labels_[:-1]) == 1


@pytest.mark.parametrize(
    ("rows", "settings", "message"),
    [
        (X[:, ::-1], {}, "latitude and then longitude.*not from -90 to 90"),
        (X[:, [0, 1, 1]], {}, "takes 2 columns"),
        (X, {"normaliser": "zscore"}, "ZScore would be ignored"),
        (X, {"kinds": "count"}, "kinds would be ignored"),
    ],
)
def test_refusals(rows, settings, message):
    with pytest.raises(ValueError, match=message):
        fit(rows, **settings)


def test_radians_are_noticed():
    with pytest.warns(UserWarning, match="radians"):
        fit(np.radians(X), 2, strategy="kmeans")


@pytest.mark.parametrize("strategy", ["messy_ga", "kmeans"])
def test_saved_and_loaded(strategy, tmp_path):
    ec.save(model := fit(X, 5, strategy=strategy), tmp_path / "m")
    loaded = ec.load(tmp_path / "m")
    assert (loaded.transform(X) == model.transform(X)).all()
    assert (loaded.cluster_centers_ == model.cluster_centers_).all()
