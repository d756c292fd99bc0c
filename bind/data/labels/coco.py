"""COCO's JSON, with LVIS's fields for photos in which only some classes were looked for."""

import json
import mmap
import posixpath
import urllib.parse
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Any

import pydantic

from bind.data.decoding import read_text
from bind.data.labels.reading import Reading, class_name, key
from bind.data.sample import Box, Category, Sample
from bind.data.sources import File
from bind.errors import InputError
from bind.text import listed

USUAL_NAME = "annotations.json"
Id = Annotated[int | str, pydantic.AfterValidator(str)]  # one file may write both 1 and "1"


class Entry(pydantic.BaseModel, coerce_numbers_to_str=True):
    pass


class CocoImage(Entry):
    id: int | str
    file_name: str
    width: pydantic.NonNegativeInt | None = None  # Label Studio knows no size for a photo without boxes
    height: pydantic.NonNegativeInt | None = None
    neg_category_ids: list[Id] | None = None  # the only classes known to be absent
    not_exhaustive_category_ids: list[Id] = []


class CocoBox(Entry):
    image_id: Id
    category_id: Id
    bbox: tuple[float, float, float, float]  # x, y, width, height
    area: float | None = None
    iscrowd: bool | None = None
    score: float | None = None

    def named(self, label: str) -> Box:
        x, y, width, height = self.bbox
        return Box((x, y, x + width, y + height), label, self.score, bool(self.iscrowd), self.area or None)


class CocoCategory(Entry):
    id: Id
    name: str
    supercategory: str | None = None
    split: str | None = None


class CocoFile(Entry):
    images: list[CocoImage]
    annotations: list[CocoBox]
    categories: list[CocoCategory]


def find(files: Sequence[File]) -> list[File]:
    """The files of boxes. Beside an `annotations.json`, or in a folder below it, no other counts."""
    found = [file for file in files if file.suffix == ".json" and _holds_boxes(file)]
    usual = [file for file in found if posixpath.basename(key(file.name)) == USUAL_NAME]
    homes = tuple(file.name[: -len(USUAL_NAME)] for file in usual)
    return [file for file in found if file in usual or not file.name.startswith(homes)]


def _holds_boxes(file: File) -> bool:
    if not file.path.stat().st_size:
        return False
    with file.path.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as content:

        def has(field: str) -> bool:
            return any(content.find(f'"{field}"'.encode(form)) >= 0 for form in ("utf-8", "utf-16-le"))

        return has("images") and (has("category_id") or (has("categories") and not has("caption")))


def read(labels: Sequence[File], reading: Reading) -> list[Category]:
    """Several files, such as those of train, valid and test, make one set."""
    parsed = {file: data for file in labels if (data := _parse(file, reading))}
    sources: dict[Any, File] = {}
    for file, data in parsed.items():
        for photo, sample in _samples(file, data, reading):
            if (first := sources.setdefault(photo.path, file)) != file:
                raise InputError(f"both {first.name} and {file.name} hold labels for {photo.name}: name one of them")
            reading.samples.append(sample if len(labels) == 1 else replace(sample, name=photo.name, id=photo.name))
    return _categories(list(parsed.values()))


def _parse(file: File, reading: Reading) -> CocoFile | None:
    try:
        data = CocoFile.model_validate_json(read_text(file.path, file.name))
    except pydantic.ValidationError as error:
        reading.faults += [
            f"{file.name}, {'.'.join(map(str, fault['loc'])) or 'as COCO labels'}: {fault['msg']}"
            for fault in error.errors()
        ]
        return None
    for kind, entries in (("photos", data.images), ("classes", data.categories)):
        repeated = Counter(str(entry.id) for entry in entries)
        reading.faults += [f"{n} {kind} share the id {id}" for id, n in repeated.items() if n > 1]
    reading.faults += [f"the class with the id {c.id} has no name" for c in data.categories if not class_name(c.name)]
    return data


def _folders(file: File) -> list[str]:
    """Where the photos of `instances_val2017.json` may be, likeliest first."""
    home = posixpath.dirname(key(file.name))
    root = posixpath.dirname(home) if posixpath.basename(home) == "annotations" else home
    subset = posixpath.basename(file.name)[: -len(".json")].split("_", 1)[-1]
    inner = f"images/{subset}", "images", "", "data", subset, subset.rpartition("_")[2]
    return [posixpath.join(root, folder) for folder in inner]


def _samples(file: File, data: CocoFile, reading: Reading) -> Iterator[tuple[File, Sample]]:
    names = {category.id: class_name(category.name) for category in data.categories}
    every, folders, entries = frozenset(names.values()), _folders(file), defaultdict(list)
    for entry in data.annotations:
        entries[entry.image_id].append(entry)
    for id in sorted(entries.keys() - {str(image.id) for image in data.images}):
        reading.faults.append(f"a box belongs to the photo id {id}, which is not listed")
    claimed: dict[File, str] = {}
    for image in data.images:
        name = image.file_name
        photo = reading.photo(name, folders) or reading.photo(urllib.parse.unquote(name), folders)
        if not photo:
            reading.faults.append(f"the photo {name} is missing")
            continue
        if key(first := claimed.setdefault(photo, name)) != key(name):
            reading.faults.append(f"{listed([first, name])} are two photos, and only {photo.name} is here")
        size, boxes = (image.width, image.height) if image.width and image.height else reading.size(photo), []
        for entry in entries[str(image.id)]:
            if entry.category_id not in names:
                reading.faults.append(f"a box in {name} has the class id {entry.category_id}, which is not listed")
            elif reading.usable(box := entry.named(names[entry.category_id]), size):
                boxes.append(box)
            else:
                reading.faults.append(f"the box {list(entry.bbox)} in {name} is empty or lies outside the photo")
        checked = every
        if image.neg_category_ids is not None:
            known = {*image.neg_category_ids, *(entry.category_id for entry in entries[str(image.id)])}
            checked = frozenset(names[id] for id in known if id in names)
        if image.not_exhaustive_category_ids:
            checked -= {names.get(id) for id in image.not_exhaustive_category_ids}
        shown = name if key(photo.name).endswith(key(name)) else posixpath.basename(photo.name)
        yield photo, Sample(shown, photo.path, size, tuple(boxes), checked=checked, id=image.id)


def _categories(files: Sequence[CocoFile]) -> list[Category]:
    """Without a class that only heads others, as the one that Roboflow names after the project."""
    used = set()
    for data in files:
        ids = {entry.category_id for entry in data.annotations}
        used |= {(category.id, category.name) for category in data.categories if category.id in ids}
    every = [category for data in files for category in data.categories]
    children = Counter(category.supercategory for category in every if category.supercategory != category.name)
    kept: dict[str, CocoCategory] = {}
    for category in every:
        if (category.id, category.name) in used or not children[category.name]:
            kept.setdefault(class_name(category.name), category)
    given = {int(id) for category in kept.values() if (id := str(category.id)).isdecimal()}
    return [
        Category(int(category.id) if len(given) == len(kept) else place, name, category.split)
        for place, (name, category) in enumerate(kept.items(), 1)
    ]


def write(samples: Sequence[Sample], classes: Sequence[str]) -> dict[str, str]:
    """The files' texts by their names. Each sample is named as its photo is in `images/`."""
    ids = {name: id for id, name in enumerate(classes, 1)}
    images, annotations = [], list[dict[str, Any]]()
    for number, sample in enumerate(samples, 1):
        width, height = sample.upright_size
        image: dict[str, Any] = {"id": number, "file_name": sample.name, "width": width, "height": height}
        if not sample.checked.issuperset(classes):
            image["neg_category_ids"] = [ids[name] for name in classes if name in sample.checked - sample.present]
            image["not_exhaustive_category_ids"] = sorted(ids[name] for name in sample.present - sample.checked)
        images.append(image)
        for box in sample.boxes:
            entry = {"id": len(annotations) + 1, "image_id": number, "category_id": ids[box.label or ""]}
            annotations.append(entry | _fields(box))
    categories = [{"id": id, "name": name, "supercategory": ""} for name, id in ids.items()]
    text = json.dumps(
        {"info": {}, "licenses": [], "categories": categories, "images": images, "annotations": annotations}
    )
    return {USUAL_NAME: text, "annotations/instances_default.json": text}  # CVAT looks for the second in a zip


def _fields(box: Box) -> dict[str, Any]:
    polygons = [polygon.round(2).ravel().tolist() for polygon in box.outline.parts()] if box.outline else []
    fields = {
        "bbox": [round(value, 2) for value in (*box.xyxy[:2], *box.size)],
        "area": round(box.outline.area if box.outline else box.size[0] * box.size[1], 2),
        "segmentation": polygons,
        "iscrowd": int(box.crowd),
    }
    return fields if box.confidence is None else fields | {"score": round(box.confidence, 4)}
