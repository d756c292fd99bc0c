"""Outlines boxes in a picture, in small units of work."""

import dataclasses
import threading
import weakref
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import supervision as sv
from cachetools import LRUCache
from numpy.typing import NDArray

from bind.data.outline import Outline
from bind.data.pictures import TILED_SIDE, Picture, PictureSource, load_picture, to_pixels, to_unit
from bind.errors import InputError
from bind.inference.outlines.sam import SIDE, Embedding, Progress, Sam
from bind.inference.outlines.tracing import clicked, trace, within
from bind.inference.outlines.zooms import window_for
from bind.inference.scene import Scene
from bind.inference.tiles import Window
from bind.towers.hardware import Hardware

REMEMBERED_BYTES = 150 * 2**20  # of embeddings: about 20 windows
MOST_DENSE = 200_000_000  # pixels of all the masks together


class Click(NamedTuple):
    x: float  # in the upright original's pixels
    y: float
    adds: bool  # or else it removes the part there


class Target(NamedTuple):
    """A thing to outline."""

    xyxy: Sequence[float]  # in the upright original's pixels
    clicks: Sequence[Click] = ()


class Outliner:
    """Making one costs nothing: the model is downloaded and loaded at first use. Threads can share it."""

    def __init__(self, hardware: Hardware, side: int = SIDE) -> None:
        self.hardware, self.side = hardware, side
        self._sam: Sam | None = None
        self._loading, self._remembering = threading.Lock(), threading.Lock()
        self._embeddings = LRUCache[tuple[weakref.ref[Picture], Window], Embedding](
            REMEMBERED_BYTES, lambda embedding: embedding.nbytes
        )

    @property
    def loaded(self) -> bool:
        return self._sam is not None

    def load(self, progress: Progress = lambda doing, share: None) -> Sam:
        """Raises `InputError` if the model is neither on disk nor within reach. A later call tries again."""
        with self._loading:
            if self._sam is None:
                try:
                    self._sam = Sam(self.hardware, progress, self.side)
                except InputError as error:
                    raise InputError(f"Outlines are not available, though boxes are. {error}") from error
            return self._sam

    def steps(self, picture: Picture, targets: Sequence[Target]) -> Iterator[tuple[int, Outline] | None]:
        """Each target's place and outline, those seen in the whole picture first, and None after each encoder pass.

        Stop iterating to cancel. Pass the same picture object again, such as `scene.picture`, and it is not encoded
        again. An outline is empty where SAM sees no object.
        """
        prompts = [_prompt(target, picture.size) for target in targets]
        places: dict[Window, list[int]] = {}
        for place, (box, clicks) in enumerate(prompts):
            places.setdefault(window_for(_holding(box, clicks), picture.image.size), []).append(place)
        for window in sorted(places, key=lambda window: round(window[0] - window[2], 6)):
            sam, key = self.load(), (weakref.ref(picture), window)
            with self._remembering:
                embedding = self._embeddings.get(key)
            if embedding is None:
                embedding = sam.encode(picture.part(window))
                with self._remembering:
                    self._embeddings[key] = embedding
                yield None
            cut = to_unit(to_pixels(window, picture.image.size).round(), picture.image.size)  # as `part` cuts it
            origin, extent = cut[:2], cut[2:] - cut[:2]
            for place in places[window]:
                box, clicks = prompts[place]
                box = ((box.reshape(2, 2) - origin) / extent).ravel()
                logits = within(sam.in_box(embedding, box), box)
                for click in clicks:
                    point = (click[:2] - origin) / extent
                    logits = clicked(logits, sam.at_point(embedding, point), bool(click[2]))
                yield place, trace(logits, to_pixels(cut, picture.size))

    def outlines(self, photo: PictureSource | Scene, targets: Sequence[Target]) -> list[Outline]:
        found = dict(filter(None, self.steps(_picture(photo), targets)))
        return [found[place] for place in range(len(targets))]

    def with_masks(self, photo: PictureSource | Scene, found: sv.Detections) -> sv.Detections:
        """The same rows with `.mask`, and with each one's `Outline` in `data["outline"]`."""
        picture, outlines = _picture(photo), np.empty(len(found), dtype=object)
        outlines[:] = self.outlines(picture, [Target(xyxy) for xyxy in found.xyxy.tolist()])
        masks = as_masks(outlines.tolist(), picture.size)
        return dataclasses.replace(found, mask=masks, data={**found.data, "outline": outlines})


def as_masks(outlines: Sequence[Outline], size: tuple[int, int]) -> NDArray[np.bool_] | sv.CompactMask:
    """(n, height, width): an array, or run lengths that index alike where an array would take too much memory."""
    windows = [outline.window(size) for outline in outlines]
    crops = (outline.coverage(window) > 127 for outline, window in zip(outlines, windows, strict=True))
    if len(outlines) * size[0] * size[1] > MOST_DENSE:
        each = zip(crops, windows, strict=True)
        return sv.CompactMask.merge([sv.CompactMask.from_crops([c], np.array([w[:2]]), size[::-1]) for c, w in each])
    masks = np.zeros((len(outlines), size[1], size[0]), dtype=bool)
    for mask, crop, (left, top, right, bottom) in zip(masks, crops, windows, strict=True):
        mask[top:bottom, left:right] = crop
    return masks


def _picture(photo: PictureSource | Scene) -> Picture:
    return photo.picture if isinstance(photo, Scene) else load_picture(photo, keep=TILED_SIDE)


def _prompt(target: Target, size: tuple[int, int]) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
    """-> the box and the clicks (n, 3) in the unit square."""
    clicks = np.array(target.clicks, dtype=float).reshape(-1, 3) / (*size, 1)
    if not (np.isfinite(clicks).all() and np.isfinite(target.xyxy).all()):
        raise InputError("A box or a click to outline has a corner that is not a number.")
    return np.sort(to_unit(target.xyxy, size).reshape(2, 2), 0).ravel(), clicks.clip(0, 1)


def _holding(xyxy: NDArray[np.floating], points: NDArray[np.floating]) -> NDArray[np.floating]:
    corners = np.concatenate([xyxy.reshape(2, 2), points[:, :2]])
    return np.concatenate([corners.min(0), corners.max(0)])
