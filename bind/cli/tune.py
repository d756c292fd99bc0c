"""Teach it your own words from captioned photos."""

import argparse
import tempfile
from pathlib import Path

from bind.cli import options
from bind.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("captions", type=Path, metavar="CAPTIONS", help="a folder, a zip, or a file of captions")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="such as rex.safetensors")
    parser.add_argument("--photos", type=Path, metavar="FOLDER", help="where the photos are, if not near the captions")
    parser.add_argument("--seed", type=int, default=0, help="chooses the photos that are kept back as a check")
    parser.add_argument("--dry-run", action="store_true", help="only list each photo's words")
    options.add_model(parser)


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from bind.data.captions.pairs import pair_path
    from bind.data.captions.words import words_of
    from bind.data.sample import Sample
    from bind.text import listed
    from bind.tuning.syllabus import Syllabus

    if args.out.suffix != ".safetensors" or args.out.name == "model.safetensors" or args.out.is_dir():
        raise InputError(f"--out must name a file such as rex.safetensors, so that {args.out} is not overwritten.")
    with tempfile.TemporaryDirectory(prefix="bind-") as scratch:
        pairing = pair_path(args.captions, Path(scratch), args.photos)
        captioned = {file: captions for file, captions in pairing.captions.items() if captions}
        words = words_of(list(captioned.values()))
        photos = [Sample(*file, captions=(tuple(own),)) for file, own in zip(captioned, words, strict=True)]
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
        lesson = Lesson(options.load_detector(args), syllabus)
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
