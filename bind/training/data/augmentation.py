"""Other views of the training photos: mirrored, and four to a collage, where things are small and out of context."""

import dataclasses
import hashlib
import random
from collections.abc import Sequence

import numpy as np

from bind.training.data.items import WHOLE, Box, Corners, Photo, Piece

PIECES = 4
SEAM = 0.38, 0.62  # where a collage is divided
LARGEST = 0.85  # a boxed piece's things are at most this share of their size in the whole photo
VISIBLE = 0.4  # a box of which the crop shows less is neither right nor wrong
SMALLEST = 0.009  # nor is one that a collage shrinks below this share of its side, a third of a patch


def mirrored(photo: Photo) -> Photo:
    return _joined([photo], [dataclasses.replace(photo.pieces[0], mirrored=True)])


def collages(photos: Sequence[Photo], count: int, seed: int) -> list[Photo]:
    """Made of the first photos, and of all of them again if there are too few."""
    pool = [photos[index % len(photos)] for index in range(PIECES * count)]
    chance = random.Random(seed)
    chance.shuffle(pool)
    return [_collage(pool[start : start + PIECES], chance) for start in range(0, len(pool), PIECES)]


def _collage(photos: list[Photo], chance: random.Random) -> Photo:
    upper, lower, y = (chance.uniform(*SEAM) for _ in range(3))
    places = [(0, 0, upper, y), (upper, 0, 1, y), (0, y, lower, 1), (lower, y, 1, 1)]
    pieces = [
        # A caption cannot be cropped, so only photos with named boxes are.
        dataclasses.replace(
            photo.pieces[0],
            crop=_crop(place, chance) if photo.judged else WHOLE,
            place=place,
            mirrored=chance.random() < 0.5,
        )
        for photo, place in zip(photos, places, strict=True)
    ]
    return _joined(photos, pieces)


def _crop(place: Corners, chance: random.Random) -> Corners:
    width, height = place[2] - place[0], place[3] - place[1]
    scale = chance.uniform(max(width, height), LARGEST)
    left, top = chance.uniform(0, 1 - width / scale), chance.uniform(0, 1 - height / scale)
    return left, top, left + width / scale, top + height / scale


def _joined(photos: list[Photo], pieces: list[Piece]) -> Photo:
    pairs = list(zip(photos, pieces, strict=True))
    shown = [(photo.key, piece.crop, piece.place, piece.mirrored) for photo, piece in pairs]
    return dataclasses.replace(
        photos[0],
        pieces=tuple(pieces),
        key=hashlib.sha1(repr(shown).encode()).hexdigest(),
        boxes=[moved for photo, piece in pairs for box in photo.boxes if (moved := _moved(box, piece))],
        judged=frozenset.intersection(*(photo.judged for photo in photos)),
        captions=[caption for photo, piece in pairs if piece.crop == WHOLE for caption in photo.captions],
    )


def _moved(box: Box, piece: Piece) -> Box | None:
    """Where the piece shows a box of its file, if it does."""
    corners, crop, place = (np.reshape(xyxy, (2, 2)) for xyxy in (box.xyxy, piece.crop, piece.place))
    uncut = (corners - crop[0]) / (crop[1] - crop[0])
    cut = uncut.clip(0, 1)
    area, whole_area = (np.prod(own[1] - own[0]) for own in (cut, uncut))
    if not area:
        return None
    if piece.mirrored:
        cut[:, 0] = 1 - cut[::-1, 0]
    moved = place[0] + cut * (place[1] - place[0])
    shrunk = piece.place != WHOLE and np.prod(moved[1] - moved[0]) < SMALLEST**2
    return Box(tuple(moved.flatten().tolist()), box.word, bool(box.crowd or shrunk or area < VISIBLE * whole_area))
