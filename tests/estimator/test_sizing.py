import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import evoclust as ec

rng = np.random.default_rng(0)
TRUTH = np.repeat(range(4), [200, 150, 100, 12])
X = np.array([(0, 0), (12, 0), (6, 10), (6, 26)])[TRUTH] + rng.normal(size=(len(TRUTH), 2))
QUICK = {"esom": "esom:generations=2", "ehon": "ehon:generations=2"}


def fit(size, k=None, weights=None, table=X, **settings):
    model = ec.EvoClust(k, min_cluster_size=size, random_state=0, **settings)
    return model.fit(table, sample_weight=weights)


@pytest.mark.parametrize("size", [30, 0.1])
def test_a_small_cluster_joins_its_neighbour(size):
    assert fit(12).n_clusters_ == 4
    model = fit(size)
    assert adjusted_rand_score(np.minimum(TRUTH, 2), model.labels_) == 1
    assert all(np.bincount(other.labels_).min() >= 30 for other in model.alternatives_)


@pytest.mark.parametrize("strategy", ec.available()["strategies"])
def test_every_strategy_makes_k_clusters_that_are_large_enough(strategy):
    model = fit(100, 4, strategy=QUICK.get(strategy, strategy))
    assert model.n_clusters_ == 4
    assert np.bincount(model.labels_).min() >= 100
    assert (model.predict(X) == model.labels_).all()


def test_a_weight_counts_as_rows():
    assert fit(30, weights=np.where(TRUTH == 3, 3, 1), strategy="kmeans", k=4).labels_[-1] == 3
    assert (
        fit(30, weights=np.where(TRUTH == 3, 3, 1), strategy="kmeans", k=4).labels_ == 3
    ).sum() == 12


def test_the_size_holds_on_all_rows_of_a_sampled_table():
    table = (
        np.random.default_rng(0).normal(size=(30_000, 2)) + 9 * (np.arange(30_000) < 3000)[:, None]
    )
    assert np.bincount(fit(0.45, 2, table=table).labels_).min() >= 13_500


@pytest.mark.parametrize(
    ("size", "settings", "message"),
    [
        (0, {}, "whole number of rows, or a share"),
        (2.5, {}, "whole number of rows, or a share"),
        (0.3, {"k": 4}, "room for only 3"),
        (500, {}, "room for only 0"),
        (40, {"k": 2, "table": np.r_[np.zeros(90), np.arange(1, 11)][:, None]}, "rows are equal"),
    ],
)
def test_a_size_that_cannot_be_honoured_is_refused(size, settings, message):
    with pytest.raises(ValueError, match=message):
        fit(size, **settings)
