"""Mirroring and mosaics, on flat pictures whose every pixel is known."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

from bind.data.sample import Box, Sample
from bind.towers.description import Grids
from bind.training.data.augmentation import crowds, mosaics, sheets, zooms
from bind.training.data.images import Piece, TrainingImage
from bind.training.data.labels import Labels
from bind.training.data.windows import PatchWindow

PAINTS = {"red": (210, 25, 30), "green": (40, 150, 60), "blue": (30, 80, 200), "yellow": (240, 210, 30)}


@pytest.fixture
def samples(tmp_path):
    """Each is grey but for one box of its own colour."""
    made = []
    for number, (word, paint) in enumerate(PAINTS.items()):
        image, xyxy = Image.new("RGB", (400, 300), "grey"), np.array([0.1, 0.2, 0.4, 0.6]) + 0.1 * number
        box = Box(tuple((xyxy * (400, 300, 400, 300)).round().astype(int).tolist()), word)
        image.paste(paint, box.xyxy)
        image.save(path := tmp_path / f"{word}.png")
        made.append(Sample(word, path, image.size, (box,), ((word,),), frozenset(PAINTS)))
    return made


def shown(*pieces):
    return TrainingImage(pieces, Grids(8, 4))


def painted(photo, word):
    """The box around the pixels of that colour, if there are any."""
    pixels = np.asarray(photo.picture().image).astype(int)
    rows, columns = np.nonzero(np.abs(pixels - PAINTS[word]).max(-1) < 30)
    corners = len(rows) and [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    return np.divide(corners, pixels.shape[1::-1] * 2) if corners else None


def test_a_mirrored_box_is_on_its_thing(samples):
    image = shown(Piece(samples[0], mirrored=True))
    assert image.key != shown(Piece(samples[0])).key
    assert image.boxes[0].xyxy == pytest.approx((0.6, 0.2, 0.9, 0.6))
    assert painted(image, "red") == pytest.approx(image.boxes[0].xyxy)


@pytest.mark.parametrize("seed", range(8))
def test_a_mosaics_boxes_are_on_their_things(samples, seed):
    mosaic = shown(*mosaics(samples, 1, seed)[0])
    boxes = {box.label: box.xyxy for box in mosaic.boxes}
    visible = {word: xyxy for word in PAINTS if (xyxy := painted(mosaic, word)) is not None}
    assert len(visible) >= 3
    for word, xyxy in visible.items():
        assert boxes[word] == pytest.approx(xyxy, abs=0.006)


def test_a_box_that_is_mostly_cropped_away_is_neither_right_nor_wrong(samples):
    box = Box((40, 30, 200, 150), "red")
    moved = [Piece(samples[0], crop=(left, 0, 1, 1)).moved(box) for left in (0.2, 0.4, 0.5)]
    assert [box and box.crowd for box in moved] == [False, True, None]


def test_a_mosaic_keeps_only_the_captions_of_whole_photos_and_what_all_were_checked_for(samples):
    samples[1] = replace(samples[1], checked=frozenset())
    mosaic = shown(*mosaics(samples, 1, seed=0)[0])
    assert (mosaic.captions, mosaic.checked) == ([("green",)], frozenset())


def test_mosaics_are_named_by_what_they_show(samples):
    keys = [[shown(*pieces).key for pieces in mosaics(samples, 3, seed)] for seed in (0, 0, 1)]
    assert keys[0] == keys[1]
    assert len({*keys[0], *keys[2]}) == 6


def test_a_zoom_enlarges_its_box_and_keeps_it_on_its_thing(samples):
    for pieces in zooms(samples, 4, seed=0):
        [box] = (image := shown(*pieces)).boxes
        assert painted(image, box.label) == pytest.approx(box.xyxy, abs=0.02)
        assert box.xyxy[2] - box.xyxy[0] > 0.35


@pytest.mark.parametrize(("make", "least", "most"), [(sheets, 9, 36), (crowds, 3, 225)])
def test_sheets_and_crowds_are_many_boxes_each_on_its_thing(samples, make, least, most):
    images = [shown(*pieces) for pieces in make(samples, 6, seed=0)]
    assert least <= min(counts := [len(image.boxes) for image in images]) <= 25 <= max(counts) <= most
    for image in images:
        picture = image.picture()
        assert {box.label for box in image.boxes} <= image.checked
        middles = [np.asarray(picture.part(box.xyxy).image.resize((5, 5)))[2, 2] for box in image.boxes]
        errors = np.abs(np.subtract(middles, [PAINTS[box.label] for box in image.boxes])).max(1)
        assert np.percentile(errors, 80) < 10  # a neighbour in a crowd may lie on one


def test_a_label_that_names_a_side_is_never_mirrored(samples):
    sided = replace(samples[0], boxes=(replace(samples[0].boxes[0], label="turn left sign"),))
    mirrored = {(piece.sample is sided, piece.mirrored) for [piece] in zooms([sided, samples[1]], 40, seed=0)}
    assert mirrored == {(True, False), (False, False), (False, True)}


def test_a_window_of_patches_moves_the_boxes_with_the_map():
    patches = torch.tensor([[5.0, 2, 7, 5], [0, 0, 4, 3], [0, 8, 2, 10]])
    labels = Labels(patches / 10, torch.arange(3), torch.ones(3), np.zeros(1, np.uint8), [])
    values = torch.zeros(10, 10, 1)
    values[2:5, 5:7] = 1
    window = PatchWindow(left=3, top=1, side=5)
    moved = window.of_labels(labels, 10)
    assert (moved.word.tolist(), moved.weight.tolist()) == ([0, 1], [1, 0])  # inside, mostly outside, and gone
    left, top, right, bottom = (moved.xyxy[0] * 5).round().int().tolist()
    assert window.of_map(values)[top:bottom, left:right].sum() == 6 == (right - left) * (bottom - top)
