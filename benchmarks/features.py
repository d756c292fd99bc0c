"""Seconds for each feature through Python, the page and the command line, on a small and a large photo.

python -m benchmarks.features PHOTO

Each includes its search. Python and the page have their models loaded; the command line starts a new process.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.load import lesson
from bind import Detector, Example
from bind.data import exports, finishing
from bind.data.sample import Sample, boxes_of
from bind.data.sets import read_captioned
from bind.files import ASSETS
from bind.inference.hiding import to_hide
from bind.inference.language.resolution import reading_for
from bind.tuning.lesson import Lesson
from bind.tuning.syllabus import Syllabus
from scripts.serving import Server

LARGE = 6000, 4000
EXAMPLE = ASSETS / "photographer.jpg"


@dataclass(frozen=True)
class Feature:
    text: str = "person, chair, bottle"
    example: bool = False
    closer: bool = False
    masks: bool = False
    download: str | None = None  # as the page names it
    options: tuple[str, ...] = ()  # for the command line


FEATURES = {
    "three words": Feature(),
    "a relation": Feature("people without a hat"),
    "an example": Feature("", example=True, options=("--like", "it", str(EXAMPLE))),
    "closer everywhere": Feature(closer=True, options=("--closer",)),
    "annotated picture": Feature(download="picture", options=("--save", "OUT")),
    "YOLO zip": Feature(download="yolo", options=("--zip", "OUT.zip", "--labels", "yolo")),
    "outlines": Feature(masks=True, options=("--masks",)),
    "cut-outs": Feature(masks=True, download="cutouts", options=("--cutouts", "OUT")),
    "hiding faces": Feature("face", download="blur", options=("--blur", "OUT")),
}


def in_python(detector: Detector, feature: Feature, photo: Path) -> None:
    scene = detector.encode(photo)
    if feature.download == "blur":
        boxes = tuple(deque(to_hide(detector, scene, reading_for(detector, feature.text), []), 1)[0] or ())
    else:
        asked = Example("it", EXAMPLE) if feature.example else feature.text
        boxes = boxes_of(detector.detect(scene, asked, closer=feature.closer or None, masks=feature.masks))
    sample = Sample(photo.name, photo, scene.size, boxes)
    classes = sorted(sample.present)
    if feature.download == "picture":
        exports.annotated(sample, classes)
    elif feature.download == "yolo":
        exports.write_data_set([sample], classes, "yolo", photo.with_suffix(".zip"))
    elif feature.download:
        deque((finishing.hidden if feature.download == "blur" else finishing.cutouts)(sample), 0)


def on_the_page(server: Server, feature: Feature, path: Path) -> None:
    photo = server.upload(path)
    examples = [{"name": "it", "photo": server.upload(EXAMPLE)}] * feature.example
    fields = {"photo": photo, "text": feature.text, "examples": examples, "closer": feature.closer}
    answer = server.call("search", fields | {"hiding": feature.download == "blur"})
    shown = [row for row in answer["objects"] if row["above"] <= answer["threshold"] <= row["upTo"]]
    boxes = [{"xyxy": row["xyxy"], "label": answer["names"].index(row["name"])} for row in shown]
    if feature.download:
        photos = [{"photo": photo, "boxes": boxes, "checked": []}]
        request = {"kind": feature.download, "classes": answer["names"], "photos": photos, "outlines": feature.masks}
        server.call("download", request)
    elif feature.masks:
        server.call("outline", {"photo": photo, "boxes": boxes})


def on_the_command_line(_: None, feature: Feature, photo: Path) -> None:
    options = [option.replace("OUT", str(photo.with_name(f"{photo.stem}-out"))) for option in feature.options]
    command = [sys.executable, "-m", "bind", "detect", str(photo), "--find", feature.text, *options]
    subprocess.run(command, check=True, capture_output=True)


def enlarged(image: Image.Image) -> Image.Image:
    grain = np.random.default_rng(0).integers(-6, 7, (*LARGE[::-1], 1), np.int16)  # so that it weighs what a photo does
    return Image.fromarray((np.asarray(image.resize(LARGE)) + grain).clip(0, 255).astype(np.uint8))


def time_lessons(detector: Detector, server: Server, folder: Path) -> Iterator[float]:
    """From the twelve captioned photos of toys, as they are and then enlarged."""
    shutil.unpack_archive(ASSETS / "toys.zip", toys := folder / "toys")
    for large in (False, True):
        for path in toys.glob("*.jpg"):
            image = Image.open(path).convert("RGB")
            (enlarged(image) if large else image).save(path, quality=92)
        archive = Path(shutil.make_archive(str(folder / f"toys-{large}"), "zip", toys))
        command = [sys.executable, "-m", "bind", "tune", str(archive), "--out", f"{archive}.safetensors"]
        yield seconds_of(deque, Lesson(detector, Syllabus.of(read_captioned(toys))), 0)
        yield seconds_of(lesson, server, archive)
        yield seconds_of(subprocess.check_output, command)


def seconds_of(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path, help="one with people in it; the large photo is this one enlarged")
    parser.add_argument("--only", nargs="+", choices=FEATURES, default=FEATURES)
    args = parser.parse_args()
    small = Image.open(args.photo).convert("RGB")
    large, detector = enlarged(small), Detector.from_pretrained()
    with Server() as server, tempfile.TemporaryDirectory() as folder:
        server.warm_up()
        ways: list[tuple[Callable[[Any, Feature, Path], None], Any]] = [(in_python, detector), (on_the_page, server)]
        for way, model in ways:  # loads the text tower and SAM
            way(model, replace(FEATURES["outlines"], text="a large cup"), ASSETS / "coffee.jpg")
        print(f"{'':<20}Python, page, command line: at {small.size}, then at {LARGE}")
        for number, name in enumerate(args.only):
            seconds = []
            for image in (small, large):
                path = Path(folder, f"{number}-{image.width}.jpg")
                image.save(path, quality=92, comment=name)  # new bytes, which no cache knows
                for way, model in [*ways, (on_the_command_line, None)]:
                    seconds.append(seconds_of(way, model, FEATURES[name], path))
            print(f"{name:<20}", *(f"{each:6.2f}" for each in seconds), flush=True)
        print(f"{'a lesson':<20}", *(f"{each:6.2f}" for each in time_lessons(detector, server, Path(folder))))


if __name__ == "__main__":
    main()
