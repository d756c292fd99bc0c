"""Remembers which pictures the command line wrote, so that it replaces only those, and does not search them.

The record is in the user's cache: a hidden photo must carry no metadata, and its folder is made to be shared.
"""

import contextlib
import hashlib
import os
from pathlib import Path

ANNOTATED = ".boxes.jpg"  # known by its name alone


def _entry(path: Path) -> Path:
    """Another one once the file is changed or moved. It gives away neither the name nor the content."""
    status = path.stat()
    identity = os.fsencode(f"{path.resolve()} {status.st_size} {status.st_mtime_ns}")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "bind" / "written" / hashlib.sha1(identity).hexdigest()


def record(path: Path, kind: str) -> None:
    with contextlib.suppress(OSError):  # without it the file counts as the user's, and is never replaced
        _entry(path).parent.mkdir(parents=True, exist_ok=True)
        _entry(path).write_text(kind)


def kind_of(path: Path) -> str | None:
    """What it was written as, or None for the user's own."""
    if path.name.endswith(ANNOTATED):
        return ANNOTATED
    try:
        return _entry(path).read_text()
    except OSError:
        return None
