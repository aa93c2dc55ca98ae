"""The manual's code runs, its links lead somewhere, and its scores agree."""

import re
import runpy
import sys
from pathlib import Path
from types import ModuleType

import matplotlib
import pytest
from matplotlib import pyplot

import evoclust as ec

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = sorted(ROOT.glob("examples/*.py"))
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def python_blocks(page):
    """Each block's code, padded so that a traceback gives its line in the page."""
    text = page.read_text(encoding="utf-8")
    return [
        "\n" * text.count("\n", 0, block.start(2)) + block[2]
        for block in BLOCK.finditer(text)
        if block[1] == "python"
    ]


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """An empty directory to run in. Plugins that are registered there are removed afterwards."""
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    registered, register, unregister = [], ec.register, ec.unregister
    monkeypatch.setattr(ec, "register", lambda it: (register(it), registered.append(it))[0])
    monkeypatch.setattr(ec, "unregister", lambda it: (unregister(it), registered.remove(it))[0])
    yield tmp_path
    pyplot.close("all")
    for plugin in registered:
        unregister(plugin)


@pytest.mark.parametrize("page", list(filter(python_blocks, PAGES)), ids=lambda page: page.name)
def test_a_pages_code_runs(page, scratch, monkeypatch):
    script = ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", script)
    for code in python_blocks(page):
        exec(compile(code, str(page), "exec"), vars(script))


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_an_example_runs_and_has_something_to_show(example, scratch, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [str(example)])
    runpy.run_path(str(example), run_name="__main__")
    assert capsys.readouterr().out or list(scratch.iterdir())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_repeats_only_scores_that_the_benchmarks_page_has():
    readme, measured = (
        set(re.findall(r"(?<![\w.])\.\d\d+", prose(ROOT / name)))
        for name in ("README.md", "docs/benchmarks.md")
    )
    assert readme and readme <= measured
