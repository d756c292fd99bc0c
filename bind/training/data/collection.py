"""Turns a run's sources into one checked list of photos, before any long work starts."""

from collections import Counter
from dataclasses import dataclass, replace

from bind.data.captions.phrases import noun_phrases
from bind.data.coco import CocoSet, read_coco
from bind.data.imagefolder import CAPTIONS_FILE, read_captions
from bind.data.pictures import to_unit
from bind.errors import InputError
from bind.files import content_key
from bind.training.config import Source, TrainingConfig
from bind.training.data import augmentation as views
from bind.training.data.items import Box, Photo, Piece


@dataclass(frozen=True)
class Collection:
    training: list[Photo]
    validation: list[Photo]
    truth: CocoSet | None  # the validation photos' labels, in the same order, withheld classes included
    withheld: frozenset[str]


def collect(config: TrainingConfig) -> Collection:
    """Raises `InputError` for a missing or unreadable photo or a bad box."""
    sets = {i: read_coco(s.folder) for i, s in enumerate(config.sources) if not (s.folder / CAPTIONS_FILE).is_file()}
    withheld = frozenset(c.phrase for d in sets.values() for c in d.categories if c.split in config.withheld_splits)
    if [i in sets for i, source in enumerate(config.sources) if source.validation] not in ([], [True]):
        raise InputError("Only one source can give validation photos, and it must have boxes.")
    photos: dict[str, Photo] = {}
    validation: list[Photo] = []
    truth, boxed, to_mirror, spare = None, set[str](), set[str](), []
    for index in sorted(range(len(config.sources)), key=lambda i: i not in sets):  # boxed photos first
        source = config.sources[index]
        offered = _boxed(source, sets[index], withheld) if index in sets else _captioned(source)
        chosen = sorted(offered[: source.photos], key=lambda photo: photo.key)
        if index in sets:
            boxed.update(photo.key for photo in offered)
        else:  # captions join the boxed photos that are in the run, and do not bring back the others
            chosen = [photo for photo in chosen if photo.key in photos or photo.key not in boxed]
        spare.append((source, offered[source.photos or 0 :] + offered[: source.photos or 0]))
        if source.validation:
            if source.validation >= len(chosen):
                raise InputError(f"{source.folder} has too few photos to keep {source.validation} for validation.")
            chosen, validation = chosen[: -source.validation], chosen[-source.validation :]
            by_path = {sets[index].paths[image.id]: image for image in sets[index].images}
            truth = sets[index].only([by_path[photo.pieces[0].path] for photo in validation])
        for rank, photo in enumerate(chosen):
            known = photos.setdefault(photo.key, photo)
            known.taught |= rank < source.taught
            if known is photo and source.mirrored:
                to_mirror.add(photo.key)
            if known is not photo:
                known.captions += photo.captions
                known.boxes += [box for box in photo.boxes if box.word not in known.judged]
                known.judged |= photo.judged
    held = {photo.key for photo in validation}
    training = [views.mirrored(p) if key in to_mirror else p for key, p in photos.items() if key not in held]
    for source, offered in spare:
        if source.collages:
            usable = [p for p in offered if p.key not in held and (p.boxes or p.key not in boxed)]
            made = views.collages(usable if usable[0].boxes else _telling_first(usable), source.collages, config.seed)
            training += [replace(collage, taught=source.collages_taught) for collage in made]
    return Collection(training, validation, truth, withheld)


def _telling_first(photos: list[Photo]) -> list[Photo]:
    """Puts first the photos whose captions name the rarest things."""
    said = [Counter(phrase.split()[-1] for caption in photo.captions for phrase in caption) for photo in photos]
    counts = Counter(noun for own in said for noun in own)
    # A noun counts if two of a photo's captions agree on it, or if there is only one.
    rarity = [
        sum(1 / max(counts[noun], 10) for noun, times in own.items() if times >= min(2, len(photo.captions)))
        for photo, own in zip(photos, said, strict=True)
    ]
    return [photos[index] for index in sorted(range(len(photos)), key=lambda index: -rarity[index])]


def _boxed(source: Source, data: CocoSet, withheld: frozenset[str]) -> list[Photo]:
    """The set's photos, those with the rarest classes first."""
    words = {c.id: c.phrase for c in data.categories if c.phrase not in withheld}
    every = frozenset() if source.nameless else frozenset(words.values())
    present = {id: sorted({box.category_id for box in boxes}) for id, boxes in data.boxes.items()}
    counts = Counter(c for classes in present.values() for c in classes)
    ranked = []
    for image in data.images:
        path, size = data.paths[image.id], (image.width, image.height)
        boxes = [
            Box(tuple(to_unit(b.xyxy, size).tolist()), None if source.nameless else words[b.category_id], b.iscrowd)
            for b in data.boxes[image.id]
            if b.category_id in words
        ]
        judged = every
        if image.neg_category_ids is not None:
            known = {*image.neg_category_ids, *present[image.id]} - {*image.not_exhaustive_category_ids}
            judged = frozenset(words[c] for c in known if c in words)
        photo = Photo((Piece(path, size),), content_key(path), source.grids, source.weight, boxes=boxes, judged=judged)
        rarity = sum(1 / counts[c] for c in present[image.id])
        ranked.append((-rarity, photo.key if source.nameless else image.file_name, photo))
    return [photo for *_, photo in sorted(ranked, key=lambda entry: entry[:2])]


def _captioned(source: Source) -> list[Photo]:
    """The photos of a Hub-style image folder, in an order that is arbitrary but fixed."""
    captions = read_captions(source.folder)
    photos = [Photo((Piece(path),), content_key(path), source.grids, source.weight) for path in captions]
    photos.sort(key=lambda photo: photo.key)
    for photo in photos if source.collages else photos[: source.photos]:
        photo.captions = [phrases for text in captions[photo.pieces[0].path] if (phrases := _phrases(text))]
    return photos


def _phrases(caption: str) -> list[str]:
    """A caption of up to three words is a name, and is kept whole."""
    words = caption.lower().strip(" .").split()
    return noun_phrases(caption) if len(words) > 3 else [" ".join(words)] * bool(words)
