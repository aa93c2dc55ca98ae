from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal
from sklearn.metrics import adjusted_rand_score

import evoclust as ec
from estimator.toys import CENTRES, Means, Mixture, Scripted, at, blobs
from evoclust._mixture.imputation import Imputer
from evoclust._mixture.marginals import marginal_cost

MIXING = np.array([[1.0, 0.5, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]])


class Gaussian(ec.NeuronOrder):
    def moments(self, tensor):
        return tensor[0], tensor[1:]

    def cost(self, X, tensor):
        return -np.atleast_1d(multivariate_normal(*self.moments(tensor)).logpdf(X))


class Arcsinh(ec.Normaliser):
    def fit(self, X, weights):
        return {}

    def transform(self, X, state):
        return np.arcsinh(X / 20)

    def inverse(self, Z, state):
        return 20 * np.sinh(Z)

    def log_jacobian(self, X, state):
        return -np.log(np.hypot(20, X)).sum(axis=1)


class Shear(Arcsinh):
    def transform(self, X, state):
        return X @ MIXING

    def inverse(self, Z, state):
        return Z @ np.linalg.inv(MIXING)


@pytest.mark.parametrize("strategy", [Means(), Mixture(), Mixture(0.01), "messy_ga"], ids=str)
def test_rows_are_clustered_on_the_cells_that_they_have(strategy):
    X, truth = blobs(300)
    X[np.arange(100), np.random.default_rng(0).integers(3, size=100)] = np.nan
    X[-1, :2], X[-2] = np.nan, np.nan
    model = ec.EvoClust(3, strategy, random_state=0).fit(X)
    assert adjusted_rand_score(truth[:-2], model.labels_[:-2]) == 1
    assert model.labels_[-2:].tolist() == [-1, -1] and model.n_clusters_ == 3
    assert model.outliers_.sum() <= 3 and not model.outliers_[-2:].any()
    assert model.summary()["size"].sum() == 298
    verdict = model.judge(X)
    assert_array_equal(verdict.labels, model.labels_)
    assert_array_equal(model.transform(X)[:-2].argmin(axis=1), model.labels_[:-2])
    assert_allclose(verdict.probabilities[:-2].sum(axis=1), 1)
    assert np.isnan(verdict.probabilities[-2:]).all() and np.isnan(verdict.log_density[-2:]).all()
    assert model.score(X) == pytest.approx(verdict.log_density[:-2].mean())
    assert_allclose(model.denormalise(model.normalise(X)), X)
    assert model.judge([[np.nan, 1e4, 100]]).outliers.all()


def test_exactly_half_of_the_cells_is_enough():
    X, _ = blobs()
    model = ec.EvoClust(3, Means()).fit(X[:, 1:])
    assert model.predict([[np.nan, X[1, 2]]]) == model.labels_[1]


def test_the_marginal_of_a_gaussian_is_exact():
    rng = np.random.default_rng(0)
    root = rng.normal(size=(6, 6)) * np.logspace(-2, 1, 6)[:, None]
    centre, covariance = rng.normal(size=6), root @ root.T
    Z = rng.multivariate_normal(centre, covariance, 30)
    gaps = rng.permuted(np.arange(6) <= np.arange(30)[:, None] % 3, axis=1)
    neuron = ec.Neuron(Gaussian(), np.vstack([centre, covariance]))
    expected = [
        -multivariate_normal(centre[has], covariance[has][:, has]).logpdf(row[has])
        for row, has in zip(Z, ~gaps, strict=True)
    ]
    assert_allclose(marginal_cost(neuron, np.where(gaps, np.nan, Z), gaps), expected, atol=1e-5)


@pytest.mark.parametrize("normaliser", ["auto", Arcsinh()], ids=str)
@pytest.mark.parametrize("strategy", [Mixture(), Mixture(0.5), Means()], ids=str)
def test_the_score_is_the_density_integrated_over_the_gap(strategy, normaliser):
    X, _ = blobs()
    model = ec.EvoClust(3, strategy, normaliser=normaliser).fit(X)
    grid = np.linspace(-100, 500, 6001)
    for east, north, _ in X[:3]:
        line = np.column_stack([np.full(len(grid), east), np.full(len(grid), north), grid])
        expected = np.log(np.trapezoid(np.exp(model.score_samples(line)), grid))
        assert model.score_samples([[east, north, np.nan]]) == pytest.approx(expected, abs=0.1)


def test_rings_keep_their_shape_when_a_cell_is_missing():
    rng = np.random.default_rng(0)
    truth, angles = np.arange(600) % 2, rng.uniform(0, 2 * np.pi, 600)
    radii = 1 + truth + rng.normal(0, 0.07, 600)
    X = np.column_stack([radii * np.cos(angles), radii * np.sin(angles), rng.normal(size=600)])

    def rings(problem):
        order, prior = ec.Curve(), ec.Prior.plain(problem.X)
        tensors = (order.start(problem.X[truth == k], np.ones(300), prior) for k in (0, 1))
        neurons = tuple(ec.Neuron(order, tensor) for tensor in tensors)
        return ec.Solution(neurons, np.full(2, 0.5), np.arange(2))

    X[:, 2] /= 10
    model = ec.EvoClust(2, Scripted(rings), normaliser="none").fit(X)
    X[:, 2] = np.nan
    assert np.mean(model.predict(X) == model.solution_.clusters[truth]) > 0.99


@pytest.mark.parametrize("rule", ["nearest", "cost"])
def test_prototypes_are_compared_by_the_distance_over_the_cells_present(rule):
    centres = np.array([[3.0, 3.0, 0.0], [0.0, 5.0, 99.0]])
    row = [[0.0, 0.0, np.nan]]
    for distance, expected in (("euclidean", 0), ("manhattan", 1)):
        model = ec.EvoClust(2, at(centres, rule=rule), distance=distance, normaliser="none")
        assert model.fit(centres).predict(row) == expected
        assert model.predict(row, distance="chebyshev") == 0


def test_a_cost_that_is_no_density_still_labels_rows_with_gaps():
    class Bare(ec.Ellipsoid):
        is_density = False

    def answer(problem):
        solution = Mixture().search(problem)
        neurons = tuple(ec.Neuron(Bare(), tensor) for _, tensor in solution.neurons)
        return replace(solution, neurons=neurons, rule="cost")

    X, truth = blobs()
    X[::7, 0] = np.nan
    assert adjusted_rand_score(truth, ec.EvoClust(3, Scripted(answer)).fit(X).labels_) == 1


def test_a_gap_is_filled_from_its_own_cluster():
    X, truth = blobs(3000)
    X[np.arange(2000), np.random.default_rng(0).integers(3, size=2000)] = np.nan
    filled = Imputer.fit(X, np.random.default_rng(0)).fill(X)
    assert_array_equal(filled[~np.isnan(X)], X[~np.isnan(X)])
    assert np.isin(filled, X).all()
    assert np.mean((np.abs(filled - CENTRES[truth]) < [4, 4, 25]).all(axis=1)) > 0.98


def test_what_cannot_be_clustered_is_refused():
    X, _ = blobs()
    model = ec.EvoClust(3, Means())
    with pytest.raises(ValueError, match="column 'blank' is missing"):
        model.fit(pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "blank": None}))
    with pytest.raises(ValueError, match="more than half"):
        model.fit(np.where(np.eye(3), 1.0, np.nan))
    X[0, 0] = np.nan
    with pytest.raises(ValueError, match="Shear mixes columns"):
        model.set_params(normaliser=Shear()).fit(X)


@pytest.mark.parametrize("k", [1, 3])
def test_stand_ins_make_no_clusters_of_their_own(k):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 2)) + np.array([[0, 0], [8, 8], [16, -8]])[np.arange(600) % k]
    X[rng.random(X.shape) < 0.15] = np.nan
    assert ec.EvoClust(random_state=0).fit(X).n_clusters_ == k
