"""The Canberra distance, as an evoclust plugin."""

from scipy.spatial.distance import cdist

import evoclust as ec


class Canberra(ec.Distance):
    """The sum of ``|x - y| / (|x| + |y|)``: relative differences, for counts and amounts."""

    def pairwise(self, X, Y):
        return cdist(X, Y, "canberra")


@ec.hookimpl
def evoclust_distances():
    return {"canberra": Canberra}
