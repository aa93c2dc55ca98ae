# The public names. lazy_loader reads this file, as type checkers do.

from .higher_order.ehon import EHON as EHON
from .higher_order.esom import ESOM as ESOM
from .higher_order.hon import HON as HON
from .higher_order.tensor import CovarianceTensor as CovarianceTensor
from .kmeans.strategy import KMeans as KMeans
from .networks.growing_neural_gas import GrowingNeuralGas as GrowingNeuralGas
from .networks.neural_gas import NeuralGas as NeuralGas
from .networks.som import SOM as SOM
