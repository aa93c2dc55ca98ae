"""The look that all plots share."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import hsv_to_rgb

from evoclust._arrays import Floats

INK = "#222222"
FAINT = "#999999"
ACCENT = "#1f77b4"
#: For any text that holds a user's words: "$" and "_" in a name are not mathematics.
VERBATIM: dict[str, Any] = {"parse_math": False, "usetex": False}

_GOLDEN = 0.6180339887498949


def axes_for(ax: Axes | None, size: tuple[float, float] | None = None) -> Axes:
    if ax is None:
        from matplotlib import pyplot  # only here: importing it chooses a backend

        ax = pyplot.figure(figsize=size, layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def colours(k: int) -> Floats:
    """An RGB row for each cluster. None is grey, which is kept for outliers."""
    first = np.delete(colormaps["tab10"](range(10))[:, :3], 7, axis=0)
    more = np.arange(max(k - len(first), 0))
    hsv = [(0.13 + more * _GOLDEN) % 1, 0.85 - 0.2 * (more % 3), 0.85 - 0.25 * (more % 2)]
    return np.vstack([first, hsv_to_rgb(np.column_stack(hsv))])[:k]


def short(name: object, most: int = 60) -> str:
    """A user's name for something, as one line that fits beside an axis."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    return text if len(text) <= most else text[: most - 1] + "…"


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"
