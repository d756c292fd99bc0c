import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from bind.inference import tiles
from bind.model import boxes


@given(st.integers(1, 30_000), st.integers(1, 30_000))
def test_each_levels_tiles_are_few_and_cover_the_picture(width, height):
    whole, *parts = tiles.first_windows((width, height))
    assert whole == tiles.WHOLE
    assert len(parts) <= tiles.MOST
    points = torch.cat([boxes.patch_centres(50)] * 2, 1)
    for level in filter(None, [parts, *tiles.zoom_levels((width, height))]):
        windows = torch.tensor(level)[:, None]
        assert len(level) <= 2 * tiles.MOST
        assert ((windows[..., :2] <= points[:, :2]) & (points[:, 2:] <= windows[..., 2:])).all(-1).any(0).all()


@pytest.mark.parametrize(("size", "count"), [((1920, 1080), 0), ((4000, 800), 6), ((1, 1000), 0)])
def test_only_a_long_picture_has_tiles_in_its_first_answer(size, count):
    assert len(tiles.first_windows(size)) == 1 + count


@pytest.mark.parametrize(("size", "counts"), [((4000, 3000), [4, 9, 25]), ((400, 220), [4, 9]), ((100, 100), [])])
def test_zooming_stops_where_a_tile_would_have_too_few_pixels(size, counts):
    assert [len(level) for level in tiles.zoom_levels(size)] == counts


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
