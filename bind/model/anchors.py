"""The anchor proposal network (APN): where each query is worth decoding, and a first box there."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bind.model.boxes import patch_centres
from bind.model.layers import mlp, read_maps, zeroed

CHANNELS = 16
STRONG = -1.4  # a logit
RAYS, RADII = 8, (1, 2, 3, 5, 8, 12, 18)  # where a first box reads its maps; radii in patches


class AnchorProposalNetwork(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.from_memory = nn.Conv2d(width, CHANNELS, 1)
        self.from_query = zeroed(nn.Linear(width, 2 * CHANNELS))
        self.from_similarity = nn.Conv2d(2, CHANNELS, 5, padding=2)
        self.refine = nn.Sequential(
            nn.ReLU(inplace=True),
            nn.Conv2d(CHANNELS, CHANNELS, 3, padding=2, dilation=2),
            nn.ReLU(inplace=True),
            zeroed(nn.Conv2d(CHANNELS, 1, 3, padding=1)),
        )
        self.positions = nn.Parameter(0.02 * torch.randn(1, width, 16, 16))
        self.from_rays = nn.Linear(2 * (RAYS * len(RADII) + 1), width)
        self.extent = mlp(width, width, 4, start_at_zero=True)

    def forward(self, similarity: Tensor, queries: Tensor, memory: Tensor) -> Tensor:
        """Sharpens each query's similarity map (B, S, h, w) into logits with one peak an object."""
        below_best = similarity - similarity.amax((2, 3), keepdim=True)
        maps = torch.stack([similarity / 4 + 1, below_best / 4 + 1], -1).flatten(0, 1).permute(0, 3, 1, 2)
        seen = self.from_similarity(maps).permute(0, 2, 3, 1).unflatten(0, similarity.shape[:2])  # (B, S, h, w, C)
        gain, offset = self.from_query(queries)[:, :, None, None].chunk(2, -1)
        seen = (seen + offset).addcmul_(self.from_memory(memory).permute(0, 2, 3, 1)[:, None], 1 + gain)
        shift = self.refine(seen.flatten(0, 1).permute(0, 3, 1, 2)).reshape(similarity.shape)
        return similarity - 1 + 2 * shift.float()

    def peaks(self, logits: Tensor) -> Tensor:
        """The MaxPool of Eq. 6: the logits where they are local maxima, and -inf elsewhere.

        Things in a crowd lie a patch or two apart, so a diagonal neighbour hides no peak, and a strong patch needs to
        be the best only along its row or its column.
        """
        around = F.pad(logits, (1, 1, 1, 1), value=-torch.inf)
        in_row = logits >= torch.maximum(around[..., 1:-1, :-2], around[..., 1:-1, 2:])
        in_column = logits >= torch.maximum(around[..., :-2, 1:-1], around[..., 2:, 1:-1])
        return logits.where(torch.where(logits > STRONG, in_row | in_column, in_row & in_column), -torch.inf)

    def positional_filter(self, logits: Tensor, floor: float, cap: int) -> Tensor:
        """S of Eq. 6 for maps (..., h, w): the score at each map's best `cap` peaks above `floor`, and zero elsewhere.

        The anchors are the patches where it is not zero.
        """
        peaks = self.peaks(logits).flatten(-2)
        best, where = peaks.topk(min(cap, peaks.shape[-1]))
        scores = best.sigmoid()
        return torch.zeros_like(peaks).scatter(-1, where, scores * (scores > floor)).view_as(logits)

    def embed(self, patch: Tensor, logit: Tensor, maps: Tensor) -> Tensor:
        """Eq. 7, each anchor's positional embedding scaled by its score, plus how its maps fall off around it."""
        grid = maps.shape[-1]
        positions = F.interpolate(self.positions, (grid, grid), mode="bilinear").flatten(2)[0].T
        angle = torch.arange(RAYS, device=patch.device) * 2 * math.pi / RAYS
        rays = torch.stack([angle.cos(), angle.sin()], -1) * angle.new_tensor(RADII)[:, None, None] / grid
        points = patch_centres(grid, patch.device)[patch][..., None, :] + F.pad(rays.flatten(0, 1), (0, 0, 1, 0))
        return logit.sigmoid()[..., None] * positions[patch] + self.from_rays(read_maps(maps, points))

    def first_boxes(self, anchors: Tensor, patch: Tensor, grid: int) -> Tensor:
        """The box that the decoder starts from, cxcywh. An anchor knows its query, so "eye" and "cat" differ."""
        before, after = (2 / grid * self.extent(anchors).float().clamp(-4, 3.5).exp()).chunk(2, -1)
        return torch.cat([patch_centres(grid, patch.device)[patch] + (after - before) / 2, before + after], -1)
