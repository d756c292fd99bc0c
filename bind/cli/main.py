"""The arguments of `python -m bind ...`."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from bind.cli import commands
from bind.errors import InputError


def _confidence(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"{text} is not between 0 and 1")
    return float(text)


def _count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is less than 1")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m bind", description="Find things in photos, by word or by example.")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    weights = argparse.ArgumentParser(add_help=False)
    weights.add_argument("--checkpoint", help="a folder, or a Hub id with an optional @revision (default: the shipped)")
    model = argparse.ArgumentParser(add_help=False, parents=[weights])
    model.add_argument("--fast", action="store_true", help="look at a smaller picture: quicker, and misses more")
    tuned = argparse.ArgumentParser(add_help=False, parents=[model])
    tuned.add_argument("--tuning", type=Path, metavar="FILE", help="words taught with `tune` or in the page")

    detect = subparsers.add_parser("detect", parents=[tuned], help="find things in photos")
    detect.set_defaults(run=commands.detect)
    detect.add_argument("photos", nargs="+", type=Path, metavar="PHOTO", help="a picture, or a folder of them")
    detect.add_argument("--find", action="append", default=[], metavar="WORDS", help='such as "cat, dog"')
    detect.add_argument(
        "--like", action="append", default=[], nargs=2, metavar=("NAME", "PICTURE"), help="an example, cropped tight"
    )
    detect.add_argument("--confidence", type=_confidence, help="0 to 1 (default: the checkpoint's)")
    detect.add_argument("--closer", action="store_true", help="search tiles too, for small things")
    detect.add_argument("--json", action="store_true", help="print JSON in place of a table")
    detect.add_argument("--save", type=Path, metavar="FOLDER", help="write annotated pictures there")
    detect.add_argument("--zip", type=Path, metavar="FILE", help="write the photos, a counts table and labels")
    detect.add_argument("--labels", choices=("coco", "yolo", "voc"), default="coco", help="the zip's label format")

    evaluate = subparsers.add_parser("evaluate", parents=[tuned], help="measure AP on a COCO-format set")
    evaluate.set_defaults(run=commands.evaluate)
    evaluate.add_argument("folder", type=Path, metavar="FOLDER", help="the set's folder, or its JSON file")
    evaluate.add_argument("--out", type=Path, default=Path("results.json"), help="COCO results (default: %(default)s)")
    evaluate.add_argument("--photos", type=_count, metavar="N", help="only the first N photos")
    evaluate.add_argument("--split", help='only the classes whose "split" field is this, such as novel')
    evaluate.add_argument("--examples", type=Path, metavar="FOLDER", help="query with boxes cut from this other set")
    evaluate.add_argument("--shots", type=_count, default=1, help="examples a class (default: %(default)s)")
    evaluate.add_argument("--seed", type=int, default=0, help="chooses the examples")

    tune = subparsers.add_parser("tune", parents=[model], help="teach it your own words from captioned photos")
    tune.set_defaults(run=commands.tune)
    tune.add_argument("captions", type=Path, metavar="CAPTIONS", help="a folder, a zip, or a file of captions")
    tune.add_argument("--out", type=Path, required=True, metavar="FILE", help="such as rex.safetensors")
    tune.add_argument("--photos", type=Path, metavar="FOLDER", help="where the photos are, if not near the captions")
    tune.add_argument("--seed", type=int, default=0, help="chooses the photos that are kept back as a check")
    tune.add_argument("--dry-run", action="store_true", help="only list each photo's words")

    publish = subparsers.add_parser("publish", parents=[weights], help="put a checkpoint or a Space on the Hub")
    publish.set_defaults(run=commands.publish)
    publish.add_argument("repository", nargs="?", metavar="OWNER/NAME")
    publish.add_argument("--space", action="store_true", help="the whole app, with the checkpoint in it")
    publish.add_argument("--public", action="store_true", help="make a new repository public (default: private)")
    instead = publish.add_mutually_exclusive_group()
    instead.add_argument("--dry-run", action="store_true", help="only list what would go")
    instead.add_argument("--stage", type=Path, metavar="FOLDER", help="write it to a new folder, and send nothing")

    train = subparsers.add_parser("train", help="train a checkpoint")
    train.set_defaults(run=commands.train)
    train.add_argument("config", type=Path, metavar="CONFIG", help="a TOML file, such as configs/shipped.toml")

    serve = subparsers.add_parser("serve", parents=[model], help="open the page")
    serve.set_defaults(run=commands.serve)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(arguments)
    try:
        return int(args.run(args))
    except (InputError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
