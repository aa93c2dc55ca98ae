"""The base of everything that a plugin can supply."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, dataclass_transform

from sklearn.base import BaseEstimator


@dataclass_transform(eq_default=False)
class Component(BaseEstimator):
    """The base of every distance, normaliser, order and strategy: settings, and nothing learned.

    A subclass lists its settings as annotated class attributes with defaults (a tuple in place of a
    list), and writes no ``__init__``. It becomes a dataclass, so ``clone``, nested ``set_params``,
    saving and the shell's ``name:setting=value`` all work. Its methods may be called from several
    threads: they return what they learn, and change no array that they are given.

    Examples
    --------
    >>> class Scaled(ec.Component):
    ...     scale: float = 1.0
    >>> Scaled().set_params(scale=2.0)
    Scaled(scale=2.0)
    """

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        dataclass(cls, repr=False, eq=False, init="__init__" not in vars(cls))

    def check(self) -> None:
        """Raise a `ValueError` that names any setting which cannot be honoured.

        Examples
        --------
        >>> ec.Curve(order=2).check()
        Traceback (most recent call last):
        ValueError: Curve: order must be a whole number from 3 to 32, not 2
        """

    def require(
        self, setting: str, low: float, high: float = float("inf"), *, whole: bool = False
    ) -> None:
        """Refuse a setting unless it is a number within bounds; for use in `check`.

        Parameters
        ----------
        setting : str
            Its name.
        low, high : float
            The bounds, which are allowed. By default there is no upper one.
        whole : bool, default=False
            Whether it must be a whole number.

        Examples
        --------
        >>> ec.Minkowski(p=0.5).require("p", 1)
        Traceback (most recent call last):
        ValueError: Minkowski: p must be a number of at least 1, not 0.5
        """
        value: Any = getattr(self, setting)
        is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
        if not (is_number and low <= getattr(self, setting) <= high):
            bounds = f"of at least {low}" if high == float("inf") else f"from {low} to {high}"
            raise ValueError(
                f"{type(self).__name__}: {setting} must be a {'whole ' * whole}number {bounds}, "
                f"not {value!r}"
            )

    def require_choice(self, setting: str, *choices: str) -> None:
        """Refuse a setting unless it is one of some words; for use in `check`.

        Parameters
        ----------
        setting : str
            Its name.
        *choices : str
            The words.

        Examples
        --------
        >>> ec.MessyGA(objective="sum").require_choice("objective", "sse", "silhouette")
        Traceback (most recent call last):
        ValueError: MessyGA: objective must be 'sse' or 'silhouette', not 'sum'
        """
        value = getattr(self, setting)
        if not (isinstance(value, str) and value in choices):
            allowed = " or ".join(map(repr, choices))
            raise ValueError(f"{type(self).__name__}: {setting} must be {allowed}, not {value!r}")
