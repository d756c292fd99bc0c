"""Mirrored views, collages and colour labels, on flat pictures whose every pixel is known."""

import numpy as np
import pytest
from PIL import Image

from bind.towers.encoders import Grids
from bind.training.data import augmentation as views
from bind.training.data.items import Box, Photo, Piece
from bind.training.pseudo_labels.colours import COLOURS, verdicts

PAINTS = {"red": (210, 25, 30), "green": (40, 150, 60), "blue": (30, 80, 200), "yellow": (240, 210, 30)}


@pytest.fixture
def photos(tmp_path):
    """Each is grey but for one box of its own colour."""
    made = []
    for number, (word, paint) in enumerate(PAINTS.items()):
        image, xyxy = Image.new("RGB", (400, 300), "grey"), np.array([0.1, 0.2, 0.4, 0.6]) + 0.1 * number
        image.paste(paint, tuple((xyxy * (400, 300, 400, 300)).round().astype(int)))
        image.save(path := tmp_path / f"{word}.png")
        boxes = [Box(tuple(xyxy), word, False)]
        made.append(Photo((Piece(path),), word, Grids(8, 4), 1, False, boxes, frozenset(PAINTS), [[word]]))
    return made


def painted(photo, word):
    """The box around the pixels of that colour, if there are any."""
    pixels = np.asarray(photo.picture().image).astype(int)
    rows, columns = np.nonzero(np.abs(pixels - PAINTS[word]).max(-1) < 30)
    corners = len(rows) and [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    return np.divide(corners, pixels.shape[1::-1] * 2) if corners else None


def test_a_mirrored_box_is_on_its_thing(photos):
    view = views.mirrored(photos[0])
    assert view.key != photos[0].key
    assert view.boxes[0].xyxy == pytest.approx((0.6, 0.2, 0.9, 0.6))
    assert painted(view, "red") == pytest.approx(view.boxes[0].xyxy)


@pytest.mark.parametrize("seed", range(8))
def test_a_collages_boxes_are_on_their_things(photos, seed):
    (collage,) = views.collages(photos, 1, seed)
    boxes = {box.word: box.xyxy for box in collage.boxes}
    shown = {word: xyxy for word in PAINTS if (xyxy := painted(collage, word)) is not None}
    assert len(shown) >= 3
    for word, xyxy in shown.items():
        assert boxes[word] == pytest.approx(xyxy, abs=0.006)


def test_a_box_that_is_mostly_cropped_away_is_neither_right_nor_wrong(photos):
    box, path = Box((0.1, 0.1, 0.5, 0.5), "red", False), photos[0].pieces[0].path
    moved = [views._moved(box, Piece(path, crop=(left, 0, 1, 1))) for left in (0.2, 0.4, 0.5)]
    assert [own and own.crowd for own in moved] == [False, True, None]


def test_a_collage_keeps_only_the_captions_of_whole_photos_and_what_all_were_checked_for(photos):
    photos[1].judged = frozenset()
    (collage,) = views.collages(photos, 1, seed=0)
    assert (collage.captions, collage.judged) == ([["green"]], frozenset())


def test_collages_are_named_by_what_they_show(photos):
    keys = [[collage.key for collage in views.collages(photos, 3, seed)] for seed in (0, 0, 1)]
    assert keys[0] == keys[1]
    assert len({*keys[0], *keys[2]}) == 6


@pytest.mark.parametrize(
    ("paint", "right", "unsure"),
    [
        ((210, 25, 30), ["red"], ["pink"]),
        ((210, 30, 25), ["red"], ["orange"]),
        ((30, 80, 200), ["blue"], []),
        ((110, 70, 35), ["brown"], []),
        ((245, 245, 240), ["white"], []),
        ((15, 15, 18), ["black"], []),
    ],
)
def test_a_flat_colour_has_its_name_and_is_wrong_for_unlike_ones(paint, right, unsure):
    said = dict(zip(COLOURS, verdicts(Image.new("RGB", (20, 20), paint)), strict=True))
    assert [name for name in said if said[name] > 0] == right
    assert all(said[name] < 0 for name in ("green", "purple", "yellow"))
    assert {name for name in said if said[name] == 0} <= {*unsure, "brown"}


def test_grey_has_no_verdict_and_a_second_colour_is_not_wrong():
    assert not verdicts(Image.new("RGB", (20, 20), "grey")).any()
    striped = Image.new("RGB", (20, 20), PAINTS["red"])
    striped.paste(PAINTS["blue"], (0, 0, 5, 20))
    said = dict(zip(COLOURS, verdicts(striped), strict=True))
    assert (said["red"], said["blue"], said["green"]) == (1, 0, -1)
