"""Files written earlier still load, and mean what they meant. See fixtures/make.py."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evoclust as ec
from evoclust import _registry as registry
from evoclust._storage.models import VERSION

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.mark.parametrize(
    "path",
    sorted(FIXTURES.glob("*/*.evoclust")),
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
def test_an_old_file_gives_its_old_answers(path, tmp_path):
    expected = json.loads(path.with_suffix(".json").read_text())
    model, rows = ec.load(path), pd.DataFrame(expected["rows"])
    assert_answers(model, rows, expected)
    if "cut" in expected:
        assert model.cut(model.n_clusters_ + 2).predict(rows).tolist() == expected["cut"]
    for kind in {"alternatives", "hall_of_fame"} & set(expected):
        for other, answers in zip(getattr(model, f"{kind}_"), expected[kind], strict=True):
            assert_answers(other, rows, answers)
    ec.save(model, tmp_path / "again")
    assert_answers(ec.load(tmp_path / "again"), rows, expected)


def assert_answers(model, rows, expected):
    assert model.predict(rows).tolist() == expected["labels"]
    np.testing.assert_allclose(model.score_samples(rows), expected["scores"], rtol=1e-6)
    assert model.summary()["size"].tolist() == expected["sizes"]
    assert np.bincount(model.labels_[model.labels_ >= 0]).tolist() == expected["sizes"]
    if "outliers" in expected:
        assert model.judge(rows).outliers.tolist() == expected["outliers"]


def test_every_strategy_has_a_file_of_the_current_version():
    bundled = {
        name
        for name, cls in registry.classes("strategies").items()
        if cls.__module__.partition(".")[0] in ("evoclust", "evoclust_plugins")
    }
    assert {path.stem for path in FIXTURES.glob(f"version{VERSION}/*.evoclust")} >= bundled


def test_the_prior_of_version_1_moves_out_of_the_extras():
    model = ec.load(FIXTURES / "version1" / "messy_ga.evoclust")
    for solution in (each.solution_ for each in (model, *model.hall_of_fame_)):
        assert not solution.extras
        assert solution.prior.shape.shape == (2, 2)
    assert model.solution_.prior.n_rows == 300


@pytest.mark.parametrize("name", ["messy_ga", "kmeans"])
def test_only_version_1_has_no_stability(name):
    old, new = (ec.load(FIXTURES / f"version{n}" / f"{name}.evoclust") for n in (1, 2))
    for model in (old, *old.alternatives_):
        assert np.isnan(model.stability_) and model.summary()["stability"].isna().all()
        assert not model.summary().drop(columns="stability").isna().any(axis=None)
    assert 0.5 < new.stability_ <= 1 and new.summary()["stability"].between(0.5, 1).all()


def test_the_settings_of_version_1_come_back():
    model = ec.load(FIXTURES / "version1" / "odd_settings.evoclust")
    assert model.orders == {1, 2} and isinstance(model.random_state, np.random.Generator)
    assert "<not saved: the function <lambda>>" in repr(model.strategy)
    assert model.strategy.init.n_clusters_ == 2
    assert isinstance(model.strategy.init.random_state, np.random.RandomState)
