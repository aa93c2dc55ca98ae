"""Sphinx's settings for the API reference: ``sphinx-build -W docs/api build/api``."""

import inspect
import sys
from pathlib import Path
from typing import Any

from docutils import nodes
from numpydoc.xref import DEFAULT_LINKS
from sphinx.application import Sphinx

import evoclust

sys.path.insert(0, str(Path(__file__).parent))
import public

project, release = "evoclust", evoclust.__version__
extensions = ["sphinx.ext.autodoc", "sphinx.ext.autosummary", "numpydoc"]
templates_path = exclude_patterns = ["templates"]
default_role = "py:obj"
smartquotes = False  # a quoted word is a string to type

autodoc_typehints = "none"  # the docstrings give the types, with their shapes
autosummary_context = {
    "bases": {name: public.bases(cls) for name, cls in public.classes().items()},
    "directives": {
        name: {
            member: "autoproperty" if public.is_property(value) else "automethod"
            for member, value in public.members(cls).items()
        }
        for name, cls in public.classes().items()
    },
}
numpydoc_show_class_members = False  # the template lists them
numpydoc_xref_param_type = True
numpydoc_xref_ignore = "all"
# numpydoc's own links lead to other manuals, which a build does not fetch.
numpydoc_xref_aliases = {word: f":emphasis:`{word}`" for word in DEFAULT_LINKS}
numpydoc_xref_aliases |= {name.rpartition(".")[2]: name for name in public.classes()}
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"evoclust {release}"
html_show_copyright = html_copy_source = False


def link_across_modules(app: Sphinx, env: Any, node: nodes.Element, text: nodes.Element) -> Any:
    """Let a docstring in any module name `EvoClust.fit` or `Chromosome` without its module."""
    target = node["reftarget"]
    for name in public.classes() if node["refdomain"] == "py" else ():
        module, _, cls = name.rpartition(".")
        if target.partition(".")[0] == cls:
            place = node["refdoc"], app.builder, "obj", f"{module}.{target}", node, text
            return env.get_domain("py").resolve_xref(env, *place)
    return None


def hide_constructor(app: Sphinx, what: str, name: str, value: Any, *rest: Any) -> Any:
    return ("", None) if inspect.isclass(value) and public.is_made_by_evoclust(value) else None


def setup(app: Sphinx) -> None:
    app.connect("missing-reference", link_across_modules)
    app.connect("autodoc-process-signature", hide_constructor, priority=100)
