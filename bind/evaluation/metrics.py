"""Average precision of COCO results, through pycocotools."""

import contextlib
import io
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from bind.data.sample import LabelledSet, Sample

Result = dict[str, Any]  # image_id, category_id, bbox, score
RESULTS_A_PHOTO = 100  # COCO's rule


@dataclass(frozen=True, eq=False)
class Scores:
    figures: dict[str, float]  # in percent
    precision: NDArray[np.float64]  # at IoU 0.5 and 101 even steps of recall, the mean over the classes
    verdicts: NDArray[np.int8]  # for each result at IoU 0.5: 1 right, 0 wrong, -1 not judged


def as_results(sample: Sample, xyxy: NDArray[Any], classes: NDArray[Any], scores: NDArray[Any]) -> list[Result]:
    """One photo's best boxes, in its pixels."""
    xywh = np.hstack([xyxy[:, :2], xyxy[:, 2:] - xyxy[:, :2]]).astype(float).round(2)
    return [
        {"image_id": sample.id, "category_id": int(classes[i]), "bbox": xywh[i].tolist(), "score": float(scores[i])}
        for i in np.argsort(-scores, kind="stable")[:RESULTS_A_PHOTO]
    ]


def _truth(data: LabelledSet, number: dict[int | str, int]) -> COCO:
    ids, boxes = {category.name: category.id for category in data.categories}, []
    for sample in data.samples:
        for box in sample.boxes:
            area = box.size[0] * box.size[1] if box.area is None else box.area
            boxes.append((sample, ids[box.label or ""], [*box.xyxy[:2], *box.size], area, box.crowd))
        # Where a class is not fully labelled, an unmatched box is let off, as in a crowd.
        boxes += [
            (sample, ids[name], [0, 0, *(sample.size or ())], 1, True) for name in sample.present - sample.checked
        ]
    truth = COCO()
    truth.dataset = {
        "info": {},
        "images": [{"id": n} for n in number.values()],
        "categories": [{"id": c.id} for c in data.categories],
        "annotations": [
            {"id": n, "image_id": number[sample.id], "category_id": c, "bbox": bbox, "area": area, "iscrowd": crowd}
            for n, (sample, c, bbox, area, crowd) in enumerate(boxes, 1)
        ],
    }
    truth.createIndex()
    return truth


def score(data: LabelledSet, results: list[Result]) -> Scores:
    known = {sample.id: {category.id for category in data.judged(sample)} for sample in data.samples}
    number = {sample.id: n for n, sample in enumerate(data.samples)}
    rows = [n for n, result in enumerate(results) if result["category_id"] in known[result["image_id"]]]
    verdicts = np.full(len(results), -1, dtype=np.int8)
    if not rows:
        return Scores({"AP": 0.0, "AP50": 0.0}, np.zeros(101), verdicts)
    with contextlib.redirect_stdout(io.StringIO()):
        truth = _truth(data, number)
        found = truth.loadRes([results[n] | {"image_id": number[results[n]["image_id"]]} for n in rows])
        run = COCOeval(truth, found, "bbox")
        run.params.areaRng, run.params.maxDets = run.params.areaRng[:2], [RESULTS_A_PHOTO]  # all sizes, and small
        run.evaluate()
        run.accumulate()
    for pair in run.evalImgs:
        if pair and pair["aRng"] == run.params.areaRng[0]:
            scored = [rows[n - 1] for n in pair["dtIds"]]
            verdicts[scored] = np.where(pair["dtIgnore"][0], -1, pair["dtMatches"][0] > 0)
    precision = run.eval["precision"][..., 0]  # (IoU, recall, class, size); -1 where a class has no true box
    parts = {"AP": precision[..., 0], "AP50": precision[0, ..., 0], "AP75": precision[5, ..., 0]}
    parts["AP small"] = precision[..., 1]
    for split in ("novel", "base"):
        members = [c.id for c in data.categories if c.split == split]
        parts[f"AP50 {split}"] = parts["AP50"][:, np.isin(run.params.catIds, members)]
    figures = {name: round(100 * float(p[p >= 0].mean()), 1) for name, p in parts.items() if (p >= 0).any()}
    curves = parts["AP50"][:, parts["AP50"][0] >= 0]
    return Scores(figures, curves.mean(1) if curves.size else np.zeros(101), verdicts)


def at_threshold(
    data: LabelledSet, results: list[Result], verdicts: NDArray[np.int8], threshold: float
) -> dict[str, float]:
    """What a user sees at one confidence, in percent."""
    shown = np.array([result["score"] >= threshold for result in results], dtype=bool)
    right, wrong = int((shown & (verdicts == 1)).sum()), int((shown & (verdicts == 0)).sum())
    true = sum(not box.crowd for sample in data.samples for box in sample.boxes)
    ids = {category.name: category.id for category in data.categories}
    absent = {(sample.id, ids[name]) for sample in data.samples for name in sample.checked - sample.present}
    boxed = {(r["image_id"], r["category_id"]) for r, passes in zip(results, shown, strict=True) if passes}
    shares = {
        "precision": right / max(1, right + wrong),
        "recall": right / max(1, true),
        "absent words boxed": len(boxed & absent) / max(1, len(absent)),
    }
    return {name: round(100 * share, 2) for name, share in shares.items()}
