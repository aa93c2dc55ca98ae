"""Count rows along the line from one patch to another."""

import math

import numpy as np

from evoclust._arrays import Floats, Ints
from evoclust.compiling import kernel

#: Bins from one centre (at 0) to the other (at 1); half as many more lie beyond each.
BINS = 80

#: The valley is sought no closer than this many bins to either centre.
_INSET = 12


@kernel
def add_to_profile(
    X: Floats, rows: Ints, claims: Floats, origin: Floats, direction: Floats, profile: Floats
) -> None:
    """Bin rows by ``(x - origin) @ direction``."""
    for i in range(len(rows)):
        t = 0.5
        for a in range(len(origin)):
            t += (X[rows[i], a] - origin[a]) * direction[a]
        if 0 <= t <= 2:
            profile[int(t * BINS + 0.5)] += claims[i]


@kernel
def smooth(profile: Floats, width: float) -> Floats:
    """Counts under a Gaussian window, from 0 to 1, scaled so that their variance is their mean."""
    reach = int(min(4 * width, 1.5) * BINS) + 1
    counts = np.zeros(BINS + 1)
    for shift in range(-reach, reach + 1):
        weight = math.sqrt(2) * math.exp(-((shift / BINS / width) ** 2) / 2)
        for at in range(max(0, -shift - BINS // 2), min(BINS, 2 * BINS - shift - BINS // 2) + 1):
            counts[at] += weight * profile[at + shift + BINS // 2]
    return counts


@kernel
def peaks_and_valleys(profiles: Floats, widths: Floats) -> Floats:
    """For each profile, the counts at the first peak, the second, and the valley between."""
    found = np.zeros((len(profiles), 3))
    for e in range(len(profiles)):
        first, second = smooth(profiles[e], widths[e, 0]), smooth(profiles[e], widths[e, 1])
        between, lowest = smooth(profiles[e], widths[e, 2]), _INSET
        for at in range(_INSET, BINS - _INSET + 1):
            if between[at] < between[lowest]:
                lowest = at
        found[e, 2] = between[lowest]
        for at in range(lowest + 1):
            found[e, 0] = max(found[e, 0], first[at])
        for at in range(lowest, BINS + 1):
            found[e, 1] = max(found[e, 1], second[at])
    return found
