"""A sample of the regions of everyday photos, as one checkpoint sees them. A taught word must leave them alone."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from bind.model.discriminant import Whitening


class Bank(NamedTuple):
    pooled: Tensor  # (n, patch)
    direction: Tensor  # (n, patch) unit: how each region differs from its photo, whitened

    @classmethod
    def unpack(cls, stored: dict[str, Tensor], whitening: Whitening) -> "Bank":
        pooled, backdrop = stored["pooled"] * stored["step"], stored["backdrops"].float()[stored["photo"]]
        return cls(pooled, F.normalize((pooled - backdrop) @ whitening.matrix, dim=-1))


def pack_bank(regions: list[Tensor], backdrops: list[Tensor]) -> dict[str, Tensor]:
    """Each photo's regions (n, patch), which are stored in 8 bits, and its mean patch."""
    pooled = torch.cat(regions)
    photo = torch.repeat_interleave(torch.tensor([len(of_photo) for of_photo in regions]))
    step = pooled.abs().amax(0).clamp_min(1e-8) / 127
    tensors = {"pooled": (pooled / step).round().to(torch.int8), "step": step, "photo": photo}
    return tensors | {"backdrops": torch.stack(backdrops).half()}
