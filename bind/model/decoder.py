"""The built-in detector's decoder: one box for each anchor, refined layer by layer."""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bind.model.boxes import cxcywh_to_xyxy, patch_centres
from bind.model.layers import mlp, read_maps, zeroed

HEADS, POINTS, WINDOW, FREQUENCIES = 8, 6, 9, 8


class Decoded(NamedTuple):
    boxes: Tensor  # (layers + 1, B, N, 4) cxcywh: the first boxes, then each layer's
    match: Tensor  # (layers, B, N) logit: is this the query's object, boxed well?
    quality: Tensor  # (layers, B, N) logit: the box's IoU with its object, whatever that is called


def _box_code(cxcywh: Tensor, grid: int) -> Tensor:
    """Sines of the corners, and the log size in patches."""
    frequencies = math.pi * 2.0 ** torch.linspace(0, 5, FREQUENCIES, device=cxcywh.device)
    corners = cxcywh_to_xyxy(cxcywh)
    angle = (corners[..., None] * frequencies).flatten(-2)
    phase = corners * (2 * math.pi * grid)  # where in its patch each edge lies
    return torch.cat([angle.sin(), angle.cos(), phase.sin(), phase.cos(), (cxcywh[..., 2:] * grid).log() - 1.5], -1)


class BoxAttention(nn.Module):
    """Deformable cross-attention: each head reads its slice of the memory at a few points around the box."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.offsets = zeroed(nn.Linear(width, HEADS * POINTS * 2))
        self.weights = zeroed(nn.Linear(width, HEADS * POINTS))
        self.out = nn.Linear(width, width)
        angle = torch.arange(HEADS) * 2 * math.pi / HEADS
        rays = F.normalize(torch.stack([angle.cos(), angle.sin()], -1), p=math.inf, dim=-1)
        self.offsets.bias.data = (rays[:, None] * torch.linspace(0.4, 2.8, POINTS)[:, None]).flatten()

    def forward(self, x: Tensor, cxcywh: Tensor, values: Tensor) -> Tensor:
        batch, n, width = x.shape
        offsets = self.offsets(x).float().view(batch, n, HEADS, POINTS, 2)
        points = cxcywh[..., None, None, :2] + offsets / 4 * cxcywh[..., None, None, 2:]
        seen = F.grid_sample(values, points.permute(0, 2, 3, 1, 4).flatten(0, 1) * 2 - 1, align_corners=False)
        weights = self.weights(x).float().view(batch, n, HEADS, POINTS).permute(0, 2, 3, 1).flatten(0, 1).softmax(1)
        return self.out((seen * weights[:, None]).sum(2).view(batch, width, n).mT)


class DecoderLayer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.from_window = nn.Linear(2 * WINDOW**2, width)
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.cross_attention = BoxAttention(width)
        self.feed_forward = mlp(width, 2 * width, width)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))

    def forward(
        self, x: Tensor, cxcywh: Tensor, position: Tensor, maps: Tensor, values: Tensor, apart: Tensor
    ) -> Tensor:
        window = cxcywh[..., None, :2] + (patch_centres(WINDOW, x.device) - 0.5) * 1.5 * cxcywh[..., None, 2:]
        x = x + self.from_window(read_maps(maps, window))
        q, k, v = self.qkv(self.norms[0](x) + position).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        attention = ((q * q.shape[-1] ** -0.5) @ k.mT).masked_fill(apart[:, None], -torch.inf).softmax(-1)
        x = x + self.out((attention @ v).transpose(1, 2).flatten(2))
        x = x + self.cross_attention(self.norms[1](x) + position, cxcywh, values)
        return x + self.feed_forward(self.norms[2](x))


class Decoder(nn.Module):
    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.position = mlp(8 * FREQUENCIES + 10, width, width)
        self.layers = nn.ModuleList(DecoderLayer(width) for _ in range(layers))
        self.norm = nn.LayerNorm(width)
        self.box_head = mlp(width, width, width, 4, start_at_zero=True)
        self.score_head = mlp(width, width, 2, start_at_zero=True)

    def forward(self, anchors: Tensor, box: Tensor, maps: Tensor, memory: Tensor, group: Tensor) -> Decoded:
        """Q + A (B, N, width), their first boxes and their maps. An anchor sees only those of its own `group`."""
        grid = memory.shape[-1]
        values = memory.reshape(len(memory) * HEADS, -1, grid, grid).contiguous()  # shared by the layers
        apart = group[..., None] != group[:, None]
        x, boxes, states = anchors, [box], []
        for layer in self.layers:
            box = box.detach()
            x = layer(x, box, self.position(_box_code(box, grid)), maps, values, apart)
            states.append(self.norm(x))
            shift, stretch = (self.box_head(states[-1]).float() / 2).chunk(2, -1)
            centre, size = box.chunk(2, -1)
            box = torch.cat([centre + shift * size, (size * stretch.clamp(-2, 2).exp()).clamp(0.004, 1.2)], -1)
            boxes.append(box)
        match, quality = self.score_head(torch.stack(states)).float().unbind(-1)
        return Decoded(torch.stack(boxes), match, quality)
