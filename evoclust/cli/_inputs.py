"""What a command takes in: plugin files and a table."""

import re
import shlex
import shutil
import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import fields
from functools import partial
from importlib.machinery import SourceFileLoader
from importlib.util import find_spec, module_from_spec, spec_from_loader
from pathlib import Path
from traceback import extract_tb
from typing import Any

from tqdm import tqdm

import evoclust as ec
from evoclust import tables
from evoclust._estimator.wording import by_kind
from evoclust._registry import resolve
from evoclust.cli._screen import complain
from evoclust.compiling import announcing
from evoclust.distances import Haversine, Precomputed
from evoclust.tables._cells import listing
from evoclust.tables._options import TableError

# The names of a latitude and a longitude, as a word of their own or in camel case.
_PLACES = [
    rf"(?i:(?<![a-z])({word})(?![a-z]))|(?<=[a-z])(?=L)(?i:{word})(?![a-z])"
    for word in ("lat|latitude", "lon|lng|long|longitude")
]
_NUMBERED = ("row number", "identifier", "date")
# Names under which tables keep the classes that a clustering is meant to find by itself.
_ANSWERS = re.compile(r"(?i)class|label|target|species|variety|diagnosis|outcome|churn|segment")


def start(args: Namespace, cleanup: ExitStack) -> None:
    """Explain any wait for the compiler, and load the plugin files, for the command's life."""
    cleanup.enter_context(announcing(complain))
    for path in dict.fromkeys(path.resolve() for path in args.plugin):
        _load_plugin(path, cleanup)


def _load_plugin(path: Path, cleanup: ExitStack) -> None:
    path.open("rb").close()
    # Dataclasses and pickle look a class's module up by name, which must not hide another module.
    name = path.stem.replace(".", "_")
    while name in sys.modules or find_spec(name):
        name += "_"
    loader = SourceFileLoader(name, str(path))
    spec = spec_from_loader(name, loader)
    assert spec is not None
    module = sys.modules[name] = module_from_spec(spec)
    cleanup.callback(sys.modules.pop, name)
    try:
        loader.exec_module(module)
    except Exception as error:
        lines = [at.lineno for at in extract_tb(error.__traceback__) if at.filename == str(path)]
        place = f"{path.name}, line {lines[-1]}" if lines else path.name
        raise ValueError(f"the plugin {place}: {type(error).__name__}: {error}") from error
    ec.register(module)
    cleanup.callback(ec.unregister, module)


def scratch(cleanup: ExitStack) -> Path:
    """A folder that lasts as long as the command."""
    return Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="evoclust-")))


def read_table(
    args: Namespace, cleanup: ExitStack, distances: Iterable[Any] = (), **roles: Any
) -> tables.Table:
    """The command's file, with the columns that the `distances` need.

    `roles` are further arguments of `tables.read`.
    """
    kinds = {columns: kind for columns, kind in vars(args).get("kind", ()) if columns}
    roles |= {"columns": args.columns, "ignore": args.ignore, "kinds": kinds}
    try:
        options = tables.Options(**{f.name: getattr(args, f.name) for f in fields(tables.Options)})
        with bar("Reading") as progress:
            path = _rereadable(args.file, cleanup)
            read = partial(tables.read, path, options, progress=progress.update)
            table = read(**roles)
            if table.matrix is None and (own := _needed(table, distances, bool(args.columns))):
                roles["columns"] = own
                table = read(**roles)
            return table
    except TableError as error:
        raise ValueError(error.args[0]) from error  # which names flags, and not arguments


def _needed(table: tables.Table, distances: Iterable[Any], is_chosen: bool) -> list[str]:
    """The columns to read instead, if a distance takes particular ones."""
    types = {type(resolve("distances", distance)) for distance in distances}
    if types == {Haversine}:
        found = [[name for name in table.names if re.search(word, name)] for word in _PLACES]
        if [len(own) for own in found] == [1, 1] and (len(table.names) == 2 or not is_chosen):
            return [] if table.names == [found[0][0], found[1][0]] else [found[0][0], found[1][0]]
        if len(table.names) != 2:
            raise ValueError(
                "haversine takes a latitude and a longitude: name them, in that order, with "
                f"--columns. The columns are {listing(table.names)}"
            )
    if types == {Precomputed} and len(table.names) < table.n_rows and not is_chosen:
        # Distances such as 0, 1, 2, 3 look like row numbers.
        likely = [n for n in table.sheet.names if table.left_out.get(n) in (None, *_NUMBERED)]
        return likely[-table.n_rows :] if len(likely) >= table.n_rows else []
    return []


def kinds(args: Namespace, table: tables.Table) -> dict[str, Any]:
    """The setting `kinds`, if the command line gives any."""
    common = [kind for columns, kind in args.kind if columns is None]
    if common and not table.kinds:
        return {"kinds": common[-1]}
    numbers = [table.sheet.names[j] for j in table.numeric] if table.matrix is None else table.names
    given = {name: kind for kind in common for name in numbers} | table.kinds
    return {"kinds": given} if given else {}


def _rereadable(path: Path, cleanup: ExitStack) -> Path:
    """The file, or a copy if it is a pipe, which can be read only once."""
    if str(path) == "-":
        if sys.stdin.isatty():
            raise ValueError("- reads a table from a pipe, but standard input is the keyboard")
        source, name = sys.stdin.buffer, "stdin"
    elif path.is_fifo():
        source, name = cleanup.enter_context(path.open("rb")), path.name
    else:
        return path
    copy = scratch(cleanup) / name
    with copy.open("wb") as target:
        shutil.copyfileobj(source, target)
    return copy


def bar(doing: str, total: int | None = None) -> tqdm:
    """A bar that counts rows, shown on a terminal if the work lasts."""
    return tqdm(
        desc=doing, total=total, unit=" rows", unit_scale=True, delay=1, leave=False, disable=None
    )


def account(table: tables.Table, model: ec.EvoClust | None = None) -> list[str]:
    """Which columns are used and as what, which are not and why, and what else was decided."""
    used = [f"Columns: {listing(table.names, 20)}"] if model is None else by_kind(model._state)
    answers = [name for name in table.names if _ANSWERS.fullmatch(name)]
    option = "--truth" if model is None else "--outcome"
    return [
        *used,
        *(
            f"Left out ({why}): {listing(own, 40)}"
            for why, own in _inverted(table.left_out).items()
        ),
        *table.notes,
        *(
            f"{name} is clustered. If it holds the answer, pass {option} {shlex.quote(name)}."
            for name in answers
            if table.kinds.get(name) is None
        ),
    ]


def _inverted(facts: Mapping[str, str]) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for name, fact in facts.items():
        names.setdefault(fact, []).append(name)
    return names
