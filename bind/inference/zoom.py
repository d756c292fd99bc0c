"""Where a query's boxes give reason to zoom, and how the boxes of several zoom levels become one list."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from bind.inference import tiles
from bind.inference.tiles import Window
from bind.model.boxes import area, inside, iou, nms
from bind.model.search import Trace

MOST_OBJECTS = 1000
UNSEEN = -4.0  # the logit of a box in a window that shows its place and has nothing there
FAINT = -6.0  # boxes below this logit take no part
SAME = 0.5  # the IoU at which two windows' boxes are one object
# By level: the size in patches under which a box is a reason to zoom, and how many sure such boxes a tile needs.
SMALL, REASON = (5.0, 5.0, 3.5), (0.02, 3.0, 14.0)
# An object's logit is a sum of its logit so far, its logit in the new tiles, and the better of the two. The weights
# were fitted on validation photos, and go by its size so far in patches: the smaller, the more the tiles count.
SIZES = 1.5, 3.0, 6.0, 12.0
EARLIER, CLOSER, BETTER, BIAS = (0.2, 0.3, 0.42, 0.55), (0.7, 0.5, 0.3, 0.15), 0.25, (0.45, 0.2, 0.0, -0.1)
SMALL_EXAMPLE = 3.0, 2.5, 2.0
DETAILED = 1600  # pixels of the shorter side, from which a closer look everywhere takes two levels
SURE, LARGE = 0.75, 16.0  # any other box is a reason for the first zoom too, unless it is so sure or so large
CROWD = 1.0  # sure boxes
DENSE, LENIENT = 10, 1.0  # among so many sure boxes, a coarser window that missed one counts only so far against it
GROUP, GROUP_PENALTY = 4, 3.0  # a box that is filled by so many sure ones is their crowd, and not one of them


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


def next_tiles(last: Look, boxes: Boxes, candidates: Sequence[Window]) -> list[Window]:
    """The few tiles of the level after `last`'s that cover its small boxes.

    Doubtful boxes count by their confidence, so a bright map with many anchors and no sure box is a reason too.
    """
    confidence, size = boxes.logit.sigmoid(), last.patches_across(boxes.xyxy)
    doubtful = (confidence < SURE) & (size < LARGE) & (last.level == 0)
    weight = confidence * ((size < SMALL[last.level]) | doubtful)
    if weight.sum() < REASON[last.level]:
        return []
    held = tiles.holds(torch.tensor(candidates)[:, None], boxes.xyxy) * weight  # (tiles, boxes)
    if weight.sum() >= CROWD:  # every tile with some of the crowd, so that all of it is judged alike
        busy = held.sum(1).amax() >= REASON[last.level]
        return [tile for tile, part in zip(candidates, held.sum(1), strict=True) if busy and part >= 0.3]
    chosen = []
    while held.sum(1).amax() >= REASON[last.level]:
        chosen.append(best := int(held.sum(1).argmax()))
        held = held * (held[best] == 0)
    return [candidates[index] for index in sorted(chosen)]


def too_small(last: Look, examples: Tensor) -> bool:
    """Whether a box that was pointed at is so small that its kind may have gone unseen anywhere."""
    return bool((last.patches_across(examples) < SMALL_EXAMPLE[last.level]).any())


def fuse(earlier: Boxes, looks: Sequence[Look]) -> Boxes:
    """The boxes so far, and the latest level's among `looks` -> one list. Windows that agree make a box surer."""
    latest = {index: look for index, look in enumerate(looks) if look.level == looks[-1].level}
    coarser = looks[min(latest) - 1]
    windows = torch.tensor([look.window for look in latest.values()], dtype=torch.float32)
    seen = [look.boxes(index) for index, look in latest.items()]
    uncut = [boxes.rows(tiles.holds(window, boxes.xyxy)) for window, boxes in zip(windows, seen, strict=True)]
    every = Boxes.join([earlier, *uncut])
    every = every.rows(every.logit > FAINT)
    if not len(every.logit):
        return earlier
    source = (every.origin[:, 0] - min(latest) + 1).clamp_min(0)  # 0 for the boxes so far, then each tile
    leaders = every.rows(nms(every.xyxy, SAME))
    cluster = (iou(leaders.xyxy[:, None], every.xyxy) > SAME).int().argmax(0)

    votes = (every.logit.sigmoid() * torch.where(source > 0, 1.5, 1.0))[:, None]
    totals = torch.zeros(len(leaders.logit), 5).index_add(0, cluster, votes * F.pad(every.xyxy, (0, 1), value=1))
    xyxy = totals[:, :4] / totals[:, 4:]

    logits = torch.full((len(xyxy) * (1 + len(latest)),), UNSEEN)
    logits = logits.scatter_reduce(0, cluster * (1 + len(latest)) + source, every.logit, "amax").view(len(xyxy), -1)
    before, in_tiles = logits[:, 0], logits[:, 1:]
    shown = tiles.holds(windows, xyxy[:, None]) | (in_tiles > UNSEEN)
    now = (in_tiles * shown).sum(1) / shown.sum(1).clamp_min(1)
    before = torch.maximum(before, now - LENIENT) if (leaders.logit > 0).sum() >= DENSE else before
    size = coarser.patches_across(xyxy).log().numpy()
    weights = (torch.from_numpy(np.interp(size, np.log(SIZES), row)).float() for row in (EARLIER, CLOSER, BIAS))
    fused = next(weights) * before + next(weights) * now + next(weights) + BETTER * torch.maximum(before, now)
    logit = torch.where(shown.any(1) & (leaders.logit > UNSEEN), fused, leaders.logit)
    boxes = Boxes(xyxy, logit, leaders.origin).ranked().rows(torch.arange(min(len(xyxy), MOST_OBJECTS)))
    return _without_groups(boxes)


def _without_groups(boxes: Boxes) -> Boxes:
    likely = boxes.xyxy[boxes.logit > -1]
    members = (inside(likely, boxes.xyxy[:, None]) > 0.8) & (area(likely) < 0.3 * area(boxes.xyxy)[:, None])
    filled = (members * area(likely)).sum(1) / area(boxes.xyxy)
    is_group = (members.sum(1) >= GROUP) & (filled * members.sum(1) > 1.2)
    return boxes._replace(logit=boxes.logit - GROUP_PENALTY * is_group).ranked()
