"""A contact sheet of the results on the sets of two columns."""

from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from benchmarks.quality.runs import result_path
from benchmarks.quality.suite import DataSet

_ACROSS = 8


def draw(sets: list[DataSet], folder: Path, k_given: bool, seed: int, path: Path) -> None:
    flat = [data_set for data_set in sets if data_set.X.shape[1] == 2]
    down = max(1, -(-len(flat) // _ACROSS))
    figure = Figure(figsize=(2 * _ACROSS, 2.1 * down), layout="constrained")
    colours = np.array(colormaps["tab20"].colors)[np.r_[0:20:2, 1:20:2]]
    for i, data_set in enumerate(flat):
        labels = np.load(result_path(folder, data_set, k_given, seed))["labels"]
        ax = figure.add_subplot(down, _ACROSS, i + 1)
        size = np.clip(3000 / len(labels), 1, 8)
        ax.scatter(*data_set.X.T, c=colours[labels % 20], s=size, linewidths=0)
        score = data_set.score(labels, k_given)
        title = f"{data_set.name.split('/')[1]}  {score:.2f}"
        ax.set_title(title, fontsize=11, color="black" if score >= 0.8 else "firebrick")
        ax.set_axis_off()
    figure.savefig(path, dpi=90)
