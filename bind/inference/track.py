"""One query on its way through a search."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import torch
import torch.nn.functional as F
from torch import Tensor

from bind.data.pictures import to_pixels
from bind.inference import tiles, zoom
from bind.inference.answer import Finding
from bind.inference.examples import Shown, example_prompt, without_rejected
from bind.inference.model import Model
from bind.inference.naming import is_broad
from bind.inference.queries import Example, Query
from bind.inference.scene import Scene, unit_box
from bind.inference.subjects import subject_of
from bind.inference.taught import TaughtWord
from bind.inference.tiles import Window
from bind.model.prompts import Prompts
from bind.model.search import Trace

WORD_SHARE = 0.5, 0.7  # of a word in a prompt beside examples: from the searched picture, and from others
LONGEST_NAME = 20  # letters of an example's name that are read, so that no name is too long for the text tower
FURTHER, FURTHER_LOGIT = 8, 0.4  # sure boxes that join an example from the same picture, and how sure they are
FURTHER_CROWD, CROWD_SHARE = 5, 0.35  # so many join a word too, which keeps this share


@dataclass(eq=False)
class Track:
    name: str
    phrase: str  # what was searched for under that name
    word: Prompts | None  # from text or from a lesson
    text: Tensor | None = None  # (meaning,) what a crop is compared with, unless the word is taught
    taught: TaughtWord | None = None
    examples: Sequence[Shown] = ()
    rejected: Sequence[Shown] = ()
    example_crop: Tensor | None = None  # (meaning,) the mean embedding of the examples' crops, if no word fits them
    word_share: float = 1.0
    looks: list[zoom.Look] = field(default_factory=list)
    boxes: zoom.Boxes = zoom.NO_BOXES
    crops: tuple[Window, ...] = ()

    @classmethod
    def of(
        cls, model: Model, scene: Scene, query: Query, taught: TaughtWord | None, source: Callable[[Example], Scene]
    ) -> "Track":
        """`source` gives an example's encoded picture."""
        text = model.phrases(query.text) if query.text and not taught else None
        word = None if text is None else model.prompts(text[None])
        track = cls(query.name, query.text or query.name, taught.prompt if taught else word, text, taught)

        def shown(example: Example) -> Shown:
            picture = source(example)
            xyxy = torch.from_numpy(unit_box(example.box, picture.size, example.name))
            return Shown(picture, xyxy, picture.shows_same(scene))

        track.rejected = list(map(shown, query.rejected))
        if query.examples:
            track._take_examples(model, scene, query, list(map(shown, query.examples)))
        return track

    def _take_examples(self, model: Model, scene: Scene, query: Query, given: Sequence[Shown]) -> None:
        """A word joins the examples only as far as it fits them, so that a wrong name cannot drown them."""
        name = model.phrases(self.phrase[:LONGEST_NAME]) if self.text is None else self.text
        subjects = [
            subject_of(model, shown.scene, name, None if example.box is None else shown.xyxy, guess=not shown.here)
            for example, shown in zip(query.examples, given, strict=True)
        ]
        self.examples = [shown._replace(xyxy=subject.xyxy) for shown, subject in zip(given, subjects, strict=True)]
        self.word_share = WORD_SHARE[not self.here]
        if self.taught:
            return
        if words := [subject.text for subject in subjects if subject.text is not None]:
            self.text = torch.stack(words).mean(0)
            self.word, self.word_share = model.prompts(self.text[None]), self.word_share * len(words) / len(subjects)
        else:
            self.text, self.word, self.word_share = None, None, 0
            if crops := [subject.crop for subject in subjects if subject.crop is not None]:
                self.example_crop = F.normalize(torch.stack(crops).mean(0), dim=0)

    @property
    def here(self) -> bool:
        """Whether its examples come from the searched picture, as a word's own sure boxes do."""
        return not self.examples or any(shown.here for shown in self.examples)

    @property
    def rescored(self) -> bool:
        """Whether a lesson's head rescores and reshapes its boxes."""
        return self.taught is not None and self.taught.head is not None

    @property
    def broad(self) -> bool:
        return self.text is not None and not self.examples and is_broad(self.phrase)

    def prompt(self, model: Model, scene: Scene, windows: Sequence[Window]) -> Prompts:
        """For these encoded windows of one level. Boxes of the scene itself are read there, at the same scale."""
        sure = self.boxes.xyxy[self.boxes.logit > FURTHER_LOGIT][:FURTHER]
        if not self.examples:  # in a crowd the word lights up everything, and its sure boxes tell thing from ground
            self.word_share = CROWD_SHARE if len(sure) >= FURTHER_CROWD and not self.taught else 1.0
        if self.word and self.word_share == 1:
            return self.word
        cutouts = [shown.cut(model.alignment, self.word) for shown in self.examples if not shown.here]
        if self.here:
            boxes = torch.cat([self.pointed_at(), sure])
            held = tiles.holds(torch.tensor(windows, dtype=torch.float32), boxes[:, None]).any(1)
            within = windows if held.any() else scene.windows
            cutouts += [scene.cut(xyxy, within, model.alignment) for xyxy in (boxes[held] if held.any() else boxes)]
        prompt = example_prompt(model.alignment, cutouts, self.here)
        if self.word is None:
            return prompt
        return Prompts(*(part.lerp(word, self.word_share) for part, word in zip(prompt, self.word, strict=True)))

    def pointed_at(self) -> Tensor:
        """The examples' boxes in the searched picture (n, 4)."""
        return torch.cat([torch.zeros(0, 4), *(shown.xyxy[None] for shown in self.examples if shown.here)])

    def add(self, model: Model, scene: Scene, level: int, window: Window, trace: Trace) -> None:
        if self.taught:
            trace = self.taught.adjust(trace, scene.embeddings[window], window, model.settings)
        if self.word_share < 1:
            offset = model.settings.example_offsets[self.here] * (1 - self.word_share)
            trace = dataclasses.replace(trace, confidence=(trace.confidence.logit() + offset).sigmoid())
        self.looks.append(zoom.Look(level, window, trace))

    def finding(self, model: Model, scene: Scene) -> Finding:
        boxes = self.boxes
        if self.rejected:
            boxes = without_rejected(model.alignment, scene, boxes, self.rejected, self.examples)
        return Finding(
            self.name,
            to_pixels(boxes.xyxy.numpy(), scene.size),
            boxes.logit.sigmoid().numpy(),
            boxes.origin.numpy(),
            tuple(look.window for look in self.looks),
            tuple(look.trace for look in self.looks),
            self.crops,
            tuple(tuple(to_pixels(shown.xyxy.numpy(), shown.scene.size).tolist()) for shown in self.examples),
        )
