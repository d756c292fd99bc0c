"""The anchor proposal network (APN): where each query is worth decoding."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bind.model.boxes import patch_centres
from bind.model.layers import mlp, zeroed

CHANNELS = 16


class AnchorProposalNetwork(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.from_memory = nn.Conv2d(width, CHANNELS, 1)
        self.from_similarity = nn.Conv2d(1, CHANNELS, 5, padding=2)
        self.refine = nn.Sequential(
            nn.ReLU(),
            nn.Conv2d(CHANNELS, CHANNELS, 3, padding=2, dilation=2),
            nn.ReLU(),
            zeroed(nn.Conv2d(CHANNELS, 1, 3, padding=1)),
        )
        self.positions = nn.Parameter(0.02 * torch.randn(1, width, 16, 16))
        self.extent = mlp(width, width, 4, start_at_zero=True)

    def forward(self, similarity: Tensor, memory: Tensor) -> Tensor:
        """Sharpens each query's similarity map (B, S, h, w) into logits with one peak an object."""
        seen = self.from_similarity(similarity.flatten(0, 1)[:, None] / 4).unflatten(0, similarity.shape[:2])
        shift = self.refine((seen + self.from_memory(memory)[:, None]).flatten(0, 1)).reshape(similarity.shape)
        return similarity - 1 + 2 * shift.float()

    def peaks(self, logits: Tensor) -> Tensor:
        """The MaxPool of Eq. 6: the logits where they are local maxima, and -inf elsewhere."""
        return logits.masked_fill(logits < F.max_pool2d(logits, 3, 1, 1), -torch.inf)

    def embed(self, patch: Tensor, logit: Tensor, grid: int) -> Tensor:
        """Eq. 7: each anchor's positional embedding, scaled by its score."""
        positions = F.interpolate(self.positions, (grid, grid), mode="bilinear").flatten(2)[0].T
        return logit.sigmoid()[..., None] * positions[patch]

    def first_boxes(self, content: Tensor, patch: Tensor, grid: int) -> Tensor:
        """The box that the decoder starts from, cxcywh, for the memory at each anchor."""
        before, after = (0.08 * self.extent(content).float().clamp(-4, 2.5).exp()).chunk(2, -1)
        return torch.cat([patch_centres(grid, patch.device)[patch] + (after - before) / 2, before + after], -1)
