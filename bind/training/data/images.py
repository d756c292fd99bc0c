"""What the towers are shown in training: one sample, or a mosaic of several, with their labels moved to match."""

import functools
import hashlib
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageOps

from bind.data.pictures import WORKING_SIDE, Picture, to_pixels, to_unit
from bind.data.sample import Box, Sample
from bind.data.sets import report
from bind.errors import InputError
from bind.towers.description import Grids

Corners = tuple[float, ...]  # xyxy in the unit square
WHOLE: Corners = (0, 0, 1, 1)
VISIBLE = 0.4  # a box of which the crop shows less is neither right nor wrong
SMALLEST = 0.009  # nor is one that a mosaic shrinks below this share of its side, a third of a patch
_REACH = np.abs(np.linspace(-1, 1, 64)) ** 3
_FADE = Image.fromarray((255 * (5 - 5 * np.cbrt(_REACH[:, None] + _REACH)).clip(0, 1)).astype(np.uint8))


@dataclass(frozen=True, slots=True)
class Piece:
    """The `crop` of a sample, shown at `place`."""

    sample: Sample
    crop: Corners = WHOLE
    place: Corners = WHOLE
    mirrored: bool = False
    faded: bool = False  # its rim and corners let through what lies below

    def picture(self, whole: Picture | None = None) -> Picture:
        """`whole` is the sample's picture, if that is at hand."""
        part = (whole or self.sample.picture(WORKING_SIDE)).part(self.crop)
        return Picture(ImageOps.mirror(part.image), part.size, part.name) if self.mirrored else part

    def moved(self, box: Box) -> Box | None:
        """Where in the unit square the piece shows one of its sample's boxes, if it does."""
        assert self.sample.size
        corners = to_unit(box.xyxy, self.sample.size).reshape(2, 2)
        crop, place = np.reshape(self.crop, (2, 2)), np.reshape(self.place, (2, 2))
        uncut = (corners - crop[0]) / (crop[1] - crop[0])
        cut = uncut.clip(0, 1)
        area, whole_area = np.prod(cut[1] - cut[0]), np.prod(uncut[1] - uncut[0])
        if not area:
            return None
        if self.mirrored:
            cut[:, 0] = 1 - cut[::-1, 0]
        moved = place[0] + cut * (place[1] - place[0])
        shrunk = self.place != WHOLE and np.prod(moved[1] - moved[0]) < SMALLEST**2
        doubtful = bool(box.crowd or shrunk or area < VISIBLE * whole_area)
        return Box(tuple(moved.flatten().tolist()), box.label, crowd=doubtful)


@dataclass(frozen=True, eq=False)
class TrainingImage:
    pieces: tuple[Piece, ...]
    grids: Grids
    weight: float = 1.0  # how often it is drawn
    pseudo_labelled: bool = False  # the teacher adds its boxes

    @functools.cached_property
    def key(self) -> str:
        """A hash of its pixels' origin, which names its files in the cache."""
        shown = [(piece.sample.key, piece.crop, piece.place, piece.mirrored, piece.faded) for piece in self.pieces]
        return hashlib.sha1(repr(shown).encode()).hexdigest()

    @functools.cached_property
    def boxes(self) -> list[Box]:
        """In the unit square."""
        return [moved for piece in self.pieces for box in piece.sample.boxes if (moved := piece.moved(box))]

    @functools.cached_property
    def checked(self) -> frozenset[str]:
        return functools.reduce(frozenset.intersection, (piece.sample.checked for piece in self.pieces))

    @property
    def captions(self) -> list[tuple[str, ...]]:
        """A crop may have lost what its caption names."""
        return [caption for piece in self.pieces if piece.crop == WHOLE for caption in piece.sample.captions]

    def picture(self) -> Picture:
        if len(self.pieces) == 1:
            return self.pieces[0].picture()
        page = Image.new("RGB", (WORKING_SIDE, WORKING_SIDE))
        wholes = {sample: sample.picture(WORKING_SIDE) for sample in {piece.sample for piece in self.pieces}}
        for piece in self.pieces:
            left, top, right, bottom = to_pixels(piece.place, page.size).round().astype(int).tolist()
            size = right - left, bottom - top
            shown = piece.picture(wholes[piece.sample]).image.resize(size)
            page.paste(shown, (left, top), _FADE.resize(size) if piece.faded else None)
        return Picture(page, page.size, self.key)


def check_readable(images: list[TrainingImage]) -> None:
    faults = []
    for sample in {piece.sample.path: piece.sample for image in images for piece in image.pieces}.values():
        try:
            sample.picture(keep=32)
        except InputError as error:
            faults.append(str(error))
    report("The training data", faults)
