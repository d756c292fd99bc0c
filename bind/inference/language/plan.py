"""A reading and example pictures -> the queries to search for."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from bind.errors import InputError
from bind.inference.language import typos
from bind.inference.language.meaning import canonical
from bind.inference.language.reading import Reading, Target
from bind.inference.queries import Example, NotThis, gather
from bind.text import normal_form, tidy


@dataclass(frozen=True, eq=False)
class Plan:
    """Each query is called by its meaning, so that "red cars" is seen to be narrower than "Auto"."""

    reading: Reading
    targets: tuple[Target, ...]  # the reading's, and then one for each name that only examples have
    labels: tuple[str, ...]  # one a target
    queries: tuple[int, ...]  # for each target, its finding
    things: tuple[str | Example, ...]
    seconds: tuple[str | Example, ...]  # searched for apart, or a wetsuit would compete with its wearer for one box
    unknown: frozenset[str]  # meanings that are in no dictionary, were not taught, and have no example
    odd: frozenset[str]  # those, and other meanings that a sentence cannot inflect
    offers: tuple[typos.Offer, ...]

    @classmethod
    def of(
        cls, reading: Reading, examples: Sequence[Example], taught: frozenset[str], vocabulary: Sequence[str]
    ) -> "Plan":
        typed = [list(dict.fromkeys(thing.meaning for thing in things)) for things in (reading.targets, reading.others)]
        meanings = {normal_form(thing.name): thing.meaning for thing in (*reading.others, *reading.targets)}
        meanings |= {normal_form(label): t.meaning for label, t in zip(reading.labels, reading.targets, strict=True)}
        renamed: list[Example] = []
        by_example: dict[str, Target] = {}
        for example in examples:
            if not (name := tidy(example.name)):
                raise InputError("An example needs a name.")
            meaning = meanings.get(normal_form(name)) or canonical(name, taught)
            renamed.append(dataclasses.replace(example, name=meaning))
            if not isinstance(example, NotThis):
                by_example.setdefault(meaning, Target(name=name, meaning=meaning, written=name))
        untyped = {meaning: t for meaning, t in by_example.items() if meaning not in typed[0] + typed[1]}
        first = {meaning: number for number, meaning in enumerate([*typed[0], *untyped])}
        shown = sorted((example for example in renamed if example.name in first), key=lambda e: first[e.name])
        things: tuple[str | Example, ...] = (*typed[0], *shown)
        gather(things)  # refuses an empty search
        targets = (*reading.targets, *untyped.values())
        unknown = typos.unknown_things(reading, vocabulary, taught | by_example.keys())
        quoted = (t.meaning for t in (*targets, *reading.others) if t.quoted or " with " in t.meaning)
        return cls(
            reading,
            targets,
            labels=(*reading.labels, *(target.name for target in untyped.values())),
            queries=tuple(first[target.meaning] for target in targets),
            things=things,
            seconds=(*typed[1], *(example for example in renamed if example.name in typed[1])),
            unknown=frozenset(thing.meaning for thing in unknown),
            odd=taught.union(untyped, quoted, (thing.meaning for thing in unknown)),
            offers=typos.offers(reading, unknown, vocabulary),
        )
