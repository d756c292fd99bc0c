"""BIND: an open-vocabulary object detector. See `Detector`."""

from importlib import import_module
from typing import TYPE_CHECKING

from bind.errors import InputError
from bind.inference.queries import Example, NotThis

if TYPE_CHECKING:
    from bind.inference.detector import Detector

__all__ = ["Detector", "Example", "InputError", "NotThis"]


def __getattr__(name: str) -> object:
    """PyTorch takes seconds to import, and neither `--help` nor the page's first screen should wait for it."""
    if name == "Detector":
        return import_module("bind.inference.detector").Detector
    raise AttributeError(f"module 'bind' has no attribute {name!r}")
