"""Names for the array types in signatures, and a read-only view."""

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]
type Bools = NDArray[np.bool_]


def read_only(array: np.ndarray) -> np.ndarray:
    """A view through which a plugin cannot change the user's data."""
    view = array.view()
    view.setflags(write=False)
    return view
