"""From a file's name to its `Table`."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from evoclust.tables._delimited import Delimited
from evoclust.tables._excel import Workbook
from evoclust.tables._matrix import Arrays, Matrix
from evoclust.tables._options import Options, TableError
from evoclust.tables._parquet import Parquet
from evoclust.tables._roles import Request
from evoclust.tables._table import Table

_FORMATS = {".xlsx": Workbook, ".xlsm": Workbook, ".parquet": Parquet, ".pq": Parquet}
_UNREAD = (".xls", ".xlsb", ".ods", ".numbers", ".json", ".jsonl", ".zip", ".feather")


def read(
    path: str | os.PathLike[str],
    options: Options | None = None,
    *,
    columns: Sequence[str] = (),
    ignore: Sequence[str] = (),
    kinds: Mapping[str, str] | None = None,
    outcomes: Sequence[str] = (),
    truth: str | None = None,
    expect: Sequence[str] = (),
    levels: Sequence[Sequence[Any]] | None = None,
    rest: bool = False,
    progress: Callable[[int], Any] | None = None,
) -> Table:
    r"""Read a table as the command line does. ``EvoClust.fit(path)`` does so with the defaults.

    Parameters
    ----------
    path : str or path
        A CSV, TSV, Excel, Parquet or NumPy file, or a folder of Parquet parts.
    options : Options, optional
        Its layout, where that cannot be worked out.
    columns, ignore : sequence of str, optional
        Names, or positions from 1, of the columns to use and not to use. By default all numbers
        and categories are used, but not row numbers, identifiers, dates, and free or unique text.
    kinds : mapping of str to str, optional
        Columns to use whatever they look like: a "category" is read as levels, and so is
        "ordinal:low,medium,high". `Table.kinds` then has the setting for `EvoClust`.
    outcomes : sequence of str, optional
        Columns to read but not to cluster.
    truth : str, optional
        A column of known classes, which is set apart as `Table.truth`.
    expect : sequence of str, optional
        The names of a model's columns, all of which must be there, in place of `columns`.
    levels : sequence of sequence, optional
        The levels of each of a model's columns, or none for one of numbers. Cells are read as
        those. If it is empty, the model has only numbers.
    rest : bool, default=False
        Read all other numbers and categories as outcomes.
    progress : callable, optional
        Is told the number of rows in each chunk.

    Returns
    -------
    Table
        The cells, and what was decided about them.

    Raises
    ------
    ValueError
        If the file is ambiguous or has a fault. The message names the place and the remedy.

    Examples
    --------
    >>> from pathlib import Path
    >>> from evoclust import tables
    >>> _ = Path("a.csv").write_bytes(b"id;length\n1;1,5\n2;1,6\n3;7,2\n")
    >>> table = tables.read("a.csv")
    >>> table.names, table.notes
    (['length'], ['Numbers are read with a decimal comma.'])
    """
    path, options = Path(path), options or Options()
    suffix = path.suffix.lower()
    request = Request(columns, ignore, kinds or {}, outcomes, truth, expect, levels, rest)
    try:
        if suffix in _UNREAD:
            raise ValueError(f"{suffix} files are not read: save it as .csv, .xlsx or .parquet")
        if suffix in (".npy", ".npz"):
            return Matrix(Arrays(path, options), request, progress)
        options.refuse("a file that is not .npz", "array")
        reader = Parquet if path.is_dir() else _FORMATS.get(suffix, Delimited)
        return Table(reader(path, options), request, progress)
    except ValueError as error:
        raise TableError(f"{path.name}: {error}") from error
