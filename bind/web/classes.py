"""The page's name for each thing that is asked, and the examples that go with it."""

from collections.abc import Iterable

from bind.errors import InputError
from bind.inference.language import Reading, canonical
from bind.inference.language.reading import Target
from bind.text import normal_form
from bind.web.fields import MAX_WORDS


def answerable(reading: Reading) -> Reading:
    if reading.refusal:
        raise InputError(reading.refusal)
    if (count := len(reading.targets) + len(reading.others)) > MAX_WORDS:
        raise InputError(f"That is {count} things to look for, and the page takes {MAX_WORDS} at a time.")
    return reading


def class_name(target: Target) -> str:
    """All of its words: a photo that was checked for "person" has not been checked for "person without helmet"."""
    return target.name if target.plain else target.text()


def noun_of(name: str, reading: Reading) -> str:
    """An example that bears a class's name shows that class's thing."""
    return next((t.name for t in reading.targets if normal_form(class_name(t)) == normal_form(name)), name)


def meaning_of(name: str, reading: Reading, taught: frozenset[str]) -> str:
    noun = normal_form(noun_of(name, reading))
    typed = (thing.meaning for thing in (*reading.targets, *reading.others) if normal_form(thing.name) == noun)
    return next(typed, None) or canonical(name, taught)


def aliases(names: Iterable[str], reading: Reading, taught: frozenset[str]) -> list[tuple[str, str]]:
    """Each example's name with the class that it serves: "dog" and a typed "dogs" are one."""
    classes: dict[str, str] = {}
    for target in reading.targets:
        classes.setdefault(target.meaning, class_name(target))
    for target in reading.targets:
        for other in (other for relation in target.relations for other in relation.others):
            classes.setdefault(other.meaning, class_name(target))
    return [(name, classes.setdefault(meaning_of(name, reading, taught), name)) for name in names]
