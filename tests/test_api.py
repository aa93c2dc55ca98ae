"""Every public name has a whole docstring, an example that runs, and a page in the reference."""

import dataclasses
import doctest
import inspect
import pkgutil
import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from numpydoc.docscrape import NumpyDocString
from numpydoc.validate import validate

import evoclust as ec

SOURCES = Path(__file__).parents[1] / "docs/api"
public = SimpleNamespace(**runpy.run_path(str(SOURCES / "public.py")))
OBJECTS = public.names() | {
    f"{name}.{member}": value
    for name, cls in public.names().items()
    if inspect.isclass(cls)
    for member, value in public.members(cls).items()
}
# An extended summary, See Also, a verb's form, and the type of an annotated parameter.
OPTIONAL = {"ES01", "SA01", "SS05", "PR04"}
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def faults(name):
    value, waived = OBJECTS[name], set(OPTIONAL)
    if public.is_property(value):
        waived |= {"EX01", "RT01"}
    elif inspect.isclass(value) and public.is_made_by_evoclust(value):
        waived |= {"PR01"}
    return [message for code, message in validate(name)["errors"] if code not in waived]


def attributes_of(cls):
    section = NumpyDocString(inspect.getdoc(cls))["Attributes"]
    return {name for each in section for name in each.name.split(", ")}


@pytest.mark.parametrize("name", OBJECTS)
def test_a_docstring_passes_numpydoc(name):
    assert faults(name) == [], "complete it, or list it as INTERNAL in docs/api/public.py"


@pytest.mark.parametrize("name", [n for n, v in OBJECTS.items() if ">>>" in (v.__doc__ or "")])
def test_an_example_prints_what_it_says(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    # Only what the reference's first page says is imported, and nothing of the example's module.
    given = {"__name__": "__main__", "ec": ec, "np": np}
    test = doctest.DocTestParser().get_doctest(OBJECTS[name].__doc__, given, name, None, 0)
    runner = doctest.DocTestRunner(verbose=False, optionflags=FLAGS)
    report = []
    result = runner.run(test, out=report.append)
    pyplot.close("all")
    assert not result.failed, "".join(report)
    assert result.attempted and not result.skipped


def test_stated_defaults_are_the_real_ones():
    stated, real = {}, {}
    for name, value in OBJECTS.items():
        for each in NumpyDocString(inspect.getdoc(value) or "")["Parameters"]:
            if found := re.search(r"default=(.*)", each.type):
                stated[name, each.name] = eval(found[1])
                real[name, each.name] = inspect.signature(value).parameters[each.name].default
    assert stated and stated == real


def test_signatures_can_be_inspected():
    """`inspect` evaluates annotations, so one that names a late import must stay text."""
    assert "self" in inspect.signature(ec.EvoClust.summary).parameters
    for value in filter(callable, OBJECTS.values()):
        inspect.signature(value)


def test_the_reference_has_every_public_name():
    index = (SOURCES / "index.rst").read_text(encoding="utf-8")
    assert sorted(re.findall(r"^   (evoclust\S+)$", index, re.MULTILINE)) == sorted(public.names())
    assert {name.rpartition(".")[2] for name in public.exported()} <= {*re.findall(r"\w+", index)}


def test_no_module_is_forgotten():
    found = {f"evoclust.{each.name}" for each in pkgutil.iter_modules(ec.__path__)}
    unlisted = {name for name in found - {*public.MODULES} if "._" not in name}
    assert unlisted == {"evoclust.cli"}  # its reference is --help


def test_every_fitted_attribute_is_described():
    model = ec.EvoClust(1, "kmeans").fit([[0.0], [1.0]])
    described = attributes_of(ec.EvoClust) | public.members(ec.EvoClust).keys()
    assert {name for name in dir(model) if re.fullmatch(r"[a-z]\w*_", name)} <= described


def test_the_described_attributes_of_dataclasses_exist():
    for cls in filter(dataclasses.is_dataclass, public.classes().values()):
        assert attributes_of(cls) <= {*dir(cls), *cls.__dataclass_fields__}
