import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from scipy.stats import multivariate_t

import evoclust as ec
from evoclust._mixture.births import fit_gene
from evoclust._mixture.em import expect
from evoclust._mixture.genes import Gene
from evoclust._mixture.learning import learn
from evoclust._mixture.ties import as_evidence


@given(st.integers(0, 2**32 - 1), st.integers(1, 8))
def test_sparse_responsibilities_are_the_softmax_without_its_dust(seed, k):
    rng = np.random.default_rng(seed)
    X, weights, rest = rng.normal(0, 6, (90, 2)), rng.uniform(0.1, 3, 90), rng.normal(-12, 3, 90)
    genes = [Gene(ec.Ball(), ec.Ball().about(c, 1.0), rng.random()) for c in X[:k]]
    held = expect(X, weights, genes, rest)
    logs = np.array([np.log(share) - order.cost(X, tensor) for order, tensor, share in genes])
    shares = softmax(np.vstack([logs, rest]), axis=0)[:-1]
    dense = np.where(shares > 1e-4, shares * weights, 0)
    assert held.matrix.toarray() == pytest.approx(dense, rel=1e-4)
    assert held.counts == pytest.approx(dense.sum(axis=1), rel=1e-4)
    assert held.totals(rest) == pytest.approx(dense @ rest, rel=1e-4)
    assert held.summed(range(0, k, 2)) == pytest.approx(dense[::2].sum(axis=0), rel=1e-4)
    assert held.overlap() == pytest.approx(dense @ dense.T * (1 - np.eye(k)), rel=1e-4)
    winners = np.where(dense.sum(axis=0) > weights / 2, dense.argmax(axis=0), -1)
    assert held.winners(weights).tolist() == winners.tolist()


@pytest.mark.parametrize("order", [ec.Ball(), ec.Ellipsoid()], ids=str)
@pytest.mark.parametrize("tail", [4, 10, 200])
def test_a_neuron_learns_its_tails(order, tail):
    law = multivariate_t(np.zeros(4), np.eye(4), tail, seed=0)
    evidence = as_evidence(law.rvs(3000), np.ones(3000))
    gene = fit_gene(evidence, evidence.weights, evidence.prior, [order])
    (gene,) = learn(evidence, [gene], 20).genes
    assert order.degrees_of_freedom(gene.tensor) == tail
    costs = order.cost(evidence.X, gene.tensor)
    assert costs.mean() == pytest.approx(-law.logpdf(evidence.X).mean(), abs=0.01)
    centre, covariance = order.moments(gene.tensor)
    own = multivariate_t(centre, covariance * (1 - 2 / tail), tail)
    assert costs == pytest.approx(-own.logpdf(evidence.X))
