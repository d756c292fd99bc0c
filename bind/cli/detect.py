"""Find things in photos."""

import argparse
import json
import sys
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from bind.cli import options
from bind.errors import InputError
from bind.files import write_atomically
from bind.inference.queries import Example, gather
from bind.text import split_phrases


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("photos", nargs="+", type=Path, metavar="PHOTO", help="a picture, or a folder of them")
    parser.add_argument("--find", action="append", default=[], metavar="WORDS", help='such as "cat, dog"')
    parser.add_argument(
        "--like", action="append", default=[], nargs=2, metavar=("NAME", "PICTURE"), help="an example, cropped tight"
    )
    parser.add_argument("--confidence", type=options.confidence, help="0 to 1 (default: the checkpoint's)")
    parser.add_argument("--closer", action="store_true", help="search tiles too, for small things")
    parser.add_argument("--json", action="store_true", help="print JSON in place of a table")
    parser.add_argument("--save", type=Path, metavar="FOLDER", help="write annotated pictures there")
    parser.add_argument("--zip", type=Path, metavar="FILE", help="write the photos, a counts table and labels")
    parser.add_argument("--labels", choices=("coco", "yolo", "voc"), default="coco", help="the zip's label format")
    options.add_model(parser)
    options.add_tuning(parser)


def run(args: argparse.Namespace) -> int:
    phrases = split_phrases(",".join(args.find))
    classes = [query.name for query in gather([*phrases, *(Example(*pair) for pair in args.like)])]
    from tqdm import tqdm

    from bind.data.exports import annotated, as_json, write_data_set
    from bind.data.names import unique_stems
    from bind.data.pictures import SUFFIXES, TILED_SIDE, WORKING_SIDE, Picture, load_picture
    from bind.data.sample import Sample, boxes_of
    from bind.data.sources import files_in

    paths = [
        path
        for given in args.photos
        for path in ([file.path for file in files_in(given) if file.suffix in SUFFIXES] if given.is_dir() else [given])
    ]
    detector = options.load_detector(args)
    queries: list[str | Example] = [*phrases, *(Example(name, detector.encode(path)) for name, path in args.like)]
    photos, skipped, read = [], [], deque[tuple[Path, str]]()

    def readable() -> Iterator[Picture]:
        stems = unique_stems(map(str, paths))
        for path, stem in zip(tqdm(paths, unit="photo", disable=len(paths) < 2), stems, strict=True):
            try:
                picture = load_picture(path, keep=TILED_SIDE if args.closer else WORKING_SIDE)
            except InputError as error:
                skipped.append(str(error))
                tqdm.write(str(error), sys.stderr)
                continue
            read.append((path, stem))
            yield picture

    for scene in detector.encode_many(readable(), closer=args.closer):
        path, stem = read.popleft()
        photos.append(
            Sample(
                str(path),
                path,
                scene.size,
                boxes_of(detector.detect(scene, queries, args.confidence)),
                checked=frozenset(classes),
            )
        )
        if args.save:
            write_atomically(args.save / f"{stem}.boxes.jpg", annotated(photos[-1], classes))

    if args.json:
        print(json.dumps([as_json(photo) for photo in photos], indent=2))
    else:
        for photo in photos:
            print(
                f"{photo.name}: nothing found"
                if not photo.boxes
                else f"{photo.name}\n  sure   left    top  right bottom  what"
            )
            for box in as_json(photo)["detections"]:
                print(f"  {box['confidence']:4.0%}", *(f"{value:6.0f}" for value in box["box"]), "", box["label"])
    if args.zip and photos:
        write_data_set(photos, classes, args.labels, args.zip, skipped)
    return int(bool(skipped))
