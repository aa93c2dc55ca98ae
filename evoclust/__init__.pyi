# The public names. lazy_loader reads this file, as type checkers do.

from . import plots as plots
from . import testing as testing
from ._comparison.across import Study as Study
from ._comparison.agreement import class_recovery as class_recovery
from ._comparison.agreement import misassigned as misassigned
from ._comparison.agreement import neighbour_agreement as neighbour_agreement
from ._comparison.experiment import compare as compare
from ._comparison.result import Comparison as Comparison
from ._component import Component as Component
from ._estimator import EvoClust as EvoClust
from ._hooks import hookimpl as hookimpl
from ._mixture.solution import Solution as Solution
from ._parallel import thread_map as thread_map
from ._registry import available as available
from ._registry import register as register
from ._registry import unregister as unregister
from ._storage.models import load as load
from ._storage.models import save as save
from ._strategy import Problem as Problem
from ._strategy import Strategy as Strategy
from .compiling import kernel as kernel
from .distances import Cosine as Cosine
from .distances import Distance as Distance
from .distances import Gower as Gower
from .distances import Haversine as Haversine
from .distances import Minkowski as Minkowski
from .distances import Partition as Partition
from .evolution import Growing as Growing
from .evolution import MessyGA as MessyGA
from .neurons import Ball as Ball
from .neurons import Curve as Curve
from .neurons import Ellipsoid as Ellipsoid
from .neurons import Neuron as Neuron
from .neurons import NeuronOrder as NeuronOrder
from .neurons import Prior as Prior
from .normalisers import Normaliser as Normaliser

__version__: str
from ._sampling import kmeans_plusplus as kmeans_plusplus
