"""Generated sets that are not in the public suite."""

import numpy as np
from sklearn import datasets

from benchmarks.quality.suite import DataSet


def _joined(name: str, *parts: np.ndarray, noise: np.ndarray | None = None) -> DataSet:
    labels = np.repeat(np.arange(1, len(parts) + 1), [len(part) for part in parts])
    if noise is not None:
        parts, labels = (*parts, noise), np.r_[labels, np.zeros(len(noise), dtype=int)]
    return DataSet(f"generated/{name}", np.vstack(parts), [labels])


def _labelled(name: str, X: np.ndarray, y: np.ndarray) -> DataSet:
    return DataSet(f"generated/{name}", X, [y + 1])


def load() -> list[DataSet]:
    rng = np.random.default_rng(1)

    def along(x, y, noise):
        return np.column_stack([x, y]) + rng.normal(0, noise, (len(x), 2))

    def arm(n, turn):
        t = np.sqrt(rng.uniform(1, 100, n))
        return along(t * np.cos(t + turn), t * np.sin(t + turn), 0.2)

    def wave(n, height):
        x = rng.uniform(0, 12, n)
        return along(x, np.sin(x) + height, 0.12)

    def frame(n, size):
        X = rng.uniform(-size, size, (20 * n, 2))
        return X[np.abs(X).max(axis=1) > size - 0.5][:n]

    def tilted(n, d, centre):
        return rng.normal(size=(n, d)) @ (rng.normal(size=(d, d)) / np.sqrt(d)) + centre

    def padded(name, X, y, columns):
        return _labelled(name, np.hstack([X, rng.normal(0, X.std() / 2, (len(X), columns))]), y)

    moons = datasets.make_moons(800, noise=0.08, random_state=11)
    blobs = datasets.make_blobs(900, 3, centers=4, random_state=15)
    roll = datasets.make_swiss_roll(2500, noise=0.2, random_state=10)[0]
    digits = datasets.load_digits(return_X_y=True)
    return [
        _labelled("moons", *moons),
        _labelled("noisy-moons", *datasets.make_moons(1500, noise=0.14, random_state=12)),
        _labelled("circles", *datasets.make_circles(900, noise=0.06, factor=0.5, random_state=13)),
        _joined("spirals", arm(700, 0), arm(700, np.pi)),
        _joined(
            "spirals-in-noise", arm(900, 0), arm(900, np.pi), noise=rng.uniform(-11, 11, (200, 2))
        ),
        _joined("waves", wave(500, 0), wave(500, 1.8), wave(500, 3.6)),
        _joined("frames", frame(1200, 3), frame(600, 1.7), rng.uniform(-0.5, 0.5, (200, 2))),
        _joined("tilted", *(tilted(300, 2, centre) for centre in ((0, 0), (7, 1), (2, 7), (9, 9)))),
        _joined("skewed", *(rng.gamma(2, size=(400, 2)) + c for c in ((0, 0), (10, 0), (3, 11)))),
        _joined(
            "heavy-tails", *(rng.standard_t(3, (400, 2)) + c for c in ((0, 0), (9, 0), (4, 9)))
        ),
        _joined(
            "unequal",
            rng.normal(0, 1, (3000, 2)),
            rng.normal(6, 0.5, (60, 2)),
            rng.normal((-5, 5), 0.3, (20, 2)),
        ),
        _joined(
            "crossing",
            *(
                along(t, slope * t, 0.15)
                for slope, t in zip((0.6, -0.8), rng.normal(0, 3, (2, 500)), strict=True)
            ),
        ),
        _joined("two-rolls", roll, roll * (-1, 1, -1)),
        padded("moons-and-idle-columns", *moons, 3),
        padded("blobs-and-idle-columns", *blobs, 20),
        _labelled("sixty-blobs", *datasets.make_blobs(4200, 8, centers=60, random_state=16)),
        _labelled(
            "wide-blobs", *datasets.make_blobs(500, 100, centers=5, cluster_std=9, random_state=17)
        ),
        _joined(
            "wide-tilted", *(tilted(n, 12, rng.normal(0, 1.5, 12)) for n in (600, 300, 150, 60))
        ),
        _joined(
            "wide-skewed", *(rng.lognormal(rng.normal(0, 1, 8), 0.5, (300, 8)) for _ in range(4))
        ),
        _joined(
            "wide-heavy-tails",
            *(rng.standard_t(3, (300, 8)) + rng.normal(0, 4, 8) for _ in range(4)),
        ),
        _joined(
            "wide-counts",
            *(rng.poisson(rng.uniform(0.5, 9, 10), (250, 10)) * 1.0 for _ in range(4)),
        ),
        _labelled("digits", *digits),
    ]
