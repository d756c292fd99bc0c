"""YOLO's labels: a text file a photo, a line an object, in shares of the photo's width and height."""

import posixpath
import random
from collections.abc import Sequence

import numpy as np
import yaml

from bind.data.decoding import read_text
from bind.data.labels.reading import Reading, class_name, key, listed_classes, numbered
from bind.data.sample import Box, Category, Sample
from bind.data.sources import File
from bind.errors import InputError

CLASS_LISTS = ("classes.txt", "_darknet.labels")
CONFIGS = (".yaml", ".yml")
FOR_CVAT = "obj_train_data"
VALIDATION_SHARE, SEED = 0.2, 0
OVERHANG = 2  # photo widths: a larger value is in pixels


def find(files: Sequence[File]) -> list[File]:
    """The files that name the classes, where there are labels too."""
    configs = [
        file for file in files if file.suffix in CONFIGS and b"names" in file.path.read_bytes().replace(b"\0", b"")
    ]
    lists = [file for file in files if file.suffix == ".names" or posixpath.basename(key(file.name)) in CLASS_LISTS]
    labelled = (holds_rows(file) or (file.suffix == ".txt" and _is_empty_label(file)) for file in files)
    return configs + lists if (configs or lists) and any(labelled) else []


def _is_empty_label(file: File) -> bool:
    return "/labels/" in f"/{key(file.name)}" and not file.path.stat().st_size


def holds_rows(file: File) -> bool:
    """Whether it starts with a class and four numbers, which no caption does."""
    if file.suffix != ".txt":
        return False
    with file.path.open("rb") as opened:
        fields = opened.read(400).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe").split()[:5]
    return len(fields) == 5 and not any(field.strip(b"0123456789.,eE+-") for field in fields)


def read(class_files: Sequence[File], reading: Reading) -> list[Category]:
    """A photo without a file of labels, in a folder of labelled ones, holds none of the classes."""
    legends = {file: _legend(file) for file in class_files}
    texts = [file for file in reading.files if file.suffix == ".txt" and file not in class_files]
    labels: dict[File, File] = {}
    for file in sorted(texts, key=lambda file: FOR_CVAT in file.name):  # our zip has a second copy there
        folder, last = posixpath.split(key(file.name))
        beside = "/images/".join(f"/{folder}/".rsplit("/labels/", 1)).strip("/")
        photo = reading.photo(last.removesuffix(".txt"), [beside, folder])
        if photo and photo not in labels:
            labels[photo] = file
        elif holds_rows(file) and not (photo and FOR_CVAT in file.name):
            reading.faults.append(f"the photo of {file.name} is missing")
    homes = {posixpath.dirname(photo.name) for photo in labels}
    for photo in reading.photos:
        if posixpath.dirname(photo.name) in homes:
            nearest = max(legends, key=lambda file: _nearness(file, photo))
            reading.samples.append(_sample(photo, labels.get(photo), *legends[nearest], reading))
    return numbered((name for names, _ in legends.values() for name in _in_order(names)), 0)


def _nearness(class_file: File, photo: File) -> int:
    return len(posixpath.commonprefix([file.name.split("/")[:-1] for file in (class_file, photo)]))


def _in_order(names: dict[int, str]) -> list[str]:
    return [names[number] for number in sorted(names)]


def _legend(file: File) -> tuple[dict[int, str], bool]:
    """-> the classes by number, and whether keypoints follow each box."""
    if file.suffix not in CONFIGS:
        return dict(enumerate(listed_classes(file))), False
    try:
        config = yaml.load(read_text(file.path, file.name), yaml.BaseLoader)  # keeps a class called "no" or "1" as text
        names = config["names"]
        pairs = enumerate(names) if isinstance(names, list) else names.items()
        return {int(number): class_name(name) for number, name in pairs}, "kpt_shape" in config
    except (yaml.YAMLError, KeyError, TypeError, AttributeError, ValueError, RecursionError):
        raise InputError(f"{file.name} must be YAML whose “names” lists the classes") from None


def _sample(photo: File, labels: File | None, names: dict[int, str], posed: bool, reading: Reading) -> Sample:
    size, boxes = reading.size(photo), []
    for number, line in enumerate(read_text(labels.path, labels.name).splitlines() if labels else [], 1):
        if fields := line.split():
            try:
                box = _box(fields[:5] if posed else fields, names, size)
                if not reading.usable(box, size):
                    raise InputError("is a box that is empty or lies outside the photo")
                boxes.append(box)
            except InputError as error:
                reading.faults.append(f"line {number} of {labels and labels.name} {error}")
    checked = frozenset(filter(None, names.values()))
    return Sample(photo.name, photo.path, size, tuple(boxes), checked=checked, id=photo.name)


def _box(fields: list[str], names: dict[int, str], size: tuple[int, int]) -> Box:
    """A centre and a size, or a polygon, and perhaps a confidence after either."""
    try:
        class_id, *values = map(float, fields)
    except ValueError:
        raise InputError("holds something other than numbers with a decimal point") from None
    confidence = values.pop() if len(values) % 2 else None
    if len(values) < 4:
        raise InputError("needs a class and four numbers")
    if not class_id.is_integer() or not (label := names.get(int(class_id))):
        raise InputError(f"has the class {fields[0]}, which is not listed")
    if max(values) > OVERHANG:
        raise InputError("must give shares of the photo's size, from 0 to 1, and not pixels")
    points = np.reshape(values, (-1, 2)) * size
    if len(points) == 2:
        corners = points[0] - points[1] / 2, points[0] + points[1] / 2
    else:
        corners = points.min(0), points.max(0)
    return Box(tuple(np.concatenate(corners).round(2).tolist()), label, confidence)


def write(samples: Sequence[Sample], classes: Sequence[str]) -> dict[str, str]:
    """`data.yaml` and its two lists are for Ultralytics, `classes.txt` for Label Studio, and `obj*` for CVAT."""
    ids, files = {name: id for id, name in enumerate(classes)}, {}
    outlined = any(box.outline for sample in samples for box in sample.boxes)
    for sample in samples:
        name = f"{posixpath.splitext(sample.name)[0]}.txt"
        files[f"labels/{name}"] = _rows(sample, ids, outlined)
        files[f"{FOR_CVAT}/{name}"] = _rows(sample, ids, False)
    photos = sorted(sample.name for sample in samples)
    validation = set(random.Random(SEED).sample(photos, max(1, round(VALIDATION_SHARE * len(photos)))))
    training = [name for name in photos if name not in validation] or photos  # a single photo serves as both
    config = {"train": "train.txt", "val": "val.txt", "nc": len(classes), "names": list(classes)}
    lists = {
        "train.txt": [f"./images/{name}" for name in training],
        "val.txt": [f"./images/{name}" for name in sorted(validation)],
        "classes.txt": classes,
        "obj.data": [f"classes = {len(classes)}", "names = classes.txt", "train = obj_train.txt"],
        "obj_train.txt": [f"{FOR_CVAT}/{name}" for name in photos],
    }
    files |= {name: "".join(f"{line}\n" for line in lines) for name, lines in lists.items()}
    return files | {"data.yaml": yaml.safe_dump(config, allow_unicode=True, sort_keys=False)}


def _rows(sample: Sample, ids: dict[str, int], outlined: bool) -> str:
    """Ultralytics takes boxes or polygons but no mix, so among outlines a plain box is its four corners."""
    lines = []
    for box in sample.boxes:
        left, top, right, bottom = box.xyxy
        points = np.array([((left + right) / 2, (top + bottom) / 2), box.size])
        if outlined:
            corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
            points = box.outline.joined() if box.outline else corners
        shares = (points / sample.upright_size).clip(0, 1).ravel()
        lines.append(f"{ids[box.label or '']} {' '.join(f'{share:.6f}' for share in shares)}\n")
    return "".join(lines)
