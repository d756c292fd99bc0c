import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.wordings import WORDINGS
from bind.inference.language import Reading, chips, read
from bind.inference.language.parser import MAX_TEXT

VOCABULARY = (Path(__file__).parents[3] / "recipes" / "words.txt").read_text(encoding="utf-8").splitlines()


def meanings(text, **known):
    reading = read(text, **known)
    assert reading.refusal is None
    assert all(target.plain for target in reading.targets)
    return [target.meaning for target in reading.targets]


@pytest.mark.parametrize("wording", WORDINGS)
@pytest.mark.parametrize(("one", "many"), [("person", "people"), ("wine glass", "wine glasses"), ("can", "cans")])
def test_a_wording_means_the_bare_noun(wording, one, many):
    assert meanings(wording.format(one=one, a=f"a {one}", many=many, MANY=many.upper())) == [one]


@pytest.mark.parametrize(
    "text",
    [
        "dog. cat. license plate.",
        "dog.cat.license plate",
        "a dog, two cats and the licence plates",
        "dog or cat & number plate",
        "- dog\n- cat\n• license plate",
        "1. dog\r\n2) cat\r\n3. license plate",
        "Things to find: dog/cat / license plate",
        "dog and/or cat; Dogs; license plate",
        "🐶🐱 and license plate 🚗, thanks! 🙏",
        "Wie viele Hunde, Katzen und Nummernschilder sind auf dem Bild?",
        "Combien de chiens, de chats et de plaques d'immatriculation y a-t-il ?",
        "¿Cuántos perros, gatos y matrículas hay en la foto?",
        "Encontre os cães, o gato e a matrícula, por favor",
        "Сколько собак, кошек и номерных знаков на фото?",
        "请找出图片中的狗、猫和车牌",
        "いぬとねことナンバープレートを探してください",
    ],
)
def test_lists(text):
    assert meanings(text) == ["dog", "cat", "license plate"]


@pytest.mark.parametrize(
    ("text", "understood"),
    [
        ("the man on the right", "rightmost man"),
        ("the second man from the left", "second leftmost man"),
        ("man, 2nd from the left", "second leftmost man"),
        ("the two largest dogs", "2 biggest dogs"),
        ("which dog is the smallest?", "smallest dog"),
        ("cat in the upper left corner of the photo", "top left cat"),
        ("the person closest to the camera", "biggest person"),
        ("left and right shoe", "leftmost shoe, rightmost shoe"),
        ("person w/o a helmet", "person without helmet"),
        ("How many workers don't have a helmet on?", "workers without helmet"),
        ("who isn’t wearing a hard hat?", "person not wearing hard hat"),
        ("people with no helmet or vest", "people without helmet or vest"),
        ("helmet, no helmet", "helmet, person without helmet"),
        ("man with a hat and a tie but no glasses", "man with hat with tie without glasses"),
        ("man with a dog and woman with a cat", "man with dog, woman with cat"),
        ("men and women with hats", "men with hats, women with hats"),
        ("man in a red and white shirt on the left", "leftmost man wearing red and white shirt"),
        ("the cup next to the plate on the left", "cup next to leftmost plate"),
        ("cup to the left of the plate", "cup left of plate"),
        ("cat sitting on a chair", "cat on chair"),
        ("dog catching a frisbee", "dog with frisbee"),
        ("animals, but not dogs", "animals except dogs"),
        ("red and blue cars", "red cars, blue cars"),
        ("empty and full cups", "cups that are empty, cups that are full"),
        ("people who are not sitting", "people that are not sitting"),
        ("is the car red?", "car that is red"),
        ("Personen ohne Helm", "Personen without Helm"),
        ("没戴头盔的人", "人 without 头盔"),
        ("Finde den Hut", "hat"),
        ("bolt, missing bolt, top", "bolt, missing bolt, top"),
        ("how many🐶? big 🐱, -", "🐶, big 🐱"),
        ("何人いますか", "人"),
        ("find the dog and count the cats", "dog, cats"),
        ("the biggest of the dogs", "1 biggest dogs"),
        ("how many legs does the dog have?", "legs on dog"),
        ("how many of the people are women?", "women"),
        ("is she wearing a hat?", "person wearing hat"),
        ("count the cars in the parking lot", "cars"),
        ("people (without helmets)", "people without helmets"),
    ],
)
def test_conditions(text, understood):
    assert read(text).text() == understood


@pytest.mark.parametrize(
    "name",
    [
        *("salt and pepper shaker", "black and white cat", "St. Bernard", "no left turn sign", "cup holder"),
        *("keep left or right sign", "pull-up and dip station", "tongue-and-groove pliers", "seated dip machine"),
        *("tomato leaf with spider mite damage", "bicycle bottom bracket", "2 euro coin", "bag of chips", "top hat"),
        *("1.5 l bottle", "1/2 inch bolt", "a/c unit", "U.S. flag", "dog's tail", "hi vis vest", "running shoe"),
        *(
            "box cutter",
            "ball bearing",
            "ok sign",
            "do not enter sign",
            "ESP32 board",
            "bat (animal)",
            "missing hole",
            "cat wıth hat",
            "茶几",
            "数码相机",
            "写字台",
            "不锈钢的杯子",
            "top of the car",
        ),
    ],
)
def test_names_stay_whole(name):
    for text in (name, f"find the {name}, please"):
        assert [(t.name, t.meaning, t.plain) for t in read(text).targets] == [(name, name.lower(), True)]


def test_the_vocabulary_is_read_as_it_stands():
    assert [word for word in VOCABULARY if meanings(word) != [word]] == []


def test_quotes_taught_words_and_examples_names_stay_whole():
    assert meanings('"dogs and cats", “man on the moon”') == ["dogs and cats", "man on the moon"]
    assert meanings("how many Tom and Jerry and gatos?", taught=["tom and jerry", "gatos"]) == [
        "tom and jerry",
        "gatos",
    ]
    assert meanings("my mug with flowers", names=["My mug with flowers"]) == ["my mug with flower"]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("What does the sign say?", "cannot read text"),
        ("find the license plate and read it", "cannot read text"),
        ("Who is this?", "cannot tell who"),
        ("is that Obama", "cannot tell who"),
        ("这是谁？", "cannot tell who"),
        ("¿Quién es este hombre?", "cannot tell who"),
        ("how old is the man", "cannot tell ages"),
        ("what colour is the car?", "cannot name a colour"),
        ("what's on the table?", "cannot describe"),
        ("the dog behind the car", "in front of what"),
        ("remove the background", "cannot paint"),
        ("why is the dog sad", "did not understand"),
        ("is the dog happy?", "did not understand"),
        ("how mnay dogs", "did not understand"),
        ("quanti cani ci sono?", "did not understand"),
        ("hoeveel honden zijn er", "did not understand"),
        ("the second car", "did not understand"),
        ("find Taylor Swift", "cannot tell who"),
        ("the oldest man", "cannot tell ages"),
        ("how many kinds of fruit are there?", "not their kinds"),
        ("no dogs", "did not understand"),
        ("hello!", "names nothing"),
        ("dog " * 200, "too long"),
        ("a" * (MAX_TEXT + 1), "the limit is"),
    ],
    ids=lambda value: value[:30],
)
def test_what_cannot_be_answered_is_refused(text, reason):
    reading = read(text)
    assert reason in reading.refusal
    assert not reading.targets


PIECES = [
    "dog",
    "cats",
    "person",
    "helmet",
    "red",
    "the",
    "a",
    "and",
    "or",
    "with",
    "without",
    "no",
    "not",
    "on",
    "in",
    "left",
    "right",
    "of",
    "second",
    "from",
    "biggest",
    "2",
    "is",
    "are",
    "that",
    "empty",
    "sitting",
    "how",
    "many",
    "find",
    "wearing",
    "next",
    "to",
    ",",
    ".",
    "?",
    "/",
    '"',
    "'",
    "(",
    "\n",
    "🐶",
    "und",
    "ohne",
    "猫",
    "和",
    "の",
    "と",
    "и",
    "без",
    "except",
    "but",
    "top",
]
SOUP = st.lists(st.sampled_from(PIECES), max_size=12).map(" ".join)
NOUN = st.sampled_from(["dog", "people", "hard hat", "licence plates", "勺子", '"on and on"', "top hat", "🐶"])
PLACE = st.sampled_from(["", "", "biggest ", "second leftmost ", "top right "])
LINK = st.sampled_from(["with", "without", "not holding", "on", "next to", "left of", "not under"])
THING = st.builds("the {}{}".format, PLACE, NOUN)
TARGET = st.builds(
    "{}{}{}".format,
    THING,
    st.sampled_from(["", " that is striped", " that is not empty"]),
    st.lists(st.builds(" {} {}".format, LINK, THING), max_size=2).map("".join),
)
REQUEST = st.lists(TARGET, min_size=1, max_size=3).map(", ".join)


@given(st.text() | SOUP)
def test_any_text_has_a_reading_that_survives_json(text):
    reading = read(text)
    assert not (reading.refusal and reading.targets)
    assert all(target.name.strip() and target.meaning for target in reading.targets)
    assert Reading.model_validate_json(reading.model_dump_json()) == reading


@given(REQUEST)
def test_a_reading_is_a_request_that_reads_the_same(text):
    reading = read(text)
    assert reading.targets
    assert read(reading.text()) == reading


@given(TARGET)
def test_each_change_to_a_chip_is_understood_and_changes_that_chip(text):
    reading = read(text)
    shown = chips(reading)
    for number, chip in enumerate(shown):
        assert len(chips(read(chip.removed))) < len(shown)
        assert read(chip.removed).refusal is None
        for choice in chip.choices:
            assert chips(read(choice.request))[number].kind == chip.kind
            assert read(choice.request) != reading
        if chip.around:
            assert chips(read("zebras".join(chip.around)))[number].meaning == "zebra"


def test_chips_read_as_the_request():
    assert [chip.label for chip in chips(read("Is there a person without a helmet?"))] == [
        "person",
        "without",
        "helmet",
    ]


def test_reading_needs_no_torch():
    code = "import sys, bind.inference.language as l; l.read('dogs'); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
