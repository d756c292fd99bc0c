"""Teaches on the `teach-` sets and scores the first answer on the `eval-` sets.

python -m benchmarks.tuning data boxes
python -m benchmarks.tuning data captions
python -m benchmarks.tuning data time
python -m benchmarks.tuning data earlier OLD-CHECKPOINT...
"""

import argparse
import functools
import itertools
import random
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from benchmarks.remembered import load_detector
from bind import Detector
from bind.data.captions.words import words_of
from bind.data.pictures import TILED_SIDE
from bind.data.sample import LabelledSet, Sample
from bind.data.sets import read_labelled
from bind.evaluation.metrics import at_threshold, score
from bind.evaluation.run import evaluate
from bind.inference.scene import Scene
from bind.tuning.lesson import Lesson, Outcome
from bind.tuning.syllabus import Syllabus

WILD = "aquarium bccd bikeparts chess flying football fruit hardhat money pothole raccoon rebar".split()  # noqa: SIM905
CAPTIONED = ("hardhat", "raccoon", "bccd", "chess", "pothole", "aquarium")
KEPT = ("raccoon", "bccd", "chess", "pothole")
SEEDS, MADE_UP = (0, 1, 2), ("zorb", "blicket", "wug")
EVERYDAY, UNTAUGHT = 50, ("person", "chair", "cup")  # photos of `val-coco`, and words that no set teaches


def read(folder: Path, word: str | None = None) -> LabelledSet:
    """`word` renames a set's one class."""
    data = read_labelled(folder, strict_boxes=False)
    if not word:
        return data
    samples = [
        replace(sample, boxes=tuple(replace(box, label=word) for box in sample.boxes), checked=frozenset({word}))
        for sample in data.samples
    ]
    return LabelledSet(samples, [data.categories[0]._replace(name=word)])


def chosen(data: LabelledSet, count: int, seed: int) -> list[Sample]:
    boxed = [sample for sample in data.samples if sample.boxes]
    return random.Random(seed).sample(boxed, min(count, len(boxed)))


def captioned(samples: Sequence[Sample]) -> list[Sample]:
    words = words_of([["a photo of a " + " and a ".join(sorted(sample.present))] for sample in samples])
    return [Sample(s.name, s.path, captions=(tuple(said),)) for s, said in zip(samples, words, strict=True)]


def encoder(detector: Detector) -> Callable[[Sample], Scene]:
    """Encodes each photo once."""
    scenes: dict[Path, Scene] = {}

    def encode(sample: Sample) -> Scene:
        if sample.path not in scenes:
            scenes[sample.path] = detector.encode(sample.picture(TILED_SIDE))
        return scenes[sample.path]

    return encode


def teach(detector: Detector, photos: list[Sample], encode: Callable[[Sample], Scene], seed: int = 0) -> Outcome:
    *_, last = Lesson(detector, Syllabus.of(photos, seed), {photo: encode(photo) for photo in photos})
    assert last.outcome
    return last.outcome


def scored(detector: Detector, data: LabelledSet, encode: Callable[[Sample], Scene]) -> list[float]:
    """AP50, and the precision and recall at the default confidence."""
    results = evaluate(detector, data, scenes=list(map(encode, data.samples)), closer=False)
    scores = score(data, results)
    shown = at_threshold(data, results, scores.verdicts, detector.threshold)
    return [scores.figures["AP50"], shown["precision"], shown["recall"]]


def elsewhere(detector: Detector, outcome: Outcome, everyday: Sequence[Scene]) -> str:
    """What a lesson does in everyday photos."""
    tuned, ask = detector.with_tuning(outcome.tuning), functools.partial(Detector.detect, closer=False, shared=True)
    same = all(ask(tuned, scene, UNTAUGHT, 0) == ask(detector, scene, UNTAUGHT, 0) for scene in everyday[:3])
    boxed = sum(len(ask(tuned, scene, outcome.taught)) > 0 for scene in everyday) if outcome.taught else 0
    return (
        f"untaught words {'are the same' if same else 'CHANGED'}; boxes in {boxed} of {len(everyday)} everyday photos"
    )


def summary(figures: Sequence[Sequence[float]]) -> str:
    ap50, precision, recall = np.array(figures).T
    spread = f"({ap50.min():.1f} to {ap50.max():.1f})"
    return f"AP50 {ap50.mean():.1f} {spread}, precision {precision.mean():.0f}, recall {recall.mean():.0f}"


def boxes(folder: Path, sets: Sequence[str]) -> None:
    detector, means = load_detector(), dict[int, list[list[list[float]]]]()
    everyday = list(map(encoder(detector), read(folder / "val-coco").samples[:EVERYDAY]))
    for name in sets or WILD:
        encode, source, data = encoder(detector), read(folder / f"teach-{name}"), read(folder / f"eval-{name}")
        means.setdefault(0, []).append([scored(detector, data, encode)])
        print(f"{name}, untaught: {summary(means[0][-1])}")
        for count in (5, 30):
            outcomes = [teach(detector, chosen(source, count, seed), encode, seed) for seed in SEEDS]
            figures = [scored(detector.with_tuning(outcome.tuning), data, encode) for outcome in outcomes]
            means.setdefault(count, []).append(figures)
            print(f"{name}, {count} photos: {summary(figures)}; helped: {[each.verdict.helped for each in outcomes]}")
        print(f"{name}: {elsewhere(detector, outcomes[0], everyday)}", flush=True)
    for count, by_set in means.items():
        print(f"mean, {count} photos: {summary(np.mean(by_set, 0))}")


def captions(folder: Path, sets: Sequence[str]) -> None:
    detector = load_detector()
    everyday = list(map(encoder(detector), read(folder / "val-coco").samples[:EVERYDAY]))
    for name in sets or CAPTIONED:
        encode, before, after, outcomes = encoder(detector), list[list[float]](), [], []
        for seed in SEEDS:
            word = MADE_UP[seed] if name == "raccoon" else None
            source, data = read(folder / f"teach-{name}", word), read(folder / f"eval-{name}", word)
            before.append(before[0] if before and not word else scored(detector, data, encode))
            outcomes.append(teach(detector, captioned(chosen(source, 10 if word else 30, seed)), encode, seed))
            tuned = detector.with_tuning(outcomes[-1].tuning)
            after.append(scored(tuned, data, encode) if outcomes[-1].taught else before[-1])
        print(f"{name}: {summary(before)} -> {summary(after)}; {[(o.taught, o.verdict.helped) for o in outcomes]}")
        print(f"{name}: {elsewhere(detector, outcomes[0], everyday)}", flush=True)


def earlier(folder: Path, checkpoints: Sequence[str]) -> None:
    """Words taught on earlier weights: their AP50 there, and on the shipped ones."""
    detector = load_detector()
    for name, checkpoint in itertools.product(KEPT, checkpoints):
        old, word = load_detector(checkpoint), MADE_UP[0] if name == "raccoon" else None
        source, data = read(folder / f"teach-{name}", word), read(folder / f"eval-{name}", word)
        photos, encode_then, encode_now = chosen(source, 20, 0), encoder(old), encoder(detector)
        lessons = {"captions": captioned(photos)} | ({"boxes": photos} if "edges" in old.checkpoint.parts else {})
        for kind, samples in lessons.items():  # boxes came to teach with the edge network, in 0.4.0
            tuning = teach(old, samples, encode_then).tuning
            then = scored(old.with_tuning(tuning), data, encode_then)
            now = scored(detector.with_tuning(tuning), data, encode_now)
            print(f"{name}, {kind}, {old.fingerprint}: {summary([then])} -> {summary([now])}", flush=True)


def timing(folder: Path, sets: Sequence[str]) -> None:
    """In processor time on one thread, so that other work on the machine does not count."""

    def seconds(work: Callable[[], object]) -> float:
        start = time.process_time()
        work()
        return time.process_time() - start

    torch.set_num_threads(1)
    detector, remembering = Detector.from_pretrained(), load_detector()
    for name in sets or WILD:
        data, encode = read(folder / f"teach-{name}"), encoder(remembering)
        photos = chosen(data, 30, 0)
        scenes = list(map(encode, photos))
        detector.detect(scenes[0], data.names, closer=False)  # so that the words are read before the clock starts
        answers = [functools.partial(detector.detect, photo.path, data.names, closer=False) for photo in photos[:3]]
        answer = statistics.median(map(seconds, answers))
        lesson = seconds(functools.partial(teach, detector, photos, encode))
        print(f"{name}: {len(data.names)} words, {lesson:.1f} s, or {lesson / answer:.1f} first answers", flush=True)


def main() -> None:
    parts = {"boxes": boxes, "captions": captions, "time": timing, "earlier": earlier}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", choices=parts)
    parser.add_argument("sets", nargs="*", help="only these, such as hardhat")
    args = parser.parse_args()
    parts[args.part](args.data, args.sets)


if __name__ == "__main__":
    main()
