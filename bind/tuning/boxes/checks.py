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
from bind.tuning.verdict import Check, Count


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
