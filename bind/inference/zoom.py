"""Where a query's boxes give reason to zoom, and how the boxes of several zoom levels become one list."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from bind.inference import tiles
from bind.inference.tiles import Window
from bind.model.boxes import area, inside
from bind.model.search import Trace

MOST_OBJECTS = 1000
UNSEEN = -4.0  # the logit of a box in a window that shows its place and has nothing there


class Boxes(NamedTuple):
    """One query's, best first."""

    xyxy: Tensor  # (n, 4) in the picture's unit square
    logit: Tensor  # (n,) that the box is right
    origin: Tensor  # (n, 2) the window, and the anchor in that window's trace

    def rows(self, index: Tensor) -> "Boxes":
        return Boxes(*(part[index] for part in self))

    def ranked(self) -> "Boxes":
        return self.rows(self.logit.argsort(descending=True, stable=True))

    @staticmethod
    def join(many: Sequence["Boxes"]) -> "Boxes":
        return Boxes(*map(torch.cat, zip(*many, strict=True))).ranked()


NO_BOXES = Boxes(torch.zeros(0, 4), torch.zeros(0), torch.zeros(0, 2, dtype=torch.long))


class Look(NamedTuple):
    """One query in one window."""

    level: int  # 0 for the first answer
    window: Window
    trace: Trace

    def boxes(self, index: int) -> Boxes:
        xyxy = self.trace.steps[-1]
        anchors = (self.trace.kept & (area(xyxy) > 0)).nonzero()
        logit = self.trace.confidence[anchors[:, 0]].logit(1e-7)
        return Boxes(tiles.from_tile(xyxy[anchors[:, 0]], self.window), logit, F.pad(anchors, (1, 0), value=index))

    def patches_across(self, xyxy: Tensor) -> Tensor:
        """The size of boxes of the picture, in this window's patches."""
        return area(tiles.into_tile(xyxy, self.window)).sqrt() * len(self.trace.similarity)


def first_boxes(looks: Sequence[Look]) -> Boxes:
    """Of the first answer, whose windows come first."""
    first = [look for look in looks if not look.level]
    if not any(len(look.trace.patch) for look in first):  # as for most words of a long list
        return NO_BOXES
    boxes = Boxes.join([look.boxes(index) for index, look in enumerate(first)])
    if len(first) == 1:
        return boxes
    seen_in = torch.tensor([look.window for look in first], dtype=torch.float32)[boxes.origin[:, 0]]
    leaders, xyxy = tiles.merge(boxes.xyxy, boxes.logit.sigmoid(), seen_in)
    return boxes.rows(leaders)._replace(xyxy=xyxy)


def next_tiles(looks: Sequence[Look], boxes: Boxes, candidates: Sequence[Window]) -> list[Window]:
    """Those of the next level's tiles that hold small or crowded boxes."""
    last = looks[-1]
    small = last.patches_across(boxes.xyxy) < 4
    reason = (inside(boxes.xyxy[:, None], torch.tensor(candidates)) > 0.95).T.float() @ (small * boxes.logit.sigmoid())
    return [tile for tile, weight in zip(candidates, reason.tolist(), strict=True) if weight > 0.5 * 8**last.level]


def fuse(looks: Sequence[Look]) -> Boxes:
    first = first_boxes(looks)
    closer = [look.boxes(index) for index, look in enumerate(looks) if look.level]
    if not closer:
        return first
    boxes = Boxes.join([first, *closer])
    seen_in = torch.tensor([look.window for look in looks], dtype=torch.float32)[boxes.origin[:, 0]]
    leaders, xyxy = tiles.merge(boxes.xyxy, boxes.logit.sigmoid(), seen_in)
    return boxes.rows(leaders)._replace(xyxy=xyxy).rows(torch.arange(min(len(leaders), MOST_OBJECTS)))
