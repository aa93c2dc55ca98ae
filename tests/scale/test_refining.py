"""A pass over all rows corrects what a sample got wrong."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

import evoclust as ec
from evoclust._mixture.refining import refine
from evoclust.scale import as_source

CENTRES = np.array([[0.0, 0.0], [20.0, 0.0]])


def as_it_is(chunk):
    usable = chunk.weights > 0
    return chunk.X[usable], chunk.weights[usable]


@pytest.fixture
def X():
    return np.repeat(CENTRES, [29_700, 300], axis=0) + np.random.default_rng(0).normal(
        size=(30_000, 2)
    )


def rough(centres=CENTRES + 0.3, **fields):
    ball = ec.Ball()
    neurons = tuple(ec.Neuron(ball, ball.about(centre, 1.5)) for centre in centres)
    k = len(centres)
    return ec.Solution(neurons, np.full(k, 1 / k), np.arange(k), **fields)


def test_chunks_give_the_step_that_all_rows_at_once_would(X):
    weights = np.random.default_rng(1).integers(3, size=len(X)).astype(float)
    prior = ec.Prior(np.full(2, 0.1), np.eye(2), np.ones(2), weights.sum())
    before = rough([[0.0, -1.0], [0.0, 1.0], [20.0, 0.0]], prior=prior, history=({"step": 0},))
    after = refine(before, as_source(X, weights), as_it_is, X[:100], 2)
    shares = softmax(-before.costs(X), axis=0) * weights
    np.testing.assert_allclose(after.weights, shares.sum(axis=1) / weights.sum(), rtol=1e-3)
    for (order, tensor), share, found in zip(before.neurons, shares, after.neurons, strict=True):
        expected = order.update(order.gather(X, share, tensor), tensor, prior)
        np.testing.assert_allclose(found.tensor, expected, atol=1e-3)
    assert after.history == before.history
    assert after.prior is prior


def test_true_shares_return_and_the_likelihood_rises(X):
    after = refine(rough(), as_source(X), as_it_is, X[:100])
    np.testing.assert_allclose(after.weights, [0.99, 0.01], rtol=1e-3)
    assert after.judge(X).log_density.mean() > rough().judge(X).log_density.mean() + 0.5


def test_the_background_takes_the_noise_and_wild_rows(X):
    X[:3000] = np.random.default_rng(1).uniform(-100, 100, (3000, 2))
    X[0] = 1e12
    box = np.array([[-100.0, -100.0], [100.0, 100.0]])
    before = replace(rough(CENTRES), weights=np.array([0.9, 0.05]), background=0.05, box=box)
    after = refine(before, as_source(X), as_it_is, X[1:100])
    assert after.background == pytest.approx(0.1, rel=0.03)
    assert after.background + after.weights.sum() == pytest.approx(1)
    np.testing.assert_allclose(after.centres, CENTRES, atol=0.2)


def test_a_neuron_that_wins_nothing_and_a_chunk_of_no_weight_do_no_harm(X):
    before = rough([*CENTRES, [1e6, 1e6]])
    after = refine(before, as_source(X, np.arange(len(X)) > 10_000), as_it_is, X[:100])
    assert after.neurons[2].tensor is before.neurons[2].tensor
    assert 0 < after.weights[2] < 1e-9


@pytest.mark.parametrize("rule", ["nearest", "cost"])
def test_prototypes_stay_and_their_shares_are_counted(X, rule):
    before = rough(rule=rule, distance=ec.Minkowski())
    after = refine(before, as_source(X), as_it_is, X[:100])
    assert after.neurons is before.neurons
    np.testing.assert_allclose(after.weights, [0.99, 0.01])
