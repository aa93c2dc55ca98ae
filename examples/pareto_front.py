"""Two objectives that pull apart, and the front of their best compromises.

The sum of squares wants round clusters, and many. Connectivity wants neighbours kept together.
Writes ``pareto_front.png``: the front, and the clusters at its knee and at each of its ends.
"""

import numpy as np
from matplotlib import pyplot
from sklearn.datasets import make_blobs, make_moons

import evoclust as ec

moons = make_moons(300, noise=0.06, random_state=0)[0]
blobs = make_blobs(200, centers=[[3.3, 1.0], [3.5, -0.1]], cluster_std=0.2, random_state=0)[0]
X = np.vstack([moons, blobs])

strategy = ec.MessyGA(objective=["sse", "connectivity"], population=8, generations=3)
model = ec.EvoClust(strategy=strategy, max_clusters=12, random_state=0).fit(X)

print("clusters      sse  connectivity")
for member in model.pareto_front_:
    sse, connectivity = member.objectives_
    print(f"{member.n_clusters_:8} {sse:8.2f} {connectivity:13.3f}")

shown = {
    "least sum of squares": model.pareto_front_[0],
    "knee": model,
    "most connected": model.pareto_front_[-1],
}
mosaic = [["front", name] for name in shown]
figure, axes = pyplot.subplot_mosaic(mosaic, figsize=(11, 7), layout="constrained")
ec.plots.pareto_front(model, axes["front"])
for name, member in shown.items():
    axes[name].scatter(*X.T, c=member.labels_, cmap="tab20", s=8)
    axes[name].set(title=f"{name}: {member.n_clusters_} clusters", xticks=[], yticks=[])
figure.savefig("pareto_front.png", dpi=120)
