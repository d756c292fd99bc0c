"""Region-word alignment: patches and queries in one space, where their product is a logit."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bind.model.boxes import patch_centres, roi_pool
from bind.model.layers import zeroed
from bind.towers.transformer import LOOK, MEANING, TAPS, Features

PATCH = MEANING + LOOK  # an aligned patch: what it is, then how it looks, each of unit length
ORDINARY_SHARE = 0.4  # pictures' worth of ordinary patches in a backdrop, so that a tight crop has one too


class Cutout(NamedTuple):
    """An example's mean patch, and the mean patch around it, each (..., 1152)."""

    region: Tensor
    backdrop: Tensor


class Prompts(NamedTuple):
    """Queries as the network takes them, whether they came from text or from examples."""

    query: Tensor  # (..., S, 768): the paper's Q
    weight: Tensor  # (..., S, 1152): its product with a patch, plus the bias, is the similarity
    bias: Tensor  # (..., S)

    def similarity(self, patches: Tensor) -> Tensor:
        """QCᵀ of Eq. 6, or RWᵀ of Eq. 1 for pooled patches: (..., N, 1152) -> logits (..., S, N)."""
        return (self.weight @ patches.mT).float() + self.bias[..., None]

    @staticmethod
    def join(many: Sequence["Prompts"], dim: int = 0) -> "Prompts":
        return Prompts(*(torch.cat(parts, dim) for parts in zip(*many, strict=True)))


class Alignment(nn.Module):
    """Untrained, it gives SigLIP's own reading of each object; training adds a small correction."""

    word_mean: Tensor
    patch_mean: Tensor
    ordinary: Tensor
    whitening: Tensor
    example_fit: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.digest = nn.Linear(LOOK * len(TAPS), width // 2)
        self.grouping = zeroed(nn.Linear(width // 2, LOOK))
        self.reliability = zeroed(nn.Linear(MEANING, 1))
        self.log_sharpness = nn.Parameter(torch.tensor(math.log(12.0)))
        self.log_locality = nn.Parameter(torch.tensor(math.log(10.0)))
        hidden = width * 3 // 2
        self.adapter = nn.Sequential(
            nn.Linear(PATCH + width // 2, hidden), nn.GELU(), zeroed(nn.Linear(hidden, MEANING))
        )
        self.log_scale = nn.Parameter(torch.tensor(math.log(60.0)))
        self.bias = nn.Parameter(torch.tensor(-3.0))
        self.register_buffer("word_mean", torch.zeros(MEANING))
        self.register_buffer("patch_mean", torch.zeros(MEANING))
        self.register_buffer("ordinary", torch.zeros(PATCH))  # the mean aligned patch
        self.register_buffer("whitening", torch.eye(PATCH))
        # Row 0: an example from another picture. Row 1: one from this picture. `examples` names the columns.
        self.register_buffer("example_fit", torch.tensor([[0.5, -3.0, -0.1]] * 2))

    def forward(self, features: Features, at: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """-> the paper's C for every patch, or for the patches `at` (B, n), and the adapter's share of it."""
        dino, siglip = features
        coarse = F.interpolate(dino.permute(0, 3, 1, 2), siglip.shape[1:3], mode="bilinear").flatten(2).mT
        here, there = (patch_centres(x.shape[1], dino.device) for x in features)
        dino, tokens = dino.flatten(1, 2), siglip.flatten(1, 2)
        if at is not None:
            dino, here = dino[torch.arange(len(at), device=at.device)[:, None], at], here[at]
        last, digest = dino[..., -LOOK:], self.digest(dino)

        # SigLIP's patches are noisy, so each DINOv2 patch averages those that lie on its own object.
        group = F.normalize(last + 0.3 * self.grouping(digest), dim=-1)
        keys = F.normalize(coarse[..., -LOOK:] + 0.3 * self.grouping(self.digest(coarse)), dim=-1)
        distance = sum((here[..., axis, None] - there[:, axis]).square() for axis in range(2))
        logits = (
            self.log_sharpness.exp() * (group @ keys.mT).float()
            - self.log_locality.exp() * distance
            + MEANING**0.5 * self.reliability(tokens).mT
        )
        meaning = F.normalize(logits.softmax(-1) @ tokens, dim=-1)

        look = F.normalize(last, dim=-1)
        seen = [((meaning - self.patch_mean) * (2 * MEANING**0.5)), look * LOOK**0.5, digest]
        shift = 0.01 * self.adapter(torch.cat([part.to(digest.dtype) for part in seen], -1)).float()
        return torch.cat([F.normalize(meaning + shift, dim=-1), look.float()], -1), shift

    def words(self, text: Tensor) -> Prompts:
        """Unit text embeddings (..., 768) -> prompts."""
        query = text - self.word_mean
        return Prompts(query, F.pad(self.log_scale.exp() * query, (0, LOOK)), self.bias.expand(text.shape[:-1]))

    def whitened(self, regions: Tensor) -> Tensor:
        """Pooled patches (..., 1152), in the space where ordinary patches have mean 0 and about unit variance."""
        with torch.autocast(regions.device.type, enabled=False):
            return (regions.float() - self.ordinary) @ self.whitening

    def cut(self, patches: Tensor, xyxy: Tensor) -> Cutout:
        """Examples from one picture's patches (N, 1152), by their boxes (..., 4)."""
        grid, xyxy = math.isqrt(len(patches)), xyxy.to(patches.device)
        centres = patch_centres(grid, patches.device)
        outside = ((centres < xyxy[..., None, :2]) | (centres > xyxy[..., None, 2:])).any(-1) / len(patches)
        backdrop = (outside @ patches + ORDINARY_SHARE * self.ordinary) / (outside.sum(-1, True) + ORDINARY_SHARE)
        return Cutout(roi_pool(patches, xyxy), backdrop)

    def examples(self, regions: Tensor, same_picture: Tensor, backdrops: Tensor | None = None) -> Prompts:
        """Pooled patches (..., 1152), and whether each comes from the picture to be searched -> prompts.

        Each is a linear discriminant: the direction that best tells the example from its backdrop, or without one
        from ordinary patches. Under a microscope everything is odd in the same way, and only the backdrop says so.
        """
        backdrops = self.ordinary if backdrops is None else backdrops
        white = self.whitened(regions) - self.whitened(backdrops)
        scale, bias, per_oddness = self.example_fit[same_picture.long()].unbind(-1)
        with torch.autocast(regions.device.type, enabled=False):
            weight = scale[..., None] * F.normalize(white, dim=-1) @ self.whitening.T
        zero = torch.maximum((weight * backdrops).sum(-1), (weight * self.ordinary).sum(-1))
        query = F.normalize((regions - self.ordinary)[..., :MEANING], dim=-1)
        return Prompts(query, weight, bias + per_oddness * white.norm(dim=-1) - zero)
