"""Reads photos with captions, as people save them, and finds the words in the captions."""
