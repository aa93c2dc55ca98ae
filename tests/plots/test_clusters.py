import io

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.path import Path
from sklearn.datasets import make_blobs
from sklearn.metrics import silhouette_score

import evoclust as ec
from evoclust.plots._outlines import cost_contour, projected_contour
from evoclust.plots._view import View

X, Y = make_blobs(150, 5, cluster_std=0.6, random_state=2)


def kmeans(rows, k=3, **settings):
    return ec.EvoClust(k, "kmeans", random_state=0, **settings).fit(rows)


def drawn(ax, label):
    return [each for each in ax.collections if each.get_label().startswith(label)]


def points(ax, label="_rows"):
    return np.asarray(drawn(ax, label)[0].get_offsets())


def enclosed(lines, rows):
    """The share of rows inside an odd number of lines, as the rows of a ring are."""
    return np.mean(sum(Path(line).contains_points(rows).astype(int) for line in lines) % 2)


def ring(n, noise, d=2):
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, 2 * np.pi, n)
    rows = rng.normal(0, noise, (n, d))
    rows[:, :2] += np.column_stack([np.cos(angles), np.sin(angles)])
    return rows


class Box(ec.NeuronOrder):
    """Even over the cube from -1 to 1: an order with edges, and no sampler of its own."""

    def cost(self, X, tensor):
        return np.where((np.abs(X) <= 1).all(axis=1), len(tensor) * np.log(2), np.inf)

    def moments(self, tensor):
        return tensor, np.eye(len(tensor)) / 3


@pytest.mark.parametrize(("order", "d"), [(1, 2), (2, 2), (3, 2), (4, 2), (2, 4), (3, 4)])
def test_a_contour_encloses_its_share_of_the_neuron(ax, order, d):
    rows = ring(300, 0.05, d) * np.arange(1, d + 1) + 100
    model = ec.EvoClust(1, ec.MessyGA(links=False, generations=0), [order], random_state=0)
    sample = model.fit(rows).sample(3000)[0]
    ec.plots.clusters(model, sample, ax, contour=0.8)
    (contour,) = drawn(ax, "_neuron")
    shown = np.vstack([points(ax), *(each.get_offsets() for each in drawn(ax, "outliers"))])
    assert enclosed(contour.get_segments(), shown) == pytest.approx(0.8, abs=0.03)
    if order >= 3:
        assert enclosed(contour.get_segments(), shown.mean(axis=0, keepdims=True)) == 0


def test_a_very_thin_ring_has_two_whole_lines():
    rows, order = ring(500, 0.004), ec.Curve()
    tensor = order.start(rows, np.ones(500), ec.Prior.plain(rows))
    for _ in range(5):
        tensor = order.update(
            order.gather(rows, np.ones(500), tensor), tensor, ec.Prior.plain(rows)
        )
    assert len(cost_contour(ec.Neuron(order, tensor), 0.9, rows)) == 2


def test_a_users_order_is_outlined_by_its_own_cost_and_not_by_its_moments():
    corners = 0.85 * np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])
    sides = 1.15 * np.array([[1, 0], [0, 1]])
    flat = cost_contour(ec.Neuron(Box(), np.zeros(2)), 0.9, np.empty((0, 2)))
    view = View(lambda Z: Z[:, :2], ("a", "b"))
    shadow = projected_contour(ec.Neuron(Box(), np.zeros(3)), 0.98, view, np.empty((0, 3)))
    for lines in (flat, shadow):
        assert enclosed(lines, corners) == 1
        assert enclosed(lines, sides) == 0


@pytest.mark.parametrize("d", [2, 5])
def test_a_cost_that_is_no_density_encloses_its_share_of_the_rows(ax, d):
    ec.plots.clusters(ec.EvoClust(3, "hon", random_state=0).fit(X[:, :d]), X[:, :d], ax)
    lines = [line for each in drawn(ax, "_neuron") for line in each.get_segments()]
    assert enclosed(lines, points(ax)) == pytest.approx(0.9, abs=0.05)


def test_chosen_columns_are_drawn_in_their_own_units_and_coloured_by_cluster(ax):
    frame = pd.DataFrame(X, columns=list("abcde"))
    model = kmeans(frame)
    assert ec.plots.clusters(model, frame[list("edcba")], ax, columns=["d", 1]) is ax
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("d", "b")
    labels = dict(zip(map(tuple, X[:, [3, 1]]), model.labels_, strict=True))
    paints = map(tuple, drawn(ax, "_rows")[0].get_facecolors())
    pairs = {(labels[tuple(row)], paint) for row, paint in zip(points(ax), paints, strict=True)}
    assert len(pairs) == len({paint for _, paint in pairs}) == 3


@pytest.mark.parametrize("n_noisy", [3, 60])
def test_the_projection_shows_clusters_that_wider_columns_would_hide(ax, n_noisy):
    noise = np.random.default_rng(0).normal(size=(150, 2)) @ np.ones((2, n_noisy)) * 9
    rows = np.column_stack([X[:, :2], noise])
    centres = np.array([np.r_[X[k == Y, :2].mean(axis=0), np.zeros(n_noisy)] for k in range(3)])

    class Known(ec.Strategy):
        def search(self, problem):
            return ec.Solution.from_prototypes(centres, problem.distance, np.ones(3), 1.0)

    model = ec.EvoClust(3, Known(), normaliser="none").fit(rows)
    ec.plots.clusters(model, rows, ax, contour=None)
    paints = np.unique(drawn(ax, "_rows")[0].get_facecolors(), axis=0, return_inverse=True)[1]
    assert silhouette_score(points(ax) / points(ax).std(axis=0), paints) > 0.3
    assert f"projected from {n_noisy + 2} columns" in ax.get_title("right")


def test_a_long_table_is_thinned_and_keeps_its_small_cluster(ax):
    rng = np.random.default_rng(0)
    rows = np.vstack([rng.random((50_000, 2)), rng.random((25, 2)) + 50])
    ec.plots.clusters(kmeans(rows[-500:], 2), rows, ax, max_points=500)
    assert len(points(ax)) < 550
    assert np.count_nonzero(points(ax)[:, 0] > 25) == 25
    assert "of 50,025 rows" in ax.get_title("right")


def test_a_wild_value_and_missing_cells_are_accounted_for(ax):
    rows = X[:, :2].copy()
    model = kmeans(rows)
    rows[0, 0], rows[1, 1], rows[2] = 1e7, np.nan, np.nan
    ec.plots.clusters(model, rows, ax)
    assert ax.get_xlim()[1] < 100
    assert ax.get_title("right") == "147 of 150 rows\n1 outlier off the plot"


def test_one_column_is_a_histogram_whose_bins_suit_rounded_values(ax):
    rows = np.tile(np.arange(100.0), 5)[:, None]
    ec.plots.clusters(kmeans(rows, 1), rows, ax)
    heights = [bar.get_height() for bar in ax.patches]
    assert sum(heights) == 500
    assert len(set(heights[:-1])) == 1


@pytest.mark.parametrize(
    "rows",
    [X[:1], X[:2, :2], np.ones((9, 2)), np.ones((9, 40)), X[:, [0, 0]], X[:, :3] * [1e9, 0, 1e-9]],
    ids=["one row", "two rows", "tied", "tied and wide", "a line", "odd scales"],
)
def test_degenerate_tables_are_drawn(ax, rows):
    ec.plots.clusters(ec.EvoClust(1, random_state=0).fit(rows), rows, ax)
    assert np.isfinite([*ax.get_xlim(), *ax.get_ylim()]).all()
    assert len(points(ax)) > len(rows) / 2


@pytest.mark.parametrize("d", [1, 2, 3])
def test_column_names_are_never_mathematics(ax, d):
    frame = pd.DataFrame(X[:, :d], columns=[r"$\oops{$", "$a_^$\n", "$^^$" * 99][:d])
    ec.plots.clusters(kmeans(frame), frame, ax)
    ax.figure.savefig(io.BytesIO(), format="png")
    assert "$" in ax.get_xlabel()
    assert len(ax.get_ylabel()) < 80


def test_without_axes_a_new_figure_is_made():
    pyplot.switch_backend("agg")
    ax = ec.plots.clusters(kmeans(X), X, contour=None)
    assert ax.figure is pyplot.gcf()
    pyplot.close(ax.figure)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": ["x0", "weight"]}, "no column 'weight'"),
        ({"columns": [0, 1, 2]}, "one column or two"),
        ({"contour": 90}, "between 0 and 1"),
        ({"max_points": 0}, "max_points"),
    ],
)
def test_bad_options_are_refused(ax, options, message):
    with pytest.raises(ValueError, match=message):
        ec.plots.clusters(kmeans(X), X, ax, **options)


def test_long_tails_are_drawn_apart_under_axes_with_different_names(ax):
    rng = np.random.default_rng(0)
    orders = rng.geometric(0.3, 900)
    frame = pd.DataFrame({"recency": rng.uniform(1, 540, 900) / orders, "frequency": orders})
    frame["monetary"] = orders * rng.lognormal(3, 1, 900)
    ec.plots.clusters(kmeans(frame, 4), frame, ax)
    x, y = ({name for name in frame if name in axis} for axis in (ax.get_xlabel(), ax.get_ylabel()))
    assert x and y and not x & y
    assert abs(np.corrcoef(points(ax).T)[0, 1]) < 0.2


def test_levels_are_named_on_their_axis_and_have_no_outlines(ax):
    frame = pd.DataFrame({"plan": np.array(["$a^$", "b", "c"])[Y], "x": X[:, 0]})
    ec.plots.clusters(kmeans(frame), frame, ax)
    ax.figure.savefig(io.BytesIO(), format="png")
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["$a^$", "b", "c"]
    places = dict(zip(points(ax)[:, 1], np.rint(points(ax)[:, 0]), strict=True))
    assert all(places.get(x, y) == y for x, y in zip(X[:, 0], Y, strict=True))
    assert not drawn(ax, "_neuron")


def test_clusters_that_no_plane_shows_are_embedded(ax):
    rows = np.random.default_rng(0).normal(size=(240, 24)) + 9 * np.tile(np.eye(24), (10, 1))
    model, scores = kmeans(rows, 24), {}
    for embed in (False, None):
        ax.clear()
        ec.plots.clusters(model, rows, ax, embed=embed)
        paints = np.unique(drawn(ax, "_rows")[0].get_facecolors(), axis=0, return_inverse=True)[1]
        scores[embed] = silhouette_score(points(ax), paints)
    assert "t-SNE from 24 columns" in ax.get_title("right") and scores[None] > 0.7 > scores[False]


def test_places_on_both_sides_of_longitude_180_are_drawn_together(ax):
    places = np.random.default_rng(0).normal(size=(90, 2)) + np.array([-17, 180])
    frame = pd.DataFrame({"lat": places[:, 0], "lon": (places[:, 1] + 180) % 360 - 180})
    ec.plots.clusters(kmeans(frame, 2, distance="haversine"), frame, ax)
    assert ax.get_xlabel() == "lon" and np.ptp(points(ax)[:, 0]) < 10
    assert ax.xaxis.get_major_formatter()(points(ax)[:, 0].max(), 0).startswith("-17")
