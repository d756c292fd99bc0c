"""Bounds the memory of decoding: a small file can hold a picture that takes gigabytes."""

import contextlib
import dataclasses
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Protocol
from weakref import WeakSet

from PIL import Image

from bind.data.pictures import FORMATS, MAX_PIXELS, Picture, load_picture
from bind.data.sample import Sample
from bind.errors import InputError

ROOM_BYTES = 2_200_000_000  # for decoding and cached scenes together; with the models, under 4 GB
# At the peak: two copies of the picture, or one and what its decoder holds.
BYTES_A_PIXEL = {"WEBP": 17, "AVIF": 17, "TIFF": 12, "HEIF": 10, "progressive": 10, "plain": 8}


class Cache(Protocol):
    def sweep(self) -> None:
        """Shrinks to what the room has to spare."""


class Room:
    def __init__(self) -> None:
        self.caches, self._taken, self._freed = WeakSet[Cache](), 0, threading.Condition()

    @property
    def spare(self) -> int:
        return ROOM_BYTES - self._taken

    @contextlib.contextmanager
    def taking(self, size: int) -> Iterator[None]:
        with self._freed:
            self._freed.wait_for(lambda: size <= self.spare)
            self._taken += size
        try:
            for cache in list(self.caches):
                cache.sweep()
            yield
        finally:
            with self._freed:
                self._taken -= size
                self._freed.notify_all()


ROOM = Room()  # one, as the process has one memory


def room_for(paths: Iterable[Path], name: str = "a photo") -> contextlib.AbstractContextManager[None]:
    """Decode these files inside it, one after another, and keep only small copies.

    Never wait for the scheduler or for more room inside it: the model's thread may be waiting for this room.
    """
    return ROOM.taking(max((_peak_bytes(path, name) for path in paths), default=0))


def small_picture(path: Path, name: str, side: int) -> Picture:
    """Its image is at most `side` pixels long."""
    with room_for([path], name):
        picture = load_picture(path, name=name, keep=side)
        picture.image.thumbnail((side, side), Image.Resampling.BICUBIC)
        return picture


class BoundedSample(Sample):
    """For a lesson, which opens its photos itself."""

    @classmethod
    def of(cls, sample: Sample) -> "BoundedSample":
        return cls(**{field.name: getattr(sample, field.name) for field in dataclasses.fields(sample)})

    def picture(self, keep: int | None = None) -> Picture:
        with room_for([self.path], self.name):
            return super().picture(keep)


def _peak_bytes(path: Path, name: str) -> int:
    """Nothing for a file that `load_picture` will refuse."""
    try:
        with Image.open(path, formats=FORMATS) as image:
            pixels, kind = image.width * image.height, "progressive" if image.info.get("progressive") else image.format
    except Exception:  # each decoder has its own kind
        return 0
    each = BYTES_A_PIXEL.get(str(kind), BYTES_A_PIXEL["plain"])
    if ROOM_BYTES // each < pixels <= MAX_PIXELS:
        raise InputError(
            f"Cannot read {name}: in its format, the server takes {ROOM_BYTES // each // 10**6} million pixels. "
            "Save it smaller, or as a PNG."
        )
    return each * pixels if pixels <= MAX_PIXELS else 0
