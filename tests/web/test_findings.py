from bind.data.sample import Box
from bind.inference.language import read
from bind.web.classes import aliases
from bind.web.findings import describe_hidden


def test_a_hidden_face_joins_its_head_but_not_a_far_larger_box():
    corners = [(20, 30, 70, 84), (10, 10, 80, 80), (0, 0, 500, 500), (200, 200, 220, 220)]
    objects = describe_hidden([Box(xyxy, "face", 0.2) for xyxy in corners], read("face"), [])["objects"]
    assert [box["xyxy"] for box in objects] == [[0, 0, 500, 500], [10, 10, 80, 84], [200, 200, 220, 220]]


def test_an_example_serves_the_class_of_its_meaning_and_makes_no_empty_one():
    names = ["dog", "helmets", "thingy", "Thingy"]
    served = aliases(names, read("dogs, people without a helmet"), frozenset())
    assert served == list(zip(names, ["dogs", "people without helmet", "thingy", "thingy"], strict=True))
