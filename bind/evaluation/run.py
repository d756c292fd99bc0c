"""Runs a detector over a COCO-format set, with its class names or with example pictures as the queries."""

import random
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from tqdm import tqdm

from bind.data.coco import CocoImage, CocoSet, check_size
from bind.errors import InputError
from bind.evaluation.metrics import Result, as_results, judged_classes
from bind.files import content_key
from bind.inference.detector import Detector
from bind.inference.queries import Example
from bind.inference.scene import Scene

SMALLEST_EXAMPLE = 32  # pixels a side, COCO's bound for "small"; nobody would point at less


def choose_examples(
    source: CocoSet, scored: CocoSet, shots: int, seed: int
) -> dict[str, list[tuple[CocoImage, tuple[float, ...]]]]:
    """For each scored class, random boxes from `source`, one a photo. A photo that is scored too is never used."""
    scored_keys = {content_key(scored.paths[image.id]) for image in scored.images}
    phrases, options = {c.id: c.phrase for c in source.categories}, defaultdict(list)
    for image in source.images:
        if content_key(source.paths[image.id]) not in scored_keys:
            for box in source.boxes[image.id]:
                if not box.iscrowd and min(box.bbox[2:]) > 0:
                    options[phrases[box.category_id]].append((image, box))
    chosen = {}
    for phrase in (c.phrase for c in scored.categories):
        if not options[phrase]:
            raise InputError(f"The example set has no box of “{phrase}” outside the scored photos.")
        random.Random(f"{seed} {phrase}").shuffle(options[phrase])
        options[phrase].sort(key=lambda pair: pair[1].bbox[2] * pair[1].bbox[3] < SMALLEST_EXAMPLE**2)
        by_photo: dict[int | str, tuple[CocoImage, tuple[float, ...]]] = {}
        for image, box in options[phrase]:
            by_photo.setdefault(image.id, (image, box.xyxy))
        chosen[phrase] = list(by_photo.values())[:shots]
    return chosen


def example_queries(detector: Detector, source: CocoSet, scored: CocoSet, shots: int, seed: int) -> list[Example]:
    examples = []
    for phrase, pairs in tqdm(choose_examples(source, scored, shots, seed).items(), "Encoding examples", unit="class"):
        for image, xyxy in pairs:
            scene = detector.encode(source.paths[image.id])
            check_size(image.file_name, scene.size, (image.width, image.height))
            examples.append(Example(phrase, scene, xyxy))
    return examples


def evaluate(
    detector: Detector, data: CocoSet, examples: list[Example] | None = None, scenes: Iterable[Scene] | None = None
) -> list[Result]:
    """COCO results at any confidence. `scenes` are the set's photos, if they are already encoded."""
    results: list[Result] = []
    scenes = scenes or detector.encode_many(data.paths[image.id] for image in data.images)
    phrases = {c.id: c.phrase for c in data.categories}
    for image, scene in zip(tqdm(data.images, "Detecting", unit="photo", delay=2), scenes, strict=True):
        check_size(image.file_name, scene.size, (image.width, image.height))
        if not (classes := judged_classes(data, image)):
            continue
        asked = [phrases[c] for c in classes]
        findings = {
            f.name: f for f in detector.explain(scene, [e for e in examples if e.name in asked] if examples else asked)
        }
        own = [findings[phrase] for phrase in asked]
        xyxy, scores = np.concatenate([f.xyxy for f in own]), np.concatenate([f.confidence for f in own])
        results += as_results(image, xyxy, np.repeat(classes, [len(f.xyxy) for f in own]), scores)
    return results
