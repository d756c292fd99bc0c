"""The folder that holds all of one server's files, and that does not outlive the server for long, however it ends."""

import contextlib
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path

import filelock

PREFIX = "bind-server-"


@contextlib.contextmanager
def workspace(parent: Path) -> Iterator[Path]:
    """A new private folder. Those that killed servers left in `parent` are deleted first.

    A server holds its folder's lock from before the folder exists, and the system frees the lock when it dies.
    """
    for left in parent.glob(PREFIX + "[0-9a-f]" * 32):
        with contextlib.suppress(OSError), _owning(left):  # its server runs, or it is another user's
            pass
    with _owning(folder := parent / (PREFIX + secrets.token_hex(16))):
        folder.mkdir(0o700)
        yield folder


@contextlib.contextmanager
def _owning(folder: Path) -> Iterator[None]:
    """Deletes the folder at the end. Raises `TimeoutError` if another holds it."""
    lock = filelock.FileLock(folder.with_suffix(".lock"), blocking=False)
    lock.acquire()
    try:
        yield
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        lock.release()
        Path(lock.lock_file).unlink(missing_ok=True)
