"""``evoclust predict``: label a file's rows with a saved model."""

import sys
from argparse import Namespace
from contextlib import ExitStack

import evoclust as ec
from evoclust.cli import _findings as findings
from evoclust.cli import _inputs as inputs
from evoclust.cli import _outputs as outputs
from evoclust.cli._screen import grid, paragraphs, say, say_json
from evoclust.scale._files import expectations
from evoclust.tables._cells import count, listing


def run(args: Namespace, cleanup: ExitStack) -> int:
    outputs.check(args)
    inputs.start(args, cleanup)
    model = ec.load(args.model)
    model.set_params(n_jobs=None)  # the machine that fitted it may have been another
    names = list(getattr(model, "feature_names_in_", ()))
    table = inputs.read_table(args, cleanup, **expectations(model._state.encoding.columns))
    if len(table.names) != model.n_features_in_:
        raise ValueError(
            f"the model needs {count(model.n_features_in_, 'column')}"
            f"{f' ({listing(names)})' if names else ''}, not {len(table.names)} "
            f"({listing(table.names)}): give them in the model's order with --columns"
        )
    if sorted(table.names) == sorted(names) and table.names != names:
        raise ValueError(f"--columns is not in the model's order, {listing(names)}: leave it out")
    out = args.out or (None if args.json else outputs.STDOUT)
    labelling = outputs.Labelling(table, out)
    labelling.run(model)
    counts = list(enumerate(zip(labelling.sizes, labelling.outliers, strict=True)))
    unlabelled = table.n_rows - int(labelling.sizes.sum())
    if args.json:
        clusters = [{"cluster": i, "size": size, "outliers": far} for i, (size, far) in counts]
        result = {"n_clusters": model.n_clusters_, "n_unlabelled": unlabelled, "clusters": clusters}
        say_json(findings.of_table(table) | result | {"labels": labelling.labels})
        return 0
    notes = table.notes + findings.unlabelled(unlabelled) + labelling.notes()
    if out == outputs.STDOUT:
        say(notes, sys.stderr)
        return 0
    rows = [[str(i), f"{size:,}", f"{far:,}"] for i, (size, far) in counts]
    say([f"Labelled {count(table.n_rows, 'row')} of {table.sheet.path.name}"])
    say(paragraphs([f"Columns: {listing(table.names, 20)}", *notes]))
    say(["", *grid([["cluster", "size", "outliers"], *rows], "<>>"), "", f"Wrote {out}"])
    return 0
