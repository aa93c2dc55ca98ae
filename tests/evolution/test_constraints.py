"""Must-links, cannot-links and known labels."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score

import evoclust as ec
from evoclust._mixture.constraints import Constraints

CORNERS = [[0, 0], [9, 0], [0, 9], [9, 9]]
X, CORNER = make_blobs(160, centers=CORNERS, random_state=0)
NEW, NEW_CORNER = make_blobs(200, centers=CORNERS, random_state=1)
A, B, C, D = (np.flatnonzero(corner == CORNER) for corner in range(4))


def fit(rows=X, k=None, settings=None, **knowledge):
    strategy = ec.MessyGA(**{"population": 2, "generations": 1} | (settings or {}))
    return ec.EvoClust(k, strategy, random_state=0).fit(rows, **knowledge)


def random_pairs(y, count, seed=0):
    pairs = np.random.default_rng(seed).integers(len(y), size=(count, 2))
    same = y[pairs[:, 0]] == y[pairs[:, 1]]
    return {"must_link": pairs[same], "cannot_link": pairs[~same]}


def violations(labels, must_link, cannot_link):
    broken = [np.equal(*labels[pairs].T) for pairs in (must_link, cannot_link)]
    return (~broken[0]).sum() + broken[1].sum()


def graph(n, edges):
    apart = np.array(sorted(edges), np.int64).reshape(-1, 2)
    return Constraints(np.arange(n), np.arange(n), apart, np.zeros((n, 1)), np.ones(n))


def colourings(n, edges, k):
    return [c for c in product(range(k), repeat=n) if all(c[i] != c[j] for i, j in edges)]


@given(st.integers(0, 2**32 - 1), st.integers(2, 3))
def test_propagation_is_exact_on_a_tree(seed, k):
    rng = np.random.default_rng(seed)
    edges, chances = [(rng.integers(i), i) for i in range(1, 5)], rng.dirichlet(np.ones(k), 5)
    allowed = np.array(colourings(5, edges, k))
    weights = chances[np.arange(5), allowed].prod(axis=1)
    beliefs, nats = graph(5, edges).propagate(np.log(chances))
    exact = np.average(np.eye(k)[allowed], axis=0, weights=weights)
    if exact[graph(5, edges).clique].argmax(axis=1).std():  # else the clique is settled by force
        assert nats == pytest.approx(-np.log(weights.sum()))
        assert np.allclose(beliefs, exact)


@given(st.sets(st.sampled_from(list(combinations(range(6), 2)))), st.integers(1, 4))
def test_an_assignment_is_found_whenever_there_is_one(edges, k):
    labels = graph(6, edges).assign(np.random.default_rng(0).normal(size=(6, k)))
    allowed = colourings(6, edges, k)
    assert tuple(labels) in allowed if allowed else labels is None


@pytest.mark.parametrize("grouping", [[0, 0, 1, 1], [0, 1, 0, 1], [0, 1, 1, 0]], ids=str)
@pytest.mark.parametrize("k", [2, None])
def test_a_few_pairs_choose_the_links_and_new_rows_follow(grouping, k):
    model = fit(k=k, **random_pairs(np.take(grouping, CORNER), 24))
    assert adjusted_rand_score(np.take(grouping, NEW_CORNER), model.predict(NEW)) == 1


def test_one_must_link_joins_two_clusters_and_leaves_the_others():
    model = fit(must_link=[(A[0], B[0])])
    assert adjusted_rand_score(np.maximum(NEW_CORNER, 1), model.predict(NEW)) == 1


def test_constraints_that_the_rows_bear_out_change_nothing():
    pairs = random_pairs(CORNER, 80)
    for name in pairs:
        assert adjusted_rand_score(CORNER, fit(**{name: pairs[name]}).labels_) == 1
    moons, moon = make_moons(300, noise=0.05, random_state=0)
    known = np.full(300, -1)
    known[[moon.argmin(), moon.argmax()]] = 0, 1
    assert adjusted_rand_score(moon, fit(moons, partial_labels=known).labels_) == 1


@pytest.mark.parametrize("kind", ["must_link", "cannot_link"])
def test_pairs_of_one_kind_neither_merge_nor_split_clusters_that_touch(kind):
    rows, y = make_blobs(240, centers=[[0, 0], [4.5, 0], [2, 4]], random_state=0)
    model = fit(rows, **{kind: random_pairs(y, 80)[kind]})
    assert model.n_clusters_ == 3
    assert adjusted_rand_score(y, model.labels_) > 0.85


def test_a_sparse_table_and_categories_take_known_labels():
    rng, y = np.random.default_rng(0), np.arange(90) % 3
    counts = sparse.csr_array(rng.poisson(rng.gamma(0.1, 0.5, (3, 1500))[y]))
    words = pd.DataFrame(np.where(rng.random((90, 5)) < 0.9, y[:, None], 3).astype(str))
    for table in (counts, words):
        model = fit(table, 2, partial_labels=np.where(np.arange(90) < 9, y // 2, -1))
        assert adjusted_rand_score(y // 2, model.labels_) == 1


def test_known_labels_shape_neurons_where_the_rows_show_no_border():
    rows = np.random.default_rng(0).random((400, 3))
    side = np.where(rows[:, 0] + rows[:, 1] > 1, "high", "low")
    known = pd.Series(side).where(np.arange(400) < 50)
    model = fit(rows, 2, partial_labels=known)
    assert adjusted_rand_score(side[:50], model.labels_[:50]) == 1
    assert adjusted_rand_score(side[50:], model.labels_[50:]) > 0.6
    assert (model.predict(rows)[50:] == model.labels_[50:]).all()


def test_labels_honour_even_senseless_pairs_in_every_model_and_file(tmp_path):
    rows, weights = X.copy(), np.ones(len(X))
    pairs = random_pairs(np.arange(len(X)) % 3, 150)
    rows[::9, 0], rows[pairs["must_link"][0, 0]], weights[::11] = np.nan, np.nan, 0
    shown = []
    model = fit(rows, 3, {"callback": shown.append}, sample_weight=weights, **pairs)
    ec.save(model, tmp_path / "model")
    for each in (model, *model.hall_of_fame_, shown[0].model, ec.load(tmp_path / "model")):
        assert violations(each.labels_, **pairs) == 0
    assert (model.summary()["size"] == np.bincount(model.labels_[model.labels_ >= 0])).all()


def test_rows_outside_the_sample_of_a_long_table_count_too():
    rows, corner = make_blobs(30_000, centers=CORNERS, random_state=0)
    pairs = random_pairs(corner % 2, 20)
    model = fit(rows, 2, {"generations": 0, "population": 1}, **pairs)
    assert violations(model.labels_, **pairs) == 0
    assert adjusted_rand_score(corner % 2, model.labels_) > 0.99


def test_thinning_keeps_only_true_constraints_and_every_class():
    rng = np.random.default_rng(0)
    groups, apart = rng.permutation(500) % 5, np.array(list(combinations(range(5), 2)))
    few = Constraints(np.arange(500), groups, apart, np.zeros((500, 1)), np.ones(500))
    few = few.thinned(60, rng)
    assert len(few.rows) <= 60
    assert (few.groups == groups[few.rows]).all()
    assert (few.apart == apart).all()


def test_there_are_as_many_clusters_as_the_cannot_links_need():
    model = fit(X[A], cannot_link=list(combinations(range(3), 2)))
    assert len(set(model.labels_[:3])) == model.n_clusters_ == 3


def test_y_is_ignored_and_so_is_knowledge_that_says_nothing():
    plain = ec.EvoClust(3, "kmeans", random_state=0).fit_predict(X)
    nothing = {"must_link": [], "partial_labels": np.full(len(X), -1)}
    told = ec.EvoClust(3, "kmeans", random_state=0).fit_predict(X, CORNER, **nothing)
    assert (plain == told).all()


def test_a_run_resumes_only_under_the_same_constraints(tmp_path):
    pairs, path = random_pairs(CORNER % 2, 20), {"checkpoint": tmp_path / "run"}
    fit(settings=path | {"generations": 0}, **pairs)
    assert fit(settings=path, **pairs).fitness_ == fit(**pairs).fitness_
    with pytest.raises(ValueError, match="other settings"):
        fit(settings=path, must_link=pairs["must_link"])


@pytest.mark.parametrize(
    ("knowledge", "cause"),
    [
        ({"must_link": [(3, 9), (9, 5)], "cannot_link": [(3, 5)]}, "rows 3 and 5.*3 - 9 - 5"),
        ({"cannot_link": [(4, 4)]}, "row 4 from itself"),
        ({"must_link": [(0, 1)], "partial_labels": [0, 1] + [-1] * 158}, "rows 0 and 1"),
        ({"k": 2, "cannot_link": [(i, (i + 1) % 5) for i in range(5)]}, "n_clusters=2"),
        ({"k": 3, "partial_labels": CORNER}, "n_clusters=3"),
        ({"must_link": [(0, 160)]}, "row 160.*0 to 159"),
        ({"must_link": [(0, -1)]}, "row -1"),
        ({"must_link": [0, 1]}, "pairs of row positions"),
        ({"cannot_link": [(0, 1), (2,)]}, "cannot_link must be pairs"),
        ({"cannot_link": [("a", "b")]}, "cannot_link must be pairs"),
        ({"partial_labels": [0, 1]}, "each of 160 rows"),
        ({"settings": {"objective": "sse"}, "must_link": [(0, 1)]}, "leave out objective"),
    ],
)
def test_bad_knowledge_is_refused_by_name(knowledge, cause):
    with pytest.raises(ValueError, match=cause):
        fit(**knowledge)


@pytest.mark.parametrize("strategy", ["kmeans", "growing"])
def test_a_strategy_that_cannot_use_constraints_refuses_them(strategy):
    with pytest.raises(ValueError, match="cannot use must_link"):
        ec.EvoClust(2, strategy).fit(X, must_link=[(0, 1)])
