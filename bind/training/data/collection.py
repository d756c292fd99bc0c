"""Turns a run's sources into one checked list of images, before any long work starts."""

import fnmatch
import hashlib
from collections import Counter
from dataclasses import dataclass, replace

from bind.data.sample import LabelledSet, Sample
from bind.data.sets import CAPTIONS_FILE, read_captioned, read_captions, read_labelled
from bind.errors import InputError
from bind.inference.encoding import TILE_GRIDS
from bind.training.config import Source, TrainingConfig
from bind.training.data.augmentation import crowds, mosaics, sheets, zooms
from bind.training.data.images import Piece, TrainingImage


@dataclass(frozen=True)
class Collection:
    training: list[TrainingImage]
    validation: list[TrainingImage]
    truth: LabelledSet | None  # the validation photos' labels, in the same order, withheld classes included
    withheld: frozenset[str]

    def digest(self) -> str:
        """Changes with any photo, box or caption that training would see."""
        digest = hashlib.sha1()
        for image in self.training:
            digest.update(repr((image.key, image.boxes, sorted(image.checked), image.captions)).encode())
        return digest.hexdigest()


@dataclass(frozen=True)
class _Offer:
    """A source's samples, those that it would use first."""

    source: Source
    samples: list[Sample]
    labels: LabelledSet | None  # None for a source of captions

    @property
    def chosen(self) -> list[Sample]:
        """In an order that is arbitrary but fixed."""
        return sorted(self.samples[: self.source.photos], key=lambda sample: sample.key)


def collect(config: TrainingConfig) -> Collection:
    """Raises `InputError` for a missing photo or a bad box."""
    offers, withheld = _read(config)
    validation, truth = _hold_out(offers)
    held = {image.pieces[0].sample.key for image in validation}
    boxed = {sample.key for offer in offers if offer.labels for sample in offer.samples}
    training = [image for key, image in _single_images(offers, boxed).items() if key not in held]
    samples = {image.pieces[0].sample.key: image.pieces[0].sample for image in training}
    for offer in offers:
        if offer.source.collages:
            training += _mosaic_images(offer, samples, held, boxed, config.seed)
        if offer.source.zooms or offer.source.sheets or offer.source.crowds:
            training += _tile_images(offer, held, config.seed)
    return Collection(training, validation, truth, withheld)


def caption_pairs(config: TrainingConfig, collection: Collection) -> list[tuple[Sample, str]]:
    """Every photo of the captioned sources with its first caption, but for the validation photos."""
    held = {image.pieces[0].sample.key for image in collection.validation}
    pairs = [
        (Sample(path.name, path), captions[0])
        for source in config.sources
        if (source.folder / CAPTIONS_FILE).is_file()
        for path, captions in read_captions(source.folder).items()
    ]
    if len(pairs := [(sample, caption) for sample, caption in pairs if sample.key not in held]) < 2:
        raise InputError("`captions` needs a source of captioned photos.")
    return pairs


def _read(config: TrainingConfig) -> tuple[list[_Offer], frozenset[str]]:
    """-> the sources, those with boxes first, and the classes that are withheld from training."""
    captioned = [source for source in config.sources if (source.folder / CAPTIONS_FILE).is_file()]
    sets = [(source, read_labelled(source.folder)) for source in config.sources if source not in captioned]
    withheld = frozenset(c.name for _, data in sets for c in data.categories if c.split in config.withheld_splits)
    offers = [_Offer(source, _rarest_first(source, data, withheld), data) for source, data in sets]
    for source in captioned:
        offers.append(_Offer(source, sorted(read_captioned(source.folder), key=lambda sample: sample.key), None))
    return [replace(offer, samples=_not_skipped(offer)) for offer in offers], withheld


def _not_skipped(offer: _Offer) -> list[Sample]:
    return [s for s in offer.samples if not any(fnmatch.fnmatch(s.name, pattern) for pattern in offer.source.skip)]


def _rarest_first(source: Source, data: LabelledSet, withheld: frozenset[str]) -> list[Sample]:
    counts = Counter(name for sample in data.samples for name in sample.present)

    def rank(sample: Sample) -> tuple[float, str]:
        rarity = sum(1 / counts[category.name] for category in data.categories if category.name in sample.present)
        return -rarity, sample.key if source.nameless else sample.name

    def for_training(sample: Sample) -> Sample:
        boxes = tuple(box for box in sample.boxes if box.label not in withheld)
        if source.nameless:
            return replace(sample, boxes=tuple(replace(box, label=None) for box in boxes), checked=frozenset())
        return replace(sample, boxes=boxes, checked=sample.checked - withheld) if withheld else sample

    return [for_training(sample) for sample in sorted(data.samples, key=rank)]


def _hold_out(offers: list[_Offer]) -> tuple[list[TrainingImage], LabelledSet | None]:
    if not (givers := [offer for offer in offers if offer.source.validation]):
        return [], None
    source, labels, chosen = givers[0].source, givers[0].labels, givers[0].chosen
    if len(givers) > 1 or labels is None:
        raise InputError("Only one source can give validation photos, and it must have boxes.")
    if source.validation >= len(chosen):
        raise InputError(f"{source.folder} has too few photos to keep {source.validation} for validation.")
    by_id = {sample.id: sample for sample in labels.samples}
    samples = [by_id[sample.id] for sample in chosen[-source.validation :]]
    return [TrainingImage((Piece(sample),), source.grids) for sample in samples], labels.only(samples)


def _single_images(offers: list[_Offer], boxed: set[str]) -> dict[str, TrainingImage]:
    """By their photo's key. A photo in several sources is shown as the first says, with the labels of all."""
    images: dict[str, TrainingImage] = {}
    for offer in offers:
        source, chosen = offer.source, offer.chosen[: offer.source.singles]
        if not offer.labels:  # captions join the boxed photos that are in the run, and do not bring back the others
            chosen = [sample for sample in chosen if sample.key in images or sample.key not in boxed]
        for rank, sample in enumerate(chosen):
            pseudo_labelled = rank < source.taught
            if first := images.get(sample.key):
                piece = replace(first.pieces[0], sample=_merged(first.pieces[0].sample, sample))
                image = replace(first, pieces=(piece,), pseudo_labelled=pseudo_labelled or first.pseudo_labelled)
            else:
                piece = Piece(sample, mirrored=source.mirrored)
                image = TrainingImage((piece,), source.grids, source.weight, pseudo_labelled)
            images[sample.key] = image
    return images


def _merged(first: Sample, second: Sample) -> Sample:
    boxes = first.boxes + tuple(box for box in second.boxes if box.label not in first.checked)
    checked = first.checked | second.checked if second.checked else first.checked
    return replace(first, boxes=boxes, captions=first.captions + second.captions, checked=checked)


def _mosaic_images(
    offer: _Offer, merged: dict[str, Sample], held: set[str], boxed: set[str], seed: int
) -> list[TrainingImage]:
    """`merged` holds the run's photos with the labels of all their sources."""
    source, used = offer.source, offer.source.photos or 0
    samples = [sample for sample in offer.samples[used:] + offer.samples[:used] if sample.key not in held]
    if offer.labels:
        samples = [merged.get(sample.key, sample) for sample in samples if sample.boxes]
    else:  # photos that only this source has, unless there are none
        samples = _rarest_captions_first([sample for sample in samples if sample.key not in boxed] or samples)
    if not samples:
        raise InputError(f"{source.folder} has no training photo with labels to make collages of.")
    made = mosaics(samples, source.collages, seed)
    return [TrainingImage(pieces, source.grids, source.weight, source.collages_taught) for pieces in made]


def _tile_images(offer: _Offer, held: set[str], seed: int) -> list[TrainingImage]:
    source, samples = offer.source, [sample for sample in offer.samples if sample.boxes and sample.key not in held]
    if not samples:
        raise InputError(f"{source.folder} has no training photo with boxes to make zooms, sheets or crowds of.")
    kinds = (zooms, source.zooms), (sheets, source.sheets), (crowds, source.crowds)
    made = [pieces for make, count in kinds if count for pieces in make(samples, count, seed)]
    grids, taught = source.grids.at_most(TILE_GRIDS), min(source.zooms, source.zooms_taught)
    return [TrainingImage(pieces, grids, source.weight, rank < taught) for rank, pieces in enumerate(made)]


def _rarest_captions_first(samples: list[Sample]) -> list[Sample]:
    nouns = {s: Counter(phrase.split()[-1] for caption in s.captions for phrase in caption) for s in samples}
    photos_with = Counter(noun for said in nouns.values() for noun in said)

    def rarity(sample: Sample) -> float:
        """A noun counts if two of a photo's captions agree on it, or if there is only one."""
        agreed = [noun for noun, times in nouns[sample].items() if times >= min(2, len(sample.captions))]
        return sum(1 / max(photos_with[noun], 10) for noun in agreed)

    return sorted(samples, key=rarity, reverse=True)
