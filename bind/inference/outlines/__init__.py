"""Outlines of boxed things, from SAM 2.1. See `outliner.Outliner`."""
