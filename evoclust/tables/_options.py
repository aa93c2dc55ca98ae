"""What a user can say about a file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

_QUOTED = "|".join(rf"{mark}(?:[^{mark}\\]|\\.)*{mark}" for mark in "'\"")
# Quotations are matched too, so that nothing in a cell is taken for a flag.
_FLAG = re.compile(rf"(?<![\w-])(?:{_QUOTED}|--(no-)?([a-z-]+)(?: ({_QUOTED}|\d+))?)")


class TableError(ValueError):
    """``args[0]`` names options as the command line takes them, and ``str`` as Python does."""

    def __str__(self) -> str:
        return _FLAG.sub(_in_python, self.args[0])


def _in_python(flag: re.Match[str]) -> str:
    name, value = (flag[2] or "").replace("-", "_"), flag[3]
    if name in ("header", "ragged", "quotes"):
        value = str(not flag[1])
    elif value and name.endswith("_lines"):
        value = f"[range({value}, {int(value) + 1})]"
    elif value and name in ("missing", "ignore", "verbatim"):
        value = f"[{value}]"
    elif name == "kind":
        column, _, kind = (value or "").rpartition("=")
        return f"kinds={{{column}{kind[-1]}: {kind[:-1]!r}}}" if column else "kinds=..."
    if name in Options.__annotations__:
        return f"Options({name}={value or '...'})"
    return f"{name}={value or '...'}" if name in ("columns", "ignore", "truth") else flag[0]


@dataclass(frozen=True)
class Options:
    r"""How to `read` a file. What is None is worked out, or asked for if the file is ambiguous.

    Parameters
    ----------
    sep : str, optional
        The character between cells; a space stands for any run of spaces and tabs.
    decimal : {".", ","}, optional
        The decimal mark.
    header : bool, optional
        Whether the first line after `skip_rows` names the columns.
    skip_rows : int, optional
        The number of lines above the table, empty ones included.
    skip_lines, keep_lines : sequence of range, optional
        Lines, counted from 1, that are not data, and lines that are data whatever they look like.
    missing : sequence of str, optional
        Further spellings of a missing value.
    ragged : bool, default=False
        Whether rows may leave out, or add, empty cells at their end.
    quotes : bool, default=True
        Whether double quotes enclose cells.
    encoding : str, optional
        By default UTF-8, with or without a byte-order mark.
    sheet : str, optional
        The name or number of an Excel sheet.
    array : str, optional
        The name of an array in a .npz file.
    verbatim : sequence of str, optional
        Columns whose levels are as typed: letter case counts, and a word such as NA is a level.

    Examples
    --------
    >>> from pathlib import Path
    >>> from evoclust import tables
    >>> _ = Path("a.csv").write_bytes(b"x,y\n1.5,7\n2.5,9\n")
    >>> tables.read("a.csv", tables.Options(missing=["9"])).frame().values.tolist()
    [[1.5, 7.0], [2.5, nan]]
    """

    sep: str | None = None
    decimal: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    skip_lines: Sequence[range] = ()
    keep_lines: Sequence[range] = ()
    missing: Sequence[str] = ()
    ragged: bool = False
    quotes: bool = True
    encoding: str | None = None
    sheet: str | None = None
    array: str | None = None
    verbatim: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.sep is not None and (len(self.sep) != 1 or self.sep in '"\r\n'):
            raise TableError(f"--sep must be one character, not {self.sep!r}")
        if self.decimal not in (None, ".", ","):
            raise TableError(f"--decimal must be '.' or ',', not {self.decimal!r}")
        if self.skip_rows is not None and not 0 <= self.skip_rows < 10**12:
            raise TableError(f"--skip-rows must be a number of lines, not {self.skip_rows}")

    def skips(self, lines: Any) -> Any:
        """Whether a line, or each in an array of them, is among `skip_lines`."""
        return sum((lines >= span.start) & (lines < span.stop) for span in self.skip_lines) > 0

    def keeps(self, line: int) -> bool:
        return any(line in lines for lines in self.keep_lines)

    def refuse(self, kind: str, *names: str) -> None:
        """Raise if any of the named options was given for a kind of file that has no use for it."""
        for name in names:
            value = getattr(self, name)
            if value != getattr(Options, name) and value != []:
                flag = f"--{'no-' * (value is False)}{name.replace('_', '-')}"
                raise ValueError(f"{flag} does not apply to {kind}")
