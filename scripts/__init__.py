"""Upkeep: the example set and the release check. Run each as `python -m scripts.NAME`."""
