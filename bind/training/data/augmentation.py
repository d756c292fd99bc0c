"""Mosaics, zooms and crowds: things small and out of context, enlarged as tiles show them, and side by side."""

import math
import random
from collections.abc import Sequence
from dataclasses import replace

from bind.data.pictures import to_unit
from bind.data.sample import Box, Sample
from bind.errors import InputError
from bind.training.data.images import WHOLE, Corners, Piece

PIECES = 4
SEAM = 0.38, 0.62  # where a mosaic is divided
LARGEST = 0.85  # a boxed piece's things are at most this share of their size in the whole photo
ZOOM = 0.24, 0.65  # a zoom's share of the photo's side, as the closer look's tiles have
CROWD = 3, 9  # things along a crowd's side
CROWD_THING = 32  # pixels a side, at least, of a thing that is pasted
CROWD_MARGIN = 0.12  # of its size, pasted around it and faded out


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


def zooms(samples: Sequence[Sample], count: int, seed: int) -> list[tuple[Piece, ...]]:
    """Enlarged parts, each around a box; a small box is the likelier."""
    chance, made = random.Random(seed), list[tuple[Piece, ...]]()
    for index in range(count):
        sample = samples[index % len(samples)]
        [box] = chance.choices(sample.boxes, [1 / max(16.0, max(box.size)) for box in sample.boxes])
        left, top, right, bottom = _unit(box, sample)
        side = chance.uniform(*ZOOM)
        x, y = (
            min(1 - side, max(0, mid - side * chance.uniform(0.15, 0.85)))
            for mid in ((left + right) / 2, (top + bottom) / 2)
        )
        made.append((Piece(sample, (x, y, x + side, y + side), mirrored=chance.random() < 0.5),))
    return made


def crowds(samples: Sequence[Sample], count: int, seed: int) -> list[tuple[Piece, ...]]:
    """Things of one class, pasted in touching rows over a photo that has none."""
    things: dict[str, list[Sample]] = {}
    for sample in samples:
        for box in sample.boxes:
            if box.label and not box.crowd and min(box.size) >= CROWD_THING and _stands_alone(box, sample):
                things.setdefault(box.label, []).append(replace(sample, boxes=(box,), checked=frozenset({box.label})))
    if not things:
        raise InputError(f"Crowds are made of named boxes of {CROWD_THING} pixels or more, and a source has none.")
    chance, made = random.Random(seed), []
    for label in chance.choices(sorted(things), [min(len(things[name]), 10) for name in sorted(things)], k=count):
        members = chance.choices(things[label], k=chance.choice([1, 1, 3, 8]))
        backdrop = chance.choice([sample for sample in samples if label not in sample.present] or samples)
        x, y = chance.uniform(0, 0.9), chance.uniform(0, 0.9)  # so small a part shows no thing, only colours
        behind = Piece(replace(backdrop, boxes=(), captions=(), checked=frozenset({label})), (x, y, x + 0.1, y + 0.1))
        made.append((behind, *_rows_of(members, chance)))
    return made


def _rows_of(members: Sequence[Sample], chance: random.Random) -> list[Piece]:
    width, height = members[0].boxes[0].size
    stretch, across = min(1.6, max(0.6, math.sqrt(width / height))), chance.uniform(*CROWD)
    cell, stagger = (stretch / across, 1 / (stretch * across)), chance.choice([0, 0.5])
    fill, disorder, present = chance.uniform(1.0, 1.45), chance.uniform(0, 0.2), chance.uniform(0.6, 1.2)
    pieces = []
    for row in range(int(1 / cell[1])):
        for column in range(int(1 / cell[0])):
            member, scale = chance.choice(members), fill * (1 + chance.uniform(-disorder, disorder))
            x = (column + 0.5 + stagger * (row % 2) + chance.gauss(0, disorder)) * cell[0]
            y = (row + 0.5 + chance.gauss(0, disorder)) * cell[1]
            place = x - scale * cell[0] / 2, y - scale * cell[1] / 2, x + scale * cell[0] / 2, y + scale * cell[1] / 2
            if chance.random() < present and min(place) >= 0 and max(place) <= 1:
                crop = _unit(member.boxes[0], member, CROWD_MARGIN)
                pieces.append(Piece(member, crop, place, mirrored=chance.random() < 0.5, faded=True))
    return pieces


def _stands_alone(box: Box, sample: Sample) -> bool:
    """Whether no other box of its class has its centre in it, which would be pasted with no label."""
    left, top, right, bottom = box.xyxy
    centres = [((b.xyxy[0] + b.xyxy[2]) / 2, (b.xyxy[1] + b.xyxy[3]) / 2) for b in sample.boxes if b.label == box.label]
    return sum(left < x < right and top < y < bottom for x, y in centres) == 1


def _unit(box: Box, sample: Sample, margin: float = 0) -> Corners:
    assert sample.size
    wider = [
        corner + sign * margin * side for corner, sign, side in zip(box.xyxy, (-1, -1, 1, 1), box.size * 2, strict=True)
    ]
    return tuple(to_unit(wider, sample.size).tolist())
