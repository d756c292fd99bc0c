"""Before any photo is encoded: which words are taught, from which photos, and which are kept back as a check."""

import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from bind.data.sample import Box, Sample
from bind.errors import InputError
from bind.text import bare, listed, tidy

MIN_PHOTOS, MAX_PHOTOS, MAX_WORDS = 5, 500, 50  # the first two count captioned photos
LEAST = 2  # captioned training photos a word: one photo has nothing in common with anything
MOST_KEPT_BACK = 8
MOST_BOXED = 100  # photos; each stays in memory


@dataclass(frozen=True)
class Syllabus:
    """A word that has boxes is taught from them, and any other from the captions."""

    captioned_words: list[str] = field(default_factory=list)
    training: list[Sample] = field(default_factory=list)  # captioned; a box pins its word's match
    kept_back: list[Sample] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    boxed_words: list[str] = field(default_factory=list)
    boxed: list[Sample] = field(default_factory=list)
    deleted: Mapping[str, Sequence[Box]] = field(default_factory=dict)  # by `Sample.key`

    @property
    def words(self) -> list[str]:
        return self.boxed_words + self.captioned_words

    @classmethod
    def of(
        cls, given: Sequence[Sample], seed: int = 0, *, deleted: Mapping[Sample, Sequence[Box]] | None = None
    ) -> "Syllabus":
        """`deleted` holds the boxes that somebody removed from a photo, each under the word that it was wrong for."""
        deleted, notes = deleted or {}, list[str]()
        given = [photo for photo in given if photo.words or photo.boxes or photo.checked or deleted.get(photo)]
        if (count := sum(bool(photo.words) for photo in given)) > MAX_PHOTOS:
            raise InputError(f"That is {count:,} captioned photos, and the limit is {MAX_PHOTOS}.")
        given = _readable(given, notes)
        wrong: dict[str, list[Box]] = {}
        for photo in given:
            wrong.setdefault(photo.key, []).extend(map(_renamed, deleted.get(photo, ())))
        photos = _distinct(given)
        random.Random(seed).shuffle(photos)

        labelled = {
            photo: _boxed_words(photo, wrong[photo.key]) for photo in photos if photo.checked or not photo.words
        }
        boxed_words = _most_frequent(Counter(word for words in labelled.values() for word in words), notes)
        boxed = _spread({p: words & {*boxed_words} for p, words in labelled.items()}) if boxed_words else []
        if boxed and len(boxed) < len(labelled):
            notes.append(
                f"It learns from {len(boxed)} of the {len(labelled):,} boxed photos, chosen to cover each word."
            )
        captioned = [photo for photo in photos if set(photo.words) - set(boxed_words)]
        if labelled and not boxed_words and not captioned:
            raise InputError("There is no box to learn from. Keep, draw or delete at least one.")
        try:
            words = _captioned_words(captioned, boxed_words, notes) if captioned or not boxed else []
        except InputError as error:
            if not boxed:
                raise
            words = []
            notes.append(f"The captions were left out. {error}")
        captioned = [photo for photo in photos if photo.words] if words else []
        kept_back = _keep_back(captioned, words)
        training = [photo for photo in captioned if photo not in kept_back]
        return cls(words, training, kept_back, notes, boxed_words, boxed, wrong)


def _name(word: str) -> str:
    return bare(tidy(word))


def _renamed(box: Box) -> Box:
    return replace(box, label=_name(box.label or "") or None)


def _readable(photos: Sequence[Sample], notes: list[str]) -> list[Sample]:
    if gone := [photo.name for photo in photos if not photo.path.is_file()]:
        notes.append(f"Left out, since they are no longer there: {listed(gone)}.")
    return [photo for photo in photos if photo.path.is_file()]


def _distinct(given: Sequence[Sample]) -> list[Sample]:
    """One sample for all copies of a photo, since a copy of a training photo would be no check."""
    copies: dict[str, list[Sample]] = {}
    for photo in given:
        copies.setdefault(photo.key, []).append(photo)
    photos = []
    for _, same in sorted(copies.items()):
        words = tuple(filter(None, (_name(word) for photo in same for word in photo.words)))
        last = max(reversed(same), key=lambda photo: bool(photo.checked or photo.boxes))  # two sets of boxes may differ
        boxes, checked = tuple(map(_renamed, last.boxes)), frozenset(map(_name, last.checked))
        photos.append(replace(same[0], size=last.size, captions=(words,), boxes=boxes, checked=checked))
    return photos


def _boxed_words(photo: Sample, deleted: Sequence[Box]) -> set[str]:
    return {box.label for box in (*photo.boxes, *deleted) if box.label and not box.crowd}


def _most_frequent(counts: Counter[str], notes: list[str]) -> list[str]:
    ranked = sorted(counts, key=lambda word: (-counts[word], word))
    if beyond := ranked[MAX_WORDS:]:
        notes.append(f"Not taught, since only the {MAX_WORDS} most frequent words are: {listed(beyond)}.")
    return ranked[:MAX_WORDS]


def _spread(words_in: Mapping[Sample, set[str]]) -> list[Sample]:
    """At most `MOST_BOXED` photos: each word's first, then each word's second, and so on. No word is a word too."""
    taken, turn = Counter[str](), {}
    for photo, words in words_in.items():
        turn[photo] = min(taken[word] for word in words or {""})
        taken.update(words or {""})
    return sorted(turn, key=turn.__getitem__)[:MOST_BOXED]


def _captioned_words(photos: Sequence[Sample], boxed_words: Sequence[str], notes: list[str]) -> list[str]:
    if len(photos) < MIN_PHOTOS:
        raise InputError(
            f"Teaching takes at least {MIN_PHOTOS} different photos with words, and there are {len(photos)}."
        )
    counts = Counter(word for photo in photos for word in photo.words if word not in boxed_words)
    if max(counts.values()) < LEAST:
        raise InputError(f"No word is in {LEAST} photos or more. Name the same thing the same way in each caption.")
    if rare := sorted(word for word in counts if counts[word] < LEAST):
        notes.append(f"Not taught, since each is in only one photo: {listed(rare)}.")
    return _most_frequent(Counter({word: count for word, count in counts.items() if count >= LEAST}), notes)


def _keep_back(photos: list[Sample], words: Sequence[str]) -> list[Sample]:
    """A quarter of the photos, with as many different words as can be spared. A pinned match must be learned from."""
    left = Counter(word for photo in photos for word in photo.words if word in words)
    kept: list[Sample] = []
    unchecked = set(left)
    for _ in range(min(MOST_KEPT_BACK, len(photos) // 4)):
        spare = [
            photo
            for photo in photos
            if photo not in kept and not photo.boxes and all(left[word] > LEAST for word in photo.words if word in left)
        ]
        if spare:
            kept.append(max(spare, key=lambda photo: len(unchecked.intersection(photo.words))))
            unchecked -= set(kept[-1].words)
            left.subtract(word for word in kept[-1].words if word in left)
    return kept
