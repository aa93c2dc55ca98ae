"""Files that keep work: saved models, and the archive under them."""
