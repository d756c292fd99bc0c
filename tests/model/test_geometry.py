import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from known import overlap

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
