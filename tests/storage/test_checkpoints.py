"""Checkpoints of every released version resume from their population."""

import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest

import evoclust as ec

FIXTURES = Path(__file__).parent / "fixtures"
RUNS = runpy.run_path(str(FIXTURES / "make.py"))["checkpointed_runs"]()


def resume(path, X, seed=0, **settings):
    strategy = ec.MessyGA(generations=2, patience=None, checkpoint=path)
    return ec.EvoClust(strategy=strategy, random_state=seed, **settings).fit(X)


@pytest.mark.parametrize(
    "saved",
    sorted(FIXTURES.glob("*/checkpoints/*")),
    ids=lambda path: f"{path.parents[1].name}-{path.stem}",
)
def test_a_checkpoint_resumes_from_its_population(saved, tmp_path, monkeypatch):
    path, (X, settings) = shutil.copy(saved, tmp_path), RUNS[saved.stem]
    with pytest.raises(ValueError, match="from a run with other"):
        resume(path, X[:, ::-1] ** 2, **settings)
    assert Path(path).read_bytes() == saved.read_bytes()

    monkeypatch.delattr("evoclust.evolution._breeding.Breeder.found")  # so none is made afresh
    model = resume(path, X, **settings)
    assert model.history_["generation"].tolist() == [0, 1, 2]
    if "distance" not in settings:
        assert np.bincount(model.labels_) == pytest.approx([len(X) / 3] * 3, rel=0.01)
    assert resume(path, X, **settings).labels_.tolist() == model.labels_.tolist()  # as rewritten


@pytest.mark.parametrize(("change", "cause"), [({"seed": 1}, "settings"), ({"rows": 299}, "data")])
def test_a_small_change_to_a_run_of_version_1_is_refused(change, cause, tmp_path):
    path = shutil.copy(FIXTURES / "version1/checkpoints/small.checkpoint", tmp_path)
    with pytest.raises(ValueError, match=f"other {cause}"):
        resume(path, RUNS["small"][0][: change.get("rows")], change.get("seed", 0))
