"""Searches for the user's own objective, and for the front of several."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from sklearn.cluster import KMeans
from sklearn.datasets import load_wine, make_blobs, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.neighbors import NearestNeighbors

import evoclust as ec
from evoclust.evolution import description_length, mutate_tensor
from evoclust.evolution._kmeans import seeded
from evoclust.evolution._objectives import bind

BLOBS, BLOB = make_blobs(150, centers=[[0, 0], [9, 0], [0, 9], [9, 9]], random_state=0)
MOONS, MOON = make_moons(300, noise=0.05, random_state=0)
EVEN = np.random.default_rng(0).random((200, 3))


def fit(X=BLOBS, k=None, weights=None, own=None, **settings):
    strategy = ec.MessyGA(**{"population": 2, "generations": 1} | settings)
    return ec.EvoClust(k, strategy, random_state=0, **own or {}).fit(X, sample_weight=weights)


def sse(X, labels):
    return sum(((X[labels == c] - X[labels == c].mean(axis=0)) ** 2).sum() for c in set(labels))


def silhouette(X, labels):
    return -silhouette_score(X, labels)


def connectivity(X, labels):
    neighbours = NearestNeighbors(n_neighbors=10).fit(X).kneighbors()[1]
    kept = pd.Series((labels[neighbours] == labels[:, None]).mean(axis=1)).groupby(labels)
    chance = (kept.size() - 1) / (len(X) - 1)
    return -((kept.mean() - chance) / (1 - chance)).mean()


@given(st.integers(0, 2**32 - 1), st.integers(2, 12))
@settings(max_examples=8)
def test_the_built_in_objectives_are_what_they_say(seed, k):
    rng = np.random.default_rng(seed)
    X, labels = rng.normal(size=(30, 3)), rng.permutation(30) % k
    labels[labels == k - 1], labels[0] = 0, k - 1  # a cluster of one row
    labels = np.unique(labels, return_inverse=True)[1]
    problem = ec.Problem(X, np.ones(30), rng)
    for oracle in (sse, silhouette, connectivity):
        assert bind(oracle.__name__, problem)(labels) == pytest.approx(oracle(X, labels))
    counts = rng.integers(1, 4, 30)
    weighted = ec.Problem(X, counts.astype(float), rng)
    for oracle in (sse, silhouette):
        repeated = oracle(X.repeat(counts, axis=0), labels.repeat(counts))
        assert bind(oracle.__name__, weighted)(labels) == pytest.approx(repeated)


@given(st.integers(0, 2**32 - 1), st.integers(1, 8))
@settings(max_examples=10)
def test_learned_prototypes_are_the_weighted_means_of_their_rows(seed, k):
    rng = np.random.default_rng(seed)
    X, weights = rng.normal(size=(40, 2)), rng.integers(1, 4, 40).astype(float)
    centres = seeded(ec.Problem(X, weights, rng), k, rng)
    cells = ((X[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
    means = [np.average(X[cells == c], axis=0, weights=weights[cells == c]) for c in range(k)]
    assert np.allclose(centres, means)


def test_the_sum_of_squares_is_below_that_of_restarts():
    model = fit(EVEN, 15, objective="sse", generations=3)
    Z = model.normalise(EVEN)
    assert model.fitness_ == pytest.approx(sse(Z, model.labels_))
    assert model.fitness_ < KMeans(15, n_init=30, random_state=0).fit(Z).inertia_


def test_a_plain_silhouette_reaches_a_sweep_and_scores_the_labels_returned():
    X = load_wine().data
    model = fit(X, objective=silhouette)
    Z = model.normalise(X)
    sweep = [KMeans(k, n_init=3, random_state=0).fit_predict(Z) for k in range(2, 7)]
    assert model.fitness_ <= min(silhouette(Z, labels) for labels in sweep)
    for each in (model, *model.hall_of_fame_, *model.alternatives_):
        assert each.fitness_ == silhouette(Z, each.labels_)
        assert (each.predict(X) == each.labels_).all()


def test_neither_the_scale_of_an_objective_nor_its_origin_matters():
    plain, moved = (
        fit(EVEN[:80], 6, objective=lambda X, y, a=a, b=b: a * sse(X, y) + b, generations=9)
        for a, b in ((1, 0), (2.0**-30, 2.0**-20))
    )
    assert (plain.labels_ == moved.labels_).all()
    assert len(plain.history_) == len(moved.history_) < 10


def test_an_objective_finds_what_no_density_would():
    sides = (EVEN[:, 0] > 0.3).astype(int)
    model = fit(EVEN, 2, objective=lambda X, y: -adjusted_rand_score(sides, y), generations=8)
    assert model.history_["best_fitness"].is_monotonic_decreasing
    assert model.fitness_ < -0.85


def test_wrapping_description_length_changes_nothing():
    named = fit(MOONS, fitness=description_length)
    wrapped = fit(MOONS, fitness=lambda chromosome, habitat: chromosome.description_length / 1024)
    assert len(wrapped.solution_.neurons) == wrapped.n_clusters_ == 2
    assert adjusted_rand_score(MOON, wrapped.labels_) == 1
    assert wrapped.fitness_ * 1024 == named.fitness_


def test_missing_cells_and_categories_reach_the_objective_filled_and_one_hot(tmp_path):
    frame = pd.DataFrame(BLOBS, columns=["a", "b"]).assign(c=np.array(list("xyzz"))[BLOB])
    frame.loc[::7, "a"], seen = np.nan, {}

    def remembering(X, labels):
        assert X.shape == (150, 5)
        seen[tuple(pd.factorize(labels)[0])] = value = sse(X, labels)
        return value

    model = fit(frame, 6, objective=remembering)
    assert model.fitness_ == seen[tuple(pd.factorize(model.labels_)[0])] == min(seen.values())
    ec.save(model, tmp_path / "model")
    assert (ec.load(tmp_path / "model").predict(frame) == model.labels_).all()


def test_description_length_is_an_objective_on_categories_too():
    frame = pd.DataFrame(BLOBS, columns=["a", "b"]).assign(c=np.array(list("xyzw"))[BLOB])
    model = fit(frame, objective=["description_length", "sse"], generations=0)
    assert adjusted_rand_score(BLOB, model.pareto_front_[0].labels_) == 1


def test_weights_reach_an_objective_that_takes_them_and_else_it_is_said():
    weights = np.where(BLOB == 0, 3.0, 1.0)

    def largest(X, labels, sample_weight):
        return np.bincount(labels, sample_weight).max()

    model = fit(k=2, weights=weights, objective=largest, generations=0)
    assert model.fitness_ == largest(None, model.labels_, weights)
    with pytest.warns(UserWarning, match="sample_weight"):
        fit(k=2, weights=weights, objective=sse, generations=0)


@pytest.mark.parametrize(
    ("own", "settings", "holds"),
    [
        ({"orders": (2,)}, {}, lambda model: set(sum(model.orders_, ())) == {2}),
        ({"max_clusters": 3}, {}, lambda model: model.n_clusters_ <= 3),
        ({"min_clusters": 6}, {}, lambda model: model.n_clusters_ >= 6),
        ({"min_cluster_size": 45}, {}, lambda model: np.bincount(model.labels_).min() >= 45),
        ({}, {"links": False}, lambda model: len(model.solution_.neurons) == model.n_clusters_),
        ({}, {"max_time": 0}, lambda model: len(model.history_) == 1),
        ({}, {"callback": lambda g: g.model.n_clusters_ == 4}, lambda m: len(m.history_) == 1),
    ],
)
def test_settings_are_honoured(own, settings, holds):
    assert holds(fit(own=own, objective="silhouette", **settings))


@pytest.mark.parametrize("distance", ["manhattan", "cosine"])
def test_the_built_ins_measure_by_the_distance(distance):
    model = fit(own={"distance": distance, "max_clusters": 4}, objective="silhouette")
    expected = silhouette_score(model.normalise(BLOBS), model.labels_, metric=distance)
    if distance == "manhattan":
        assert model.fitness_ == pytest.approx(-expected)
    assert expected > 0.7


def test_a_run_is_never_worse_than_its_start_and_uses_the_mutations_given():
    odd, calls = (np.arange(len(BLOBS)) % 2), []

    def jolt(*arguments):
        calls.append(1)
        return mutate_tensor(*arguments)

    def agreement(X, labels):
        return -adjusted_rand_score(odd, labels)

    assert fit(init=odd, objective=agreement, mutations={jolt: 1.0}).fitness_ == -1
    assert calls


def test_a_cap_that_binds_is_said():
    with pytest.warns(ConvergenceWarning, match="give n_clusters or max_clusters"):
        assert fit(objective="sse").n_clusters_ == 12


@pytest.mark.parametrize("objective", ["silhouette", ["description_length", "sse"]], ids=str)
def test_a_killed_run_resumes_to_the_same_result(tmp_path, objective):
    def kill(generation):
        raise KeyboardInterrupt

    run = {"X": MOONS[:120], "objective": objective, "generations": 2, "patience": None}
    unbroken = fit(**run)
    assert fit(interruptible=True, callback=kill, **run).solution_.interrupted
    fit(checkpoint=tmp_path / "run", callback=lambda generation: generation.number == 1, **run)
    resumed = fit(checkpoint=tmp_path / "run", **run)
    for kind in ("hall_of_fame_", "alternatives_"):
        one, other = ([each.fitness_ for each in getattr(m, kind)] for m in (unbroken, resumed))
        assert one == other
    with pytest.raises(ValueError, match="other settings"):
        fit(checkpoint=tmp_path / "run", **run | {"objective": "connectivity"})


def test_a_front_holds_models_that_none_beats(tmp_path):
    model = fit(objective=["sse", "connectivity"], generations=2)
    front, Z = model.pareto_front_, model.normalise(BLOBS)
    values = np.array([each.objectives_ for each in front])
    assert np.allclose(values, [[sse(Z, m.labels_), connectivity(Z, m.labels_)] for m in front])
    assert len(front) > 4
    assert (np.diff(values, axis=0) * [1, -1] > 0).all()
    assert adjusted_rand_score(BLOB, model.labels_) == 1
    ec.save(model, tmp_path / "model")
    loaded = ec.load(tmp_path / "model").pareto_front_
    assert (values == [each.objectives_ for each in loaded]).all()
    assert len(fit(objective=["silhouette"], generations=0).pareto_front_) == 1
    assert not hasattr(fit(objective="silhouette", generations=0), "pareto_front_")


def test_the_answer_is_farthest_from_the_line_through_the_fronts_ends():
    model = fit(EVEN, own={"min_clusters": 2}, objective=["sse", "connectivity"], generations=0)
    values = np.array([each.objectives_ for each in model.pareto_front_])
    (x, y), (dx, dy) = (values - values[0]).T, values[-1] - values[0]
    assert 0 < (knee := (x * dy - y * dx).argmax()) < len(values) - 1
    assert (model.objectives_ == values[knee]).all()


def test_description_length_may_be_one_of_several_objectives():
    model = fit(MOONS, objective=("description_length", "silhouette"))
    assert adjusted_rand_score(MOON, model.pareto_front_[0].labels_) == 1
    assert model.pareto_front_[-1].objectives_[1] < model.pareto_front_[0].objectives_[1] - 0.1


def broken(X, labels):
    raise ValueError("mine")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"objective": "ssq"}, "objective must be 'sse'"),
        ({"objective": []}, "objective must be"),
        ({"objective": ["sse", 3]}, "not 3"),
        ({"objective": "sse", "fitness": max}, "give one"),
        ({"objective": ["sse", sse], "hall_of_fame": 5}, "hall_of_fame"),
        ({"objective": lambda X, labels: (1, 2)}, "give a list of functions"),
        ({"objective": lambda X, labels: None}, "one number"),
        ({"objective": lambda X, labels: np.nan}, "objective returned NaN"),
        ({"objective": broken}, "mine"),
    ],
)
def test_a_bad_objective_is_refused_by_name(settings, cause):
    with pytest.raises(ValueError, match=cause):
        fit(BLOBS[:40], **settings)


def test_the_front_is_drawn_with_its_knee_and_the_objectives_names():
    model = fit(objective=[sse, "connectivity"], generations=0)
    ax = ec.plots.pareto_front(model, Figure().add_subplot())
    front, knee = (line.get_xydata() for line in ax.lines)
    assert (front == [each.objectives_ for each in model.pareto_front_]).all()
    assert (knee == model.objectives_).all()
    assert (ax.get_xlabel()[:3], ax.get_ylabel()[:12]) == ("sse", "connectivity")
    with pytest.raises(ValueError, match="no front"):
        ec.plots.pareto_front(fit(generations=0))
