"""What a visitor gets at default settings: rows an object, names, counts, examples, "Not this", and the wait.

python -m benchmarks.closer data objects counts kinds rejection
python -m benchmarks.closer data time
"""

import argparse
import random
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import supervision as sv
from numpy.typing import NDArray

from benchmarks.remembered import load_detector
from bind import Detector, Example, NotThis
from bind.data.pictures import TILED_SIDE, to_unit
from bind.data.sample import Box, LabelledSet, Sample
from bind.data.sets import read_labelled
from bind.inference.scene import Scene

CROWD = 10  # true objects in a photo
CLOSE_KINDS = ("dog", "cat"), ("cow", "horse")
EXAMPLES, PHOTOS_A_KIND, TIMED = 3, 12, 40
LARGE = 0.2  # a clear thing's side, as a share of the photo's
Sets = Callable[[str], LabelledSet]


def scenes(detector: Detector, samples: list[Sample]) -> Iterator[tuple[Sample, Scene]]:
    return ((sample, detector.encode(sample.picture(TILED_SIDE))) for sample in samples)


def matches(found: sv.Detections, sample: Sample, *, named: bool) -> NDArray[np.int64]:
    """For each row, best first, the true box that it takes, or -1."""
    taken = np.full(len(found), -1)
    if len(found) and sample.boxes:
        overlap = sv.box_iou_batch(found.xyxy, np.array([box.xyxy for box in sample.boxes]))
        if named:
            overlap *= np.equal.outer(found.data["class_name"], [str(box.label) for box in sample.boxes])
        for row, candidates in enumerate(overlap):
            if candidates.max() > 0.5:
                taken[row] = candidates.argmax()
                overlap[:, taken[row]] = 0
    return taken


def objects(detector: Detector, sets: Sets) -> None:
    for name in ("fruit", "bikeparts", "money", "aquarium"):
        data, rows, right = sets(name), 0, []
        for sample, scene in scenes(detector, data.samples):
            rows += len(found := detector.detect(scene, data.names))
            pairs = zip(found.data["class_name"], matches(found, sample, named=False), strict=True)
            right += [label == sample.boxes[box].label for label, box in pairs if box >= 0]
        true = sum(len(sample.boxes) for sample in data.samples)
        print(f"{name}: {rows / true:.2f} rows an object; found {len(right)}/{true}, {np.mean(right):.0%} named right")


def counts(detector: Detector, sets: Sets) -> None:
    for name in ("chess", "aquarium", "football", "rebar"):
        data, errors = sets(name), []
        for sample, scene in scenes(detector, [sample for sample in data.samples if len(sample.boxes) >= CROWD]):
            pointed = [Example("this", scene, random.Random(0).choice(sample.boxes).xyxy)]
            errors.append(
                len(detector.detect(scene, pointed if name == "rebar" else data.names)) / len(sample.boxes) - 1
            )
        print(f"{name}: median error {np.median(np.abs(errors)):.0%} ({np.median(errors):+.0%}), {len(errors)} photos")


def _side(box: Box, sample: Sample) -> float:
    assert sample.size
    return float(np.sqrt(np.prod(box.size) / np.prod(sample.size)))


def _largest(sample: Sample, label: str) -> Box:
    return max((box for box in sample.boxes if box.label == label), key=lambda box: _side(box, sample))


def kinds(detector: Detector, sets: Sets) -> None:
    """The examples' name says nothing. A whole photo counts only if the animal is its largest thing."""
    source, scored = sets("source").samples, sets("coco").samples
    scored_keys = {sample.key for sample in scored}
    for kind, other in CLOSE_KINDS:
        options = [s for s in source if kind in s.present and max(s.boxes, key=lambda b: _side(b, s)).label == kind]
        options = [s for s in options if _side(_largest(s, kind), s) > 0.35 and s.key not in scored_keys]
        examples: dict[str, list[Example]] = {"crop": [], "whole photo": []}
        for sample in random.Random(0).sample(options, EXAMPLES):
            picture = sample.picture()
            crop = picture.part(to_unit(_largest(sample, kind).xyxy, picture.size))
            examples["crop"].append(Example("mine", detector.encode(crop)))
            examples["whole photo"].append(Example("mine", detector.encode(picture)))
        for label, rival in ((kind, other), (other, kind)):
            photos = [sample for sample in scored if label in sample.present and rival not in sample.present]
            boxed: dict[str, list[bool]] = {form: [] for form in examples}
            for _, scene in scenes(detector, photos[:PHOTOS_A_KIND]):
                for form, shown in examples.items():
                    boxed[form] += [bool(len(detector.detect(scene, [example]))) for example in shown]
            print(
                f"a {kind} on photos of a {label}:", {form: f"{sum(hit)} of {len(hit)}" for form, hit in boxed.items()}
            )


def rejection(detector: Detector, sets: Sets) -> None:
    """In each photo, the surest wrong box is rejected."""
    for name in ("aquarium", "chess"):
        data, before, lost, wrong_gone = sets(name), 0, 0, 0
        for sample, scene in scenes(detector, data.samples):
            found = detector.detect(scene, data.names)
            taken = matches(found, sample, named=True)
            if (taken < 0).any() and (taken >= 0).any():
                row = int(np.argmax(taken < 0))
                rejected = NotThis(str(found.data["class_name"][row]), scene, found.xyxy[row])
                still = matches(detector.detect(scene, [*data.names, rejected]), sample, named=True)
                before += int((taken >= 0).sum())
                lost += len(set(taken[taken >= 0]) - set(still))
                wrong_gone += int((taken < 0).sum() - (still < 0).sum())
        print(
            f"{name}: {lost} of {before} right boxes lost ({lost / max(1, before):.1%}), {wrong_gone} wrong ones gone"
        )


def wait(detector: Detector, sets: Sets) -> None:
    """In first answers of the same photo, by processor time, with nothing remembered."""
    detector, ratios, clear = Detector(detector.checkpoint, detector.hardware), [], []
    samples = [sample for sample in sets("coco").samples if sample.boxes]
    detector.detect(samples[-1].path, ["person"], closer=True)
    for sample in samples[:TIMED]:
        words, start = sorted(sample.present)[:3], time.process_time()
        seconds = [time.process_time() - start for _ in detector.answers(sample.path, words)]
        ratios.append(seconds[-1] / seconds[0])
        if all(_side(box, sample) > LARGE for box in sample.boxes if box.label in words):
            clear.append(ratios[-1])
    print(f"large things only: median {np.median(clear):.2f} ({len(clear)} photos)")
    print(f"all: median {np.median(ratios):.2f}, worst {max(ratios):.2f} ({len(ratios)} photos)")


PARTS = {"objects": objects, "counts": counts, "kinds": kinds, "rejection": rejection, "time": wait}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument("--checkpoint")
    parser.add_argument("--photos", type=int, help="only the first so many of each set")
    parser.add_argument("--unscored", action="store_true", help="on teach- and training photos, for trying a change")
    args = parser.parse_args()
    folders = {"source": "train-coco"} | ({"coco": "train-voc"} if args.unscored else {})

    def sets(name: str) -> LabelledSet:
        folder = folders.get(name, f"{'teach' if args.unscored else 'eval'}-{name}")
        data = read_labelled(args.data / folder, strict_boxes=False)
        return data if name in ("source", "coco") else data.only(data.samples[: args.photos])

    detector = load_detector(args.checkpoint)
    for part in args.parts:
        PARTS[part](detector, sets)


if __name__ == "__main__":
    main()
