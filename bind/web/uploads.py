"""Visitors' files. The server keeps no session: a file's unguessable path is the only way to it."""

import contextlib
import os
import secrets
import time
from pathlib import Path

import pydantic

from bind.errors import InputError

KEPT_MINUTES = 60
MAX_FILE_MEGABYTES = 200


class ExpiredError(InputError):
    """The page still holds the file, and sends it again."""


class Upload(pydantic.BaseModel, frozen=True):
    path: str  # where Gradio put it: in a folder named by the hash of its content
    name: str = pydantic.Field(max_length=1000)  # as the visitor knows it


class Uploads:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()

    def find(self, upload: Upload) -> Path:
        """The file, if it lies in this folder. Using a file keeps it."""
        with contextlib.suppress(OSError, ValueError):
            path = Path(upload.path).resolve()
            if path.is_relative_to(self.folder) and path.is_file():
                os.utime(path)
                return path
        raise ExpiredError(f"{upload.name} is not on the server. Please upload it again.")

    def for_download(self, name: str) -> Path:
        folder = self.folder / secrets.token_hex(16)
        folder.mkdir(parents=True)
        return folder / name

    def sweep(self) -> None:
        """Deletes what has not been used for `KEPT_MINUTES`."""
        oldest = time.time() - 60 * KEPT_MINUTES
        for folder, _, files in os.walk(self.folder, topdown=False):
            for path in [*(Path(folder, file) for file in files), *[Path(folder)] * (Path(folder) != self.folder)]:
                with contextlib.suppress(OSError):  # a folder that still holds something
                    if path.stat().st_mtime < oldest:
                        path.rmdir() if path.is_dir() else path.unlink()
