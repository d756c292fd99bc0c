"""Runs a detector over a labelled set, with its class names or with example pictures as the queries."""

import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from tqdm import tqdm

from bind.data.pictures import TILED_SIDE
from bind.data.sample import Box, LabelledSet, Sample
from bind.errors import InputError
from bind.evaluation.metrics import Result, as_results
from bind.inference.answer import Finding
from bind.inference.detector import Detector
from bind.inference.queries import Example
from bind.inference.scene import Scene

SMALLEST_EXAMPLE = 32  # pixels a side, COCO's bound for "small"; nobody would point at less


def choose_examples(
    source: LabelledSet, scored: LabelledSet, shots: int, seed: int
) -> dict[str, list[tuple[Sample, Box]]]:
    """For each scored class, random boxes from `source`, one a photo. A photo that is scored too is never used."""
    scored_keys, options = {sample.key for sample in scored.samples}, defaultdict(list)
    for sample in source.samples:
        for box in sample.boxes:
            if sample.key not in scored_keys and not box.crowd and min(box.size) > 0:
                options[box.label].append((sample, box))
    chosen = {}
    for name in scored.names:
        if not options[name]:
            raise InputError(f"The example set has no box of “{name}” outside the scored photos.")
        random.Random(f"{seed} {name}").shuffle(options[name])
        options[name].sort(key=lambda option: option[1].size[0] * option[1].size[1] < SMALLEST_EXAMPLE**2)
        by_photo: dict[Sample, Box] = {}
        for sample, box in options[name]:
            by_photo.setdefault(sample, box)
        chosen[name] = list(by_photo.items())[:shots]
    return chosen


def _blank(data: LabelledSet, name: str) -> str:
    return f"#{data.names.index(name)}"


def example_queries(
    detector: Detector, source: LabelledSet, scored: LabelledSet, shots: int, seed: int
) -> list[Example]:
    """Under names that say nothing, or the class's word would join its examples."""
    return [
        Example(_blank(scored, name), detector.encode(sample.picture(TILED_SIDE)), box.xyxy)
        for name, chosen in tqdm(
            choose_examples(source, scored, shots, seed).items(), "Encoding examples", unit="class"
        )
        for sample, box in chosen
    ]


def results_of(data: LabelledSet, sample: Sample, findings: Sequence[Finding]) -> list[Result]:
    """One photo's findings, each named after its class, as COCO results."""
    ids = {category.name: category.id for category in data.categories}
    classes = np.repeat([ids[finding.name] for finding in findings], [len(finding.xyxy) for finding in findings])
    xyxy = np.concatenate([finding.xyxy for finding in findings])
    return as_results(sample, xyxy, classes, np.concatenate([finding.confidence for finding in findings]))


def evaluate(
    detector: Detector,
    data: LabelledSet,
    examples: list[Example] | None = None,
    scenes: Iterable[Scene] | None = None,
    closer: bool | None = None,
) -> list[Result]:
    """COCO results at any confidence. `scenes` are the set's photos, if they are already encoded."""
    results: list[Result] = []
    scenes = scenes or detector.encode_many(sample.picture(TILED_SIDE) for sample in data.samples)
    for sample, scene in zip(tqdm(data.samples, "Detecting", unit="photo", delay=2), scenes, strict=True):
        if names := [category.name for category in data.judged(sample)]:
            named = {_blank(data, name) if examples else name: name for name in names}
            queries = [example for example in examples if example.name in named] if examples else names
            findings = detector.explain(scene, queries, closer=closer)
            results += results_of(data, sample, [replace(found, name=named[found.name]) for found in findings])
    return results
