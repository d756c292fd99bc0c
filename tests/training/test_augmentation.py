"""Mirroring and mosaics, on flat pictures whose every pixel is known."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from bind.data.sample import Box, Sample
from bind.towers.description import Grids
from bind.training.data.augmentation import crowds, mosaics, zooms
from bind.training.data.images import Piece, TrainingImage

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
    for pieces, sample in zip(zooms(samples, 4, seed=0), samples, strict=True):
        [box] = (image := shown(*pieces)).boxes
        assert painted(image, sample.name) == pytest.approx(box.xyxy, abs=0.02)
        assert box.xyxy[2] - box.xyxy[0] > 0.35


@pytest.mark.parametrize("seed", range(3))
def test_a_crowd_is_many_boxes_of_one_class_each_on_its_thing(samples, seed):
    crowd = shown(*crowds(samples, 1, seed)[0])
    [label] = crowd.checked
    assert [box.label for box in crowd.boxes] == [label] * (len(crowd.pieces) - 1)
    picture = crowd.picture()
    middles = [np.asarray(picture.part(box.xyxy).image.resize((3, 3)))[1, 1] for box in crowd.boxes]
    assert len(middles) >= 3
    assert np.abs(np.median(middles, 0) - PAINTS[label]).max() < 10
