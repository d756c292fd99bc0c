"""How well typed requests are understood, with phrases made from a set's labels.

python -m benchmarks.language {wordings,places,relations,languages,parsing} [--coco FOLDER] [--hardhat FOLDER]
"""

import argparse
import statistics
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import supervision as sv
from numpy.typing import ArrayLike, NDArray

from benchmarks.nouns import LANGUAGES, NOUNS
from benchmarks.remembered import load_detector
from benchmarks.wordings import WORDINGS
from bind import Detector, InputError
from bind.data.captions.phrases import plural
from bind.data.pictures import TILED_SIDE
from bind.data.sample import LabelledSet, Sample
from bind.data.sets import read_labelled
from bind.evaluation.metrics import Result, as_results, score
from bind.inference.language import read
from bind.inference.language.resolution import resolve
from bind.inference.scene import Scene

Boxes = NDArray[Any]
CLEAR_GAP, CLEAR_RATIO = 0.05, 1.3  # of the picture's side, and of areas: below them a person would hesitate too
PHOTOS_A_NOUN = 8


def boxes_of(sample: Sample, name: str, crowd: bool = False) -> Boxes:
    return np.array([b.xyxy for b in sample.boxes if b.label == name and b.crowd == crowd], "float32").reshape(-1, 4)


def ask(detector: Detector, scene: Scene, text: str, closer: bool | None = False) -> Boxes:
    return deque(resolve(detector, scene, text, closer=closer), 1)[0].detections(detector.threshold).xyxy


def iou(first: ArrayLike, second: ArrayLike) -> Boxes:
    first, second = np.reshape(first, (-1, 4)), np.reshape(second, (-1, 4))
    return sv.box_iou_batch(first, second).reshape(len(first), len(second))


def wordings(detector: Detector, data: LabelledSet) -> None:
    """Each class, on the first photo in which its bare noun finds something."""
    same, asked, classes = Counter[str](), 0, 0
    for name in data.names:
        scenes = (detector.encode(sample.picture(TILED_SIDE)) for sample in data.samples if name in sample.present)
        for scene in scenes:
            if len(bare := detector.detect(scene, [name], closer=False).xyxy):
                classes += 1
                for wording in WORDINGS:
                    forms = {"one": name, "a": f"{'an' if name[0] in 'aeiou' else 'a'} {name}", "many": plural(name)}
                    text, asked = wording.format(**forms, MANY=plural(name).upper()), asked + 1
                    try:
                        same[name] += np.array_equal(ask(detector, scene, text), bare)
                    except InputError:
                        print("refused:", text)
                break
    print(f"{100 * same.total() / asked:.1f}% of {asked} requests for {classes} classes give the bare noun's boxes")
    print("not always:", {name: count for name, count in same.items() if count < len(WORDINGS)})


def clear_places(truth: Boxes, size: tuple[int, ...]) -> Iterator[tuple[str, int]]:
    """Each phrase that the labels answer beyond doubt, and the box that it means."""
    x, y = ((truth[:, :2] + truth[:, 2:]) / 2 / size).T
    scale = np.log(sv.Detections(truth).box_area) / np.log(CLEAR_RATIO) * CLEAR_GAP
    phrases = [("the {} on the left", x, 0), ("the {} on the right", -x, 0), ("the {} at the top", y, 0)]
    phrases += [("the {} at the bottom", -y, 0), ("the biggest {}", -scale, 0), ("the smallest {}", scale, 0)]
    phrases += [("the second {} from the left", x, 1)] * (len(truth) > 2)
    phrases += [("the {} in the middle", x, len(truth) // 2)] * (len(truth) % 2)
    for phrase, key, rank in phrases:
        order = key.argsort()
        if np.diff(key[order][max(rank - 1, 0) : rank + 2]).min() >= CLEAR_GAP:
            yield phrase, order[rank]


def places(detector: Detector, data: LabelledSet) -> None:
    right: dict[str, list[bool]] = defaultdict(list)
    for sample in data.samples:
        kinds = [name for name in sorted(sample.present) if len(boxes_of(sample, name)) > 1]
        if not (kinds := [name for name in kinds if not len(boxes_of(sample, name, crowd=True))]):
            continue
        scene = detector.encode(sample.picture(TILED_SIDE))
        found = detector.detect(scene, kinds, closer=False, shared=True)
        for number, name in enumerate(kinds):
            truth = boxes_of(sample, name)
            if (iou(truth, found.xyxy[found.class_id == number]).max(1, initial=0) >= 0.5).all():
                for phrase, meant in clear_places(truth, scene.size):
                    chosen = iou(truth[meant], ask(detector, scene, phrase.format(name)))
                    right[phrase].append(chosen.size == 1 and chosen.item() >= 0.5)
    for phrase, verdicts in (right | {"all": sum(right.values(), [])}).items():
        print(f"{phrase.format('X'):32}{100 * np.mean(verdicts):5.1f}% of {len(verdicts)}")


def who_has(people: Boxes, things: Boxes, on_the_head: bool) -> NDArray[np.int8]:
    """1 for a person who alone can have some labelled thing, 0 for one whom none touches, else -1."""
    reach = people.copy()
    if on_the_head:
        reach[:, 3] = (people[:, 1] + people[:, 3]) / 2
    covered = sv.box_iou_batch(reach, things, sv.OverlapMetric.IOS).reshape(len(people), len(things))
    near = covered > 0.1
    return np.where((near & (near.sum(0) == 1)).any(1), 1, np.where((covered > 0).any(1), -1, 0)).astype(np.int8)


def relations(detector: Detector, coco: LabelledSet, hardhat: LabelledSet, closer: bool | None) -> None:
    """On the photos that hold the thing. The hard hats' set has no people, so those are the boxes of "person"."""
    print(f"{'':32}{'people':>7}{'F1':>7}{'F1 among those found':>22}")
    for data, name in ((hardhat, "hard hat"), (coco, "tie"), (coco, "umbrella"), (coco, "backpack")):
        counts = {"with": Counter[str](), "without": Counter[str]()}
        for sample in data.samples:
            if name not in sample.present or (data is coco and "person" not in sample.present):
                continue
            scene = detector.encode(sample.picture(TILED_SIDE))
            everyone = ask(detector, scene, "person", closer)
            people = boxes_of(sample, "person") if data is coco else everyone
            has = who_has(people, boxes_of(sample, name), on_the_head=data is hardhat)
            is_found = iou(people, everyone).max(1, initial=0) >= 0.5
            for word, wanted in (("with", 1), ("without", 0)):
                shown = ask(detector, scene, f"person {word} {'an' if name == 'umbrella' else 'a'} {name}", closer)
                matches = iou(people, shown)
                is_shown = ((matches >= 0.5) & (matches == matches.max(0, initial=0))).any(1)
                nobody = matches.max(0, initial=0) < 0.5
                counts[word].update(
                    right=int((is_shown & (has == wanted)).sum()),
                    wrong=int((is_shown & (has == 1 - wanted)).sum()),
                    passed_over=int((~is_shown & is_found & (has == wanted)).sum()),
                    unseen=int((~is_shown & ~is_found & (has == wanted)).sum()),
                    nobody=0 if len(boxes_of(sample, "person", crowd=True)) else int(nobody.sum()),
                )
        for word, count in counts.items():
            among_found = 2 * count["right"] + count["wrong"] + count["passed_over"]
            f1 = [
                200 * count["right"] / max(1, n) for n in (among_found + count["unseen"] + count["nobody"], among_found)
            ]
            total = count["right"] + count["passed_over"] + count["unseen"]
            print(f"{f'person {word} {name}':32}{total:7}{f1[0]:7.1f}{f1[1]:22.1f}")


def languages(detector: Detector, data: LabelledSet) -> None:
    """Each noun on some photos that hold it. In quotes it passes the lexicon by, as every noun outside it does."""
    ids = {category.name: category.id for category in data.categories}
    results: dict[tuple[str, str], list[Result]] = defaultdict(list)
    samples: list[Sample] = []
    for noun, words in NOUNS.items():
        for sample in [sample for sample in data.samples if noun in sample.present][:PHOTOS_A_NOUN]:
            boxes = tuple(box for box in sample.boxes if box.label == noun)
            samples.append(
                alone := Sample(sample.name, sample.path, sample.size, boxes, (), frozenset([noun]), len(samples))
            )
            scene = detector.encode(sample.picture(TILED_SIDE))
            texts = {("English", "as typed"): noun}
            for language, word in zip(LANGUAGES, words, strict=True):
                texts |= {(language, "as typed"): word, (language, "without the lexicon"): f'"{word}"'}
            meanings = {key: read(text).targets[0].meaning for key, text in texts.items()}
            findings = {f.name: f for f in detector.explain(scene, list(meanings.values()), closer=False)}
            for key, meaning in meanings.items():
                xyxy, confidence = findings[meaning].xyxy, findings[meaning].confidence
                results[key] += as_results(alone, xyxy, np.full(len(xyxy), ids[noun]), confidence)
    figures = {key: score(data.only(samples), found).figures["AP50"] for key, found in results.items()}
    for (language, how), figure in figures.items():
        print(
            f"{language:12}{how:22}AP50 {figure:5.1f}{100 * figure / figures['English', 'as typed']:6.0f}% of English"
        )


def parsing(data: LabelledSet) -> None:
    texts = [wording.format(one="dog", a="a dog", many="dogs", MANY="DOGS") for wording in WORDINGS]
    texts += ["How many people on the left are not wearing a hard hat or a vest?", "Сколько собак и кошек на фото?"]
    texts += ["Combien de chiens et de chats y a-t-il sur la photo ?", "写真に人は何人いますか", "dgo, 🐶, Löffel"]

    def milliseconds(text: str) -> float:
        start = time.process_time()
        read(text)
        return 1000 * (time.process_time() - start)

    print(f"loading the word lists, once: {sum(map(milliseconds, texts)):.0f} ms")
    times = [statistics.median(milliseconds(text) for _ in range(9)) for text in texts]
    print(f"a request: median {statistics.median(times):.2f} ms, worst {max(times):.2f} ms")
    print(f"all {len(data.names)} class names in one text: {milliseconds(', '.join(data.names)):.1f} ms")
    names = {
        name
        for path in Path("data").glob("*/annotations.json")
        for name in read_labelled(path, strict_boxes=False).names
    }
    changed = [name for name in names if [(t.meaning, t.plain) for t in read(name).targets] != [(name, True)]]
    print(f"{len(changed)} of the {len(names)} class names in data/ are read as something else", *changed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=["wordings", "places", "relations", "languages", "parsing"])
    parser.add_argument("--coco", type=Path, default=Path("data/eval-coco"))
    parser.add_argument("--hardhat", type=Path, default=Path("data/eval-hardhat"))
    parser.add_argument("--first-answer", action="store_true", help="score relations without the closer look")
    args = parser.parse_args()
    detector, coco = load_detector(), read_labelled(args.coco)
    for part in args.parts:
        if part == "parsing":
            parsing(coco)
        elif part == "relations":
            relations(detector, coco, read_labelled(args.hardhat), False if args.first_answer else None)
        else:
            {"wordings": wordings, "places": places, "languages": languages}[part](detector, coco)


if __name__ == "__main__":
    main()
