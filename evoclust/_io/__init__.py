"""Writing files: atomic replacement, and the archive under models and checkpoints."""
