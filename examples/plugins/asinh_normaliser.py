"""A normaliser for long-tailed columns: linear near zero, and a logarithm far from it.

evoclust fit table.csv --plugin asinh_normaliser.py --normaliser asinh:cofactor=5
"""

import numpy as np

import evoclust as ec


class Asinh(ec.Normaliser):
    """``asinh(x / cofactor)``, scaled to the range 0 to 1."""

    cofactor: float = 1.0

    def check(self):
        self.require("cofactor", 1e-12)

    def fit(self, X, weights):
        bent = np.arcsinh(X / self.cofactor)
        span = np.ptp(bent, axis=0)
        return {"low": bent.min(axis=0), "span": np.where(span > 0, span, 1.0)}

    def transform(self, X, state):
        return (np.arcsinh(X / self.cofactor) - state["low"]) / state["span"]

    def inverse(self, Z, state):
        return self.cofactor * np.sinh(Z * state["span"] + state["low"])

    def log_jacobian(self, X, state):
        return -np.log(np.hypot(X, self.cofactor) * state["span"]).sum(axis=1)


@ec.hookimpl
def evoclust_normalisers():
    return {"asinh": Asinh}
