"""K-means under any distance."""
