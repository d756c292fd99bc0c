"""Visitors' files. The server keeps no session: a file's unguessable path is the only way to it."""

import contextlib
import os
import secrets
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import pydantic

from bind.errors import InputError

KEPT_MINUTES = 60
MAX_FILE_MEGABYTES = 200
MAX_STORED_BYTES, MAX_STORED_FILES = 8 * 2**30, 10_000


class ExpiredError(InputError):
    """The page still holds the file, and sends it again."""


class Upload(pydantic.BaseModel, frozen=True):
    path: str  # where Gradio put it: in a folder named by the hash of its content
    name: str = pydantic.Field(max_length=1000)  # as the visitor knows it


class Uploads:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()

    def holds(self, path: str) -> bool:
        with contextlib.suppress(OSError, ValueError):
            return Path(path).resolve().is_relative_to(self.folder) and Path(path).is_file()
        return False

    def find(self, upload: Upload) -> Path:
        """The file, if it lies in this folder. Using a file keeps it."""
        if self.holds(upload.path):
            with contextlib.suppress(OSError):  # swept this moment
                os.utime(upload.path)
                return Path(upload.path)
        raise ExpiredError(f"{upload.name} is not on the server. Please upload it again.")

    def for_download(self, name: str) -> Path:
        self.sweep()
        folder = self.folder / secrets.token_hex(16)
        folder.mkdir(parents=True)
        return folder / name

    @contextlib.contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder for the length of one call, which no request can name."""
        with tempfile.TemporaryDirectory(prefix="bind-") as folder:
            yield Path(folder)

    def sweep(self) -> None:
        """Deletes what has not been used for `KEPT_MINUTES`, and the longest unused while too much is stored."""
        now, files, size = time.time(), [], 0
        for folder, inner, names in os.walk(self.folder):
            with contextlib.suppress(OSError):  # another sweep was there first
                files += [(os.stat(path := os.path.join(folder, name)), path) for name in names]
                if not inner + names and folder != str(self.folder) and os.stat(folder).st_mtime < now - 60:
                    os.rmdir(folder)
        for count, (status, path) in enumerate(sorted(files, key=lambda file: -file[0].st_mtime), 1):
            size += status.st_size
            if status.st_mtime < now - 60 * KEPT_MINUTES or size > MAX_STORED_BYTES or count > MAX_STORED_FILES:
                Path(path).unlink(missing_ok=True)
