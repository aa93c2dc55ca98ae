"""A coarser level has centres of the kind that its model has."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import evoclust as ec

NOISE = np.random.default_rng(0).normal(0, 0.3, (150, 2))
X = np.resize([[10, 176], [10, -176], [-40, 20]], (150, 2)) + NOISE


def test_towns_across_the_date_line_are_joined_there():
    level = ec.EvoClust(distance="haversine", random_state=0).fit(X).cut(2)
    assert np.abs(level.cluster_centers_[0]) == pytest.approx([10, 180], abs=0.2)
    assert level.summary()["spread_x1"][0] == pytest.approx(4, abs=0.2)


def test_each_level_has_its_medoids():
    D = cdist(X, X)
    model = ec.EvoClust(distance="precomputed", random_state=0).fit(D)
    for level in map(model.cut, (1, 2, 5)):
        assert level.labels_[level.medoid_indices_].tolist() == list(range(level.n_clusters_))
        np.testing.assert_allclose(level.cluster_centers_, D[level.medoid_indices_], atol=1e-6)
