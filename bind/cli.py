"""`python -m bind ...`. Each command imports what it needs, so that `--help` and a typing error answer at once."""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from bind.errors import InputError
from bind.files import write_atomically
from bind.queries import Example, gather, split_phrases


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
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    model = argparse.ArgumentParser(add_help=False)
    model.add_argument("--checkpoint", help="a folder or a Hub id (default: the shipped one)")

    detect = commands.add_parser("detect", parents=[model], help="find things in photos")
    detect.set_defaults(run=_detect)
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

    evaluate = commands.add_parser("evaluate", parents=[model], help="measure AP on a COCO-format set")
    evaluate.set_defaults(run=_evaluate)
    evaluate.add_argument("folder", type=Path, metavar="FOLDER", help="the set's folder, or its JSON file")
    evaluate.add_argument("--out", type=Path, default=Path("results.json"), help="COCO results (default: %(default)s)")
    evaluate.add_argument("--photos", type=_count, metavar="N", help="only the first N photos")
    evaluate.add_argument("--split", help='only the classes whose "split" field is this, such as novel')
    evaluate.add_argument("--examples", type=Path, metavar="FOLDER", help="query with boxes cut from this other set")
    evaluate.add_argument("--shots", type=_count, default=1, help="examples a class (default: %(default)s)")
    evaluate.add_argument("--seed", type=int, default=0, help="chooses the examples")

    train = commands.add_parser("train", help="train a checkpoint")
    train.set_defaults(run=_train)
    train.add_argument("config", type=Path, metavar="CONFIG", help="a TOML file, such as configs/shipped.toml")

    serve = commands.add_parser("serve", parents=[model], help="open the page")
    serve.set_defaults(run=_serve)
    return parser


def _detect(args: argparse.Namespace) -> int:
    phrases = split_phrases(",".join(args.find))
    classes = [query.name for query in gather([*phrases, *(Example(*pair) for pair in args.like)])]
    from tqdm import tqdm

    from bind.detector import Detector
    from bind.exports import Labelled, unique_stems, write_data_set
    from bind.pictures import pictures_in

    paths = [path for given in args.photos for path in (pictures_in(given) if given.is_dir() else [given])]
    detector = Detector.from_pretrained(args.checkpoint)
    queries: list[str | Example] = [*phrases, *(Example(name, detector.encode(path)) for name, path in args.like)]
    photos, skipped = [], []
    for path, stem in zip(
        tqdm(paths, unit="photo", disable=len(paths) < 2), unique_stems(map(str, paths)), strict=True
    ):
        try:
            scene = detector.encode(path, closer=args.closer)
        except InputError as error:
            skipped.append(str(error))
            tqdm.write(str(error), sys.stderr)
            continue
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


def _evaluate(args: argparse.Namespace) -> int:
    from bind.detector import Detector
    from bind.training.coco import labels_file, read_coco
    from bind.training.evaluation import evaluate, example_queries
    from bind.training.scoring import at_threshold, score

    if args.out.resolve() in {labels_file(folder).resolve() for folder in (args.folder, args.examples) if folder}:
        raise InputError(f"{args.out} holds the labels, and the results would replace them. Choose another --out.")
    data = read_coco(args.folder, strict_boxes=False)
    data = data.only(data.images[: args.photos])
    data = data.in_split(args.split) if args.split else data
    source = read_coco(args.examples, strict_boxes=False) if args.examples else None
    detector = Detector.from_pretrained(args.checkpoint)
    examples = example_queries(detector, source, data, args.shots, args.seed) if source else None
    results = evaluate(detector, data, examples)
    write_atomically(args.out, json.dumps(results).encode())
    scores = score(data, results)
    print(json.dumps(scores.figures | at_threshold(data, results, scores.verdicts, detector.threshold), indent=2))
    return 0


def _train(args: argparse.Namespace) -> int:
    from bind.training.config import TrainingConfig
    from bind.training.run import train

    config = TrainingConfig.read(args.config)
    train(config)
    print(f"The checkpoint is in {config.output / 'checkpoint'}.")
    return 0


def _serve(args: argparse.Namespace) -> int:
    from bind.web.server import serve

    serve(args.checkpoint)
    return 0


def main(arguments: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(arguments)
    try:
        return int(args.run(args))
    except (InputError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
