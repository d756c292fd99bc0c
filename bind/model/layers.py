"""Small layers that the parts of the network share."""

from itertools import pairwise
from typing import TypeVar

import torch.nn.functional as F
from torch import Tensor, nn

Layer = TypeVar("Layer", nn.Linear, nn.Conv2d)


def zeroed(layer: Layer) -> Layer:
    """A layer that starts by adding nothing."""
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def mlp(*widths: int, start_at_zero: bool = False) -> nn.Sequential:
    linears = [nn.Linear(a, b) for a, b in pairwise(widths)]
    if start_at_zero:
        zeroed(linears[-1])
    return nn.Sequential(*[layer for linear in linears for layer in (linear, nn.ReLU(inplace=True))][:-1])


def read_maps(maps: Tensor, points: Tensor) -> Tensor:
    """Each anchor's own maps (B, N, 2, h, w) at its own points (B, N, P, 2) -> (B, N, 2 * P)."""
    seen = F.grid_sample(maps.flatten(0, 1), points.flatten(0, 1)[:, None] * 2 - 1, align_corners=False)
    return seen.reshape(*maps.shape[:2], -1) - 1
