"""The built-in detector's decoder: one box for each anchor, refined layer by layer."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bind.model.boxes import cxcywh_to_xyxy, patch_centres
from bind.model.layers import mlp, zeroed
from bind.model.towers import MEANING

HEADS, POINTS, WINDOW = 8, 6, 7


def _window(maps: Tensor, cxcywh: Tensor) -> Tensor:
    """Each anchor's own map (B, N, h, w), sampled over 1.5 times its box -> (B, N, 49)."""
    points = cxcywh[..., None, :2] + (patch_centres(WINDOW, maps.device) - 0.5) * 1.5 * cxcywh[..., None, 2:]
    seen = F.grid_sample(maps.flatten(0, 1)[:, None] + 6, points.flatten(0, 1)[:, None] * 2 - 1, align_corners=False)
    return seen.reshape(*cxcywh.shape[:2], -1) / 4 - 1


def _box_code(cxcywh: Tensor) -> Tensor:
    """Sines of the corners and the log size, (..., 66)."""
    frequencies = math.pi * 2.0 ** torch.linspace(0, 6, 8, device=cxcywh.device)
    angle = (cxcywh_to_xyxy(cxcywh)[..., None] * frequencies).flatten(-2)
    return torch.cat([angle.sin(), angle.cos(), cxcywh[..., 2:].log() / 2 + 1], -1)


class BoxAttention(nn.Module):
    """Deformable cross-attention: each head reads a few points placed relative to the box."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.values = nn.Conv2d(width, width, 1)
        self.offsets = zeroed(nn.Linear(width, HEADS * POINTS * 2))
        self.weights = zeroed(nn.Linear(width, HEADS * POINTS))
        self.out = nn.Linear(width, width)

    def forward(self, x: Tensor, cxcywh: Tensor, memory: Tensor) -> Tensor:
        batch, n, width = x.shape
        offsets = self.offsets(x).float().view(batch, n, HEADS, POINTS, 2)
        points = cxcywh[..., None, None, :2] + offsets / 4 * cxcywh[..., None, None, 2:]
        values = self.values(memory).float().reshape(batch * HEADS, -1, *memory.shape[2:])
        seen = F.grid_sample(values, points.transpose(1, 2).flatten(0, 1) * 2 - 1, align_corners=False)
        weights = self.weights(x).view(batch, n, HEADS, POINTS).softmax(-1).transpose(1, 2).flatten(0, 1)
        return self.out((seen * weights[:, None]).sum(-1).view(batch, width, n).mT)


class DecoderLayer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.from_window = nn.Linear(WINDOW**2, width)
        self.qk, self.v, self.out = nn.Linear(width, 2 * width), nn.Linear(width, width), nn.Linear(width, width)
        self.cross_attention = BoxAttention(width)
        self.feed_forward = mlp(width, 4 * width, width)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))

    def forward(
        self, x: Tensor, cxcywh: Tensor, position: Tensor, window: Tensor, memory: Tensor, together: Tensor
    ) -> Tensor:
        x = x + self.from_window(window)
        y = self.norms[0](x) + position
        q, k, v = (t.unflatten(-1, (HEADS, -1)).transpose(1, 2) for t in (*self.qk(y).chunk(2, -1), self.v(y)))
        x = x + self.out(F.scaled_dot_product_attention(q, k, v, together[:, None]).transpose(1, 2).flatten(2))
        x = x + self.cross_attention(self.norms[1](x) + position, cxcywh, memory)
        return x + self.feed_forward(self.norms[2](x))


class Decoder(nn.Module):
    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.from_query = zeroed(nn.Linear(MEANING, width))
        self.position = mlp(66, width, width)
        self.layers = nn.ModuleList(DecoderLayer(width) for _ in range(layers))
        self.norm = nn.LayerNorm(width)
        self.box_head = mlp(width, width, width, 4, start_at_zero=True)
        self.quality_head = mlp(width, width, 1)

    def forward(
        self, anchors: Tensor, queries: Tensor, box: Tensor, maps: Tensor, memory: Tensor, together: Tensor
    ) -> tuple[Tensor, Tensor]:
        """-> the boxes (layers + 1, B, N, 4) as cxcywh, and the last ones' predicted IoU as a logit."""
        x = anchors.float() + self.from_query(F.normalize(queries, dim=-1) * 4)
        boxes = [box]
        for layer in self.layers:
            x = layer(x, box, self.position(_box_code(box)), _window(maps, box), memory, together)
            shift, stretch = (self.box_head(self.norm(x)).float() / 2).chunk(2, -1)
            centre, size = box.chunk(2, -1)
            box = torch.cat([centre + shift * size, (size * stretch.clamp(-2, 2).exp()).clamp(0.004, 1.2)], -1)
            boxes.append(box)
        return torch.stack(boxes), self.quality_head(self.norm(x))[..., 0].float()
