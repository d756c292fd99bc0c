"""Chooses the device and the number format for this machine, so that the user need not."""

import functools
import logging
from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from bind.errors import InputError
from bind.towers.linear import Int8Linear, PackedLinear, attend_in_bfloat16, kernel_works

Linear = Callable[[Tensor], Tensor]
GPU_BATCH = 16
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Hardware:
    """Where the model runs, and the number format of the towers' matrix products."""

    device: torch.device
    precision: torch.dtype

    @classmethod
    def choose(cls, device: str | None = None, precision: torch.dtype | None = None) -> "Hardware":
        """The fastest choice for whatever is not given."""
        if device is None:
            device = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
            if fault := _fault(device):
                log.warning("This PyTorch cannot run on the graphics card, so BIND uses the CPU: %s", fault)
                device = "cpu"
        elif fault := _fault(device):
            raise InputError(f"The device “{device}” cannot be used: {fault}\nTry cpu, or leave the choice to BIND.")
        chosen = torch.device(device)
        return cls(chosen, precision or _fastest(chosen))

    @property
    def dtype(self) -> torch.dtype:
        """Of the tensors that pass between layers."""
        return torch.float32 if self.precision == torch.int8 else self.precision

    @property
    def batch(self) -> int:
        """Pictures a pass. One already keeps a CPU busy."""
        return GPU_BATCH if self.device.type == "cuda" else 1

    @property
    def _bfloat16_cpu(self) -> bool:
        return self.device.type == "cpu" and self.precision == torch.bfloat16 == _fastest(self.device)

    def place(self, tensor: Tensor) -> Tensor:
        """A copy, so that the file that `tensor` may map can be closed."""
        return tensor.to(self.device, self.dtype, copy=True)

    def linear(self, weight: Tensor, bias: Tensor, usual: Tensor | None = None) -> Linear:
        """A frozen layer. int8 needs `usual`, its input channels' mean and spread (2, n), and is float32 without."""
        if self.precision == torch.int8 and usual is not None and kernel_works(torch.int8):
            return Int8Linear(weight, bias, *usual)
        weight, bias = self.place(weight), self.place(bias)
        if self._bfloat16_cpu and kernel_works(self.dtype):
            return PackedLinear(weight, bias)
        return functools.partial(F.linear, weight=weight, bias=bias)

    def attend(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        """Unmasked attention: three (B, heads, N, d) -> (B, N, heads * d)."""
        if self._bfloat16_cpu and kernel_works(self.dtype):
            return attend_in_bfloat16(query, key, value).flatten(2)
        return F.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)

    def autocast(self) -> torch.autocast:
        half = self.dtype != torch.float32
        return torch.autocast(self.device.type, self.dtype if half else torch.bfloat16, enabled=half)


def _fault(device: str) -> str | None:
    """A card too old or too new for this build counts as available, and fails only at its first kernel."""
    if device == "cpu":
        return None
    try:
        ones = torch.ones(1, 1, 8, 8, device=device)
        F.conv2d(ones @ ones, ones).sum().item()  # cuBLAS, cuDNN and PyTorch's own kernels each have their own range
    except Exception as error:  # each backend has its own kind
        return str(error).strip().partition("\n")[0] or type(error).__name__
    return None


def _fastest(device: torch.device) -> torch.dtype:
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    if device.type != "cpu" or not torch.backends.mkldnn.is_available():
        return torch.float32
    # Without its own instructions bfloat16 is emulated, more than ten times slower than float32.
    able = torch.cpu.get_capabilities()
    return torch.bfloat16 if able.get("avx512_bf16") else torch.int8 if able.get("avx2") else torch.float32
