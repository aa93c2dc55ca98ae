"""Cluster quality on the public suite, beside the peers."""
