"""Example pictures and "not this", with the shipped weights."""

import numpy as np
import pytest
import torch
from known import BOXES, cups, overlap, photo
from PIL import Image

from bind import Example, NotThis
from bind.data.pictures import to_unit
from bind.inference.examples import Shown, without_rejected
from bind.inference.zoom import Boxes

CUP, SPOON = BOXES["coffee"]["cup"][0], BOXES["coffee"]["spoon"][0]


def test_a_box_on_one_eye_finds_the_other(detector, scenes):
    left, right = BOXES["cat"]["eye"]
    found = detector.detect(scenes["cat"], Example("this", scenes["cat"], left))
    assert (overlap([left, right], found.xyxy).max(1) > 0.5).all()


def test_an_example_from_another_picture_finds_its_kind_and_nothing_else(detector, scenes):
    sheet, boxes = cups((800, 600), [(40, 60), (450, 280)], 280)
    scene, cup = detector.encode(sheet), BOXES["coffee"]["cup"][0]
    for example in (Example("mine", scenes["coffee"], cup), Example("mine", Image.open(photo("coffee")).crop(cup))):
        assert (overlap(boxes, detector.detect(scene, example).xyxy).max(1) > 0.5).all()
        assert len(detector.detect(scenes["cat"], example)) == 0


@pytest.mark.parametrize(("name", "thing"), [("spoon", SPOON), ("cup", CUP)])
def test_a_whole_photos_subject_is_found_by_its_name(detector, scenes, name, thing):
    [finding] = detector.explain(scenes["cat"], Example(name, scenes["coffee"]), closer=False)
    assert overlap(finding.subjects[0], thing) > 0.5


def test_a_crop_with_a_name_that_says_nothing_finds_its_subject_and_not_what_lies_around_it(detector, scenes):
    crop = Image.open(photo("coffee")).crop((312, 150, 430, 338))
    found = detector.detect(scenes["coffee"], Example("mine", crop))
    assert len(found)
    assert (overlap(found.xyxy, SPOON) > 0.3).all()
    assert (overlap(found.xyxy, BOXES["coffee"]["cup"]) < 0.3).all()


def test_a_name_that_does_not_fit_its_example_does_not_drown_it(detector, scenes):
    eyes = BOXES["cat"]["eye"]
    found = detector.detect(scenes["cat"], ["cup", Example("cup", scenes["cat"], eyes[0])])
    assert (overlap(eyes, found.xyxy).max(1) > 0.5).all()


def test_an_example_file_is_encoded_once_until_it_changes(detector, scenes, tmp_path, monkeypatch):
    encode, encoded = type(detector).encode, []
    monkeypatch.setattr(type(detector), "encode", lambda self, path: encoded.append(path) or encode(self, path))
    for name in ("cat", "cat", "coffee"):
        (tmp_path / "example.jpg").write_bytes(photo(name).read_bytes())
        found = detector.detect(scenes["cat"], Example("mine", tmp_path / "example.jpg"), closer=False)
        assert bool(len(found)) == (name == "cat")
    assert len(encoded) == 2


def test_not_this_removes_that_box_and_leaves_the_right_ones_and_the_other_words(detector, scenes):
    scene = scenes["cat"]
    before = detector.detect(scene, ["eye", "nose"])
    eyes = before[before.class_id == 0]
    after = detector.detect(scene, ["eye", "nose", NotThis("eye", scene, eyes.xyxy[0])])
    assert not (overlap(eyes.xyxy[0], after.xyxy) > 0.3).any()
    assert after[after.class_id == 1] == before[before.class_id == 1]


def test_not_this_takes_the_look_alikes_of_a_wrong_box_and_no_others(detector):
    sheet, boxes = cups((900, 600), [(20, 20), (320, 20), (620, 20)], 260)
    face = Image.open(photo("cat")).crop((100, 20, 380, 300)).resize((240, 240))
    for left in (100, 560):
        sheet.paste(face, (left, 330))
    scene = detector.encode(sheet)
    model, cats = detector.model, np.array([(100, 330, 340, 570), (560, 330, 800, 570)])
    xyxy = torch.from_numpy(to_unit(np.concatenate([boxes, cats]), scene.size))
    found = Boxes(xyxy, torch.tensor([2.0, 2, 2, 0, 0]), torch.zeros(5, 2, dtype=torch.long))
    assert without_rejected(model.alignment, scene, found, [Shown(scene, xyxy[3], True)], []).xyxy.equal(xyxy[:3])
