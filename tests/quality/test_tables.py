"""The default estimator on public tables."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import evoclust as ec


@pytest.mark.parametrize(("name", "most"), [("iris", 5), ("wine", 8), ("glass", 110)])
def test_misassigned_rows_with_k_given(data_dir, name, most):
    table = pd.read_csv(data_dir / "uci" / f"{name}.csv")
    truth = table.pop("class")
    fits = [ec.EvoClust(truth.nunique(), random_state=seed).fit(table) for seed in range(10)]
    assert np.mean([ec.misassigned(truth, model.labels_) for model in fits]) <= most


@pytest.mark.parametrize("left_out", [[], ["year"]])
def test_penguins_are_three_species(data_dir, left_out):
    table = pd.read_csv(data_dir / "as-saved" / "penguins.csv").dropna(subset="body_mass_g")
    model = ec.EvoClust(random_state=0).fit(table.select_dtypes("number").drop(columns=left_out))
    assert model.n_clusters_ == 3
    assert adjusted_rand_score(table["species"], model.labels_) >= 0.9
