"""Networks that learn by competition: the nodes nearest to each row move towards it."""

from evoclust_plugins.networks.growing_neural_gas import GrowingNeuralGas
from evoclust_plugins.networks.neural_gas import NeuralGas
from evoclust_plugins.networks.som import SOM

STRATEGIES = {"neural_gas": NeuralGas, "growing_neural_gas": GrowingNeuralGas, "som": SOM}

__all__ = ["SOM", "STRATEGIES", "GrowingNeuralGas", "NeuralGas"]
