"""Visitors' files. The server keeps no session: a file's unguessable path is the only way to it."""

import contextlib
import os
import secrets
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import pydantic
from gradio_client.utils import strip_invalid_filename_characters

from bind.errors import InputError

KEPT_MINUTES = 60
MAX_FILE_MEGABYTES = 200
MAX_STORED_BYTES, MAX_STORED_FILES = 8 * 2**30, 10_000
SWEEP_BYTES, SWEEP_FILES = 2**28, 200  # stored between two sweeps, since a sweep looks at every file


class ExpiredError(InputError):
    """The page still holds the file, and sends it again."""


class Upload(pydantic.BaseModel, frozen=True):
    path: str  # as the upload route gave it
    name: str = pydantic.Field(max_length=1000)  # as the visitor knows it


class Uploads:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self._new_bytes = self._new_files = 0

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

    def store(self, files: Sequence[tuple[str | None, BinaryIO]]) -> list[Path]:
        """Named files -> their new paths. If one cannot be written, none is kept."""
        paths = []
        try:
            for name, file in files:
                paths.append(
                    self._new_path(strip_invalid_filename_characters(Path(name or "").name).strip(".") or "file")
                )
                with paths[-1].open("xb") as copy:
                    shutil.copyfileobj(file, copy)
                self._new_bytes += file.tell()
        except BaseException:
            for path in paths:
                shutil.rmtree(path.parent, ignore_errors=True)
            raise
        return paths

    def for_download(self, name: str) -> Path:
        self.sweep()
        return self._new_path(name)

    def _new_path(self, name: str) -> Path:
        self._new_files += 1
        if self._new_bytes > SWEEP_BYTES or self._new_files > SWEEP_FILES:
            self.sweep()
        folder = self.folder / secrets.token_hex(16)
        folder.mkdir(0o700, parents=True)
        return folder / name

    @contextlib.contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder for the length of one call, which no request can name."""
        with tempfile.TemporaryDirectory(prefix="bind-") as folder:
            yield Path(folder)

    def sweep(self) -> None:
        """Deletes what has not been used for `KEPT_MINUTES`, and the longest unused while too much is stored."""
        self._new_bytes = self._new_files = 0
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
