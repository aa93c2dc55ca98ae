"""The commands and their options."""

import argparse
import re
from pathlib import Path
from typing import Any, NoReturn

from evoclust import __version__

_EXAMPLES = """\
examples:
  evoclust demo
  evoclust fit data.csv --out labelled.csv --report clusters.html
  evoclust fit data.xlsx --clusters 4 --ignore year --save model.evoclust
  evoclust fit customers.csv --outcome churn --rules --report segments.html
  evoclust predict model.evoclust new.csv --out labelled.csv
  evoclust compare data.csv --truth species

'evoclust COMMAND --help' lists a command's options."""
#: As the estimator has them; it is too slow to load for --help.
KINDS = ("real", "amount", "count", "inflated", "ordinal", "binary", "category")
_DISTANCES = "such as cosine, gower, haversine or precomputed (default: euclidean)"
_SETTINGS = "A component takes settings, as in minkowski:p=0.3; 'evoclust plugins' lists them."


class UsageError(Exception):
    """A command line that cannot be parsed."""


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see '{self.prog} --help')")


def parser() -> argparse.ArgumentParser:
    root = _Parser(
        prog="evoclust",
        description="Find the clusters in a table: how many, what shape, and the rows in each.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    root.add_argument("--version", action="version", version=f"evoclust {__version__}")
    commands = root.add_subparsers(dest="command", title="commands", metavar="COMMAND")

    def command(name: str, usage: str, purpose: str) -> argparse.ArgumentParser:
        return commands.add_parser(
            name,
            prog=f"evoclust {name}",
            usage=f"%(prog)s {usage}[options]",
            help=purpose,
            description=f"{purpose[0].upper()}{purpose[1:]}.",
        )

    fit = command("fit", "FILE ", "cluster the rows of a file")
    add = _add_search(fit)
    add("--known", metavar="COL", help="the classes of some rows, which the clusters must honour")
    _add_results(fit)
    add = _add_file(fit)
    add("--outcome", metavar="COLS", **_MANY, help="do not cluster these, but give them by cluster")
    add("--kind", **_KIND)

    predict = command("predict", "MODEL FILE ", "label the rows of a file with a saved model")
    predict.add_argument("model", metavar="MODEL", type=Path, help="written by fit --save")
    add = predict.add_argument_group("results").add_argument
    add("--out", metavar="FILE", type=Path, help=f"{_OUT} (default: standard output)")
    add("--json", action="store_true", help="print the result as JSON")
    _add_file(predict)

    compare = command("compare", "FILE ", "rank strategies, distances and normalisers on a file")
    _add_grid(compare)
    _add_file(compare)("--kind", **_KIND)

    demo = command("demo", "", "cluster three made-up shapes; needs no file")
    _add_search(demo)
    _add_results(demo)
    demo.set_defaults(kind=[], known=None)

    plugins = command("plugins", "", "list the components that are installed")
    plugins.add_argument("--json", action="store_true", help="print the list as JSON")

    for each in (fit, predict, compare, demo, plugins):
        add = each.add_argument_group("plugins").add_argument
        add("--plugin", metavar="FILE.py", type=Path, **_MANY, help="load components from a file")
        add("--traceback", action="store_true", help="show where an error arose")
    return root


_MANY: dict[str, Any] = {"action": "append", "default": []}
_OUT = "write the rows with their clusters: .csv, .tsv, .xlsx or .parquet"


def _add_search(command: argparse.ArgumentParser) -> Any:
    add = command.add_argument_group("search", _SETTINGS).add_argument
    add("-k", "--clusters", metavar="K", type=_positive, help="how many (default: find out)")
    add("--min-clusters", metavar="K", type=_positive, default=1, help="the fewest to find")
    add("--max-clusters", metavar="K", type=_positive, help="the most to find")
    add("--min-cluster-size", metavar="N", type=_size, help="rows, or a share such as 5%%")
    add("--strategy", metavar="S", default="messy_ga", help="how to search (default: messy_ga)")
    add("--distance", metavar="D", default="euclidean", help=_DISTANCES)
    add("--normaliser", "--normalizer", metavar="N", default="auto", help="default: auto")
    add("--orders", metavar="1,2,3", help="1 is a ball, 2 an ellipsoid, 3 and up a curve")
    _add_resources(add)
    return add


def _add_resources(add: Any) -> None:
    add("--seed", metavar="N", type=_whole, default=0, help="fixes the result (default: 0)")
    add("--jobs", metavar="N", type=_positive, help="cores to use (default: all)")


def _add_results(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("results").add_argument
    add("--out", metavar="FILE", type=Path, help=_OUT)
    add("--save", metavar="MODEL", type=Path, help="keep the model for 'evoclust predict'")
    add("--plot", metavar="FILE", type=Path, help="draw the clusters: .png, .svg or .pdf")
    add("--report", metavar="FILE", type=Path, help="write one self-contained HTML page")
    add("--rules", action="store_true", help="print a short rule for each cluster")
    add("--json", action="store_true", help="print the result as JSON")


def _add_grid(command: argparse.ArgumentParser) -> None:
    group = command.add_argument_group("grid", f"Lists are separated by commas. {_SETTINGS}")
    add = group.add_argument
    add("--truth", metavar="COL", help="a column of known classes to score against")
    lists: dict[str, Any] = {"action": "extend", "type": _components}
    add("--strategies", "--strategy", metavar="S,S", **lists, help="default: all installed")
    add("--distances", "--distance", metavar="D,D", **lists, help="default: euclidean")
    add("--normalisers", "--normaliser", metavar="N,N", **lists, help="default: auto")
    add(
        "-k", "--clusters", metavar="K,K", type=_counts, help="such as 3 or 2-5 (default: find out)"
    )
    add(
        "--runs",
        metavar="N",
        type=_positive,
        help="seeds to try (default: 10; fewer on a large table)",
    )
    add("--rank-by", metavar="SCORE", help="default: ari with --truth, else cohesion")
    _add_resources(add)
    add = command.add_argument_group("results").add_argument
    add("--out", metavar="FILE", type=Path, help="write a row for each fit: .csv or .tsv")
    add("--save", metavar="MODEL", type=Path, help="keep the best model")
    add("--plot", metavar="FILE", type=Path, help="draw the ranking: .png, .svg or .pdf")
    add("--json", action="store_true", help="print the result as JSON")


def _add_file(command: argparse.ArgumentParser) -> Any:
    """Returns the way to add further options on columns."""
    formats = "CSV, TSV, .xlsx, .npy, .npz, .parquet or a folder of parts; - is standard input"
    command.add_argument("file", metavar="FILE", type=Path, help=formats)
    about = (
        "Numbers and categories are clustered; dates, identifiers and free text are left out. "
        "COLS is names or positions."
    )
    add = on_columns = command.add_argument_group("columns", about).add_argument
    add("--columns", metavar="COLS", **_MANY, help="use just these, such as a,b or 2-5")
    add("--ignore", metavar="COLS", **_MANY, help="leave these out too")
    about = "The layout is worked out; a message asks for one of these where it cannot be."
    add = command.add_argument_group("reading", about).add_argument
    add("--sep", metavar="CHAR", type=_separator, help="between cells: a character, tab or space")
    add("--decimal", metavar="MARK", choices=[".", ","], help="the decimal mark: . or ,")
    add("--header", action=argparse.BooleanOptionalAction, help="whether the first line is names")
    add("--skip-rows", metavar="N", type=_whole, help="lines above the table")
    spans: dict[str, Any] = {"metavar": "LINES", "type": _spans, "action": "extend", "default": []}
    add("--skip-lines", **spans, help="lines that are not data, such as 2,150-152")
    add("--keep-lines", **spans, help="lines that are data, though they look like totals")
    add("--missing", metavar="TEXT", **_MANY, help="another spelling of a missing value")
    add("--verbatim", metavar="COLS", **_MANY, help="levels as typed: case counts, and NA is one")
    add("--ragged", action="store_true", help="rows may omit empty cells at their end")
    add("--no-quotes", dest="quotes", action="store_false", help='treat " as any other character')
    add("--encoding", metavar="NAME", help="such as cp1252 or utf-16 (default: utf-8)")
    add("--sheet", metavar="NAME", help="the name or number of an Excel sheet")
    add("--array", metavar="NAME", help="the name of an array in a .npz file")
    return on_columns


def _kind(text: str) -> tuple[str | None, str]:
    """The columns, or None for all those of numbers, and their kind."""
    found = re.fullmatch(
        rf"(?is)(?:(.+?)\s*=\s*)?({'|'.join(KINDS)})((?<=ordinal):.+)?", text.strip()
    )
    if not found or (found[3] and not found[1]):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not COL=KIND, where KIND is one of {', '.join(KINDS)}"
        )
    return found[1], found[2].lower() + (found[3] or "")


_KIND = _MANY | {
    "metavar": "COLS=KIND",
    "type": _kind,
    "help": f"one of {', '.join(KINDS)}, or ordinal:low,mid,high; KIND alone is for all numbers",
}


def _size(text: str) -> int | float:
    if text.strip().isdecimal():
        return _positive(text)
    found = re.fullmatch(r"\s*(\d*\.?\d+)\s*(%?)\s*", text)
    if not found or not 0 < (share := float(found[1]) / (100 if found[2] else 1)) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of rows or a share such as 5%")
    return share


def _whole(text: str, least: int = 0) -> int:
    if not text.strip().isdecimal() or int(text) < least:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of at least {least}")
    return int(text)


def _positive(text: str) -> int:
    return _whole(text, 1)


def _spans(text: str) -> list[range]:
    spans = []
    for part in text.split(","):
        first, dash, last = part.partition("-")
        start = _positive(first)
        spans.append(range(start, (_whole(last, start) if dash else start) + 1))
    return spans


def _counts(text: str) -> list[int]:
    spans = _spans(text)
    if sum(span.stop - span.start for span in spans) > 1000:
        raise argparse.ArgumentTypeError("at most 1,000 values can be compared")
    return list(dict.fromkeys(k for span in spans for k in span))


def _components(text: str) -> list[str]:
    """Split before each name, but not within settings such as ``som:shape=3,4,steps=100``."""
    return [part.strip() for part in re.split(r",(?=\s*[^\W\d][^,=:]*(?:[,:]|$))", text)]


def _separator(text: str) -> str:
    names = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
    return names.get(text.lower(), text)
