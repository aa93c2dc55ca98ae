"""Every built-in passes its check, and each usual mistake gets the advice that mends it."""

import numpy as np
import pytest

import evoclust as ec
from evoclust import _registry as registry

CHECKS = {
    "distances": ec.testing.check_distance,
    "normalisers": ec.testing.check_normaliser,
    "neuron_orders": ec.testing.check_neuron_order,
    "strategies": ec.testing.check_strategy,
}
BRIEF = {
    "neural_gas": ":steps=2000",
    "esom": ":generations=3",
    "ehon": ":generations=3",
    "messy_ga": ":generations=1,population=2",
}
BUNDLED = [(kind, name) for kind, names in ec.available().items() for name in names]
BUNDLED.remove(("distances", "precomputed"))  # which works nothing out
BUNDLED.remove(("distances", "haversine"))  # which is checked on two columns, among its own tests
VARIANTS = [
    ("distances", "minkowski:p=0.3"),
    ("neuron_orders", "5"),
    ("neuron_orders", ec.Ball(ec.Minkowski(1))),
]


@pytest.mark.parametrize(("kind", "spec"), BUNDLED + VARIANTS, ids=str)
def test_what_is_bundled_passes(kind, spec):
    component = registry.resolve(kind, spec + BRIEF[spec] if spec in BRIEF else spec)
    if spec == "growing":
        component.splitter = ec.MessyGA(generations=0, population=2)
    assert CHECKS[kind](component) is None


def gaps(X, Y):
    return np.abs(X[:, None] - Y)


class City(ec.Distance):
    def pairwise(self, X, Y):
        return gaps(X, Y).sum(axis=2)


class Centring(ec.Normaliser):
    def fit(self, X, weights):
        return {"shift": weights @ X / weights.sum(), "scale": np.full(X.shape[1], 2.0)}


class Round(ec.NeuronOrder):
    def gather(self, X, weights, tensor):
        return np.r_[weights.sum(), weights @ (X**2).sum(axis=1), weights @ X]

    def update(self, statistics, tensor, prior):
        square, *centre = statistics[1:] / statistics[0]
        variance = (square - np.dot(centre, centre)) / len(centre)
        return np.r_[max(variance, 0) + prior.floor.max(), centre]

    def cost(self, X, tensor):
        return ((X - tensor[1:]) ** 2 / tensor[0] + np.log(2 * np.pi * tensor[0])).sum(axis=1) / 2

    def moments(self, tensor):
        return tensor[1:], tensor[0] * np.eye(len(tensor) - 1)

    def n_parameters(self, d):
        return d + 1


def prototypes(problem, k, rng=None, weights=None, distance=None):
    X, distance = problem.X, distance or problem.distance
    centres = X[(rng or problem.rng).choice(len(X), k, replace=False)]
    counts = np.bincount(distance.nearest(X, centres)[0], weights, k)
    return ec.Solution.from_prototypes(centres, distance, counts, 1.0)


class Picking(ec.Strategy):
    uses = frozenset({"distance"})
    needs_k = True

    def search(self, problem):
        return prototypes(problem, problem.n_clusters, weights=problem.weights)


def in_place(self, X, state):
    X -= state["shift"]
    return X


def remembering(self, X, weights):
    self.mean = X.mean(axis=0)
    return Centring.fit(self, X, weights)


def globally(self, problem):
    return prototypes(problem, problem.n_clusters, np.random, problem.weights)


SOUND = {City: "distances", Centring: "normalisers", Round: "neuron_orders", Picking: "strategies"}
MISTAKES = [
    (City, "pairwise", ec.Distance.pairwise, "must define pairwise"),
    (City, "pairwise", lambda _, X, Y: gaps(Y, X).sum(axis=2), r"shape \(7, 4\), not shape \(4"),
    (City, "pairwise", lambda _, X, Y: (X[:, None] - Y).sum(axis=2), "absolute differences"),
    (City, "pairwise", lambda _, X, Y: np.maximum(X[:, None] - Y, 0).sum(axis=2), "must equal"),
    (City, "pairwise", lambda _, X, Y: np.exp(-gaps(X, Y).sum(axis=2)), "similarity"),
    (City, "pairwise", lambda _, X, Y: gaps(X, Y).sum(axis=2) / gaps(X, Y).max(), "in chunks"),
    (City, "pairwise", lambda _, X, Y: (gaps(X, Y) / gaps(X, -Y)).sum(axis=2), "0 / 0"),
    (City, "is_euclidean", True, "is_euclidean is true"),
    (City, "centre", lambda _, X, weights: np.median(X, axis=0), "must use the weights"),
    (City, "log_unit_volume", lambda _, d: 0.0, r"is 0\.000, but .* is 0\.693"),
    (City, "__annotations__", {"width": float}, "give every setting a default"),
    (Centring, "fit", lambda _, X, weights: None, "must return a dict"),
    (Centring, "fit", remembering, "set self.mean"),
    (Centring, "fit", lambda _, X, w: Centring().fit(X, w**0), "must use the weights"),
    (Centring, "fit", lambda _, X, w: {"shift": X[0], "scale": np.ptp(X, axis=0)}, "constant"),
    (Centring, "transform", in_place, "work on a copy"),
    (Centring, "transform", lambda _, X, state: np.arcsinh(X), "inverse must undo"),
    (Centring, "log_jacobian", lambda _, X, state: np.zeros(len(X)), "logs of the slopes"),
    (Round, "gather", lambda _, X, w, t: Round().gather(X, w / w.sum(), t), "must add up"),
    (Round, "gather", lambda _, X, w, t: Round().gather(X, w**0, t), "must use the weights"),
    (Round, "cost", lambda _, X, t: Round().cost(X, t) + 1, r"integrates to 0\.368"),
    (Round, "cost", lambda _, X, t: -Round().cost(X, t), "minus the log density"),
    (Round, "moments", lambda _, t: (t[1:], t[0]), r"covariance .* shape \(2, 2\)"),
    (Round, "moments", lambda _, t: (t[1:], np.eye(len(t) - 1)), "covariance of the density"),
    (Round, "update", lambda *_: None, "pass rows that it suits"),
    (Round, "tensor_size", lambda _, d: d, "holds 3 floats"),
    (Picking, "search", lambda _, problem: np.zeros(90), "Solution.from_prototypes"),
    (Picking, "search", lambda _, problem: prototypes(problem, 3), "honour problem.n_clusters=1"),
    (Picking, "search", globally, "global random generator"),
    (Picking, "search", lambda _, p: prototypes(p, p.n_clusters, np.random.default_rng()), "seed"),
    (Picking, "search", lambda _, p: prototypes(p, p.n_clusters), "ignores problem.weights"),
    (
        Picking,
        "search",
        lambda _, p: prototypes(p, p.n_clusters, None, p.weights, City()),
        "never measured with problem.distance",
    ),
    (Picking, "needs_k", False, "set needs_k = True"),
    (Picking, "online", True, "set online = False"),
    (Picking, "uses", "distance", "must be a set"),
]


@pytest.mark.parametrize(
    ("sound", "member", "value", "advice"), MISTAKES, ids=[m[3] for m in MISTAKES]
)
def test_a_mistake_is_named_with_its_remedy(sound, member, value, advice):
    with pytest.raises(AssertionError, match=f"^Mine: .*{advice}"):
        CHECKS[SOUND[sound]](type("Mine", (sound,), {member: value}))


@pytest.mark.parametrize("sound", SOUND)
def test_without_the_mistake_it_passes_its_own_check_and_no_other(sound):
    for kind, check in CHECKS.items():
        if kind == SOUND[sound]:
            check(sound)
        else:
            with pytest.raises(AssertionError, match="make it a subclass"):
                check(sound)


def test_a_false_claim_to_be_a_metric_is_caught():
    class Squared(ec.Distance):
        is_metric = True

        def pairwise(self, X, Y):
            return (gaps(X, Y) ** 2).sum(axis=2)

    with pytest.raises(AssertionError, match="triangle inequality"):
        ec.testing.check_distance(Squared)


def test_a_distance_for_one_width_is_checked_at_that_width():
    class Weighted(ec.Distance):
        def pairwise(self, X, Y):
            return gaps(X, Y) @ [1, 1, 2, 2]

    ec.testing.check_distance(Weighted, n_columns=4)
    with pytest.raises(AssertionError, match="failed on rows of 3 columns"):
        ec.testing.check_distance(Weighted)


def test_a_plugins_faults_are_listed_together_and_it_stays_unregistered():
    class Plugin:
        @ec.hookimpl
        def evoclust_distances(self):
            return {"city": City, "blank": type("Blank", (ec.Distance,), {})}

        @ec.hookimpl
        def evoclust_strategies(self):
            return {"idle": type("Idle", (ec.Strategy,), {})}

    class Misspelt:
        @ec.hookimpl
        def evoclust_distance(self):
            return {"city": City}

    before = ec.available()
    with pytest.raises(AssertionError, match=r"^Blank: .*pairwise.*\nIdle: .*search.*$"):
        ec.testing.check_plugin(Plugin())
    with pytest.raises(AssertionError, match="evoclust_distances"):
        ec.testing.check_plugin(Misspelt())
    assert ec.available() == before
