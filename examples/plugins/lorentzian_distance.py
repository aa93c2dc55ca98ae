import numpy as np

import evoclust as ec


class Lorentzian(ec.Distance):
    scale: float = 0.1  # a gap much wider than this adds little more

    def pairwise(self, X, Y):
        return np.log1p(np.abs(X[:, None] - Y) / self.scale).sum(axis=2)


@ec.hookimpl
def evoclust_distances():
    return {"lorentzian": Lorentzian}
