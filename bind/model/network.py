"""Everything that is trained: the towers' features and prompts in, anchors and boxes out."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bind.model.alignment import Alignment
from bind.model.anchors import AnchorProposalNetwork
from bind.model.decoder import Decoded, Decoder
from bind.model.features import Features, Widths
from bind.model.layers import zeroed


class ImageEmbedding(NamedTuple):
    """All that the network knows of a batch of pictures before any query."""

    patches: Tensor  # (B, N, patch): what prompts are compared with
    memory: Tensor  # (B, width, h, w): what the decoder reads


class Anchors(NamedTuple):
    """Places to decode, each (B, N)."""

    slot: Tensor  # whose query
    patch: Tensor
    logit: Tensor  # the APN's score there
    group: Tensor  # anchors of one group see each other


class Neck(nn.Module):
    """DINOv2's features -> the memory."""

    def __init__(self, width: int, widths: Widths) -> None:
        super().__init__()
        self.project, self.norm = nn.Linear(widths.look * widths.taps, width), nn.LayerNorm(width)
        narrow = width * 3 // 8
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.Conv2d(width, narrow, 3, padding=1), nn.GELU(), zeroed(nn.Conv2d(narrow, width, 1)))
            for _ in range(2)
        )

    def forward(self, dino: Tensor) -> Tensor:
        x = self.norm(self.project(dino)).permute(0, 3, 1, 2)
        for block in self.blocks:
            x = x + block(x)
        return x.float()


class Network(nn.Module):
    def __init__(self, width: int, layers: int, widths: Widths) -> None:
        super().__init__()
        self.alignment, self.neck = Alignment(width, widths), Neck(width, widths)
        self.from_query = zeroed(nn.Linear(widths.meaning, width))
        self.apn, self.decoder = AnchorProposalNetwork(width), Decoder(width, layers)

    def embed(self, features: Features) -> ImageEmbedding:
        return ImageEmbedding(self.alignment(features)[0], self.neck(features.dino))

    def narrow(self, queries: Tensor) -> Tensor:
        """Q at the decoder's width."""
        return self.from_query(F.normalize(queries, dim=-1) * 8).float()

    def decode(self, embedding: ImageEmbedding, queries: Tensor, similarity: Tensor, anchors: Anchors) -> Decoded:
        """Narrowed queries (B, S, width) and their similarity maps (B, S, h, w) -> a box for each anchor."""
        slot, patch, logit, group = anchors
        photo, grid = torch.arange(len(slot), device=slot.device)[:, None], embedding.memory.shape[-1]
        # An anchor reads two maps, neither of which names a class: what fits its query, and what looks like it.
        look = embedding.patches[..., self.alignment.widths.meaning :]
        alike = (look[photo, patch] @ look.mT).float().unflatten(-1, (grid, grid))
        maps = torch.stack([similarity[photo, slot] / 4 + 2, 2 * alike + 0.5], 2)
        x = embedding.memory.flatten(2).mT[photo, patch] + queries[photo, slot] + self.apn.embed(patch, logit, maps)
        decoded = self.decoder(x, self.apn.first_boxes(x, patch, grid), maps, embedding.memory, group)
        return decoded._replace(match=decoded.match + logit)
