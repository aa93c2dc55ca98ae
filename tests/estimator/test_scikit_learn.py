import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import evoclust as ec
from estimator.toys import Means, blobs


@parametrize_with_checks(
    [ec.EvoClust(), ec.EvoClust(n_clusters=2, strategy="kmeans")],
    expected_failed_checks=lambda model: {
        "check_sample_weight_equivalence_on_dense_data": "the start is drawn from the rows",
        "check_sample_weight_equivalence_on_sparse_data": "the start is drawn from the rows",
        "check_estimator_sparse_array": "it takes whatever has predict_proba for a classifier",
        "check_estimator_sparse_matrix": "it takes whatever has predict_proba for a classifier",
    },
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_last_and_first_in_a_pipeline():
    X, truth = blobs()
    last = make_pipeline(StandardScaler(), ec.EvoClust(random_state=0))
    assert adjusted_rand_score(truth, last.fit_predict(X)) == 1
    first = make_pipeline(ec.EvoClust(3, Means()), LogisticRegression())
    assert first.fit(X, truth).score(X, truth) == 1


def test_grid_search_over_nested_settings():
    X, _ = blobs()
    model = ec.EvoClust(strategy=Means(), distance=ec.Minkowski())
    grid = {"n_clusters": [1, 2, 3], "distance__p": [1, 2]}
    search = GridSearchCV(model, grid, cv=2, error_score="raise").fit(X)
    assert search.best_params_["n_clusters"] == 3
    assert len(np.unique(search.cv_results_["mean_test_score"])) == 6


def test_set_params_leaves_a_fitted_model_as_it_is():
    X, _ = blobs()
    model = ec.EvoClust(3, Means(), distance=ec.Minkowski(1)).fit(X)
    before = model.transform(X)
    assert (model.set_params(distance__p=3).transform(X) == before).all()
