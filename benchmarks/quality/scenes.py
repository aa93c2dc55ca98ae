"""Random scenes in the plane: blobs, flat bodies and curves, close together but not touching."""

import numpy as np
from scipy.spatial import KDTree

from benchmarks.quality.suite import DataSet


def _along(rng, n, corners, flat):
    """Rows scattered about a line through these corners, with hard edges or Gaussian ones."""
    lengths = np.r_[0, np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum()]
    at = rng.uniform(0, lengths[-1], n)
    line = np.column_stack([np.interp(at, lengths, column) for column in corners.T])
    noise = rng.uniform(-1.7, 1.7, (n, 2)) if flat else rng.standard_normal((n, 2))
    return line + noise * rng.uniform(0.03, 0.13)


def _shape(kind: str, n: int, flat: bool, rng: np.random.Generator) -> np.ndarray:
    t, stretch = np.linspace(0, 1, 100), [1, rng.choice([1, 1, 0.6, 0.3])]
    if kind == "blob":
        return rng.standard_normal((n, 2)) * 0.3 * np.array(stretch)
    if kind == "box":
        return rng.uniform(-0.8, 0.8, (n, 2)) * stretch
    if kind == "disc":
        angles = rng.uniform(0, 2 * np.pi, n)
        return np.c_[np.cos(angles), np.sin(angles)] * np.sqrt(rng.random((n, 1))) * 0.8 * stretch
    if kind in ("arc", "ring", "spiral"):
        angles = t * {"arc": rng.uniform(2, 4.5), "ring": 2 * np.pi, "spiral": 9}[kind]
        radii = 0.4 + 1.8 * t[:, None] if kind == "spiral" else 1.3
        return _along(rng, n, np.c_[np.cos(angles), np.sin(angles)] * radii, flat)
    if kind == "wave":
        return _along(rng, n, np.c_[4 * t, 0.5 * np.sin(rng.uniform(5, 12) * t)], flat)
    turns = rng.choice([-1, 1], 3) * rng.uniform(1, 2, 3)
    steps = np.c_[np.cos(turns.cumsum()), np.sin(turns.cumsum())] * rng.uniform(1, 1.8, (3, 1))
    return _along(rng, n, np.vstack([[0, 0], steps.cumsum(axis=0)]), flat)


def scene(seed: int) -> DataSet:
    """Each shape is moved out from the others until a gap of a few row spacings opens."""
    rng = np.random.default_rng([3, seed])
    k, rows = rng.integers(2, 8), rng.choice([60, 150, 400, 1000])
    kinds = ["blob", "box", "disc", "arc", "ring", "spiral", "wave", "zigzag"]
    kinds, flat = rng.choice(kinds, rng.integers(1, 5)), rng.random() < 0.5
    parts: list[np.ndarray] = []
    cores: list[np.ndarray] = []
    spacing = 0.0
    for kind in rng.choice(kinds, k):
        part = _shape(kind, int(rows * rng.uniform(0.6, 1.6)), flat, rng)
        turn, heading = rng.uniform(0, 2 * np.pi, 2)
        part = part @ [[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]]
        part = (part - part.mean(axis=0)) * rng.uniform(0.7, 1.4)
        reach = KDTree(part).query(part, 6)[0][:, -1]
        # A blob's outskirts may overlap whatever is near.
        core = reach <= np.quantile(reach, 0.7 if kind == "blob" else 1)
        spacing = max(spacing, np.median(reach))
        if parts:
            others, gap = KDTree(np.vstack(cores)), spacing * rng.uniform(1.5, 3)
            part += parts[rng.integers(len(parts))].mean(axis=0)
            while others.query(part[core])[0].min() < gap:
                part += 0.03 * np.array([np.cos(heading), np.sin(heading)])
        parts.append(part)
        cores.append(part[core])
    X, labels = np.vstack(parts), np.arange(1, k + 1).repeat([len(part) for part in parts])
    noise = rng.uniform(X.min(axis=0), X.max(axis=0), (rng.choice([0, 0, len(X) // 12]), 2))
    return DataSet(
        f"scene/{seed}", np.vstack([X, noise]), [np.r_[labels, [0] * len(noise)].astype(int)]
    )
