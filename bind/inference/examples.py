"""Example pictures -> prompts, and what a rejected example takes away."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from bind.model.alignment import Alignment, Cutout
from bind.model.prompts import Prompts

ALIKE = 0.45


def prompt_for(alignment: Alignment, text: Prompts | None, examples: Sequence[Cutout], same_picture: bool) -> Prompts:
    """One prompt from a phrase's own, from examples' pooled patches, or halfway between the two."""
    parts = [] if text is None else [text]
    if parts and not examples:
        return parts[0]
    if examples:
        region, backdrop = (torch.stack(part).mean(0, keepdim=True) for part in zip(*examples, strict=True))
        parts.append(alignment.examples(region, torch.tensor([same_picture], device=region.device), backdrop))
    return Prompts(*(part.mean(0, keepdim=True) for part in Prompts.join(parts)))


def spared(alignment: Alignment, regions: Tensor, wanted: Sequence[Cutout], rejected: Sequence[Cutout]) -> Tensor:
    """The share of its confidence that each region keeps: none if it is a rejected one, all if it is unlike them.

    A region that is more like a wanted example than like any rejected one keeps all of it.
    """
    origin = alignment.whiten(torch.stack([cutout.backdrop for cutout in rejected]).mean(0))

    def direction(pooled: Tensor) -> Tensor:
        return F.normalize(alignment.whiten(pooled) - origin, dim=-1)

    def likeness(others: Sequence[Cutout]) -> Tensor:
        return (direction(regions) @ direction(torch.stack([other.region for other in others])).T).amax(1)

    unwanted = likeness(rejected)
    level = likeness(wanted).clamp(ALIKE, 0.99) if wanted else torch.full_like(unwanted, ALIKE)
    return (1 - (unwanted - level) / (0.8 * (1 - level))).clamp(0, 1).cpu()
