"""Teach it your own words, from photos with boxes or with captions."""

import argparse
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from bind.cli import options
from bind.errors import InputError
from bind.files import check_output
from bind.text import listed

if TYPE_CHECKING:
    from bind.data.sample import Sample
    from bind.tuning.lesson import Lesson, Outcome


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("set", type=Path, metavar="SET", help="a COCO, YOLO or VOC set, or photos with captions")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="FILE", help="such as rex.safetensors; it is added to"
    )
    parser.add_argument("--tuning", type=Path, metavar="EARLIER", help="taught words to keep, and to go on from")
    parser.add_argument("--photos", type=Path, metavar="FOLDER", help="where the photos are, if not near the captions")
    parser.add_argument("--seed", type=int, default=0, help="chooses the photos that check the result")
    parser.add_argument("--dry-run", action="store_true", help="only list each photo's words")
    options.add_model(parser)


def run(args: argparse.Namespace) -> int:
    from bind.checkpoint.tuning import Tuning, is_tuning
    from bind.data.sets import is_labelled
    from bind.tuning.syllabus import Syllabus

    if args.out.suffix != ".safetensors" or args.out.name == "model.safetensors":
        raise InputError(f"--out must name a file such as rex.safetensors, so that {args.out} is not overwritten.")
    check_output(args.out, "a tuning file", is_tuning)
    written = args.out.is_file() and args.out.stat().st_size
    earlier = {path: Tuning.load(path) for path in (args.out if written else None, args.tuning) if path}
    if written and args.tuning and (clashes := earlier[args.out].clashes(earlier[args.tuning])):
        raise InputError(f"{args.out} and {args.tuning} were each taught {listed(clashes)}. Choose another --out.")
    with tempfile.TemporaryDirectory(prefix="bind-") as scratch:
        photos = (_labelled if is_labelled(args.set) and not args.photos else _captioned)(args, Path(scratch))
        if args.dry_run:
            print(*(f"{photo.name}: {', '.join(photo.words or sorted(photo.present))}" for photo in photos), sep="\n")
        syllabus = Syllabus.of(photos, args.seed)
        print(f"Words: {', '.join(syllabus.words)}")
        if args.dry_run:
            return 0
        from bind.tuning.lesson import Lesson

        detector, known = options.load_detector(args), Tuning()
        for path, tuning in earlier.items():
            detector = detector.with_tuning(known := known.merged(tuning), name=path.name)
        outcome = _follow(Lesson(detector, syllabus))
    outcome.tuning.save(args.out)
    print(*outcome.notes, outcome.verdict.text, sep="\n")
    print(f"{args.out} holds: {', '.join(outcome.tuning.words) or 'no words'}")
    return 0


def _labelled(args: argparse.Namespace, scratch: Path) -> list["Sample"]:
    from bind.data.sets import read_labelled

    data = read_labelled(args.set, strict_boxes=False, scratch=scratch)
    boxes = sum(len(sample.boxes) for sample in data.samples)
    print(f"Read {len(data.samples):,} photos with {boxes:,} boxes.", *data.left_out, sep="\n")
    return data.samples


def _captioned(args: argparse.Namespace, scratch: Path) -> list["Sample"]:
    from bind.data.captions.pairs import pair_path
    from bind.data.captions.words import words_of
    from bind.data.sample import Sample

    pairing = pair_path(args.set, scratch, args.photos)
    captioned = {file: captions for file, captions in pairing.captions.items() if captions}
    words = words_of(list(captioned.values()))
    photos = [
        Sample(file.name, file.path, captions=(tuple(said),)) for file, said in zip(captioned, words, strict=True)
    ]
    print(f"Paired {len(photos)} photos with captions.", *pairing.left_out, sep="\n")
    if uncaptioned := [file.name for file in pairing.captions if file not in captioned]:
        print(f"No caption: {listed(uncaptioned)}.")
    if wordless := [photo.name for photo in photos if not photo.words]:
        print(f"No thing is named in the caption of {listed(wordless)}.")
    return photos


def _follow(lesson: "Lesson") -> "Outcome":
    from tqdm import tqdm

    try:
        with tqdm(total=1, bar_format="{desc} {percentage:.0f}%|{bar}| {remaining} left") as bar:
            for update in lesson:
                bar.set_description_str(update.doing, refresh=False)
                bar.update(update.share - bar.n)
    except KeyboardInterrupt:
        if lesson.outcome is None:
            raise
        print(f"Stopped. It keeps what it learned from {lesson.outcome.photos} photos.")
    assert lesson.outcome
    return lesson.outcome
