"""The conformance check of a distance."""

import numpy as np
from scipy.spatial.distance import cdist

from evoclust.distances import Distance
from evoclust.testing._checker import Checker, scattered, whole_weights


def check_distance(distance: Distance | type[Distance], n_columns: int | None = None) -> None:
    """Raise an `AssertionError` that says what to fix, unless a distance keeps its contract.

    Parameters
    ----------
    distance : Distance, or its class
        The triangle inequality is required only if its `~evoclust.Distance.is_metric` is true.
    n_columns : int, optional
        For a distance that suits one width only, such as one with a weight for each column.

    Examples
    --------
    >>> class Signed(ec.Distance):
    ...     def pairwise(self, X, Y):
    ...         return (X[:, None] - Y).sum(axis=2)
    >>> ec.testing.check_distance(Signed)
    Traceback (most recent call last):
    AssertionError: Signed...
    """
    check = Checker(distance, Distance)
    widths = (3, 1, 12) if n_columns is None else (n_columns,)
    for d in widths:
        _check_pairwise(check, d)
    _check_triangles(check, widths[0])
    _check_centre(check, widths[0])
    if n_columns in (None, 2):
        _check_volume(check)


def _check_pairwise(check: Checker, d: int) -> None:
    X, Y, on = scattered(7, d), scattered(4, d, seed=1), f"rows of {d} columns"
    found = check.call("pairwise", X, Y, on=on)
    check.expect_array(found, (7, 4), f"for 7 and 4 {on}, the result of pairwise")
    check.expect(np.isfinite(found).all(), f"pairwise gave NaN or infinity for ordinary {on}")
    check.expect(
        (found >= -1e-12).all(), "pairwise gave a negative distance; take absolute differences"
    )
    check.expect_close(
        check.call("pairwise", Y, X).T, found, "pairwise(X, Y) must equal pairwise(Y, X).T"
    )
    check.expect_close(
        np.diag(check.call("pairwise", X, X)),
        np.zeros(7),
        "the distance from a row to itself must be 0; turn a similarity into a distance",
    )
    check.expect_close(
        check.call("pairwise", X[:1], Y[:1], on="single rows"),
        found[:1, :1],
        "a distance must depend on its two rows alone, since rows arrive in chunks; "
        "leave scaling to a normaliser",
    )
    check.expect_close(
        check.call("pairwise", np.asfortranarray(X), np.asfortranarray(Y), on="column-major rows"),
        found,
        "pairwise must not depend on the arrays' layout in memory",
    )
    awkward = np.vstack([np.zeros(d), np.ones(d), X[0], -X[0]])
    result = check.call("pairwise", awkward, awkward, on="rows of zeros and negative rows")
    check.expect(
        np.isfinite(result).all() and (result >= -1e-12).all(),
        "pairwise must be finite and not negative for zeros and negative values, which "
        "normalised rows hold; look for 0 / 0 and for roots or logs of negative numbers",
    )
    index, least = check.call("nearest", X, Y)
    advice = "kernel and nearest, where they are defined, must agree with pairwise"
    check.expect_close(least, found.min(axis=1), advice)
    check.expect_close(found[np.arange(7), index], least, advice)
    if check.component.is_euclidean:
        check.expect_close(found, cdist(X, Y), "is_euclidean is true, but pairwise is not that")


def _check_triangles(check: Checker, d: int) -> None:
    if check.component.is_metric:
        X = scattered(30, d) - 0.5
        direct = check.call("pairwise", X, X)
        check.expect(
            (direct <= (direct[:, :, None] + direct).min(axis=1) + 1e-7).all(),
            "is_metric is true, but the triangle inequality fails; K-means would skip rows wrongly",
        )


def _check_centre(check: Checker, d: int) -> None:
    X = scattered(21, d)
    weights, repeated = whole_weights(X)
    centre = check.call("centre", X, weights)
    check.expect_array(centre, (d,), f"for rows of {d} columns, the centre")
    check.expect_close(
        centre,
        check.call("centre", repeated, np.ones(len(repeated))),
        "centre must use the weights: a weight of 2 counts as the row written twice",
        tolerance=1e-3,
    )


def _check_volume(check: Checker) -> None:
    claimed = check.call("log_unit_volume", 2)
    if claimed is None:
        return
    origin, X = np.zeros((1, 2)), scattered(7, 2)
    check.expect_close(
        check.call("pairwise", 3 * X + 1, origin + 1),
        3 * check.call("pairwise", X, origin),
        "log_unit_volume must return None unless the distance is a norm of x - y",
    )
    # In polar form, the unit ball's area is the integral of 1 / (2 |u|^2) over directions u.
    angles = (np.arange(20_000) + 0.5) * 2 * np.pi / 20_000
    lengths = check.call("pairwise", np.column_stack([np.cos(angles), np.sin(angles)]), origin)
    measured = np.log(np.pi * np.mean(lengths**-2.0))
    check.expect(
        abs(claimed - measured) < 0.05,
        f"log_unit_volume(2) is {claimed:.3f}, but the log of the area within distance 1 of a "
        f"point is {measured:.3f}; correct it, or return None",
    )
