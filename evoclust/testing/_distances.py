"""The conformance check of a distance."""

import numpy as np
from scipy.spatial.distance import cdist

from evoclust.distances import Distance
from evoclust.testing._trial import Trial, scattered, whole_weights


def check_distance(distance: Distance | type[Distance], n_columns: int | None = None) -> None:
    """Raise an `AssertionError` that says what to fix, unless the distance keeps its contract.

    The triangle inequality is required only of a distance whose `is_metric` is true.

    Parameters
    ----------
    n_columns : int, optional
        For a distance that suits one width only, such as one with a weight for each column.
    """
    trial = Trial(distance, Distance)
    widths = (3, 1, 12) if n_columns is None else (n_columns,)
    for d in widths:
        _check_pairwise(trial, d)
    _check_triangles(trial, widths[0])
    _check_centre(trial, widths[0])
    if n_columns in (None, 2):
        _check_volume(trial)


def _check_pairwise(trial: Trial, d: int) -> None:
    X, Y, on = scattered(7, d), scattered(4, d, seed=1), f"rows of {d} columns"
    found = trial.call("pairwise", X, Y, on=on)
    trial.expect_array(found, (7, 4), f"for 7 and 4 {on}, the result of pairwise")
    trial.expect(np.isfinite(found).all(), f"pairwise gave NaN or infinity for ordinary {on}")
    trial.expect(
        (found >= -1e-12).all(), "pairwise gave a negative distance; take absolute differences"
    )
    trial.expect_close(
        trial.call("pairwise", Y, X).T, found, "pairwise(X, Y) must equal pairwise(Y, X).T"
    )
    trial.expect_close(
        np.diag(trial.call("pairwise", X, X)),
        np.zeros(7),
        "the distance from a row to itself must be 0; turn a similarity into a distance",
    )
    trial.expect_close(
        trial.call("pairwise", X[:1], Y[:1], on="single rows"),
        found[:1, :1],
        "a distance must depend on its two rows alone, since rows arrive in chunks; "
        "leave scaling to a normaliser",
    )
    trial.expect_close(
        trial.call("pairwise", np.asfortranarray(X), np.asfortranarray(Y), on="column-major rows"),
        found,
        "pairwise must not depend on the arrays' layout in memory",
    )
    awkward = np.vstack([np.zeros(d), np.ones(d), X[0], -X[0]])
    result = trial.call("pairwise", awkward, awkward, on="rows of zeros and negative rows")
    trial.expect(
        np.isfinite(result).all() and (result >= -1e-12).all(),
        "pairwise must be finite and not negative for zeros and negative values, which "
        "normalised rows hold; look for 0 / 0 and for roots or logs of negative numbers",
    )
    index, least = trial.call("nearest", X, Y)
    advice = "kernel and nearest, where they are defined, must agree with pairwise"
    trial.expect_close(least, found.min(axis=1), advice)
    trial.expect_close(found[np.arange(7), index], least, advice)
    if trial.component.is_euclidean:
        trial.expect_close(found, cdist(X, Y), "is_euclidean is true, but pairwise is not that")


def _check_triangles(trial: Trial, d: int) -> None:
    if trial.component.is_metric:
        X = scattered(30, d) - 0.5
        direct = trial.call("pairwise", X, X)
        trial.expect(
            (direct <= (direct[:, :, None] + direct).min(axis=1) + 1e-7).all(),
            "is_metric is true, but the triangle inequality fails; K-means would skip rows wrongly",
        )


def _check_centre(trial: Trial, d: int) -> None:
    X = scattered(21, d)
    weights, repeated = whole_weights(X)
    centre = trial.call("centre", X, weights)
    trial.expect_array(centre, (d,), f"for rows of {d} columns, the centre")
    trial.expect_close(
        centre,
        trial.call("centre", repeated, np.ones(len(repeated))),
        "centre must use the weights: a weight of 2 counts as the row written twice",
        tolerance=1e-3,
    )


def _check_volume(trial: Trial) -> None:
    claimed = trial.call("log_unit_volume", 2)
    if claimed is None:
        return
    origin, X = np.zeros((1, 2)), scattered(7, 2)
    trial.expect_close(
        trial.call("pairwise", 3 * X + 1, origin + 1),
        3 * trial.call("pairwise", X, origin),
        "log_unit_volume must return None unless the distance is a norm of x - y",
    )
    # In polar form, the unit ball's area is the integral of 1 / (2 |u|^2) over directions u.
    angles = (np.arange(20_000) + 0.5) * 2 * np.pi / 20_000
    lengths = trial.call("pairwise", np.column_stack([np.cos(angles), np.sin(angles)]), origin)
    measured = np.log(np.pi * np.mean(lengths**-2.0))
    trial.expect(
        abs(claimed - measured) < 0.05,
        f"log_unit_volume(2) is {claimed:.3f}, but the log of the area within distance 1 of a "
        f"point is {measured:.3f}; correct it, or return None",
    )
