"""Reads labelled and captioned sets as samples, and reports what is wrong with them by name."""

import math
from collections import Counter
from pathlib import Path
from typing import Any

import pydantic

from bind.data.captions.tables import read_rows
from bind.data.sample import Box, Category, LabelledSet, Sample
from bind.errors import InputError
from bind.files import named_file
from bind.text import normal_form, tidy

SHOWN_FAULTS = 20
CAPTIONS_FILE = "metadata.csv"


class Entry(pydantic.BaseModel, coerce_numbers_to_str=True):
    pass


class CocoImage(Entry):
    id: int | str
    file_name: str
    width: pydantic.PositiveInt
    height: pydantic.PositiveInt
    neg_category_ids: list[int] | None = None  # LVIS: the only classes known to be absent
    not_exhaustive_category_ids: list[int] = []


class CocoBox(Entry):
    image_id: int | str
    category_id: int
    bbox: tuple[float, float, float, float]  # x, y, width, height
    area: float | None = None
    iscrowd: bool = False

    @property
    def xyxy(self) -> tuple[float, float, float, float]:
        x, y, width, height = self.bbox
        return x, y, x + width, y + height


class CocoCategory(Entry):
    id: int
    name: str
    split: str | None = None

    @property
    def phrase(self) -> str:
        """The name as a query: label files write `traffic_light`."""
        return normal_form(tidy(self.name.replace("_", " ")))


class CocoFile(Entry):
    images: list[CocoImage]
    annotations: list[CocoBox]
    categories: list[CocoCategory]


def report(place: Path | str, faults: list[str]) -> None:
    if faults:
        more = [f"... and {len(faults) - SHOWN_FAULTS} more"] * (len(faults) > SHOWN_FAULTS)
        raise InputError("\n  ".join([f"{place} cannot be used:", *faults[:SHOWN_FAULTS], *more]))


def labels_file(folder: Path) -> Path:
    """`annotations.json`, or else the only JSON file in the folder or in its `annotations/`."""
    if folder.is_file():
        return folder
    if (folder / "annotations.json").is_file():
        return folder / "annotations.json"
    found = [p for p in sorted([*folder.glob("*.json"), *folder.glob("annotations/*.json")]) if p.name[0] != "."]
    if len(found) != 1:
        cause = f"holds several ({', '.join(p.name for p in found)}): name one" if found else "holds none"
        raise InputError(f"A COCO-format set needs one JSON file of labels, and {folder} {cause}.")
    return found[0]


def read_labelled(folder: Path, *, strict_boxes: bool = True) -> LabelledSet:
    """`folder` may be the labels file itself. Without `strict_boxes`, empty or outlying boxes are let through."""
    path = labels_file(folder)
    try:
        data = CocoFile.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except pydantic.ValidationError as error:
        report(path, [_describe(fault) for fault in error.errors()])
        raise
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    root = path.parent.parent if path.parent.name == "annotations" else path.parent
    places = [root / "images", root, root / "data", root / path.stem.rpartition("_")[2]]  # instances_val2017.json
    faults = [] if data.images and data.categories else ["it lists no photos or no classes"]
    for kind, entries in (("photos", data.images), ("classes", data.categories)):
        faults += [f"{n} {kind} share the id {id}" for id, n in Counter(e.id for e in entries).items() if n > 1]
    faults += [f"the class with the id {c.id} has no name" for c in data.categories if not c.phrase]
    paths = {}
    for image in data.images:
        paths[image.id] = named_file(places, image.file_name)
        if not paths[image.id].is_file():
            faults.append(f"the photo {image.file_name} is missing")
    images, classes = {i.id: i for i in data.images}, {c.id for c in data.categories}
    boxes: dict[int | str, list[CocoBox]] = {id: [] for id in images}
    for box in data.annotations:
        owner = images.get(box.image_id)
        if owner is None:
            faults.append(f"a box belongs to the photo id {box.image_id}, which is not listed")
        elif box.category_id not in classes:
            faults.append(f"a box in {owner.file_name} has the class id {box.category_id}, which is not listed")
        elif not all(map(math.isfinite, box.bbox)) or (strict_boxes and not _lies_in(box, owner)):
            faults.append(f"the box {list(box.bbox)} in {owner.file_name} is empty or lies outside the photo")
        else:
            boxes[owner.id].append(box)
    report(path, faults)
    names = {category.id: category.phrase for category in data.categories}
    every = frozenset(names.values())
    samples = [_sample(image, paths[image.id], boxes[image.id], names, every) for image in data.images]
    return LabelledSet(samples, [Category(c.id, c.phrase, c.split) for c in data.categories])


def _sample(image: CocoImage, path: Path, boxes: list[CocoBox], names: dict[int, str], every: frozenset[str]) -> Sample:
    checked = every
    if image.neg_category_ids is not None:
        known = {*image.neg_category_ids, *(box.category_id for box in boxes)}
        checked = frozenset(names[id] for id in known if id in names)
    if image.not_exhaustive_category_ids:
        checked -= {names.get(id) for id in image.not_exhaustive_category_ids}
    labelled = tuple(Box(box.xyxy, names[box.category_id], crowd=box.iscrowd, area=box.area) for box in boxes)
    return Sample(image.file_name, path, (image.width, image.height), labelled, checked=checked, id=image.id)


def read_captioned(folder: Path) -> list[Sample]:
    """A Hub-style image folder: photos, and a table of their captions."""
    from bind.data.captions.words import words_in

    table = folder / CAPTIONS_FILE
    captions: dict[Path, list[tuple[str, ...]]] = {}
    for name, caption in read_rows(table, str(table)):
        captions.setdefault(named_file([folder], name), []).append(tuple(words_in(caption)))
    report(table, [f"the photo {path.name} is missing" for path in captions if not path.is_file()])
    return [Sample(path.name, path, captions=tuple(filter(None, own))) for path, own in captions.items()]


def _describe(fault: Any) -> str:
    return f"{'.'.join(map(str, fault['loc'])) or 'the file'}: {fault['msg']}"


def _lies_in(box: CocoBox, image: CocoImage) -> bool:
    left, top, right, bottom = box.xyxy
    return max(left, 0) < min(right, image.width) and max(top, 0) < min(bottom, image.height)
