"""The words for the things of one clause -> targets, with their places, descriptions and relations."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, cast

from bind.errors import InputError
from bind.inference.language import descriptions, english
from bind.inference.language.meaning import canonical
from bind.inference.language.reading import ORDINALS, Description, Link, Place, Relation, Side, Target, Thing
from bind.inference.language.requests import pattern


def _choice(words: Iterable[str]) -> str:
    return f"(?:{'|'.join(sorted(words, key=len, reverse=True))})"


def _inverted(table: dict[str, str]) -> dict[str, Any]:
    return {word: key for key, words in table.items() for word in words.split(", ")}


_CORNERS = {
    f"{y} {x}": f"{y} {x}, {y}-{x}, {also} {x}, {also}-{x}"
    for y, also in (("top", "upper"), ("bottom", "lower"))
    for x in ("left", "right")
}
_SIDES: dict[str, Side] = _inverted(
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
_LINKS: dict[str, Link] = _inverted(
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
_OPPOSITES: dict[str, Link] = _inverted(
    {"with": "without, lacking, missing, no", "in": "outside, outside of, out of", "next to": "far from, away from"}
)
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_SIDE, _ORDINAL = _choice(_SIDES), rf"(?:{_choice(ORDINALS)}|[1-9]\d?(?:st|nd|rd|th))"
_POSTURE = r"(?:sitting|sits|sit|seated|standing|stands|lying|laying|parked|placed|resting|hanging|located|walking)"
_ARTICLE = r"(?:an?|the|his|her|their|its)"
_JOINT = pattern(
    r"(?<!\S)(?:"
    rf"(?:{_POSTURE} )?(?P<negation>not )?(?:{_POSTURE} )?(?:"
    rf"(?:(?:the )?(?P<rank>{_ORDINAL}) )?(?:(?:furthest|farthest|closest|nearest) )?(?:on|at|in|to|from|near) "
    rf"(?:the |my )?(?:very )?(?P<side>{_SIDE})(?: hand)?(?: side| corner| half| edge| part)?(?! (?:side |hand )?of\b)"
    rf"(?=$| (?:and|or|but|who|that|which|is|are|not|{_choice(_LINKS)}|{_choice(_OPPOSITES)})\b)"
    rf"|(?P<link>{_choice([*_LINKS, *_OPPOSITES])})(?P<no> no| neither)?(?= )"
    rf"|(?P<verb>[a-z]{{2,}}ing)(?= {_ARTICLE} ))"
    r"|(?P<copula>(?:(?:who|that|which) )?(?:is|are|do|does)|(?:who|that|which)"
    r"(?= (?:ha[sv]|wear|hold|carr|contain|rid)))"
    r"|(?P<conjunction>and|&|\+|plus|as well as|n?or|but|vs|versus|than)"
    r"|(?P<not>not)"
    r")(?!\S)"
)
_DETERMINERS = pattern(
    r"(?:(?:a (?:lot|couple|few|pair) of|lots of|a few|(?:all|each|any|both|some|one) of|an?|the|all|every|each"
    r"|any|some|both|my|our|your|his|her|their|its|this|that|these|those|only|just|also|several|many|more"
    r"|fewer|other|either)(?: |$))*(?:single )?"
)
_COUNT = pattern(
    rf"(?:top )?({_choice(_NUMBERS)}|[1-9]\d?) (?!(?:cent|euro|dollar|pound|inch|lit[er]+|way|door)s?\b)(?=\S)"
)
_PLACE_BEFORE = pattern(rf"(?:(?P<rank>{_ORDINAL})[ -])?(?P<side>{_SIDE})(?: (?:one )?of (?:all )?(?:the )?| |$)")
_RANK_BEFORE = pattern(rf"({_ORDINAL}) ")
_DESCRIBED_BEFORE = pattern(rf"({_choice(descriptions.BEFORE_A_NOUN)})(?: |$)")
_DESCRIBED_AFTER = pattern(rf" ({_choice(descriptions.AFTER_A_NOUN)})$")
_COLOUR_AFTER = pattern(rf" ({_choice(english.COLOURS)})$")
_ON_THE_BODY = pattern(r" (?:on|in) (?:his|her|their|its) (?:head|hand|face|back|mouth|arm)s?\b| on$")
# A name with one of these is a sentence that was not understood.
_NO_NAME = pattern(
    r"(?<!\S)(?:what|why|how|when|where|who|which|i|you|me|we|he|she|they|it|them|was|were|am|be|been|did|should|would"
    r"|could|if|because|between|there|this|that)(?!\S)"
    r"|(?<=\S )(?<!\bof )(?<!\bfor )(?<!\bfrom )(?:an?|the|my) |^(?:of|to|for) "
)
_ATTACHED = ("with", "wearing", "holding")


class NotUnderstood(InputError):
    pass


@dataclass
class _Draft:
    words: str  # for the thing, with the names still hidden
    place: dict[str, Any] = field(default_factory=dict)
    descriptions: list[Description] = field(default_factory=list)
    relations: list[tuple[Link, bool, list["_Draft"]]] = field(default_factory=list)
    determined: bool = False  # an article came before it
    conjunction: str = ""  # that came before it


class Grammar:
    """Reads a text's clauses in turn: one may go on from the last, as in "people, without helmets"."""

    def __init__(self) -> None:
        self.targets: list[Target] = []
        self._drafts: list[_Draft] = []

    def read(self, words: str, thing: Callable[[str], Thing], yes_or_no: bool) -> None:
        """`thing` gives the words for a thing their meaning. Raises `NotUnderstood`."""
        words = _ON_THE_BODY.sub("", words) if re.search(r"(?i)\b(with|without|wear|ha[sv]|hold|no )", words) else words
        joints = list(_JOINT.finditer(words))
        starts, ends = [0, *(joint.end() for joint in joints)], [*(joint.start() for joint in joints), len(words)]
        first, *chunks = (words[start:end].strip() for start, end in zip(starts, ends, strict=True))
        drafts = self._begin(first, joints[0] if joints else None, chunks[0] if chunks else "", thing)
        if yes_or_no and not joints and (colour := _COLOUR_AFTER.search(drafts[0].words)):
            drafts[0].words = drafts[0].words[: colour.start()]
            drafts[0].descriptions.append(Description(word=colour[1].lower()))
        for index, (joint, chunk) in enumerate(zip(joints, chunks, strict=True)):
            following = joints[index + 1] if index + 1 < len(joints) else None
            _extend(drafts, joint, chunk, following, thing)
        self._drafts = _shared_out(
            [draft for draft in drafts if draft.words or draft.place or draft.descriptions or draft.relations]
        )
        targets = [_target(draft, thing) for draft in self._drafts]
        if not targets or (yes_or_no and targets[-1].plain and not re.match(r"(?i)an(y|y\w+)?\b|a ", words)):
            raise NotUnderstood
        self.targets += targets

    def _begin(
        self, first: str, joint: re.Match[str] | None, chunk: str, thing: Callable[[str], Thing]
    ) -> list[_Draft]:
        if first or joint is None or joint["conjunction"] in ("and", "or"):
            return [_noun_phrase(first)]
        if (joint["link"] or "").lower() == "no" and chunk and english.head(thing(chunk).meaning) in english.WORN:
            return [_Draft("person")]  # "helmet, no helmet"
        if not self._drafts or (joint["link"] or "").lower() == "no":
            raise NotUnderstood
        self.targets.pop()
        return self._drafts[-1:]


def _noun_phrase(words: str, subject: bool = True) -> _Draft:
    """Takes the determiners, count, place and, from a subject, descriptions off the words for a thing."""
    determiners = cast(re.Match[str], _DETERMINERS.match(words))
    draft = _Draft(words[determiners.end() :], determined=bool(determiners[0]))
    if count := _COUNT.match(draft.words):
        rest, number = draft.words[count.end() :], count[1].lower()
        if number == "one" or english.is_plural(rest.lower()) or _PLACE_BEFORE.match(rest):
            draft.words, draft.place["count"] = rest, _NUMBERS.index(number) + 1 if number in _NUMBERS else int(number)
    place = _PLACE_BEFORE.match(draft.words)
    if place and not (
        " of " in place[0] and not english.is_plural(draft.words[place.end() :].lower())
    ):  # "top of the car"
        draft.words = draft.words[place.end() :]
        draft.place |= _place(place)
        draft.place["word"] = place[0].strip()
        if " of " in place[0]:  # "the biggest of the dogs" is one dog
            draft.place.setdefault("count", 1)
    while subject and (described := _DESCRIBED_BEFORE.match(draft.words)):
        draft.words = draft.words[described.end() :]
        draft.descriptions.append(Description(word=described[1].lower()))
    if subject and (described := _DESCRIBED_AFTER.search(draft.words)):
        draft.words = draft.words[: described.start()]
        draft.descriptions.append(Description(word=described[1].lower()))
    return draft


def _place(match: re.Match[str]) -> dict[str, Any]:
    return {"side": _SIDES[match["side"].lower()]} | ({"rank": _rank(match["rank"])} if match["rank"] else {})


def _rank(ordinal: str) -> int:
    return int(ordinal[:-2]) if ordinal[0].isdigit() else ORDINALS.index(ordinal.lower()) + 1


def _extend(
    drafts: list[_Draft],
    joint: re.Match[str],
    chunk: str,
    following: re.Match[str] | None,
    thing: Callable[[str], Thing],
) -> None:
    """Adds what a joint and the words after it say."""
    draft = drafts[-1]
    if joint["side"]:
        if joint["negation"] or chunk:
            raise NotUnderstood
        # In "the cup next to the plate on the left" it is the plate; in "the man with a hat on the left", the man.
        spatial = draft.relations and draft.relations[-1][0] not in (*_ATTACHED, "in", "on")
        placed = draft.relations[-1][2][-1] if spatial else draft
        if rank := _RANK_BEFORE.match(placed.words):
            placed.words, placed.place["rank"] = placed.words[rank.end() :], _rank(rank[1])
        if "side" in placed.place:
            raise NotUnderstood
        placed.place |= _place(joint)
    elif joint["link"] or joint["verb"]:
        word = (joint["link"] or "with").lower()
        negated = (word in _OPPOSITES) ^ bool(joint["negation"]) ^ bool(joint["no"])
        link = _OPPOSITES.get(word) or _LINKS[word]
        draft.relations.append((link, negated and link != "except", [_noun_phrase(chunk, subject=False)]))
    elif joint["conjunction"]:
        _conjoin(drafts, joint["conjunction"].lower(), chunk, following, thing)
    elif chunk:
        _predicate(draft, chunk, bool(joint["not"]))


def _predicate(draft: _Draft, chunk: str, negated: bool) -> None:
    """What follows "is" or "not"."""
    other = _noun_phrase(chunk, subject=False)
    if "side" in other.place and other.words.lower() in ("", "one", "ones") and not negated:
        draft.place |= other.place
        return
    word = chunk.lower()
    tag = english.dictionary().get(word, "")
    if word in descriptions.AFTER_A_NOUN | english.COLOURS or tag in ("JJ", "VBG", "VBN"):
        draft.descriptions.append(Description(word=word, negated=negated))
    elif negated and other.words:
        draft.relations.append(("except", False, [other]))
    elif english.head(canonical(other.words)) in english.PEOPLE:  # "how many of the people are women"
        draft.words = other.words
    else:
        raise NotUnderstood


def _conjoin(
    drafts: list[_Draft], conjunction: str, chunk: str, following: re.Match[str] | None, thing: Callable[[str], Thing]
) -> None:
    draft = drafts[-1]
    if not chunk:
        return
    other = _noun_phrase(chunk, subject=False)
    if draft.relations and other.words:
        link, negated, others = draft.relations[-1]
        stands_alone = following and not following["conjunction"] and not following["side"]
        if conjunction.endswith("or") and not (
            stands_alone and english.head(thing(other.words).meaning) in english.PEOPLE
        ):
            others.append(other)
            return
        noun = english.head(thing(other.words).meaning)
        goes_on = link in (*_ATTACHED, "except") and noun not in english.PEOPLE and not stands_alone
        if others[-1].words.lower() in english.COLOURS - {"orange"} and chunk.split()[0].lower() in english.COLOURS:
            others[-1].words += f" {conjunction} {chunk}"  # "in a red and white shirt"
            return
        if goes_on or noun in english.WORN and link == "in":
            draft.relations.append((link, negated, [other]))
            return
    drafts.append(_noun_phrase(chunk))
    drafts[-1].conjunction = conjunction


def _shared_out(drafts: list[_Draft]) -> list[_Draft]:
    """Gives each of "red or blue cars" its noun, and each of "men and women with hats" its relation."""
    for index in range(len(drafts) - 2, -1, -1):
        draft, after = drafts[index : index + 2]
        colour, _, noun = after.words.partition(" ")
        if not draft.words:
            draft.words = after.words
        elif draft.words.lower() in english.COLOURS and colour.lower() in english.COLOURS and noun:
            if not english.is_plural(noun.lower()) and not after.determined and after.conjunction == "and":
                after.words = f"{draft.words} and {after.words}"  # one "red and white bus"
                del drafts[index]
                continue
            draft.words += f" {noun}"
        if not draft.relations and not after.determined and english.is_plural(draft.words.lower()):
            draft.relations = after.relations
    return drafts


def _thing(draft: _Draft, thing: Callable[[str], Thing]) -> Thing:
    words, place = draft.words, dict(draft.place)
    word = place.pop("word", "")
    if not words and word.lower() == "top":  # the garment
        words, place = word, {}
    if not words or _NO_NAME.search(words) or words.lower() in ("one", "ones"):
        raise NotUnderstood
    named = thing(words)
    if "side" not in place:
        if draft.determined and (_RANK_BEFORE.match(words) or words.lower().startswith("last ")):
            raise NotUnderstood  # "the second car" does not say from where
        return named
    place.setdefault("count", None if english.is_plural(named.name.lower()) and "rank" not in place else 1)
    return named.model_copy(update={"place": Place(**place)})


def _target(draft: _Draft, thing: Callable[[str], Thing]) -> Target:
    subject, relations = _thing(draft, thing), []
    for link, negated, drafts in draft.relations:
        if link in ("in", "wearing") and drafts[0].words.lower() in english.COLOURS:
            drafts = [_Draft(f"{drafts[0].words} clothes"), *drafts[1:]]
        others = tuple(_thing(other, thing) for other in drafts)
        worn = english.head(others[0].meaning) in english.WORN and english.head(subject.meaning) in english.PEOPLE
        relations.append(Relation(link="wearing" if link == "in" and worn else link, others=others, negated=negated))
    return Target(**dict(subject), descriptions=tuple(draft.descriptions), relations=tuple(relations))
