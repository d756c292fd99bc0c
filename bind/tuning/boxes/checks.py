"""How well one word's boxes agree with a photo's labels, at IoU 0.5."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bind.data.sample import Sample
from bind.model.boxes import inside, iou
from bind.tuning.boxes.photos import Labels
from bind.tuning.verdict import Check, Count, improved

TOLERANCE = 0.02  # of AP50: a smaller change is noise
HANDICAP = 0.5  # of AP50, shared among a word's photos: what the checked versions lose by not seeing all of them
PLENTY = 12  # photos: with so many, a word must show a gain
POOLED = 4  # photos' worth of say that the lesson as a whole has on each word


class Predicted(NamedTuple):
    xyxy: Tensor  # (n, 4) in the unit square
    confidence: Tensor  # (n,)

    def above(self, threshold: float) -> "Predicted":
        return Predicted(*(part[self.confidence >= threshold] for part in self))


def _right_and_wrong(found: Predicted, labels: Labels) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """A thing is found by its surest box. Where the photo was not checked, only a deleted box is known to be wrong."""
    overlap, right = iou(found.xyxy[:, None], labels.things).numpy(), np.zeros(len(found.xyxy), dtype=bool)
    for box in found.confidence.argsort(descending=True, stable=True).tolist() if overlap.size else []:
        if overlap[box].max() >= 0.5:
            right[box] = True
            overlap[:, overlap[box].argmax()] = 0
    in_crowd = (inside(found.xyxy[:, None], labels.crowds) > 0.5).any(1)
    deleted = (iou(found.xyxy[:, None], labels.deleted) > 0.5).any(1)
    return right, ~right & (deleted | ~in_crowd & labels.checked).numpy()


def average_precision(found: Sequence[Predicted], labels: Sequence[Labels]) -> float:
    """Over these photos, or 0 if they hold no thing."""
    if not (things := sum(len(photo.things) for photo in labels)):
        return 0
    order = torch.cat([photo.confidence for photo in found]).argsort(descending=True, stable=True).numpy()
    right, wrong = (np.concatenate(part)[order] for part in zip(*map(_right_and_wrong, found, labels), strict=True))
    precision = right.cumsum() / (right | wrong).cumsum().clip(1)
    return float(precision[right].sum() / things)


def check_of(photo: Sample, labels: Labels, before: Predicted, after: Predicted, threshold: float) -> Check:
    old, new = (
        Count(*(int(boxes.sum()) for boxes in _right_and_wrong(found.above(threshold), labels)))
        for found in (before, after)
    )
    return Check(photo, len(labels.things), old, new, (new.right - new.wrong) - (old.right - old.wrong))


class Evidence(NamedTuple):
    """How one word fared on the photos that it had not learned from."""

    checks: list[Check]
    change: float  # in AP50

    @property
    def photos(self) -> int:
        """That show the thing."""
        return sum(check.things > 0 for check in self.checks)


def falls_short(word: Evidence, lesson: Sequence[Evidence], taught_before: bool) -> bool:
    """Any sign of a fall keeps a taught word. An untaught one in few photos gets the benefit of the doubt."""
    gain = sum(check.gain for check in word.checks)
    if taught_before or not word.photos:
        return word.change < -TOLERANCE or (word.change <= TOLERANCE and gain < 0)
    if word.photos >= PLENTY and word.change <= TOLERANCE and not improved(word.checks):
        return True
    overall = sum(each.photos * each.change for each in lesson) / sum(each.photos for each in lesson)
    change = (word.photos * word.change + POOLED * overall) / (word.photos + POOLED)
    fell = change < -TOLERANCE - HANDICAP / word.photos and gain <= 0
    return fell or (change <= TOLERANCE and improved(word.checks) is False)
