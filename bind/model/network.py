"""Everything that is trained: the towers' features and prompts in, anchors and boxes out."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from bind.model.alignment import Alignment
from bind.model.anchors import AnchorProposalNetwork
from bind.model.decoder import Decoder
from bind.model.layers import zeroed
from bind.model.towers import LOOK, TAPS, Features


class View(NamedTuple):
    """All that the network knows of a batch of pictures before any query."""

    patches: Tensor  # (B, N, D): what prompts are compared with
    memory: Tensor  # (B, width, h, w): what the decoder reads


class Neck(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.Dropout(0.1), nn.Linear(LOOK * len(TAPS), width), nn.LayerNorm(width))
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.Conv2d(width, width, 3, padding=1), nn.GELU(), zeroed(nn.Conv2d(width, width, 1)))
            for _ in range(2)
        )

    def forward(self, dino: Tensor) -> Tensor:
        x = self.project(dino).permute(0, 3, 1, 2)
        for block in self.blocks:
            x = x + block(x)
        return x


class Network(nn.Module):
    def __init__(self, width: int = 256, layers: int = 6) -> None:
        super().__init__()
        self.alignment, self.neck = Alignment(), Neck(width)
        self.apn, self.decoder = AnchorProposalNetwork(width), Decoder(width, layers)

    def see(self, features: Features) -> View:
        return View(self.alignment.patches(features), self.neck(features.dino).float())

    def decode(
        self, view: View, queries: Tensor, similarity: Tensor, slot: Tensor, patch: Tensor, logit: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Each anchor (B, N) is a query's slot, a patch and the APN's logit there."""
        photo, grid = torch.arange(len(slot), device=slot.device)[:, None], view.memory.shape[-1]
        content = view.memory.flatten(2).mT[photo, patch]
        return self.decoder(
            content + self.apn.embed(patch, logit, grid),
            queries[photo, slot],
            self.apn.first_boxes(content, patch, grid),
            similarity[photo, slot],
            view.memory,
            slot[..., None] == slot[:, None],
        )
