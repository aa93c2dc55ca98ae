"""The mixture of neurons: how it scores rows, and how it learns."""
