"""``evoclust compare``: rank strategies, distances and normalisers on a file."""

import shlex
import warnings
from argparse import Namespace
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import pandas as pd

import evoclust as ec
from evoclust._comparison.grid import Key
from evoclust._comparison.result import notes
from evoclust._io.atomic import replacing
from evoclust.cli import FAILED
from evoclust.cli import _findings as findings
from evoclust.cli import _inputs as inputs
from evoclust.cli import _outputs as outputs
from evoclust.cli._screen import grid, paragraphs, say, say_json
from evoclust.tables._cells import count, inert

_SEPARATORS = {".csv": ",", ".tsv": "\t"}


def run(args: Namespace, cleanup: ExitStack) -> int:
    if args.out and args.out.suffix.lower() not in _SEPARATORS:
        raise ValueError(f"cannot write {args.out}: end it in .csv or .tsv")
    outputs.check(args)
    inputs.start(args, cleanup)
    table = inputs.read_table(args, cleanup, args.distances or (), truth=args.truth)
    # After Ctrl-C, joblib remarks on the fits that it had to cancel.
    warnings.filterwarnings("ignore", ".*adjusting the input task iterator")
    warnings.filterwarnings("ignore", "skipped: ")  # it is told with the ranking
    result = ec.compare(
        table.frame() if table.matrix is None else table.matrix,
        None if args.truth is None else pd.Series(table.truth, dtype=object),
        strategies=args.strategies,
        distances=args.distances,
        normalisers=args.normalisers,
        n_clusters=args.clusters,
        runs=args.runs,
        random_state=args.seed,
        n_jobs=args.jobs,
        rank_by=args.rank_by,
        **inputs.kinds(args, table),
    )
    summary = result.summary()
    if not summary["runs"].any():
        raise ValueError(f"every fit failed; the first with: {summary['error'].iloc[0]}")
    written, complete = outputs.write_all(
        {
            args.save: lambda path: ec.save(result.best, path),
            args.out: lambda path: _write_runs(result.runs, path),
            args.plot: lambda path: _draw(result, path),
        }
    )
    cells = _records(summary)
    if args.json:
        ranking = {"rank_by": result.rank_by, "summary": cells, "runs": _records(result.runs)}
        say_json(findings.of_table(table) | ranking | {"skipped": _records(result.skipped)})
    else:
        sizes = (
            f"{count(len(cells), 'setting')}, {count(result.runs['seed'].nunique(), 'run')} each"
        )
        say([f"{sizes}, on {count(table.n_rows, 'row')} of {table.sheet.path.name}"])
        say(paragraphs(inputs.account(table)))
        say(["", *_ranking([cell for cell in cells if cell["runs"]], result.rank_by), ""])
        say(paragraphs(_remarks(result, cells) + findings.closing(written, args) * bool(written)))
    return 0 if complete else FAILED


def _records(frame: pd.DataFrame) -> list[dict[Any, Any]]:
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def _ranking(cells: list[dict[str, Any]], score: str) -> list[str]:
    def figure(value: float | None, digits: int = 3) -> str:
        return "-" if value is None else f"{value:.{digits}f}"

    axes = [axis for axis in Key._fields if axis == "strategy" or len({c[axis] for c in cells}) > 1]
    rows = [["rank", *axes, "clusters", score, "95% limits", "seconds"]]
    for rank, cell in enumerate(cells, 1):
        low, high = cell.get(f"{score}_low"), cell.get(f"{score}_high")
        rows.append(
            [
                str(rank),
                *(str(cell[axis]) for axis in axes),
                figure(cell["n_clusters"], 1),
                figure(cell[score]),
                "-" if low is None else f"{figure(low)} to {figure(high)}",
                figure(cell["seconds"], 2),
            ]
        )
    if score == "seconds":  # a median, without limits
        return grid([row[:-2] for row in rows], "<" * (1 + len(axes)) + ">>")
    return grid(rows, "<" * (1 + len(axes)) + ">>>>")


def _remarks(result: ec.Comparison, cells: list[dict[str, Any]]) -> list[str]:
    remarks = [f"{line[0].upper()}{line[1:]}." for line in notes(result.skipped)]
    for cell in cells:
        if cell["failed"]:
            key = Key._make(cell[axis] for axis in Key._fields)
            remarks.append(f"{count(cell['failed'], 'run')} of {key} failed: {cell['error']}")
    with suppress(ValueError):  # there is one setting, or too few runs to pair
        p = result.test(0, 1).p_value
        verdict = "more than" if p < 0.05 else "no more than"
        remarks.append(f"The first two differ by {verdict} the seeds explain (p = {p:.2g}).")
    best = [f"--{axis} {shlex.quote(cells[0][axis])}" for axis in Key._fields[:3]]
    best += [f"--clusters {cells[0]['k']}"] * bool(cells[0]["k"])
    return [*remarks, f"Best by {result.rank_by}: {' '.join(best)}"]


def _write_runs(runs: pd.DataFrame, path: Path) -> None:
    runs = runs.map(lambda cell: inert(cell) if isinstance(cell, str) else cell)
    with replacing(path) as draft:
        runs.to_csv(draft, sep=_SEPARATORS[path.suffix.lower()], index=False)


def _draw(result: ec.Comparison, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((8, 1.5 + 0.3 * min(len(result.summary()), 40)), layout="constrained")
    ec.plots.comparison(result, figure.add_subplot())
    with replacing(path) as draft:
        figure.savefig(draft, dpi=150)
