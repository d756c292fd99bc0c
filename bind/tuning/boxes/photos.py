"""A boxed photo as a lesson keeps it, and the folds that let each photo check what the others taught."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from bind.data.sample import Box, Sample
from bind.inference.scene import Scene
from bind.model.network import ImageEmbedding
from bind.tuning.course import unit_boxes

FOLDS = 3


class Labels(NamedTuple):
    """What is known of one word in one photo. Boxes are xyxy in the unit square."""

    things: Tensor  # (n, 4)
    deleted: Tensor  # (n, 4) known to be wrong
    crowds: Tensor  # (n, 4) neither right nor wrong
    checked: bool  # whether all the rest of the photo is wrong too

    @property
    def known(self) -> bool:
        return self.checked or len(self.things) + len(self.deleted) > 0


class BoxedPhoto(NamedTuple):
    sample: Sample
    size: tuple[int, int]
    embedding: ImageEmbedding  # in half precision, since a lesson holds many
    deleted: Sequence[Box]

    @classmethod
    def of(cls, sample: Sample, scene: Scene, deleted: Sequence[Box]) -> "BoxedPhoto":
        return cls(sample, scene.size, ImageEmbedding(*(part.half().cpu() for part in scene.whole)), deleted)

    def labels(self, word: str) -> Labels:
        """A box without a name may be of any word."""
        boxes = self.sample.boxes
        return Labels(
            unit_boxes((box for box in boxes if box.label == word and not box.crowd), self.size),
            unit_boxes((box for box in self.deleted if box.label == word), self.size),
            unit_boxes((box for box in boxes if box.label is None or box.label == word and box.crowd), self.size),
            word in self.sample.checked,
        )

    @property
    def patches(self) -> Tensor:
        return self.embedding.patches[0].float()


def assign_folds(photos: Sequence[Sequence[Labels]]) -> Tensor:
    """Each photo's fold (P,). The photos of the rarest words are dealt out first, so that each word is in many."""
    words_in = [[word for word, labels in enumerate(photo) if len(labels.things)] for photo in photos]
    frequency = Counter(word for words in words_in for word in words)
    rarest = [min(words, key=frequency.__getitem__, default=-1) for words in words_in]
    order = sorted(range(len(photos)), key=lambda photo: (frequency[rarest[photo]], rarest[photo]))
    return torch.tensor(order).argsort() % FOLDS


def training_masks(photos: Sequence[Sequence[Labels]], folds: Tensor) -> tuple[Tensor, Tensor]:
    """-> which photos each version of each word learns from (P, FOLDS + 1, W), and which words can be checked (W,).

    Version k leaves out fold k, and the last leaves out none. A word whose boxes all lie in one fold can spare none.
    """
    boxed = torch.tensor([[len(labels.things) > 0 for labels in photo] for photo in photos])
    deleted = torch.tensor([[len(labels.deleted) > 0 for labels in photo] for photo in photos])
    telling = torch.where(boxed.any(0), boxed, deleted)
    in_fold = folds[:, None] == torch.arange(FOLDS + 1)
    checkable = (in_fold[:, :, None] & telling[:, None]).any(0).sum(0) > 1
    return ~(in_fold[:, :, None] & checkable), checkable
