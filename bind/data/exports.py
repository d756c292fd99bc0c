"""Samples as files: JSON, annotated pictures, crops and labelled sets."""

import io
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from PIL import Image

from bind.data.drawing import COLOURS, annotate
from bind.data.names import file_stem, unique_stems
from bind.data.sample import Box, Sample
from bind.data.sets import FORMATS
from bind.data.tables import BOXES_FILE, COUNTS_FILE, boxes_table, counts_table
from bind.errors import InputError
from bind.files import replacing

LONGEST_JPEG = 65_500  # pixels a side


def encoded(image: Image.Image, kind: str = "JPEG") -> bytes:
    """Pixels alone: no EXIF, profile, comment or thumbnail."""
    if kind == "JPEG" and max(image.size) > LONGEST_JPEG:
        raise InputError(f"A picture of {image.width} x {image.height} is too long to be saved as a JPEG.")
    image.info, file = {}, io.BytesIO()
    options: dict[str, Any] = {"quality": 95} if kind == "JPEG" else {"compress_level": 1}
    image.save(file, kind, **options)
    return file.getvalue()


def as_json(sample: Sample) -> dict[str, Any]:
    width, height = sample.upright_size
    return {"photo": sample.name, "width": width, "height": height, "detections": [b.as_json() for b in sample.boxes]}


def annotated(sample: Sample, classes: Sequence[str], colours: Sequence[str] = COLOURS) -> bytes:
    """A JPEG of the photo with its boxes and outlines. A class's colour goes by its place."""
    return encoded(annotate(sample.picture().image, sample.boxes, classes, colours))


@contextmanager
def new_zip(target: Path) -> Iterator[zipfile.ZipFile]:
    """It takes the target's place only once it is whole."""
    with replacing(target) as file, zipfile.ZipFile(file, "w") as archive:
        yield archive


def named_boxes(sample: Sample) -> Iterator[tuple[str, Box]]:
    """Each box with a file stem: cup-1, cup-2, spoon-1."""
    seen = Counter[str]()
    for box in sample.boxes:
        stem = file_stem(box.label or "")
        seen[stem.casefold()] += 1
        yield f"{stem}-{seen[stem.casefold()]}", box


def write_data_set(
    samples: Sequence[Sample],
    classes: Sequence[str],
    labels: str,
    target: Path,
    skipped: Sequence[str] = (),
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> None:
    """A zip of the tables, the photos as upright JPEGs without metadata, and labels as "coco", "yolo" or "voc".

    A photo that can no longer be read joins `skipped`, so that it does not cost the others' labels.
    """
    classes, skipped = list(dict.fromkeys(classes)), list(skipped)
    if unlisted := {box.label for sample in samples for box in sample.boxes} - set(classes):
        raise InputError(f"A box has the label “{unlisted.pop()}”, which is not among the classes.")
    packed: dict[str, Sample] = {}
    with new_zip(target) as archive:
        for done, (sample, stem) in enumerate(zip(samples, unique_stems(s.name for s in samples), strict=True), 1):
            try:
                archive.writestr(f"images/{stem}.jpg", encoded(sample.picture().image))
                packed[f"{stem}.jpg"] = sample
            except InputError as error:
                skipped.append(str(error))
            progress(done, len(samples))
        if not packed:
            raise InputError(" ".join(["There is no photo to pack.", *skipped[-1:]]))
        files = FORMATS[labels].write([replace(sample, name=name) for name, sample in packed.items()], classes)
        files[COUNTS_FILE] = counts_table(list(packed.values()), classes, list(packed))
        files[BOXES_FILE] = boxes_table(list(packed.values()), list(packed))
        if skipped:
            files["skipped.txt"] = ("\n".join(skipped) + "\n").encode(errors="replace")
        for name, content in files.items():
            archive.writestr(name, content, zipfile.ZIP_DEFLATED)


def is_data_set(path: Path) -> bool:
    """Whether `write_data_set` made it."""
    try:
        with zipfile.ZipFile(path) as archive:
            return {COUNTS_FILE, BOXES_FILE} <= set(archive.namelist())
    except zipfile.BadZipFile:
        return False
