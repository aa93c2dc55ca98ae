"""Every way to score a row follows from one function of cluster costs."""

import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp, softmax
from sklearn.datasets import load_iris, make_blobs
from sklearn.exceptions import ConvergenceWarning

import evoclust as ec
from estimator.toys import at
from evoclust import _registry as registry

QUICK = {
    "messy_ga": ":population=4,generations=2",
    "esom": ":population=4,generations=2",
    "ehon": ":population=4,generations=2",
    "neural_gas": ":steps=300",
    "growing_neural_gas": ":steps=800,max_nodes=8",
    "som": ":steps=300,shape=2,3",
}
DISTANCES = ["euclidean", "manhattan", "chebyshev", "minkowski:p=0.5", "cosine"]
CASES = [
    (name, distance)
    for name, cls in registry.classes("strategies").items()
    for distance in (DISTANCES if "distance" in cls.uses else DISTANCES[:1])
]


def assert_consistent(model, X):
    labels, solution, Z = model.predict(X), model.solution_, model.normalise(X)
    verdict, costs, probabilities = model.judge(X), model.transform(X), model.predict_proba(X)
    known = labels >= 0
    assert_array_equal(known, 2 * np.isnan(X).sum(axis=1) <= X.shape[1])
    for same in (verdict.labels, solution.assign(Z), solution.judge(Z).labels):
        assert_array_equal(same, labels)
    for table in (costs, -probabilities, solution.cluster_costs(Z)):
        assert_array_equal(table[known].argmin(axis=1), labels[known])
        assert np.isnan(table[~known]).all()
    assert_array_equal(verdict.probabilities, probabilities)
    assert_array_equal(verdict.log_density, model.score_samples(X))
    assert_array_equal(verdict.outliers, solution.judge(Z).outliers)
    if solution.rule == "nearest":
        # Measured here over the cells that each row has, against the quick route to the least.
        distances = np.column_stack(
            [
                solution.distance.pairwise(np.where(np.isnan(Z), centre, Z), centre[None])[:, 0]
                for centre in solution.centres
            ]
        )
        least = [distances[:, solution.clusters == c].min(axis=1) for c in range(costs.shape[1])]
        assert_allclose(costs[known], np.transpose(least)[known], atol=1e-9)
        ranked = np.take_along_axis(probabilities, costs.argsort(axis=1), axis=1)[known]
        assert (np.diff(ranked) < 1e-6).all()
    else:
        assert_allclose(probabilities[known], softmax(-costs[known], axis=1), atol=1e-5)
    if solution.rule == "density" and solution.is_density:
        clusters_only = logsumexp(-costs[known], axis=1)
        assert (clusters_only < verdict.log_density[known] + 1e-5).all()


@pytest.mark.parametrize(("strategy", "distance"), CASES)
@settings(max_examples=2)
@given(seed=st.integers(0, 1000), d=st.integers(2, 4), decimals=st.sampled_from([0, 6]))
def test_all_scores_agree(strategy, distance, seed, d, decimals):
    """Rows that are rounded to whole numbers tie between prototypes."""
    whole = make_blobs(70, d, cluster_std=2.0, random_state=seed)[0].round(decimals)
    gappy = np.where(np.random.default_rng(seed).random(whole.shape) < 0.12, np.nan, whole)
    gappy[0] = np.nan
    for X, new in ((whole, gappy), (gappy, whole * 1.5)):
        model = ec.EvoClust(
            3, strategy + QUICK.get(strategy, ""), distance=distance, random_state=0
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            model.fit(X)
        assert_array_equal(model.labels_, model.predict(X))
        assert_array_equal(model.outliers_, model.judge(X).outliers)
        assert_consistent(model, np.vstack([X, new]))


def test_transform_under_the_cosine_is_that_of_the_labels():
    X = load_iris().data
    model = ec.EvoClust(3, distance="cosine", random_state=0).fit(X)
    assert_array_equal(model.transform(X).argmin(axis=1), model.labels_)


@pytest.mark.parametrize("rule", ["nearest", "cost", "density"])
def test_a_tie_is_settled_alike_everywhere_although_clusters_are_renumbered(rule):
    X = np.repeat([[0.0], [1.0], [2.0]], [3, 1, 9], axis=0)
    model = ec.EvoClust(2, at(X[[0, -1]], rule=rule), normaliser="none").fit(X)
    assert model.labels_[[0, -1]].tolist() == [1, 0]
    assert_array_equal(model.labels_, model.predict(X))
    assert_consistent(model, X)


def test_the_background_has_a_missing_column_integrated_out_too():
    ball = ec.Ball()
    neurons = (ec.Neuron(ball, ball.about(np.zeros(2), 1.0)),)
    rows = np.column_stack([np.linspace(0, 9, 200), np.full(200, np.nan)])
    narrow, wide = (
        ec.Solution(neurons, np.array([0.9]), np.array([0]), background=0.1, box=box).judge(rows)
        for box in (np.array([[-10, -side], [10, side]]) for side in (1.0, 1e6))
    )
    assert 0 < narrow.outliers.sum() < 200
    assert_array_equal(narrow.outliers, wide.outliers)
    assert_allclose(narrow.log_density, wide.log_density)


@given(st.integers(0, 99), st.sampled_from([5, 700]), st.sampled_from([3, 300]))
@settings(max_examples=12)
def test_labels_and_outliers_are_those_of_the_summed_densities(seed, n, K):
    rng, ball = np.random.default_rng(seed), ec.Ball()
    centres, X = rng.normal(size=(K, 2)), rng.normal(0, 2, (n, 2))
    neurons = tuple(ec.Neuron(ball, ball.about(centre, 0.4)) for centre in centres)
    weights = 0.9 * rng.dirichlet(np.full(K, 5))
    clusters = np.unique(rng.integers(2 * K, size=K), return_inverse=True)[1]
    box = np.array([[-4.0, -4], [4, 4]])
    solution = ec.Solution(neurons, weights, clusters, background=0.1, box=box)
    densities = weights[:, None] * np.exp(-solution.costs(X))
    summed = np.array([densities[clusters == c].sum(axis=0) for c in range(clusters.max() + 1)])
    verdict = solution.judge(X)
    assert_array_equal(verdict.labels, summed.argmax(axis=0))
    assert_array_equal(verdict.outliers, summed.sum(axis=0) < 0.1 / 64)
    assert_allclose(solution.cluster_costs(X), -np.log(summed.T), atol=1e-9)
