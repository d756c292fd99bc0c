"""Metrics, and running a detector over a labelled set."""
