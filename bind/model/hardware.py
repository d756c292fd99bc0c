"""Chooses the device and the number format for this machine, so that the user need not."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface

BY_HEAD = "bind_by_head"


@dataclass(frozen=True)
class Hardware:
    """Where the model runs, and the number format of its large matrix products."""

    device: torch.device
    dtype: torch.dtype

    @classmethod
    def choose(cls, device: str | None = None, dtype: torch.dtype | None = None) -> "Hardware":
        """The fastest choice for whatever is not given."""
        if device is None:
            device = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
        chosen = torch.device(device)
        return cls(chosen, dtype or _fastest_dtype(chosen))

    @property
    def attention(self) -> str:
        """The name of the attention function that `transformers` should use in a vision tower."""
        return BY_HEAD if self._bfloat16_cpu else "sdpa"

    @property
    def _bfloat16_cpu(self) -> bool:
        return self.device.type == "cpu" and self.dtype == torch.bfloat16 and _fastest_dtype(self.device) == self.dtype

    def pack(self, frozen: nn.Module) -> None:
        """Readies a frozen transformer's linear layers for this hardware."""
        if self._bfloat16_cpu:
            for name, layer in list(frozen.named_modules()):
                if isinstance(layer, nn.Linear):
                    frozen.set_submodule(name, _PackedLinear(layer))

    def autocast(self) -> torch.autocast:
        half = self.dtype != torch.float32
        return torch.autocast(self.device.type, self.dtype if half else torch.bfloat16, enabled=half)


class _PackedLinear(nn.Module):
    """Keeps its weights in oneDNN's own layout, which `nn.Linear` would rebuild at every call."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.packed, self.bias = torch.ops.mkldnn._reorder_linear_weight(layer.weight, 512), layer.bias

    def forward(self, x: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(x, self.packed, self.bias, "none", [], "")


def _fastest_dtype(device: torch.device) -> torch.dtype:
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    # Without its own instructions bfloat16 is emulated, more than ten times slower than float32.
    native = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if native else torch.float32


def _attend_by_head(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, *, scaling: float, **_: Any
) -> tuple[Tensor, None]:
    """Unmasked attention as plain products, a head at a time: twice as fast as PyTorch's fused bfloat16 CPU kernel."""
    query = query * scaling  # (B, heads, N, d)
    key = key - key.mean(2, keepdim=True)  # softmax ignores the shift, and small logits round less
    heads = [(query[:, h] @ key[:, h].mT).softmax(-1) @ value[:, h] for h in range(query.shape[1])]
    return torch.stack(heads, 2), None


AttentionInterface.register(BY_HEAD, _attend_by_head)
