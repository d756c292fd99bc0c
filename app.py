"""Builds the page and serves it."""

import os

from bind.web.server import serve

if __name__ == "__main__":
    serve(os.environ.get("BIND_CHECKPOINT") or None, fast=os.environ.get("BIND_FAST") == "1")
