"""What the four checks share: calling a component, and saying what is wrong with it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import joblib
import numpy as np
from sklearn.base import clone

from evoclust._arrays import Floats
from evoclust._component import Component


class Checker:
    """One component under examination.

    Parameters
    ----------
    subject : Component or type
        A class is made with its default settings, as it is when a user gives its name.
    base : type
        The contract that it must keep.
    """

    def __init__(self, subject: Any, base: type[Component]) -> None:
        kind = subject if isinstance(subject, type) else type(subject)
        self.name = kind.__name__
        self.expect(issubclass(kind, base), f"make it a subclass of evoclust.{base.__name__}")
        if subject is kind:
            with self.attempt("it cannot be made by name; give every setting a default"):
                subject = kind()
        with self.attempt("it cannot be cloned; list settings as annotated class attributes"):
            self.component: Any = clone(subject)
        self._settings = self._fingerprints()
        self.call("check")

    def expect(self, holds: Any, advice: str) -> None:
        if not holds:
            raise AssertionError(f"{self.name}: {advice}")

    def expect_close(self, found: Any, wanted: Any, advice: str, tolerance: float = 1e-6) -> None:
        same_shape = np.shape(found) == np.shape(wanted)
        self.expect(same_shape and np.allclose(found, wanted, tolerance, tolerance), advice)

    def expect_array(self, found: Any, shape: tuple[int, ...], what: str) -> None:
        got = f"shape {found.shape}" if isinstance(found, np.ndarray) else type(found).__name__
        self.expect(
            isinstance(found, np.ndarray) and found.shape == shape,
            f"{what} must be an array of shape {shape}, not {got}",
        )

    @contextmanager
    def attempt(self, what: str) -> Iterator[None]:
        """Report an exception in the block as a failure of the component."""
        try:
            with np.errstate(all="ignore"):  # a NaN is reported where it shows, with advice
                yield
        except Exception as error:
            raise AssertionError(
                f"{self.name}: {what} ({type(error).__name__}: {error})"
            ) from error

    def call(self, method: str, *arguments: Any, on: str = "") -> Any:
        """The method's result, provided that it left its arguments and its own object alone."""
        plain = [argument for argument in arguments if isinstance(argument, np.ndarray | dict)]
        before = joblib.hash(plain)
        with self.attempt(f"{method} failed{on and ' on '}{on}"):
            result = getattr(self.component, method)(*arguments)
        self.expect(
            joblib.hash(plain) == before,
            f"{method} changed an array that it was given; work on a copy",
        )
        now = self._fingerprints()
        changed = [name for name in now if now[name] != self._settings.get(name)]
        self.expect(
            not changed,
            f"{method} set self.{', self.'.join(changed)}; a component holds only settings, and "
            "is shared between threads, so return what it learns",
        )
        return result

    def _fingerprints(self) -> dict[str, int]:
        return {
            name: id(value)
            for name, value in vars(self.component).items()
            if not isinstance(getattr(type(self.component), name, None), cached_property)
        }


def scattered(n: int, d: int, seed: int = 0) -> Floats:
    """Rows spread over the unit cube, as normalised rows are."""
    return np.random.default_rng(seed).random((n, d))


def three_blobs() -> Floats:
    """Ninety rows in three groups that are plain under any usual distance."""
    centres = np.repeat([[0.1, 0.9], [0.9, 0.9], [0.9, 0.1]], 30, axis=0)
    return centres + np.random.default_rng(0).normal(scale=0.03, size=centres.shape)


def whole_weights(X: Floats) -> tuple[Floats, Floats]:
    """Uneven weights for the rows, and the table in which each row is repeated that often."""
    counts = 1 + 3 * (X[:, 0] > np.median(X[:, 0])) + np.arange(len(X)) % 2
    return counts.astype(np.float64), np.repeat(X, counts, axis=0)
