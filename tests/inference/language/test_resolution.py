from collections import deque

import numpy as np
import pytest
from known import BOXES, cups, overlap

from bind import Example, InputError, NotThis
from bind.inference.language.resolution import resolve


def settled(detector, scene, text, examples=(), closer=False, **options):
    return deque(resolve(detector, scene, text, examples, closer=closer, **options), 1)[0]


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize(
    ("text", "names"), [("How many cups and spoons are there?", {"cups", "spoons"}), ("☕, ложка", {"☕", "ложка"})]
)
def test_a_request_gives_the_bare_nouns_boxes_under_the_typed_names(detector, scenes, text, names, shared):
    bare = detector.detect(scenes["coffee"], ["cup", "spoon"], closer=False, shared=shared)
    result = settled(detector, scenes["coffee"], text, shared=shared)
    found = result.detections(detector.threshold)
    assert set(found.data["class_name"]) == names
    assert np.array_equal(found.xyxy, bare.xyxy)
    assert np.array_equal(found.class_id, bare.class_id)
    assert result.sentence(detector.threshold) == "1 cup and 1 spoon."
    assert all(tuple(result.findings[row.query].xyxy[row.row]) == row.xyxy for row in result.rows)


@pytest.mark.parametrize(("text", "which"), [("the eye on the left", 0), ("the rightmost eye", 1)])
def test_a_position_picks_one(detector, scenes, text, which):
    (row,) = settled(detector, scenes["cat"], text).shown(detector.threshold)
    assert overlap(row.xyxy, BOXES["cat"]["eye"]).argmax() == which


def test_a_helmet_on_the_desk_is_not_worn(detector, scenes):
    results = list(resolve(detector, scenes["astronaut"], "people without a helmet"))
    assert [result.settled for result in results] == [False] * (len(results) - 1) + [True]
    assert results[-1].sentence(detector.threshold) == "1 person. 1 has no helmet."
    assert overlap([other.xyxy for other in results[-1].others], BOXES["astronaut"]["helmet"]).max() > 0.5


def test_a_description_is_judged_from_the_crop(detector, scenes):
    assert settled(detector, scenes["cat"], "striped cat").shown(detector.threshold)[0].name == "striped cat"
    assert (
        settled(detector, scenes["cat"], "is the cat asleep?").sentence(detector.threshold) == "1 cat. None is asleep."
    )


def test_examples_go_with_the_thing_of_their_meaning_or_stand_alone(detector, scenes):
    sheet, boxes = cups((700, 320), [(10, 10), (380, 10)], 300)
    scene = detector.encode(sheet)
    assert len(settled(detector, scene, "cups").shown(detector.threshold)) == 2
    rejected = [NotThis("cup", scene, boxes[0]), NotThis("gone", scene, boxes[1])]
    assert len(settled(detector, scene, "cups", rejected).shown(detector.threshold)) < 2
    eye = Example("My thing", scenes["cat"], BOXES["cat"]["eye"][0])
    result = settled(detector, scenes["cat"], "find the cat", [eye])
    assert {(row.class_id, row.name) for row in result.shown(detector.threshold)} == {(0, "cat"), (1, "My thing")}


def test_a_typo_is_not_answered_with_a_bare_zero(detector, scenes):
    assert settled(detector, scenes["coffee"], "dgo").sentence(0.9).endswith("Did you mean “dog”?")


@pytest.mark.parametrize(("text", "message"), [("who is she?", "cannot tell who"), (" ", "Say what to look for")])
def test_a_refusal_comes_before_the_photo_is_read(detector, text, message):
    with pytest.raises(InputError, match=message):
        resolve(detector, "no such photo.jpg", text)
