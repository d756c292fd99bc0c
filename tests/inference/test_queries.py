import pytest
from hypothesis import given
from hypothesis import strategies as st

from bind import Example, InputError, NotThis
from bind.data.captions.phrases import noun_phrases, plural
from bind.inference.queries import MAX_QUERIES, gather
from bind.text import normal_form, split_phrases


@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        ("cat, remote control", ["cat", "remote control"]),
        (" Cat ;dog\r\nCAT,, red  car,Red Car,", ["Cat", "dog", "red  car"]),
        ("猫，狗；杯子、勺子", ["猫", "狗", "杯子", "勺子"]),
        ("قطة، كلب", ["قطة", "كلب"]),
        ("café, cafe\u0301", ["café"]),
        ("\ufeffcat\u200b,\u00a0dog\u3000", ["cat", "dog"]),
        (" , ;\n", []),
    ],
)
def test_splitting(text, phrases):
    assert split_phrases(text) == phrases


@given(st.text(st.characters() | st.sampled_from(",;，\n aA")))
def test_phrases_are_trimmed_distinct_and_split_for_good(text):
    phrases = split_phrases(text)
    assert all(phrase and phrase == phrase.strip() for phrase in phrases)
    assert len({normal_form(phrase) for phrase in phrases}) == len(phrases)
    assert split_phrases(",".join(phrases)) == phrases


def test_all_that_shares_a_name_is_one_query():
    keys, mug = gather([Example("Keys", "a.jpg"), "mug", Example("keys", "b.jpg"), NotThis("MUG", "c.jpg")])
    assert (keys.name, keys.text, len(keys.examples)) == ("Keys", None, 2)
    assert (mug.name, mug.text, len(mug.examples), len(mug.rejected)) == ("mug", "mug", 0, 1)


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ("", "Say what to look for"),
        ([" "], "Say what to look for"),
        ([3], "text or an Example"),
        ([Example(" ", "a.jpg")], "needs a name"),
        ([NotThis("cat", "a.jpg")], "only pictures of what it is not"),
        ([str(n) for n in range(MAX_QUERIES + 1)], "the limit is"),
    ],
)
def test_unusable_queries_get_a_plain_message(asked, message):
    with pytest.raises(InputError, match=message):
        gather(asked)


@pytest.mark.parametrize(
    ("caption", "phrases"),
    [
        ("A young boy rides a white horse.", ["young boy", "white horse"]),
        ("A photo of two dogs next to a remote control", ["dogs", "remote control"]),
        ("", []),
    ],
)
def test_noun_phrases(caption, phrases):
    assert noun_phrases(caption) == phrases


def test_plurals():
    assert [plural(word) for word in ("red car", "bus", "skis", "man")] == ["red cars", "buses", "skis", "men"]
