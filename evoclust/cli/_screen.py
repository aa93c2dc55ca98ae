"""Text for a terminal. Whatever a user's file says is shown, never obeyed."""

import json
import re
import shutil
import sys
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from typing import IO, Any

# Control codes, and the marks that reverse or break a line.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# The settings that a message may name, which are options in the shell.
_SETTING = re.compile(
    r"(?<![\w'-])(?:(?:n|min|max)_clusters\b|min_cluster_size\b|kinds(?= (?:names|makes)\b)"
    r"|(?:(?:must_link, )?cannot_link (?:and|or) )?partial_labels\b)"
)
_OPTIONS = {"n_clusters": "--clusters", "kinds": "--kind", "partial_labels": "--known"}


def safe(text: Any) -> str:
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def say(lines: Iterable[str], stream: IO[str] | None = None) -> None:
    """Print lines, whatever the stream's encoding can hold."""
    stream = stream or sys.stdout
    encoding = getattr(stream, "encoding", None) or "utf-8"
    for line in lines:
        print(safe(line).encode(encoding, "backslashreplace").decode(encoding), file=stream)


def complain(message: str) -> None:
    """One line on standard error, which replaces any progress bar."""
    if sys.stderr.isatty():
        sys.stderr.write("\r" + " " * (width() - 1) + "\r")
    say([f"evoclust: {' '.join(message.split())}"], sys.stderr)


def one_line(error: BaseException) -> str:
    """An error as a user of the shell should read it."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        return "out of memory: use fewer columns, lower --orders or fewer --jobs"
    if isinstance(error, ValueError | ImportError):
        return _SETTING.sub(_option, str(error))
    return f"{type(error).__name__}: {error} (--traceback shows where)"


def _option(setting: re.Match[str]) -> str:
    name = setting[0].split()[-1]
    return _OPTIONS.get(name, f"--{name.replace('_', '-')}")


def say_json(result: Any) -> None:
    text = json.dumps(result, default=lambda array: array.tolist())
    print(json.dumps(json.loads(text, parse_constant=lambda _: None)))  # JSON has no NaN


def width() -> int:
    return max(shutil.get_terminal_size((100, 24)).columns, 40)


def paragraphs(texts: Iterable[str]) -> list[str]:
    """Each text wrapped for a terminal; a pipe gets it on one line, for grep."""
    if not sys.stdout.isatty():
        return list(texts)
    wrapper = textwrap.TextWrapper(width() - 1, subsequent_indent="  ", break_on_hyphens=False)
    return [line for text in texts for line in wrapper.wrap(safe(text))]


def _length(text: str) -> int:
    """The places that a text takes: none for an accent, two for a Chinese character."""
    return sum(
        0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF")
        for c in text
    )


def _widths(rows: Sequence[Sequence[str]]) -> list[int]:
    return [max(_length(safe(cell)) for cell in column) for column in zip(*rows, strict=True)]


def span(rows: Sequence[Sequence[str]]) -> int:
    """The width of `grid` of these rows."""
    return sum(_widths(rows)) + 2 * (len(rows[0]) - 1)


def grid(rows: Sequence[Sequence[str]], align: str, wrap: bool = False) -> list[str]:
    """Rows in columns, each aligned as its "<" or ">" says; `wrap` folds the last column."""
    widths, lines = _widths(rows), []
    indent = sum(widths[:-1]) + 2 * (len(widths) - 1)
    for row in rows:
        cells = []
        for cell, side, room in zip(map(safe, row), align, widths, strict=True):
            gap = " " * (room - _length(cell))
            cells.append(cell + gap if side == "<" else gap + cell)
        rest: list[str] = []
        if wrap and sys.stdout.isatty() and cells[-1].strip():
            room = max(width() - 1 - indent, 20)
            cells[-1], *rest = textwrap.wrap(cells[-1], room, break_on_hyphens=False)
        lines += ["  ".join(cells).rstrip(), *(" " * indent + more for more in rest)]
    return lines


def panels(rows: Sequence[Sequence[str]]) -> list[str]:
    """A wide table of figures in parts that fit the screen, each with the first column."""
    widths, lines, start = _widths(rows), [], 1
    while start < len(widths):
        stop, used = start + 1, widths[0] + 2 + widths[start]
        while stop < len(widths) and (used := used + 2 + widths[stop]) < width():
            stop += 1
        part = [[row[0], *row[start:stop]] for row in rows]
        lines += [""] * (start > 1) + grid(part, "<" + ">" * (stop - start))
        start = stop
    return lines
