"""The conformance check of a normaliser."""

import numpy as np

from evoclust._arrays import Floats
from evoclust.normalisers import Normaliser
from evoclust.normalisers._base import State
from evoclust.testing._checker import Checker, scattered, whole_weights


def check_normaliser(normaliser: Normaliser | type[Normaliser]) -> None:
    """Raise an `AssertionError` that says what to fix, unless a normaliser keeps its contract.

    Parameters
    ----------
    normaliser : Normaliser, or its class
        The one to check.

    Examples
    --------
    >>> from evoclust.normalisers import ZScore
    >>> ec.testing.check_normaliser(ZScore)
    """
    check = Checker(normaliser, Normaliser)
    X = scattered(40, 3) * [1, 50, 8] + [2, 100, -4]
    state = _fit(check, X, "ordinary rows")
    _check_round_trip(check, 2 * X - X.mean(axis=0), state, "rows beyond the fitted range")
    Z = check.call("transform", X, state)
    check.expect_close(
        check.call("transform", X[:1], state, on="a single row"),
        Z[:1],
        "transform must depend on the row and the state alone; learn statistics in fit",
    )
    _check_jacobian(check, X, state)

    weights, repeated = whole_weights(X)
    check.expect_close(
        check.call("transform", X, check.call("fit", X, weights)),
        check.call("transform", X, check.call("fit", repeated, np.ones(len(repeated)))),
        "fit must use the weights: a weight of 2 counts as the row written twice",
    )
    constant = np.column_stack([X[:, 0], np.full(40, 7.0), np.zeros(40)])
    _fit(check, constant, "a constant column (give it a scale of 1)")
    _fit(check, X[:1], "a table of one row")


def _fit(check: Checker, X: Floats, on: str) -> State:
    state = check.call("fit", X, np.ones(len(X)), on=on)
    check.expect(
        isinstance(state, dict)
        and all(isinstance(part, np.ndarray) and part.dtype != object for part in state.values()),
        'fit must return a dict of NumPy arrays, such as {"shift": ..., "scale": ...}, '
        "so that it can be saved",
    )
    _check_round_trip(check, X, state, on)
    return state


def _check_round_trip(check: Checker, X: Floats, state: State, on: str) -> None:
    Z = check.call("transform", X, state, on=on)
    check.expect_array(Z, X.shape, "the result of transform")
    check.expect(np.isfinite(Z).all(), f"transform gave NaN or infinity on {on}")
    check.expect_close(
        check.call("inverse", Z, state, on=on),
        X,
        f"inverse must undo transform, and does not on {on}; define the two together",
    )


def _check_jacobian(check: Checker, X: Floats, state: State) -> None:
    # Halfway between rows, since a piecewise map has its corners on the rows themselves.
    X = (X[1:] + X[:-1]) / 2
    step = 1e-6
    slopes = [
        (check.call("transform", X + nudge, state) - check.call("transform", X - nudge, state))
        for nudge in step * np.eye(X.shape[1])
    ]
    measured = np.linalg.slogdet(np.stack(slopes, axis=-1) / (2 * step))[1]
    claimed = check.call("log_jacobian", X, state)
    check.expect_array(claimed, (len(X),), "the result of log_jacobian")
    check.expect_close(
        claimed,
        measured,
        "log_jacobian must be the log of |det| of transform's derivative at each row; "
        "for a map of each column alone, that is the sum of the logs of the slopes",
        tolerance=1e-3,
    )
