"""Bounds the memory of decoding: a small file can hold a picture that takes gigabytes."""

import contextlib
import dataclasses
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path

from PIL import Image

from bind.data.pictures import FORMATS, Picture, load_picture
from bind.data.sample import Sample

HUGE = 26_000_000  # pixels; above those of most cameras
# Memory is the process's, so these are too.
_HUGE_PLACES, _PLACES = threading.Semaphore(1), threading.Semaphore(2)


@contextlib.contextmanager
def room_for(paths: Iterable[Path]) -> Iterator[None]:
    """Decode these files inside it, one after another, and keep only small copies.

    Never wait for the scheduler or for more room inside it: the model's thread may be waiting for this room.
    """
    with _HUGE_PLACES if any(_pixels(path) > HUGE for path in paths) else _PLACES:
        yield


def small_picture(path: Path, name: str, side: int) -> Picture:
    """Its image is at most `side` pixels long."""
    with room_for([path]):
        picture = load_picture(path, name=name, keep=side)
        picture.image.thumbnail((side, side), Image.Resampling.BICUBIC)
        return picture


class BoundedSample(Sample):
    """For a lesson, which opens its photos itself."""

    @classmethod
    def of(cls, sample: Sample) -> "BoundedSample":
        return cls(**{field.name: getattr(sample, field.name) for field in dataclasses.fields(sample)})

    def picture(self, keep: int | None = None) -> Picture:
        with room_for([self.path]):
            picture = super().picture(keep)
            if keep and picture.image.width * picture.image.height > HUGE:
                return dataclasses.replace(picture, image=picture.image.reduce(max(1, min(picture.image.size) // keep)))
            return picture


def _pixels(path: Path) -> int:
    try:
        with Image.open(path, formats=FORMATS) as image:
            return image.width * image.height
    except Exception:  # each decoder has its own kind, and `load_picture` will name the cause
        return 0
