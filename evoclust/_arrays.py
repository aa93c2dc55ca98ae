"""Names for the array types in signatures, and a read-only view."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]


def read_only(array: np.ndarray) -> np.ndarray:
    """A view through which a plugin cannot change the user's data."""
    view = array.view()
    view.flags.writeable = False
    return view
