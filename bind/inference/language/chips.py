"""A reading as chips that a page can show, each with the whole request that any change to it would make."""

from collections.abc import Callable, Iterator
from typing import Any, Literal, TypeVar, get_args

from bind.inference.language.reading import Link, Part, Place, Reading, Relation, Side, Target, Thing

_GAP = "\0"  # no typed text holds it
_P = TypeVar("_P", bound=Part)


class Choice(Part, frozen=True):
    label: str
    request: str


class Chip(Part, frozen=True):
    target: int
    kind: Literal["thing", "place", "description", "relation", "other"]
    label: str
    removed: str  # the request without it
    meaning: str | None = None  # of a thing, what is searched for
    around: tuple[str, str] | None = None  # of a thing, the request before and after its name
    choices: tuple[Choice, ...] = ()


def chips(reading: Reading) -> list[Chip]:
    """In the order in which they read: "leftmost" · "person" · "without" · "helmet"."""
    texts = [target.text() for target in reading.targets]

    def request_with(index: int) -> Callable[[Target | None], str]:
        return lambda target: ", ".join([*texts[:index], *([target.text()] if target else []), *texts[index + 1 :]])

    return [chip for index, target in enumerate(reading.targets) for chip in _chips(index, target, request_with(index))]


def _changed(part: _P, **changes: Any) -> _P:
    return part.model_copy(update=changes)


def _spliced(parts: tuple[_P, ...], index: int, *new: _P) -> tuple[_P, ...]:
    return (*parts[:index], *new, *parts[index + 1 :])


def _chips(index: int, target: Target, request: Callable[[Target | None], str]) -> Iterator[Chip]:
    yield from _thing_chips(index, "thing", target, request)
    for number, description in enumerate(target.descriptions):
        opposite = _changed(description, negated=not description.negated)
        removed, flipped = (
            request(_changed(target, descriptions=_spliced(target.descriptions, number, *new)))
            for new in ([], [opposite])
        )
        choices = (Choice(label=opposite.text(), request=flipped),)
        yield Chip(target=index, kind="description", label=description.text(), removed=removed, choices=choices)
    for number, relation in enumerate(target.relations):

        def request_with(*new: Relation, number: int = number) -> str:
            return request(_changed(target, relations=_spliced(target.relations, number, *new)))

        yield from _relation_chips(index, relation, request_with)


def _relation_chips(index: int, relation: Relation, request: Callable[..., str]) -> Iterator[Chip]:
    variants = [
        _changed(relation, link=link, negated=negated)
        for link in get_args(Link)
        for negated in (False, True)[: 1 if link == "except" else 2]
    ]
    choices = tuple(Choice(label=v.words, request=request(v)) for v in variants if v != relation)
    yield Chip(target=index, kind="relation", label=relation.words, removed=request(), choices=choices)
    for number, other in enumerate(relation.others):

        def request_with(new: Thing | None, number: int = number) -> str:
            others = _spliced(relation.others, number, *([new] if new else []))
            return request(_changed(relation, others=others)) if others else request()

        yield from _thing_chips(index, "other", other, request_with)


def _thing_chips(
    index: int, kind: Literal["thing", "other"], thing: Thing, request: Callable[[Any], str]
) -> Iterator[Chip]:
    if thing.place:
        places: list[Place] = [_changed(thing.place, side=side) for side in get_args(Side) if side != thing.place.side]
        choices = tuple(Choice(label=place.text(), request=request(_changed(thing, place=place))) for place in places)
        removed = request(_changed(thing, place=None))
        yield Chip(target=index, kind="place", label=thing.place.text(), removed=removed, choices=choices)
    before, _, after = request(_changed(thing, written=_GAP)).partition(_GAP)
    yield Chip(
        target=index, kind=kind, label=thing.name, removed=request(None), meaning=thing.meaning, around=(before, after)
    )
