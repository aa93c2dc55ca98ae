"""The rows of two patches, seen along the line that best separates them."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from evoclust._arrays import Floats, Ints
from evoclust._links.patches import Patch
from evoclust._mixture.evidence import Evidence
from evoclust.compiling import kernel, subroutine

# Bins from one centre (at 0) to the other (at 1); half as many more lie beyond each.
_BINS = 80

#: The width of the window in which a valley is sought, as a share of the way between centres.
_WINDOW = 0.07


class Profiles(NamedTuple):
    """For each pair of patches."""

    #: How many standard errors the density between them falls below the lower peak.
    valley: Floats
    #: The distance between their centres, in their mean standard deviation along the line.
    separation: Floats
    #: The excess kurtosis of each along the line, (pairs, 2): 0 for a bell and -1.2 if flat.
    kurtosis: Floats


def profiles_of(
    evidence: Evidence, patches: list[Patch], pairs: Ints, steps: Floats, covariances: Floats
) -> Profiles:
    """`steps` lead from each pair's first centre to its second; `covariances` are both's."""
    spreads = np.ones((len(pairs), 2))
    for _ in range(5):  # Anderson and Bahadur's discriminant, for Gaussians of unequal shape
        joint = (covariances / spreads[..., None, None]).sum(axis=1)
        lines = np.linalg.solve(joint, steps[..., None])[..., 0]
        lines /= (lines * steps).sum(axis=1, keepdims=True)
        spreads = np.sqrt(np.abs(np.einsum("ea,esab,eb->es", lines, covariances, lines)))

    X, histograms = np.ascontiguousarray(evidence.X), np.zeros((len(pairs), 2 * _BINS + 1))
    kurtosis = [
        project(X, patches[i].rows, patches[i].weights, patches[pair[0]].centre, line, histogram)
        for pair, line, histogram in zip(pairs.tolist(), lines, histograms, strict=True)
        for i in pair
    ]
    # A peak's window suits its patch. No window resolves the steps of a discrete column.
    widths = np.column_stack([spreads / 2, np.full(len(pairs), _WINDOW)])
    blur = np.sqrt(2 * np.square(lines) @ evidence.floor + _BINS**-2)
    widths = np.maximum(widths, blur[:, None])
    valley = _significance(_peaks_and_valleys(histograms, widths), widths)
    return Profiles(valley, 2 / spreads.sum(axis=1), np.reshape(kurtosis, (-1, 2)))


def _significance(counts: Floats, widths: Floats) -> Floats:
    """The signed root of the Poisson likelihood ratio that the valley is below both peaks."""
    peaks, valley, at_peaks, at_valley = counts[:, :2], counts[:, 2:], widths[:, :2], widths[:, 2:]
    rate = (peaks + valley) / (at_peaks + at_valley) + 1e-100
    ratio = xlogy(peaks, peaks / (rate * at_peaks)) + xlogy(valley, valley / (rate * at_valley))
    sign = np.sign(peaks * at_valley - valley * at_peaks)
    return (sign * np.sqrt(2 * np.maximum(ratio, 0))).min(axis=1)


@kernel
def project(
    X: Floats, rows: Ints, weights: Floats, origin: Floats, line: Floats, histogram: Floats
) -> float:
    """Add rows to a histogram of ``(x - origin) @ line``; return their excess kurtosis on it."""
    places, mean, total = np.zeros(len(rows)), 0.0, 1e-100
    for i in range(len(rows)):
        for a in range(len(origin)):
            places[i] += (X[rows[i], a] - origin[a]) * line[a]
        if -0.5 <= places[i] <= 1.5:
            histogram[int((places[i] + 0.5) * _BINS + 0.5)] += weights[i]
        mean += weights[i] * places[i]
        total += weights[i]
    second = fourth = 1e-100
    for i in range(len(rows)):
        square = (places[i] - mean / total) ** 2
        second += weights[i] * square
        fourth += weights[i] * square * square
    return total * fourth / second**2 - 3 * (total - 1) / (total + 1)


@subroutine
def smooth(histogram: Floats, width: float) -> Floats:
    """Counts under a Gaussian window, from 0 to 1, scaled so that their variance is their mean."""
    reach, half = int(min(4 * width, 1.5) * _BINS) + 1, _BINS // 2
    counts = np.zeros(_BINS + 1)
    for shift in range(-reach, reach + 1):
        weight = math.sqrt(2) * math.exp(-((shift / _BINS / width) ** 2) / 2)
        for at in range(max(0, -shift - half), min(_BINS, 2 * _BINS - shift - half) + 1):
            counts[at] += weight * histogram[at + shift + half]
    return counts


@kernel
def _peaks_and_valleys(histograms: Floats, widths: Floats) -> Floats:
    """For each histogram, the counts at the first peak, the second, and the valley between."""
    found = np.zeros((len(histograms), 3))
    for e in range(len(histograms)):
        first, second = smooth(histograms[e], widths[e, 0]), smooth(histograms[e], widths[e, 1])
        between, lowest = smooth(histograms[e], widths[e, 2]), 0
        for at in range(_BINS + 1):
            if between[at] < between[lowest]:
                lowest = at
        found[e, 2] = between[lowest]
        for at in range(lowest + 1):
            found[e, 0] = max(found[e, 0], first[at])
        for at in range(lowest, _BINS + 1):
            found[e, 1] = max(found[e, 1], second[at])
    return found
