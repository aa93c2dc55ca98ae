"""``evoclust fit``: cluster a file, say what was found, and write what was asked for."""

import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import numpy as np

import evoclust as ec
from evoclust._estimator import advice
from evoclust._estimator.settings import Settings
from evoclust.cli import FAILED, INTERRUPTED
from evoclust.cli import _findings as findings
from evoclust.cli import _inputs as inputs
from evoclust.cli import _outputs as outputs
from evoclust.cli._findings import Findings
from evoclust.cli._screen import paragraphs, say, say_json
from evoclust.distances import Precomputed
from evoclust.scale._files import rows_of
from evoclust.tables import Table


def run(args: Namespace, cleanup: ExitStack) -> int:
    model = prepare(args, cleanup)
    is_pairwise = isinstance(Settings.of(vars(model)).distance, Precomputed)
    if args.rules and is_pairwise and not args.outcome:
        raise ValueError("--rules cannot be written in distances: name columns with --outcome")
    table = inputs.read_table(
        args, cleanup, [args.distance], outcomes=args.outcome, truth=args.known
    )
    return cluster(model, table, args)


def prepare(args: Namespace, cleanup: ExitStack) -> ec.EvoClust:
    """The estimator, once everything that can be checked without the data has been."""
    outputs.check(args)
    inputs.start(args, cleanup)
    model = ec.EvoClust(
        n_clusters=args.clusters,
        strategy=args.strategy,
        distance=args.distance,
        normaliser=args.normaliser,
        min_clusters=args.min_clusters,
        max_clusters=args.max_clusters,
        random_state=args.seed,
        n_jobs=args.jobs,
        **({} if args.orders is None else {"orders": args.orders}),
        **({"min_cluster_size": args.min_cluster_size} if args.min_cluster_size else {}),
    )
    Settings.of(vars(model))
    return model


def cluster(
    model: ec.EvoClust,
    table: Table,
    args: Namespace,
    sketch: Callable[[ec.EvoClust], list[str]] = lambda model: [],
) -> int:
    """Fit, write and tell; returns the exit status."""
    labelling, X = outputs.Labelling(table, args.out), rows_of(table)
    known = None if args.known is None else _known(table, args.known)
    _fit(model.set_params(**inputs.kinds(args, table)), X, known)
    interrupted = "interrupted" in model.solution_.extras
    found = Findings(model, table, X, known, args.rules)
    warnings = ["Interrupted: this is the best model so far."] * interrupted
    # The model comes first: it is quick to write, and the rest can be had from it again.
    written, complete = outputs.write_all(
        {
            args.save: lambda path: ec.save(model, path),
            args.plot: lambda path: ec.plots.picture(model, X, path),
            args.report: lambda path: found.report(path, warnings),
            args.out: lambda path: labelling.run(model, model.labels_),
        }
    )
    if args.json:
        labels = model.labels_ if table.n_rows <= outputs.MOST_JSON_LABELS else None
        result = findings.of_table(table) | found.as_json()
        say_json(result | {"interrupted": interrupted, "labels": labels})
    else:
        lines = [
            findings.headline(model.n_clusters_, table),
            *paragraphs(found.notes + warnings),
            *sketch(model),
            "",
            *paragraphs(advice.in_full(model)),
            "",
            *(line for part in found.tables() if part for line in (*part, "")),
            *paragraphs(labelling.notes() + findings.closing(written, args)),
        ]
        say(lines, sys.stderr if args.out == outputs.STDOUT else None)
    return FAILED if not complete else INTERRUPTED if interrupted else 0


def _known(table: Table, column: str) -> np.ndarray:
    classes = np.array([None if word == "-1" else word for word in table.truth], object)
    if not any(classes):
        raise ValueError(f"--known {column}: no row has a class in that column")
    return classes


def _fit(model: ec.EvoClust, X: Any, known: np.ndarray | None) -> None:
    """Fit with a progress bar and with Ctrl-C caught, neither of which the model should keep."""
    asked, strategy = model.strategy, Settings.of(vars(model)).strategy
    if isinstance(strategy, ec.MessyGA):
        model.set_params(strategy=strategy.set_params(interruptible=True))
    model.set_params(verbose=sys.stderr.isatty()).fit(X, partial_labels=known)
    model.set_params(strategy=asked, verbose=False)
    if isinstance(model.strategy_, ec.MessyGA):
        model.strategy_.interruptible = False
