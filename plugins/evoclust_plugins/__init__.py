"""Strategies from the literature, as plugins that use only the public API."""
