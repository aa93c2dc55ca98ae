"""What a loaded model holds in place of a setting that a file cannot."""

from dataclasses import dataclass
from typing import Any, NoReturn


@dataclass(frozen=True, repr=False, eq=False)
class Unsaved:
    """A strategy's setting that was code, such as a callback, or some other live object.

    None in its place would make a new fit differ from the saved one without a word. This shows
    in the model's parameters, and refuses to be used.
    """

    setting: str
    description: str

    def __repr__(self) -> str:
        return f"<not saved: {self.description}>"

    def __call__(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise ValueError(
            f"{self.setting} was {self.description}, which a saved model does not hold: "
            "give it again with set_params before fitting"
        )

    __array__ = __iter__ = __call__
