"""Teaches on the `teach-` sets, with captions made from their labels and no boxes, and scores on the `eval-` sets.

python -m benchmarks.tuning data accuracy
python -m benchmarks.tuning data cost
"""

import argparse
import random
import resource
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from benchmarks.remembered import load_detector
from bind import Detector
from bind.checkpoint.tuning import Tuning
from bind.data.captions.words import words_of
from bind.data.sample import LabelledSet, Sample
from bind.data.sets import read_labelled
from bind.evaluation.metrics import Result, at_threshold, score
from bind.evaluation.run import evaluate
from bind.inference.scene import Scene
from bind.tuning.lesson import Lesson
from bind.tuning.syllabus import Syllabus

SETS, SEEDS, MADE_UP = ("aquarium", "bccd", "chess", "hardhat", "pothole"), (0, 1, 2), ("zorb", "blicket", "wug")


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


def captioned(data: LabelledSet, count: int, seed: int) -> list[Sample]:
    samples = random.Random(seed).sample([sample for sample in data.samples if sample.boxes], count)
    words = words_of([["a photo of a " + " and a ".join(sorted(sample.present))] for sample in samples])
    return [Sample(s.name, s.path, captions=(tuple(said),)) for s, said in zip(samples, words, strict=True)]


def teach(detector: Detector, photos: list[Sample], seed: int = 0) -> Tuning:
    *_, last = Lesson(detector, Syllabus.of(photos, seed))
    assert last.outcome
    return last.outcome.tuning


def judged(detector: Detector, data: LabelledSet, scenes: list[Scene]) -> tuple[float, float, float]:
    scores = score(data, results := evaluate(detector, data, scenes=scenes))
    shown = at_threshold(data, results, scores.verdicts, detector.threshold)
    return scores.figures["AP50"], shown["precision"], shown["recall"]


def accuracy(folder: Path) -> None:
    detector, tunings, gains = load_detector(None), {}, []
    for name in ("raccoon", *SETS):
        scenes, figures = list[Scene](), []
        for seed in SEEDS:
            word = MADE_UP[seed] if name == "raccoon" else None
            data = read(folder / f"eval-{name}", word)
            scenes = scenes or list(detector.encode_many(sample.path for sample in data.samples))
            photos = captioned(read(folder / f"teach-{name}", word), 10 if word else 30, seed)
            tuned = tunings[f"{name} {seed}"] = detector.with_tuning(teach(detector, photos, seed))
            figures.append([*judged(detector, data, scenes), *judged(tuned, data, scenes)])
        print(name, "AP50, precision and recall, before and after:", figures, np.mean(figures, 0).round(1), flush=True)
        gains += [np.mean(figures, 0)] * (name in SETS)
    print("mean of the five sets, before and after:", np.mean(gains, 0).round(1), flush=True)
    forgetting(detector, tunings, read(folder / "eval-coco"))


def forgetting(detector: Detector, tunings: dict[str, Detector], data: LabelledSet) -> None:
    """A tuning changes only its own words' prompts, so COCO is searched again only where it has one of them."""
    words = {name: own.tuning.words for name, own in tunings.items() if own.tuning}
    changed = [n for n, own in tunings.items() if own.tuning and any(own.tuning.find(c.name) for c in data.categories)]
    results: dict[str, list[Result]] = {name: [] for name in ("untuned", *changed)}
    boxed = Counter[tuple[str, str]]()
    for sample in tqdm(data.samples, "eval-coco", unit="photo"):
        scene = detector.encode(sample.path)
        for name, own in results.items():
            own += evaluate(tunings.get(name, detector), data.only([sample]), scenes=[scene])
        for name in filter(words.get, words):
            boxed.update((name, word) for word in set(tunings[name].detect(scene, words[name]).data["class_name"]))
    for name, own in results.items():
        scores = score(data, own)
        print("eval-coco", name, scores.figures | at_threshold(data, own, scores.verdicts, detector.threshold))
    print(f"{len(tunings) - len(changed)} of {len(tunings)} tunings change no COCO class.")
    for name, own_words in words.items():
        print(name, "% of photos boxed:", {word: 100 * boxed[name, word] / len(data.samples) for word in own_words})


def cost(folder: Path) -> None:
    detector = Detector.from_pretrained()
    photos = captioned(read(folder / "teach-bccd"), 30, 0)
    detector.detect(photos[0].path, "warming up")
    start = time.perf_counter()
    for photo in photos:
        detector.encode(photo.path)
    encoded = time.perf_counter()
    teach(detector, photos)
    print(f"30 photos: tuning takes {(time.perf_counter() - encoded) / (encoded - start):.2f} of encoding", flush=True)

    del detector
    detector = load_detector(None)  # the towers take the same time for each photo, so they are left out here
    coco = read(folder / "train-coco")
    photos = captioned(coco.only(coco.samples[:200]), 180, 0)
    photos += [photo for name in ("raccoon", *SETS) for photo in captioned(read(folder / f"teach-{name}"), 55, 0)]
    random.Random(0).shuffle(photos)
    for photo in photos:
        detector.encode(photo.path)
    for count in (125, 250, 500):
        start = time.perf_counter()
        teach(detector, photos[:count])
        seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        print(f"{count} photos: {seconds / count:.2f} s a photo without the towers, peak {peak:.2f} GB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", choices=("accuracy", "cost"))
    args = parser.parse_args()
    {"accuracy": accuracy, "cost": cost}[args.part](args.data)


if __name__ == "__main__":
    main()
