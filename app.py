"""Builds the page and serves it."""

import os

from bind.web.server import serve

if __name__ == "__main__":
    checkpoint, device = os.environ.get("BIND_CHECKPOINT") or None, os.environ.get("BIND_DEVICE") or None
    serve(checkpoint, fast=os.environ.get("BIND_FAST") == "1", device=device)
