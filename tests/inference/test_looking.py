"""The closer look, with the shipped weights."""

import numpy as np
import pytest
import torch
from known import BOXES, cups, overlap, photo
from PIL import Image, ImageDraw

from bind import Example
from bind.data.pictures import load_picture, to_pixels, to_unit
from bind.inference.edges import tighten


@pytest.fixture(scope="module")
def crowd(detector):
    sheet, boxes = cups((1120, 960), [(x, y) for x in range(0, 1120, 80) for y in range(0, 960, 80)], 80)
    return detector.encode(sheet), boxes


@pytest.mark.parametrize("by_example", [False, True])
def test_a_crowd_beyond_the_cap_on_anchors_is_counted(detector, crowd, by_example):
    scene, boxes = crowd
    found = detector.detect(scene, Example("it", scene, boxes[40]) if by_example else "cup")
    assert len(boxes) > detector.config.search.anchor_cap
    assert len(found) == pytest.approx(len(boxes), rel=0.05)
    assert (overlap(boxes, found.xyxy).max(1) > 0.5).mean() > 0.95


def test_an_answer_does_not_depend_on_what_the_scene_remembers(detector):
    scene = detector.encode(photo("photographer"))
    fresh = detector.detect(scene, ["camera"], 0.05)
    detector.detect(scene, ["man", "building"], closer=True)
    remembered = len(scene.embeddings), len(scene.crops)
    assert detector.detect(scene, ["camera"], 0.05) == fresh
    assert (len(scene.embeddings), len(scene.crops)) == remembered


def test_the_first_answer_comes_before_any_tile_and_the_last_is_settled(detector):
    scene = detector.encode(photo("coffee"))
    answers = detector.answers(scene, ["cup"], closer=True)
    first = next(answers)
    assert (len(scene.embeddings), first.settled) == (1, False)
    assert first.detections(0.4) == detector.detect(scene, ["cup"], closer=False)
    *_, last = answers
    assert (len(last.findings[0].windows), last.settled) == (5, True)


def test_a_large_clear_thing_and_an_absent_one_cost_no_tile_and_no_crop(detector):
    scene = detector.encode(photo("coffee"))
    assert len(detector.detect(scene, ["cup", "giraffe"])) == 1
    assert (len(scene.embeddings), len(scene.crops)) == (1, 0)


def test_the_edge_network_tightens_loose_boxes(detector):
    image, true = Image.open(photo("rocket")).resize((800, 600)), np.array([(60, 40, 90, 70), (620, 60, 660, 100)])
    for box in true:
        ImageDraw.Draw(image).ellipse(box.tolist(), "orange")
    loose = to_unit(true + [(-5, 4, 3, 6), (6, -7, 8, -4)], image.size)
    tight = tighten(detector.model.edges, detector.hardware, load_picture(image), torch.from_numpy(loose))
    assert (overlap(true, to_pixels(loose, image.size)).max(1) < 0.6).all()
    assert (overlap(true, to_pixels(tight.numpy(), image.size)).max(1) > 0.8).all()


@pytest.mark.parametrize("words", [["cup", "coffee cup"], ["coffee cup", "cup"]])
def test_the_narrower_word_names_an_object_in_any_order(detector, scenes, words):
    found = detector.detect(scenes["coffee"], words)
    assert (found.data["class_name"].tolist(), found.data["also"].tolist()) == (["coffee cup"], [["cup"]])
    assert found.class_id.tolist() == [words.index("coffee cup")]


def test_a_kind_wins_over_its_family_and_over_a_wrong_kind(detector, scenes):
    found = detector.detect(scenes["cat"], ["animal", "dog", "cat"])
    assert found.data["class_name"].tolist() == ["cat"]


def test_a_cup_on_its_saucer_is_two_objects(detector, scenes):
    found = detector.detect(scenes["coffee"], ["saucer", "cup"])
    assert sorted(found.data["class_name"]) == ["cup", "saucer"]
    assert overlap(found.xyxy[np.argmax(found.class_id)], BOXES["coffee"]["cup"]) > 0.7


def test_a_string_is_a_request_and_masks_lie_in_their_boxes(detector, scenes):
    found = detector.detect(scenes["coffee"], "How many cups are there?", masks=True)
    assert (found.data["class_name"].tolist(), found.mask.shape) == (["cups"], (1, 400, 600))
    rows, columns = np.nonzero(found.mask[0])
    assert overlap([columns.min(), rows.min(), columns.max(), rows.max()], found.xyxy) > 0.7
