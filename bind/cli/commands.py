"""What each command does. Each imports what it needs, so that `--help` and a typing error answer at once."""

import argparse
import json
import sys
import tempfile
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from bind.errors import InputError
from bind.files import write_atomically
from bind.inference.queries import Example, gather
from bind.text import split_phrases

if TYPE_CHECKING:
    from bind.inference.detector import Detector


def _detector(args: argparse.Namespace) -> "Detector":
    from bind.inference.detector import Detector

    return Detector.from_pretrained(args.checkpoint, fast=args.fast).with_tuning(getattr(args, "tuning", None))


def detect(args: argparse.Namespace) -> int:
    phrases = split_phrases(",".join(args.find))
    classes = [query.name for query in gather([*phrases, *(Example(*pair) for pair in args.like)])]
    from tqdm import tqdm

    from bind.data.exports import Labelled, unique_stems, write_data_set
    from bind.data.pictures import TILED_SIDE, WORKING_SIDE, Picture, load_picture, pictures_in

    paths = [path for given in args.photos for path in (pictures_in(given) if given.is_dir() else [given])]
    detector = _detector(args)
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
        photos.append(Labelled(path, str(path), scene.size, detector.detect(scene, queries, args.confidence)))
        if args.save:
            write_atomically(args.save / f"{stem}.boxes.jpg", photos[-1].annotated())

    if args.json:
        print(json.dumps([photo.as_json() for photo in photos], indent=2))
    else:
        for photo in photos:
            print(
                f"{photo.name}: nothing found"
                if not photo.found
                else f"{photo.name}\n  sure   left    top  right bottom  what"
            )
            for box in photo.boxes():
                print(f"  {box['confidence']:4.0%}", *(f"{value:6.0f}" for value in box["box"]), "", box["label"])
    if args.zip and photos:
        write_data_set(photos, classes, args.labels, args.zip, skipped)
    return int(bool(skipped))


def evaluate(args: argparse.Namespace) -> int:
    from bind.data.coco import labels_file, read_coco
    from bind.evaluation.metrics import at_threshold, score
    from bind.evaluation.run import evaluate, example_queries

    if args.out.resolve() in {labels_file(folder).resolve() for folder in (args.folder, args.examples) if folder}:
        raise InputError(f"{args.out} holds the labels, and the results would replace them. Choose another --out.")
    data = read_coco(args.folder, strict_boxes=False)
    data = data.only(data.images[: args.photos])
    data = data.in_split(args.split) if args.split else data
    source = read_coco(args.examples, strict_boxes=False) if args.examples else None
    detector = _detector(args)
    examples = example_queries(detector, source, data, args.shots, args.seed) if source else None
    results = evaluate(detector, data, examples)
    write_atomically(args.out, json.dumps(results).encode())
    scores = score(data, results)
    print(json.dumps(scores.figures | at_threshold(data, results, scores.verdicts, detector.threshold), indent=2))
    return 0


def train(args: argparse.Namespace) -> int:
    from bind.training.config import TrainingConfig
    from bind.training.run import train

    config = TrainingConfig.read(args.config)
    train(config)
    print(f"The checkpoint is in {config.output / 'checkpoint'}.")
    return 0


def serve(args: argparse.Namespace) -> int:
    from bind.web.server import serve

    serve(args.checkpoint, args.fast)
    return 0


def tune(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from bind.data.captions.pairs import pair_path
    from bind.data.captions.words import words_of
    from bind.text import listed
    from bind.tuning.syllabus import Photo, Syllabus

    if args.out.suffix != ".safetensors" or args.out.name == "model.safetensors" or args.out.is_dir():
        raise InputError(f"--out must name a file such as rex.safetensors, so that {args.out} is not overwritten.")
    with tempfile.TemporaryDirectory(prefix="bind-") as scratch:
        pairing = pair_path(args.captions, Path(scratch), args.photos)
        captioned = {file: captions for file, captions in pairing.captions.items() if captions}
        words = words_of(list(captioned.values()))
        photos = [Photo(*file, tuple(own)) for file, own in zip(captioned, words, strict=True)]
        print(f"Paired {len(photos)} photos with captions.", *pairing.left_out, sep="\n")
        if uncaptioned := [file.name for file in pairing.captions if file not in captioned]:
            print(f"No caption: {listed(uncaptioned)}.")
        if wordless := [photo.name for photo in photos if not photo.words]:
            print(f"No thing is named in the caption of {listed(wordless)}.")
        if args.dry_run:
            print(*(f"{photo.name}: {', '.join(photo.words)}" for photo in photos), sep="\n")
        syllabus = Syllabus.of(photos, args.seed)
        print(f"Words: {', '.join(syllabus.words)}")
        if args.dry_run:
            return 0
        from bind.tuning.lesson import Lesson

        args.out.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=args.out.parent).close()  # a folder that cannot be written fails before the work
        lesson = Lesson(_detector(args), syllabus)
        try:
            with tqdm(total=1, bar_format="{desc} {percentage:.0f}%|{bar}| {remaining} left") as bar:
                for update in lesson:
                    bar.set_description_str(update.doing, refresh=False)
                    bar.update(update.share - bar.n)
        except KeyboardInterrupt:
            if lesson.outcome is None:
                raise
            print(f"Stopped. It keeps what it learned from {lesson.outcome.photos} photos.")
    outcome = lesson.outcome
    assert outcome
    outcome.tuning.save(args.out)
    print(*outcome.notes, outcome.verdict.text, sep="\n")
    print(f"{args.out} holds: {', '.join(outcome.tuning.words) or 'no words'}")
    return 0


def publish(args: argparse.Namespace) -> int:
    from bind.checkpoint import publishing

    if not (args.repository or args.dry_run or args.stage):
        raise InputError("Name the repository on the Hub, as owner/name, or give --dry-run or --stage.")
    files = (publishing.space_files if args.space else publishing.checkpoint_files)(args.checkpoint)
    for name, file in files.items():
        print(f"{publishing.size_of(file):>12,}  {name}")
    if args.dry_run:
        print("Nothing was sent.")
    elif args.stage:
        publishing.stage(files, args.stage)
    else:
        print(f"Published at {publishing.upload(files, args.repository, space=args.space, public=args.public)}")
    return 0
