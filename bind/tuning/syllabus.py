"""Before any photo is encoded: which words are taught, and which photos are kept back to check the result."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bind.data.sample import Sample
from bind.errors import InputError
from bind.text import bare, listed, tidy

MIN_PHOTOS, MAX_PHOTOS, MAX_WORDS = 5, 500, 50
LEAST = 2  # training photos a word: one photo has nothing in common with anything
MOST_KEPT_BACK = 6


@dataclass(frozen=True)
class Syllabus:
    words: list[str]
    training: list[Sample]
    kept_back: list[Sample]
    notes: list[str]

    @classmethod
    def of(cls, given: Sequence[Sample], seed: int = 0) -> "Syllabus":
        if len(given := [photo for photo in given if photo.words]) > MAX_PHOTOS:
            raise InputError(f"That is {len(given):,} captioned photos, and the limit is {MAX_PHOTOS}.")
        distinct: dict[str, Sample] = {}  # a copy of a training photo would be no check
        for photo in given:
            first = distinct.setdefault(photo.key, photo)
            named = filter(None, (bare(tidy(word)) for word in first.words + photo.words))
            distinct[photo.key] = replace(first, captions=(tuple(named),))
        if len(distinct) < MIN_PHOTOS:
            raise InputError(
                f"Teaching takes at least {MIN_PHOTOS} different photos with words, and there are {len(distinct)}."
            )
        photos = [distinct[key] for key in sorted(distinct)]
        random.Random(seed).shuffle(photos)
        counts = Counter(word for photo in photos for word in photo.words)
        ranked = sorted(counts, key=lambda word: (-counts[word], word))
        words = [word for word in ranked if counts[word] >= LEAST][:MAX_WORDS]
        if not words:
            raise InputError(f"No word is in {LEAST} photos or more. Name the same thing the same way in each caption.")
        notes = []
        if rare := [word for word in ranked if counts[word] < LEAST]:
            notes.append(f"Not taught, since each is in only one photo: {listed(rare)}.")
        if beyond := ranked[len(words) : len(ranked) - len(rare)]:
            notes.append(f"Not taught, since only the {MAX_WORDS} most frequent words are: {listed(beyond)}.")
        kept_back = _keep_back(photos, Counter({word: counts[word] for word in words}))
        return cls(words, [photo for photo in photos if photo not in kept_back], kept_back, notes)


def _keep_back(photos: list[Sample], left: Counter[str]) -> list[Sample]:
    """A fifth of the photos, with as many different words as can be spared."""
    kept: list[Sample] = []
    unchecked = set(left)
    for _ in range(min(MOST_KEPT_BACK, len(photos) // 5)):
        spare = [p for p in photos if p not in kept and all(left[word] > LEAST for word in p.words if word in left)]
        if spare:
            kept.append(max(spare, key=lambda photo: len(unchecked.intersection(photo.words))))
            unchecked -= set(kept[-1].words)
            left.subtract(word for word in kept[-1].words if word in left)
    return kept
