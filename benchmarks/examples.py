"""The first answer's AP50 with example pictures as the queries, beside the class names.

python -m benchmarks.examples data
"""

import argparse
import json
from pathlib import Path

from benchmarks.remembered import load_detector
from bind.data.sets import read_labelled
from bind.evaluation.metrics import at_threshold, score
from bind.evaluation.run import evaluate, example_queries

WILD = ("chess", "bccd", "pothole")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--checkpoint")
    parser.add_argument("--only", choices=("coco", "wild"))
    args = parser.parse_args()

    detector = load_detector(args.checkpoint)
    # The set, where its examples come from, and the (examples a class, seed) of each run.
    coco = [("eval-coco", "train-coco", [(1, 0), (10, 0)])]
    wild = [(f"eval-{name}", f"teach-{name}", [(0, 0), (1, 0), (1, 1), (1, 2)]) for name in WILD]
    for name, source_name, runs in {"coco": coco, "wild": wild, None: wild + coco}[args.only]:
        data, source = (read_labelled(args.data / folder, strict_boxes=False) for folder in (name, source_name))
        data = data.in_split("novel") if name == "eval-coco" else data
        for shots, seed in runs:
            examples = example_queries(detector, source, data, shots, seed) if shots else None
            results = evaluate(detector, data, examples, closer=False)
            scores = score(data, results)
            figures = {"AP50": scores.figures["AP50"]} | at_threshold(
                data, results, scores.verdicts, detector.threshold
            )
            print(name, f"{shots} examples, seed {seed}" if shots else "text", json.dumps(figures), flush=True)


if __name__ == "__main__":
    main()
