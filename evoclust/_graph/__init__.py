"""The neighbour graph of the rows, and its communities."""
