"""The linear discriminant that turns regions into prompts, for image prompts and for tuning."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from bind.model.prompts import Prompts


class Whitening(NamedTuple):
    """Into the space where ordinary patches have mean 0 and about unit variance."""

    ordinary: Tensor  # (patch,) the mean aligned patch
    matrix: Tensor  # (patch, patch)
    meaning: int  # the width of a patch's first part

    def __call__(self, pooled: Tensor) -> Tensor:
        with torch.autocast(pooled.device.type, enabled=False):
            return (pooled.float() - self.ordinary) @ self.matrix

    def cpu(self) -> "Whitening":
        return Whitening(self.ordinary.cpu(), self.matrix.cpu(), self.meaning)


class Discriminant(NamedTuple):
    """For each region, the direction that best tells it from its backdrop."""

    query: Tensor  # (..., meaning)
    weight: Tensor  # (..., patch), of unit length in the whitened space
    on_region: Tensor  # (...,) the weight's product with the region
    on_backdrop: Tensor

    @classmethod
    def fit(
        cls, whitening: Whitening, regions: Tensor, backdrops: Tensor, direction: Tensor | None = None
    ) -> "Discriminant":
        """`direction` is a whitened unit vector to use in place of the one from the backdrop to the region."""
        if direction is None:
            direction = F.normalize(whitening(regions) - whitening(backdrops), dim=-1)
        with torch.autocast(regions.device.type, enabled=False):
            weight = direction @ whitening.matrix.T
        query = F.normalize((regions - whitening.ordinary)[..., : whitening.meaning], dim=-1)
        return cls(query, weight, (weight * regions).sum(-1), (weight * backdrops).sum(-1))

    @property
    def gap(self) -> Tensor:
        """How far the region stands out, in standard deviations of ordinary patches."""
        return self.on_region - self.on_backdrop

    def prompts(self, region_logit: float, backdrop_logit: float) -> Prompts:
        """Scaled to give these logits. A region that hardly stands out is not magnified."""
        scale = (region_logit - backdrop_logit) / self.gap.clamp_min(1)
        return Prompts(self.query, scale[..., None] * self.weight, region_logit - scale * self.on_region)
