"""Upkeep: each makes a shipped file or checks a release. Run it as `python -m scripts.NAME`."""
