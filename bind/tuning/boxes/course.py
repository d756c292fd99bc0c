"""Teaches words from boxed photos, and checks each photo with a version of the words that has not seen it."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import torch

from bind.checkpoint.tuning import Head, Word
from bind.inference.answer import from_rows
from bind.inference.heads import corrected, ranked
from bind.inference.taught import TaughtWord
from bind.inference.tiles import WHOLE
from bind.model.network import ImageEmbedding
from bind.model.prompts import Prompts
from bind.model.search import Trace, search
from bind.text import listed
from bind.tuning.boxes.checks import Predicted, average_precision, check_of
from bind.tuning.boxes.heads import Candidates, fit_heads, idle_head
from bind.tuning.boxes.photos import BoxedPhoto, assign_folds, training_masks
from bind.tuning.boxes.prompts import fit_prompts
from bind.tuning.course import GALLERY, Comparison, Course, Match, Result, Step, digest

TOLERANCE = 0.02  # of AP50: a smaller fall is noise
TOGETHER = 12  # words whose prompts are fitted at once, which bounds a step's time and memory
COMPARISONS = 6
T = TypeVar("T")


class Trial(NamedTuple):
    """A newly taught word, and its boxes in each photo before and after."""

    word: Word
    before: list[Predicted]
    after: list[Predicted]
    unseen: list[int]  # the photos that neither had learned from


class BoxCourse(Course):
    def __iter__(self) -> Iterator[Step | Result]:
        words, samples, photos = self.syllabus.boxed_words, self.syllabus.boxed, []
        for done, sample in enumerate(samples):
            yield Step(f"Looking at photo {done + 1} of {len(samples)}…", 0.7 * done / len(samples))
            if scene := self.scene_of(sample):
                photos.append(BoxedPhoto.of(sample, scene, words, self.syllabus.deleted.get(sample.key, ())))
        rows = [
            row
            for row in range(len(words))
            if any(len(photo.labels[row].things) + len(photo.labels[row].deleted) for photo in photos)
        ]
        if not rows:
            return
        trials, doing = [], f"Learning from {len(photos)} boxed photo{'s' * (len(photos) > 1)}…"
        for first in range(0, len(rows), TOGETHER):
            some = rows[first : first + TOGETHER]
            narrowed = [photo._replace(labels=[photo.labels[row] for row in some]) for photo in photos]
            for step in self._try([words[row] for row in some], narrowed):
                if isinstance(step, Trial):
                    trials.append(step)
                else:
                    yield Step(doing, 0.7 + 0.3 * (first + len(some) * step[0]) / len(rows), step[1])
        result = self._result(trials, [photo._replace(labels=[photo.labels[row] for row in rows]) for photo in photos])
        if unboxed := [word for row, word in enumerate(words) if row not in rows]:
            result.notes.append(f"Not taught, since none of their boxes could be used: {listed(unboxed)}.")
        yield result

    def _try(self, words: list[str], photos: list[BoxedPhoto]) -> Iterator[tuple[float, float | None] | Trial]:
        """Yields the share that is done with any loss, and each word's trial."""
        folds = assign_folds(photos)
        learns, checkable = training_masks(photos, folds)
        digests = frozenset(digest(photo.sample) for photo in photos)
        earlier = [self.earlier.find(word) for word in words]
        # A word that knows other photos too goes on from what it knows. Otherwise these labels replace the old ones.
        inherited = [word if word and not (word.photos and word.photos <= digests) else None for word in earlier]
        texts = []
        for word in words:
            texts.append(self.text_prompt(word))
            yield 0, None
        start = Prompts.join([word.prompt if word else text for word, text in zip(inherited, texts, strict=True)])
        current = Prompts.join([word.prompt if word else text for word, text in zip(earlier, texts, strict=True)])
        prompts = yield from _at(0.2, fit_prompts(photos, start, learns, self.whitening, self.bank.pooled))

        labels = [[photo.labels[row] for photo in photos] for row in range(len(words))]
        first_heads = [
            word.head if word and word.head else idle_head(known, start.weight.shape[1])
            for word, known in zip(inherited, labels, strict=True)
        ]
        before: list[list[Predicted]] = [[] for _ in words]
        candidates: list[list[Candidates]] = [[] for _ in words]
        for done, (photo, fold) in enumerate(zip(photos, folds.tolist(), strict=True)):
            embedding = ImageEmbedding(*(part.to(self.device, torch.float32) for part in photo.embedding))
            patches = embedding.patches[0].cpu()
            traces = self._search(embedding, Prompts.join([current, Prompts(*(part[fold] for part in prompts))]))
            for row, (word, old, new) in enumerate(zip(earlier, traces, traces[len(words) :], strict=False)):
                old = TaughtWord.of(word, self.device).adjust(old, embedding, WHOLE, self.settings) if word else old
                before[row].append(Predicted(old.steps[-1, old.kept], old.confidence[old.kept]))
                candidates[row].append(Candidates.of(new, patches, photo.labels[row], first_heads[row].size))
            yield 0.3 + 0.6 * done / len(photos), None

        for row, name in enumerate(words):
            heads = yield from _at(
                0.9,
                fit_heads(candidates[row], labels[row], learns[..., row], first_heads[row], self.whitening),
                losses=False,
            )
            after = [self._predict(heads[fold], found) for fold, found in zip(folds, candidates[row], strict=True)]
            known = word.photos if (word := earlier[row]) else frozenset()
            unseen = [
                index
                for index, photo in enumerate(photos)
                if checkable[row] and photo.labels[row].known and digest(photo.sample) not in known
            ]
            word = self.word(name, Prompts(*(part[-1, [row]] for part in prompts)), digests | known)
            yield Trial(replace(word, head=heads[-1]), before[row], after, unseen)

    def _search(self, embedding: ImageEmbedding, prompts: Prompts) -> list[Trace]:
        on_device = Prompts(*(part.to(self.device) for part in prompts))
        return list(search(self.detector.network, embedding, on_device, self.detector.known, self.settings))

    def _predict(self, head: Head, found: Candidates) -> Predicted:
        xyxy, confidence = corrected(head, found.xyxy, found.confidence, found.cues, found.pooled)
        order, kept = ranked(xyxy, confidence, self.settings)
        return Predicted(xyxy[order[kept]], confidence[order[kept]])

    def _result(self, trials: list[Trial], photos: list[BoxedPhoto]) -> Result:
        result, accepted = Result(len(photos)), []
        for row, trial in enumerate(trials):
            name, labels = trial.word.name, [photos[index].labels[row] for index in trial.unseen]
            before, after = ([found[index] for index in trial.unseen] for found in (trial.before, trial.after))
            checks = [
                check_of(photos[index].sample, known, old, new, self.settings.threshold)
                for index, known, old, new in zip(trial.unseen, labels, before, after, strict=True)
            ]
            change = average_precision(after, labels) - average_precision(before, labels)
            if change < -TOLERANCE or (change <= TOLERANCE and sum(check.gain for check in checks) < 0):
                result.worse.append(name)
                continue
            accepted.append(trial)
            result.words.append(trial.word)
            result.checks.extend(checks)
            shown = [(photo.sample, photo.labels[row].things) for photo in photos if len(photo.labels[row].things)]
            result.matches.extend(Match(name, sample, things[0].tolist()) for sample, things in shown[:GALLERY])
        for index in sorted({index for trial in accepted for index in trial.unseen})[:COMPARISONS]:
            result.comparisons.append(self._compare([t for t in accepted if index in t.unseen], photos[index], index))
        return result

    def _compare(self, trials: Sequence[Trial], photo: BoxedPhoto, index: int) -> Comparison:
        def shown(found: Sequence[Predicted]) -> list[tuple[Sequence[float], float, int, str]]:
            return [
                ((xyxy * torch.tensor(photo.size * 2)).tolist(), float(confidence), number, trials[number].word.name)
                for number, boxes in enumerate(found)
                for xyxy, confidence in zip(*boxes.above(self.settings.threshold), strict=True)
            ]

        before, after = [trial.before[index] for trial in trials], [trial.after[index] for trial in trials]
        return Comparison(photo.sample, photo.size, from_rows(shown(before)), from_rows(shown(after)))


def _at(
    share: float, work: Generator[float | None, None, T], losses: bool = True
) -> Generator[tuple[float, float | None], None, T]:
    """Reports each of the work's steps at this share."""
    try:
        while True:
            loss = next(work)
            yield share, loss if losses else None
    except StopIteration as end:
        return end.value
