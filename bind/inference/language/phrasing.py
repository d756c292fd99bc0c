"""The English words and patterns that the grammar knows: places, relations, joints and determiners."""

import re
from collections.abc import Iterable
from typing import Any

from bind.inference.language import descriptions, english
from bind.inference.language.reading import ORDINALS, Link, Side


def _pattern(text: str) -> re.Pattern[str]:
    """In ASCII, or "wıth" would match a word that no table holds."""
    return re.compile(text, re.IGNORECASE | re.ASCII)


def _choice(words: Iterable[str]) -> str:
    return f"(?:{'|'.join(sorted(words, key=len, reverse=True))})"


def _inverted(table: dict[str, str]) -> dict[str, Any]:
    return {word: key for key, words in table.items() for word in words.split(", ")}


_CORNERS = {
    f"{y} {x}": f"{y} {x}, {y}-{x}, {also} {x}, {also}-{x}"
    for y, also in (("top", "upper"), ("bottom", "lower"))
    for x in ("left", "right")
}
SIDES: dict[str, Side] = _inverted(
    {
        **_CORNERS,
        "left": "left, leftmost, left-most, left most, far left, left-hand",
        "right": "right, rightmost, right-most, right most, far right, right-hand",
        "top": "top, topmost, upper, uppermost, highest",
        "bottom": "bottom, bottommost, lower, lowest",
        "middle": "middle, center, centre, central",
        "biggest": "biggest, largest, bigger, larger, nearest, closest, foreground",
        "smallest": "smallest, tiniest, smaller, farthest, furthest, background",
        "tallest": "tallest, taller",
        "shortest": "shortest, shorter",
    }
)
LINKS: dict[str, Link] = _inverted(
    {
        "with": "with, has, have, having, has got, have got, containing, contains, contain, using",
        "wearing": "wearing, wears, wear, dressed in",
        "holding": "holding, holds, hold, carrying, carries, carry",
        "on": "on, on top of, upon, atop, onto, riding, rides, ride, riding on",
        "in": "in, inside, inside of, within",
        "next to": "next to, beside, near, near to, by, close to, closest to, nearest to, alongside, at, around, "
        "touching, against, nearest the, closest the",
        "left of": "left of, to the left of, on the left of, on the left side of, at the left of",
        "right of": "right of, to the right of, on the right of, on the right side of, at the right of",
        "above": "above, over",
        "under": "under, below, beneath, underneath",
        "except": "except, except for, excluding, other than, apart from",
    }
)
OPPOSITES: dict[str, Link] = _inverted(
    {"with": "without, lacking, missing, no", "in": "outside, outside of, out of", "next to": "far from, away from"}
)
NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_SIDE, _ORDINAL = _choice(SIDES), rf"(?:{_choice(ORDINALS)}|[1-9]\d?(?:st|nd|rd|th))"
_POSTURE = r"(?:sitting|sits|sit|seated|standing|stands|lying|laying|parked|placed|resting|hanging|located|walking)"
_ARTICLE = r"(?:an?|the|his|her|their|its)"
JOINT = _pattern(
    r"(?<!\S)(?:"
    rf"(?:{_POSTURE} )?(?P<negation>not )?(?:{_POSTURE} )?(?:"
    rf"(?:(?:the )?(?P<rank>{_ORDINAL}) )?(?:(?:furthest|farthest|closest|nearest) )?(?:on|at|in|to|from|near) "
    rf"(?:the |my )?(?:very )?(?P<side>{_SIDE})(?: hand)?(?: side| corner| half| edge| part)?(?! (?:side |hand )?of\b)"
    rf"(?=$| (?:and|or|but|who|that|which|is|are|not|{_choice(LINKS)}|{_choice(OPPOSITES)})\b)"
    rf"|(?P<link>{_choice([*LINKS, *OPPOSITES])})(?P<no> no| neither)?(?= )"
    rf"|(?P<verb>[a-z]{{2,}}ing)(?= {_ARTICLE} ))"
    r"|(?P<copula>(?:(?:who|that|which) )?(?:is|are|do|does)|(?:who|that|which)"
    r"(?= (?:ha[sv]|wear|hold|carr|contain|rid)))"
    r"|(?P<conjunction>and|&|\+|plus|as well as|n?or|but|vs|versus|than)"
    r"|(?P<not>not)"
    r")(?!\S)"
)
DETERMINERS = _pattern(
    r"(?:(?:a (?:lot|couple|few|pair) of|lots of|a few|(?:all|each|any|both|some|one) of|an?|the|all|every|each"
    r"|any|some|both|my|our|your|his|her|their|its|this|that|these|those|only|just|also|several|many|more"
    r"|fewer|other|either)(?: |$))*(?:single )?"
)
COUNT = _pattern(
    rf"(?:top )?({_choice(NUMBERS)}|[1-9]\d?) (?!(?:cent|euro|dollar|pound|inch|lit[er]+|way|door)s?\b)(?=\S)"
)
PLACE_BEFORE = _pattern(rf"(?:(?P<rank>{_ORDINAL})[ -])?(?P<side>{_SIDE})(?: (?:one )?of (?:all )?(?:the )?| |$)")
RANK_BEFORE = _pattern(rf"({_ORDINAL}) ")
DESCRIBED_BEFORE = _pattern(rf"({_choice(descriptions.BEFORE_A_NOUN)})(?: |$)")
DESCRIBED_AFTER = _pattern(rf" ({_choice(descriptions.AFTER_A_NOUN)})$")
COLOUR_AFTER = _pattern(rf" ({_choice(english.COLOURS)})$")
ON_THE_BODY = _pattern(r" (?:on|in) (?:his|her|their|its) (?:head|hand|face|back|mouth|arm)s?\b| on$")
HAVING = _pattern(r"\b(?:with|wear|ha[sv]|hold|no )")
ANY = _pattern(r"(?:an?|any\w*) ")
# At the start of a clause and with no article after them, these begin a name, as in "bolt, missing bolt".
NAME_BEFORE = _pattern(rf"(?:missing|outside|inside|hold|carry|ride|wear|over|under|near|plus) (?!{_ARTICLE} )")
# A name with one of these is a sentence that was not understood.
NO_NAME = _pattern(
    r"(?<!\S)(?:what|why|how|when|where|who|which|i|you|me|we|he|she|they|it|them|was|were|am|be|been|did|should|would"
    r"|could|if|because|between|there|this|that)(?!\S)"
    r"|(?<=\S )(?<!\bof )(?<!\bfor )(?<!\bfrom )(?:an?|the|my) |^(?:of|to|for) "
)
