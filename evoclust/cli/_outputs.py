"""The files that a command writes: checked before the work, and written after it."""

import io
import sys
from argparse import Namespace
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import IO, Any, cast

import numpy as np

from evoclust._arrays import Bools, Floats, Ints
from evoclust._estimator import EvoClust
from evoclust._io.atomic import replacing
from evoclust.cli._inputs import bar
from evoclust.cli._screen import complain, one_line, say
from evoclust.tables import Labelled, Table

STDOUT = Path("-")
#: JSON has a label for each row of a table up to this length.
MOST_JSON_LABELS = 100_000
_PICTURES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")


class _OnlyTrying(Exception):
    """Abandons a draft, so that nothing is replaced."""


def check(args: Namespace) -> None:
    """Refuse now what could not be written later, or would overwrite an input."""
    given = vars(args)
    taken = [(given[key], "the input") for key in ("file", "model") if key in given]
    taken += [(path, "a plugin") for path in args.plugin]
    for option in ("out", "save", "plot", "report"):
        if (path := given.get(option)) is None:
            continue
        if path == STDOUT:
            if option != "out" or args.json or args.command == "compare":
                raise ValueError(f"--{option} needs the name of a file here, not -")
            continue
        for other, role in taken:
            if _same(path, other):
                raise ValueError(f"--{option} {path} would overwrite {role}: choose another name")
            if other.is_dir() and other.resolve() in path.resolve().parents:
                raise ValueError(f"--{option} {path} would become a part of {role}: put it outside")
        if option == "plot" and path.suffix.lower() not in _PICTURES:
            raise ValueError(f"cannot draw to {path}: end its name in .png, .svg or .pdf")
        if option == "report" and path.suffix.lower() not in (".html", ".htm"):
            raise ValueError(f"the report is a web page: end {path} in .html")
        if option == "out":
            Labelled.format_of(path)
        if option in ("plot", "report"):
            import_module("evoclust.plots")
        if not path.parent.is_dir():
            raise ValueError(f"cannot write {path}: there is no folder {path.parent}")
        with suppress(_OnlyTrying), replacing(path):
            raise _OnlyTrying
        taken.append((path, f"the file of --{option}"))


def _same(path: Path, other: Path) -> bool:
    if other == STDOUT:  # `evoclust fit - --out x.csv < x.csv`
        other = Path("/dev/stdin")
    if path.exists() and other.exists():
        return path.samefile(other)
    return path.resolve() == other.resolve()


def write_all(writers: Mapping[Path | None, Callable[[Any], Any]]) -> tuple[list[Path], bool]:
    """The files written, and whether that is all of them. One failure does not lose the rest."""
    written, complete = [], True
    for path, write in writers.items():
        try:
            if path is not None:
                write(path)
                written += [path] * (path != STDOUT)
        except BrokenPipeError:
            raise
        except Exception as error:
            complain(f"error: {path} was not written: {one_line(error)}")
            complete = False
    return written, complete


class Labelling:
    """Labels a table's rows a chunk at a time, and keeps count."""

    def __init__(self, table: Table, path: Path | None) -> None:
        self.table = table
        self.copy = None if path is None else Labelled(table, None if path == STDOUT else path)
        self.labels: list[int] | None = [] if table.n_rows <= MOST_JSON_LABELS else None

    def notes(self) -> list[str]:
        if self.copy is None or self.copy.added[0] == "cluster":
            return []
        return [f"The usual names are taken, so the new columns are {', '.join(self.copy.added)}."]

    def run(self, model: EvoClust, fitted: Ints | None = None) -> None:
        """Label every row, unless it has a `fitted` label, and write the copy if one is wanted."""
        self._start = 0
        self.sizes = np.zeros(model.n_clusters_, dtype=np.int64)
        self.outliers = self.sizes.copy()
        with bar("Labelling", self.table.n_rows) as progress:

            def label(block: Any) -> tuple[Ints, Floats, Bools]:
                labels, probabilities, _, outliers = model.judge(block)
                if fitted is not None:  # they honour the known classes
                    labels = fitted[self._start : self._start + len(labels)]
                    self._start += len(labels)
                self.sizes += np.bincount(labels[labels >= 0], minlength=len(self.sizes))
                self.outliers += np.bincount(
                    labels[outliers & (labels >= 0)], minlength=len(self.sizes)
                )
                if self.labels is not None:
                    self.labels += labels.tolist()
                progress.update(len(labels))
                return labels, probabilities[np.arange(len(labels)), labels], outliers

            if self.copy is None:
                for block in (block for block in self.table.blocks() if block.shape[0]):
                    label(block)
            elif self.copy.path is None:
                self.copy.write_text(_standard_output(), label)
            else:
                self.copy.write(label)


class _Terminal:
    """Shows rows on a terminal without letting their cells control it."""

    def write(self, rows: str) -> None:
        say(rows.removesuffix("\n").expandtabs().split("\n"))


def _standard_output() -> IO[str]:
    if sys.stdout.isatty():
        return cast(IO[str], _Terminal())
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    return sys.stdout
