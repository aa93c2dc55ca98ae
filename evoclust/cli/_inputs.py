"""What a command takes in: plugin files and a table."""

import shutil
import sys
import tempfile
from argparse import Namespace
from contextlib import ExitStack
from dataclasses import fields
from importlib.machinery import SourceFileLoader
from importlib.util import find_spec, module_from_spec, spec_from_loader
from pathlib import Path
from traceback import extract_tb
from typing import Any

from tqdm import tqdm

import evoclust as ec
from evoclust import tables
from evoclust.cli._screen import complain
from evoclust.compiling import announcing
from evoclust.tables._cells import listing
from evoclust.tables._options import TableError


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


def read_table(args: Namespace, cleanup: ExitStack, **roles: Any) -> tables.Table:
    """The command's file. `roles` is the ``expect`` or the ``truth`` of `tables.read`."""
    roles |= {"columns": args.columns, "ignore": args.ignore}
    try:
        options = tables.Options(**{f.name: getattr(args, f.name) for f in fields(tables.Options)})
        with bar("Reading") as progress:
            path = _rereadable(args.file, cleanup)
            return tables.read(path, options, **roles, progress=progress.update)
    except TableError as error:
        raise ValueError(error.args[0]) from error  # which names flags, and not arguments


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


def account(table: tables.Table) -> list[str]:
    """Which columns are used, which are not and why, and what else the reader decided."""
    by_reason: dict[str, list[str]] = {}
    for name, reason in table.left_out.items():
        by_reason.setdefault(reason, []).append(name)
    return [
        f"Columns: {listing(table.names, 20)}",
        *(f"Left out ({why}): {listing(names, 40)}" for why, names in by_reason.items()),
        *table.notes,
    ]
