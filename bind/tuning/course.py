"""What teaching from boxes and teaching from captions share: their means, and the form of their results."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import supervision as sv
import torch
from torch import Tensor

from bind.checkpoint.bank import Bank
from bind.checkpoint.tuning import Tuning, Word
from bind.data.captions.phrases import plural
from bind.data.pictures import TILED_SIDE, to_unit
from bind.data.sample import Box, Sample
from bind.errors import InputError
from bind.inference.detector import Detector
from bind.inference.scene import Scene
from bind.model.boxes import area
from bind.model.prompts import Prompts
from bind.tuning.syllabus import Syllabus
from bind.tuning.verdict import Check

GALLERY = 8  # matches shown a word


class Match(NamedTuple):
    word: str
    photo: Sample
    xyxy: list[float]  # in the unit square


class Comparison(NamedTuple):
    """A photo's first answer before and after, from words that had not learned from it."""

    photo: Sample
    size: tuple[int, int]
    before: sv.Detections
    after: sv.Detections


class Step(NamedTuple):
    doing: str
    share: float  # of the course
    loss: float | None = None


@dataclass(frozen=True, eq=False)
class Result:
    photos: int  # that it learned from
    words: list[Word] = field(default_factory=list)  # that may replace what the detector has
    worse: list[str] = field(default_factory=list)  # that were tried, and did worse than what it has
    checks: list[Check] = field(default_factory=list)  # of `words`
    matches: list[Match] = field(default_factory=list)
    comparisons: list[Comparison] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def withdrawn(self) -> "Result":
        """With none of its words taken."""
        return Result(self.photos, worse=[*self.worse, *(word.name for word in self.words)], notes=self.notes)


def unit_boxes(boxes: Iterable[Box], size: tuple[int, int]) -> Tensor:
    """(n, 4) xyxy in the unit square, without those that are empty or lie outside it."""
    xyxy = torch.from_numpy(to_unit(np.reshape([box.xyxy for box in boxes], (-1, 4)), size))
    return xyxy[area(xyxy) > 0]


def digest(photo: Sample) -> str:
    """Enough to know a photo again, so that a word is never checked on one that it learned from."""
    return photo.key[:10]


class Course(ABC):
    def __init__(
        self, detector: Detector, syllabus: Syllabus, scenes: Mapping[str, Scene], unreadable: list[str]
    ) -> None:
        """`scenes` holds photos that are encoded already, by `Sample.key`. `unreadable` gathers notes."""
        self.detector, self.syllabus, self.scenes = detector, syllabus, scenes
        self.earlier, self.settings = detector.tuning or Tuning(), detector.config.search
        self.device, self.whitening = detector.hardware.device, detector.network.alignment.whiten.cpu()
        self.bank = Bank.unpack(detector.checkpoint.parts["bank"], self.whitening)
        self.unreadable = unreadable

    @abstractmethod
    def __iter__(self) -> Iterator[Step | Result]:
        """Its small steps, with a result after each round."""

    def scene_of(self, photo: Sample) -> Scene | None:
        """None, with a note of why, if the photo cannot be read."""
        try:
            scene = self.scenes.get(photo.key)
            if scene and scene.weights == self.detector.fingerprint and photo.size in (None, scene.size):
                return scene
            return self.detector.encode(photo.picture(TILED_SIDE))
        except InputError as error:
            self.unreadable.append(f"{error} It was left out.")
        except OSError:
            self.unreadable.append(f"{photo.name} can no longer be read. It was left out.")
        return None

    def text_prompt(self, word: str) -> Prompts:
        """As if it had never been taught."""
        return Prompts(
            *(part.cpu() for part in self.detector.network.alignment.words(self.detector.phrases(word)[None]))
        )

    def word(self, name: str, prompt: Prompts, photos: frozenset[str]) -> Word:
        spellings = () if plural(name) in (name, *self.detector.vocabulary.words) else (plural(name),)
        return Word(name, spellings, self.detector.fingerprint, prompt, photos=photos)
