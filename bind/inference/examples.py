"""Example pictures -> a prompt, and the boxes that a rejected example takes away."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from bind.inference.scene import Scene
from bind.inference.zoom import Boxes
from bind.model.alignment import Alignment, Cutout
from bind.model.boxes import iou
from bind.model.prompts import Prompts

ALIKE = 0.85  # the likeness from which a box may be a rejected one's look-alike
MARGIN = 0.05  # by which it must be more like that than like what was wanted


class Shown(NamedTuple):
    """A box in some picture."""

    scene: Scene
    xyxy: Tensor  # (4,) in its unit square
    here: bool  # it is the picture that is searched

    def cut(self, alignment: Alignment, word: Prompts | None = None) -> Cutout:
        return self.scene.cut(self.xyxy, self.scene.windows, alignment, word)


def example_prompt(alignment: Alignment, cutouts: Sequence[Cutout], same_picture: bool) -> Prompts:
    region, backdrop = (torch.stack(part).mean(0, keepdim=True) for part in zip(*cutouts, strict=True))
    return alignment.examples(region, torch.tensor([same_picture], device=region.device), backdrop)


def without_rejected(
    alignment: Alignment, scene: Scene, boxes: Boxes, rejected: Sequence[Shown], wanted: Sequence[Shown]
) -> Boxes:
    """Drops each rejected box, and those that are more like it than like the examples and the query's other boxes."""
    for shown in rejected:
        if shown.here:
            boxes = boxes.rows(iou(boxes.xyxy, shown.xyxy) < 0.5)
    if not len(boxes.logit):
        return boxes
    origin = alignment.whiten(scene.whole.patches[0].mean(0))

    def direction(regions: Tensor) -> Tensor:
        return F.normalize(alignment.whiten(regions) - origin, dim=-1).cpu()

    found = direction(torch.stack([Shown(scene, xyxy, True).cut(alignment).region for xyxy in boxes.xyxy]))
    unwanted, *examples = (
        found @ direction(torch.stack([shown.cut(alignment).region for shown in group])).T
        for group in filter(None, (rejected, wanted))
    )
    weighted = found * boxes.logit.sigmoid()[:, None] ** 2
    typical = (found * F.normalize(weighted.sum(0) - weighted, dim=-1)).sum(1, keepdim=True)  # leaves each one out
    bar = (torch.cat([typical, *examples], 1).amax(1) + MARGIN).clamp_min(ALIKE)
    return boxes.rows(unwanted.amax(1) < bar)
