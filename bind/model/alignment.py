"""Region-word alignment: patches and queries in one space, where their product is a logit."""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bind.model.boxes import patch_centres
from bind.model.layers import zeroed
from bind.model.towers import LOOK, MEANING, TAPS, Features


class Prompts(NamedTuple):
    """Queries as the network takes them, whether they came from text or examples."""

    query: Tensor  # (..., S, 768): the paper's Q
    weight: Tensor  # (..., S, D): its product with a patch, plus the bias, is the similarity
    bias: Tensor  # (..., S)

    def similarity(self, patches: Tensor) -> Tensor:
        """QCᵀ of Eq. 6: patches (..., N, D) -> logits (..., S, N)."""
        return self.weight @ patches.mT + self.bias[..., None]


class Alignment(nn.Module):
    word_mean: Tensor
    patch_mean: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.grouping = zeroed(nn.Linear(LOOK * len(TAPS), LOOK))
        self.reliability = zeroed(nn.Linear(MEANING, 1))
        self.log_sharpness = nn.Parameter(torch.tensor(math.log(12.0)))
        self.log_locality = nn.Parameter(torch.tensor(math.log(10.0)))
        self.patch_adapter = nn.Sequential(
            nn.Dropout(0.1), nn.Linear(MEANING + LOOK, 128), nn.GELU(), zeroed(nn.Linear(128, MEANING))
        )
        self.word_adapter = nn.Sequential(nn.Linear(MEANING, 32, bias=False), zeroed(nn.Linear(32, MEANING)))
        self.log_scale = nn.Parameter(torch.tensor(math.log(60.0)))
        self.bias = nn.Parameter(torch.tensor(-3.0))
        # Row 0: an example from another picture. Row 1: one from this picture. Columns: meaning, look.
        self.example_log_scale = nn.Parameter(torch.full((2, 2), math.log(4.0)))
        self.example_bias = nn.Parameter(torch.tensor([-4.0, -6.0]))
        self.register_buffer("word_mean", torch.zeros(MEANING))
        self.register_buffer("patch_mean", torch.zeros(MEANING))

    def patches(self, features: Features) -> Tensor:
        """The paper's C, then the centred meaning and the look that examples use: (B, N, 768 + 768 + 384)."""
        dino, siglip = features
        last = dino[..., -LOOK:].flatten(1, 2)
        group = dino[..., -LOOK:] + 0.3 * self.grouping(dino)
        keys = F.interpolate(group.permute(0, 3, 1, 2), siglip.shape[1:3], mode="bilinear").flatten(2)
        affinity = (F.normalize(group.flatten(1, 2), dim=-1) @ F.normalize(keys, dim=1)).float()
        here, there = (patch_centres(x.shape[1], dino.device) for x in features)
        tokens = siglip.flatten(1, 2)
        logits = (
            self.log_sharpness.exp() * affinity
            - self.log_locality.exp() * (here[:, None] - there).square().sum(-1)
            + self.reliability(tokens * MEANING**0.5).mT
        )
        meaning = F.normalize((logits.softmax(-1) @ tokens).float(), dim=-1)
        shift = self.patch_adapter(torch.cat([meaning * MEANING**0.5, F.layer_norm(last, (LOOK,))], -1))
        meaning = F.normalize(meaning + 0.01 * shift.float(), dim=-1)
        centred = F.normalize(meaning - self.patch_mean, dim=-1)
        return torch.cat([meaning, centred, F.normalize(last.float(), dim=-1)], -1)

    def words(self, text: Tensor) -> Prompts:
        """Unit text embeddings (..., 768) -> prompts."""
        query = text - self.word_mean
        query = query + 0.1 * self.word_adapter(query).float()
        weight = F.pad(self.log_scale.exp() * query, (0, MEANING + LOOK))
        return Prompts(query, weight, self.bias.expand(text.shape[:-1]))

    def examples(self, regions: Tensor, same_picture: Tensor) -> Prompts:
        """Pooled patches (..., D), and whether each comes from the picture to be searched -> prompts."""
        _, meaning, look = (F.normalize(part, dim=-1) for part in regions.split([MEANING, MEANING, LOOK], -1))
        scale = self.example_log_scale.exp()[same_picture.long()]
        weight = F.pad(torch.cat([scale[..., :1] * meaning, scale[..., 1:] * look], -1), (MEANING, 0))
        return Prompts(meaning, weight, self.example_bias[same_picture.long()])
