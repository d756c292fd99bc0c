import numpy as np
import pytest
import supervision as sv
from hypothesis import given
from hypothesis import strategies as st
from known import BOXES, cups, photo

from bind import InputError
from bind.data.outline import Outline
from bind.data.pictures import load_picture
from bind.inference.outlines import outliner as outlining
from bind.inference.outlines.outliner import Click, Outliner, Target, as_masks
from bind.inference.outlines.tracing import trace
from bind.inference.outlines.zooms import window_for
from bind.inference.tiles import WHOLE
from bind.towers import download
from bind.towers.hardware import Hardware

[CUP], [SPOON] = BOXES["coffee"].values()
RIM, COFFEE, SAUCER, BOWL = (290, 30), (290, 145), (150, 290), (365, 285)  # x, y on each


@pytest.fixture(scope="module")
def outliner():
    return Outliner(Hardware.choose())


@pytest.fixture(scope="module")
def coffee():
    return load_picture(photo("coffee"))


def holds(mask, *points):
    return [bool(mask[y, x]) for x, y in points]


def test_each_box_gets_its_own_object_as_a_mask(outliner, coffee):
    found = outliner.with_masks(coffee, sv.Detections(np.array([CUP, SPOON], dtype=float)))
    assert (found.mask.shape, found.mask.dtype) == ((2, 400, 600), bool)
    assert holds(found.mask[0], RIM, COFFEE, (180, 25), BOWL) == [True, True, False, False]
    assert holds(found.mask[1], BOWL, (335, 100)) == [True, False]
    assert found.data["outline"][0].area == pytest.approx(found.mask[0].sum(), rel=0.01)
    assert outliner.with_masks(coffee, sv.Detections.empty()).mask.shape == (0, 400, 600)


def test_a_click_adds_or_removes_a_part_and_the_photo_is_not_encoded_again(outliner, coffee):
    outliner.outlines(coffee, [Target(CUP)])
    steps = list(outliner.steps(coffee, [Target(CUP, [Click(*COFFEE, False)]), Target(CUP, [Click(*SAUCER, True)])]))
    assert None not in steps
    less, more = as_masks([outline for _, outline in steps], coffee.size)
    assert holds(less, RIM, COFFEE, SAUCER) == [True, False, False]
    assert holds(more, RIM, COFFEE, SAUCER) == [True, True, True]


def test_a_small_thing_in_a_large_photo_is_outlined_from_a_zoom(outliner, coffee, monkeypatch):
    large = as_masks(outliner.outlines(coffee, [Target(CUP)]), coffee.size)[0, 2::4, 92:490:4]
    sheet, [box] = cups((4000, 3000), [(2500, 700)], 100)

    def agreement():
        small = as_masks(outliner.outlines(sheet, [Target(box)]), sheet.size)[0, 700:800, 2500:2600]
        return (small & large).sum() / (small | large).sum()

    zoomed = agreement()
    monkeypatch.setattr(outlining, "window_for", lambda box, size: WHOLE)
    assert zoomed > 0.8 > agreement()


def test_without_the_model_a_message_says_what_is_missing(coffee, monkeypatch):
    def offline(*args, **options):
        raise ConnectionError

    monkeypatch.setattr(download, "try_to_load_from_cache", lambda *args, **options: None)
    monkeypatch.setattr(download, "hf_hub_download", offline)
    assert Outliner(Hardware.choose()).outlines(coffee, []) == []
    with pytest.raises(InputError, match="Outlines are not available, though boxes are. .*sam2.1"):
        Outliner(Hardware.choose()).outlines(coffee, [Target(CUP)])


@given(st.lists(st.floats(0, 1), min_size=2, max_size=2), st.floats(0, 0.3), st.integers(1, 9000), st.integers(1, 9000))
def test_a_zoom_holds_its_box_whole(corner, share, width, height):
    box = np.array([*corner, *np.add(corner, share * min(width, height) / np.array([width, height]))]).clip(0, 1)
    window = window_for(box, (width, height))
    assert (window[:2] <= box[:2] + 1e-9).all()
    assert (window[2:] >= box[2:] - 1e-9).all()
    assert window == WHOLE or max(width, height) >= 800


def test_a_map_is_traced_where_it_crosses_zero_and_up_to_its_rim():
    y, x = np.mgrid[:50, :50] + 0.5
    disc = trace((10 - np.hypot(x - 20, y - 30)).astype(np.float32), np.array([100, 200, 600, 700]))
    np.testing.assert_allclose(np.hypot(*(disc.rings[0] - (300, 500)).T), 100, atol=1)
    full = trace(np.ones((50, 50), np.float32), np.array([0, 0, 500, 500]))
    assert full.area == pytest.approx(500**2, rel=0.01)
    assert not trace(-np.ones((50, 50), np.float32), np.array([0, 0, 500, 500]))


def test_many_masks_of_a_large_photo_are_compact_and_the_same(monkeypatch):
    outlines = [Outline.of([[5, 5, 40, 8, 20, 30]]), Outline.of([])]
    dense = as_masks(outlines, (50, 40))
    monkeypatch.setattr(outlining, "MOST_DENSE", 100)
    assert isinstance(compact := as_masks(outlines, (50, 40)), sv.CompactMask)
    np.testing.assert_array_equal(compact.to_dense(), dense)
