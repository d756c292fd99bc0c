"""The shipped weights on real photos."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from known import BOXES, cups, overlap, photo
from PIL import Image

from bind import Detector, Example, InputError

ABSENT = ["giraffe", "pizza", "bicycle", "umbrella", "violin", "tractor", "pineapple", "toothbrush"]


@pytest.mark.parametrize(("name", "word"), [(name, word) for name in BOXES for word in BOXES[name]])
def test_things_and_parts_get_their_own_box_and_only_one(detector, scenes, name, word):
    found = detector.detect(scenes[name], [word])
    hits = overlap(BOXES[name][word], found.xyxy) > 0.5
    assert hits.sum(1).tolist() == [1] * len(hits)
    assert hits[:, 0].any()


@pytest.mark.parametrize(("name", "thing", "right"), [("coffee", "cup", "brown"), ("astronaut", "helmet", "black")])
def test_a_colour_must_fit(detector, scenes, name, thing, right):
    found = detector.detect(scenes[name], [f"{colour} {thing}" for colour in (right, "green", "blue", "purple")])
    assert set(found.data["class_name"]) == {f"{right} {thing}"}
    assert overlap(found.xyxy[0], BOXES[name][thing]) > 0.5


@pytest.mark.parametrize("word", ["tasse", "杯子", "taza de café", "cups", "CUP"])
def test_other_languages_and_forms_work_and_are_shown_as_typed(detector, scenes, word):
    found = detector.detect(scenes["coffee"], word)
    assert found.data["class_name"][0] == word
    assert overlap(found.xyxy[0], BOXES["coffee"]["cup"]) > 0.5


@pytest.mark.parametrize("word", ["animal", "Pets", "mammal"])
def test_a_word_for_a_family_is_not_outbid_by_its_own_kinds(detector, scenes, word):
    found = detector.detect(scenes["cat"], [word], closer=False)
    assert overlap(found.xyxy[0], detector.detect(scenes["cat"], ["cat"]).xyxy[0]) > 0.7
    assert len(detector.detect(scenes["coffee"], [word])) == 0


def test_hopeless_anchors_are_not_decoded_and_no_shown_box_is_lost(detector, scenes):
    every = copy.copy(detector)
    every.model = replace(detector.model, settings=replace(detector.model.settings, least_promise=0))
    words = detector.vocabulary.words[:300]
    ours, theirs = (list(each.explain(scenes["astronaut"], words, closer=False)) for each in (detector, every))
    anchors = [sum(len(finding.traces[0].patch) for finding in found) for found in (ours, theirs)]
    assert anchors[0] < 0.85 * anchors[1]
    shown = [(kept, box) for kept, full in zip(ours, theirs, strict=True) for box in full.xyxy[full.confidence > 0.5]]
    assert len(shown) >= 5
    assert all(overlap(box, kept.xyxy[kept.confidence > detector.threshold]).max() > 0.9 for kept, box in shown)


def test_absent_things_get_no_box_and_hardly_an_anchor(detector, scenes):
    for scene in scenes.values():
        assert len(detector.detect(scene, ABSENT)) == 0
        assert np.mean([len(finding.traces[0].patch) for finding in detector.explain(scene, ABSENT)]) < 3


@pytest.mark.parametrize("colour", ["white", "black", "grey"])
def test_a_blank_picture_gives_no_box(detector, colour):
    found = detector.detect(Image.new("RGB", (640, 480), colour), ["person", "cat", "car", "cup", "face", *ABSENT])
    assert len(found) == len(found.data["class_name"]) == 0


def test_a_result_depends_on_no_other_query(detector, scenes):
    [alone] = detector.explain(scenes["coffee"], ["spoon"])
    others = [word for word in detector.vocabulary.words[:150] if word != "spoon"]
    for queries in (["spoon", *others], [*others[::-1], Example("it", scenes["cat"]), "spoon"]):
        among = next(finding for finding in detector.explain(scenes["coffee"], queries) if finding.name == "spoon")
        np.testing.assert_allclose(among.xyxy, alone.xyxy, atol=0.05)
        np.testing.assert_allclose(among.confidence, alone.confidence, atol=1e-4)


def test_shared_rows_let_two_words_keep_one_thing(detector, scenes):
    found = detector.detect(scenes["coffee"], "cup, coffee cup", shared=True)
    on_cup = overlap(found.xyxy, BOXES["coffee"]["cup"])[:, 0] > 0.7
    assert sorted(found.data["class_name"][on_cup]) == ["coffee cup", "cup"]


def test_boxes_are_in_the_upright_originals_pixels(detector, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.open(photo("coffee")).resize((8400, 5600)).rotate(90, expand=True).save(tmp_path / "big.jpg", exif=exif)
    assert overlap(detector.detect(tmp_path / "big.jpg", "cup").xyxy[0] / 14, BOXES["coffee"]["cup"]) > 0.7


@pytest.mark.parametrize("size", [(1, 1000), (1000, 1), (1, 1)])
def test_slivers_are_searched(detector, size):
    found = detector.detect(Image.new("RGB", size, "red"), "cat", threshold=0)
    assert ((found.xyxy >= 0) & (found.xyxy <= size * 2)).all()


def test_batches_give_each_photo_its_own_scene(detector, scenes, monkeypatch):
    monkeypatch.setattr(type(detector.hardware), "batch", 2)
    for name, scene in zip(scenes, detector.encode_many(map(photo, scenes)), strict=True):
        assert scene.size == scenes[name].size
        assert (scene.whole.patches * scenes[name].whole.patches).sum(-1).mean() > 1.98  # two unit parts


def test_a_panorama_is_tiled_without_asking_and_each_thing_boxed_once(detector):
    sheet, boxes = cups((1500, 400), [(20, 60), (330, 100), (700, 30), (1180, 80)], 260)
    passes = []
    scene = detector.encode(sheet, progress=lambda done, total: passes.append((done, total)))
    assert passes == [(n, 6) for n in range(1, 7)]
    assert (overlap(boxes, detector.detect(scene, "cup").xyxy) > 0.4).sum(1).tolist() == [1] * 4


def test_suggestions_name_each_thing_once_and_no_parts(detector, scenes):
    assert len(detector.vocabulary.words) >= 1200
    coffee, cat = detector.suggest(scenes["coffee"]), detector.suggest(scenes["cat"])
    assert "spoon" in coffee
    assert len({"cup", "mug", "cup or mug", "teacup", "cappuccino"} & set(coffee)) == 1
    assert "cat" in cat
    assert not {"eye", "nose", "domestic cat", "kitten"} & set(cat)


@pytest.mark.parametrize(
    ("queries", "options", "message"),
    [
        (["a very long phrase " * 20], {}, "too long"),
        ("cat", {"threshold": 30}, "between 0 and 1"),
        (Example("x", Image.new("RGB", (20, 10)), (30, 0, 40, 5)), {}, "outside its picture, which is 20 x 10"),
        (Example("x", Image.new("RGB", (20, 10)), (1, 2, 3)), {}, "four numbers"),
    ],
)
def test_bad_requests_get_a_plain_message(detector, scenes, queries, options, message):
    with pytest.raises(InputError, match=message):
        detector.detect(scenes["cat"], queries, **options)


def test_the_chosen_number_format_agrees_with_float32(detector, scenes):
    exact = Detector.from_pretrained(dtype=torch.float32).detect(photo("coffee"), "espresso cup")
    fast = detector.detect(scenes["coffee"], "espresso cup")
    assert overlap(exact.xyxy[0], fast.xyxy[0]) > 0.95
    assert fast.confidence[0] == pytest.approx(exact.confidence[0], abs=0.05)


def test_a_files_further_pages_are_named_as_left_out(detector, tmp_path):
    Image.open(photo("cat")).save(tmp_path / "scan.tif", save_all=True, append_images=[Image.open(photo("coffee"))])
    with pytest.warns(UserWarning, match="Only the first page of scan.tif"):
        detector.encode(tmp_path / "scan.tif")
