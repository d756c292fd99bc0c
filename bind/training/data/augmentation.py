"""Mosaics, zooms, sheets and crowds: things small and out of context, enlarged as in tiles, and side by side."""

import itertools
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
ZOOM = 0.24, 0.7, 0.6  # a zoom's share of the photo's side, as the closer look's tiles have: least, most and usual
BUSY = 50  # boxes, beyond which a photo is zoomed into no more often
SHEET = 3, 6  # cells along a sheet's side
SHEET_MARGIN = 0.1, 0.7  # of its size, shown around a cell's thing
CROWD = 3, 15  # things along a crowd's side
CROWD_THING = 32  # pixels a side, at least, of a thing that is pasted
CROWD_MARGIN = 0.12  # of its size, pasted around it and faded out


def mosaics(samples: Sequence[Sample], count: int, seed: int) -> list[tuple[Piece, ...]]:
    """Made of the first samples, and of all of them again if there are too few."""
    pool = [samples[index % len(samples)] for index in range(PIECES * count)]
    chance = random.Random(seed)
    chance.shuffle(pool)
    pool.sort(key=lambda sample: sorted(sample.checked))  # a mosaic answers only for classes that all its pieces do
    return [_mosaic(pool[start : start + PIECES], chance) for start in range(0, len(pool), PIECES)]


def _mosaic(samples: list[Sample], chance: random.Random) -> tuple[Piece, ...]:
    upper, lower, y = (chance.uniform(*SEAM) for _ in range(3))
    places = [(0, 0, upper, y), (upper, 0, 1, y), (0, y, lower, 1), (lower, y, 1, 1)]
    # A caption cannot be cropped, so only samples with named boxes are.
    return tuple(
        Piece(sample, _crop(place, chance) if sample.checked else WHOLE, place, _mirror(sample, chance))
        for sample, place in zip(samples, places, strict=True)
    )


def _crop(place: Corners, chance: random.Random) -> Corners:
    width, height = place[2] - place[0], place[3] - place[1]
    scale = chance.uniform(max(width, height), LARGEST)
    left, top = chance.uniform(0, 1 - width / scale), chance.uniform(0, 1 - height / scale)
    return left, top, left + width / scale, top + height / scale


def zooms(samples: Sequence[Sample], count: int, seed: int) -> list[tuple[Piece, ...]]:
    """Enlarged parts, each around a box; a busy photo and a small box are the likelier."""
    chance, made = random.Random(seed), list[tuple[Piece, ...]]()
    for sample in chance.choices(samples, [min(len(sample.boxes), BUSY) ** 0.5 for sample in samples], k=count):
        [box] = chance.choices(sample.boxes, [1 / max(16.0, max(box.size)) for box in sample.boxes])
        left, top, right, bottom = _unit(box, sample)
        side = chance.triangular(*ZOOM)
        x, y = (
            min(1 - side, max(0, mid - side * chance.uniform(0.15, 0.85)))
            for mid in ((left + right) / 2, (top + bottom) / 2)
        )
        made.append((Piece(sample, (x, y, x + side, y + side), WHOLE, _mirror(sample, chance)),))
    return made


Thing = tuple[Sample, Box]


def sheets(samples: Sequence[Sample], count: int, seed: int) -> list[tuple[Piece, ...]]:
    """Mosaics of 9 to 36 cells. Each shows one thing, of a few classes that were labelled together."""
    chance, things, made = random.Random(seed), _things(samples), []
    for label in _draw_labels(things, count, chance):
        first = chance.choice(things[label])[0]
        labels = [label, *_labelled_with(first, things, 3, chance)]
        kinds = [[thing for thing in things[name] if thing[0].checked == first.checked] for name in labels]
        across, pieces = chance.randint(*SHEET), []
        for row, column in itertools.product(range(across), repeat=2):
            sample, box = chance.choice(chance.choice([kind for kind in kinds if kind]))
            place = column / across, row / across, (column + 1) / across, (row + 1) / across
            pieces.append(
                Piece(sample, _unit(box, sample, chance.uniform(*SHEET_MARGIN)), place, _mirror(sample, chance))
            )
        made.append(tuple(pieces))
    return made


def crowds(samples: Sequence[Sample], count: int, seed: int) -> list[tuple[Piece, ...]]:
    """Things of one class, now and then with strangers among them, pasted in touching rows over a photo's colours."""
    chance, things, made = random.Random(seed + 1), _things(samples), []
    for label in _draw_labels(things, count, chance):
        members = chance.choices(things[label], k=chance.choice([1, 1, 3, 8]))
        for other in _labelled_with(members[0][0], things, chance.choice([0, 0, 1]), chance):
            members = members * max(1, 5 // len(members)) + [chance.choice(things[other])]
        checked = frozenset(box.label for _, box in members if box.label)
        backdrop = chance.choice([sample for sample in samples if not checked & sample.present] or samples)
        x, y = chance.uniform(0, 0.9), chance.uniform(0, 0.9)  # so small a part shows no thing, only colours
        behind = Piece(replace(backdrop, boxes=(), captions=(), checked=checked), (x, y, x + 0.1, y + 0.1))
        alone = [replace(sample, boxes=(box,), checked=checked) for sample, box in members]
        made.append((behind, *_rows_of(alone, chance)))
    return made


def _things(samples: Sequence[Sample]) -> dict[str, list[Thing]]:
    """By class, the boxes that can be cut out."""
    things: dict[str, list[Thing]] = {}
    for sample in samples:
        for box in sample.boxes:
            if box.label and not box.crowd and min(box.size) >= CROWD_THING and _stands_alone(box, sample):
                things.setdefault(box.label, []).append((sample, box))
    if not things:
        raise InputError(f"Sheets and crowds need named boxes of {CROWD_THING} pixels or more, and a source has none.")
    return things


def _draw_labels(things: dict[str, list[Thing]], count: int, chance: random.Random) -> list[str]:
    return chance.choices(sorted(things), [min(len(things[name]), 30) for name in sorted(things)], k=count)


def _labelled_with(sample: Sample, things: dict[str, list[Thing]], count: int, chance: random.Random) -> list[str]:
    labels = sorted(sample.checked & things.keys())
    return chance.sample(labels, min(count, len(labels)))


def _rows_of(members: Sequence[Sample], chance: random.Random) -> list[Piece]:
    """They fill the picture, or lie in a round heap."""
    width, height = members[0].boxes[0].size
    stretch = min(1.6, max(0.6, math.sqrt(width / height)))
    across = CROWD[0] * (CROWD[1] / CROWD[0]) ** chance.random() ** 0.7
    cell, stagger = (stretch / across, 1 / (stretch * across)), chance.choice([0, 0.5])
    fill, disorder, present = chance.uniform(1.0, 1.45), chance.uniform(0, 0.2), chance.uniform(0.6, 1.3)
    heap, radius = (chance.uniform(0.35, 0.65), chance.uniform(0.35, 0.65)), chance.uniform(0.35, 0.9)
    pieces = []
    for row, column in itertools.product(range(int(1 / cell[1])), range(int(1 / cell[0]))):
        member, scale = chance.choice(members), fill * (1 + chance.uniform(-disorder, disorder))
        x = (column + 0.5 + stagger * (row % 2) + chance.gauss(0, disorder)) * cell[0]
        y = (row + 0.5 + chance.gauss(0, disorder)) * cell[1]
        place = x - scale * cell[0] / 2, y - scale * cell[1] / 2, x + scale * cell[0] / 2, y + scale * cell[1] / 2
        if chance.random() < present and min(place) >= 0 and max(place) <= 1 and math.dist((x, y), heap) < radius:
            crop = _unit(member.boxes[0], member, CROWD_MARGIN)
            pieces.append(Piece(member, crop, place, _mirror(member, chance), faded=True))
    chance.shuffle(pieces)  # or each would lie on its upper left neighbours
    return pieces


def _mirror(sample: Sample, chance: random.Random) -> bool:
    """Half the time, but never where it would make a label such as "turn left sign" wrong."""
    return chance.random() < 0.5 and not any({"left", "right"} & set(label.split()) for label in sample.present)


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
