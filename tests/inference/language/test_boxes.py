import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bind.inference.answer import Answer, Finding, Found
from bind.inference.language import read
from bind.inference.language.evidence import Evidence
from bind.inference.language.places import spans
from bind.inference.language.plan import Plan
from bind.inference.language.reading import Place
from bind.inference.language.relations import fit
from bind.inference.language.selection import believed

LEFT, MIDDLE, RIGHT = (0, 100, 100, 400), (200, 50, 350, 450), (360, 120, 440, 380)
STREET = {
    "person": {LEFT: 0.9, MIDDLE: 0.8, RIGHT: 0.5},
    "man": {MIDDLE: 0.85},
    "woman": {RIGHT: 0.7},
    "helmet": {(30, 95, 70, 130): 0.8, (260, 300, 300, 340): 0.8},  # on a head, and in a hand
    "umbrella": {(190, 0, 380, 70): 0.8},
    "bench": {(340, 280, 500, 400): 0.8},
}


def answer(names):
    findings = []
    for name in names:
        boxes = STREET.get(name, {})
        xyxy, confidence = np.array(list(boxes), "float32").reshape(-1, 4), np.array(list(boxes.values()), "float32")
        findings.append(Finding(name, xyxy, confidence, np.zeros((len(boxes), 2), "int64"), (), ()))
    objects = {}
    for name in filter(names.__contains__, STREET):  # "man" comes after "person", and names him better
        for row, (box, confidence) in enumerate(STREET[name].items()):
            also = (objects[box].name,) if box in objects else ()
            objects[box] = Found(name, box, confidence, also, names.index(name), row)
    return Answer(tuple(findings), tuple(objects.values()), True, 1)


def result(text):
    plan = Plan.of(read(text), [], frozenset(), [])
    people = np.array(list(STREET["person"]), "float32")
    return Evidence(plan, (500, 500), 0.4, False, answer(plan.things), answer(plan.seconds), people).result(1)


@pytest.mark.parametrize(
    ("text", "boxes", "sentence"),
    [
        ("people, benches and dogs", {LEFT, MIDDLE, RIGHT, *STREET["bench"]}, "3 people and 1 bench. No dogs found."),
        ("the person on the right", {RIGHT}, "3 people. The rightmost is marked."),
        ("the person in the middle", {MIDDLE}, "3 people. The middle one is marked."),
        ("the two biggest people", {LEFT, MIDDLE}, "3 people. The 2 biggest are marked."),
        ("the people on the right", {MIDDLE, RIGHT}, "3 people. The 2 rightmost are marked."),
        ("fourth person from the left", set(), "3 people. There is no fourth leftmost."),
        ("people without helmets", {MIDDLE, RIGHT}, "3 people. 2 have no helmet."),
        ("person holding a helmet on the right", {MIDDLE}, "3 people. 1 is holding a helmet. The rightmost is marked."),
        ("woman holding an umbrella", set(), "1 woman. None is holding an umbrella."),
        ("man holding an umbrella", {MIDDLE}, "1 man. 1 is holding an umbrella."),
        ("person on a bench", {RIGHT}, "3 people. 1 is on a bench."),
        ("people left of the woman", {LEFT, MIDDLE}, "3 people. 2 are left of a woman."),
        ("person next to a woman", {MIDDLE}, "3 people. 1 is next to a woman."),
        ("people except men", {LEFT, RIGHT}, "3 people. 2 are not a man."),
        ("people on a horse", set(), "3 people. No horse found."),
        ("people without a tie", {LEFT, MIDDLE, RIGHT}, "3 people. 3 have no tie."),
    ],
)
def test_the_boxes_and_the_sentence(text, boxes, sentence):
    found = result(text)
    assert {row.xyxy for row in found.shown(0.4)} == boxes
    assert found.sentence(0.4) == sentence


def test_the_rows_and_the_sentence_follow_the_threshold():
    found = result("the person on the right")
    assert [[row.xyxy for row in found.shown(t)] for t in (0.4, 0.6, 0.85, 0.95)] == [[RIGHT], [MIDDLE], [LEFT], []]
    assert [found.sentences()[t][:9] for t in (40, 60, 85, 95)] == ["3 people.", "2 people.", "1 person.", "No people"]


def test_an_object_that_two_targets_mean_has_one_row_and_counts_for_both():
    found = result("people, men, people without a helmet")
    assert {row.xyxy: row.name for row in found.shown(0.4)}[RIGHT] == "people without helmet"
    assert len(found.shown(0.4)) == 3
    assert "3 people. 2 have no helmet." in found.sentence(0.4)


def test_an_onlooker_behind_a_horse_is_not_on_it():
    people, horse = np.array([(180, 20, 260, 250), (110, 150, 130, 180)]), np.array([(100, 100, 400, 350)])
    assert fit("on", "person", "horse", people, horse)[:, 0].tolist() == [1, 0]


def test_a_faint_second_thing_needs_its_owners_crop_and_a_sure_one_does_not():
    confidence = np.array([0.1, 0.3, 0.95])
    assert [believed(confidence, crop).tolist() for crop in (-9, 0, 2)] == [[0, 0, 1], [0, 1, 1], [1, 1, 1]]


def test_a_row_names_its_second_thing():
    found = result("person wearing a helmet")
    (row,) = found.shown(0.4)
    (helmet,) = (found.others[number] for number in row.others)
    assert helmet.xyxy == (30, 95, 70, 130) == tuple(found.findings[helmet.query].xyxy[helmet.row])


@given(
    st.lists(st.tuples(st.integers(0, 400), st.integers(1, 99)), max_size=8, unique_by=lambda box: box[0]),
    st.integers(1, 3),
    st.integers(1, 3),
    st.integers(0, 100),
)
def test_a_place_is_counted_among_the_boxes_that_pass(boxes, rank, count, threshold):
    xyxy = np.array([(x, 0, x + 50, 50) for x, _ in boxes], float).reshape(-1, 4)
    place, confidence = Place(side="left", rank=rank, count=count), np.array([sure for _, sure in boxes], float)
    above, up_to = spans(place, xyxy, confidence, (500, 500), 40).T
    passing = sorted(x for x, sure in boxes if sure >= threshold)
    assert sorted(xyxy[(above < threshold) & (threshold <= up_to), 0]) == passing[rank - 1 : rank - 1 + count]
