"""The words for the things of one clause -> targets, with their places, descriptions and relations."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, cast

from bind.errors import InputError
from bind.inference.language import descriptions, english, phrasing
from bind.inference.language.meaning import canonical
from bind.inference.language.reading import ORDINALS, Description, Link, Place, Relation, Target, Thing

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
        words = phrasing.ON_THE_BODY.sub("", words) if phrasing.HAVING.search(words) else words
        joints = list(phrasing.JOINT.finditer(words))
        start = _determiners_end(words)
        if phrasing.NAME_BEFORE.match(words, start):
            joints = [joint for joint in joints if joint.start() > start]
        starts, ends = [0, *(joint.end() for joint in joints)], [*(joint.start() for joint in joints), len(words)]
        first, *chunks = (words[start:end].strip() for start, end in zip(starts, ends, strict=True))
        drafts = self._begin(first, joints[0] if joints else None, chunks[0] if chunks else "", thing)
        if yes_or_no and not joints and (colour := phrasing.COLOUR_AFTER.search(drafts[0].words)):
            drafts[0].words = drafts[0].words[: colour.start()]
            drafts[0].descriptions.append(Description(word=colour[1].lower()))
        for index, (joint, chunk) in enumerate(zip(joints, chunks, strict=True)):
            following = joints[index + 1] if index + 1 < len(joints) else None
            _extend(drafts, joint, chunk, following, thing)
        self._drafts = _shared_out(
            [draft for draft in drafts if draft.words or draft.place or draft.descriptions or draft.relations]
        )
        targets = [_target(draft, thing) for draft in self._drafts]
        if not targets or (yes_or_no and targets[-1].plain and not phrasing.ANY.match(words)):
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


def _determiners_end(words: str) -> int:
    return cast(re.Match[str], phrasing.DETERMINERS.match(words)).end()


def _noun_phrase(words: str, subject: bool = True) -> _Draft:
    """Takes the determiners, count, place and, from a subject, descriptions off the words for a thing."""
    start = _determiners_end(words)
    draft = _Draft(words[start:], determined=start > 0)
    if count := phrasing.COUNT.match(draft.words):
        rest, number = draft.words[count.end() :], count[1].lower()
        if number == "one" or english.is_plural(rest.lower()) or phrasing.PLACE_BEFORE.match(rest):
            draft.words, draft.place["count"] = (
                rest,
                phrasing.NUMBERS.index(number) + 1 if number in phrasing.NUMBERS else int(number),
            )
    place = phrasing.PLACE_BEFORE.match(draft.words)
    if place and draft.words.lower() != "top":  # the garment
        rest, is_one_of = draft.words[place.end() :], " of " in place[0]
        # "The biggest of the dogs" is one dog, and "the top of the car" is no car.
        if not is_one_of or english.is_plural(rest.lower()):
            draft.words, draft.place = rest, ({"count": 1} if is_one_of else {}) | draft.place | _place(place)
    while subject and (described := phrasing.DESCRIBED_BEFORE.match(draft.words)):
        draft.words = draft.words[described.end() :]
        draft.descriptions.append(Description(word=described[1].lower()))
    if subject and (described := phrasing.DESCRIBED_AFTER.search(draft.words)):
        draft.words = draft.words[: described.start()]
        draft.descriptions.append(Description(word=described[1].lower()))
    return draft


def _place(match: re.Match[str]) -> dict[str, Any]:
    return {"side": phrasing.SIDES[match["side"].lower()]} | ({"rank": _rank(match["rank"])} if match["rank"] else {})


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
        if rank := phrasing.RANK_BEFORE.match(placed.words):
            placed.words, placed.place["rank"] = placed.words[rank.end() :], _rank(rank[1])
        if "side" in placed.place:
            raise NotUnderstood
        placed.place |= _place(joint)
    elif joint["link"] or joint["verb"]:
        word = (joint["link"] or "with").lower()
        negated = (word in phrasing.OPPOSITES) ^ bool(joint["negation"]) ^ bool(joint["no"])
        link = phrasing.OPPOSITES.get(word) or phrasing.LINKS[word]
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
    if word in descriptions.AFTER_A_NOUN or english.is_adjective(word):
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
        noun = english.head(thing(other.words).meaning)
        if conjunction.endswith("or") and not (stands_alone and noun in english.PEOPLE):
            others.append(other)
            return
        goes_on = link in (*_ATTACHED, "except") and noun not in english.PEOPLE and not stands_alone
        if others[-1].words.lower() in english.COLOURS - {"orange"} and chunk.split()[0].lower() in english.COLOURS:
            others[-1].words += f" {conjunction} {chunk}"  # "in a red and white shirt"
            return
        if goes_on or (noun in english.WORN and link == "in"):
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
    if not words or phrasing.NO_NAME.search(words) or words.lower() in ("one", "ones"):
        raise NotUnderstood
    named = thing(words)
    if "side" not in place:
        if draft.determined and (phrasing.RANK_BEFORE.match(words) or words.lower().startswith("last ")):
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
