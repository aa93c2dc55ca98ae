"""K-means under any distance."""

from evoclust_plugins.kmeans.strategy import KMeans

STRATEGIES = {"kmeans": KMeans}

__all__ = ["STRATEGIES", "KMeans"]
