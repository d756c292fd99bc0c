"""Offers the word that a likely typo stands for. Nothing is corrected unasked: an odd word may be a name."""

import difflib
import re
import string
from collections.abc import Container, Sequence

from bind.inference.language import english, lexicon
from bind.inference.language.meaning import is_english
from bind.inference.language.reading import Part, Reading, Thing

MOST_OFFERS = 5


class Offer(Part, frozen=True):
    typed: str
    word: str
    request: str  # the whole request, put right


def unknown_things(reading: Reading, vocabulary: Sequence[str], named: Container[str]) -> list[Thing]:
    """Those with a word that is in no dictionary. Quoted ones and the `named` meanings are taken on trust."""
    things = {thing.meaning: thing for thing in (*reading.targets, *reading.others) if not thing.quoted}
    return [
        t
        for t in things.values()
        if t.meaning not in named and not is_english(t.meaning) and t.meaning not in vocabulary
    ]


def offers(reading: Reading, unknown: Sequence[Thing], vocabulary: Sequence[str]) -> tuple[Offer, ...]:
    nouns = list(dict.fromkeys(word for name in (*lexicon.english(), *vocabulary) for word in name.split()))
    found = []
    corrections = [(t, " ".join(_corrected(word, nouns) for word in t.meaning.split())) for t in unknown[:MOST_OFFERS]]
    corrections += [(t, ", ".join(t.meaning.split())) for t in reading.targets if _lacks_commas(t)][:MOST_OFFERS]
    for thing, word in corrections:
        if word != thing.meaning:
            request = re.sub(rf"(?<!\w){re.escape(thing.written)}(?!\w)", word.replace("\\", r"\\"), reading.text())
            found.append(Offer(typed=thing.name, word=word, request=request))
    return tuple(found)


def _lacks_commas(thing: Thing) -> bool:
    """Three nouns in a row, as in "dog cat bird"."""
    words = [english.singular(word) for word in thing.meaning.split()]
    return (
        not thing.quoted and len(words) > 2 and all(w in lexicon.english() and w not in english.COLOURS for w in words)
    )


def _corrected(word: str, nouns: list[str]) -> str:
    """`nouns` come commonest first."""
    if len(word) < 3 or not (word.isascii() and word.isalpha()) or word in nouns or is_english(word):
        return word
    spellings = nouns + [english.plural(noun) for noun in nouns] * word.endswith("s")
    cuts = [(word[:cut], word[cut:]) for cut in range(len(word) + 1)]
    slips = [  # the likeliest kind first
        {start + end[1] + end[0] + end[2:] for start, end in cuts if len(end) > 1},
        {start + letter + end for start, end in cuts for letter in string.ascii_lowercase},
        {start + letter + end[1:] for start, end in cuts for letter in ("", *string.ascii_lowercase)},
    ]
    near = [noun for slip in slips for noun in spellings if noun in slip]
    return (near or difflib.get_close_matches(word, spellings, 1, 0.8) or [word])[0]
