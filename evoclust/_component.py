"""The base of everything that a plugin can supply."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, dataclass_transform

from sklearn.base import BaseEstimator


@dataclass_transform(eq_default=False)
class Component(BaseEstimator):
    """Settings, and never anything learned.

    A subclass lists its settings as annotated class attributes and becomes a dataclass, so
    `clone`, nested `set_params`, saving and the shell's ``name:setting=value`` all work.
    """

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        dataclass(cls, repr=False, eq=False, init="__init__" not in vars(cls))

    def check(self) -> None:
        """Raise a `ValueError` that names any setting which cannot be honoured."""

    def require(
        self, setting: str, low: float, high: float = float("inf"), *, whole: bool = False
    ) -> None:
        """Refuse a setting unless it is a number from `low` to `high`; for use in `check`."""
        value: Any = getattr(self, setting)
        is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
        if not (is_number and low <= getattr(self, setting) <= high):
            bounds = f"of at least {low}" if high == float("inf") else f"from {low} to {high}"
            raise ValueError(
                f"{type(self).__name__}: {setting} must be a {'whole ' * whole}number {bounds}, "
                f"not {value!r}"
            )

    def require_choice(self, setting: str, *choices: str) -> None:
        """Refuse a setting unless it is one of `choices`; for use in `check`."""
        value = getattr(self, setting)
        if not (isinstance(value, str) and value in choices):
            allowed = " or ".join(map(repr, choices))
            raise ValueError(f"{type(self).__name__}: {setting} must be {allowed}, not {value!r}")
