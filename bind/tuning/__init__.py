"""Teaches the detector a user's words, from photos with boxes or with captions. Nothing else about it changes."""
