"""Mosaics of four photos, in which things are small and out of their context."""

import random
from collections.abc import Sequence

from bind.data.sample import Sample
from bind.training.data.images import WHOLE, Corners, Piece

PIECES = 4
SEAM = 0.38, 0.62  # where a mosaic is divided
LARGEST = 0.85  # a boxed piece's things are at most this share of their size in the whole photo


def mosaics(samples: Sequence[Sample], count: int, seed: int) -> list[tuple[Piece, ...]]:
    """Made of the first samples, and of all of them again if there are too few."""
    pool = [samples[index % len(samples)] for index in range(PIECES * count)]
    chance = random.Random(seed)
    chance.shuffle(pool)
    return [_mosaic(pool[start : start + PIECES], chance) for start in range(0, len(pool), PIECES)]


def _mosaic(samples: list[Sample], chance: random.Random) -> tuple[Piece, ...]:
    upper, lower, y = (chance.uniform(*SEAM) for _ in range(3))
    places = [(0, 0, upper, y), (upper, 0, 1, y), (0, y, lower, 1), (lower, y, 1, 1)]
    # A caption cannot be cropped, so only samples with named boxes are.
    return tuple(
        Piece(sample, _crop(place, chance) if sample.checked else WHOLE, place, mirrored=chance.random() < 0.5)
        for sample, place in zip(samples, places, strict=True)
    )


def _crop(place: Corners, chance: random.Random) -> Corners:
    width, height = place[2] - place[0], place[3] - place[1]
    scale = chance.uniform(max(width, height), LARGEST)
    left, top = chance.uniform(0, 1 - width / scale), chance.uniform(0, 1 - height / scale)
    return left, top, left + width / scale, top + height / scale
