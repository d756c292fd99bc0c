import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from known import overlap

from bind.inference import tiles
from bind.model import boxes
from bind.model.boxes import nms

spans = st.tuples(st.floats(0, 0.875), st.floats(0.0625, 1)).map(lambda s: (s[0], s[0] + s[1] * (1 - s[0])))
unit_boxes = st.tuples(spans, spans).map(lambda s: torch.tensor([s[0][0], s[1][0], s[0][1], s[1][1]]))


@given(unit_boxes, unit_boxes)
def test_overlap_measures(a, b):
    assert torch.allclose(boxes.cxcywh_to_xyxy(boxes.xyxy_to_cxcywh(a)), a, atol=1e-6)
    assert boxes.iou(a, b).item() == pytest.approx(overlap(a, b).item(), abs=1e-4)
    assert -1 <= boxes.generalized_iou(a, b) <= boxes.iou(a, b) + 1e-5


def test_generalized_iou_counts_the_gap():
    assert boxes.generalized_iou(torch.tensor([0.0, 0, 1, 1]), torch.tensor([3.0, 0, 4, 1])) == -0.5


@given(unit_boxes, st.integers(4, 40))
def test_pooling_is_centred_on_the_box(box, grid):
    cxcywh = boxes.xyxy_to_cxcywh(box)
    weights = boxes.roi_weights(cxcywh, grid)
    assert weights.sum().item() == pytest.approx(1, abs=1e-4)
    assert torch.allclose(weights @ boxes.patch_centres(grid), cxcywh[:2], atol=0.501 / grid)


@given(st.lists(unit_boxes, min_size=1, max_size=12))
def test_suppression_drops_exactly_the_boxes_that_a_kept_better_one_overlaps(many):
    xyxy = torch.stack(many)
    kept = nms(xyxy, 0.5)
    for index, box in enumerate(xyxy):
        assert kept[index] != (boxes.iou(box, xyxy[:index][kept[:index]]) > 0.5).any()


@given(st.integers(1, 30_000), st.integers(1, 30_000), st.booleans())
def test_tiles_are_few_and_cover_the_picture(width, height, closer):
    whole, *parts = tiles.windows((width, height), closer)
    assert whole == tiles.WHOLE
    assert len(parts) <= tiles.MOST
    points = torch.cat([boxes.patch_centres(50)] * 2, 1)
    if parts:
        windows = torch.tensor(parts)[:, None]
        assert ((windows[..., :2] <= points[:, :2]) & (points[:, 2:] <= windows[..., 2:])).all(-1).any(0).all()


@pytest.mark.parametrize(
    ("size", "closer", "count"),
    [
        ((1920, 1080), False, 0),
        ((4000, 800), False, 6),
        ((1, 1000), False, 0),
        ((800, 600), True, 6),
        ((4000, 3000), True, 12),
    ],
)
def test_tiles_come_when_asked_or_for_a_long_picture(size, closer, count):
    assert len(tiles.windows(size, closer)) == 1 + count


LEFT, RIGHT = (0, 0, 0.6, 1), (0.4, 0, 1, 1)


@pytest.mark.parametrize(
    ("found", "merged"),
    [
        ([((0.45, 0.2, 0.55, 0.4), LEFT), ((0.45, 0.21, 0.55, 0.4), RIGHT)], [(0.45, 0.2, 0.55, 0.4)]),
        ([((0.5, 0.2, 0.6, 0.4), LEFT), ((0.5, 0.2, 0.9, 0.4), RIGHT)], [(0.5, 0.2, 0.9, 0.4)]),
        ([((0.1, 0.2, 0.6, 0.4), LEFT), ((0.4, 0.2, 0.9, 0.4), RIGHT)], [(0.1, 0.2, 0.9, 0.4)]),
        ([((0.3, 0.2, 0.5, 0.4), LEFT), ((0.5, 0.2, 0.7, 0.4), RIGHT)], [(0.3, 0.2, 0.5, 0.4), (0.5, 0.2, 0.7, 0.4)]),
    ],
    ids=["seen twice", "cut in one tile", "cut in both", "neighbours"],
)
def test_boxes_merge_across_tile_borders(found, merged):
    xyxy, seen_in = (torch.tensor(part, dtype=torch.float32) for part in zip(*found, strict=True))
    np.testing.assert_allclose(tiles.merge(xyxy, torch.tensor([0.9, 0.8]), seen_in)[1], merged, atol=1e-6)
