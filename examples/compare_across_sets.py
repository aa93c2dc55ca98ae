"""Four methods on six data sets, as a paper reports them.

Writes ``results.tex``, the table of means and deviations, and ``ranks.png``, the
critical-difference diagram.
"""

from pathlib import Path

from sklearn import datasets
from sklearn.cluster import AgglomerativeClustering
from sklearn.mixture import GaussianMixture

import evoclust as ec

blobs, blob = datasets.make_blobs(300, centers=3, random_state=170)
sets = {
    "iris": datasets.load_iris(return_X_y=True),
    "wine": datasets.load_wine(return_X_y=True),
    "wdbc": datasets.load_breast_cancer(return_X_y=True),
    "moons": datasets.make_moons(300, noise=0.06, random_state=0),
    "circles": datasets.make_circles(300, noise=0.04, factor=0.5, random_state=0),
    "sheared": (blobs @ [[0.6, -0.6], [-0.4, 0.8]], blob),
}
methods = {
    "messy GA": "messy_ga",
    "K-means": "kmeans",
    "Gaussian mixture": GaussianMixture(),
    "Ward": AgglomerativeClustering(),
}
study = ec.compare(sets, strategies=methods, n_clusters="classes", runs=2, random_state=0, n_jobs=1)
print(study)

caption = "Adjusted Rand index: mean and standard deviation over the seeds."
Path("results.tex").write_text(study.to_latex(caption=caption), encoding="utf-8")
ec.plots.critical_difference(study).figure.savefig("ranks.png", dpi=150)
