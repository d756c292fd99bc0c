"""Find things in photos, and hide them, cut them out or sort the photos by them."""

import argparse
from pathlib import Path

from bind.cli import options
from bind.errors import InputError
from bind.inference.queries import gather


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("photos", nargs="+", type=Path, metavar="PHOTO", help="a picture, or a folder of them")
    parser.add_argument(
        "--find", action="append", default=[], metavar="WORDS", help='such as "cat, dog" or "people without a helmet"'
    )
    parser.add_argument(
        "--like", action="append", default=[], nargs=2, metavar=("NAME", "PICTURE"), help="an example of the thing"
    )
    parser.add_argument("--confidence", type=options.confidence, help="0 to 1 (default: the checkpoint's)")
    look = parser.add_mutually_exclusive_group()
    look.add_argument(
        "--closer", action="store_true", default=None, help="look closer everywhere, not only where it helps"
    )
    look.add_argument("--no-closer", dest="closer", action="store_false", default=None, help="the first answer only")
    parser.add_argument("--shared", action="store_true", help="a row for every word that fits, not one an object")
    parser.add_argument("--masks", action="store_true", help="outline each thing, in the JSON, pictures and labels")
    parser.add_argument("--json", action="store_true", help="print JSON in place of a table")
    outputs = parser.add_argument_group("what to write")
    outputs.add_argument("--save", type=Path, metavar="FOLDER", help="annotated pictures")
    outputs.add_argument("--zip", type=Path, metavar="FILE", help="the photos, tables and labels")
    outputs.add_argument("--labels", choices=("coco", "yolo", "voc"), default="coco", help="the zip's label format")
    outputs.add_argument("--blur", type=Path, metavar="FOLDER", help="the photos with those things hidden")
    outputs.add_argument("--style", choices=("blur", "pixelate", "cover"), default="blur", help="how --blur hides")
    outputs.add_argument("--cutouts", type=Path, metavar="FOLDER", help="a transparent PNG of each thing")
    outputs.add_argument("--whole", action="store_true", help="with --cutouts: each photo without its background")
    outputs.add_argument("--copy-matches", type=Path, metavar="FOLDER", help="the originals that hold any of them")
    outputs.add_argument("--copy-others", type=Path, metavar="FOLDER", help="the originals that hold none")
    options.add_model(parser)
    options.add_tuning(parser)


def run(args: argparse.Namespace) -> int:
    from bind.inference.language import read

    if not (args.like or args.tuning):  # their names change the reading, and are known only once the model is loaded
        reading = read(", ".join(args.find))
        if reading.refusal:
            raise InputError(reading.refusal)
        gather([target.meaning for target in reading.targets])  # refuses an empty search
    if args.whole and not args.cutouts:
        raise InputError("--whole changes what --cutouts writes. Add --cutouts FOLDER.")
    from bind.cli.batch import Batch

    return Batch(args).run()
