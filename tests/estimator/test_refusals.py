"""Settings that cannot be honoured, and plugins that misbehave."""

from dataclasses import replace

import numpy as np
import pytest

import evoclust as ec
from estimator.toys import CENTRES, Means, Scripted, at, blobs
from evoclust.normalisers import MinMax

X, _ = blobs()


class Deaf(Means):
    uses = frozenset()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_clusters": 0}, "n_clusters must be"),
        ({"n_clusters": 2.5}, "n_clusters must be"),
        ({"n_clusters": True}, "n_clusters must be"),
        ({"min_clusters": None}, "min_clusters must be"),
        ({"min_clusters": 3, "max_clusters": 2}, "min_clusters=3 is more than max_clusters=2"),
        ({"n_clusters": 3, "max_clusters": 2}, "n_clusters=3 is more than max_clusters=2"),
        ({"n_clusters": 1, "min_clusters": 2}, "n_clusters=1 is less than min_clusters=2"),
        ({"orders": ()}, "orders is empty"),
        ({"orders": (1, "cube")}, "unknown neuron order 'cube'.*ellipsoid"),
        ({"strategy": "genetic"}, "unknown strategy 'genetic'.*messy_ga"),
        ({"distance": "minkowski:p=nan"}, "Minkowski.*p "),
        ({"random_state": -1}, "random_state"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"verbose": "yes"}, "verbose"),
        ({"strategy": Means(), "orders": (2,)}, "'Means' does not use orders"),
        ({"strategy": Deaf(), "distance": "cosine"}, "'Deaf' does not use distance"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(ValueError, match=message):
        ec.EvoClust(**settings).fit(X)


@pytest.mark.parametrize("orders", [[3, 2, 1], "1,2,3", ("ball", ec.Ellipsoid(), 3)])
def test_defaults_in_another_spelling_are_not_refused(orders):
    assert ec.EvoClust(3, Deaf(), orders, ec.Minkowski(2)).fit(X).n_clusters_ == 3


@pytest.mark.parametrize(
    ("orders", "d", "message"),
    [
        ((1, 2), 50_000, "order 2 on 50,000 columns.*limit is 2,097,152"),
        ((10**9,), 3, r"order must be .* to \d+"),
    ],
)
def test_tensors_that_cannot_fit(orders, d, message):
    with pytest.raises(ValueError, match=message):
        ec.EvoClust(strategy=Scripted(pytest.fail), orders=orders).fit(np.eye(4, d))


def test_prototypes_have_no_limit_on_width():
    wide = np.random.default_rng(0).normal(size=(20, 50_000)) + np.arange(20)[:, None] % 2
    wide[0, :5] = np.nan
    model = ec.EvoClust(2, Means()).fit(wide)
    assert model.summary()["size"].tolist() == [10, 10]


@pytest.mark.parametrize(
    ("weights", "message"),
    [(np.ones(3), "shape"), (-np.ones(150), "negative"), (np.zeros(150), "zero")],
)
def test_bad_weights(weights, message):
    with pytest.raises(ValueError, match=f"sample_weight.*{message}"):
        ec.EvoClust(3, Means()).fit(X, sample_weight=weights)


def with_centres(centres):
    return Scripted(
        lambda problem: ec.Solution.from_prototypes(centres, problem.distance, np.ones(1), 1.0)
    )


@pytest.mark.parametrize(
    ("strategy", "message"),
    [
        (Scripted(lambda problem: np.zeros(150)), "ndarray, not an evoclust.Solution"),
        (at(CENTRES, neurons=()), "neurons"),
        (at(CENTRES, weights=np.full(3, np.nan)), "NaN"),
        (at(CENTRES, weights=np.ones(3)), "sum to 3"),
        (at(CENTRES, clusters=np.arange(2)), r"shape \(2,\), not \(3,\)"),
        (at(CENTRES, clusters=np.array([-1, 0, 1])), "from 0"),
        (at(CENTRES, rule="best"), "'best'"),
        (at(CENTRES, distance=None), "without a distance"),
        (at(CENTRES, weights=np.full(3, 0.25), background=0.25), "box"),
        (at(CENTRES, alternatives=(3,)), "runner-up"),
        (at(np.vstack([CENTRES, X[:1]])), "4 clusters, but max_clusters=3"),
        (with_centres(np.full((1, 3), np.nan)), "NaN"),
        (with_centres(np.zeros((1, 2))), "size 7, where 3 columns need 9"),
    ],
)
def test_a_faulty_strategy_is_named(strategy, message):
    with pytest.raises(ValueError, match=f"Scripted.search returned .*{message}"):
        ec.EvoClust(strategy=strategy, max_clusters=3).fit(X)


@pytest.mark.parametrize(
    ("method", "result"),
    [
        ("fit", None),
        ("fit", {"shift": np.zeros(3)}),
        ("fit", {"shift": np.zeros(2), "scale": np.ones(2)}),
        ("fit", {"shift": np.zeros(3), "scale": np.zeros(3)}),
        ("fit", {"shift": np.full(3, np.nan), "scale": np.ones(3)}),
        ("transform", np.zeros((150, 2))),
        ("transform", np.full((150, 3), np.nan)),
        ("inverse", np.zeros(3)),
        ("inverse", np.full((3, 3), np.nan)),
        ("log_jacobian", np.zeros((150, 3))),
        ("log_jacobian", np.full(150, np.nan)),
    ],
)
def test_a_faulty_normaliser_is_named(method, result):
    faulty = type("Faulty", (MinMax,), {method: lambda self, *arguments: result})
    with pytest.raises(ValueError, match=rf"Faulty\.{method} "):
        ec.EvoClust(3, Means(), normaliser=faulty()).fit(X).score(X)


@pytest.mark.parametrize("result", [np.zeros(2), np.full((150, 1), np.nan)])
def test_a_faulty_distance_is_named(result):
    faulty = type("Faulty", (ec.Distance,), {"pairwise": lambda self, X, Y: result})
    with pytest.raises(ValueError, match=r"Faulty\.pairwise returned"):
        ec.EvoClust(3, Means(), distance=faulty()).fit(X)


@pytest.mark.parametrize("result", [np.zeros(2), np.full(150, np.nan)])
def test_a_faulty_neuron_order_is_named(result):
    faulty = type("Faulty", (ec.Ball,), {"cost": lambda self, X, tensor: result})

    def answer(problem):
        solution = Means().search(problem)
        neurons = tuple(ec.Neuron(faulty(), tensor) for _, tensor in solution.neurons)
        return replace(solution, neurons=neurons, rule="density")

    with pytest.raises(ValueError, match=r"Faulty\.cost returned"):
        ec.EvoClust(3, Scripted(answer)).fit(X)


def test_a_runner_up_that_cannot_be_used_is_named_when_it_is_asked_for():
    other = ec.Solution.from_prototypes(np.full((1, 3), np.inf), ec.Minkowski(), np.ones(1), 1.0)
    model = ec.EvoClust(strategy=at(CENTRES, alternatives=(other,))).fit(X)
    with pytest.raises(ValueError, match=r"Scripted returned as a runner-up .*infinite"):
        model.alternatives_  # noqa: B018
