"""Results as files: tables, JSON, crops, annotated pictures and labelled data sets."""

import csv
import io
import re
import shutil
import tempfile
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import supervision as sv
from PIL import Image

from bind.data.drawing import COLOURS, annotate
from bind.data.pictures import load_picture, to_unit

LABEL_FORMATS = ("coco", "yolo", "voc")
_RESERVED = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)  # Windows cannot make such files


@dataclass(frozen=True, eq=False)
class Labelled:
    """A photo and its boxes."""

    path: Path
    name: str  # as the user knows it
    size: tuple[int, int]
    found: sv.Detections

    def boxes(self) -> list[dict[str, Any]]:
        return [
            {"label": str(data["class_name"]), "confidence": round(float(confidence or 0), 4), "box": _rounded(xyxy)}
            for xyxy, _, confidence, _, _, data in self.found
        ]

    def as_json(self) -> dict[str, Any]:
        return {"photo": self.name, "width": self.size[0], "height": self.size[1], "detections": self.boxes()}

    def annotated(self, colours: Sequence[str] = COLOURS) -> bytes:
        return _jpeg(annotate(load_picture(self.path, name=self.name).image, self.found, colours))


def _rounded(values: Iterable[float]) -> list[float]:
    return [round(float(value), 1) for value in values]


def _jpeg(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=95)
    return file.getvalue()


def file_stem(text: str) -> str:
    """Letters, digits and dashes only, so that users' text can name a file on any system and no folder."""
    stem = re.sub(r"[^\w-]+", "_", text).strip("_-")[:50] or "unnamed"
    return f"{stem}_" if _RESERVED.fullmatch(stem) else stem


def unique_stems(names: Iterable[str]) -> list[str]:
    """File stems for photos' names, distinct even where letter case is ignored."""
    stems: dict[str, str] = {}
    for name in names:
        stem = base = file_stem(Path(name.replace("\\", "/")).stem)
        number = 1
        while stem.casefold() in stems:
            number += 1
            stem = f"{base}-{number}"
        stems[stem.casefold()] = stem
    return list(stems.values())


def _table(rows: Iterable[Sequence[object]]) -> bytes:
    """CSV with the mark by which Excel knows UTF-8. Text that a spreadsheet would run gets a leading apostrophe."""
    text = io.StringIO()
    runs = re.compile(r"\s*[=+\-@]|[\t\r]")
    csv.writer(text).writerows([f"'{c}" if isinstance(c, str) and runs.match(c) else c for c in row] for row in rows)
    return text.getvalue().encode("utf-8-sig")


def boxes_table(photos: Iterable[Labelled]) -> bytes:
    rows = [(p.name, box["label"], box["confidence"], *box["box"]) for p in photos for box in p.boxes()]
    return _table([("photo", "label", "confidence", "left", "top", "right", "bottom"), *rows])


def counts_table(photos: Sequence[Labelled], classes: Sequence[str]) -> bytes:
    counts = [Counter(photo.found.data["class_name"]) for photo in photos]
    rows = [(photo.name, *(count[name] for name in classes)) for photo, count in zip(photos, counts, strict=True)]
    return _table([("photo", *classes), *rows])


def write_crops(photo: Labelled, target: Path) -> None:
    picture, seen = load_picture(photo.path, name=photo.name), Counter[str]()
    with zipfile.ZipFile(target, "w") as archive:
        for box in photo.boxes():
            stem = file_stem(box["label"])
            seen[stem.casefold()] += 1
            crop = picture.part(to_unit(box["box"], picture.size)).image
            archive.writestr(f"{stem}-{seen[stem.casefold()]}.jpg", _jpeg(crop))


def write_data_set(
    photos: Sequence[Labelled],
    classes: Sequence[str],
    labels: str,
    target: Path,
    skipped: Sequence[str] = (),
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> None:
    """A zip of the tables, the photos as upright JPEGs without metadata, and labels in one of `LABEL_FORMATS`."""
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary) / "set"
        (root / "images").mkdir(parents=True)
        annotations = {}
        for photo, stem in zip(photos, unique_stems(photo.name for photo in photos), strict=True):
            copy = root / "images" / f"{stem}.jpg"
            copy.write_bytes(_jpeg(load_picture(photo.path, name=photo.name).image))
            annotations[str(copy)] = sv.Detections(photo.found.xyxy, class_id=photo.found.class_id)
            progress(len(annotations), len(photos))
        data = sv.DetectionDataset(list(classes), list(annotations), annotations)
        if labels == "coco":
            data.as_coco(annotations_path=str(root / "annotations.json"))
        elif labels == "yolo":
            data.as_yolo(annotations_directory_path=str(root / "labels"), data_yaml_path=str(root / "data.yaml"))
        else:
            data.as_pascal_voc(annotations_directory_path=str(root / "annotations"))
        (root / "counts.csv").write_bytes(counts_table(photos, classes))
        (root / "boxes.csv").write_bytes(boxes_table(photos))
        if skipped:
            (root / "skipped.txt").write_text("\n".join(skipped) + "\n", encoding="utf-8")
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(shutil.make_archive(str(root), "zip", root), target)
