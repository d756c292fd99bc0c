"""Teaches words from boxed photos, and checks each photo with a version of the words that has not seen it."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

import supervision as sv
import torch

from bind.checkpoint.tuning import Head, Word
from bind.inference.answer import from_rows
from bind.inference.heads import corrected, ranked
from bind.inference.taught import TaughtWord
from bind.inference.tiles import WHOLE
from bind.model.network import ImageEmbedding
from bind.model.prompts import Prompts
from bind.model.search import search
from bind.text import listed
from bind.tuning.boxes.checks import Evidence, Predicted, average_precision, check_of, falls_short
from bind.tuning.boxes.heads import Candidates, Ordinary, fit_heads, idle_head
from bind.tuning.boxes.photos import BoxedPhoto, Labels, assign_folds, training_masks
from bind.tuning.boxes.prompts import fit_prompts
from bind.tuning.course import GALLERY, Comparison, Course, Match, Result, Step, digest

TOGETHER = 12  # words whose prompts are fitted at once, which bounds a step's time and memory
COMPARISONS = 6
LOOKING = 0.7  # the share of the time that goes to encoding the photos
T = TypeVar("T")


@dataclass(eq=False)
class Trial:
    """One word on its way through a lesson. The lists have an entry for each photo."""

    current: Word  # as the detector has it
    word: Word  # where learning starts, and then what it has learned
    head: Head  # where the head starts
    labels: list[Labels]
    before: list[Predicted] = field(default_factory=list)
    candidates: list[Candidates] = field(default_factory=list)
    after: list[Predicted] = field(default_factory=list)
    unseen: list[int] = field(default_factory=list)  # the photos whose `before` and `after` had not learned from them


class BoxCourse(Course):
    def __iter__(self) -> Iterator[Step | Result]:
        samples, photos, trials, unboxed = self.syllabus.boxed, [], [], []
        for done, sample in enumerate(samples):
            yield Step(f"Looking at photo {done + 1} of {len(samples)}…", LOOKING * done / len(samples))
            if scene := self.scene_of(sample):
                photos.append(BoxedPhoto.of(sample, scene, self.syllabus.deleted.get(sample.key, ())))
        for name in self.syllabus.boxed_words:
            yield Step("Reading the words…", LOOKING)
            labels = [photo.labels(name) for photo in photos]
            if any(len(known.things) + len(known.deleted) for known in labels):
                trials.append(self._begin(name, photos, labels))
            else:
                unboxed.append(name)
        if not trials:
            return
        doing = f"Learning from {len(photos)} boxed photo{'s' * (len(photos) > 1)}…"
        for first in range(0, len(trials), TOGETHER):
            some = trials[first : first + TOGETHER]
            for share, loss in self._learn(some, photos):
                yield Step(doing, LOOKING + (1 - LOOKING) * (first + len(some) * share) / len(trials), loss)
        result = self._result(trials, photos)
        if unboxed:
            result.notes.append(f"Not taught, since none of their boxes could be used: {listed(unboxed)}.")
        yield result

    def _begin(self, name: str, photos: Sequence[BoxedPhoto], labels: list[Labels]) -> Trial:
        """A taught word that knows other photos too goes on from what it knows. Otherwise these labels replace it."""
        digests = frozenset(digest(photo.sample) for photo in photos)
        untaught = self.word(name, self.text_prompt(name), frozenset())
        current = self.earlier.find(name) or untaught
        start = untaught if current.photos and current.photos <= digests else current
        word = replace(untaught, prompt=start.prompt, photos=digests | current.photos)
        return Trial(current, word, start.head or idle_head(labels, word.widths[1]), labels)

    def _learn(self, trials: Sequence[Trial], photos: Sequence[BoxedPhoto]) -> Iterator[tuple[float, float | None]]:
        """Yields the share that is done, with the prompts' loss while they are fitted."""
        labels = [list(of_photo) for of_photo in zip(*(trial.labels for trial in trials), strict=True)]
        folds = assign_folds(labels)
        learns, checkable = training_masks(labels, folds)
        start = Prompts.join([trial.word.prompt for trial in trials])
        fitting = fit_prompts(photos, labels, start, learns, self.whitening, self.bank.pooled)
        prompts = yield from _reported(fitting, 0.2)
        # The head learns from boxes of prompts that have not seen the photo, since a new photo's will be no better.
        for index, fold in enumerate(folds.tolist()):
            self._search(trials, Prompts(*(part[fold] for part in prompts)), photos[index], index)
            yield 0.3 + 0.6 * index / len(photos), None
        for row, trial in enumerate(trials):
            prompt = Prompts(*(part[-1, [row]] for part in prompts))
            ordinary = Ordinary.of(self.bank.pooled, trial.word.prompt, prompt)
            heads = fit_heads(trial.candidates, trial.labels, learns[..., row], trial.head, ordinary, self.whitening)
            trial.word = replace(trial.word, prompt=prompt, head=heads[-1])
            trial.after = [self._predict(heads[k], found) for k, found in zip(folds, trial.candidates, strict=True)]
            trial.candidates.clear()
            trial.unseen = [
                index
                for index, photo in enumerate(photos)
                if checkable[row] and trial.labels[index].known and digest(photo.sample) not in trial.current.photos
            ]
            yield 0.9 + 0.1 * row / len(trials), None

    def _search(self, trials: Sequence[Trial], prompts: Prompts, photo: BoxedPhoto, index: int) -> None:
        """Adds this photo's boxes to each trial, with the word as it is now and with its new prompt."""
        embedding = ImageEmbedding(*(part.to(self.device, torch.float32) for part in photo.embedding))
        both = Prompts.join([*(trial.current.prompt for trial in trials), prompts])
        both = Prompts(*(part.to(self.device) for part in both))
        traces = list(
            search(self.detector.network, embedding, both, self.detector.known, replace(self.settings, least_promise=0))
        )
        for trial, old, new in zip(trials, traces, traces[len(trials) :], strict=False):
            old = TaughtWord.of(trial.current, self.device).adjust(old, embedding, WHOLE, self.settings)
            trial.before.append(Predicted(old.steps[-1, old.kept], old.confidence[old.kept]))
            trial.candidates.append(Candidates.of(new, embedding.patches[0], trial.labels[index], trial.head.size))

    def _predict(self, head: Head, found: Candidates) -> Predicted:
        xyxy, confidence = corrected(head, found.xyxy, found.confidence, found.cues, found.pooled)
        order, kept = ranked(xyxy, confidence, self.settings)
        return Predicted(xyxy[order[kept]], confidence[order[kept]])

    def _evidence(self, trial: Trial, photos: Sequence[BoxedPhoto]) -> Evidence:
        labels = [trial.labels[index] for index in trial.unseen]
        before, after = ([found[index] for index in trial.unseen] for found in (trial.before, trial.after))
        checks = [
            check_of(photos[index].sample, known, old, new, self.settings.threshold)
            for index, known, old, new in zip(trial.unseen, labels, before, after, strict=True)
        ]
        return Evidence(checks, average_precision(after, labels) - average_precision(before, labels))

    def _result(self, trials: Sequence[Trial], photos: Sequence[BoxedPhoto]) -> Result:
        result, accepted = Result(len(photos)), []
        evidence = [self._evidence(trial, photos) for trial in trials]
        for trial, found in zip(trials, evidence, strict=True):
            name = trial.word.name
            if falls_short(found, evidence, taught_before=self.earlier.find(name) is not None):
                result.worse.append(name)
                continue
            accepted.append(trial)
            result.words.append(trial.word)
            result.checks.extend(found.checks)
            boxed = [pair for pair in zip(photos, trial.labels, strict=True) if len(pair[1].things)][:GALLERY]
            result.matches.extend(Match(name, photo.sample, known.things[0].tolist()) for photo, known in boxed)
        for index in sorted({index for trial in accepted for index in trial.unseen})[:COMPARISONS]:
            judged, photo = [trial for trial in accepted if index in trial.unseen], photos[index]
            old = self._shown({trial.word.name: trial.before[index] for trial in judged}, photo.size)
            new = self._shown({trial.word.name: trial.after[index] for trial in judged}, photo.size)
            result.comparisons.append(Comparison(photo.sample, photo.size, old, new))
        return result

    def _shown(self, found: dict[str, Predicted], size: tuple[int, int]) -> sv.Detections:
        return from_rows(
            [
                ((xyxy * torch.tensor(size * 2)).tolist(), float(confidence), number, name)
                for number, (name, boxes) in enumerate(found.items())
                for xyxy, confidence in zip(*boxes.above(self.settings.threshold), strict=True)
            ]
        )


def _reported(work: Generator[float | None, None, T], share: float) -> Generator[tuple[float, float | None], None, T]:
    try:
        while True:
            yield share, next(work)
    except StopIteration as end:
        return end.value
