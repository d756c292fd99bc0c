"""Pascal VOC's labels: an XML file a photo. It counts pixels from 1, and a box includes its last pixel."""

import posixpath
from collections.abc import Sequence
from dataclasses import replace
from xml.etree.ElementTree import Element, ParseError, SubElement, indent, tostring

from defusedxml.ElementTree import fromstring

from bind.data.decoding import read_text
from bind.data.labels.reading import Reading, class_name, key, listed_classes, numbered
from bind.data.sample import Box, Category, Sample
from bind.data.sources import File
from bind.errors import InputError

CORNERS = ("xmin", "ymin", "xmax", "ymax")


def find(files: Sequence[File]) -> list[File]:
    return [file for file in files if file.suffix == ".xml" and _starts_as_labels(file)]


def _starts_as_labels(file: File) -> bool:
    with file.path.open("rb") as opened:
        return b"<annotation" in opened.read(2000).replace(b"\0", b"")


def read(labels: Sequence[File], reading: Reading) -> list[Category]:
    sources: dict[File, File] = {}
    for file in labels:
        try:
            photo, sample = _sample(file, reading)
        except InputError as error:
            reading.faults.append(str(error))
            continue
        if (first := sources.setdefault(photo, file)) != file:
            reading.faults.append(f"both {first.name} and {file.name} hold labels for {photo.name}")
        reading.samples.append(sample)
    seen = sorted({name for sample in reading.samples for name in sample.present})
    categories = numbered(dict.fromkeys([*_declared(reading.files), *seen]), 1)
    every = frozenset(category.name for category in categories)
    reading.samples = [replace(sample, checked=every) for sample in reading.samples]
    return categories


def _declared(files: Sequence[File]) -> list[str]:
    """Lists keep the classes' order, and those that have no box. CVAT's has a colour after each name."""
    names = []
    for file in files:
        if (last := posixpath.basename(key(file.name))) == "classes.txt":
            names += listed_classes(file)
        elif last == "labelmap.txt":
            lines = (line.partition(":")[0] for line in listed_classes(file) if not line.startswith("#"))
            names += [name for name in lines if name != "background"]
    return names


def _sample(file: File, reading: Reading) -> tuple[File, Sample]:
    try:
        root = fromstring(read_text(file.path, file.name).lstrip())
    except (ParseError, ValueError) as error:
        raise InputError(f"{file.name} is not valid XML: {error}") from None
    if root.tag != "annotation":
        raise InputError(f"{file.name} is not Pascal VOC. Export the set as COCO, YOLO or Pascal VOC")
    folder, last = posixpath.split(key(file.name))
    above, _, below = f"/{folder}/".rpartition("/annotations/")
    folders = [folder, *(f"{above}/{photos}/{below}".strip("/") for photos in ("jpegimages", "images"))]
    # The file's name goes first: the one inside is stale once photos have been renamed.
    photo = reading.photo(last.removesuffix(".xml"), folders) or reading.photo(root.findtext("filename", ""), folders)
    if not photo:
        raise InputError(f"the photo of {file.name} is missing")
    try:
        width, height = (round(float(root.findtext(f"size/{side}") or 0)) for side in ("width", "height"))
        boxes = tuple(map(_box, root.findall("object")))
    except (ValueError, OverflowError):
        raise InputError(f"in {file.name}, a size or a corner of a box is missing or is not a number") from None
    size = (width, height) if width > 0 and height > 0 else reading.size(photo)
    if not all(box.label and reading.usable(box, size) for box in boxes):
        raise InputError(f"a box in {file.name} has no name, is empty or lies outside the photo")
    return photo, Sample(photo.name, photo.path, size, boxes, id=photo.name)


def _box(entry: Element) -> Box:
    """VOC's rule for a difficult object is COCO's for a crowd."""
    left, top, right, bottom = (float(entry.findtext(f"bndbox/{corner}", "")) for corner in CORNERS)
    difficult = entry.findtext("difficult", "").strip().lower() in ("1", "true")
    return Box(
        (max(left - 1, 0), max(top - 1, 0), right, bottom), class_name(entry.findtext("name", "")), crowd=difficult
    )


def write(samples: Sequence[Sample], classes: Sequence[str]) -> dict[str, str]:
    files = {f"annotations/{posixpath.splitext(sample.name)[0]}.xml": _xml(sample) for sample in samples}
    return files | {"classes.txt": "".join(f"{name}\n" for name in classes)}


def _xml(sample: Sample) -> str:
    def add(parent: Element, **fields: object) -> None:
        for tag, value in fields.items():
            SubElement(parent, tag).text = str(value)

    root, (width, height) = Element("annotation"), sample.upright_size
    add(root, folder="images", filename=sample.name)
    add(SubElement(root, "size"), width=width, height=height, depth=3)
    for box in sample.boxes:
        left, top, right, bottom = map(round, box.xyxy)
        left, top = min(left + 1, width), min(top + 1, height)
        add(
            entry := SubElement(root, "object"),
            name=box.label,
            pose="Unspecified",
            truncated=0,
            difficult=int(box.crowd),
        )
        add(SubElement(entry, "bndbox"), xmin=left, ymin=top, xmax=max(right, left), ymax=max(bottom, top))
    indent(root)
    return tostring(root, "unicode") + "\n"
