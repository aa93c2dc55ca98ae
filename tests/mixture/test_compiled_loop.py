import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp
from sklearn.datasets import make_blobs, make_moons

import evoclust as ec
from evoclust._mixture.births import Claims, fit_genes
from evoclust._mixture.em import expect, gather, maximise
from evoclust._mixture.learning import learn, price
from evoclust._mixture.ties import as_evidence
from evoclust.evolution import Change, Gene, born
from evoclust.neurons._calls import eigh
from evoclust.neurons._kernels import combine

seeds = st.integers(0, 2**32 - 1)


class InPython(ec.Ellipsoid):
    """A subclass may override anything, so the loop calls it back."""


class BentInPython(ec.Curve):
    pass


def blobs(seed, k, order):
    X, labels = make_blobs(60 * k, centers=k, center_box=(-4 * k, 4 * k), random_state=seed)
    evidence = as_evidence(X, np.ones(len(X)))
    claims = Claims.of_labels(labels[evidence.source], evidence.weights)
    return evidence, fit_genes(evidence, claims, evidence.prior, [order])


@given(seeds, st.integers(1, 30), st.integers(0, 7))
def test_learning_within_reach_gives_the_length_of_the_dense_mixture(seed, k, steps):
    evidence, genes = blobs(seed, k, ec.Ellipsoid())
    mixture = learn(evidence, genes, steps)
    logs = [np.log(share) - order.cost(evidence.X, tensor) for order, tensor, share in mixture]
    logs.append(np.full(len(evidence.X), np.log(mixture.background) - evidence.log_volume))
    length = price(mixture.genes, mixture.prior) + mixture.prior.shape_price
    length -= evidence.weights @ logsumexp(logs, axis=0)
    assert mixture.description_length == pytest.approx(length, abs=1e-3 * len(evidence.X))


@given(seeds, st.integers(1, 6))
def test_a_compiled_step_is_the_step_over_chunks(seed, k):
    evidence, genes = blobs(seed, k, ec.Ellipsoid())
    stepped = learn(evidence, genes, 1, least=k)
    total = sum(gene.share for gene in genes)
    genes = [gene._replace(share=0.99 * gene.share / total) for gene in genes]
    noise = np.full(len(evidence.X), np.log(0.01) - evidence.log_volume)
    held = expect(evidence.X, evidence.weights, genes, noise)
    expected = maximise(genes, held.counts, gather(evidence.X, genes, held), stepped.prior)
    for ours, theirs in zip(stepped, expected, strict=True):
        assert ours.tensor == pytest.approx(theirs.tensor)


def test_orders_in_python_evolve_as_the_compiled_ones_do():
    X = make_moons(300, noise=0.06, random_state=0)[0]
    compiled, called = (
        ec.EvoClust(orders=orders, random_state=0).fit(X)
        for orders in ((ec.Ellipsoid(), ec.Curve()), (InPython(), BentInPython()))
    )
    assert called.labels_.tolist() == compiled.labels_.tolist()
    assert called.fitness_ == pytest.approx(compiled.fitness_)


@pytest.mark.parametrize("method", ["cost", "update"])
@pytest.mark.parametrize("error", [ZeroDivisionError("mine"), KeyboardInterrupt()], ids=repr)
def test_an_orders_exception_passes_through_the_loop(method, error, monkeypatch):
    evidence, genes = blobs(0, 3, InPython())

    def fail(*_):
        raise error

    monkeypatch.setattr(InPython, method, fail)
    with pytest.raises(type(error)) as caught:
        learn(evidence, genes, 2)
    assert caught.value is error


def test_threads_change_nothing_on_a_narrow_table():
    X = make_moons(1200, noise=0.12, random_state=0)[0]
    one, two = (ec.EvoClust(random_state=0, n_jobs=n).fit(X) for n in (1, 2))
    assert (one.fitness_, one.labels_.tolist()) == (two.fitness_, two.labels_.tolist())


def test_evidence_takes_no_address_to_another_process():
    evidence, genes = blobs(0, 2, ec.Ball())
    assert evidence._families
    copy = pickle.loads(pickle.dumps(evidence))
    assert not copy._families
    assert learn(copy, genes, 2).description_length == learn(evidence, genes, 2).description_length


@pytest.mark.parametrize(
    ("mutation", "message"),
    [
        (lambda c, at, h, rng: Change([len(c)], []), "positions must be distinct"),
        (lambda c, at, h, rng: Change([at, at], []), "positions must be distinct"),
        (lambda c, at, h, rng: Change([at], [Gene(ec.Ball(), np.ones(3), 0.1)]), r"shape \(3,\)"),
        (lambda c, at, h, rng: born(h, np.ones(3), c.prior), "a weight for each of 100 rows"),
    ],
)
def test_what_a_kernel_would_read_beyond_is_refused(mutation, message):
    model = ec.EvoClust(strategy=ec.MessyGA(mutations={mutation: 1.0}), random_state=0)
    with pytest.raises(ValueError, match=message):
        model.fit(make_blobs(random_state=0)[0])


_eigh = ec.kernel(eigh.py_func)


@given(seeds, st.integers(1, 40))
def test_lapack_is_called_as_numpy_calls_it(seed, d):
    matrix = np.cov(np.random.default_rng(seed).normal(size=(d, 2 * d + 1))).reshape(d, d)
    axes = np.tril(matrix)
    values = _eigh(axes)
    assert values == pytest.approx(np.linalg.eigvalsh(matrix))
    assert axes.T * values @ axes == pytest.approx(matrix, abs=1e-9)


@pytest.mark.parametrize("subroutine", [eigh, combine])
def test_python_cannot_call_a_subroutine(subroutine):
    with pytest.raises(TypeError, match="only a kernel"):
        subroutine(np.eye(2))


def test_seeds_that_are_drawn_together_have_the_law_of_those_drawn_in_turn():
    x, rng, draws = np.array([0.0, 1.0, 5.0, 6.0, 9.0]), np.random.default_rng(0), 3000
    squares = np.square(x - x[:, None])
    exact = np.zeros(5)
    for first in range(5):
        for second, chance in enumerate(squares[first] / squares[first].sum()):
            left = np.minimum(squares[first], squares[second])
            exact += chance * left / left.sum() / 5
    third = [
        ec.kmeans_plusplus(x[:, None], np.ones(5), 3, ec.Minkowski(), rng)[2] for _ in range(draws)
    ]
    assert np.bincount(third) / draws == pytest.approx(exact, abs=0.025)
