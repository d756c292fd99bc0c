"""Box geometry. Every box here lies in the unit square, and its format is in its name."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

POOLED_SHARE = 0.8  # of a box's width and height; its rim is mostly background


def cxcywh_to_xyxy(cxcywh: Tensor) -> Tensor:
    centre, size = cxcywh.chunk(2, -1)
    return torch.cat([centre - size / 2, centre + size / 2], -1)


def xyxy_to_cxcywh(xyxy: Tensor) -> Tensor:
    low, high = xyxy.chunk(2, -1)
    return torch.cat([(low + high) / 2, high - low], -1)


def area(xyxy: Tensor) -> Tensor:
    return (xyxy[..., 2:] - xyxy[..., :2]).clamp_min(0).prod(-1)


def intersection(a_xyxy: Tensor, b_xyxy: Tensor) -> Tensor:
    """The shared area. Like the measures below it broadcasts: pass `a[:, None]` and `b` for all pairs."""
    low, high = torch.maximum(a_xyxy[..., :2], b_xyxy[..., :2]), torch.minimum(a_xyxy[..., 2:], b_xyxy[..., 2:])
    return (high - low).clamp_min(0).prod(-1)


def iou(a_xyxy: Tensor, b_xyxy: Tensor) -> Tensor:
    shared = intersection(a_xyxy, b_xyxy)
    return shared / (area(a_xyxy) + area(b_xyxy) - shared).clamp_min(1e-12)


def inside(a_xyxy: Tensor, b_xyxy: Tensor) -> Tensor:
    """The share of a that lies in b."""
    return intersection(a_xyxy, b_xyxy) / area(a_xyxy).clamp_min(1e-12)


def generalized_iou(a_xyxy: Tensor, b_xyxy: Tensor) -> Tensor:
    shared = intersection(a_xyxy, b_xyxy)
    union = (area(a_xyxy) + area(b_xyxy) - shared).clamp_min(1e-12)
    low, high = torch.minimum(a_xyxy[..., :2], b_xyxy[..., :2]), torch.maximum(a_xyxy[..., 2:], b_xyxy[..., 2:])
    return shared / union - 1 + union / (high - low).prod(-1).clamp_min(1e-12)


def patch_centres(grid: int, device: torch.device | None = None) -> Tensor:
    """(grid * grid, 2) as x, y, row by row."""
    steps = (torch.arange(grid, device=device) + 0.5) / grid
    return torch.stack(torch.meshgrid(steps, steps, indexing="xy"), -1).flatten(0, 1)


def patch_at(xy: Tensor, grid: int) -> Tensor:
    """The index of the patch that holds each point (..., 2)."""
    column, row = (xy * grid).long().clamp(0, grid - 1).unbind(-1)
    return row * grid + column


def roi_weights(cxcywh: Tensor, grid: int) -> Tensor:
    """RoIAlign to one cell, as a matrix: (..., 4) -> (..., grid * grid), each row summing to 1."""
    edges = torch.arange(grid + 1, device=cxcywh.device) / grid
    centre, reach = cxcywh[..., :2, None], POOLED_SHARE / 2 * cxcywh[..., 2:, None]
    cover = (torch.minimum(centre + reach, edges[1:]) - torch.maximum(centre - reach, edges[:-1])).clamp_min(0)
    return F.normalize((cover[..., 1, :, None] * cover[..., 0, None, :]).flatten(-2), p=1, dim=-1)


def roi_pool(patches: Tensor, xyxy: Tensor) -> Tensor:
    """The mean of one picture's patches (grid * grid, D) over each box (..., 4) -> (..., D)."""
    return roi_weights(xyxy_to_cxcywh(xyxy).to(patches.device), math.isqrt(len(patches))) @ patches


def nms(xyxy: Tensor, overlap: float) -> Tensor:
    """Non-maximum suppression of boxes that come best first -> which to keep."""
    same = (iou(xyxy[:, None], xyxy) > overlap).triu(1).numpy()
    kept = torch.ones(len(xyxy), dtype=torch.bool)
    keep = kept.numpy()
    for index in np.flatnonzero(same.any(1)):
        if keep[index]:
            keep &= ~same[index]
    return kept
