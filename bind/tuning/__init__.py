"""Teaches the detector a user's own words from captioned photos: the paper's region-word alignment, on very little."""
