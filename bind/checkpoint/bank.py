"""A shipped sample of the regions of everyday photos, which a taught word must leave alone."""

from pathlib import Path
from typing import NamedTuple

import safetensors.torch
import torch
import torch.nn.functional as F
from torch import Tensor

from bind.files import write_atomically

FILE = Path(__file__).parents[1] / "tuning/ordinary.safetensors"  # written by scripts/bank.py


class Bank(NamedTuple):
    """Made with the shipped checkpoint. It serves others too, since an alignment stays near the frozen towers."""

    pooled: Tensor  # (n, 1152)
    direction: Tensor  # (n, 1152) unit: how each region differs from its photo, whitened

    @classmethod
    def load(cls, whitening: Tensor) -> "Bank":
        stored = safetensors.torch.load_file(FILE)
        pooled, backdrop = stored["pooled"] * stored["step"], stored["backdrops"].float()[stored["photo"]]
        return cls(pooled, F.normalize((pooled - backdrop) @ whitening, dim=-1))


def save_bank(regions: list[Tensor], backdrops: list[Tensor]) -> None:
    """Each photo's regions (n, 1152), which are stored in 8 bits, and its mean patch."""
    pooled, photo = torch.cat(regions), torch.repeat_interleave(torch.tensor([len(own) for own in regions]))
    step = pooled.abs().amax(0) / 127
    tensors = {"pooled": (pooled / step).round().to(torch.int8), "step": step, "photo": photo}
    write_atomically(FILE, safetensors.torch.save(tensors | {"backdrops": torch.stack(backdrops).half()}))
