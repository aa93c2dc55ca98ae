import sys
from types import SimpleNamespace

import numpy as np
import pytest

import evoclust as ec
from evoclust import _registry as registry
from evoclust._registry import plugins


class Tuned(ec.Distance):
    weight: float = 1.0
    shape: object = None
    mode: object = None

    def pairwise(self, X, Y):
        return self.weight * np.abs(X[:, None] - Y).sum(axis=2)


class Other(Tuned):
    pass


def plugin(title="Mine", hook="evoclust_distances", answer=None, **classes):
    method = ec.hookimpl(lambda self: classes if answer is None else answer())
    return type(title, (), {hook: method})()


@pytest.fixture(autouse=True)
def fresh(monkeypatch):
    monkeypatch.setattr(plugins, "_registry", plugins.Registry())


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Put a distribution with one module and its entry point on the path."""

    def install(name, source):
        (tmp_path / f"{name}.py").write_text(source)
        info = tmp_path / f"{name}-1.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[evoclust]\n{name} = {name}\n")
        monkeypatch.syspath_prepend(tmp_path)

    yield install
    for path in tmp_path.glob("*.py"):
        sys.modules.pop(path.stem, None)


OFFERS_TAXI = """
import evoclust as ec
class Taxi(ec.Minkowski):
    pass
@ec.hookimpl
def evoclust_distances():
    return {"taxi": Taxi}
"""


def test_the_built_in_names():
    names = ec.available()
    assert list(names) == ["distances", "normalisers", "neuron_orders", "strategies"]
    assert {"euclidean", "manhattan", "chebyshev", "cosine"} <= set(names["distances"])
    assert {"auto", "minmax", "range", "zscore", "robust", "none"} <= set(names["normalisers"])
    assert {"messy_ga", "growing", "kmeans"} <= set(names["strategies"])
    assert registry.failures() == {}


def test_register_and_unregister():
    mine = plugin(tuned=Tuned)
    ec.register(mine)
    ec.register(mine)
    assert registry.name_of(registry.resolve("distances", "tuned")) == ("distances", "tuned")
    ec.unregister(mine)
    assert "tuned" not in ec.available()["distances"]
    with pytest.raises(ValueError, match="Tuned has no registered name"):
        registry.name_of(Tuned())
    with pytest.raises(ValueError, match="not a registered plugin"):
        ec.unregister(mine)


def test_two_plugins_of_one_class_name():
    ec.register(plugin(tuned=Tuned))
    ec.register(plugin(other=Other))
    assert {"tuned", "other"} <= set(registry.classes("distances"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("tuned:weight=2", {"weight": 2}),
        ("tuned: weight = inf , mode=k-means++", {"weight": np.inf, "mode": "k-means++"}),
        ("tuned:shape=3,4,weight=1e-3", {"shape": (3, 4), "weight": 0.001}),
        ("tuned:shape=(3, 4),mode=False", {"shape": (3, 4), "mode": False}),
        ("tuned:weight=none,mode=a/b:c.npz", {"weight": None, "mode": "a/b:c.npz"}),
    ],
)
def test_settings_in_text(text, expected):
    ec.register(plugin(tuned=Tuned))
    assert registry.resolve("distances", text).get_params() == Tuned(**expected).get_params()


@pytest.mark.parametrize(
    ("kind", "spec", "message"),
    [
        ("distances", "euclidian", "unknown distance 'euclidian'; choose from .*euclidean"),
        ("distances", "minkowski:q=1", "no setting 'q'; it has p"),
        ("distances", "minkowski:3", "write minkowski:setting=value"),
        ("distances", "minkowski:p=1,p=2", "'p' twice"),
        ("distances", "minkowski:p=0", "Minkowski.*p "),
        ("distances", ec.Minkowski, r"write Minkowski\(\)"),
        ("normalisers", ec.Minkowski(), "evoclust.Normaliser"),
        ("neuron_orders", 0, "at least 1"),
        ("neuron_orders", 2.5, "evoclust.NeuronOrder"),
        ("neuron_orders", True, "evoclust.NeuronOrder"),
    ],
)
def test_bad_specs(kind, spec, message):
    with pytest.raises(ValueError, match=message):
        registry.resolve(kind, spec)


def test_orders_by_number():
    specs = (1, "2", np.int64(4), "curve")
    assert [registry.resolve("neuron_orders", spec).label for spec in specs] == [1, 2, 4, 3]


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (plugin(euclidean=Tuned), "'evoclust .built in.' and 'Mine'.*'euclidean'"),
        (plugin(hook="evoclust_distance", tuned=Tuned), "Mine.*evoclust_distance'"),
        (plugin(tuned=Tuned()), "Mine.*not a subclass of evoclust.Distance"),
        (plugin(hook="evoclust_strategies", tuned=Tuned), "Mine.*evoclust.Strategy"),
        (plugin(answer=lambda: [Tuned]), "Mine.*not list"),
        (plugin(answer=lambda: {"a:b": Tuned}), "Mine.*'a:b'"),
        (plugin(answer=lambda: 1 / 0), "Mine.*ZeroDivisionError"),
        (SimpleNamespace(evoclust_distances=dict), "hookimpl"),
    ],
)
def test_a_faulty_plugin_is_named_and_leaves_no_trace(bad, message):
    before = ec.available()
    with pytest.raises(ValueError, match=message):
        ec.register(bad)
    assert ec.available() == before
    assert registry.resolve("distances", "euclidean").is_euclidean


def test_an_installed_plugin_that_raises_costs_only_itself(install):
    install("broken_one", "raise RuntimeError('no licence')")
    install("sound_one", OFFERS_TAXI)
    with pytest.warns(UserWarning, match="broken_one.*no licence"):
        assert "taxi" in ec.available()["distances"]
    assert registry.failures() == {"broken_one": "RuntimeError: no licence"}
    with pytest.raises(ValueError, match=r"unknown distance 'its'.*broken_one"):
        registry.resolve("distances", "its")


def test_two_installed_plugins_with_one_name(install):
    install("taxi_a", OFFERS_TAXI)
    install("taxi_b", OFFERS_TAXI)
    with pytest.raises(ValueError, match=r"(?=.*taxi_a)(?=.*taxi_b).*'taxi'"):
        registry.resolve("distances", "taxi")
    assert registry.resolve("distances", "euclidean").is_euclidean
    assert "taxi" in next(iter(registry.failures().values()))


def test_any_class_with_pairwise_is_a_distance():
    class Plain:
        def pairwise(self, X, Y):
            return np.abs(X - Y.T) if len(Y) > 1 else np.full((len(X), 1), np.nan)

    ec.register(plugin(plain=Plain))
    distance = registry.resolve("distances", "plain")
    X = np.array([[0.0], [9.0]])
    assert distance.nearest(X, np.array([[8.0], [1.0]]))[0].tolist() == [1, 0]
    with pytest.raises(ValueError, match=r"Plain\.pairwise returned NaN"):
        distance.nearest(X, X[:1])
