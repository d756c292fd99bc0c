"""Region-word alignment: patches and queries in one space, where their product is a logit."""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bind.model.boxes import patch_centres, roi_weights, xyxy_to_cxcywh
from bind.model.discriminant import Discriminant, Whitening
from bind.model.features import Features, Widths
from bind.model.layers import zeroed
from bind.model.prompts import Prompts

FOCUS = 2.0  # the factor on a word's logits, where they weigh an example's patches
ORDINARY_SHARE = 0.4  # pictures' worth of ordinary patches in a backdrop, so that a tight crop has one too


class Cutout(NamedTuple):
    """An example's mean patch, and the mean patch around it, each (..., patch)."""

    region: Tensor
    backdrop: Tensor


class Alignment(nn.Module):
    """Untrained, it gives SigLIP's own reading of each object; training adds a small correction."""

    word_mean: Tensor
    patch_mean: Tensor
    ordinary: Tensor
    whitening: Tensor
    example_fit: Tensor

    def __init__(self, width: int, widths: Widths) -> None:
        super().__init__()
        self.widths, hidden = widths, width * 3 // 2
        self.digest = nn.Linear(widths.look * widths.taps, width // 2)
        if widths.one_tower:
            self.projection = nn.Linear(widths.look, widths.meaning)
        else:
            self.grouping = zeroed(nn.Linear(width // 2, widths.look))
            self.reliability = zeroed(nn.Linear(widths.meaning, 1))
            self.log_sharpness = nn.Parameter(torch.tensor(math.log(12.0)))
            self.log_locality = nn.Parameter(torch.tensor(math.log(10.0)))
        self.adapter = nn.Sequential(
            nn.Linear(widths.patch + width // 2, hidden), nn.GELU(), zeroed(nn.Linear(hidden, widths.meaning))
        )
        self.log_scale = nn.Parameter(torch.tensor(math.log(60.0)))
        self.bias = nn.Parameter(torch.tensor(-3.0))
        self.register_buffer("word_mean", torch.zeros(widths.meaning))
        self.register_buffer("patch_mean", torch.zeros(widths.meaning))
        self.register_buffer("ordinary", torch.zeros(widths.patch))  # the mean aligned patch
        self.register_buffer("whitening", torch.eye(widths.patch))
        # Row 0: an example from another picture. Row 1: one from this picture. `examples` names the columns.
        self.register_buffer("example_fit", torch.tensor([[0.5, -3.0, -0.1]] * 2))

    def forward(self, features: Features, at: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """-> the paper's C for every patch, or for the patches `at` (B, n), and the adapter's share of it."""
        widths, dino = self.widths, features.dino.flatten(1, 2)
        centres = patch_centres(features.dino.shape[1], dino.device)
        if at is not None:
            dino, centres = dino[torch.arange(len(at), device=at.device)[:, None], at], centres[at]
        last, digest = dino[..., -widths.look :], self.digest(dino)
        meaning = self.projection(last) if widths.one_tower else self._pool_siglip(features, last, digest, centres)
        meaning, look = F.normalize(meaning, dim=-1), F.normalize(last, dim=-1)
        seen = [(meaning - self.patch_mean) * (2 * widths.meaning**0.5), look * widths.look**0.5, digest]
        shift = 0.01 * self.adapter(torch.cat([part.to(digest.dtype) for part in seen], -1)).float()
        return torch.cat([F.normalize(meaning + shift, dim=-1), look.float()], -1), shift

    def _pool_siglip(self, features: Features, last: Tensor, digest: Tensor, centres: Tensor) -> Tensor:
        """SigLIP's patches are noisy, so each DINOv2 patch averages those that lie on the same object."""
        dino, siglip = features
        coarse = F.interpolate(dino.permute(0, 3, 1, 2), siglip.shape[1:3], mode="bilinear").flatten(2).mT
        tokens, token_centres = siglip.flatten(1, 2), patch_centres(siglip.shape[1], dino.device)
        group = F.normalize(last + 0.3 * self.grouping(digest), dim=-1)
        keys = F.normalize(coarse[..., -self.widths.look :] + 0.3 * self.grouping(self.digest(coarse)), dim=-1)
        distance = sum((centres[..., axis, None] - token_centres[:, axis]).square() for axis in range(2))
        logits = (
            self.log_sharpness.exp() * (group @ keys.mT).float()
            - self.log_locality.exp() * distance
            + self.widths.meaning**0.5 * self.reliability(tokens).mT
        )
        return logits.softmax(-1) @ tokens

    @property
    def whiten(self) -> Whitening:
        return Whitening(self.ordinary, self.whitening, self.widths.meaning)

    def words(self, text: Tensor) -> Prompts:
        """Unit text embeddings (..., meaning) -> prompts."""
        query = text - self.word_mean
        return Prompts(
            query, F.pad(self.log_scale.exp() * query, (0, self.widths.look)), self.bias.expand(text.shape[:-1])
        )

    def cut(self, patches: Tensor, xyxy: Tensor, word: Prompts | None = None) -> Cutout:
        """Examples from one picture's patches (N, patch), by their boxes (..., 4).

        A thin thing's box holds mostly its neighbours, so with a `word` for it the patches count as they fit that.
        """
        grid, xyxy = math.isqrt(len(patches)), xyxy.to(patches.device)
        centres = patch_centres(grid, patches.device)
        outside = ((centres < xyxy[..., None, :2]) | (centres > xyxy[..., None, 2:])).any(-1) / len(patches)
        backdrop = (outside @ patches + ORDINARY_SHARE * self.ordinary) / (outside.sum(-1, True) + ORDINARY_SHARE)
        weights = roi_weights(xyxy_to_cxcywh(xyxy), grid)
        if word:
            weights = (weights.log() + FOCUS * word.similarity(patches)[0]).softmax(-1).nan_to_num()
        return Cutout(weights @ patches, backdrop)

    def examples(self, regions: Tensor, same_picture: Tensor, backdrops: Tensor | None = None) -> Prompts:
        """Pooled patches (..., patch), and whether each comes from the picture to be searched -> prompts.

        Each is a linear discriminant: the direction that best tells the example from its backdrop, or without one
        from ordinary patches. Under a microscope everything is odd in the same way, and only the backdrop says so.
        """
        fitted = Discriminant.fit(self.whiten, regions, self.ordinary if backdrops is None else backdrops)
        scale, bias, per_gap = self.example_fit[same_picture.long()].unbind(-1)
        zero = torch.maximum(fitted.on_backdrop, (fitted.weight * self.ordinary).sum(-1))
        return Prompts(fitted.query, scale[..., None] * fitted.weight, bias + per_gap * fitted.gap - scale * zero)
