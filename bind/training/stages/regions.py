"""Regions and their embeddings: proposals that know no class, and RoIAlign by sampling."""

import torch
from torch import Tensor

from bind.model.alignment import Alignment
from bind.model.boxes import POOLED_SHARE, patch_at, patch_centres, xyxy_to_cxcywh
from bind.model.features import Features

POINTS = 4  # a region is read once in each quarter


def pool(alignment: Alignment, features: Features, xyxy: Tensor) -> tuple[Tensor, Tensor]:
    """RoIAlign of boxes (B, R, 4) that computes only the patches it reads -> R (B, R, patch), and the adapter's shifts.

    In training each point falls at random within its quarter, so that every patch of a box is taught in time.
    """
    centre, size = xyxy_to_cxcywh(xyxy)[:, :, None].chunk(2, -1)
    offsets = patch_centres(2, xyxy.device) - 0.5
    if alignment.training:
        offsets = offsets + (torch.rand(*xyxy.shape[:2], POINTS, 2, device=xyxy.device) - 0.5) / 2
    at = patch_at(centre + POOLED_SHARE * offsets * size, features.dino.shape[1])
    patches, shift = alignment(features, at.flatten(1))
    return patches.unflatten(1, (-1, POINTS)).mean(2), shift


def grown_boxes(look: Tensor, count: int) -> Tensor:
    """Proposals that no label has shaped: the extent of what looks like a random patch. (h, w, look) -> xyxy."""
    centres = patch_centres(len(look), look.device)
    look = torch.nn.functional.normalize(look.flatten(0, 1), dim=-1)
    seeds = torch.randint(len(look), (count,), device=look.device)
    likeness = (look[seeds] @ look.T).float() - 0.5 * torch.cdist(centres[seeds], centres)
    member = (likeness > 0.35 + 0.3 * torch.rand(count, 1, device=look.device)).float()[..., None]
    middle = (member * centres).sum(1) / member.sum(1)
    variance = (member * (centres - middle[:, None]).square()).sum(1) / member.sum(1)
    reach = (3 * variance + 0.25 / len(look)).sqrt()  # half the side of a filled box with that variance
    return torch.cat([middle - reach, middle + reach], -1).clamp(0, 1)


def random_boxes(count: int) -> Tensor:
    centre, size = torch.rand(count, 2), 0.02 * 20 ** torch.rand(count, 1) * 2 ** (torch.rand(count, 2) - 0.5)
    return torch.cat([centre - size / 2, centre + size / 2], -1).clamp(0, 1)


def draw(weights: Tensor, count: int) -> Tensor:
    """Up to `count` distinct indices, each as likely as its weight."""
    possible = min(count, int((weights > 0).sum()))
    return (weights / torch.empty_like(weights).exponential_().clamp_min(1e-12)).topk(possible).indices
