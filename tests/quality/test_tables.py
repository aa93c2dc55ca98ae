"""The default estimator on public tables."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.metrics import adjusted_rand_score

import evoclust as ec


def misassigned(X, truth, **settings):
    fits = [
        ec.EvoClust(len(set(truth)), random_state=seed, **settings).fit(X) for seed in range(10)
    ]
    return np.mean([ec.misassigned(truth, model.labels_) for model in fits])


@pytest.mark.parametrize(("load", "most"), [(load_iris, 5), (load_wine, 8)])
def test_misassigned_rows_with_k_given(load, most):
    assert misassigned(*load(return_X_y=True)) <= most


def test_misassigned_rows_of_glass(data_dir):
    table = pd.read_csv(data_dir / "uci" / "glass.csv")
    truth = table.pop("class")
    # Ramanathan and Guan print 110, and a mean of ten seeds has a standard error of 1.5.
    assert misassigned(table, truth, kinds="real") <= 113
    # Taking barium and iron as inflated at zero costs some three rows: 112.9 over 80 seeds.
    assert misassigned(table, truth) <= 116


def test_digits_are_told_apart_better_than_by_k_means():
    X, truth = load_digits(return_X_y=True)
    labels = ec.EvoClust(10, random_state=0).fit_predict(X)
    assert adjusted_rand_score(truth, labels) >= 0.7  # the best of ten K-means runs has .67


@pytest.mark.parametrize("left_out", [[], ["year"]])
def test_penguins_are_three_species(data_dir, left_out):
    table = pd.read_csv(data_dir / "as-saved" / "penguins.csv").dropna(subset="body_mass_g")
    model = ec.EvoClust(random_state=0).fit(table.select_dtypes("number").drop(columns=left_out))
    assert model.n_clusters_ == 3
    assert adjusted_rand_score(table["species"], model.labels_) >= 0.9
