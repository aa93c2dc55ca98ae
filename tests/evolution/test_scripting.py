"""Steering a run: callbacks, limits, starts, operators of one's own, and checkpoints."""

import errno

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score

import evoclust as ec
from evoclust import evolution

X, TRUTH = make_blobs(240, centers=[[0, 0], [9, 0], [0, 9], [9, 9]], random_state=0)
# No few neurons describe these rows, so that every generation changes something.
ROUGH = np.random.default_rng(0).lognormal(size=(400, 2))


def fit(data=X, seed=0, k=None, **settings):
    strategy = ec.MessyGA(**settings)
    return ec.EvoClust(k, strategy, normaliser="minmax", random_state=seed).fit(data)


@settings(max_examples=5)
@given(st.integers(0, 2**32 - 1), st.integers(1, 4))
def test_the_best_fitness_never_worsens(seed, population):
    history = fit(ROUGH, seed, population=population, generations=4, patience=None).history_
    assert history["generation"].tolist() == [0, 1, 2, 3, 4]
    assert history["best_fitness"].is_monotonic_decreasing


def test_a_run_stops_on_stagnation():
    assert len(fit(patience=1).history_) < len(fit(patience=4).history_) < 10


def test_a_callback_sees_each_generation_and_can_stop_the_run():
    seen = []

    def watch(generation):
        seen.append((generation.number, generation.model.predict(X).max() + 1))
        return generation.number == 2

    assert len(fit(callback=watch, patience=None).history_) == 3
    assert seen == [(0, 4), (1, 4), (2, 4)]


def test_no_time_still_gives_a_model():
    model = fit(k=4, max_time=0, patience=None)
    assert len(model.history_) == 1
    assert model.n_clusters_ == 4


@pytest.mark.parametrize("halves", [X[:, 0] > 4.5, np.where(X[:, 1] > 4.5, "top", "bottom")])
def test_a_run_starts_from_labels_or_a_model(halves):
    still = {"generations": 0, "mutations": {}, "k": 2}
    model = fit(init=halves, **still)
    assert adjusted_rand_score(halves, model.labels_) == 1
    again = clone(ec.EvoClust(2, strategy=ec.MessyGA(init=model, generations=0, mutations={})))
    assert adjusted_rand_score(halves, again.fit(X).labels_) == 1


def test_own_operators_are_the_only_ones_called():
    calls = set()

    def nudge(chromosome, at, habitat, rng):
        calls.add("mutation")
        return evolution.mutate_tensor(chromosome, at, habitat, rng)

    def mother_only(mother, father, habitat, rng):
        calls.add("crossover")
        return mother.genes

    model = fit(init=TRUTH // 2, mutations={nudge: 0.5}, crossover=mother_only, crossover_rate=1)
    assert calls == {"mutation", "crossover"}
    assert len(model.solution_.neurons) == 2


def test_own_fitness_decides_and_nan_is_the_worst():
    def seven(chromosome, habitat):
        return np.nan if len(chromosome) == 4 else 100 * abs(len(chromosome) - 7)

    assert fit(init=TRUTH, fitness=seven, links=False, patience=6).n_clusters_ == 7


def test_a_fitness_that_is_never_a_number_is_an_error():
    with pytest.raises(ValueError, match="fitness returned NaN"):
        fit(fitness=lambda chromosome, habitat: np.nan)


def test_the_fitness_is_that_of_the_clusters_returned():
    seen = []
    model = fit(np.random.default_rng(0).random((1000, 2)), callback=seen.append)
    assert model.fitness_ == model.history_["best_fitness"].iloc[-1] <= seen[-1].best_fitness
    best = seen[-1].population[0]
    assert best.fitness.values[0] == best.description_length + best.link_price
    assert seen[-1].model.n_clusters_ == best.n_clusters < len(best)


def test_the_hall_of_fame_and_the_alternatives_are_models():
    model = fit(ROUGH, hall_of_fame=3)
    fitnesses = [member.fitness_ for member in model.hall_of_fame_]
    assert len(fitnesses) == 3
    assert fitnesses == sorted(fitnesses)
    assert (model.hall_of_fame_[0].predict(ROUGH) == model.labels_).all()

    model = fit()
    others = {other.n_clusters_: other for other in model.alternatives_}
    assert set(others) == {1, 2, 3, 5}
    assert all(other.fitness_ > model.fitness_ for other in others.values())
    assert set(others[3].predict(X)) == {0, 1, 2}


def test_without_links_every_neuron_is_a_cluster():
    moons = make_moons(500, noise=0.05, random_state=0)[0]
    linked, plain = (
        ec.EvoClust(strategy=ec.MessyGA(links=links), orders=(1, 2), random_state=0).fit(moons)
        for links in (True, False)
    )
    assert linked.n_clusters_ == 2
    assert plain.n_clusters_ == len(plain.solution_.neurons) > 4


def interrupt_at(number):
    def interrupt(generation):
        if generation.number == number:
            raise KeyboardInterrupt

    return interrupt


@pytest.mark.parametrize("seed", [3, None])
def test_a_killed_run_resumes_to_the_same_result(tmp_path, seed):
    run = {"data": ROUGH, "seed": seed, "generations": 4, "patience": None}
    unbroken = fit(checkpoint=tmp_path / "whole", **run)
    with pytest.raises(KeyboardInterrupt):
        fit(checkpoint=tmp_path / "broken", callback=interrupt_at(1), **run)
    seen = []
    resumed = fit(checkpoint=tmp_path / "broken", callback=lambda g: seen.append(g.number), **run)
    assert seen == [2, 3, 4]
    assert resumed.history_.drop(columns="seconds").equals(
        unbroken.history_.drop(columns="seconds")
    )
    assert (resumed.score_samples(ROUGH) == unbroken.score_samples(ROUGH)).all()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"data": X[1:]}, "other data"),
        ({"seed": 1}, "other settings"),
        ({"k": 3}, "other settings"),
        ({"population": 3}, "other settings"),
    ],
)
def test_a_checkpoint_of_another_run_is_refused_and_kept(tmp_path, change, cause):
    path = tmp_path / "run"
    fit(checkpoint=path)
    saved = path.read_bytes()
    with pytest.raises(ValueError, match=cause):
        fit(checkpoint=path, **change)
    assert path.read_bytes() == saved


def test_a_checkpoint_never_overwrites_another_file(tmp_path):
    (tmp_path / "notes").write_text("mine")
    ec.save(fit(), tmp_path / "model")
    for name in ("notes", "model", "absent/run"):
        with pytest.raises(ValueError, match=name):
            fit(checkpoint=tmp_path / name)
    assert (tmp_path / "notes").read_text() == "mine"


def test_a_checkpoint_that_cannot_be_written_is_named(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match=r"cannot write the checkpoint.*No space.*long-run"):
        fit(checkpoint=tmp_path / "long-run")


def test_ctrl_c_inside_a_kernel_returns_the_best_so_far():
    def inside_a_kernel(generation):
        raise SystemError("returned a result with an exception set") from KeyboardInterrupt()

    assert fit(interruptible=True, callback=inside_a_kernel).solution_.interrupted


def test_an_interruptible_run_returns_the_best_so_far():
    model = fit(interruptible=True, callback=interrupt_at(0))
    assert model.solution_.interrupted
    assert adjusted_rand_score(TRUTH, model.labels_) == 1


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"population": 0}, "population"),
        ({"order_mutation": 1.5}, "order_mutation"),
        ({"max_time": -1}, "max_time"),
        ({"links": "no"}, "links"),
        ({"callback": 3}, "callback"),
        ({"init": [0, 1]}, "a label for each of 240 rows"),
        ({"init": ec.EvoClust()}, "fitted"),
        ({"mutations": {}, "split_rate": 0.9}, "replaces split_rate"),
        (
            {"k": 1001, "data": ROUGH.reshape(-1, 1).repeat(2, axis=0) + np.arange(1600)[:, None]},
            "at most 1000",
        ),
    ],
)
def test_a_bad_setting_is_refused_by_name(settings, cause):
    with pytest.raises(ValueError, match=cause):
        fit(**settings)


@pytest.mark.parametrize("spoil", [lambda cost: cost * np.nan, lambda cost: cost[:1]])
def test_a_broken_order_is_named_even_beside_good_ones(spoil):
    class Broken(ec.Ellipsoid):
        def cost(self, X, tensor):
            return spoil(super().cost(X, tensor))

    with pytest.raises(ValueError, match="Broken"):
        ec.EvoClust(orders=(2, 1, Broken())).fit(X)


@pytest.mark.parametrize("order", [1, 2, 3, 5])
def test_only_the_orders_given_are_used(order):
    model = ec.EvoClust(4, orders=(order,), random_state=0).fit(X)
    assert {each for cluster in model.orders_ for each in cluster} == {order}
    assert adjusted_rand_score(TRUTH, model.labels_) > 0.95


@pytest.mark.parametrize(
    "settings", [{}, {"orders": (1,), "n_clusters": 3}, {"strategy": "growing"}], ids=str
)
def test_under_the_cosine_only_directions_count(settings, tmp_path):
    rng = np.random.default_rng(0)
    rays = np.arange(300) % 3
    rows = (1 + np.eye(3, 5)[rays] + rng.normal(0, 0.08, (300, 5))) * rng.lognormal(0, 1, (300, 1))
    model = ec.EvoClust(distance="cosine", normaliser="none", random_state=0, **settings).fit(rows)
    assert adjusted_rand_score(rays, model.labels_) == 1
    ec.save(model, tmp_path / "model")
    assert (ec.load(tmp_path / "model").predict(1000 * rows) == model.labels_).all()


def test_curves_alone_are_refused_on_one_column():
    with pytest.raises(ValueError, match="add order 1 or 2"):
        ec.EvoClust(orders=(3,)).fit(X[:, :1])


def test_threads_do_not_change_the_result():
    wide = make_blobs(300, 25, centers=3, cluster_std=8, random_state=0)[0]
    one, two = (ec.EvoClust(random_state=0, n_jobs=n).fit(wide) for n in (1, 2))
    assert (one.score_samples(wide) == two.score_samples(wide)).all()
