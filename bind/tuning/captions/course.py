"""Teaches words from captions. It encodes each photo once and learns in rounds, so there is a result at any time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

import numpy as np
import supervision as sv
import torch
from torch import Tensor

from bind.checkpoint.tuning import Tuning, Word
from bind.data.sample import Sample
from bind.inference.scene import Scene
from bind.model.prompts import Prompts
from bind.text import listed
from bind.tuning.captions.batch import RegionBatch
from bind.tuning.captions.known import known_words
from bind.tuning.captions.learner import STEPS, Learner
from bind.tuning.captions.proposals import Regions, pin, propose
from bind.tuning.captions.start import together
from bind.tuning.course import GALLERY, Comparison, Course, Match, Result, Step, digest, unit_boxes
from bind.tuning.syllabus import LEAST
from bind.tuning.verdict import TIE, Check, Count, improved

FIRST_ROUND, GROWTH = 3, 2  # photos; each round has this many times the last one's, which keeps the total linear
WHOLE_SCENE = 0.85  # of the photo: an unknown word often boxes all of it, which finds nothing


class Seen(NamedTuple):
    photo: Sample
    regions: Regions


class CaptionCourse(Course):
    def __iter__(self) -> Iterator[Step | Result]:
        syllabus, prompts = self.syllabus, []
        for word in syllabus.captioned_words:
            yield Step("Reading the words…", 0)
            prompts.append(self.text_prompt(word))
        text, photos = Prompts.join(prompts), [*syllabus.kept_back, *syllabus.training]
        seen: list[Seen] = []
        kept_back: list[tuple[Sample, Scene]] = []
        due = FIRST_ROUND
        for done, photo in enumerate(photos, 1):
            yield Step(f"Looking at photo {done} of {len(photos)}…", (done - 1) / (len(photos) + 1))
            if (scene := self.scene_of(photo)) and photo in syllabus.kept_back:
                kept_back.append((photo, scene))
            elif scene:
                seen.append(Seen(photo, self._regions(photo, scene, text)))
            last = done == len(photos)
            if seen and (last or due <= len(seen) <= len(syllabus.training) / 1.3):
                due = GROWTH * len(seen)
                for step in self._round(seen, kept_back, text, last):
                    doing, share = f"Learning from {len(seen)} photos…", done / (len(photos) + 1)
                    yield step if isinstance(step, Result) else Step(doing, share, step)

    def _regions(self, photo: Sample, scene: Scene, text: Prompts) -> Regions:
        said = [word for word in self.syllabus.captioned_words if word in photo.words]
        prompts = text.rows([self.syllabus.captioned_words.index(word) for word in said])
        prompts = Prompts(*(part.to(self.device) for part in prompts))
        regions = propose(self.detector.network, scene.whole, prompts, self.detector.known, self.settings)
        for column, word in enumerate(said):
            for xyxy in unit_boxes((box for box in photo.boxes if box.label == word), scene.size)[:1]:
                regions = pin(regions, scene.whole, xyxy, column)
        return regions

    def _round(
        self, seen: Sequence[Seen], kept_back: Sequence[tuple[Sample, Scene]], text: Prompts, last: bool
    ) -> Iterator[float | Result | None]:
        """Yields each step's loss, if it has one, and then the result."""
        said = torch.tensor([[word in photo.words for word in self.syllabus.captioned_words] for photo, _ in seen])
        if not (ready := said.sum(0) >= LEAST).any():
            return
        yield None
        words = [word for word, enough in zip(self.syllabus.captioned_words, ready, strict=True) if enough]
        regions = [found.of_words(ready[row]) for (_, found), row in zip(seen, said, strict=True)]
        maybe = torch.tensor([[_related(word, photo.words) for word in words] for photo, _ in seen])
        text = text.rows(ready)
        batch = RegionBatch.of(regions, said[:, ready], maybe, text, self.whitening)
        known = known_words(words, set(self.detector.vocabulary.words), text, batch, self.bank)
        learner = Learner(batch, text, self.bank, known.familiar)
        for _ in range(STEPS):
            yield learner.step()

        prompts, digests = learner.prompts(), frozenset(digest(photo) for photo, _ in seen)
        # Captions cannot show that a box is worse, so they never replace what boxes have taught.
        from_boxes = torch.tensor([bool((entry := self.earlier.find(word)) and entry.head) for word in words])
        rows = (~(known.left_alone | from_boxes)).nonzero()[:, 0].tolist()
        tried = Tuning(tuple(self.word(words[row], prompts.rows([row]), digests) for row in rows))
        tuned, comparisons = self.detector.with_tuning(tried), []
        for photo, scene in kept_back if rows else []:
            before, after = (d.detect(scene, tried.words, 0, closer=False, shared=True) for d in (self.detector, tuned))
            comparisons.append(Comparison(photo, scene.size, before, after))
            yield None

        result = Result(len(seen), notes=self._notes(words, rows, batch))
        for row, word in zip(rows, tried.entries, strict=True):
            earlier = self.earlier.find(word.name)
            unseen = [each for each in comparisons if not earlier or digest(each.photo) not in earlier.photos]
            checks = [check_of(word.name, comparison, self.settings.threshold) for comparison in unseen]
            if not self._may_replace(earlier, checks, last, bool(batch.pinned[..., row].any())):
                result.worse.append(word.name)
                continue
            result.words.append(word)
            result.checks.extend(checks)
            result.matches.extend(_matches(word.name, seen, batch.xyxy, learner.region[:, row]))
        taught = [word.name for word in result.words]
        result.comparisons.extend(self._shown(comparison, taught) for comparison in comparisons if taught)
        yield result

    def _may_replace(self, earlier: Word | None, checks: Sequence[Check], last: bool, pinned: bool) -> bool:
        """A taught word gives way to a finished lesson that has all its photos, or else only to a proven one."""
        photos = {digest(photo) for photo in (*self.syllabus.training, *self.syllabus.kept_back)}
        if pinned and (last or not earlier):
            return improved(checks) is not False
        if earlier and not (last and earlier.photos and earlier.photos <= photos):
            return last and bool(improved(checks))
        return sum(check.gain for check in checks) >= -TIE * len(checks)

    def _notes(self, words: Sequence[str], rows: list[int], batch: RegionBatch) -> list[str]:
        notes = []
        if alone := [word for row, word in enumerate(words) if row not in rows]:
            notes.append(f"Left as they are, since it knows them already: {listed(alone)}. Boxes can sharpen them.")
        if unseen := [word for word in self.syllabus.captioned_words if word not in words]:
            notes.append(f"Not taught, since it saw too few of their photos: {listed(unseen)}.")
        for group in together(batch.said[:, rows]) if rows else []:
            if len(loose := [words[rows[word]] for word in group if not batch.pinned[..., rows[word]].any()]) > 1:
                notes.append(f"It may mix up words that are in the same photos: {listed(loose)}. Check their matches.")
        return notes

    def _shown(self, comparison: Comparison, words: Sequence[str]) -> Comparison:
        def shown(found: sv.Detections) -> sv.Detections:
            sure = np.asarray(found.confidence) >= self.settings.threshold
            return cast(sv.Detections, found[sure & np.isin(found.data["class_name"], words)])

        return comparison._replace(before=shown(comparison.before), after=shown(comparison.after))


def check_of(word: str, comparison: Comparison, threshold: float) -> Check:
    """A caption says only whether a thing is there, so a word is judged by its surest box."""
    said = word in comparison.photo.words
    before, after = (_surest(found, word, comparison.size) for found in (comparison.before, comparison.after))
    old, new = (Count(int(sure >= threshold and said), int(sure >= threshold and not said)) for sure in (before, after))
    return Check(comparison.photo, int(said), old, new, after - before if said else before - after)


def _surest(found: sv.Detections, word: str, size: tuple[int, int]) -> float:
    things = (found.data["class_name"] == word) & (
        np.prod(found.xyxy[:, 2:] - found.xyxy[:, :2], 1) < WHOLE_SCENE * size[0] * size[1]
    )
    return float(np.max(np.asarray(found.confidence)[things], initial=0))


def _matches(word: str, seen: Sequence[Seen], xyxy: Tensor, region: Tensor) -> list[Match]:
    """Pinned photos come first, so that the gallery shows a correction."""
    photos = sorted((region >= 0).nonzero()[:, 0].tolist(), key=lambda photo: not seen[photo].photo.boxes)
    return [Match(word, seen[photo].photo, xyxy[photo, region[photo]].tolist()) for photo in photos[:GALLERY]]


def _related(word: str, others: Sequence[str]) -> bool:
    """Whether one of `others` is the word, or one ends in the other as "brown dog" ends in "dog"."""
    return any(f" {word}".endswith(f" {other}") or f" {other}".endswith(f" {word}") for other in others)
