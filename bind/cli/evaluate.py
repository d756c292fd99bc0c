"""Measure AP on a COCO-format set."""

import argparse
import json
from pathlib import Path

from bind.cli import options
from bind.errors import InputError
from bind.files import write_atomically


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="the set's folder, or its JSON file")
    parser.add_argument("--out", type=Path, default=Path("results.json"), help="COCO results (default: %(default)s)")
    parser.add_argument("--photos", type=options.count, metavar="N", help="only the first N photos")
    parser.add_argument("--split", help='only the classes whose "split" field is this, such as novel')
    parser.add_argument("--examples", type=Path, metavar="FOLDER", help="query with boxes cut from this other set")
    parser.add_argument("--shots", type=options.count, default=1, help="examples a class (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0, help="chooses the examples")
    options.add_model(parser)
    options.add_tuning(parser)


def run(args: argparse.Namespace) -> int:
    from bind.data.sets import labels_file, read_labelled
    from bind.evaluation.metrics import at_threshold, score
    from bind.evaluation.run import evaluate, example_queries

    if args.out.resolve() in {labels_file(folder).resolve() for folder in (args.folder, args.examples) if folder}:
        raise InputError(f"{args.out} holds the labels, and the results would replace them. Choose another --out.")
    data = read_labelled(args.folder, strict_boxes=False)
    data = data.only(data.samples[: args.photos])
    data = data.in_split(args.split) if args.split else data
    source = read_labelled(args.examples, strict_boxes=False) if args.examples else None
    detector = options.load_detector(args)
    examples = example_queries(detector, source, data, args.shots, args.seed) if source else None
    results = evaluate(detector, data, examples)
    write_atomically(args.out, json.dumps(results).encode())
    scores = score(data, results)
    print(json.dumps(scores.figures | at_threshold(data, results, scores.verdicts, detector.threshold), indent=2))
    return 0
