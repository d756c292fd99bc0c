"""Where the shipped files are, and how files are found and written."""

import hashlib
import os
import shutil
import stat
import tempfile
import unicodedata
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from bind.errors import InputError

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


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the path's place once it is whole. A kill or a full disk halfway leaves the old one."""
    target = path.resolve()  # a link keeps pointing where it did
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.is_file():
            shutil.copymode(target, draft)  # a private file stays private
        draft.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            error.filename, error.filename2 = str(path), None
        raise
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def check_output(path: Path, kind: str, is_kind: Callable[[Path], bool], inputs: Iterable[Path | None] = ()) -> None:
    """Raises `InputError`, before any long work, unless the file can be written and would destroy nothing.

    It may replace an earlier file for which `is_kind` holds, but never an input. `kind` is as in "a tuning file".
    """
    if path.exists():
        if not path.is_file():
            raise InputError(f"{path} is not a file. Give the name of {kind}.")
        if any(given and given.exists() and path.samefile(given) for given in inputs):
            raise InputError(f"{path} is an input too, and would be replaced. Choose another name.")
        if path.stat().st_size and not is_kind(path):
            raise InputError(f"{path} exists and is not {kind}, so it is not replaced. Choose another name.")
        if not path.stat().st_mode & stat.S_IWUSR:
            raise InputError(f"Cannot write {path}: it is read-only.")
    check_folder(path.resolve().parent)


def check_folder(folder: Path) -> None:
    """Raises `InputError` unless files can be made in it. It need not exist yet, and is not made."""
    nearest = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    if not nearest.is_dir():
        raise InputError(f"Cannot write in {folder}: {nearest} is a file, not a folder.")
    try:
        with tempfile.TemporaryFile(dir=nearest, buffering=0) as probe:
            probe.write(b"room")
    except OSError as error:
        raise InputError(f"Cannot write in {folder}: {(error.strerror or str(error)).lower()}.") from None
