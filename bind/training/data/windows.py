"""Square windows of an image's patches: a random crop that needs no pass of the towers, and makes a step cheaper."""

import dataclasses
from typing import NamedTuple

import torch
from torch import Tensor

from bind.model.boxes import area, xyxy_to_cxcywh
from bind.training.data.images import VISIBLE
from bind.training.data.labels import Labels


class PatchWindow(NamedTuple):
    left: int
    top: int
    side: int

    @classmethod
    def around_a_box(cls, labels: Labels, side: int, grid: int) -> "PatchWindow":
        centre = xyxy_to_cxcywh(labels.xyxy[(labels.weight**3).multinomial(1)[0]])[:2] * grid
        left, top = (centre - side * (0.15 + 0.7 * torch.rand(2))).round().clamp(0, grid - side).int().tolist()
        return cls(left, top, side)

    def of_map(self, values: Tensor) -> Tensor:
        """(h, w, channels) -> (side, side, channels)."""
        return values[self.top : self.top + self.side, self.left : self.left + self.side]

    def of_labels(self, labels: Labels, grid: int) -> Labels:
        """In the window's unit square. A box that is mostly outside is neither right nor wrong."""
        uncut = (labels.xyxy * grid - torch.tensor([self.left, self.top] * 2)) / self.side
        xyxy = uncut.clamp(0, 1)
        shown, weight = area(xyxy) > 0, labels.weight * (area(xyxy) >= VISIBLE * area(uncut))
        return dataclasses.replace(
            labels, xyxy=xyxy[shown], word=labels.word[shown], weight=weight[shown], colours=None, crops=None
        )
