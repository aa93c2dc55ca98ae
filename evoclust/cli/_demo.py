"""``evoclust demo``: three shapes that no one kind of neuron fits, drawn in the terminal."""

from argparse import Namespace
from contextlib import ExitStack
from string import ascii_uppercase, digits

import numpy as np

from evoclust import tables
from evoclust._arrays import Floats, Ints
from evoclust.cli import _fit as fit
from evoclust.cli import _inputs as inputs
from evoclust.cli._screen import width

_ROWS_EACH, _HEIGHT = 300, 16
_MARKS = digits + ascii_uppercase


def run(args: Namespace, cleanup: ExitStack) -> int:
    model = fit.prepare(args, cleanup)
    X = shapes(np.random.default_rng(args.seed))
    path = inputs.scratch(cleanup) / "demo.csv"
    np.savetxt(path, X, "%.3f", ",", header="x,y", comments="")
    table = tables.read(path)
    unaided = "" if args.clusters else "; no count was given"
    table.notes.append(f"The rows are a ball, a tilted ellipse and a banana{unaided}.")
    return fit.cluster(model, table, args, lambda model: ["", *_sketch(X, model.labels_)])


def shapes(rng: np.random.Generator) -> Floats:
    """A ball, a tilted ellipse six times as long as wide, and half a ring."""
    ball, ellipse, noise = rng.normal(size=(3, _ROWS_EACH, 2))
    turn = np.array([[1, 1], [-1, 1]]) / np.sqrt(2)
    angles = rng.uniform(0, np.pi, _ROWS_EACH)
    arc = np.column_stack([np.cos(angles), np.sin(angles)])
    return np.vstack(
        [ball * 0.6, ellipse * [1.5, 0.25] @ turn + [6, 0], (arc + 0.05 * noise) * 3 + [13.5, -1.5]]
    )


def _sketch(X: Floats, labels: Ints) -> list[str]:
    """Each row as its cluster's number."""
    size = np.array([min(width() - 4, 72), _HEIGHT])
    places = ((X - X.min(axis=0)) / np.ptp(X, axis=0) * (size - 1)).round().astype(int)
    canvas = np.full(size[::-1], " ")
    canvas[places[:, 1], places[:, 0]] = [_MARKS[label % len(_MARKS)] for label in labels]
    return [("  " + "".join(row)).rstrip() for row in canvas[::-1]]
