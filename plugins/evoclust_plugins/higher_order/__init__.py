"""The methods in Ramanathan and Guan's *Multi-order Neurons for evolutionary higher order
clustering and growth*.

Their printed rules put nearly every row in one cluster. Each strategy keeps that rule as
``rule="printed"`` and defaults to a small repair.
"""

from evoclust_plugins.higher_order.ehon import EHON
from evoclust_plugins.higher_order.esom import ESOM
from evoclust_plugins.higher_order.hon import HON
from evoclust_plugins.higher_order.tensor import CovarianceTensor

__all__ = ["EHON", "ESOM", "HON", "ORDERS", "STRATEGIES", "CovarianceTensor"]

STRATEGIES = {"hon": HON, "esom": ESOM, "ehon": EHON}
#: Registered so that models which hold such neurons can be saved.
ORDERS = {"covariance_tensor": CovarianceTensor}
