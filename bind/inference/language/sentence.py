"""The answer in words."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bind.inference.language import english
from bind.inference.language.places import Array
from bind.inference.language.reading import Relation, Target, Thing
from bind.text import SHOWN, listed, normal_form

_SCENERY = english.words("sky water sea ground floor grass snow sand beach road street sidewalk wall ceiling")


class Tally(NamedTuple):
    """What there is to count of one target."""

    target: Target
    odd: frozenset[str]  # the meanings that are no English nouns: taught words, examples' names, typos
    unknown: bool  # the thing is a word that neither a dictionary nor the visitor has explained
    found: Array  # the confidence of each box of the thing
    fitting: Array  # and of those that have the descriptions and relations
    spans: Array  # (n, 2) the thresholds above which and up to which each is in the place asked for
    missing: tuple[Thing, ...] = ()  # second things that were needed and found nowhere
    pending: bool = False  # the descriptions have not been judged yet


def sentence(tallies: Sequence[Tally], threshold: float) -> str:
    counts = [int(np.count_nonzero(tally.found >= threshold)) for tally in tallies]
    pairs = list(zip(tallies, counts, strict=True))
    detailed = {tally.target.meaning for tally in tallies if not tally.target.plain}
    plain = [_counted(t, n) for t, n in pairs if n and t.target.plain and t.target.meaning not in detailed]
    parts = [f"{_joined(plain, 'and')}."] if plain else []
    last = None
    for tally, count in pairs:
        if count and not tally.target.plain:
            parts += [f"{_counted(tally, count)}."] * (tally.target.meaning != last) + _details(tally, threshold)
            last = tally.target.meaning
    absent = list(dict.fromkeys(_noun(t.target, t.odd, many=True) for t, n in pairs if not n and not t.unknown))
    if absent:
        parts.append(f"No {_joined(absent, 'or') if len(absent) <= SHOWN else listed(absent)} found.")
    if unknown := [f"“{tally.target.name}”" for tally, count in pairs if not count and tally.unknown]:
        parts.append(f"BIND may not know {listed(unknown)}, and found nothing for it.")
    return " ".join(parts)


def _joined(parts: Sequence[str], conjunction: str) -> str:
    return f"{', '.join(parts[:-1])} {conjunction} {parts[-1]}" if len(parts) > 1 else parts[0]


def _noun(thing: Thing, odd: frozenset[str], many: bool = False) -> str:
    if thing.meaning in odd:
        return f"“{thing.name}”"
    has_capitals = normal_form(thing.name) == thing.meaning and thing.name[1:] != thing.name[1:].lower()
    noun = thing.name if has_capitals and not thing.name.isupper() else thing.meaning
    return english.plural(noun) if many else noun


def _counted(tally: Tally, count: int) -> str:
    noun = _noun(tally.target, tally.odd, many=count != 1)
    uncountable = tally.target.meaning in tally.odd or (count == 1 and english.head(noun) in english.AS_THEY_ARE)
    return f"{count:,} × {noun}" if uncountable else f"{count:,} {noun}"


def _details(tally: Tally, threshold: float) -> list[str]:
    target, parts = tally.target, []
    if tally.pending:
        return [f"Checking which are {_joined([description.text() for description in target.descriptions], 'and')}…"]
    if tally.missing:
        return [f"No {_joined([_noun(thing, tally.odd) for thing in tally.missing], 'or')} found."]
    fitting = int(np.count_nonzero(tally.fitting >= threshold))
    if target.descriptions or target.relations:
        verb = "are" if fitting > 1 else "is"
        said = [f"{verb} {description.text()}" for description in target.descriptions]
        said += [_predicate(relation, fitting, tally.odd) for relation in target.relations]
        parts.append(f"{f'{fitting:,}' if fitting else 'None'} {_joined(said, 'and')}.")
    if target.place and fitting:
        placed = int(np.count_nonzero((tally.spans[:, 0] < threshold) & (threshold <= tally.spans[:, 1])))
        which = target.place.model_copy(update={"count": max(placed, 1)}).text()
        if which.endswith(("middle", "left", "right")):
            which += " ones" if placed > 1 else " one"
        if placed:
            parts.append(f"The {which} {'are' if placed > 1 else 'is'} marked.")
        else:
            parts.append(f"There is no {which}." if target.place.count else f"None is at the {target.place.side}.")
    return parts


def _predicate(relation: Relation, count: int, odd: frozenset[str]) -> str:
    be, have = ("are", "have") if count > 1 else ("is", "has")
    if relation.link == "with" and relation.negated and count:
        return f"{have} no {_joined([_noun(other, odd) for other in relation.others], 'or')}"
    others = _joined([_with_article(other, odd) for other in relation.others], "or")
    if relation.negated and not count and relation.link in ("with", "wearing", "holding"):
        return f"is without {others}"
    if relation.link == "except":
        return f"{be} not {others}"
    return f"{have} {others}" if relation.link == "with" else f"{be} {relation.words} {others}"


def _with_article(thing: Thing, odd: frozenset[str]) -> str:
    noun = _noun(thing, odd)
    if thing.place:
        return f"the {thing.place.text()} {noun}"
    if noun in _SCENERY:
        return f"the {noun}"
    if thing.meaning in odd or english.head(noun) in english.AS_THEY_ARE | english.UNCOUNTED:
        return noun
    return f"{'an' if noun[0] in 'aeiou' and not noun.startswith(('uni', 'eu')) else 'a'} {noun}"
