"""Typed text and example pictures -> queries."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bind.errors import InputError
from bind.text import normal_form, split_phrases, tidy

if TYPE_CHECKING:
    from bind.data.pictures import PictureSource
    from bind.inference.scene import Scene

MAX_QUERIES = 5000


@dataclass(frozen=True, eq=False)
class Example:
    """A picture of what to find. `box` is left, top, right, bottom in its upright pixels; without it, all of it."""

    name: str
    picture: "PictureSource | Scene"
    box: Sequence[float] | None = None


@dataclass(frozen=True, eq=False)
class NotThis(Example):
    """A picture of what the query called `name` should not find. Its look-alikes lose confidence."""


@dataclass(frozen=True)
class Phrase:
    """Searches for `text`, and calls what it finds `name`."""

    name: str
    text: str


@dataclass(frozen=True, eq=False)
class Query:
    """All that was asked under one name."""

    name: str  # as first typed
    text: str | None  # what to search for; None if the name is only a label for its examples
    examples: tuple[Example, ...] = ()
    rejected: tuple[NotThis, ...] = ()


Queries = str | Example | Iterable[str | Phrase | Example]


def gather(asked: Queries) -> list[Query]:
    """One query a name, in order of first mention. A single string is split; a list's strings are each one phrase."""
    if isinstance(asked, str | Example):
        asked = split_phrases(asked) if isinstance(asked, str) else [asked]
    groups: dict[str, list[str | Phrase | Example]] = {}
    names: dict[str, str] = {}
    for item in asked:
        if not isinstance(item, str | Phrase | Example):
            raise InputError(f"A query must be text or an Example, not {type(item).__name__}.")
        if name := tidy(item if isinstance(item, str) else item.name):
            groups.setdefault(names.setdefault(normal_form(name), name), []).append(item)
        elif isinstance(item, Example):
            raise InputError("An example needs a name.")
    if not groups:
        raise InputError("Say what to look for: a few words such as “cat, remote control”, or an example picture.")
    if len(groups) > MAX_QUERIES:
        raise InputError(f"That is {len(groups)} things to look for, and the limit is {MAX_QUERIES}.")
    return [_query(name, items) for name, items in groups.items()]


def _query(name: str, items: list[str | Phrase | Example]) -> Query:
    rejected = tuple(item for item in items if isinstance(item, NotThis))
    if len(rejected) == len(items):
        raise InputError(f"“{name}” has only pictures of what it is not. Add the word itself, or an example.")
    examples = tuple(item for item in items if isinstance(item, Example) and not isinstance(item, NotThis))
    texts = (item.text if isinstance(item, Phrase) else name for item in items if not isinstance(item, Example))
    return Query(name, next(texts, None), examples, rejected)
