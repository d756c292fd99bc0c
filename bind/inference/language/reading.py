"""What was understood of a typed request. `model_dump(mode="json")` is its JSON, and `text()` is a request again."""

from typing import Literal

import pydantic

from bind.inference.language.english import is_plural

Side = Literal[
    "left", "right", "top", "bottom", "middle", "top left", "top right", "bottom left", "bottom right",
    "biggest", "smallest", "tallest", "shortest",
]  # fmt: skip
Link = Literal["with", "wearing", "holding", "on", "in", "next to", "left of", "right of", "above", "under", "except"]
ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_SUPERLATIVES = {"left": "leftmost", "right": "rightmost", "top": "topmost", "bottom": "bottommost"}


class Part(pydantic.BaseModel, frozen=True):
    pass


class Place(Part, frozen=True):
    """Which of several, by position or size."""

    side: Side
    rank: int = pydantic.Field(1, ge=1, le=99)  # 2 in "second from the left"
    count: int | None = pydantic.Field(1, ge=1)  # 2 in "the two biggest"; None for all that lie on that side

    def text(self) -> str:
        count = [str(self.count)] if self.count not in (1, None) else []
        rank = [ORDINALS[self.rank - 1] if self.rank <= len(ORDINALS) else _numbered(self.rank)] * (self.rank > 1)
        return " ".join([*count, *rank, _SUPERLATIVES.get(self.side, self.side)])


def _numbered(rank: int) -> str:
    return f"{rank}{'th' if 10 < rank < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(rank % 10, 'th')}"


class Thing(Part, frozen=True):
    name: str  # as typed
    meaning: str  # what is searched for
    written: str  # the name, in a form that reads the same in any request: in quotes or in English, if need be
    place: Place | None = None

    @property
    def quoted(self) -> bool:
        return self.written.startswith(('"', "«"))

    def text(self) -> str:
        if not self.place:
            return self.written
        one_of_many = self.place.count == self.place.rank == 1 and is_plural(self.name.lower())
        return f"{'1 ' * one_of_many}{self.place.text()} {self.written}"


class Description(Part, frozen=True):
    """What a box's crop must look like."""

    word: str
    negated: bool = False

    def text(self) -> str:
        return "not " * self.negated + self.word


class Relation(Part, frozen=True):
    link: Link
    others: tuple[Thing, ...] = pydantic.Field(min_length=1)  # any one of them will do
    negated: bool = False

    @property
    def needs_other(self) -> bool:
        return not self.negated and self.link != "except"

    @property
    def words(self) -> str:
        return "without" if self.negated and self.link == "with" else "not " * self.negated + self.link

    def text(self) -> str:
        return f"{self.words} {' or '.join(other.text() for other in self.others)}"


class Target(Thing, frozen=True):
    """A thing to find, and what must hold of it."""

    descriptions: tuple[Description, ...] = ()
    relations: tuple[Relation, ...] = ()

    @property
    def plain(self) -> bool:
        return not (self.place or self.descriptions or self.relations)

    @property
    def label(self) -> str:
        return " ".join([*(description.text() for description in self.descriptions), self.name])

    def text(self) -> str:
        verb = "are" if is_plural(self.name.lower()) else "is"
        described = (f"that {verb} {description.text()}" for description in self.descriptions)
        return " ".join([super().text(), *described, *(relation.text() for relation in self.relations)])


class Reading(Part, frozen=True):
    targets: tuple[Target, ...] = ()
    refusal: str | None = None  # why the request cannot be answered; there are then no targets

    @property
    def others(self) -> list[Thing]:
        """The second things of all relations."""
        return [other for target in self.targets for relation in target.relations for other in relation.others]

    @property
    def labels(self) -> list[str]:
        """Each target's class name: the words for its thing as typed, or all its words if two would share those."""
        short = [target.label.casefold() for target in self.targets]
        shared = {
            label for label, following in zip(sorted(short), sorted(short)[1:], strict=False) if label == following
        }
        return [t.text() if t.label.casefold() in shared and not t.plain else t.label for t in self.targets]

    def text(self) -> str:
        return ", ".join(target.text() for target in self.targets)
