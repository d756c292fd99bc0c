"""One run of teaching: it encodes each photo once, and learns in rounds, so that there is a result at any time."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch

from bind.checkpoint.bank import Bank
from bind.checkpoint.tuning import Tuning
from bind.data.captions.phrases import plural
from bind.data.pictures import WORKING_SIDE
from bind.data.sample import Sample
from bind.errors import InputError
from bind.inference.detector import Detector
from bind.inference.scene import Scene
from bind.model.prompts import Prompts
from bind.text import listed
from bind.tuning.batch import RegionBatch
from bind.tuning.known import known_words
from bind.tuning.learner import STEPS, Learner
from bind.tuning.proposals import Regions, propose
from bind.tuning.start import together
from bind.tuning.syllabus import LEAST, Syllabus
from bind.tuning.verdict import Comparison, Verdict, judge

FIRST_ROUND, GROWTH = 3, 2  # photos; each round has this many times the last one's, which keeps the total linear
GALLERY = 8  # matches shown a word


class Match(NamedTuple):
    word: str
    photo: Sample
    xyxy: list[float]  # in the unit square


@dataclass(frozen=True, eq=False)
class Outcome:
    tuning: Tuning
    photos: int  # that it learned from
    matches: list[Match]
    comparisons: list[Comparison]
    verdict: Verdict
    notes: list[str]


class Update(NamedTuple):
    doing: str
    share: float
    seconds_left: float | None
    losses: list[list[float]]  # each round's, step by step
    outcome: Outcome | None  # the latest round's, which has seen the most photos


class Lesson:
    """Iterate to run it, and stop iterating to stop it. No step takes longer than about one photo's encoding."""

    def __init__(self, detector: Detector, syllabus: Syllabus) -> None:
        self.detector, self.syllabus, self.notes = detector.with_tuning(None), syllabus, list(syllabus.notes)
        self.bank = Bank.unpack(detector.checkpoint.parts["bank"], detector.network.alignment.whiten.cpu())
        self.seen: list[tuple[Sample, Regions]] = []
        self.kept_back: list[tuple[Sample, Scene]] = []
        self.losses: list[list[float]] = []
        self.outcome: Outcome | None = None

    def __iter__(self) -> Iterator[Update]:
        syllabus, embeddings = self.syllabus, []
        for word in syllabus.words:
            yield Update("Reading the words…", 0, None, [], None)
            embeddings.append(self.detector.phrases(word))
        text = self.detector.network.alignment.words(torch.stack(embeddings))
        photos, start = [*syllabus.kept_back, *syllabus.training], time.monotonic()

        def update(doing: str, done: int) -> Update:
            left = (time.monotonic() - start) / done * (len(photos) - done + 1) if done > 1 else None
            return Update(doing, done / (len(photos) + 1), left, self.losses, self.outcome)

        due = FIRST_ROUND
        for done, photo in enumerate(photos):
            yield update(f"Looking at photo {done + 1} of {len(photos)}…", done)
            self._look(photo, text)
            if done + 1 == len(photos) or due <= len(self.seen) <= len(syllabus.training) / 1.3:
                due = GROWTH * len(self.seen)
                yield from (update(f"Learning from {len(self.seen)} photos…", done + 1) for _ in self._learn(text))
        if self.outcome is None:
            raise InputError(" ".join(["Too few of the photos could be read.", *self.notes[len(syllabus.notes) :][:3]]))
        yield Update("Done.", 1, 0, self.losses, self.outcome)

    def _look(self, photo: Sample, text: Prompts) -> None:
        detector = self.detector
        try:
            picture = photo.picture(WORKING_SIDE)
        except InputError as error:
            self.notes.append(f"{error} It was left out.")
            return
        if photo in self.syllabus.kept_back:
            self.kept_back.append((photo, detector.encode(picture)))
            return
        own = [index for index, word in enumerate(self.syllabus.words) if word in photo.words]
        embedding = detector.embed(detector.encoder([picture], detector.config.grids))
        self.seen.append(
            (photo, propose(detector.network, embedding, text.rows(own), detector.known, detector.config.search))
        )

    def _learn(self, text: Prompts) -> Iterator[None]:
        photos = [photo for photo, _ in self.seen]
        said = torch.tensor([[word in photo.words for word in self.syllabus.words] for photo in photos])
        if not photos or not (ready := said.sum(0) >= LEAST).any():
            return
        words = [word for word, enough in zip(self.syllabus.words, ready, strict=True) if enough]
        regions = [own._replace(named=own.named[:, ready[row]]) for (_, own), row in zip(self.seen, said, strict=True)]
        said, text = said[:, ready], Prompts(*(part[ready.to(part.device)].cpu() for part in text))
        maybe = torch.tensor([[_related(word, photo.words) for word in words] for photo in photos])
        yield
        batch = RegionBatch.of(regions, said, maybe, text, self.detector.network.alignment)
        vocabulary = set(self.detector.vocabulary.words)
        known = known_words(words, vocabulary, text, batch, self.bank)
        learner = Learner(batch, text, self.bank, known.familiar)
        self.losses = [*self.losses, []]
        for _ in range(STEPS):
            self.losses = [*self.losses[:-1], [*self.losses[-1], learner.step()]]
            yield

        rows = (~known.left_alone).nonzero()[:, 0].tolist()
        taught, notes = tuple(words[row] for row in rows), list(self.notes)
        if alone := [word for word in words if word not in taught]:
            notes.append(f"Left as they are, since it knows them already: {listed(alone)}.")
        if unseen := [word for word in self.syllabus.words if word not in words]:
            notes.append(f"Not taught, since it saw too few of their photos: {listed(unseen)}.")
        for group in together(said[:, rows]) if rows else []:
            names = listed([taught[row] for row in group])
            notes.append(f"It may mix up words that are in the same photos: {names}. Add photos of each alone.")
        spellings = {plural(word): row for row, word in enumerate(taught) if plural(word) not in vocabulary}
        spellings |= {word: row for row, word in enumerate(taught)}
        prompts = Prompts(*(part[rows] for part in learner.prompts()))
        tuning = Tuning(self.detector.fingerprint, taught, spellings, prompts)
        matches = [
            Match(words[row], photos[index], batch.xyxy[index, learner.region[index, row]].tolist())
            for row in rows
            for index in (learner.region[:, row] >= 0).nonzero()[:GALLERY, 0].tolist()
        ]
        comparisons, tuned = [], self.detector.with_tuning(tuning)
        for photo, scene in self.kept_back if taught else []:
            comparisons.append(
                Comparison(photo, scene.size, self.detector.detect(scene, taught), tuned.detect(scene, taught))
            )
            yield
        self.outcome = Outcome(tuning, len(photos), matches, comparisons, judge(comparisons, taught), notes)


def _related(word: str, others: Sequence[str]) -> bool:
    """Whether one of `others` is the word, or one ends in the other as "brown dog" ends in "dog"."""
    return any(f" {word}".endswith(f" {other}") or f" {other}".endswith(f" {word}") for other in others)
