"""Choosing tiles and fusing their boxes, on made-up traces."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from bind.inference import tiles, zoom
from bind.inference.encoding import crop_of
from bind.model.boxes import inside, iou
from bind.model.search import Trace

TILES = tiles.zoom_levels((800, 600))[0]
SMALL = (0.1, 0.1, 0.15, 0.15)


def look(window, *found):
    """`found`: boxes in the picture's unit square, each with its confidence."""
    xyxy = tiles.into_tile(torch.tensor([box for box, _ in found]).reshape(-1, 4), window).clamp(0, 1)
    confidence, blank = torch.tensor([sure for _, sure in found]), torch.zeros(32, 32)
    trace = Trace(blank, blank, torch.arange(len(found)), xyxy[None], confidence, torch.ones(len(found), dtype=bool))
    return zoom.Look(int(window != tiles.WHOLE), window, trace)


def fused(*looks):
    boxes = zoom.fuse(zoom.first_boxes(looks), looks)
    return boxes.xyxy, boxes.logit.sigmoid()


@pytest.mark.parametrize(
    ("box", "sure", "chosen"),
    [(SMALL, 0.9, [0]), ((0.8, 0.8, 0.85, 0.85), 0.1, [3]), ((0.1, 0.1, 0.4, 0.4), 0.9, []), (SMALL, 0.001, [])],
)
def test_only_a_small_or_doubtful_box_is_a_reason_and_only_for_its_tile(box, sure, chosen):
    first = look(tiles.WHOLE, (box, sure))
    assert zoom.next_tiles(first, first.boxes(0), TILES) == [TILES[index] for index in chosen]


def test_a_tile_confirms_a_small_box_or_takes_it_away():
    first = look(tiles.WHOLE, (SMALL, 0.45))
    xyxy, confirmed = fused(first, look(TILES[0], (SMALL, 0.8)))
    assert (len(xyxy), confirmed.item() > 0.7) == (1, True)
    assert fused(first, look(TILES[0]))[1].item() < 0.15


def test_a_large_box_is_not_judged_by_a_tile_that_cuts_it():
    large = (0.2, 0.2, 0.9, 0.9)
    xyxy, confidence = fused(look(tiles.WHOLE, (large, 0.8)), look(TILES[0], (large, 0.9)))
    assert (xyxy.tolist(), confidence.tolist()) == ([pytest.approx(large)], [pytest.approx(0.8)])


def test_a_box_around_a_crowd_gives_way_to_its_members():
    members = [((x, y, x + 0.1, y + 0.1), 0.9) for x in (0.1, 0.22, 0.34) for y in (0.1, 0.22)]
    xyxy, confidence = fused(look(tiles.WHOLE, ((0.1, 0.1, 0.7, 0.32), 0.85)), look(TILES[0], *members))
    assert (confidence > 0.4).sum() == 6
    assert (iou(xyxy[confidence > 0.4][:, None], torch.tensor([box for box, _ in members])).amax(1) > 0.99).all()


@given(st.floats(0, 0.9), st.floats(0, 0.9), st.floats(0.005, 1), st.floats(0.005, 1))
def test_a_crop_holds_its_box_and_little_more(left, top, width, height):
    box = torch.tensor([left, top, min(1, left + width), min(1, top + height)])
    crop = torch.tensor(crop_of(box.tolist()))
    assert inside(box, crop) > 0.95
    assert iou(box, crop) > 0.5
