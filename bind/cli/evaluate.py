"""Measure AP on a COCO, YOLO or VOC set."""

import argparse
import json
import sys
from pathlib import Path

from bind.cli import options
from bind.files import check_output, write_atomically


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="SET", help="a folder, a zip, or a JSON or YAML file of labels")
    parser.add_argument("--out", type=Path, default=Path("results.json"), help="COCO results (default: %(default)s)")
    parser.add_argument("--photos", type=options.count, metavar="N", help="only the first N photos")
    parser.add_argument("--split", help='only the classes whose "split" field is this, such as novel')
    parser.add_argument("--examples", type=Path, metavar="SET", help="query with boxes cut from this other set")
    parser.add_argument("--shots", type=options.count, default=1, help="examples a class (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0, help="chooses the examples")
    options.add_model(parser)
    options.add_tuning(parser)


def _holds_results(path: Path) -> bool:
    try:
        results = json.loads(path.read_bytes())
    except ValueError:
        return False
    fields = {"image_id", "category_id", "bbox", "score"}
    return isinstance(results, list) and all(isinstance(row, dict) and row.keys() == fields for row in results)


def run(args: argparse.Namespace) -> int:
    from bind.data.sets import read_labelled
    from bind.evaluation.metrics import at_threshold, score
    from bind.evaluation.run import evaluate, example_queries

    check_output(args.out, "a file of COCO results", _holds_results)
    data = read_labelled(args.folder, strict_boxes=False)
    for sentence in data.left_out:
        print(sentence, file=sys.stderr)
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
