import io

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError

import evoclust as ec
from evoclust_plugins import KMeans

X, Y = make_blobs(120, cluster_std=0.5, random_state=2)


def fit(strategy="messy_ga", k=None):
    return ec.EvoClust(k, strategy, random_state=0).fit(X)


def drawn(ax, label):
    return next(each for each in ax.collections if each.get_label() == label)


def test_history_draws_fitness_by_generation(ax):
    model = fit()
    best, mean = ec.plots.history(model, ax).lines
    np.testing.assert_array_equal(best.get_xydata(), model.history_[["generation", "best_fitness"]])
    np.testing.assert_array_equal(mean.get_ydata(), model.history_["mean_fitness"])
    with pytest.raises(ValueError, match="columns must be some of"):
        ec.plots.history(model, ax, columns=["joy"])


def test_history_of_a_map_is_its_error_by_step(ax):
    ec.plots.history(fit("som:steps=500", 3), ax)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("step", "quantisation error")


def test_alternatives_ring_the_chosen_answer(ax):
    model = fit()
    answers, chosen = ec.plots.alternatives(model, ax).lines
    wanted = {each.n_clusters_: each.fitness_ for each in (model, *model.alternatives_)}
    assert len(wanted) > 1
    assert dict(answers.get_xydata().tolist()) == wanted
    assert chosen.get_xydata().tolist() == [[3, model.fitness_]]


def test_the_tree_has_a_leaf_for_each_cluster_and_parents_above_children(ax):
    model = fit("growing", 3)
    places = drawn(ec.plots.growth_tree(model, ax), "_nodes").get_offsets()
    parents, leaves = model.solution_.tree[:, 0].astype(int), model.solution_.tree[:, 3] >= 0
    assert sorted(places[leaves, 0]) == [0, 1, 2]
    np.testing.assert_array_equal(places[1:, 1], places[parents[1:], 1] + 1)
    assert sum("cluster" in text.get_text() for text in ax.texts) == 3


@pytest.mark.parametrize(("topology", "corners"), [("rectangular", 4), ("hexagonal", 6)])
def test_the_u_matrix_has_a_cell_on_each_node(ax, topology, corners):
    model = fit(f"som:shape=3,5,steps=500,topology={topology}", 3)
    cells = drawn(ec.plots.u_matrix(model, ax), "_cells")
    outlines = np.array([path.vertices[:-1] for path in cells.get_paths()])
    assert outlines.shape == (15, corners, 2)
    np.testing.assert_allclose(outlines.mean(axis=1), model.solution_.grid, atol=1e-9)
    np.testing.assert_array_equal(cells.get_array(), model.solution_.u_matrix.ravel())


def test_the_graph_joins_its_nodes_in_the_users_units(ax):
    model = fit("growing_neural_gas:steps=2000")
    segments = drawn(ec.plots.graph(model, X, ax), "_edges").get_segments()
    nodes = model.denormalise(model.solution_.centres)
    np.testing.assert_allclose(segments, nodes[model.solution_.edges])


def test_a_plot_of_another_strategy_says_which_one(ax):
    with pytest.raises(ValueError, match=r"from KMeans, has no U-matrix.*'som'"):
        ec.plots.u_matrix(fit("kmeans", 3), ax)
    with pytest.raises(NotFittedError):
        ec.plots.growth_tree(ec.EvoClust(), ax)


def test_a_comparison_shows_limits_and_failures_under_their_own_labels(ax):
    result = ec.compare(
        X,
        Y,
        strategies={r"$\oops{$": "kmeans:n_init=1,init=random", "bad": KMeans(n_init=0)},
        distances=["euclidean", "manhattan"],
        n_clusters=5,
        runs=3,
        random_state=0,
        n_jobs=1,
    )
    ec.plots.comparison(result, ax).figure.savefig(io.BytesIO(), format="png")
    table = result.summary()
    names = [label.get_text() for label in ax.get_yticklabels()]
    assert names == (table["strategy"] + ", " + table["distance"]).tolist()
    bars = np.array(ax.containers[0].lines[2][0].get_segments()[:2])[:, :, 0]
    np.testing.assert_allclose(bars, table[["ari_low", "ari_high"]][:2])
    assert [text.get_text() for text in ax.texts] == ["failed"] * 2
    ec.plots.comparison(result, ax, score="seconds", top=2)
    assert ax.get_title("left") == "The best 2 of 4 cells"


@pytest.mark.parametrize(("k", "leaves"), [(3, None), (3, 3), (1, 1), (1, 5)])
def test_a_line_through_the_tree_crosses_the_clusters_of_that_level(ax, k, leaves):
    rows = make_blobs(200, centers=5, random_state=1)[0]
    model = ec.EvoClust(k, "kmeans", random_state=0).fit(rows)
    assert ec.plots.tree(model, ax, leaves=leaves) is ax
    (lines,) = ax.collections
    ends = np.array([line[:2, 0] for line in lines.get_segments()])
    shares = np.square((np.array(lines.get_linewidths()) - 0.8) / 4)
    for place, tick in zip(ax.get_xticks(), ax.get_xticklabels(), strict=True):
        crossed = (ends[:, 0] < place) & (place < ends[:, 1])
        sizes = np.bincount(model.cut(int(tick.get_text())).labels_)
        assert sorted(shares[crossed] * 200) == pytest.approx(sorted(sizes))
    assert len(ax.get_yticks()) == (leaves or 9)
    assert sorted(text.get_text() for text in ax.texts) == list(map(str, range(k)))
    with pytest.raises(ValueError, match="leaves must be a whole number from"):
        ec.plots.tree(model, ax, leaves=k - 1)
