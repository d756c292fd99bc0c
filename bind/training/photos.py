"""Turns a run's sources into one checked list of photos, before any long work starts."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from bind.captions.phrases import noun_phrases
from bind.encoders import Grids
from bind.errors import InputError
from bind.files import content_key
from bind.pictures import load_picture, to_unit
from bind.training.captions import CAPTIONS_FILE, read_captions
from bind.training.coco import CocoSet, check_size, read_coco, report
from bind.training.config import Source, TrainingConfig


@dataclass(frozen=True, slots=True)
class Box:
    xyxy: tuple[float, ...]  # in the unit square
    word: str | None  # None where the source is nameless
    crowd: bool


@dataclass(slots=True)
class Photo:
    """A photo with all that its sources say of it. Two sources that hold the same file share one."""

    path: Path
    key: str  # the hash of its bytes, which names its files in the cache
    grids: Grids
    weight: float
    labelled_size: tuple[int, int] | None = None
    taught: bool = False
    boxes: list[Box] = field(default_factory=list)
    judged: frozenset[str] = frozenset()  # the classes of which every instance is boxed
    captions: list[list[str]] = field(default_factory=list)  # each caption's noun phrases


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
    truth, passed_over = None, set[str]()
    for index in sorted(range(len(config.sources)), key=lambda i: i not in sets):  # boxed photos first
        source = config.sources[index]
        offered = _boxed(source, sets[index], withheld) if index in sets else _captioned(source)
        chosen = sorted(offered[: source.photos], key=lambda photo: photo.key)
        if index in sets:
            passed_over.update(photo.key for photo in offered[len(chosen) :])
        else:  # captions join the boxed photos that are in the run, and do not bring back the others
            chosen = [photo for photo in chosen if photo.key in photos or photo.key not in passed_over]
        if source.validation:
            if source.validation >= len(chosen):
                raise InputError(f"{source.folder} has too few photos to keep {source.validation} for validation.")
            chosen, validation = chosen[: -source.validation], chosen[-source.validation :]
            by_path = {sets[index].paths[image.id]: image for image in sets[index].images}
            truth = sets[index].only([by_path[photo.path] for photo in validation])
        for rank, photo in enumerate(chosen):
            known = photos.setdefault(photo.key, photo)
            known.taught |= rank < source.taught
            if known is not photo:
                known.captions += photo.captions
                known.boxes += [box for box in photo.boxes if box.word not in known.judged]
                known.judged |= photo.judged
    for photo in validation:
        photos.pop(photo.key, None)
    return Collection(list(photos.values()), validation, truth, withheld)


def check_readable(photos: list[Photo]) -> None:
    faults = []
    for photo in photos:
        try:
            size = load_picture(photo.path, name=str(photo.path), keep=32).size
            check_size(str(photo.path), size, photo.labelled_size or size)
        except InputError as error:
            faults.append(str(error))
    report("The training data", faults)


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
        photo = Photo(path, content_key(path), source.grids, source.weight, size, boxes=boxes, judged=judged)
        rarity = sum(1 / counts[c] for c in present[image.id])
        ranked.append((-rarity, photo.key if source.nameless else image.file_name, photo))
    return [photo for *_, photo in sorted(ranked, key=lambda entry: entry[:2])]


def _captioned(source: Source) -> list[Photo]:
    """The photos of a Hub-style image folder, in an order that is arbitrary but fixed."""
    captions = read_captions(source.folder)
    photos = sorted((Photo(p, content_key(p), source.grids, source.weight) for p in captions), key=lambda p: p.key)
    for photo in photos[: source.photos]:
        photo.captions = [phrases for text in captions[photo.path] if (phrases := _phrases(text))]
    return photos


def _phrases(caption: str) -> list[str]:
    """A caption of up to three words is a name, and is kept whole."""
    words = caption.lower().strip(" .").split()
    return noun_phrases(caption) if len(words) > 3 else [" ".join(words)] * bool(words)
