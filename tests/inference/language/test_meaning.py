import pytest

from bind.inference.language import canonical, lexicon, read
from bind.inference.language.english import plural
from bind.inference.language.typos import offers, unknown_things


@pytest.mark.parametrize(
    ("meaning", "phrases"),
    [
        ("license plate", ["Licence  plates", "number plate", "Kennzeichen", "车牌"]),
        ("face", ["faces", "🙂", "Gesichter", "лица"]),
        ("spoon", ["勺子", "ложка", "ложек", "Loeffel", "cuilleres", "🥄", "スプーン"]),
        ("dog", ["🐶", "🐕‍🦺", "Hunde", "cães", "chiens", "собаку", "イヌ"]),
        ("person", ["people", "persons", "людей", "🧑🏽"]),
        ("knife", ["knives"]),
        ("bus", ["buses", "autobuses"]),
        ("bag of chips", ["bags of chips"]),
        ("gray cat", ["grey cats", "graue Katze"]),
        ("red car", ["voitures rouges", "красная машина", "红色的车", "赤い車", "red 🚗"]),
    ],
)
def test_one_meaning_is_one_phrase(meaning, phrases):
    assert {canonical(phrase) for phrase in phrases} == {meaning}


@pytest.mark.parametrize(
    "phrase", ["glasses", "skis", "lens", "cactus", "hut", "pie", "boot", "sombrero", "zorbs", "sofa"]
)
def test_other_words_are_left_alone(phrase):
    assert canonical(phrase) == phrase


def test_a_taught_word_is_left_alone_and_a_language_settles_a_shared_word():
    assert canonical("My Gatos", taught={"gatos"}) == "my gatos"
    assert [canonical("vaso", language=language) for language in ("es", "pt")] == ["glass", "vase"]


def test_each_row_of_the_lexicon_is_whole_and_its_plural_leads_back():
    for row in lexicon.rows():
        noun = row[0][0]
        assert len(row) == 1 + len(lexicon.LANGUAGES)
        assert canonical(noun) == noun
        assert all([target.name for target in read(word).targets] == [word] for words in row for word in words)
        assert canonical(plural(noun)) in (noun, plural(noun))


@pytest.mark.parametrize(
    ("text", "requests"),
    [
        ("dgo, cat", ["dog, cat"]),
        ("people without a helmt", ["people without helmet"]),
        ("dog cat bird", ["dog, cat, bird"]),
        ("red umbrelas", ["red umbrellas"]),
        ('dog, "dgo", xqzzy, quokka, harp', []),
    ],
)
def test_typos_get_an_offer(text, requests):
    reading = read(text)
    assert [offer.request for offer in offers(reading, unknown_things(reading, [], ()), [])] == requests
