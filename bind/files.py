"""Where the shipped files are, and how files are found and written."""

import hashlib
import os
import unicodedata
import uuid
from collections.abc import Sequence
from pathlib import Path

PACKAGE = Path(__file__).parent
# A wheel carries these folders inside the package; a checkout has them beside it.
ROOT = PACKAGE if (PACKAGE / "checkpoints").is_dir() else PACKAGE.parent
SHIPPED, ASSETS = ROOT / "checkpoints", ROOT / "assets"


def named_file(folders: Sequence[Path], name: str) -> Path:
    """The file that a label names, in the first folder that has it. Windows and macOS spell names their own ways."""
    name = name.strip().replace("\\", "/")
    spellings = [name, *(unicodedata.normalize(form, name) for form in ("NFC", "NFD"))]
    paths = (folder / spelling for folder in folders for spelling in spellings)
    return next((path for path in paths if path.is_file()), folders[0] / name)


def content_key(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha1").hexdigest()


def write_atomically(path: Path, content: bytes) -> None:
    """A kill halfway leaves the old file whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
