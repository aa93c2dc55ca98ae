"""Find a ball, an ellipse, a banana and a spiral with no settings, and draw them.

python examples/four_shapes.py docs/images/clusters.png
"""

import argparse

import numpy as np
from matplotlib.figure import Figure

import evoclust as ec


def four_shapes(rng):
    ball = rng.normal([-4.6, 3.6], 0.6, (300, 2))
    tilt = np.array([[np.cos(0.45), np.sin(0.45)], [-np.sin(0.45), np.cos(0.45)]])
    ellipse = rng.normal(0, [1.3, 0.25], (300, 2)) @ tilt + [-1.2, -3.0]
    banana = around([0.6, 1.2], 2.6, rng.uniform(0, np.pi, 300)) + rng.normal(0, 0.13, (300, 2))
    turn = np.sqrt(rng.uniform(2.5**2, 13.5**2, 900))
    spiral = around([9.0, 0.0], 0.32 * turn[:, None], turn) + rng.normal(0, 0.1, (900, 2))
    return np.vstack([ball, ellipse, banana, spiral])


def around(centre, radius, angles):
    return centre + radius * np.column_stack([np.cos(angles), np.sin(angles)])


parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("picture", nargs="?", default="clusters.png")
picture = parser.parse_args().picture

X = four_shapes(np.random.default_rng(0))
model = ec.EvoClust(random_state=0).fit(X)
summary = model.summary()
print(summary[["size", "shape"]])

figure = Figure((10, 5.2), layout="constrained")
ax = ec.plots.clusters(model, X, figure.add_subplot(aspect="equal"))
ax.set(xlabel="", ylabel="")
key = "     ".join(f"({cluster}) {shape}" for cluster, shape in summary["shape"].items())
ax.set_title(key, loc="left", size=11)
figure.savefig(picture, dpi=130)
