"""A photo and what is known of it: the one form that evaluation, training, tuning and export share."""

import dataclasses
import functools
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from bind.data.pictures import Picture, load_picture, upright_size
from bind.errors import InputError
from bind.files import content_key

if TYPE_CHECKING:
    import supervision as sv

    from bind.data.outline import Outline


@dataclass(frozen=True, slots=True)
class Box:
    xyxy: tuple[float, ...]  # in the upright photo's pixels
    label: str | None  # None where the box is right but has no name
    confidence: float | None = None  # None where a person drew it
    crowd: bool = False  # a detection on it is neither right nor wrong
    area: float | None = None  # of the object's outline, where the labels give it
    also: tuple[str, ...] = dataclasses.field(default=(), repr=False)  # other asked names that fit it
    outline: "Outline | None" = dataclasses.field(default=None, repr=False)

    @property
    def size(self) -> tuple[float, float]:
        left, top, right, bottom = self.xyxy
        return right - left, bottom - top

    def as_json(self) -> dict[str, Any]:
        entry = {
            "label": self.label,
            "confidence": None if self.confidence is None else round(self.confidence, 4),
            "box": [round(float(value), 1) for value in self.xyxy],
            "also": list(self.also),
        }
        return entry if self.outline is None else entry | {"outline": self.outline.as_json()}


def boxes_of(found: "sv.Detections") -> tuple[Box, ...]:
    """The rows of what `Detector.detect` gave."""
    assert found.confidence is not None
    also, outlines = found.data.get("also", [()] * len(found)), found.data.get("outline", [None] * len(found))
    rows = zip(found.xyxy.tolist(), found.data["class_name"], found.confidence.tolist(), also, outlines, strict=True)
    return tuple(
        Box(tuple(xyxy), str(name), confidence, also=tuple(map(str, others)), outline=outline)
        for xyxy, name, confidence, others, outline in rows
    )


@dataclass(frozen=True, eq=False)
class Sample:
    name: str  # as its owner knows it
    path: Path
    size: tuple[int, int] | None = None  # the upright width and height that the boxes were made for
    boxes: tuple[Box, ...] = ()
    captions: tuple[tuple[str, ...], ...] = ()  # each caption's words
    checked: frozenset[str] = frozenset()  # the classes of which every instance is boxed
    id: int | str = 0  # in its set's labels

    @functools.cached_property
    def key(self) -> str:
        """The same for copies of one file."""
        return content_key(self.path)

    @property
    def words(self) -> tuple[str, ...]:
        """Of all its captions, each once."""
        return tuple(dict.fromkeys(word for caption in self.captions for word in caption))

    @property
    def present(self) -> frozenset[str]:
        """The classes that have a box."""
        return frozenset(box.label for box in self.boxes if box.label)

    @property
    def upright_size(self) -> tuple[int, int]:
        return self.size or upright_size(self.path, self.name)

    def picture(self, keep: int | None = None) -> Picture:
        """Raises `InputError` if the photo cannot be read, or is not the size that its boxes were made for."""
        picture = load_picture(self.path, name=self.name, keep=keep)
        if self.size not in (None, picture.size):
            sizes = "{} x {} when upright, but its labels were made for {} x {}".format(*picture.size, *self.size or ())
            raise InputError(f"{self.name} is {sizes}.")
        return picture


class Category(NamedTuple):
    id: int
    name: str  # as a query: in lower case, with spaces for underscores
    split: str | None = None  # such as OV-COCO's "novel"


@dataclass(frozen=True, eq=False)
class LabelledSet:
    samples: list[Sample]
    categories: list[Category]
    left_out: tuple[str, ...] = ()  # a sentence for each thing in its folder that is no part of it

    @property
    def names(self) -> list[str]:
        return [category.name for category in self.categories]

    def judged(self, sample: Sample) -> list[Category]:
        """The classes known to be present or absent in a photo: all of them, unless the set is federated as LVIS is."""
        known = sample.checked | sample.present
        return [category for category in self.categories if category.name in known]

    def only(self, samples: list[Sample]) -> "LabelledSet":
        return LabelledSet(samples, self.categories)

    def in_split(self, split: str) -> "LabelledSet":
        categories = [category for category in self.categories if category.split == split]
        if not (names := {category.name for category in categories}):
            raise InputError(f"No class has the split “{split}”.")
        samples = [
            dataclasses.replace(
                sample, boxes=tuple(box for box in sample.boxes if box.label in names), checked=sample.checked & names
            )
            for sample in self.samples
        ]
        return LabelledSet(samples, categories)
