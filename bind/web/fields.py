"""What several of the page's requests are made of, with their limits."""

from collections.abc import Sequence
from typing import Annotated

import pydantic

from bind.data.sample import Box, Sample
from bind.errors import InputError
from bind.text import tidy
from bind.web.uploads import Upload, Uploads

MAX_WORDS, MAX_EXAMPLES, MAX_PHOTOS, MAX_LESSON_FILES = 100, 60, 500, 2500
MAX_BOXES, MAX_CLICKS, MAX_NAMES = 5000, 50, 1000
Corners = tuple[pydantic.FiniteFloat, pydantic.FiniteFloat, pydantic.FiniteFloat, pydantic.FiniteFloat]
Name = Annotated[str, pydantic.Field(max_length=2000), pydantic.AfterValidator(tidy)]
Names = Annotated[list[Name], pydantic.Field(max_length=MAX_NAMES)]
Text = Annotated[str, pydantic.Field(max_length=20_000)]
Share = Annotated[float, pydantic.Field(ge=0, le=1)]


class OnPhoto(pydantic.BaseModel):
    photo: Upload


class TaughtFile(pydantic.BaseModel):
    file: Upload
    words: Names  # those of its words that count


class Tuned(pydantic.BaseModel):
    tuning: list[TaughtFile] = pydantic.Field([], max_length=MAX_WORDS)


class Region(pydantic.BaseModel):
    xyxy: Corners
    clicks: list[tuple[pydantic.FiniteFloat, pydantic.FiniteFloat, bool]] = pydantic.Field([], max_length=MAX_CLICKS)


class ShownBox(Region):
    label: pydantic.NonNegativeInt  # a place among the classes
    confidence: Share | None = None
    also: Names = []


class BoxedPhoto(OnPhoto):
    boxes: list[ShownBox] = pydantic.Field(max_length=MAX_BOXES)
    deleted: list[ShownBox] = pydantic.Field([], max_length=MAX_BOXES)
    checked: list[pydantic.NonNegativeInt] = pydantic.Field(max_length=MAX_NAMES)  # classes of which no box is missing


class BoxedPhotos(pydantic.BaseModel):
    classes: Names
    photos: list[BoxedPhoto] = pydantic.Field(min_length=1, max_length=MAX_PHOTOS)

    @pydantic.model_validator(mode="after")
    def _labels_are_listed(self) -> "BoxedPhotos":
        for photo in self.photos:
            labels = [*photo.checked, *(box.label for box in (*photo.boxes, *photo.deleted))]
            if max(labels, default=-1) >= len(self.classes):
                raise InputError("A box has a label that is not listed.")
        return self

    def named(self, boxes: Sequence[ShownBox]) -> tuple[Box, ...]:
        return tuple(Box(box.xyxy, self.classes[box.label], box.confidence, also=tuple(box.also)) for box in boxes)

    def samples(self, uploads: Uploads, kind: type[Sample] = Sample) -> list[Sample]:
        return [
            kind(
                photo.photo.name,
                uploads.find(photo.photo),
                boxes=self.named(photo.boxes),
                checked=frozenset(self.classes[label] for label in photo.checked),
            )
            for photo in self.photos
        ]
